"""The signatures of a library's public names, as plain data."""

import inspect

from .case import find

MODULES = [
    *("activations", "callbacks", "constraints", "initializers", "layers", "losses", "metrics"),
    *("models", "ops", "ops.image", "optimizers", "optimizers.schedules", "random"),
    *("regularizers", "utils"),
]
CLASSES_WITH_METHODS = [
    *("models.Model", "models.Sequential", "layers.Layer", "losses.Loss", "metrics.Metric"),
    *("optimizers.Optimizer", "callbacks.Callback"),
]
REQUIRED = "<required>"


def public_callables(library):
    """Each public class, function and method, by its dotted path."""
    found = {}
    for path in MODULES + CLASSES_WITH_METHODS:
        owner = find(library, path)
        for name in dir(owner):
            if not name.startswith("_") and callable(value := getattr(owner, name)):
                found[f"{path}.{name}"] = value
                # A layer's own arguments, such as `mask`, are those of its `call`.
                if path == "layers" and inspect.isclass(value) and hasattr(value, "call"):
                    found[f"{path}.{name}.call"] = value.call
    return found


def describe(function):
    """The names that can be given by position, in order, and the default of every name."""
    if inspect.isclass(function) and function.__init__ is not object.__init__:
        function = function.__init__
    positions, defaults = [], {}
    for name, parameter in inspect.signature(function).parameters.items():
        if name == "self" or parameter.kind is parameter.VAR_KEYWORD:
            continue
        if parameter.kind is parameter.VAR_POSITIONAL:
            positions.append("*")
            continue
        if parameter.kind is not parameter.KEYWORD_ONLY:
            positions.append(name)
        defaults[name] = plain(parameter.default)
    return {"positions": positions, "defaults": defaults}


def plain(default):
    if default is inspect.Parameter.empty:
        return REQUIRED
    if default is None or isinstance(default, str | int | float):
        return default
    if isinstance(default, list | tuple):
        return [plain(item) for item in default]
    return f"<{getattr(default, '__name__', type(default).__name__)}>"
