"""Attention: each query takes a mean of the values, weighted by how well it matches their keys."""

from __future__ import annotations

import copy
import functools
import math
from typing import Any

import numpy as np

from minigrad import initializers, ops
from minigrad.engine import Tensor, tree

from .base import checks
from .base.checks import Shape
from .base.layer import Layer, parameters
from .base.tensors import as_tensor, mask_of
from .core import Affine
from .elementwise import Dropout, masked_softmax


class Projection(Affine):
    """A Dense layer from the last `depth` axes of its input to several new axes."""

    def __init__(self, units: Shape, depth: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units, self.depth = tuple(units), depth
        self.expects = ("batch", "steps", *["features"] * depth)

    def build(self, input_shape: Shape) -> None:
        features = [self.fix_axis(input_shape, axis) for axis in range(-self.depth, 0)]
        if isinstance(self.kernel_initializer, initializers.VarianceScaling):
            self.kernel_initializer = scaling = copy.copy(self.kernel_initializer)
            scaling.input_axes = tuple(range(self.depth))
            scaling.output_axes = tuple(range(-len(self.units), 0))
        self.add_kernel_and_bias((*features, *self.units), self.units)

    def call(self, inputs: Tensor) -> Tensor:
        return self.activate(ops.tensordot(inputs, self.kernel, self.depth))


def attention_weights(scores: Tensor, masks: list[Any], causal: bool) -> Tensor:
    """Softmax over the keys of `(..., queries, keys)`, where all the masks allow."""
    allowed = [mask for mask in masks if mask is not None]
    if causal:
        allowed.append(np.tri(*scores.shape[-2:], dtype=bool))
    if not allowed:
        return ops.softmax(scores)
    return masked_softmax(scores, functools.reduce(ops.logical_and, allowed))


class MultiHeadAttention(Affine):
    """`softmax(Q Kᵀ / √key_dim) V` in each head, on learnt projections of query, key and value.

    The query is `(batch, T, features)`; the value and key, which defaults to the value, have S
    steps. `attention_mask` broadcasts to `(batch, T, S)`, and True in it means "may attend".

    >>> x = np.ones((2, 5, 8))
    >>> y, scores = layers.MultiHeadAttention(3, 4)(x, x, return_attention_scores=True)
    >>> y.shape, scores.shape
    ((2, 5, 8), (2, 3, 5, 5))
    """

    expects = ("batch", "steps", "features")
    supports_masking = True

    def __init__(
        self,
        num_heads: int,
        key_dim: int,
        value_dim: int | None = None,
        dropout: float = 0.0,
        use_bias: bool = True,
        output_shape: Any = None,
        attention_axes: Any = None,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(None, use_bias, **kwargs)
        checks.choice(self, "attention_axes", attention_axes, (None, 1, (1,), [1]))
        self.num_heads = checks.count(self, "num_heads", num_heads)
        self.key_dim = checks.count(self, "key_dim", key_dim)
        self.value_dim = checks.count(self, "value_dim", value_dim or key_dim)
        self.dropout, self.seed = checks.rate(self, "dropout", dropout), seed
        self.output_shape, self.attention_axes = output_shape, attention_axes

    def build(self, query_shape: Shape, value_shape: Any = None, key_shape: Any = None) -> None:
        def projection(name: str, shape: Shape, units: Shape) -> Projection:
            options = {key: getattr(self, key) for key in parameters(Affine.__init__)[:-1]}
            depth = 2 if name == "attention_output" else 1
            layer = Projection(units, depth, name=name, dtype=self.dtype, **options)
            layer.build(shape)
            return layer

        if value_shape is None:
            raise TypeError(f"{self} takes a query and a value. For self-attention: layer(x, x).")
        keys, values = (self.num_heads, self.key_dim), (self.num_heads, self.value_dim)
        outputs = tuple(tree.leaves(self.output_shape or query_shape[-1]))
        self.query_dense = projection("query", query_shape, keys)
        self.key_dense = projection("key", key_shape or value_shape, keys)
        self.value_dense = projection("value", value_shape, values)
        self.dropout_layer = Dropout(self.dropout, seed=self.seed, name="dropout", dtype=self.dtype)
        self.output_dense = projection("attention_output", (None, None, *values), outputs)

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
        output = self.output_dense(ops.einsum("bhts,bshd->bthd", self.dropout_layer(weights), v))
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

    def get_config(self) -> dict[str, Any]:
        return {key: value for key, value in super().get_config().items() if key != "activation"}


class Attention(Layer):
    """Luong's attention, `softmax(Q Kᵀ) V`, on `[query, value]` or `[query, value, key]`.

    With `use_scale`, the scores are multiplied by one learnt number.
    """

    def __init__(
        self,
        use_scale: bool = False,
        score_mode: str = "dot",
        dropout: float = 0.0,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.score_mode = checks.choice(self, "score_mode", score_mode, ["dot"])
        self.use_scale, self.dropout, self.seed = use_scale, dropout, seed
        self.dropout_layer = Dropout(dropout, seed=seed, name="dropout", dtype=self.dtype)

    def build(self, input_shape: Any) -> None:
        if [len(shape) if isinstance(shape, tuple) else 0 for shape in input_shape] not in (
            [3, 3],
            [3, 3, 3],
        ):
            raise ValueError(
                f"{self} takes a list [query, value] or [query, value, key], each of shape "
                f"(batch, steps, features), but got {input_shape}."
            )
        self.scale = self.add_weight((), "ones", name="scale") if self.use_scale else None

    def call(
        self,
        inputs: list[Tensor],
        mask: Any = None,
        return_attention_scores: bool = False,
        use_causal_mask: bool = False,
    ) -> Any:
        query, value, key = inputs[0], inputs[1], inputs[-1]
        query_mask, value_mask = (mask or [None, None])[:2]
        scores = query @ key.swapaxes(1, 2)
        scores = scores if self.scale is None else scores * self.scale
        masks = [None if value_mask is None else value_mask[:, None]]
        weights = self.dropout_layer(attention_weights(scores, masks, use_causal_mask))
        output = weights @ value
        if query_mask is not None:
            output = ops.where(query_mask[..., None], output, 0)
        return (output, weights) if return_attention_scores else output

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return mask and mask[0]
