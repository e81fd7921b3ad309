"""Registering your own classes and functions, and Keras' second address for `load_model`."""

from collections.abc import Callable
from typing import Any

from minigrad import _lazy
from minigrad.common.registry import custom_object_scope as custom_object_scope
from minigrad.common.registry import get_custom_objects as get_custom_objects
from minigrad.common.registry import get_registered_name as get_registered_name
from minigrad.common.registry import get_registered_object as get_registered_object
from minigrad.common.registry import register_keras_serializable as register_keras_serializable

__getattr__ = _lazy(__name__)


def serialize(thing: Any) -> Any:
    """Describe an initializer, a layer, a loss or the like in plain dicts, as a `get_config` needs.

    >>> mg.regularizers.serialize(mg.regularizers.L2(0.5))["config"]
    {'l2': 0.5}
    """
    return __getattr__("serialize_keras_object")(thing)


def deserialize(config: Any, custom_objects: dict[str, Any] | None = None) -> Any:
    """Make again what `serialize` described. `custom_objects` has your own classes, by name."""
    return __getattr__("deserialize_keras_object")(config, custom_objects)


def deserializer(get: Callable[[Any], Any]) -> Callable[..., Any]:
    """A `deserialize` for a module, which also takes the names that its `get` knows."""

    def by_name_too(config: Any, custom_objects: dict[str, Any] | None = None) -> Any:
        """Make again what `serialize` described, or what a name stands for."""
        if not isinstance(config, str):
            return deserialize(config, custom_objects)
        with custom_object_scope(custom_objects):
            return get_registered_object(config) or get(config)

    return by_name_too
