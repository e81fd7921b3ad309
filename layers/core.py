"""Dense, Embedding and the other layers that most models use."""

from __future__ import annotations

import math
from collections.abc import Callable
from inspect import signature
from typing import Any

import numpy as np

from minigrad import activations, ops
from minigrad.common.checks import count, rule
from minigrad.common.dry_run import DryRun
from minigrad.common.masks import aligned
from minigrad.common.settings import setting
from minigrad.engine import Tensor, mode, untraced

from .base import checks, options
from .base.checks import Shape
from .base.layer import Layer
from .base.tensors import as_tensor


def check_softmax(layer: Layer, activation: Any, width: int | None) -> Any:
    """The activation function for an output of this `width`. A softmax of one value is refused."""
    activation = activations.get(activation)
    if activation is activations.softmax and width == 1:
        raise ValueError(
            f"{layer} takes a softmax over one value, which is always 1, so nothing can be learnt. "
            'For two classes, use "sigmoid" on one unit or "softmax" on two.'
        )
    return activation


class Affine(Layer):
    """What Dense, convolution and the recurrent cells share: `activation(product + bias)`."""

    weight_names: tuple[str, ...] = ("kernel", "bias")
    activation: activations.Activation = options.activation()
    use_bias = options.structural()
    kernel_initializer, bias_initializer = options.initializer(), options.initializer()
    kernel_regularizer, bias_regularizer = map(options.regularizer_of, weight_names)
    kernel_constraint, bias_constraint = map(options.constraint_of, weight_names)

    def add_kernel(self, shape: Shape) -> None:
        """Make the `kernel`, with this layer's initializer, regularizer and constraint for it."""
        self.kernel = self.add_weight(
            shape,
            self.kernel_initializer,
            regularizer=self.kernel_regularizer,
            constraint=self.kernel_constraint,
            name="kernel",
        )

    def add_bias(self, shape: Shape) -> None:
        """Make the `bias`, which is None without `use_bias`."""
        self.bias = None
        if self.use_bias:
            self.bias = self.add_weight(
                shape,
                self.bias_initializer,
                regularizer=self.bias_regularizer,
                constraint=self.bias_constraint,
                name="bias",
            )

    def biased(self, product: Tensor) -> Tensor:
        """`product + bias`, or the product alone if there is no bias."""
        return product if self.bias is None else product + self.bias


class Dense(Affine):
    """`activation(x @ kernel + bias)`: `(batch, ..., features)` to `(batch, ..., units)`.

    The kernel has shape `(features, units)`, and the bias `(units,)`.

    Args:
        units: The number of outputs.
        activation: A function for the output, or its name, such as "relu". None leaves the output
            as it is.
        use_bias: Whether to add a bias.
        kernel_initializer: How the kernel starts.
        bias_initializer: How the bias starts.
        kernel_regularizer: A penalty on the kernel, which is added to the loss.
        bias_regularizer: A penalty on the bias, which is added to the loss.
        activity_regularizer: A penalty on the output, which is added to the loss.
        kernel_constraint: A limit on the kernel, enforced after each update.
        bias_constraint: A limit on the bias, enforced after each update.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.Dense(4, activation="relu")(np.ones((2, 3))).shape
    (2, 4)
    """

    expects = ("batch", "...", "features")
    supports_masking = True
    units: int = options.structural(count)
    activation: activations.Activation = setting(
        lambda layer, name, value: check_softmax(layer, value, layer.units)
    )

    def __init__(
        self,
        units: int,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.keep_arguments(locals())

    def build(self, input_shape: Shape) -> None:
        self.add_kernel((self.fix_axis(input_shape), self.units))
        self.add_bias((self.units,))

    def call(self, inputs: Tensor) -> Tensor:
        return self.activation(self.biased(inputs @ self.kernel))


class Embedding(Layer):
    """A learnt vector for each id below `input_dim`: `(batch, ...)` to `(batch, ..., output_dim)`.

    Args:
        input_dim: The number of ids, which is the largest id plus one.
        output_dim: The length of each vector.
        embeddings_initializer: How the table of vectors starts.
        embeddings_regularizer: A penalty on the table of vectors, which is added to the loss.
        embeddings_constraint: A limit on the table of vectors, enforced after each update.
        mask_zero: Whether id 0 is padding, which later layers and the loss pass over.
        weights: An array `(input_dim, output_dim)` to start from.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.Embedding(10, 4)([[3, 1, 0]]).shape
    (1, 3, 4)
    """

    weight_names, not_saved = ("embeddings",), ("weights",)
    input_dim, output_dim = options.structural(count), options.structural(count)
    embeddings_initializer = options.initializer()
    embeddings_regularizer = options.regularizer_of("embeddings")
    embeddings_constraint = options.constraint_of("embeddings")
    mask_zero: bool

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        embeddings_initializer: Any = "uniform",
        embeddings_regularizer: Any = None,
        embeddings_constraint: Any = None,
        mask_zero: bool = False,
        weights: Any = None,
        **kwargs: Any,
    ) -> None:
        if kwargs.get("input_length") is not None:  # Keras 2's way to give the shape
            kwargs["input_shape"] = (kwargs["input_length"],)
        kwargs.pop("input_length", None)
        super().__init__(weights=[weights] if hasattr(weights, "shape") else weights, **kwargs)
        self.keep_arguments(locals())

    def build(self, input_shape: Shape | None = None) -> None:
        self.embeddings = self.add_weight(
            (self.input_dim, self.output_dim),
            self.embeddings_initializer,
            regularizer=self.embeddings_regularizer,
            constraint=self.embeddings_constraint,
            name="embeddings",
        )

    def convert_input(self, x: Any) -> Any:
        checks.one_input(self, x)
        return as_tensor(x, None)

    def call(self, inputs: Tensor) -> Tensor:
        valid = (inputs >= 0) & (inputs < self.input_dim)
        if inputs.dtype.kind == "f":
            valid &= inputs == ops.floor(inputs)
        if isinstance(mode.tape, DryRun):  # whose zeros an earlier layer may have shifted
            inputs = inputs * valid
        elif not valid.all():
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
    """Mark as padding, and set to zero, each step whose features all equal `mask_value`.

    The shape `(batch, ..., features)` stays. A step that was masked before stays masked.

    Args:
        mask_value: The number that stands for padding. It may be NaN.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.mask_of(layers.Masking(-1)([[[3, 4], [-1, -1]]])).tolist()
    [[True, False]]
    """

    expects = ("batch", "...", "features")
    mask_value: float = setting(rule("a number"))

    def __init__(self, mask_value: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.mask_value = mask_value

    @property
    def takes_nan(self) -> bool:  # type: ignore[override]
        return not math.isfinite(self.mask_value)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        if math.isnan(self.mask_value):
            real = ~ops.all(ops.isnan(inputs), axis=-1)
        else:
            real = ops.any(ops.not_equal(inputs, self.mask_value), axis=-1)
        return real if mask is None else real & aligned(mask, real)

    def call(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        return ops.where(self.compute_mask(inputs, mask)[..., None], inputs, 0)


class Identity(Layer):
    """Return the input as it is, with its mask. It takes only the options of every `Layer`.

    Args:
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.Identity()([[1.0, 2.0]]).tolist()
    [[1.0, 2.0]]
    """

    supports_masking = True

    def call(self, inputs: Any) -> Any:
        return inputs


def _function(layer: Layer, name: str, value: Any) -> Any:
    if not callable(value):
        raise TypeError(f"Lambda needs a function, but got {value!r:.80}.")
    return value


class Lambda(Layer):
    """Any function of Tensors as a layer without weights: `function(inputs, **arguments)`.

    Args:
        function: The function. If it has a parameter `mask` or `training`, that is filled in.
        output_shape: A hint for Keras, should it open the saved model. minigrad finds the shape by
            itself.
        mask: A function `(inputs, mask)` that gives the output's mask. With None, the output has
            none.
        arguments: A dict of further arguments for the function.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.Lambda(lambda x: x[:, -1])(np.ones((2, 5, 3))).shape
    (2, 3)
    """

    takes_nan = True
    function = setting(_function)
    arguments = setting(lambda layer, name, value: value or {})
    mask: Any

    def __init__(
        self,
        function: Callable[..., Any],
        output_shape: Any = None,
        mask: Any = None,
        arguments: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.keep_arguments(locals())

    def call(self, inputs: Any, mask: Any = None, training: bool = False) -> Any:
        takes = () if isinstance(self.function, np.ufunc) else signature(self.function).parameters
        offered = {"mask": mask, "training": training}
        extras = {name: value for name, value in offered.items() if name in takes}
        return self.function(inputs, **extras | self.arguments)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return self.mask(inputs, mask) if callable(self.mask) else self.mask
