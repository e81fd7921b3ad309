"""The ways to run a program. Each one in Python is a class that follows `Backend`.

Read numpy_source.py, which prints the program as Python, and then llvm/, which makes machine code.
wasm/ has the same code generator write programs for a web page, which JavaScript runs.
"""

from __future__ import annotations

import functools
import importlib.util
import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, Protocol

from minigrad.engine import Array

from ..target import Target


class Backend(Protocol):
    """The class says what it needs from the pipeline. An instance is one program, ready to run."""

    last_pass: ClassVar[str]  # its `form` is what this pass returns

    @staticmethod
    def target(threads: int) -> Target:
        """The machine for the passes to plan for."""

    @staticmethod
    def source(form: Any, name: str) -> str:
        """The text that it would run."""

    def __init__(self, form: Any, sibling: Backend | None = None) -> None:
        """`sibling` is another program of the same function, with which it may share memory."""

    def run(
        self, arguments: list[Array], state: list[Array]
    ) -> tuple[list[Array], list[Array]] | None:
        """The results and the updates, or None if the program does not hold for these values."""

    def run_rows(
        self, arrays: Sequence[Array], rows: Array, state: list[Array]
    ) -> tuple[int, list[Array], list[Array]]:
        """Run a step on `[x[r] for x in arrays]` for the first few `r` in `rows`.

        Returns how many steps were done, each result stacked over them, and the last updates.
        """


@functools.cache
def native_runner() -> type[Backend] | None:
    """The native back end, if llvmlite is installed and works on this machine."""
    try:
        if importlib.util.find_spec("llvmlite") is None:
            return None
        from .llvm import NativeRunner

        NativeRunner.start()
    except Exception as error:
        warnings.warn(
            f"minigrad's native back end cannot start here ({error}), so NumPy does the work.",
            RuntimeWarning,
            stacklevel=2,
        )
        return None
    return NativeRunner
