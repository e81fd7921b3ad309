"""The parts of Keras and TensorFlow that minigrad leaves out on purpose, and what to do instead."""

from __future__ import annotations

from collections.abc import Callable
from typing import NoReturn

_TENSORFLOW = "It is TensorFlow's, and minigrad stands in for Keras alone."
# For each module: names that scripts look for there, and the advice about them.
_ADVICE = {
    "minigrad": {
        "keras": f"{_TENSORFLOW} Write `import minigrad as keras`, and `keras.` for `tf.keras.`.",
        "data": f"{_TENSORFLOW} fit takes arrays, generators and what the loaders in utils return.",
        "function": f"{_TENSORFLOW} minigrad.jit compiles a function.",
        "constant concat gather nn math image linalg reduce_sum reduce_mean reduce_max reduce_min "
        "float32 float64 int32 int64 newaxis": f"{_TENSORFLOW} Use minigrad.ops, which has Keras' "
        "and NumPy's names.",
        "io strings ragged sparse lite saved_model train summary compat experimental Module "
        "TensorSpec TensorArray": _TENSORFLOW,
        "distribute device": "It runs on the CPU of one computer.",
    },
    "minigrad.utils": {
        "FeatureSpace": "Give each column an Input and a Normalization, Discretization, "
        "IntegerLookup, StringLookup or Hashing layer, and concatenate the results.",
    },
    "minigrad.layers": {
        "TFSMLayer TorchModuleWrapper JaxLayer FlaxLayer": "It runs no other library's models.",
    },
}


def no_attribute(module: str, name: str) -> AttributeError:
    """The error for a name that a module lacks, with advice if it is left out on purpose."""
    for names, advice in _ADVICE.get(module, {}).items():
        if name in names.split():
            return AttributeError(f"{module}.{name} is out of minigrad's scope. {advice}")
    return AttributeError(f"module {module!r} has no attribute {name!r}")


def refusing(module: str, advice: str) -> Callable[[str], NoReturn]:
    """A `__getattr__` for a module that is left out as a whole."""

    def refuse(name: str) -> NoReturn:
        if name.startswith("_"):  # which Python's own tools ask for
            raise no_attribute(module, name)
        # `from module import name` would hide the message of an AttributeError.
        raise NotImplementedError(f"{module}.{name} is out of minigrad's scope. {advice}")

    return refuse
