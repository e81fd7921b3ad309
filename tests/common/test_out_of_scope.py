"""What is left out on purpose says so, however a script asks for it."""

import pytest

import minigrad as mg


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("mg.applications.VGG16()", "pretrained"),
        ("from minigrad.applications import Xception", "pretrained"),
        ("from minigrad import mixed_precision as m; m.set_global_policy('x')", "float32"),
        ("mg.distribution.DataParallel()", "one computer"),
        ("mg.data.Dataset", "TensorFlow"),
        ("mg.keras.layers", "import minigrad as keras"),
        ("mg.reduce_mean", "minigrad.ops"),
    ],
)
def test_the_error_gives_the_reason(code, advice):
    with pytest.raises((AttributeError, NotImplementedError), match=f"scope.*{advice}"):
        exec(code, {"mg": mg})
