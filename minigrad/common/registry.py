"""The names by which a saved model may ask for a user's own classes and functions.

A file holds names, never code. The formats themselves are in `models/saving/`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from minigrad.engine import Ambient

Registered = TypeVar("Registered", bound=Callable[..., Any])

_registry: dict[str, Any] = {}


class _Scope(Ambient):
    objects: Mapping[str, Any] = {}


_scope = _Scope()


def register_keras_serializable(
    package: str = "Custom", name: str | None = None
) -> Callable[[Registered], Registered]:
    """A decorator that lets saved models use a class or function, without `custom_objects`.

    Args:
        package: A prefix that keeps your names apart from other people's.
        name: The name to save it under. By default, its own.

    >>> @mg.saving.register_keras_serializable("Course")
    ... def bipolar(x):
    ...     return 2 * mg.sigmoid(x) - 1
    >>> mg.saving.get_registered_name(bipolar)
    'Course>bipolar'
    """
    if not isinstance(package, str):
        raise TypeError("The decorator needs brackets: @register_keras_serializable().")

    def register(thing: Registered) -> Registered:
        _registry[f"{package}>{name or thing.__name__}"] = thing
        return thing

    return register


def get_registered_name(thing: Any) -> str:
    """The name under which a class or function is saved."""
    names = (name for name, known in _registry.items() if known is thing)
    return next(names, getattr(thing, "__name__", "<lambda>"))


def get_custom_objects() -> dict[str, Any]:
    """Everything that is registered, by name. Adding to this dict registers too."""
    return _registry


def get_registered_object(name: str) -> Any:
    """The class or function of this name in a `custom_object_scope`, or registered; or None."""
    return _scope.objects.get(name, _registry.get(name))


@contextmanager
def custom_object_scope(custom_objects: Mapping[str, Any] | None) -> Iterator[None]:
    """Let the models that are loaded in this block use your own classes and functions.

    Args:
        custom_objects: The classes and functions, by the names that the files use.

    >>> with mg.saving.custom_object_scope({"plus": np.add}):
    ...     mg.saving.get_registered_object("plus") is np.add
    True
    """
    with _scope.setting(objects={**_scope.objects, **(custom_objects or {})}):
        yield
