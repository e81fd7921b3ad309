"""How strings pass through a model, although Tensors and compiled code hold only numbers.

A model wraps a batch of strings in a `Text`, which other layers hand on as it is, until a
`TextLayer` turns it into numbers. That needs no gradient, so `fit` can do it while it loads the
batch. Its step then gets a Text that holds only those numbers, and is compiled like any other.
"""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NoReturn

import numpy as np

from minigrad.common.checks import rule
from minigrad.common.dry_run import DryRun
from minigrad.common.settings import setting
from minigrad.engine import Array, Tensor, mode, untraced, wrap
from minigrad.ops.deferral import Placeholder
from minigrad.ops.strings import as_strings, holds_text
from minigrad.preprocessing.text import read_text

from ..base import checks
from ..base.layer import Layer
from ..base.shapes import Spec, output_specs
from .finder import UNKNOWN
from .fingerprint import fingerprint
from .lookup import Lookup, Numbered
from .tokens import Tokens, encode


class Text:
    """A batch of strings inside a model. It is one of three kinds.

    - Usually it has the `strings`.
    - In a step of `fit`, it has only the `results` of the layers that read them.
    - In a dry run it is `blank`: only its shape counts. It notes its `readers`, and the shape of
      one row as each of them saw it.
    """

    def __init__(self, strings: Any, blank: bool = False, results: Any = None) -> None:
        self.strings, self.blank, self.results = strings, blank, results
        self.shape: tuple[int, ...] = np.shape(strings)
        self.ndim = len(self.shape)
        self.readers: dict[TextLayer, tuple[int, ...]] = {}

    @staticmethod
    def of(data: Any) -> Any:
        """Strings, or a dict of layers' results, as a Text. A symbolic tensor stays as it is."""
        if isinstance(data, (Text, Placeholder)):
            return data
        if isinstance(data, Mapping):
            return Text(None, results=data)
        if isinstance(data, Tensor) and isinstance(mode.tape, DryRun):
            return Text(np.full(data.shape, "", object), blank=True)
        return Text(np.asarray(data, object))  # its reader checks that they are all strings

    @staticmethod
    def fits(data: Any) -> bool:
        """Whether `data` is strings, or what some layers have made of strings."""
        if isinstance(data, dict):
            return isinstance(next(iter(data), None), TextLayer)
        return isinstance(data, Text) or holds_text(data)

    def rearranged(self, change: Callable[[Array], Array]) -> Text:
        """The same strings with the shape that `change` gives them. Results have theirs already."""
        if self.results is not None:
            return self
        twin = Text(change(self.strings), self.blank)
        twin.readers = self.readers
        return twin

    def reshape(self, shape: tuple[int, ...]) -> Text:
        """The same strings with another shape, such as `(batch, 1)` for `(batch,)`."""
        return self.rearranged(lambda strings: strings.reshape(shape))

    def __getitem__(self, index: Any) -> NoReturn:
        raise TypeError(
            "Inside a model, strings can only be handed to a TextVectorization or a StringLookup. "
            "Give each column an Input of its own, or prepare the strings before the model."
        )

    def __repr__(self) -> str:
        return "<a batch of strings>"


def _text_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError from None
    return name


class TextLayer(Layer):
    """The base of the layers that read strings. A subclass writes `_read`."""

    input_type = "string"
    encoding: str = setting(rule("the name of an encoding", convert=_text_encoding), fixed=True)

    def _read(self, strings: Array, blank: bool) -> Tensor:
        """The output for an array of strings. If they are `blank`, only its shape must be right."""
        raise NotImplementedError

    def convert_input(self, x: Any) -> Any:
        if isinstance(x, Spec) and x.dtype.kind != "U":
            raise TypeError(f"{self} takes strings, but got {x}. Give its Input dtype='string'.")
        if not Text.fits(x):
            checks.one_input(self, x)
        return Text.of(x)

    def call(self, inputs: Any) -> Any:
        if inputs.results is None:
            inputs.readers[self] = inputs.shape[1:]
            return self._read(inputs.strings, inputs.blank)
        if self not in inputs.results:
            raise ValueError(
                f"{self} must read its strings in every call of the model, or in none."
            )
        return inputs.results[self]

    def row_shape(self, given: tuple[int, ...]) -> checks.Shape:
        """The shape of the output for a row of strings of the `given` shape."""
        spec = output_specs(self, (Spec((None, *given), np.dtype(str)),), {})
        if spec.shape[:1] != (None,):
            raise ValueError(
                f"{self} would make one result of a whole batch of shape (batch,). Give the "
                "strings, and their Input, one more axis: (batch, 1)."
            )
        return tuple(spec.shape[1:])

    def _decoded(self, strings: Any) -> list[str]:
        """All the items of an array, in one list. Bytes are decoded."""
        items: list[Any] = np.asarray(strings, object).ravel().tolist()
        if set(map(type, items)) <= {str}:
            return items
        as_strings(strings)  # which refuses anything but strings and bytes
        return [x.decode(self.encoding) if isinstance(x, bytes) else str(x) for x in items]


class TextLookup(TextLayer, Lookup):
    """The base of the layers whose vocabulary is of strings."""

    def _lines(self, path: Any) -> list[Any]:
        text = read_text(path, "utf-8-sig" if self.encoding == "utf-8" else self.encoding)
        lines = re.split("\r\n|\r|\n", text.rstrip("\r\n")) if text.strip("\r\n") else []
        # One space alone is a token of a vocabulary of characters.
        if odd := [i for i, x in enumerate(lines) if len(x) > 1 and x != x.strip()]:
            warnings.warn(
                f"Line {odd[0] + 1} of {path} is {lines[odd[0]]!r:.80}, and the spaces at its ends "
                "count as part of the token. Remove them if they are not meant.",
                stacklevel=2,
            )
        return lines

    def _as_tokens(self, given: Any) -> list[Any]:
        return self._decoded(given)

    def _keys(self, tokens: list[Any]) -> Array:
        return Tokens.of(tokens).keys()

    def _tokens(self, strings: Array) -> Iterator[Tokens]:
        """A row of tokens for each example, in parts that are made only as they are needed."""
        raise NotImplementedError

    def _numbered(self, batch: Any) -> Iterable[Numbered]:
        return (Numbered(*tokens.distinct(), tokens.lengths) for tokens in self._tokens(batch))

    def _found(self, parts: Iterable[Tokens]) -> tuple[Array, Array]:
        """The ids of all the tokens, and how many each row has."""
        found = [(self._ids(x), x.lengths) for x in parts] or [(np.zeros(0, np.int64),) * 2]
        ids, lengths = map(np.concatenate, zip(*found, strict=True))
        return ids, lengths

    def _ids(self, tokens: Tokens) -> Array:
        """The id of each token."""
        with untraced():
            ids = self._known().find(wrap(tokens.keys())).numpy().copy()
        unknown, buckets = np.flatnonzero(ids == UNKNOWN), self.num_oov_indices
        if len(unknown) and not buckets:
            raise ValueError(
                f"{self} takes only the strings in its vocabulary (num_oov_indices=0), but got "
                f"{tokens.picked(unknown[:1]).strings()[0]!r:.80}."
            )
        ids[unknown] = self._first_unknown
        if buckets > 1:
            distinct, which = tokens.picked(unknown).distinct()
            bucket = np.array([fingerprint(encode(x)) % buckets for x in distinct], int)
            ids[unknown] += bucket[which]
        return ids
