"""Registering your own classes and functions, and Keras' second address for `load_model`."""

from minigrad import _lazy
from minigrad.common.registry import custom_object_scope as custom_object_scope
from minigrad.common.registry import get_custom_objects as get_custom_objects
from minigrad.common.registry import get_registered_name as get_registered_name
from minigrad.common.registry import get_registered_object as get_registered_object
from minigrad.common.registry import register_keras_serializable as register_keras_serializable

__getattr__ = _lazy(__name__)
