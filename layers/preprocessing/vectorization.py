"""From sentences to numbers, in four steps: standardise, split, join into n-grams, look up."""

from __future__ import annotations

import itertools
import math
import string
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from minigrad.common.budget import loading
from minigrad.common.checks import as_whole, one_of, optional, rule
from minigrad.common.settings import Check, setting
from minigrad.engine import Array, Tensor, wrap
from minigrad.ops.strings import as_strings
from minigrad.preprocessing.dataset import Dataset, gives_batches

from .encoding import tallied, width
from .lookup import Numbered
from .text import TextLookup
from .tokens import Tokens, translated

# As in Keras, only ASCII's capitals, punctuation and white space count as such.
_LOWER = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_PUNCTUATION = string.punctuation.encode()
STANDARDS = {
    "lower_and_strip_punctuation": (_LOWER, _PUNCTUATION),
    "lower": (_LOWER, b""),
    "strip_punctuation": (None, _PUNCTUATION),
}
LONGEST_NGRAM = 64
SPLITS = ("whitespace", "character")
BLOCK = 256  # texts that a function of the user's gets at a time, since NumPy pads them to one size
PART = 2**19  # about how many characters are worked on at a time, which bounds the memory


def _step(names: Iterable[str]) -> Check:
    """The check for a step that is one of ours, none, or a function of the user's."""
    ours = one_of(*names, None)
    return lambda layer, name, value: value if callable(value) else ours(layer, name, value)


_ngrams = rule(
    f"a whole number from 1 to {LONGEST_NGRAM}, or a tuple of those",
    lambda n: np.size(n) and np.min(n) >= 1 and np.max(n) <= LONGEST_NGRAM,
    lambda n: tuple(map(as_whole, n)) if isinstance(n, (list, tuple)) else as_whole(n),
)


class TextVectorization(TextLookup):
    """Turn strings, `(batch,)` or `(batch, 1)`, into ids or into one vector each.

    Give it a `vocabulary`, or let `adapt(texts)` learn one. In "int" mode, id 0 is padding and 1 is
    any unknown token. It can be a model's first layer, and that model is then given strings.

    Args:
        max_tokens: The most ids, with those for padding and for unknown tokens.
        standardize: "lower_and_strip_punctuation", "lower", "strip_punctuation" or None. These
            change only ASCII characters. Or a function from an array of strings to another.
        split: "whitespace", "character", or a function from an array of strings to a list of
            tokens for each. With None, the strings along the input's last axis are the tokens.
        ngrams: With 2, pairs of neighbours are tokens too, and with 3 also triples. A tuple gives
            just those lengths.
        output_mode: "int" gives ids, `(batch, tokens)`, and "one_hot" a vector for each of those.
            The others give `(batch, vocabulary size)`: "multi_hot" has a 1 for each token in the
            text, "count" how often it is there, and "tf_idf" that times its idf weight.
        output_sequence_length: In "int" mode, the length to pad or cut each text to. By default,
            that of the batch's longest text; a model is then compiled for each length.
        pad_to_max_tokens: Whether the vectors have the length `max_tokens`.
        vocabulary: The known tokens: a list, or the path of a file with one on each line.
        idf_weights: In "tf_idf" mode, a weight for each item of `vocabulary`.
        sparse: Not supported.
        ragged: Not supported.
        encoding: How to read bytes, and a vocabulary's file.
        name: Its name.
        **kwargs: The other options of every `Layer`: `dtype` and `trainable`.

    >>> words = layers.TextVectorization(output_sequence_length=4)
    >>> words.adapt(["The cat sat.", "The end"])
    >>> words.get_vocabulary()
    ['', '[UNK]', 'the', 'sat', 'end', 'cat']
    >>> words(["The dog sat!"]).tolist()
    [[2, 1, 3, 0]]
    """

    standardize: Any = setting(_step(STANDARDS))
    split: Any = setting(_step(SPLITS))
    ngrams: Any = setting(optional(_ngrams))
    output_sequence_length: int | None = setting(optional(width), fixed=True)

    def __init__(
        self,
        max_tokens: int | None = None,
        standardize: Any = "lower_and_strip_punctuation",
        split: Any = "whitespace",
        ngrams: int | Sequence[int] | None = None,
        output_mode: str = "int",
        output_sequence_length: int | None = None,
        pad_to_max_tokens: bool = False,
        vocabulary: Any = None,
        idf_weights: Any = None,
        sparse: bool = False,
        ragged: bool = False,
        encoding: str = "utf-8",
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, **kwargs)
        self.num_oov_indices, self.mask_token, self.oov_token, self.invert = 1, "", "[UNK]", False
        self.keep_arguments(locals())
        if output_sequence_length is not None and self.output_mode != "int":
            raise ValueError(f"{self} takes an output_sequence_length only with output_mode='int'.")

    def adapt(self, data: Any, batch_size: int | None = None, steps: int | None = None) -> None:  # type: ignore[override]
        """Learn the vocabulary from some texts. The commonest tokens get the lowest ids.

        Args:
            data: A list, array or column; or a Dataset or generator of batches `x` or `(x, y)`.
            batch_size: The texts in a batch, for `steps`, if they do not come in batches.
            steps: How many batches to read, if not all.
        """
        if batch_size is not None and not gives_batches(data):
            data = Dataset.from_tensor_slices(as_strings(data)).batch(batch_size)
        super().adapt(data, steps)

    # From strings to tokens

    def _outer_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """The axes along which strings of this shape have separate texts."""
        if self.split is not None and len(shape) > 1 and shape[-1] != 1:
            raise ValueError(
                f"{self} takes one string for each row, (batch,) or (batch, 1), but got {shape}. "
                "For rows that are split into tokens already, pass split=None."
            )
        return shape[:-1] if self.split is None or len(shape) > 1 else shape

    def _numbered(self, batch: Any) -> Iterable[Numbered]:
        strings = as_strings(batch)  # to `adapt`, each of a list's strings is a text of its own
        return super()._numbered(strings[:, None] if strings.ndim == 1 else strings)

    def _tokens(self, strings: Array) -> Iterator[Tokens]:
        count, texts = math.prod(self._outer_shape(strings.shape)), self._decoded(strings)
        sizes = tuple(range(1, self.ngrams + 1)) if isinstance(self.ngrams, int) else self.ngrams
        parts = min(count, 1 + sum(map(len, texts)) * sum(sizes or [1]) // PART)
        for rows in (
            np.array_split(np.array(texts, object).reshape(count, -1), parts) if count else ()
        ):
            tokens = self._split(self._standardized(rows.ravel().tolist()), len(rows))
            yield tokens.ngrams(sizes) if sizes else tokens

    def _standardized(self, texts: list[str]) -> list[str]:
        if callable(self.standardize):
            return list(map(str, self._by_blocks(self.standardize, texts)))
        if self.standardize:
            return [translated(text, *STANDARDS[self.standardize]) for text in texts]
        return texts

    def _split(self, texts: list[str], rows: int) -> Tokens:
        if self.split is None:
            return Tokens.of(texts, np.full(rows, len(texts) // rows))
        if self.split == "whitespace":
            return Tokens.of(texts).words()
        split: list[Sequence[str]] = [*texts]  # a string is a row of characters already
        if callable(self.split):
            split = [self._decoded(list(x)) for x in self._by_blocks(self.split, texts)]
        return Tokens.of([*itertools.chain.from_iterable(split)], np.array([*map(len, split)]))

    def _by_blocks(self, function: Callable[[Array], Any], texts: list[str]) -> Iterator[Any]:
        for block in (texts[i : i + BLOCK] for i in range(0, len(texts), BLOCK)):
            try:
                results = function(np.array(block))
                if len(results) != len(block):
                    raise ValueError(f"It gave {len(results)} results for {len(block)} strings.")
            except Exception as error:
                error.add_note(
                    f"{self} gives its function an array of strings, and needs a result for each, "
                    "as from np.char.lower(texts) or [text.lower() for text in texts]."
                )
                raise
            yield from results

    # From tokens to numbers

    def _read(self, strings: Array, blank: bool) -> Tensor:
        outer, most = self._outer_shape(strings.shape), self.output_sequence_length
        rows = math.prod(outer)
        if blank:  # a dry run takes a length for unknown if it changes with the size of the batch
            is_given = self.split is None and self.ngrams is None
            length = most or (math.prod(strings.shape[-1:]) if is_given else 12 * min(rows, 3))
            if loading.budget:
                loading.budget.take_array(rows * length)
            lengths = np.full(rows, length)
            ids = np.zeros(lengths.sum(), np.int64)
        else:
            ids, lengths = self._found(x.cut(most) if most else x for x in self._tokens(strings))
        if self.output_mode not in ("int", "one_hot"):
            row_of_id, shape = np.repeat(np.arange(rows), lengths), (*outer, self._width())
            return tallied(row_of_id, *self._weighted(ids), shape, self.output_mode)
        length = most or int(lengths.max(initial=0))
        padded = np.full((rows, length), self._mask_id, np.int64)
        padded[np.arange(length) < lengths[:, None]] = ids
        result = wrap(padded.reshape(*outer, length))
        if self.split and self.output_mode == "one_hot":
            result = result[..., None]  # it drops a last axis of 1, even that of a single token
        return self._output(result)
