"""The names that a file gives to classes and functions, and what they may stand for.

A name is only ever looked up among minigrad's public things and those that the user supplied.
Nothing is imported.
"""

from __future__ import annotations

from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any

from minigrad import (
    activations,
    constraints,
    initializers,
    layers,
    losses,
    metrics,
    ops,
    optimizers,
    regularizers,
)
from minigrad.common import registry
from minigrad.optimizers import schedules

from .. import networks
from ..functional import Functional
from ..model import Model
from ..sequential import Sequential

PLAIN_MODELS = (Sequential, Functional, Model)


def _classes(module: ModuleType, base: type) -> dict[str, Any]:
    """A module's public classes of one kind."""
    found = [x for name, x in vars(module).items() if name[0] != "_" and isinstance(x, type)]
    return {cls.__name__: cls for cls in found if issubclass(cls, base)}


def _functions(module: ModuleType) -> dict[str, Any]:
    """The functions that a module offers by name, as `losses.get("mse")` does."""
    found = {}
    for name, thing in vars(module).items():
        with suppress(ValueError):
            if isinstance(thing, FunctionType) and module.get(name) is thing:
                found[name] = thing
    return found


# By the module in which Keras has them. What is in two of these is saved under the first.
OURS: dict[str, dict[str, Any]] = {
    "activations": _functions(activations),
    "constraints": _classes(constraints, constraints.Constraint),
    "initializers": _classes(initializers, initializers.Initializer),
    "layers": _classes(layers, layers.Layer),
    "losses": _classes(losses, losses.Loss) | _functions(losses),
    "metrics": _classes(metrics, metrics.Metric) | _functions(metrics),
    "models": _classes(networks, layers.Layer) | {cls.__name__: cls for cls in PLAIN_MODELS},
    "optimizers.schedules": _classes(schedules, schedules.LearningRateSchedule),
    "optimizers": _classes(optimizers, optimizers.Optimizer),
    "regularizers": _classes(regularizers, regularizers.Regularizer),
    "ops": {name: x for name, x in vars(ops).items() if name[0] != "_" and callable(x)},
}


def name_of(thing: Any) -> tuple[str | None, str]:
    """The module and the name under which Keras has it. A user's own thing has no module."""
    for module, things in OURS.items():
        if names := [name for name, known in things.items() if known is thing]:
            own = getattr(thing, "__name__", None) or thing.name
            name = own if own in names else names[0]  # its own name, rather than an alias
            if module == "losses" and not isinstance(thing, type):
                return "builtins", name  # Keras has some among its metrics, and then searches both
            return "keras" if thing is Sequential else f"keras.{module}", name
    return None, registry.get_registered_name(thing)


def saved_class(thing: Any) -> type:
    """Its class, or for a ready-made network the plain kind of model, which Keras can open."""
    if isinstance(thing, Model) and type(thing) in OURS["models"].values():
        return next(plain for plain in PLAIN_MODELS if isinstance(thing, plain))
    return type(thing)


def find(module: str | None, name: str, registered_name: str | None) -> Any:
    """The class or function that an entry of a file names."""
    if registered_name:
        for key in (registered_name, name, name.rpartition(">")[2]):
            if (found := registry.get_registered_object(key)) is not None:
                return found
    homes: list[str] = []
    if module == "builtins":
        homes = ["activations", "losses", "metrics"]
    elif f"{module}.".startswith("keras."):  # as deep as keras.src.backend.torch.optimizers.x
        homes = [home for home in OURS if f".{home}." in f"{module}."] or ["models"]
    for home in homes:
        if found := OURS[home].get(name.removesuffix("Initializer")):
            return found
    where = f" from {module!r:.80}" if module else ""
    raise ValueError(
        f"it asks for {name!r:.80}{where}, which minigrad does not have and will not import. If "
        f"that is yours, pass custom_objects={{{name!r:.80}: ...}}, or register it with "
        "minigrad.saving.register_keras_serializable"
    )
