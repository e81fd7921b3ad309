"""Lines of working on slides: one slide that sums them up, and a frame for each line."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence

from ..analysis.text import counted, shorten
from ..render.lettering import Run, wrapped
from ..render.picture import Frame, Picture
from ..render.slide import BOTTOM, LEFT, RIGHT, Slide
from ..render.style import BLUE, GREY, INK
from .decks import deck

SIZE, PITCH, INDENT, TOP = 22, 34, 40, 92
ROWS, MOST_A_LINE = (BOTTOM - TOP) // PITCH, 5  # on a slide, and for one line of working
ROOM = RIGHT - LEFT - INDENT


def text_deck(title: str, parts: Mapping[str, Sequence[str]]) -> Picture:
    """`parts` has the lines under each heading. The still leaves out the middle if it has to."""
    runs = [
        run
        for head, lines in parts.items()
        if lines
        for run in (Run(head, BLUE, True), *map(Run, lines))
    ]
    first, last = _fitting(runs, ROWS), 0
    if first < len(runs):
        first, last = _fitting(runs, ROWS // 2), _fitting(runs[::-1], (ROWS - 1) // 2)
        gap = Run(f"… {counted(len(runs) - first - last, 'more line')}", GREY)
        runs = [*runs[:first], gap, *runs[len(runs) - last :]]
    return deck([_slide(title, runs)], functools.cache(lambda: list(_frames(parts))))


def _frames(parts: Mapping[str, Sequence[str]]) -> Iterator[Frame]:
    """The newest line is dark, and a full slide gives way to an empty one."""
    for head, lines in parts.items():
        earlier: list[Run] = []
        for line in lines:
            runs = [*earlier, Run(line, INK)]
            runs = runs if _fitting(runs, ROWS) == len(runs) else runs[-1:]
            phase = "backward" if head.startswith("Backward") else "forward"
            yield Frame(functools.partial(_slide, head, runs), line, phase)
            earlier = [run._replace(colour=GREY) for run in runs]


@functools.lru_cache(64)
def _rows(run: Run) -> list[list[Run]]:
    """A very long line loses its middle, and keeps its result."""
    return wrapped(run._replace(text=shorten(run.text, 80 * MOST_A_LINE)), SIZE, ROOM, MOST_A_LINE)


def _fitting(runs: Sequence[Run], rows: int) -> int:
    """How many of the first lines fit in so many rows."""
    for count, run in enumerate(runs):
        if (rows := rows - len(_rows(run))) < 0:
            return count
    return len(runs)


def _slide(title: str, runs: Sequence[Run]) -> Slide:
    slide = Slide(title, lines=0)
    rows = [(i > 0, row) for run in runs for i, row in enumerate(_rows(run))]
    for n, (goes_on, row) in enumerate(rows):
        y = TOP + (n + 0.5) * PITCH
        slide.text(LEFT + INDENT * goes_on, y, row, SIZE, align="left", room=ROOM)
    return slide
