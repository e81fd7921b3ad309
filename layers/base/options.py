"""Kinds of setting that several layers have. Each function declares one, in a class body."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from minigrad import activations, constraints, initializers, random, regularizers
from minigrad.common.settings import Check, setting

from . import checks


def structural(check: Check | None = None) -> Any:
    """A setting that decides which weights or states there are, so it is fixed once they exist."""
    return setting(check, fixed_once_built=True)


def activation() -> Any:
    """An activation function, which may be assigned by name."""
    return setting(lambda layer, name, value: activations.get(value))


def initializer() -> Any:
    """An initializer, which may be assigned by name until the weights are made."""
    return structural(lambda layer, name, value: initializers.get(value))


def regularizer_of(weight: str) -> Any:
    """The regularizer of the weight in the attribute `weight`."""
    return _of_weight(weight, "regularizer", regularizers.get)


def constraint_of(weight: str) -> Any:
    """The constraint of the weight in the attribute `weight`."""
    return _of_weight(weight, "constraint", constraints.get)


def _of_weight(weight: str, option: str, get: Callable[[Any], Any]) -> Any:
    def hand_to_weight(layer: Any, name: str, value: Any) -> Any:
        value = get(value)
        if (variable := vars(layer).get(weight)) is not None:
            setattr(variable, option, value)
        return value

    return setting(hand_to_weight)


def seed() -> Any:
    """A seed. Assigning it starts the layer's `seed_generator` anew."""

    def restart(layer: Any, name: str, value: int | None) -> int | None:
        layer.seed_generator = random.SeedGenerator(value)
        return value

    return setting(restart)


def window_sizes(layer: Any, name: str, value: Any) -> Any:
    """The check for one size along each axis between the batch and the channels."""
    return checks.sizes(len(layer.expects) - 2)(layer, name, value)
