"""Settings that hold for the whole process."""

from __future__ import annotations

import os

import numpy as np
from numpy.typing import DTypeLike

_floatx = "float32"
chosen_threads: int | None = None


def floatx() -> str:
    """The type of the weights that layers make: "float32" unless changed."""
    return _floatx


def set_floatx(dtype: DTypeLike) -> None:
    global _floatx
    if (name := np.dtype(dtype).name) not in ("float32", "float64"):
        raise ValueError(f"floatx is 'float32' or 'float64', but got {name!r}.")
    _floatx = name


def epsilon() -> float:
    """How far from 0 and 1 a probability is kept, so that its logarithm is finite."""
    return 1e-7


def threads() -> int:
    """How many threads compiled code may use: by default one a core, and at most four."""
    if chosen_threads is not None:
        return chosen_threads
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 4)


def set_threads(count: int | None) -> None:
    """Set the number of threads, from 1 to 64; None restores the default."""
    global chosen_threads
    if count is not None and count not in range(1, 65):
        raise ValueError(f"The number of threads is from 1 to 64, but got {count!r}.")
    chosen_threads = None if count is None else int(count)
