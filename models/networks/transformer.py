"""A small transformer: attention in place of recurrence."""

from __future__ import annotations

from typing import Any

from minigrad import layers
from minigrad.engine import Tensor

from ..functional import Functional


class PositionEmbedding(layers.Layer):
    """Add a learnt vector for each position, since attention alone is blind to order."""

    expects = ("batch", "steps", "features")
    supports_masking = True

    def __init__(self, max_length: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.max_length = layers.checks.count(self, "max_length", max_length)

    def build(self, input_shape: Any) -> None:
        shape = (self.max_length, self.fix_axis(input_shape))
        self.embeddings = self.add_weight(shape, "uniform", name="embeddings")

    def call(self, inputs: Tensor) -> Tensor:
        if (steps := inputs.shape[1]) > self.max_length:
            raise ValueError(
                f"{self} knows {self.max_length} positions, but got {steps} steps. "
                "Cut the sequences, or raise max_length."
            )
        return inputs + self.embeddings[:steps]


def Transformer(
    vocabulary_size: int,
    max_length: int,
    width: int = 32,
    heads: int = 4,
    depth: int = 2,
    classes: int | None = None,
    dropout: float = 0.0,
    name: str | None = None,
) -> Functional:
    """Ids `(batch, steps)` to the probabilities of each next id, `(batch, steps, vocabulary_size)`.

    Given `classes`, it classifies the whole sequence instead, `(batch, classes)`. Every step may
    then attend to later ones too, and id 0 is padding.

    >>> models.Transformer(20, max_length=8)([[3, 1, 4]]).shape
    (1, 3, 20)
    """
    if heads < 1 or width % heads:
        raise ValueError(f"A Transformer's width, {width}, must divide evenly among {heads} heads.")
    causal = classes is None
    ids = layers.Input((None,), dtype="int32")
    x = layers.Embedding(vocabulary_size, width, mask_zero=not causal)(ids)
    x = PositionEmbedding(max_length)(x)
    for _ in range(depth):
        h = layers.LayerNormalization()(x)
        h = layers.MultiHeadAttention(heads, width // heads)(h, h, use_causal_mask=causal)
        x = layers.Add()([x, layers.Dropout(dropout)(h)])
        h = layers.Dense(4 * width, "relu")(layers.LayerNormalization()(x))
        x = layers.Add()([x, layers.Dropout(dropout)(layers.Dense(width)(h))])
    x = layers.LayerNormalization()(x)
    if classes is None:
        return Functional(ids, layers.Dense(vocabulary_size, "softmax")(x), name=name)
    summary = layers.GlobalAveragePooling1D()(x)
    return Functional(ids, layers.Dense(classes, "softmax")(summary), name=name)
