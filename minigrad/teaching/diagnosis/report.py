"""What `diagnose` returns: a table of the layers, and the findings."""

from __future__ import annotations

import html
import itertools
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from minigrad.drawing.analysis.text import counted, number, percent, printable, spelled
from minigrad.drawing.render.picture import Picture

from . import picture

# Each kind of finding in words. Causes come before their usual effects, and so do findings.
TITLES = {
    "not_finite": "A value is not finite",
    "wrong_loss": "The loss does not suit the output or the targets",
    "input_scale": "Unscaled inputs arrive",
    "symmetric": "Units are identical",
    "exploding": "The gradient explodes",
    "rate_too_high": "The learning rate is too high",
    "dead": "Units are dead",
    "saturated": "Units are saturated",
    "vanishing": "The gradient vanishes",
    "no_gradient": "Weights get no gradient",
    "rate_too_low": "The learning rate is too low",
    "guessing": "The model is no better than guessing",
}
HEADINGS = ("Layer", "Dead", "Saturated", "Activation", "Gradient", "Per step", "Update/weight")


class Finding(NamedTuple):
    """One fault. `layer` is a layer's name, or None if the fault is the whole model's."""

    kind: str
    layer: str | None
    evidence: str
    remedy: str

    @property
    def title(self) -> str:
        return TITLES[self.kind] + ("" if self.layer is None else f" in {self.layer!r}")

    def __str__(self) -> str:
        return f"{self.title}. {self.evidence} {self.remedy}"


class LayerFigures(NamedTuple):
    """One row of the table. A figure that does not apply to the layer is None."""

    name: str
    kind: str
    dead: float | None  # the share of its units that are off for every row
    saturated: float | None  # the share of its activations that lie on a flat end
    activation: float | None  # the standard deviation of its outputs
    gradient: float | None  # the norm of the loss's gradient at its outputs, for one batch
    per_step: float | None  # what one step back in time multiplies that norm by
    update_ratio: float | None  # the norm of one update of its weights, over their own norm

    def cells(self) -> list[str]:
        shares = ["" if x is None else percent(x) for x in self[2:4]]
        sizes = ["" if x is None else number(x) for x in self[4:]]
        return [printable(f"{self.name} ({self.kind})"), *shares, *sizes]


@dataclass(repr=False)
class Report:
    """The `findings`, likely causes first, and the figures of the `layers` that they rest on.

    It prints as a table and a list, and `draw` gives its picture.
    """

    findings: list[Finding]
    layers: list[LayerFigures]
    rows: int  # of the data, that the layers were measured on
    updates: int  # that the model's optimizer had made
    loss: float  # on those rows
    guess: float | None  # the loss of giving them all the same answer, if that is known

    def __post_init__(self) -> None:
        self.findings = sorted(self.findings, key=lambda finding: list(TITLES).index(finding.kind))

    @property
    def summary(self) -> str:
        guess = "" if self.guess is None else f" A guess would get {number(self.guess, 3)}."
        return (
            f"After {counted(self.updates, 'update')}, the loss on {counted(self.rows, 'row')} is "
            f"{number(self.loss, 3)}.{guess}"
        )

    def draw(self) -> Picture:
        """The table as a picture, with the layers that have a finding marked."""
        title = self.findings[0].title if self.findings else "No fault was found"
        if (others := len(list(self._items())) - 1) > 0:
            title += f" (and {counted(others, 'other fault')})"
        marked = {(finding.layer, finding.kind) for finding in self.findings}
        return picture.draw(title, self.summary, self.layers, marked)

    def _table(self) -> list[list[str]]:
        """The headings and the rows, without the columns that are empty."""
        columns = zip(HEADINGS, *(layer.cells() for layer in self.layers), strict=True)
        return [list(row) for row in zip(*(c for c in columns if any(c[1:])), strict=True)]

    def _items(self) -> Iterator[list[str]]:
        """A title and paragraphs for each fault. The same fault in several layers is told once."""
        for _, group in itertools.groupby(self.findings, lambda f: (f.kind, f.remedy)):
            first, *others = group
            names = ", ".join(repr(finding.layer) for finding in others)
            likewise = [f"The same fault was found in {names}."] if others else []
            yield [first.title, first.evidence, *likewise, f"Remedy: {first.remedy}"]

    def __repr__(self) -> str:
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        table = [[spelled(cell, encoding) for cell in row] for row in self._table()]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = [
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
            for row in table
        ]
        lines += ["", self.summary] + ([] if self.findings else ["No fault was found."])
        for i, (title, *paragraphs) in enumerate(self._items(), 1):
            lines += ["", f"{i}. {title}."]
            for text in paragraphs:
                lines.append(textwrap.fill(text, 90, initial_indent="   ", subsequent_indent="   "))
        return spelled("\n".join(lines), encoding)

    def _repr_html_(self) -> str:
        def tagged(tag: str, texts: list[str]) -> str:
            return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)

        rows = (tagged("td" if i else "th", row) for i, row in enumerate(self._table()))
        items = (tagged("b", item[:1]) + tagged("p", item[1:]) for item in self._items())
        svg = self.draw().svg().replace('style="', 'style="max-width: 100%; height: auto; ', 1)
        return (
            f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table><div>{svg}</div>"
            f"<ol>{''.join(f'<li>{item}</li>' for item in items)}</ol>"
        )
