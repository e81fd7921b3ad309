"""The options that every view takes: `slide`, `show` and `notation`."""

from __future__ import annotations

from dataclasses import dataclass

SHOWS = ("both", "forward", "backward")
NOTATIONS = ("keras", "course")


@dataclass(frozen=True)
class Options:
    """How a view is to be drawn. Making one checks the values.

    Args:
        slide: Draw a 16:9 slide with large text. What does not fit is summarised.
        show: "forward" for the values, "backward" for the gradients, or "both".
        notation: "keras" (h, forget) or "course" (a⟨t⟩, Γf).
    """

    slide: bool = False
    show: str = "both"
    notation: str = "keras"

    def __post_init__(self) -> None:
        if self.slide not in (True, False):
            raise TypeError(f"slide must be True or False, not {self.slide!r}.")
        if self.show not in SHOWS:
            raise ValueError(f"show must be 'both', 'forward' or 'backward', not {self.show!r}.")
        if self.notation not in NOTATIONS:
            raise ValueError(f"notation must be 'keras' or 'course', not {self.notation!r}.")

    @property
    def forward(self) -> bool:
        """Whether the values are drawn."""
        return self.show != "backward"

    @property
    def backward(self) -> bool:
        """Whether the gradients are drawn."""
        return self.show != "forward"

    def has(self, phase: str) -> bool:
        """Whether a moment of this phase is shown."""
        return {"forward": self.forward, "backward": self.backward}.get(phase, True)

    @property
    def course(self) -> bool:
        return self.notation == "course"
