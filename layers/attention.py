"""Attention: each query takes a mean of the values, weighted by how well it matches their keys."""

from __future__ import annotations

import copy
import functools
import math
from typing import Any

import numpy as np

from minigrad import constraints, initializers, ops, regularizers
from minigrad.common.checks import below_one, count, one_of
from minigrad.common.masks import mask_of
from minigrad.common.settings import setting
from minigrad.engine import Tensor, tree

from .base import checks, options
from .base.checks import Shape
from .base.layer import Layer
from .base.tensors import as_tensor
from .core import Affine
from .elementwise import masked_softmax
from .regularization import Dropout

# What MultiHeadAttention hands on to its four projections.
_WEIGHT_OPTIONS = (
    *("use_bias", "kernel_initializer", "bias_initializer"),
    *("kernel_regularizer", "bias_regularizer", "kernel_constraint", "bias_constraint"),
)


class Projection(Affine):
    """A Dense layer from the last `depth` axes of its input to several new axes, `units`."""

    def __init__(self, units: Shape, depth: int, settings: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.keep_arguments(settings)
        self.units, self.depth = tuple(units), depth
        self.expects = ("batch", "steps", *["features"] * depth)

    def build(self, input_shape: Shape) -> None:
        features = [self.fix_axis(input_shape, axis) for axis in range(-self.depth, 0)]
        if isinstance(self.kernel_initializer, initializers.VarianceScaling):
            self.kernel_initializer = scaling = copy.copy(self.kernel_initializer)
            scaling.input_axes = tuple(range(self.depth))
            scaling.output_axes = tuple(range(-len(self.units), 0))
        self.add_kernel((*features, *self.units))
        self.add_bias(self.units)

    def call(self, inputs: Tensor) -> Tensor:
        return self.biased(ops.tensordot(inputs, self.kernel, self.depth))


def attention_weights(scores: Tensor, masks: list[Any], causal: bool) -> Tensor:
    """Softmax over the keys of `(..., queries, keys)`, where all the masks allow."""
    allowed = [mask for mask in masks if mask is not None]
    if causal:
        allowed.append(np.tri(*scores.shape[-2:], dtype=bool))
    if not allowed:
        return ops.softmax(scores)
    return masked_softmax(scores, functools.reduce(ops.logical_and, allowed))


def _dropout_rate(layer: Any, name: str, value: Any) -> float:
    rate: float = below_one(layer, name, value)
    if hasattr(layer, "dropout_layer"):
        layer.dropout_layer.rate = rate
    return rate


def _dropout_seed(layer: Any, name: str, value: Any) -> Any:
    if hasattr(layer, "dropout_layer"):
        layer.dropout_layer.seed = value
    return value


def _for_projections(get: Any) -> Any:
    """A setting that the projections take over when they are built."""
    return options.structural(lambda layer, name, value: get(value))


class MultiHeadAttention(Layer):
    """`softmax(Q Kᵀ / √key_dim) V` in each head, on learnt projections of query, key and value.

    The query is `(batch, T, features)`; the value and key, which defaults to the value, have S
    steps. `attention_mask` broadcasts to `(batch, T, S)`, and True in it means "may attend".
    The output is `(batch, T, features)`, and the scores are `(batch, num_heads, T, S)`.

    Args:
        num_heads: The number of heads.
        key_dim: The size of a query and of a key, in each head.
        value_dim: The size of a value in each head; by default `key_dim`.
        dropout: The fraction of the attention weights that are dropped in training.
        use_bias: Whether to add a bias.
        output_shape: The size, or tuple of sizes, of each output step; by default the query's.
        attention_axes: Only the axis of the steps is supported: None or 1.
        sliding_window: Not supported.
        flash_attention: Not supported.
        kernel_initializer: How the kernel starts.
        bias_initializer: How the bias starts.
        kernel_regularizer: A penalty on the kernel, which is added to the loss.
        bias_regularizer: A penalty on the bias, which is added to the loss.
        activity_regularizer: A penalty on the output, which is added to the loss.
        kernel_constraint: A limit on the kernel, enforced after each update.
        bias_constraint: A limit on the bias, enforced after each update.
        use_gate: Not supported.
        seed: Where the layer's random numbers start; by default drawn from the global stream.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> x = np.ones((2, 5, 8))
    >>> y, scores = layers.MultiHeadAttention(3, 4)(x, x, return_attention_scores=True)
    >>> y.shape, scores.shape
    ((2, 5, 8), (2, 3, 5, 5))
    """

    expects = ("batch", "steps", "features")
    supports_masking = True
    num_heads, key_dim = options.structural(count), options.structural(count)
    value_dim = options.structural(lambda layer, name, x: count(layer, name, x or layer.key_dim))
    use_bias, output_shape = options.structural(), options.structural()
    dropout, seed = setting(_dropout_rate), setting(_dropout_seed)
    attention_axes = setting(one_of(None, 1, (1,), [1]))
    kernel_initializer, bias_initializer = options.initializer(), options.initializer()
    kernel_regularizer = _for_projections(regularizers.get)
    bias_regularizer = _for_projections(regularizers.get)
    kernel_constraint = _for_projections(constraints.get)
    bias_constraint = _for_projections(constraints.get)

    def __init__(
        self,
        num_heads: int,
        key_dim: int,
        value_dim: int | None = None,
        dropout: float = 0.0,
        use_bias: bool = True,
        output_shape: Any = None,
        attention_axes: Any = None,
        sliding_window: None = None,
        flash_attention: None = None,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        use_gate: bool = False,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.keep_arguments(locals())

    def build(self, query_shape: Shape, value_shape: Any = None, key_shape: Any = None) -> None:
        def projection(name: str, shape: Shape, units: Shape, depth: int = 1) -> Projection:
            settings = {option: getattr(self, option) for option in _WEIGHT_OPTIONS}
            layer = Projection(units, depth, settings, name=name, dtype=self.dtype)
            layer.build(shape)
            return layer

        checks.no_hooks(self, ["_compute_attention", "_masked_softmax"], "Override call instead.")
        if value_shape is None:
            raise TypeError(f"{self} takes a query and a value. For self-attention: layer(x, x).")
        keys, values = (self.num_heads, self.key_dim), (self.num_heads, self.value_dim)
        outputs = tuple(tree.leaves(self.output_shape or query_shape[-1]))
        self.query_dense = projection("query", query_shape, keys)
        self.key_dense = projection("key", key_shape or value_shape, keys)
        self.value_dense = projection("value", value_shape, values)
        self.dropout_layer = Dropout(self.dropout, seed=self.seed, name="dropout", dtype=self.dtype)
        self.output_dense = projection("attention_output", (None, None, *values), outputs, depth=2)

    def call(
        self,
        query: Tensor,
        value: Tensor,
        key: Tensor | None = None,
        query_mask: Any = None,
        value_mask: Any = None,
        key_mask: Any = None,
        attention_mask: Any = None,
        return_attention_scores: bool = False,
        training: bool | None = None,
        use_causal_mask: bool = False,
    ) -> Any:
        key = value if key is None else key
        q, k, v = self.query_dense(query), self.key_dense(key), self.value_dense(value)
        if k.shape[1] != v.shape[1]:
            raise ValueError(
                f"{self} needs a key for each value, not {k.shape[1]} for {v.shape[1]}."
            )
        scores = ops.einsum("bthd,bshd->bhts", q * (1 / math.sqrt(self.key_dim)), k)

        masks = [self._fitted(attention_mask, scores.shape)]
        for x, given, axes in (
            (query, query_mask, (1, 3)),
            (value, value_mask, (1, 2)),
            (key, key_mask, (1, 2)),
        ):
            if (mask := mask_of(x) if given is None else given) is not None:
                masks.append(ops.expand_dims(as_tensor(mask, bool), axes))
        weights = attention_weights(scores, masks, use_causal_mask).named("attention")
        kept = self.dropout_layer(weights, training=training)
        output = self.output_dense(ops.einsum("bhts,bshd->bthd", kept, v))
        return (output, weights) if return_attention_scores else output

    def _fitted(self, mask: Any, shape: Shape) -> Tensor | None:
        """A user's mask, with an axis for the heads."""
        if mask is None:
            return None
        mask = as_tensor(mask, bool)
        fitted: Tensor = mask[:, None] if mask.ndim == 3 else mask
        pairs = zip(fitted.shape[::-1], shape[::-1], strict=False)
        if mask.ndim > 4 or any(n not in (1, size) for n, size in pairs):
            raise ValueError(
                f"{self} needs an attention_mask that broadcasts to {(shape[0], *shape[2:])}, "
                f"that is (batch, queries, keys), not {mask.shape}. For padding, use mask[:, None]."
            )
        return fitted


class Attention(Layer):
    """Luong's attention, `softmax(Q Kᵀ) V`, on `[query, value]` or `[query, value, key]`.

    The query is `(batch, T, features)`, and the value and key have S steps. The output has the
    query's steps and the value's features.

    Args:
        use_scale: Whether the scores are multiplied by one learnt number.
        score_mode: Only "dot" is supported.
        dropout: The fraction of the attention weights that are dropped in training.
        seed: Where the layer's random numbers start; by default drawn from the global stream.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.Attention()([np.ones((2, 5, 8)), np.ones((2, 7, 8))]).shape
    (2, 5, 8)
    """

    weight_names = ("scale",)
    use_scale = options.structural()
    score_mode = setting(one_of("dot", any_case=True))
    dropout, seed = setting(_dropout_rate), setting(_dropout_seed)

    def __init__(
        self,
        use_scale: bool = False,
        score_mode: str = "dot",
        dropout: float = 0.0,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.keep_arguments(locals())
        self.dropout_layer = Dropout(dropout, seed=seed, name="dropout", dtype=self.dtype)

    def build(self, input_shape: Any) -> None:
        ranks = [len(shape) if isinstance(shape, tuple) else 0 for shape in input_shape]
        if ranks not in ([3, 3], [3, 3, 3]):
            raise ValueError(
                f"{self} takes a list [query, value] or [query, value, key], each of shape "
                f"(batch, steps, features), but got {input_shape}."
            )
        self.scale = self.add_scale(input_shape[0][-1]) if self.use_scale else None

    def add_scale(self, features: int) -> Tensor:
        """Make the weight that the scores are scaled by."""
        return self.add_weight((), "ones", name="scale")

    def scores(self, query: Tensor, key: Tensor) -> Tensor:
        """How well each query matches each key: `(batch, T, S)`."""
        scores = query @ key.swapaxes(1, 2)
        return scores if self.scale is None else scores * self.scale

    def call(
        self,
        inputs: list[Tensor],
        mask: Any = None,
        training: bool = False,
        return_attention_scores: bool = False,
        use_causal_mask: bool = False,
    ) -> Any:
        query, value, key = inputs[0], inputs[1], inputs[-1]
        query_mask, value_mask = (mask or [None, None])[:2]
        masks = [None if value_mask is None else value_mask[:, None]]
        weights = attention_weights(self.scores(query, key), masks, use_causal_mask)
        weights = self.dropout_layer(weights, training=training)
        output = weights @ value
        if query_mask is not None:
            output = ops.where(query_mask[..., None], output, 0)
        return (output, weights) if return_attention_scores else output

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return mask and mask[0]


class AdditiveAttention(Attention):
    """Bahdanau's attention: as `Attention`, but a score is `Σ scale · tanh(query + key)`.

    The query is `(batch, T, features)`, and the value and key have S steps.

    Args:
        use_scale: Whether each feature has a learnt scale.
        dropout: The fraction of the attention weights that are dropped in training.
        **kwargs: `seed`, and the options of every `Layer`, such as `name` and `dtype`.

    >>> layers.AdditiveAttention()([np.ones((2, 5, 8)), np.ones((2, 7, 8))]).shape
    (2, 5, 8)
    """

    not_saved = ("score_mode",)

    def __init__(self, use_scale: bool = True, dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(use_scale, "dot", dropout, **kwargs)

    def add_scale(self, features: int) -> Tensor:
        return self.add_weight((features,), "glorot_uniform", name="scale")

    def scores(self, query: Tensor, key: Tensor) -> Tensor:
        matches = ops.tanh(query[:, :, None] + key[:, None])
        return (matches if self.scale is None else matches * self.scale).sum(-1)
