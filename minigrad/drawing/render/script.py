"""The moments of a slide, collected while it is drawn."""

from __future__ import annotations

from .lettering import runs_of
from .options import Options
from .picture import Frame
from .slide import Slide


class Script:
    """Numbers the moments in the order that they are told, leaving out those that `show` hides."""

    def __init__(self, options: Options, start: str) -> None:
        self.options, self.moments = options, [(start, "start", "")]

    def tell(self, phase: str, caption: str, about: str = "") -> int:
        """Add a moment, and return its number for `Slide.since`. A hidden one is the start."""
        if not self.options.has(phase):
            return 0
        self.moments.append((caption, phase, about))
        return len(self.moments) - 1

    def frames(self, slide: Slide) -> list[Frame]:
        """A frame for each moment, and a last one that is the whole slide."""
        told = [Frame.of(slide, k, *moment) for k, moment in enumerate(self.moments)]
        caption = "".join(run.text for run in runs_of(slide.caption))
        return [*told, Frame(lambda: slide, caption, "done")]
