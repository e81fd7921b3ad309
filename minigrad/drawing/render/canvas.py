"""A sheet on which boxes, text and arrows are placed by hand, and which Graphviz only draws.

Lengths are in points, and y runs down the page. A layout engine would tangle the edges to the
shared weights, and take seconds for a long sequence.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from ..analysis.text import number, shorten
from . import style
from .lettering import text_width
from .style import GREY, INK, WHITE, Scale

_SMALLEST = 10  # text that does not fit shrinks to this size, and then loses its middle


class Canvas:
    """The marks drawn so far, as `graph`. `scale` gives gradients their colours and widths.

    Marks of a `hidden` class are left out.
    """

    def __init__(self, scale: Scale, hidden: Collection[str] = ()) -> None:
        import graphviz

        self.scale, self.hidden = scale, set(hidden)
        self.keys: set[str] = set()  # the kinds of mark drawn so far, for the legend
        self._classes = ""
        self._ids = map("n{}".format, itertools.count())
        self.graph = graphviz.Digraph(
            engine="neato",
            graph_attr={"layout": "nop2", "outputorder": "nodesfirst", "pad": "0"},
            node_attr={"shape": "box", "fixedsize": "true", "margin": "0", "label": ""},
            edge_attr={"dir": "none", "arrowsize": "0.65"},
        )
        self.graph.node_attr["fontname"] = style.font_name()
        self.graph.node("pen", pos="0,0", style="invis", width="0.01", height="0.01")

    @contextmanager
    def marking(self, *classes: str) -> Iterator[None]:
        """Give the marks drawn in this block these SVG classes, by which the stepper finds them."""
        before = self._classes
        self._classes = " ".join((before, *classes)).strip()
        yield
        self._classes = before

    @contextmanager
    def behind(self) -> Iterator[None]:
        """Put the marks drawn in this block under all earlier ones."""
        earlier, self.graph.body = self.graph.body, []
        yield
        self.graph.body += earlier

    def note(self, key: str) -> None:
        """Ask for an entry in the legend, unless the marks of this block are hidden."""
        if self._shows():
            self.keys.add(key)

    def _shows(self) -> bool:
        return self.hidden.isdisjoint(self._classes.split())

    def _node(self, x: float, y: float, width: float, height: float, **looks: str) -> None:
        size = {"width": f"{width / 72:.4f}", "height": f"{height / 72:.4f}"}
        looks |= {"class": self._classes} if self._classes else {}
        if self._shows():
            self.graph.node(next(self._ids), pos=f"{x:.1f},{-y:.1f}", **size, **looks)

    def box(
        self,
        left: float,
        top: float,
        width: float,
        height: float,
        fill: str,
        border: str | None = None,
        rounded: bool = False,
        dashed: bool = False,
    ) -> None:
        looks = "filled" + (",rounded" if rounded else "") + (",dashed" if dashed else "")
        centre = left + width / 2, top + height / 2
        edge = border or "transparent"
        self._node(*centre, width, height, style=looks, fillcolor=fill, color=edge)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        size: float = 14,
        colour: str = INK,
        align: str = "centre",
        bold: bool = False,
        room: float = math.inf,
    ) -> float:
        """Write one line, no wider than `room`, with `y` at its middle. Returns its width."""
        text = whole = shorten(text, 300)
        if not text.strip():
            return 0
        if (width := text_width(text, size, bold)) > room:
            size = max(math.floor(size * room / width), min(size, _SMALLEST))
            length = len(text)
            while (width := text_width(text, size, bold)) > room and length > 1:
                text = shorten(whole, length := length - 1)
        side = {"left": 1, "centre": 0, "right": -1}[align]
        label, frame = style.escape(text), width + 2 if side else 1
        if bold:  # only an HTML-like label can be bold and keep the font's fallbacks
            cell = f'<td width="{frame:.0f}" align="{align}">' if side else "<td>"
            table = '<table border="0" cellpadding="0" cellspacing="0">'
            label = f"<{table}<tr>{cell}<b>{label}</b></td></tr></table>>"
        else:
            label += ("", r"\l", r"\r")[side]
        looks = {"shape": "plaintext", "fontsize": f"{size:g}", "fontcolor": colour}
        if text != whole:  # Graphviz expands a tooltip's backslashes twice
            looks["tooltip"] = style.escape(whole.replace("\\", "\\\\"))
        self._node(x + side * frame / 2, y, frame, size, label=label, fixedsize="shape", **looks)
        return width

    def line(
        self,
        start: tuple[float, float],
        end: tuple[float, float],
        colour: str = GREY,
        width: float = 1.2,
        dashed: bool = False,
        head: bool = False,
    ) -> None:
        a, b = complex(*start), complex(*end)
        tip = f"e,{b.real:.1f},{-b.imag:.1f} " if head else ""
        b -= (b - a) / abs(b - a) * 8 if head else 0
        spline = tip + " ".join(f"{p.real:.1f},{-p.imag:.1f}" for p in (a, a, b, b))
        looks = {"color": colour, "penwidth": f"{width:.1f}"}
        looks |= {"style": "dashed"} if dashed else {}
        looks |= {"dir": "forward"} if head else {}
        looks |= {"class": self._classes} if self._classes else {}
        if self._shows():
            self.graph.edge("pen", "pen", pos=spline, **looks)

    def forward(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        """The thin arrow of a value."""
        with self.marking("forward"):
            self.note("forward")
            self.line(start, end, head=True)

    def backward(self, start: tuple[float, float], end: tuple[float, float], norm: float) -> None:
        """The arrow of a gradient, level or downward, as wide and as dark as its norm is large."""
        colour, width = self.scale.colour(norm), self.scale.width(norm, 9) + 0.5
        a, b = complex(*start), complex(*end)
        way = (b - a) / abs(b - a)
        length, span = min(6 + 0.8 * width, 0.55 * abs(b - a)), 5 + 1.5 * width
        # Graphviz centres a triangle on its circumcircle, a third of the way from base to tip.
        centre = b - way * length * 2 / 3
        neck = b - way * (length - 0.7)
        wide, high = (span, length * 4 / 3) if way.imag else (length * 4 / 3, span)
        turn = "180" if way.imag else "90" if way.real < 0 else "270"
        with self.marking("backward"):
            self.note("backward" if 0 < norm < math.inf else "broken" if norm else "zero")
            self.line(start, (neck.real, neck.imag), colour, width, dashed=norm == 0)
            looks = {"style": "filled", "fillcolor": colour, "color": "transparent"}
            looks |= {"shape": "triangle", "orientation": turn}
            self._node(centre.real, centre.imag, wide, high, **looks)

    def norm(
        self,
        x: float,
        y: float,
        norm: float,
        size: float = 14,
        align: str = "centre",
        room: float = math.inf,
    ) -> float:
        """The number beside a gradient's arrow."""
        colour = style.ORANGE if 0 < norm < math.inf else style.ALARM if norm else GREY
        with self.marking("backward"):
            return self.text(x, y, number(norm), size, colour, align, room=room)

    def weights(self, left: float, y: float, width: float, name: str, total: float) -> None:
        """The box of some shared weights, with the norm of their whole gradient."""
        self.keys.add("weights")
        self.box(left, y - 24, width, 48, style.PURPLE, rounded=True)
        middle, room = left + width / 2, width - 14
        title = f"{name} weights" if text_width(f"{name} weights", 12, bold=True) <= room else name
        self.text(middle, y - 10, title, 14, WHITE, bold=True, room=room)
        with self.marking("total"):
            self.text(middle, y + 10, f"‖∂L/∂W‖ = {number(total)}", 14, WHITE, room=room)

    def frame(self, width: float, height: float) -> None:
        """Set the size of the sheet, no longer than 5:1 either way."""
        wide, high = max(width, height / 4.9), max(height, width / 4.9)
        self._node(width / 2, height / 2, wide, high, style="invis")
