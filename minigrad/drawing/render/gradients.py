"""The arrows of gradients on a slide, and the key that explains them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from .marks import Point
from .options import Options
from .slide import Rect, Slide
from .style import ALARM, AMBER, BLUE, GREY, LILAC, ORANGE, PURPLE, RAMP, blend


class Arrows:
    """Draws gradients wider and darker in step with their size, up to the largest of `sizes`."""

    def __init__(self, sizes: Iterable[float], widest: float = 20) -> None:
        self.largest = max((size for size in sizes if 0 < size < math.inf), default=1)
        self.widest = widest

    def draw(self, slide: Slide, points: Sequence[Point], size: float, head: bool = True) -> None:
        fraction = min(size / self.largest, 1) if math.isfinite(size) else 1
        colour = blend(RAMP[1:4], fraction) if math.isfinite(size) else ALARM
        draw = slide.arrow if head else slide.line
        draw(points, colour, 2 + (self.widest - 2) * fraction, dashed=size == 0, radius=20)


def draw_key(slide: Slide, right: float, y: float, options: Options) -> float:
    """Say what the colours mean, in a line that ends at `right`. Returns where it starts."""
    x = slide.text(right, y, "weights", 20, PURPLE, "right").left - 8
    slide.box(Rect(x - 26, y - 10, 26, 20), LILAC, None, 5)
    x -= 46
    if options.backward:
        x = slide.text(x, y, "gradient", 20, ORANGE, "right").left - 8
        slide.arrow([(x, y), (x - 36, y)], AMBER, 8)
        x -= 56
    x = slide.text(x, y, "value", 20, BLUE, "right").left - 8
    slide.arrow([(x - 36, y), (x, y)], GREY)
    return x - 36
