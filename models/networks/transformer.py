"""A small transformer: attention in place of recurrence."""

from __future__ import annotations

from typing import Any

from minigrad import layers
from minigrad.common.checks import count
from minigrad.common.settings import setting
from minigrad.engine import Tensor

from ..functional import Functional


class PositionEmbedding(layers.Layer):
    """Add a learnt vector for each position, since attention alone ignores the order.

    The input and the output are both `(batch, steps, features)`.

    Args:
        max_length: The number of positions, which is the most steps that a sequence may have.
        **kwargs: `name`, `dtype` and `trainable`, as for any layer.

    >>> models.PositionEmbedding(max_length=10)(np.zeros((2, 7, 4))).shape
    (2, 7, 4)
    """

    expects = ("batch", "steps", "features")
    supports_masking = True
    max_length = setting(count, fixed_once_built=True)

    def __init__(self, max_length: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.max_length = max_length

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

    Args:
        vocabulary_size: The number of ids, which start at 0.
        max_length: The most steps that a sequence may have.
        width: The length of the vector at each step.
        heads: The number of attention heads. It must divide `width`.
        depth: The number of blocks, each of attention and then two dense layers.
        classes: If given, the model classifies the whole sequence instead, `(batch, classes)`.
            Every step may then attend to later ones too, and id 0 is padding.
        dropout: The share of each block's results that is dropped in training.
        name: The model's name.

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
