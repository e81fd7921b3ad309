import pytest
from hypothesis import HealthCheck, settings

import minigrad as mg

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=15,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def fresh_settings():
    """Every test starts from one seed, and leaves the settings as it found them."""
    mg.random.seed(0)
    yield
    mg.config.set_floatx("float32")
    mg.config.set_threads(None)
