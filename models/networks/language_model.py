"""A recurrent network that predicts the next character or word, and so can write."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from minigrad import ops, random
from minigrad.compiler.jit import Compiled
from minigrad.engine import Array, Tensor, Variable, no_grad, tree
from minigrad.layers import Dense, Embedding, Input, checks

from ..sequential import Sequential
from .cells import recurrent_layer

Text = str | Sequence[str]  # a string, or the tokens that it was already split into
WORD = re.compile(r"\w+(?:['’]\w+)*|[^\w\s]")
UNKNOWN = "\N{REPLACEMENT CHARACTER}"


def tokenize(text: Text, words: bool) -> Sequence[str]:
    return WORD.findall(text) if words and isinstance(text, str) else text


class LanguageModel(Sequential):
    """Ids `(batch, steps)` to the probabilities of each next id, `(batch, steps, 1 + tokens)`.

    `vocabulary[i]` has id `i + 1`. Id 0 is any other token, and is also the first input of a
    sequence, when nothing is known yet. Tokens are characters, or `words` and punctuation.

    >>> text = "to be or not to be " * 20
    >>> model = models.LanguageModel.for_text(text, words=True, units=16)
    >>> model.compile(mg.optimizers.Adam(0.05), "sparse_categorical_crossentropy")
    >>> _ = model.fit(*model.examples(text, steps=8), epochs=60, verbose=0)
    >>> model.sample("or", length=3, temperature=0)
    'or not to be'
    """

    mentions = (*Sequential.mentions, "vocabulary", "_ids", "_writer")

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
        self.vocabulary, self.words, self.cell = list(vocabulary), words, cell
        self.units, self.embedding_dim = units, embedding_dim
        self.depth = checks.count(self, "depth", depth)
        self._ids = {token: i for i, token in enumerate(self.vocabulary, 1)}
        if not self._ids or len(self._ids) < len(self.vocabulary):
            raise ValueError(
                f"{self} needs a vocabulary of some tokens, each listed once. "
                "To take one from a text, use LanguageModel.for_text(text)."
            )

        size = len(self._ids) + 1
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
        """An untrained model that knows the tokens of `text`, or its `max_tokens` commonest."""
        counts = Counter(tokenize(text, words))
        return cls(sorted(token for token, _ in counts.most_common(max_tokens)), words, **options)

    # Text and ids

    def encode(self, text: Text) -> Array:
        return np.array([self._ids.get(token, 0) for token in tokenize(text, self.words)], np.int32)

    def decode(self, ids: Any) -> str:
        ids = np.asarray(ids).tolist()
        if not all(map(range(len(self.vocabulary) + 1).__contains__, ids)):
            raise ValueError(f"{self} decodes one sequence of ids from 0 to {len(self._ids)}.")
        tokens = [self.vocabulary[i - 1] if i else UNKNOWN for i in ids]
        return re.sub(r" (?=[.,;:!?])", "", " ".join(tokens)) if self.words else "".join(tokens)

    def examples(
        self, text: Text, steps: int = 50, stride: int | None = None
    ) -> tuple[Array, Array]:
        """`(x, y)` for `fit`: runs of `steps` ids in y, and in x the id that comes before each.

        A run starts every `stride` tokens; by default, where the last one ended.
        """
        ids, steps = self.encode(text), checks.count(self, "steps", steps)
        if len(ids) < steps:
            raise ValueError(f"{self} got {len(ids)} tokens, too few for a run of {steps} steps.")
        stride = steps if stride is None else checks.count(self, "stride", stride)
        y = np.lib.stride_tricks.sliding_window_view(ids, steps)[::stride].copy()
        return np.pad(y[:, :-1], [(0, 0), (1, 0)]), y

    # Using it

    def sample(
        self,
        prompt: Text = "",
        length: int = 200,
        temperature: float = 1.0,
        seed: int | None = None,
    ) -> str:
        """The prompt, and `length` more tokens, each drawn by softmax(logits / temperature).

        Temperature 0 always takes the likeliest token. The recurrent states are carried along, so
        each token costs one step.
        """
        if not 0 <= temperature < math.inf:
            raise ValueError(f"A temperature is a finite number from 0 up, but got {temperature}.")
        known = self._known(prompt)
        given = np.array(known + [0] * checks.count(self, "length", length, least=0), np.int32)
        # It is taken while in use, so that a second thread makes its own.
        writer = vars(self).pop("_writer", None) or _Writer(self)
        ids = writer.write(given, temperature, int(random.stream(seed).bits(())))
        self._writer = writer
        return self.decode(ids)

    @no_grad()
    def log_probability(self, text: Text) -> float:
        """ln P(text) = Σ ln P(token | the tokens before it). Unknown tokens count as id 0."""
        if not len(ids := self.encode(text)):
            return 0.0
        logs = ops.log_softmax(_logits(self(np.append(0, ids[:-1])[None]))).numpy()
        return float(logs[0, np.arange(len(ids)), ids].sum(dtype=np.float64))

    def probability(self, text: Text) -> float:
        """P(text). For long texts it is too small for a float: use `log_probability`."""
        return math.exp(self.log_probability(text))

    def _known(self, text: Text) -> list[int]:
        if unknown := [token for token in tokenize(text, self.words) if token not in self._ids]:
            raise ValueError(f"{self} does not have {unknown[0]!r:.40} in its vocabulary.")
        return list(map(int, self.encode(text)))

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_writer": None}


class _Writer:
    """Samples from a model. All that it carries is in Variables, so steps compile into one run."""

    def __init__(self, model: Any) -> None:
        self.layers = model.layers
        self.last = Variable([0], trainable=False, dtype=np.int32)
        self.states = [
            [Variable(state, trainable=False) for state in layer.get_initial_state(1)]
            for layer in self.layers[1:-1]
        ]
        self.temperature = Variable(1.0, trainable=False, dtype=model.dtype)
        self.stream = random.SeedGenerator(0)
        self.compiled = Compiled(self.step, "auto", trusted=True)

    def write(self, given: Array, temperature: float, seed: int) -> list[int]:
        """`given`, with a drawn id in the place of each 0."""
        for variable in tree.leaves([self.last, self.states]):
            variable.assign(np.zeros(variable.shape))
        self.temperature.assign(temperature)
        self.stream.state.assign([seed, 0])
        runs = self.compiled.over([given], np.arange(len(given))[:, None])
        return [i for _, ids in runs for i in ids.ravel().tolist()]

    @no_grad()
    def step(self, given: Tensor) -> Tensor:
        embedding, *recurrent, head = self.layers
        x = embedding(self.last)
        for layer, states in zip(recurrent, self.states, strict=True):
            x, new_states = layer.cell(x, states)
            for state, new in zip(states, new_states, strict=True):
                state.assign(new)
        scores = _logits(head(x))[:, 1:]  # without id 0, which is not a token to write
        # The largest of logits + T · Gumbel noise is a draw from softmax(logits / T).
        noise = self.temperature * random.gumbel(scores.shape, seed=self.stream)
        drawn = ops.argmax(scores + noise, -1) + 1
        return self.last.assign(ops.where(given > 0, given, drawn)).detach()


def _logits(probabilities: Any) -> Any:
    """What the softmax was taken of, which stays exact where a probability rounds to 0."""
    return probabilities.logits.value
