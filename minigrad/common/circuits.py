"""What a classical network tells a picture about itself, from its method `_circuit(x)`.

The network does all the computing, so a picture holds no second copy of its equations.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from minigrad.engine import Array

Row: TypeAlias = Mapping[str, Any]  # one of a network's `steps_`


class OneLayer(NamedTuple):
    """Units with v = w·x + b and y = activation(v). `response` is x, v and y for one input."""

    weights: Array  # (units, features)
    biases: Array
    activation: str
    response: tuple[Array, Array, Array] | None
    classes: Sequence[Any] = ()  # what each unit stands for, if there are several
    start: tuple[Array, Array] | None = None  # the weights and biases before training
    steps: Sequence[Row] = ()  # of training, each with the `w` and `b` that it left


class Logic(NamedTuple):
    """McCulloch-Pitts cells by name, in layers or, if `recurrent`, all in one.

    `ticks` says which lines are on: once for an input, or at each tick of a recurrent network.
    """

    inputs: Sequence[Hashable]
    layers: Sequence[Mapping[Any, Any]]
    ticks: Sequence[Mapping[Any, Any]]
    recurrent: bool = False


class Lateral(NamedTuple):
    """Units that all feed each other. Each of the `steps` has their `state`."""

    weights: Array  # (units, units)
    biases: Array
    letter: str  # of a unit's state
    rule: str
    steps: Sequence[Row] = ()
    left_out: int = 0  # later steps, of which only the last is kept


Circuit: TypeAlias = OneLayer | Logic | Lateral
