"""Activation functions, under Keras' names. Layers take one of these, its name, or any function."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from minigrad import ops, saving
from minigrad.common.lookup import lookup
from minigrad.engine import Axis, Operand, Tensor, operand
from minigrad.ops.deferral import Placeholder, deferrable

Activation = Callable[..., Tensor]
BY_NAME: dict[str, Activation] = {}
SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772


def _activation(function: Activation) -> Activation:
    BY_NAME[function.__name__] = deferrable(function)
    return BY_NAME[function.__name__]


def linear(x: Operand) -> Tensor:
    """x itself."""
    return x if isinstance(x, Placeholder) else operand(x)  # type: ignore[return-value]


BY_NAME["linear"] = linear  # as in Keras, it adds no layer to a model's wiring


@_activation
def sigmoid(x: Operand) -> Tensor:
    """`1 / (1 + exp(−x))`, from 0 to 1."""
    return ops.sigmoid(x)


@_activation
def softmax(x: Operand, axis: Axis = -1) -> Tensor:
    """`exp(x) / Σ exp(x)`: probabilities that add up to 1 along `axis`."""
    return ops.softmax(x, axis)


@_activation
def log_softmax(x: Operand, axis: Axis = -1) -> Tensor:
    """The logarithm of the softmax along `axis`, computed without overflow."""
    return ops.log_softmax(x, axis)


@_activation
def tanh(x: Operand) -> Tensor:
    """The hyperbolic tangent, from −1 to 1."""
    return ops.tanh(operand(x))


@_activation
def relu(
    x: Operand, negative_slope: float = 0.0, max_value: float | None = None, threshold: float = 0.0
) -> Tensor:
    """max(x, 0); or in full, x between `threshold` and `max_value`, with a gentler slope below.

    >>> mg.activations.relu(mg.Tensor([-2.0, 1.0, 9.0]), negative_slope=0.5, max_value=6).numpy()
    array([-1.,  1.,  6.])
    """
    x = operand(x)
    if negative_slope or threshold:
        y = ops.where(x <= threshold, negative_slope * (x - threshold), x)
    else:
        y = ops.relu(x)
    return y if max_value is None else ops.clip(y, None, max_value)


@_activation
def relu6(x: Operand) -> Tensor:
    """x, limited to the range from 0 to 6."""
    return relu(x, max_value=6.0)


@_activation
def leaky_relu(x: Operand, negative_slope: float = 0.2) -> Tensor:
    """x where it is positive, and `negative_slope · x` elsewhere."""
    return ops.leaky_relu(x, negative_slope)


@_activation
def elu(x: Operand, alpha: float = 1.0) -> Tensor:
    """x where it is positive, and `alpha · (exp(x) − 1)` elsewhere."""
    return ops.elu(x, alpha)


@_activation
def selu(x: Operand) -> Tensor:
    """An ELU scaled so that a mean of 0 and a variance of 1 carry over from layer to layer."""
    return SELU_SCALE * ops.elu(x, SELU_ALPHA)


@_activation
def gelu(x: Operand, approximate: bool = False) -> Tensor:
    """x times the normal distribution function at x. With `approximate`, a tanh stands in."""
    return ops.gelu(x, approximate)


@_activation
def silu(x: Operand) -> Tensor:
    """`x · sigmoid(x)`, also called swish."""
    return ops.silu(x)


swish = BY_NAME["swish"] = silu


@_activation
def mish(x: Operand) -> Tensor:
    """`x · tanh(softplus(x))`."""
    return operand(x) * ops.tanh(ops.softplus(x))


@_activation
def softplus(x: Operand) -> Tensor:
    """`log(1 + exp(x))`, a smooth ReLU."""
    return ops.softplus(operand(x))


@_activation
def softsign(x: Operand) -> Tensor:
    """`x / (1 + |x|)`, from −1 to 1."""
    return operand(x) / (1 + ops.abs(x))


@_activation
def exponential(x: Operand) -> Tensor:
    """`exp(x)`."""
    return ops.exp(operand(x))


@_activation
def log_sigmoid(x: Operand) -> Tensor:
    """The logarithm of the sigmoid, computed without overflow."""
    return ops.log_sigmoid(x)


@_activation
def hard_sigmoid(x: Operand) -> Tensor:
    """Piecewise linear: 0 below -3 and 1 above 3."""
    return ops.clip(operand(x) / 6 + 0.5, 0, 1)


@_activation
def hard_tanh(x: Operand) -> Tensor:
    """x, limited to the range from −1 to 1."""
    return ops.clip(x, -1, 1)


def get(identifier: Any) -> Activation:
    """The function for a name, a function itself, or `linear` for None."""
    if isinstance(identifier, dict):  # from `serialize`
        identifier = saving.deserialize(identifier)
    for name, activation in BY_NAME.items():
        # minigrad.softmax means "softmax", but the two gelus have different defaults.
        if identifier is getattr(ops, name, activation) and activation is not gelu:
            return activation
    found: Activation = linear if identifier is None else lookup(identifier, "activation", BY_NAME)
    return found


def serialize(activation: Activation) -> Any:
    """The name of one of these functions, or else a description of it, as a `get_config` needs."""
    names = [name for name, known in BY_NAME.items() if known is get(activation)]
    return names[0] if names else saving.serialize(activation)


deserialize = saving.deserializer(get)
