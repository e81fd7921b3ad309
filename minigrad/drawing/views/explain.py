"""The backward pass as a table, to check homework against."""

from __future__ import annotations

import html
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import compress
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

from minigrad.common.atomic import replacing
from minigrad.engine import Operand, Tensor

from ..analysis.snapshot import Link, NodeCopy, Snapshot
from ..analysis.summaries import KEPT, Numbers
from ..analysis.text import bracketed, dimensions, spelled
from ..analysis.walk import Walk
from ..render import style
from ..render.boxes import inked
from ..render.picture import Picture

Row = tuple[str, ...]
T = TypeVar("T")

NARROW = 9  # elements written out in the backward table, which has two arrays to a row


class Table(NamedTuple):
    title: str
    heads: Row
    rows: list[Row]

    def text(self, encoding: str = "utf-8") -> str:
        """The table in aligned columns, in characters that `encoding` has."""
        heads, *rows = [[spelled(x, encoding) for x in row] for row in (self.heads, *self.rows)]
        widths = [max(map(len, column)) for column in zip(heads, *rows, strict=True)]
        rows = [heads, [spelled("─", encoding) * width for width in widths], *rows]
        lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([spelled(self.title, encoding), *lines])


class Explanation(str):
    """The text of `explain`. It shows as tables in a notebook, and saves like a Picture.

    Where the standard output cannot show a sign such as ∂, it is printed in plain letters.
    """

    tables: list[Table]

    @classmethod
    def of(cls, tables: list[Table]) -> Self:
        self = cls("\n\n".join(table.text() for table in tables))
        self.tables = tables
        return self

    def __str__(self) -> str:
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        return "\n\n".join(table.text(encoding) for table in self.tables)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        def line(row: Row, tag: str) -> str:
            cells = (f'<{tag} style="text-align: left">{html.escape(x)}</{tag}>' for x in row)
            return f"<tr>{''.join(cells)}</tr>"

        return "".join(
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{html.escape(title)}</b></p><table>'
            f"{line(heads, 'th')}{''.join(line(row, 'td') for row in rows)}</table></div>"
            for title, heads, rows in self.tables
        )

    def picture(self) -> Picture:
        """The tables as a Picture."""
        import graphviz

        def line(row: Row, fill: str, ink: str = style.INK) -> str:
            cells = (f'<td align="left" bgcolor="{fill}">{inked(f"{x}  ", ink)}</td>' for x in row)
            return f"<tr>{''.join(cells)}</tr>"

        blocks = []
        for title, heads, rows in self.tables:
            body = [line(row, (style.WHITE, style.PANEL)[i % 2]) for i, row in enumerate(rows)]
            blocks.append(
                f'<tr><td align="left"><b>{style.escape(title)}</b></td></tr>'
                '<tr><td><table border="0" cellspacing="0" cellpadding="5">'
                f"{line(heads, style.INK, style.WHITE)}{''.join(body)}</table></td></tr>"
            )
        graph = graphviz.Digraph("explanation", graph_attr={"pad": "0.2"})
        label = f'<<table border="0" cellpadding="5">{"".join(blocks)}</table>>'
        graph.node("tables", label, shape="plain", fontname=style.font_name(), fontcolor=style.INK)
        return Picture(graph)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write a .txt file, or a picture of the tables in any format that a Picture saves."""
        if (path := Path(path).expanduser()).suffix.lower() != ".txt":
            return self.picture().save(path)
        with replacing(path) as file:
            file.write(self.encode() + b"\n")
        return path


def explain(
    loss: Tensor, seed: Operand = None, *, digits: int = 4, max_rows: int | None = 200
) -> Explanation:
    """The chain rule, step by step: upstream gradient, local rule and contribution.

    Large arrays are given by their norm. No `.grad` is touched.

    Args:
        loss: A Tensor with its graph.
        seed: The gradient to start from, as for `backward`. It is needed unless `loss` is a number.
        digits: The decimals to show.
        max_rows: A longer table loses its middle. None keeps every row.

    >>> w = mg.Variable(0.5, name="w")
    >>> "g · (1 − y²)" in mg.explain(mg.tanh(2 * w))
    True
    """
    if not 1 <= digits <= 17 or (max_rows is not None and max_rows < 2):
        raise ValueError(f"Expected 1 to 17 digits and 2 or more rows, not {digits=}, {max_rows=}.")
    snapshot = Snapshot(Walk.of(loss, seed))

    def text(numbers: Numbers | None, most: int = KEPT) -> str:
        return "none" if numbers is None else numbers.text(digits, most)

    def forward(node: NodeCopy) -> Row:
        how = node.computation() or "given"
        return node.symbol, how, dimensions(node.value.shape), text(node.value), node.fault

    def backward(link: Link) -> Row:
        node, target = link.node, snapshot.derivative(link.source)
        start = f"{node.symbol} = {node.computation()}", text(node.gradient, NARROW)
        if link.rule is None:
            return *start, "stops here", "", "none", target
        worked = link.worked(digits)
        return *start, snapshot.rule(link), worked, text(link.contribution, NARROW), target

    def meeting(node: NodeCopy, parts: list[Numbers]) -> Row:
        terms = f"{len(parts)} contributions"
        if node.value.size == 1 and len(parts) <= 6:
            terms = " + ".join(bracketed(text(part._replace(shape=()))) for part in parts)
        where = f"  {len(parts)} paths meet at {node.symbol}"
        return where, "", "sum", terms, text(node.gradient, NARROW), snapshot.derivative(node)

    steps: list[Link | NodeCopy] = []
    paths = Counter(link.source for link in snapshot.links if link.contribution)
    arrived: dict[NodeCopy, list[Numbers]] = defaultdict(list)
    for link in snapshot.links:
        if link.contribution:
            steps.append(link)
            arrived[link.source].append(link.contribution)
            if len(arrived[link.source]) == paths[link.source] > 1:
                steps.append(link.source)
        elif link.node.gradient and link.is_cut:
            steps.append(link)

    def table(title: str, heads: Row, items: Sequence[T], row: Callable[[T], Row]) -> Table:
        if max_rows is None or len(items) <= max_rows:
            rows = list(map(row, items))
        else:
            half = max_rows // 2
            gap = (f"… {len(items) - 2 * half:,} more", *["" for _ in heads[1:]])
            rows = [*map(row, items[:half]), gap, *map(row, items[-half:])]
        used = [not rows or any(row[i] for row in rows) for i in range(len(heads))]
        heads, *rows = [tuple(compress(row, used)) for row in (heads, *rows)]
        return Table(title, heads, rows)

    g, root = snapshot.g, snapshot.root
    tables = [
        table("Forward", ("name", "from", "shape", "value", "warning"), snapshot.nodes, forward),
        table(
            f"Backward, from {snapshot.derivative(root)} = {text(root.gradient)}  ({g} is the "
            f"gradient at the op's result{', y is that result' if snapshot.y else ''})",
            ("op", f"upstream {g}", "local rule", "in numbers", "contribution", "to"),
            steps,
            lambda x: backward(x) if isinstance(x, Link) else meeting(x, arrived[x]),
        ),
        table(
            "Gradients",
            ("of", "shape", "value"),
            [node for node in snapshot.nodes if node.trainable],
            lambda x: (snapshot.derivative(x), dimensions(x.value.shape), text(x.gradient)),
        ),
    ]
    return Explanation.of([table for table in tables if table.rows])
