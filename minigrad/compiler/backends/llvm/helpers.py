"""The threads that help with a run, and whether to call on them.

The parts of a program are fixed when it is compiled, so its results are the same bits whoever runs
them. That leaves this one choice free to go by the clock: help can cost more than it saves, on a
busy machine or between cores that share no cache.
"""

from __future__ import annotations

import os
import queue
import threading
from collections.abc import Callable
from typing import Any

Job = Callable[[int], Any]

_inboxes: dict[int, queue.SimpleQueue[Job]] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_inboxes.clear)  # a child has none of the threads


def wake(job: Job, threads: int) -> None:
    """Have helpers 1 to `threads - 1` run `job(number)`, and do not wait for them."""
    for number in range(1, threads):
        if number not in _inboxes:
            inbox = _inboxes[number] = queue.SimpleQueue()
            name = f"minigrad-{number}"
            threading.Thread(target=_serve, args=(inbox, number), name=name, daemon=True).start()
        if _inboxes[number].qsize() < 2:
            _inboxes[number].put(job)


def _serve(inbox: queue.SimpleQueue[Job], number: int) -> None:
    while True:
        inbox.get()(number)


class Pace:
    """Which way of running has been the quicker, with a short trial of the other now and then."""

    def __init__(self, trial_steps: int) -> None:
        self.seconds = {True: 0.0, False: 0.0}  # for a step, with help and without
        self.trial_steps = trial_steps
        self.saved = 0.0  # seconds towards the next trial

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
        latest, before = seconds / steps, self.seconds[helped]
        self.seconds[helped] = min(latest, 1.5 * before or latest)  # one slow run may be chance
        self.saved += seconds / 50  # so trials take a fiftieth of the time
