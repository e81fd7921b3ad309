"""Networks in which the signal passes each layer once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minigrad.layers import AveragePooling2D, Conv2D, Dense, Flatten, Input

from ..sequential import Sequential


def MLP(
    sizes: Sequence[int],
    activation: Any = "relu",
    output_activation: Any = None,
    name: str | None = None,
) -> Sequential:
    """A multilayer perceptron: `(batch, sizes[0])` to `(batch, sizes[-1])`.

    Args:
        sizes: The number of inputs, of units in each hidden layer, and of outputs.
        activation: The activation of the hidden layers, as a name or a function.
        output_activation: The activation of the last layer. None leaves it linear.
        name: The model's name.

    >>> models.MLP([2, 8, 1], "tanh", "sigmoid").count_params()
    33
    """
    if not hasattr(sizes, "__len__") or len(sizes) < 2:
        raise ValueError(
            "MLP needs a list of sizes from its inputs to its outputs, such as [2, 8, 1], "
            f"but got {sizes!r}."
        )
    hidden = [Dense(units, activation) for units in sizes[1:-1]]
    return Sequential([Input((sizes[0],)), *hidden, Dense(sizes[-1], output_activation)], name=name)


def LeNet5(
    input_shape: Sequence[int] = (28, 28, 1),
    classes: int = 10,
    activation: Any = "tanh",
    name: str | None = None,
) -> Sequential:
    """LeCun's network for digits: `(batch, *input_shape)` to probabilities `(batch, classes)`.

    Args:
        input_shape: An image's `(height, width, channels)`. The original network took 32x32
            images, so smaller ones are padded by the first layer.
        classes: The number of classes.
        activation: The activation of every layer but the last, which has a softmax.
        name: The model's name.

    >>> models.LeNet5().count_params()
    61706
    """
    padding = "valid" if min(input_shape[:2]) >= 32 else "same"
    layers = [
        Input(input_shape),
        Conv2D(6, 5, padding=padding, activation=activation),
        AveragePooling2D(2),
        Conv2D(16, 5, activation=activation),
        AveragePooling2D(2),
        Flatten(),
        Dense(120, activation),
        Dense(84, activation),
        Dense(classes, "softmax"),
    ]
    return Sequential(layers, name=name)
