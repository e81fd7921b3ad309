"""Sequence to sequence: one recurrent layer reads, and hands its state to another that writes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad import ops
from minigrad.common.checks import count
from minigrad.common.settings import setting
from minigrad.engine import Array, no_grad, numbers
from minigrad.layers import Dense, Embedding, Input
from minigrad.utils import pad_sequences

from ..functional import Functional
from .cells import recurrent_layer

Rows = Sequence[Sequence[int]] | Array
BATCH_SIZE = 256  # the rows that are decoded at a time


class EncoderDecoder(Functional):
    """`[source, previous]` to the probabilities of each target id, `(batch, steps, target_size)`.

    Both inputs are ids, `(batch, steps)`. In training, `previous` holds the true earlier targets.
    Tokens have ids from 1. Id 0 pads the source, starts the decoder and ends its answer.

    Args:
        source_size: The number of source ids, counting 0.
        target_size: The number of target ids, counting 0.
        units: The size of the state that the encoder hands to the decoder.
        embedding_dim: The length of the vector that stands for a token.
        cell: "rnn", "gru", "simplified_gru" or "lstm".
        **kwargs: `name`, `dtype` and `trainable`, as for any model.

    >>> sources, targets = [[1, 2], [2, 1, 1]], [[2, 1], [1, 1, 2]]
    >>> model = models.EncoderDecoder(3, 3, units=16)
    >>> model.compile(mg.optimizers.Adam(0.05), "sparse_categorical_crossentropy")
    >>> _ = model.fit(*model.examples(sources, targets), epochs=60, verbose=0)
    >>> model.decode(sources)
    [[2, 1], [1, 1, 2]]
    """

    source_size = setting(fixed_once_built=True)
    target_size = setting(fixed_once_built=True)
    units = setting(fixed_once_built=True)
    embedding_dim = setting(fixed_once_built=True)
    cell = setting(fixed_once_built=True)

    def __init__(
        self,
        source_size: int,
        target_size: int,
        units: int = 64,
        embedding_dim: int = 16,
        cell: str = "lstm",
        **kwargs: Any,
    ) -> None:
        source = Input((None,), dtype="int32", name="source")
        previous = Input((None,), dtype="int32", name="previous")
        dtype = kwargs.get("dtype")

        x = Embedding(source_size, embedding_dim, mask_zero=True, name="read", dtype=dtype)(source)
        _, *states = recurrent_layer(cell, units, return_state=True, name="encoder", dtype=dtype)(x)
        y = Embedding(target_size, embedding_dim, name="written", dtype=dtype)(previous)
        decoder = recurrent_layer(cell, units, return_sequences=True, name="decoder", dtype=dtype)
        head = Dense(target_size, "softmax", name="next_token", dtype=dtype)

        super().__init__([source, previous], head(decoder(y, initial_state=states)), **kwargs)
        self.source_size, self.target_size = source_size, target_size
        self.units, self.embedding_dim, self.cell = units, embedding_dim, cell

    @staticmethod
    def examples(sources: Rows, targets: Rows) -> tuple[list[Array], Array]:
        """`(x, y)` for `fit`, from rows of ids whose lengths may differ."""
        y = _ended(targets)
        return [_ended(sources), np.roll(y, 1, axis=1)], y

    @no_grad()
    def decode(self, sources: Rows, max_length: int = 50) -> list[list[int]]:
        """The answer to each row of ids, by greedy decoding.

        The likeliest token is fed back in, until it is 0 or there are `max_length` tokens.
        """
        layer: Any = self.get_layer
        max_length, rows = count(self, "max_length", max_length), list(sources)
        answers: list[list[int]] = [[] for _ in rows]
        # Rows of like lengths go together, so that little time and memory is spent on padding.
        order = np.argsort([np.size(row) for row in rows])
        for start in range(0, len(rows), BATCH_SIZE):
            batch = order[start : start + BATCH_SIZE]
            _, *states = layer("encoder")(layer("read")(_ended([rows[i] for i in batch])))
            token, unfinished = np.zeros(len(batch), np.int32), np.ones(len(batch), bool)
            for _ in range(max_length):
                output, states = layer("decoder").cell(layer("written")(token), states)
                token = ops.argmax(layer("next_token")(output), -1).numpy()
                unfinished &= token != 0
                if not unfinished.any():
                    break
                for i in np.flatnonzero(unfinished):
                    answers[batch[i]].append(int(token[i]))
        return answers


def _ended(rows: Rows) -> Array:
    """Rows of one length, each with at least one 0 at its end."""
    ids = pad_sequences([numbers(row).tolist() for row in rows], dtype=float, padding="post")
    if (wrong := ids[~((ids >= 0) & (ids < 2**31) & (ids == ids.round()))]).size:
        raise ValueError(f"EncoderDecoder takes ids, whole numbers from 0 up, but got {wrong[0]}.")
    return np.pad(ids.astype(np.int32), [(0, 0), (0, 1)])
