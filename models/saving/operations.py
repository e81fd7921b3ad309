"""Ops between the layers of a model, such as `x + y`, in Keras' terms and back.

Keras has a class for each op. Settings such as `axis` go to its constructor, and only the
operands to its call. An op that is not listed here is saved as an Operation, which Keras lacks.
"""

from __future__ import annotations

from typing import Any

from minigrad.common.lookup import snake_case
from minigrad.layers import Operation

Call = tuple[list[Any], dict[str, Any]]

# Keras' module and the settings that follow the first operand, for its classes.
_GROUPS = {
    ("numpy", ()): "Add Subtract Multiply Divide TrueDivide Power Matmul FloorDivide Mod Negative "
    "Abs Absolute Exp Log Log1p Sqrt Square Sin Cos Tanh Sign Floor Ceil Maximum Minimum Where "
    "Less LessEqual Greater GreaterEqual Equal NotEqual LogicalAnd LogicalOr LogicalNot GetItem",
    ("numpy", ("axis", "keepdims")): "Sum Mean Max Min Prod Var Std Any All Argmax Argmin",
    ("numpy", ("axis",)): "Concatenate Stack ExpandDims Squeeze Flip Cumsum",
    ("numpy", ("newshape",)): "Reshape",
    ("numpy", ("axes",)): "Transpose",
    ("numpy", ("x_min", "x_max")): "Clip",
    ("nn", ()): "Relu Sigmoid Softplus Silu",
    ("nn", ("axis",)): "Softmax LogSoftmax",
    ("core", ("dtype",)): "Cast",
    ("core", ()): "StopGradient",
}
_RENAMED = {"TrueDivide": "divide", "Absolute": "abs", "Mod": "remainder", "GetItem": "getitem"}
_KERAS = {name: group for group, names in _GROUPS.items() for name in names.split()}
_FUNCTIONS = {name: _RENAMED.get(name, snake_case(name)) for name in _KERAS}
_CLASSES = {function: name for name, function in _FUNCTIONS.items()} | {
    "pow": "Power",
    "mod": "Mod",
    "absolute": "Absolute",
}


def to_keras(layer: Operation, call: Call) -> tuple[dict[str, Any], Call] | None:
    """The entry and the call by which Keras would do the same, if it can."""
    function, (args, kwargs) = layer.function.removeprefix("activations."), call
    if (name := _CLASSES.get(function)) is None:
        return None
    module, settings = _KERAS[name]
    if name == "GetItem" and isinstance(args[1], list):
        return None  # in a file, it could not be told from a tuple
    operands = 1 if settings or module == "nn" else len(args)
    if set(kwargs) - set(settings) or len(args) - operands > len(settings):
        return None
    config = dict(zip(settings, args[operands:], strict=False), **kwargs, name=layer.name)
    entry = {"module": f"keras.src.ops.{module}", "class_name": name, "config": config}
    return entry | {"registered_name": name, "dtype": layer.dtype}, (args[:operands], {})


def is_op(entry: dict[str, Any]) -> bool:
    """Whether an entry among a file's layers is one of Keras' ops."""
    return str(entry.get("module")).startswith(("keras.src.ops.", "keras.src.activations."))


def from_keras(entry: dict[str, Any], call: Call) -> tuple[Operation, Call]:
    """Our layer and call for those of one of Keras' ops."""
    name, config, (args, kwargs) = entry["class_name"], entry["config"], call
    if name not in _KERAS:
        raise ValueError(f"it uses Keras' op {name!r:.80}, which minigrad cannot read")
    settings = _KERAS[name][1]
    if extra := [key for key in config.keys() - {*settings, "name"} if config[key] is not None]:
        raise ValueError(f"it gives the op {name} the option {extra[0]!r:.80}, which ours lacks")
    if name == "GetItem" and isinstance(args[1], list):
        args = [args[0], tuple(args[1])]
    if name in ("Reshape", "Clip"):  # whose settings NumPy spells differently
        args = [*args, *map(config.get, settings)]
    else:
        kwargs = kwargs | {key: config[key] for key in settings if key in config}
    return Operation(_FUNCTIONS[name], name=entry["name"], dtype=entry.get("dtype")), (args, kwargs)
