"""What the passes may know about the machine that a program is planned for."""

from __future__ import annotations

from typing import NamedTuple


class Target(NamedTuple):
    """A back end describes its machine with one of these. The defaults suit a common laptop."""

    threads: int = 1
    vector_bytes: int = 32  # the width of one vector register
    registers: int = 16  # how many of them there are
    missing: frozenset[str] = frozenset()  # elementwise ops that it has no code for
    pads_state: bool = True  # False keeps each Variable row by row, for all programs to share
