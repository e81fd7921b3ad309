"""A recurrent network that predicts the next character or word, and so can write."""

from __future__ import annotations

import functools
import math
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from minigrad import ops, random
from minigrad.common.checks import count, whole_from
from minigrad.common.rows import blocks
from minigrad.common.settings import setting
from minigrad.engine import Array, no_grad, numbers
from minigrad.layers import RNN, Dense, Embedding, Input

from ..sequential import Sequential
from .cells import recurrent_layer
from .sampler import Sampler
from .text import Text, join, split, split_for

UNKNOWN = "\N{REPLACEMENT CHARACTER}"


def _checked_vocabulary(model: LanguageModel, name: str, given: Sequence[str]) -> list[str]:
    tokens = list(given)
    if not 0 < len(tokens) == len(set(tokens)):
        raise ValueError(
            f"{model} needs a {name} of some tokens, each listed once. "
            "To take one from a text, use LanguageModel.for_text(text)."
        )
    if len(tokens) != (size := len(vars(model).get(name, tokens))):
        raise ValueError(f"{model} has weights for a {name} of {size} tokens, not {len(tokens)}.")
    return tokens


@functools.lru_cache(maxsize=4)
def _ids(vocabulary: tuple[str, ...]) -> dict[str, int]:
    """The id of each token, under its own spelling and under Unicode's standard one."""
    ids = {token: i for i, token in enumerate(vocabulary, 1)}
    return {unicodedata.normalize("NFC", str(token)): i for token, i in ids.items()} | ids


class LanguageModel(Sequential):
    """Ids `(batch, steps)` to the probabilities of each next id, `(batch, steps, 1 + tokens)`.

    Args:
        vocabulary: The tokens. `vocabulary[i]` has id `i + 1`. Id 0 is any other token, and is
            also the first input of a sequence, when nothing is known yet.
        words: Whether a text is split into words and signs. If not, it is split into characters.
        units: The size of each recurrent layer's state.
        embedding_dim: The length of the vector that stands for a token.
        cell: "rnn", "gru", "simplified_gru" or "lstm".
        depth: The number of recurrent layers.
        **kwargs: `name`, `dtype` and `trainable`, as for any model.

    >>> text = "to be or not to be " * 20
    >>> model = models.LanguageModel.for_text(text, words=True, units=16)
    >>> model.compile(mg.optimizers.Adam(0.05), "sparse_categorical_crossentropy")
    >>> _ = model.fit(*model.examples(text, steps=8), epochs=60, verbose=0)
    >>> model.sample("or", length=3, temperature=0)
    'or not to be'
    """

    mentions = (*Sequential.mentions, "vocabulary", "_sampler")
    vocabulary = setting(_checked_vocabulary)
    units = setting(fixed_once_built=True)
    embedding_dim = setting(fixed_once_built=True)
    cell = setting(fixed_once_built=True)
    depth = setting(count, fixed_once_built=True)

    def __init__(
        self,
        vocabulary: Sequence[str],
        words: bool = False,
        units: int = 128,
        embedding_dim: int = 32,
        cell: str = "lstm",
        depth: int = 1,
        **kwargs: Any,
    ) -> None:
        super().__init__([Input((None,), dtype="int32")], **kwargs)
        self.vocabulary, self.words, self.cell = vocabulary, words, cell
        self.units, self.embedding_dim, self.depth = units, embedding_dim, depth

        size = len(self.vocabulary) + 1
        options: dict[str, Any] = {"dtype": self.dtype, "trainable": self.trainable}
        self.add(Embedding(size, embedding_dim, name="embedding", **options))
        for i in range(depth):
            name = f"{cell}_{i}" if i else cell
            self.add(recurrent_layer(cell, units, return_sequences=True, name=name, **options))
        self.add(Dense(size, "softmax", name="next_token", **options))

    @classmethod
    def for_text(
        cls, text: Text, words: bool = False, max_tokens: int | None = None, **options: Any
    ) -> Self:
        """An untrained model that knows the tokens of `text`, or its `max_tokens` commonest.

        The `options` are the constructor's other arguments, such as `units`.
        """
        counts = Counter(split(text, words))
        return cls(sorted(token for token, _ in counts.most_common(max_tokens)), words, **options)

    # Text and ids

    def encode(self, text: Text) -> Array:
        """The ids of a string's tokens, or of a list of tokens. An unknown token has id 0."""
        ids = _ids(tuple(self.vocabulary))
        return np.array([ids.get(token, 0) for token in split_for(ids, text, self.words)], np.int32)

    def decode(self, ids: Any) -> str:
        """The text for one sequence of ids. Id 0 is written as "�"."""
        ids, tokens = numbers(ids), [UNKNOWN, *self.vocabulary]
        if ids.ndim != 1 or not np.isin(ids, np.arange(len(tokens))).all():
            raise ValueError(f"{self} decodes one sequence of ids from 0 to {len(tokens) - 1}.")
        return join([tokens[int(i)] for i in ids], self.words)

    def examples(
        self, text: Text, steps: int = 50, stride: int | None = None
    ) -> tuple[Array, Array]:
        """`(x, y)` for `fit`: runs of `steps` ids in y, and in x the id that comes before each.

        A run starts every `stride` tokens; by default, where the last one ended.
        """
        ids, steps = self.encode(text), count(self, "steps", steps)
        if len(ids) < steps:
            raise ValueError(f"{self} got {len(ids)} tokens, too few for a run of {steps} steps.")
        stride = steps if stride is None else count(self, "stride", stride)
        y = np.lib.stride_tricks.sliding_window_view(ids, steps)[::stride].copy()
        return np.pad(y[:, :-1], [(0, 0), (1, 0)]), y

    # Using it

    def sample(
        self,
        prompt: Text = "",
        length: int = 200,
        temperature: float = 1.0,
        seed: int | None = None,
        end: str | None = None,
    ) -> str:
        """The prompt, and `length` more tokens, each drawn by softmax(logits / temperature).

        Temperature 0 always takes the likeliest token. The recurrent states are carried along, so
        each token costs one step. With `end`, a token such as ".", the text stops sooner if that
        token is drawn, and includes it. One in the prompt does not count.
        """
        if not 0 <= temperature < math.inf:
            raise ValueError(f"A temperature is a finite number from 0 up, but got {temperature}.")
        if not (known := self.encode(prompt)).all():
            token = split_for(_ids(tuple(self.vocabulary)), prompt, self.words)[known.argmin()]
            raise ValueError(f"{self} does not have {token!r:.40} in its vocabulary.")
        length = whole_from(0)(self, "length", length)
        last = None if end is None else self._end_id(end)
        # The sampler is kept for its compiled code, and taken out while in use, so that a second
        # thread makes its own.
        sampler = vars(self).pop("_sampler", None)
        if sampler is None or sampler.layers != self.layers:
            sampler = Sampler(self.layers, self.dtype)
        ids = sampler.extend(known, length, last, temperature, int(random.stream(seed).bits(())))
        self._sampler = sampler
        return self.decode(ids)

    def _end_id(self, end: str) -> int:
        if not isinstance(end, str) or not (found := int(self.encode([end])[0])):
            raise ValueError(
                f"{self} can end only at one token of its vocabulary, not {end!r:.40}."
            )
        return found

    @no_grad()
    def log_probability(self, text: Text) -> float:
        """ln P(text) = Σ ln P(token | the tokens before it). Unknown tokens count as id 0.

        The text is read a part at a time, with the states carried along, so it may be very long.
        """
        if not len(ids := self.encode(text)):
            return 0.0
        previous, total = np.concatenate([[0], ids[:-1]]), 0.0
        loops = {  # the same cells, in loops that also return their last states
            layer: RNN(layer.cell, True, True, name=layer.name, dtype=layer.dtype)
            for layer in self.layers
            if isinstance(layer, RNN)
        }
        states: dict[Any, Any] = {}
        for part in blocks(len(ids), len(self.vocabulary) + self.units):
            x: Any = previous[None, part]
            for layer in self.layers:
                if layer in loops:
                    x, *states[layer] = loops[layer](x, initial_state=states.get(layer))
                else:
                    x = layer(x)
            logs = ops.log_softmax(x.logits.value).numpy()[0]  # exact where x rounds to 0
            total += logs[np.arange(len(logs)), ids[part]].sum(dtype=np.float64)
        return float(total)

    def probability(self, text: Text) -> float:
        """P(text). For long texts it is too small for a float: use `log_probability`."""
        return math.exp(self.log_probability(text))

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_sampler": None}
