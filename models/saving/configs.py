"""A model from its description alone, with new weights."""

from __future__ import annotations

import json
import warnings
from collections.abc import Mapping
from typing import Any

from minigrad.common.registry import custom_object_scope

from ..model import Model
from . import writing
from .reading import Reader, deserialize_keras_object

Objects = Mapping[str, Any] | None


def model_from_json(json_string: str | bytes, custom_objects: Objects = None) -> Model:
    """A model with new weights, from the result of `to_json` here or in Keras 3.

    Args:
        json_string: The text. No code in it is ever run.
        custom_objects: Your own classes and functions, by the names that the text uses.

    >>> text = mg.Sequential([mg.Input((3,)), layers.Dense(2)]).to_json()
    >>> models.model_from_json(text).count_params()
    8
    """
    try:
        model = deserialize_keras_object(json.loads(json_string), dict(custom_objects or {}))
        if not isinstance(model, Model):
            raise ValueError("it does not describe a model")
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise ValueError(f"Cannot make a model of this JSON: {error!s:.1000}.") from error
    return model


def model_from_config(cls: type[Model], config: Mapping[str, Any], custom_objects: Objects) -> Any:
    """A model from its arguments, whose layers may be objects or, as in Keras, descriptions."""
    layers = config.get("layers")
    is_described = isinstance(layers, list) and any(
        isinstance(x, dict) and {"class_name", "config"} <= x.keys() for x in layers
    )
    with custom_object_scope(custom_objects):
        if not is_described:
            return cls(**config)
        model = (reader := Reader()).make(cls, dict(config), {})
        reader.finish(model)
        if not model.built and config.get("build_input_shape"):
            model.build(tuple(config["build_input_shape"]))
        return model


def rebuilt_with(model: Model, custom_objects: Mapping[str, Any]) -> Any:
    """A model like this one, in which these classes and functions replace those of their names."""
    with writing.noting() as notes, warnings.catch_warnings(action="ignore"):  # a lambda is at hand
        description = writing.serialize(model)
    return deserialize_keras_object(description, {**notes.custom_objects, **custom_objects})
