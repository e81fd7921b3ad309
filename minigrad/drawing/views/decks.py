"""Some slides as one picture, with the frames that its stepper goes through."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ..pages.show import Slides, Spot
from ..pages.stepper import stepper_page
from ..render.marks import Mark, Words, as_graph, as_svg
from ..render.picture import Frame, Picture
from ..render.slide import HEIGHT, WIDTH, Rect, Slide
from ..render.style import WHITE

if TYPE_CHECKING:
    import graphviz


class Handout(Slide):
    """Finished slides, one under another. The `first` may have been drawn on a larger sheet."""

    def __init__(self, slides: Sequence[Slide], first: tuple[int, int] = (WIDTH, HEIGHT)) -> None:
        super().__init__(slides[0].title)
        tops = [0, *(first[1] + i * HEIGHT for i in range(len(slides)))]
        self.width, self.height = first[0], tops[-1]
        self.box(Rect(0, 0, self.width, self.height), WHITE)
        for slide, top in zip(slides, tops, strict=False):
            self.marks += [_lowered(mark, top) for mark in slide._finished()]

    def svg(self) -> str:
        return as_svg(self.marks, self.width, self.height)

    def graph(self) -> graphviz.Digraph:
        return as_graph(self.marks, self.width, self.height)


def _lowered(mark: Mark, by: float) -> Mark:
    what = mark.what
    if isinstance(what, Words):
        return mark._replace(what=what._replace(y=what.y + by))
    outlines = [[(x, y + by) for x, y in outline] for outline in what.outlines]
    return mark._replace(what=what._replace(outlines=outlines))


def deck(
    slides: Sequence[Slide],
    frames: Callable[[], Sequence[Frame]],
    spots: Callable[[], Sequence[Spot]] = list,
) -> Picture:
    """The picture of these slides. Without frames, its page is the picture alone.

    `spots` gives the parts of the frames that the stepper can look into.
    """
    drawing = slides[0] if len(slides) == 1 else Handout(slides)

    def page() -> str:
        if not (moments := frames()):
            return Picture(drawing).html()
        return stepper_page(slides[0].title, Slides(moments, spots()))

    return Picture(drawing, page, frames)


def captioned(draw: Callable[[], Slide], caption: str, phase: str = "forward") -> Frame:
    """A frame whose slide is drawn when it is needed, with `caption` in place of its own."""

    def slide() -> Slide:
        drawn = draw()
        drawn.caption = caption
        return drawn

    return Frame(slide, caption, phase)
