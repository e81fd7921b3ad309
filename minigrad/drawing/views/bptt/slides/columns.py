"""Short vectors as columns of large numbers, for the worked slide."""

from __future__ import annotations

from collections.abc import Sequence

from minigrad.drawing.analysis.working import rounded, signed
from minigrad.drawing.render.grids import draw_array
from minigrad.drawing.render.lettering import Line, text_width
from minigrad.drawing.render.slide import SMALLEST, Rect, Slide
from minigrad.drawing.render.style import BLUE, FAINT, GREY
from minigrad.engine import Array


class Columns:
    """Writes on `slide`: in a large font if every array is `roomy`, being one number."""

    def __init__(self, slide: Slide, roomy: bool) -> None:
        self.slide = slide
        self.font, self.line = (30, 42) if roomy else (SMALLEST, 25)

    def stack(
        self, x: float, top: float, lines: Sequence[Line], room: float, ink: str, font: float = 0
    ) -> None:
        """Plain strings are written in bold, if that leaves them room."""
        bold = all(text_width(x, SMALLEST, True) <= room for x in lines if isinstance(x, str))
        for i, line in enumerate(lines):
            y = top + (i + 0.5) * self.line
            self.slide.text(x, y, line, font or self.font, ink, bold=bold, room=room)

    def equation(self, place: Rect, symbol: str, values: Array | None, moment: int = 0) -> None:
        """Such as "h₁ = +4", whose numbers appear at `moment`. With no values, just the symbol."""
        slide, start = self.slide, f"{symbol} = "
        texts = [] if values is None else numbers(values, place.width - text_width(start, 20) - 6)
        width = text_width(start, 1) + max((text_width(x, 1, True) for x in texts), default=0)
        size = min(int((place.width - 12) / width), self.font)
        if not texts or width * SMALLEST > place.width + 8:
            slide.text(place.x, place.y, symbol, self.font, room=place.width - 6)
            return
        size = max(size, SMALLEST)
        left = slide.text(place.x - width * size / 2, place.y, start, size, align="left").right
        with slide.since(moment):
            for i, text in enumerate(texts):
                y = place.y + (i - (len(texts) - 1) / 2) * self.line
                slide.text(left, y, text, size, BLUE, "left", bold=True)

    def table(self, place: Rect, columns: list[tuple[str, Array, str]], moment: int) -> None:
        """Some arrays side by side, each with its name and ink. The last, a loss, has no sign."""
        slide, width, top = self.slide, place.width / len(columns), place.top + 32
        font = min(max(int(width / 3.7), SMALLEST), self.font)  # one size, with room for "−0.25"
        for i, (name, values, ink) in enumerate(columns):
            left = place.left + i * width
            slide.text(left + width / 2, place.top + 18, name, SMALLEST, GREY, room=width - 2)
            if i:
                slide.line([(left, place.top + 12), (left, place.bottom - 12)], FAINT)
            with slide.since(moment):
                if values.size * self.line > place.bottom - top:
                    room = Rect(left + 6, top + 2, width - 12, place.bottom - top - 10)
                    draw_array(slide, values, room)
                else:
                    texts = numbers(values, width - 4, with_sign=i < len(columns) - 1)
                    self.stack(left + width / 2, top, texts, width - 6, ink, font)


def numbers(values: Array, room: float, with_sign: bool = True) -> list[str]:
    """The elements in print. One that would not fit in `room` has a digit less."""
    write = signed if with_sign else rounded
    return [write(x, 2 if text_width(write(x), SMALLEST, True) <= room else 1) for x in values.flat]


def bracketed(texts: list[str]) -> str:
    return texts[0] if len(texts) == 1 else f"[{', '.join(texts)}]"


def in_a_line(values: Array) -> str:
    """For a caption."""
    texts = [rounded(x) for x in values.flat[:4]]
    return bracketed([*texts, "…"] if values.size > 4 else texts)
