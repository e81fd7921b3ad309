"""The threads that help with a run, and whether to call on them.

The parts of a program are fixed when it is compiled, so its results are the same bits whoever runs
them. So the clock may decide whether to ask for help. Help can cost more than it saves, on a
busy machine or between cores that share no cache.
"""

from __future__ import annotations

import os
import queue
import threading
from collections.abc import Callable
from typing import Any

Task = Callable[[int], Any]

_inboxes: dict[int, queue.SimpleQueue[Task]] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_inboxes.clear)  # a child has none of the threads


def wake(task: Task, threads: int) -> None:
    """Have helpers 1 to `threads - 1` run `task(number)`, and do not wait for them."""
    for number in range(1, threads):
        if number not in _inboxes:
            inbox = _inboxes[number] = queue.SimpleQueue()
            name = f"minigrad-{number}"
            threading.Thread(target=_serve, args=(inbox, number), name=name, daemon=True).start()
        if _inboxes[number].qsize() < 2:
            _inboxes[number].put(task)


def _serve(inbox: queue.SimpleQueue[Task], number: int) -> None:
    while True:
        inbox.get()(number)


class Timings:
    """Times runs with help and without. It chooses the quicker, and tries the other at times."""

    def __init__(self, trial_steps: int) -> None:
        self.seconds = {True: 0.0, False: 0.0}  # for a step, with help and without
        self.trial_steps = trial_steps
        self.saved = 0.0  # seconds towards the next trial
        self.is_warm = False  # the first run is slow either way, as it touches new memory

    def choose(self, steps: int) -> tuple[bool, int]:
        """Whether to have help, and for how many of these steps."""
        # A way that has no time yet counts as the quicker, so each is tried at the start.
        best, trial = self.seconds[True] <= self.seconds[False], min(steps, self.trial_steps)
        if not self.seconds[best]:
            return best, trial
        if self.saved > trial * self.seconds[not best]:
            self.saved = 0
            return not best, trial
        return best, steps

    def note(self, helped: bool, steps: int, seconds: float) -> None:
        """Record how long a run took."""
        if not self.is_warm:
            self.is_warm = True
            return
        latest, before = seconds / steps, self.seconds[helped]
        self.seconds[helped] = min(latest, 1.5 * before or latest)  # one slow run may be chance
        self.saved += seconds / 50  # so trials take a fiftieth of the time
