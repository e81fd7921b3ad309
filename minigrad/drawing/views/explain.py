"""The backward pass as tables and as a worked solution, to check homework against."""

from __future__ import annotations

import html
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import compress, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

import numpy as np

from minigrad.engine import Operand, Tensor

from ..analysis.notation import symbol
from ..analysis.snapshot import Link, NodeCopy, Snapshot
from ..analysis.summaries import KEPT, Numbers
from ..analysis.text import dimensions, spelled
from ..analysis.walk import Walk
from ..analysis.working import factor
from ..documents import document, web
from ..documents.blocks import Block, Equations, Heading, Row, Table
from ..documents.markdown import plain
from ..render import style
from ..render.boxes import inked
from ..render.files import PNG_DPI
from ..render.options import Options
from ..render.picture import SUFFIXES, Picture
from ..worked.solution import BACKWARD, FORWARD, Solution, lines, stated
from ..worked.terms import Operation, UnworkableError
from ..worked.writing import in_numbers
from .text_slides import text_deck

if TYPE_CHECKING:
    import graphviz

T = TypeVar("T")

NARROW = 9  # elements written out in the backward table, which has two arrays to a row


class Explanation(str):
    """The text of `explain`. It shows as tables in a notebook, and saves in several formats.

    `tables` has the cells, and `worked` the lines of the worked solution under their headings.
    Where the standard output cannot show a sign such as ∂, it is printed in plain letters.
    """

    tables: list[Table]
    worked: dict[str, list[str]]
    _lines: dict[str, list[str]]  # what goes on slides, under their titles
    _slide: bool

    @classmethod
    def of(
        cls,
        tables: list[Table],
        worked: dict[str, list[str]],
        lines: dict[str, list[str]],
        slide: bool,
    ) -> Self:
        self = cls(_text(tables, worked, "utf-8"))
        self.tables, self.worked, self._lines, self._slide = tables, worked, lines, slide
        return self

    def __str__(self) -> str:
        return _text(self.tables, self.worked, getattr(sys.stdout, "encoding", None) or "utf-8")

    __repr__ = __str__

    def _worked_blocks(self) -> list[Block]:
        return [x for head, lines in self.worked.items() for x in (Heading(head), Equations(lines))]

    def _repr_html_(self) -> str:
        if self._slide:
            return self.picture().svg()

        def line(row: Row, tag: str) -> str:
            texts = (html.escape(x).replace("\n", "<br>") for x in row)
            cells = (f'<{tag} style="text-align: left">{text}</{tag}>' for text in texts)
            return f"<tr>{''.join(cells)}</tr>"

        tables = "".join(
            f"<p><b>{html.escape(title)}</b></p><table>"
            f"{line(heads, 'th')}{''.join(line(row, 'td') for row in rows)}</table>"
            for title, heads, rows in self.tables
        )
        worked = web.fragment(self._worked_blocks())
        return f'<div class="tex2jax_ignore mathjax_ignore">{tables}{worked}</div>'

    def picture(self) -> Picture:
        """The tables as a Picture, or their slide. Its frames add one line at a time."""
        slides = text_deck("The chain rule", self._lines)
        return slides if self._slide else Picture(self._graph(), slides.page, slides.frames)

    def save_frames(self, pattern: str | os.PathLike[str], dpi: float = PNG_DPI) -> list[Path]:
        """Write a numbered slide for each line, as `Picture.save_frames` does."""
        return self.picture().save_frames(pattern, dpi)

    def _graph(self) -> graphviz.Digraph:
        import graphviz

        def line(row: Row, fill: str, ink: str = style.INK) -> str:
            cells = (f'<td align="left" bgcolor="{fill}">{inked(f"{x}  ", ink)}</td>' for x in row)
            return f"<tr>{''.join(cells)}</tr>"

        blocks = []
        for table in self.tables:
            title, heads, rows = table.title, table.heads, table.lines()
            body = [line(row, (style.WHITE, style.PANEL)[i % 2]) for i, row in enumerate(rows)]
            blocks.append(
                f'<tr><td align="left"><b>{style.escape(title)}</b></td></tr>'
                '<tr><td><table border="0" cellspacing="0" cellpadding="5">'
                f"{line(heads, style.INK, style.WHITE)}{''.join(body)}</table></td></tr>"
            )
        graph = graphviz.Digraph("explanation", graph_attr={"pad": "0.2"})
        label = f'<<table border="0" cellpadding="5">{"".join(blocks)}</table>>'
        graph.node("tables", label, shape="plain", fontname=style.font_name(), fontcolor=style.INK)
        return graph

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write a .txt, .md, .tex or .html file, or the tables as a .svg, .png, .pdf or .dot."""
        path = Path(path).expanduser()
        if (suffix := path.suffix.lower()) == ".txt":
            return document.write(path, self[:] + "\n")
        if suffix in SUFFIXES and (self._slide or suffix not in document.SUFFIXES):
            return self.picture().save(path)
        document.check_suffix(path, ".txt", *SUFFIXES)
        return document.save("The chain rule", [*self.tables, *self._worked_blocks()], path)


def _text(tables: list[Table], worked: dict[str, list[str]], encoding: str) -> str:
    parts = [spelled("\n  ".join([head, *lines]), encoding) for head, lines in worked.items()]
    return "\n\n".join([*(table.text(encoding) for table in tables), *parts])


def _shortened(items: Sequence[T], most: int | None) -> list[T | str]:
    """The items, with a count in place of the middle ones if there are more than `most`."""
    if most is None or len(items) <= most:
        return list(items)
    half = most // 2
    return [*items[:half], f"… {len(items) - 2 * half:,} more", *items[-half:]]


def _by_entry(
    loss: Tensor, seed: Operand, snapshot: Snapshot, digits: int, most: int | None, options: Options
) -> tuple[dict[str, list[str]], dict[Link, str]]:
    """For a small graph with arrays: its worked solution, and the arithmetic of each link."""
    values = [node.value for node in snapshot.nodes]
    if not (loss.op and any(x.shape for x in values) and all(x.size for x in values)):
        return {}, {}
    gates = {node.serial: node.name for node in snapshot.nodes if node.mean is not None}

    def in_course(x: Tensor, letter: str) -> str:
        return symbol(gates.get(x.serial) or letter, course=True)

    try:
        sheet = Solution(loss, seed, rename=in_course if options.course else None).sheet
        sent = Solution(loss, seed, every_op=True).sent
    except UnworkableError:
        return {}, {}
    if not all(np.isfinite(step.values).all() for step in sheet.steps):  # the tables say where
        return {}, {}
    worked = {"Given": [plain(piece) for x in sheet.givens for piece in stated(x, digits)]}
    for part, steps in groupby(sheet.steps, lambda step: step.part):
        if {FORWARD: options.forward, BACKWARD: options.backward}[part]:
            worked[f"{part}, entry by entry"] = lines(list(steps), digits)
    worked = {head: _shortened(found, most) for head, found in worked.items()}

    arithmetic = {}
    for node, links in groupby(snapshot.links, lambda link: link.node):
        for place, link in zip(node.inputs, links, strict=True):
            if (formulas := sent.get((node.serial, int(place)))) is not None:
                texts = [in_numbers(x, digits) for x in formulas.flat]
                computes = any(isinstance(x, Operation) for x in formulas.flat)
                listed = _shortened(texts, NARROW)
                arithmetic[link] = ("\n" if computes else ", ").join(listed)
    return worked, arithmetic


def explain(
    loss: Tensor,
    seed: Operand = None,
    *,
    digits: int = 4,
    max_rows: int | None = 200,
    slide: bool = False,
    show: str = "both",
    notation: str = "keras",
) -> Explanation:
    """The chain rule, step by step: upstream gradient, local rule and contribution.

    A small network is also worked out entry by entry, as in a textbook. Large arrays are given by
    their norm. No `.grad` is touched.

    Args:
        loss: A Tensor with its graph.
        seed: The gradient to start from, as for `backward`. It is needed unless `loss` is a number.
        digits: The decimals to show.
        max_rows: A longer table loses its middle. None keeps every row.
        slide: Show and save it as a 16:9 slide, and as a stepper that adds one line at a time.
        show: "forward" for the values, "backward" for the gradients, or "both".
        notation: "keras" (h, forget) or "course" (a⟨t⟩, Γf).

    >>> w = mg.Variable(0.5, name="w")
    >>> "g · (1 − y²)" in mg.explain(mg.tanh(2 * w))
    True
    """
    if not 1 <= digits <= 17 or (max_rows is not None and max_rows < 2):
        raise ValueError(f"Expected 1 to 17 digits and 2 or more rows, not {digits=}, {max_rows=}.")
    options = Options(slide, show, notation)
    snapshot = Snapshot(Walk.of(loss, seed), course=options.course)
    solution, arithmetic = _by_entry(loss, seed, snapshot, digits, max_rows, options)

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
        worked = link.worked(digits) or arithmetic.get(link, "")
        return *start, snapshot.rule(link), worked, text(link.contribution, NARROW), target

    def meeting(node: NodeCopy, parts: list[Numbers]) -> Row:
        terms = f"{len(parts)} contributions"
        if node.value.size == 1 and len(parts) <= 6:
            terms = " + ".join(factor(text(part._replace(shape=()))) for part in parts)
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
        kept = _shortened(items, max_rows)
        rows = [(x, *["" for _ in heads[1:]]) if isinstance(x, str) else row(x) for x in kept]
        used = [not rows or any(row[i] for row in rows) for i in range(len(heads))]
        heads, *rows = [tuple(compress(row, used)) for row in (heads, *rows)]
        return Table(title, heads, rows)

    def listed(items: Sequence[T], line: Callable[[T], str]) -> list[str]:
        return [x if isinstance(x, str) else line(x) for x in _shortened(items, max_rows)]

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

    def forward_line(node: NodeCopy) -> str:
        return _equation(node.symbol, node.computation(), text(node.value))

    def backward_line(x: Link | NodeCopy) -> str:
        _, _, rule, numbers, result, target = (
            backward(x) if isinstance(x, Link) else meeting(x, arrived[x])
        )
        if not isinstance(x, Link):
            return f"Paths meet: {_equation(target, numbers, result)}"
        if x.rule is None:
            return f"Nothing comes back from {x.node.symbol} to {x.source.symbol}."
        line = _equation(rule, numbers.replace("\n", ", "), result)
        return f"From {x.node.symbol} to {target}: {line}"

    its_name = " y" if snapshot.y else ""
    passes = {
        FORWARD: listed(snapshot.nodes, forward_line) if options.forward else [],
        f"{BACKWARD} ({g} is the gradient at an op's result{its_name})": listed(
            steps, backward_line
        )
        if options.backward
        else [],
    }
    tables = list(compress(tables, (options.forward, options.backward, options.backward)))
    return Explanation.of([x for x in tables if x.rows], solution, solution or passes, slide)


def _equation(*sides: str) -> str:
    """The sides that are there, with equals signs between them. A norm is not equal to them."""
    return " = ".join(filter(None, sides)).replace(" = norm ", ", of norm ")
