"""Loading several things at once, while they are still handed over in order."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from minigrad import random, utils

_load: Callable[[Any], Any]  # in a worker process, the function that it runs


def in_threads(
    load: Callable[[Any], Any], items: Iterable[Any], workers: int, ahead: int
) -> Iterator[Any]:
    """`map(load, items)` by so many threads, with at most `ahead` results waiting."""
    from concurrent.futures import ThreadPoolExecutor

    return _in_order(ThreadPoolExecutor(workers), load, items, ahead)


def in_processes(
    load: Callable[[Any], Any], items: Iterable[Any], workers: int, ahead: int
) -> Iterator[Any]:
    """`map(load, items)` by so many processes, with at most `ahead` results waiting.

    Each item gets a seed of its own, or else all the processes would draw the same numbers.
    """
    from concurrent.futures import ProcessPoolExecutor

    seeded = zip(items, itertools.count(int(random.stream().bits(()))))
    pool = ProcessPoolExecutor(workers, initializer=_remember, initargs=(load,))
    return _in_order(pool, _load_seeded, seeded, ahead)


def _remember(load: Callable[[Any], Any]) -> None:
    global _load
    _load = load


def _load_seeded(task: tuple[Any, int]) -> Any:
    item, seed = task
    utils.set_random_seed(seed)
    return _load(item)


def _in_order(pool: Any, load: Any, items: Iterable[Any], ahead: int) -> Iterator[Any]:
    waiting: deque[Any] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(load, item))
            if len(waiting) > ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:  # also when the reader stops early
        pool.shutdown(cancel_futures=True)
