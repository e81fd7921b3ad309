import pytest


@pytest.fixture(params=[False, True], ids=["eager", "compiled"])
def jit(request):
    return request.param
