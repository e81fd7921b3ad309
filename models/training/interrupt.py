"""Ctrl-C during training."""

from __future__ import annotations

import signal
import threading
from typing import Any, Self


class DeferredInterrupt:
    """Holds Ctrl-C back until `check`, so that it never lands in the middle of an update.

    A second Ctrl-C is obeyed at once.
    """

    def __init__(self) -> None:
        self.pending = False
        self.usual: Any = None

    def __enter__(self) -> Self:
        in_main = threading.current_thread() is threading.main_thread()
        if in_main and callable(signal.getsignal(signal.SIGINT)):
            self.usual = signal.signal(signal.SIGINT, self._receive)
        return self

    def _receive(self, *_: Any) -> None:
        self.check()
        self.pending = True

    def check(self) -> None:
        """Obey a Ctrl-C that has come since the last check."""
        if self.pending:
            self.pending = False
            self.usual(signal.SIGINT, None)

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if self.usual is not None:
            signal.signal(signal.SIGINT, self.usual)
        if error is None:
            self.check()
