"""Dense, Embedding and the other layers that most models use."""

from __future__ import annotations

import math
from collections.abc import Callable
from inspect import signature
from typing import Any

import numpy as np

from minigrad import activations, constraints, initializers, ops, regularizers
from minigrad.engine import Tensor, Variable, untraced

from .base import checks
from .base.checks import Shape
from .base.layer import Layer
from .base.tensors import as_tensor


class Affine(Layer):
    """What Dense, convolution and the recurrent cells share: `activation(product + bias)`."""

    def __init__(
        self,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.activation, self.use_bias = activations.get(activation), use_bias
        self.kernel_initializer = initializers.get(kernel_initializer)
        self.bias_initializer = initializers.get(bias_initializer)
        self.kernel_regularizer = regularizers.get(kernel_regularizer)
        self.bias_regularizer = regularizers.get(bias_regularizer)
        self.kernel_constraint = constraints.get(kernel_constraint)
        self.bias_constraint = constraints.get(bias_constraint)

    def add_kernel_and_bias(self, kernel_shape: Shape, bias_shape: Shape) -> None:
        self.kernel = add_configured_weight(self, "kernel", kernel_shape)
        self.bias = add_configured_weight(self, "bias", bias_shape) if self.use_bias else None

    def activate(self, product: Tensor) -> Tensor:
        return self.activation(product if self.bias is None else product + self.bias)


def add_configured_weight(layer: Layer, name: str, shape: Shape, **kwargs: Any) -> Variable:
    """Add a weight with the layer's `<name>_initializer`, `_regularizer` and `_constraint`."""
    prefix = name.removesuffix("_kernel")
    for option in ("initializer", "regularizer", "constraint"):
        kwargs[option] = getattr(layer, f"{prefix}_{option}", None)
    return layer.add_weight(shape, name=name, **kwargs)


def check_softmax(layer: Layer, activation: Any, width: int | None) -> None:
    if activation is activations.softmax and width == 1:
        raise ValueError(
            f"{layer} takes a softmax over one value, which is always 1, so nothing can be learnt. "
            'For two classes, use "sigmoid" on one unit or "softmax" on two.'
        )


class Dense(Affine):
    """`activation(x @ kernel + bias)`: `(batch, ..., features)` to `(batch, ..., units)`.

    >>> layers.Dense(4, activation="relu")(np.ones((2, 3))).shape
    (2, 4)
    """

    expects = ("batch", "...", "features")
    supports_masking = True

    def __init__(self, units: int, activation: Any = None, use_bias: bool = True, **kwargs: Any):
        super().__init__(activation, use_bias, **kwargs)
        self.units = checks.count(self, "units", units)
        check_softmax(self, self.activation, self.units)

    def build(self, input_shape: Shape) -> None:
        self.add_kernel_and_bias((self.fix_axis(input_shape), self.units), (self.units,))

    def call(self, inputs: Tensor) -> Tensor:
        return self.activate(inputs @ self.kernel)


class Embedding(Layer):
    """A learnt vector for each id below `input_dim`: `(batch, ...)` to `(batch, ..., output_dim)`.

    With `mask_zero`, id 0 is padding, which later layers and the loss pass over.

    >>> layers.Embedding(10, 4)([[3, 1, 0]]).shape
    (1, 3, 4)
    """

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        embeddings_initializer: Any = "uniform",
        embeddings_regularizer: Any = None,
        embeddings_constraint: Any = None,
        mask_zero: bool = False,
        **kwargs: Any,
    ) -> None:
        if (length := kwargs.pop("input_length", None)) is not None:
            kwargs["input_shape"] = (length,)
        if hasattr(kwargs.get("weights"), "shape"):
            kwargs["weights"] = [kwargs["weights"]]
        super().__init__(**kwargs)
        self.input_dim = checks.count(self, "input_dim", input_dim)
        self.output_dim = checks.count(self, "output_dim", output_dim)
        self.embeddings_initializer = initializers.get(embeddings_initializer)
        self.embeddings_regularizer = regularizers.get(embeddings_regularizer)
        self.embeddings_constraint = constraints.get(embeddings_constraint)
        self.mask_zero = mask_zero

    def build(self, input_shape: Shape | None = None) -> None:
        shape = (self.input_dim, self.output_dim)
        self.embeddings = add_configured_weight(self, "embeddings", shape)

    def convert_input(self, x: Any) -> Any:
        checks.one_input(self, x)
        return as_tensor(x, None)

    def call(self, inputs: Tensor) -> Tensor:
        valid = (inputs >= 0) & (inputs < self.input_dim)
        if inputs.dtype.kind == "f":
            valid &= inputs == ops.floor(inputs)
        if not valid.all():
            with untraced():
                raise ValueError(
                    f"{self} takes whole ids from 0 to {self.input_dim - 1}, but got "
                    f"{inputs.numpy()[~valid.numpy()][0]!s}. Its input_dim must be the largest id "
                    "plus one."
                )
        ids = inputs if inputs.dtype.kind in "iu" else inputs.astype("int32")
        return ops.take(self.embeddings, ids, axis=0)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return ops.not_equal(inputs, 0) if self.mask_zero else None


class Masking(Layer):
    """Mark as padding, and zero, each step whose features all equal `mask_value`."""

    expects = ("batch", "...", "features")

    def __init__(self, mask_value: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.mask_value = float(mask_value)
        self.takes_nan = not math.isfinite(self.mask_value)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        if math.isnan(self.mask_value):
            return ~ops.all(ops.isnan(inputs), axis=-1)
        return ops.any(ops.not_equal(inputs, self.mask_value), axis=-1)

    def call(self, inputs: Tensor) -> Tensor:
        return ops.where(self.compute_mask(inputs)[..., None], inputs, 0)


class Identity(Layer):
    supports_masking = True

    def call(self, inputs: Any) -> Any:
        return inputs


class Lambda(Layer):
    """Any function of Tensors as a layer without weights: `function(inputs, **arguments)`.

    `mask` is a function `(inputs, mask)` that gives the output's mask.

    >>> layers.Lambda(lambda x: x[:, -1])(np.ones((2, 5, 3))).shape
    (2, 3)
    """

    takes_nan = True

    def __init__(
        self,
        function: Callable[..., Any],
        output_shape: Any = None,
        mask: Any = None,
        arguments: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not callable(function):
            raise TypeError(f"Lambda needs a function, but got {function!r:.80}.")
        self.function, self.output_shape = function, output_shape
        self.mask, self.arguments = mask, arguments or {}

    def call(self, inputs: Any, mask: Any = None, training: bool = False) -> Any:
        takes = () if isinstance(self.function, np.ufunc) else signature(self.function).parameters
        offered = {"mask": mask, "training": training}
        extras = {name: value for name, value in offered.items() if name in takes}
        return self.function(inputs, **extras | self.arguments)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return self.mask(inputs, mask) if callable(self.mask) else self.mask
