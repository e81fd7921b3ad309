"""The names that a file gives to classes and functions, and what they may stand for.

A name is only ever looked up among minigrad's public things and those that the user supplied.
Nothing is imported.
"""

from __future__ import annotations

import functools
from operator import attrgetter
from types import FunctionType
from typing import Any

import minigrad as mg
from minigrad.common import registry
from minigrad.common.configurable import Configurable

# fmt: off
MODULES = (
    "activations", "constraints", "initializers", "layers", "losses", "metrics", "models",
    "optimizers.schedules", "optimizers", "regularizers", "ops",
)
# fmt: on


def _public(module: str) -> dict[str, Any]:
    """The classes and functions of one of our modules that can be part of a model."""
    source = attrgetter(module)(mg)

    def fits(name: str, thing: Any) -> bool:
        if module == "ops":
            return callable(thing)
        if isinstance(thing, type):
            return issubclass(thing, Configurable) and thing.__name__ == name
        computes = module in ("activations", "losses", "metrics") and name != "get"
        return computes and isinstance(thing, FunctionType) and module in thing.__module__

    return {name: x for name, x in vars(source).items() if name[0] != "_" and fits(name, x)}


@functools.cache
def _ours() -> dict[str, dict[str, Any]]:
    return {module: _public(module) for module in MODULES}


@functools.cache
def _places() -> dict[int, tuple[str, str]]:
    places: dict[int, tuple[str, str]] = {}
    for module, things in _ours().items():
        for name, thing in things.items():
            own = getattr(thing, "__name__", None) or getattr(thing, "name", "")  # not an alias
            if module == "ops" or thing.__module__.startswith(f"minigrad.{module}"):
                places.setdefault(id(thing), (module, own if things.get(own) is thing else name))
    return places


def name_of(thing: Any) -> tuple[str | None, str]:
    """The module and the name under which Keras has it. A user's own thing has no module."""
    module, name = _places().get(id(thing), (None, None))
    if name is None:
        return None, registry.get_registered_name(thing)
    if module == "losses" and not isinstance(thing, type):
        return "builtins", name  # Keras keeps some among its metrics; this makes it search both
    return "keras" if name == "Sequential" else f"keras.{module}", name


def find(module: str | None, name: str, registered_name: str | None) -> Any:
    """The class or function that an entry of a file names."""
    for key in (registered_name, name, name.rpartition(">")[2]) if registered_name else ():
        if (found := registry.get_registered_object(key)) is not None:
            return found
    root = (module or "").partition(".")[0]
    if root == "keras":  # also as deep as keras.src.backend.torch.optimizers.torch_adam
        homes = [m for m in MODULES if f".{m}." in f"{module}."] or ["models"]
        homes += ["losses"] * ("metrics" in homes)
    else:  # "builtins" means any of these
        homes = ["activations", "losses", "metrics"] * (root == "builtins")
    for home in homes:
        # Earlier versions of Keras 3 write OrthogonalInitializer for Orthogonal.
        if found := _ours()[home].get(name.removesuffix("Initializer")):
            return found
    where = f" from {module!r:.80}" if module else ""
    raise ValueError(
        f"it asks for {name!r:.80}{where}, which minigrad does not have and will not import. If "
        f"that is yours, pass custom_objects={{{name!r:.80}: ...}}, or register it with "
        "minigrad.saving.register_keras_serializable"
    )
