"""Settings that hold for the whole process."""

from __future__ import annotations

import contextlib
import functools
import math
import os
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

_floatx = "float32"
chosen_threads: int | None = None


def floatx() -> str:
    """The type of the weights that layers make: "float32" unless changed."""
    return _floatx


def set_floatx(dtype: DTypeLike) -> None:
    """Set the type of the weights that layers make from now on: "float32" or "float64"."""
    global _floatx
    if (name := np.dtype(dtype).name) not in ("float32", "float64"):
        raise ValueError(f"floatx is 'float32' or 'float64', but got {name!r}.")
    _floatx = name


def epsilon() -> float:
    """How far from 0 and 1 a probability is kept, so that its logarithm is finite."""
    return 1e-7


def threads() -> int:
    """How many threads compiled code may use: by default one a core, and at most four.

    In a container, the default is also no more than its CPU quota.
    """
    if chosen_threads is not None:
        return chosen_threads
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(max(1, min(cores or 1, _cpu_quota(Path("/")), 4)))


@functools.cache
def _cpu_quota(root: Path) -> float:
    """How many cores' worth of time Linux allows this process's control groups, or infinity."""
    quotas = [math.inf]
    with contextlib.suppress(OSError, ValueError):  # other systems have no such file
        for line in (root / "proc/self/cgroup").read_text("utf-8").splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers:  # version 2
                mount, files = "sys/fs/cgroup", ["cpu.max"]
            elif "cpu" in controllers.split(","):  # version 1
                mount, files = "sys/fs/cgroup/cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
            else:
                continue
            group = Path(path.lstrip("/"))
            for folder in (group, *group.parents):  # each group above it may set a limit too
                with contextlib.suppress(OSError, ValueError):  # "max" and -1 both mean no limit
                    text = " ".join((root / mount / folder / x).read_text("utf-8") for x in files)
                    time, period = map(int, text.split())
                    quotas.append(time / period if time > 0 else math.inf)
    return min(quotas)


def set_threads(count: int | None) -> None:
    """Set the number of threads, from 1 to 64; None restores the default."""
    global chosen_threads
    if count is not None and count not in range(1, 65):
        raise ValueError(f"The number of threads is from 1 to 64, but got {count!r}.")
    chosen_threads = None if count is None else int(count)


def backend() -> str:
    """What does the arithmetic, as Keras scripts ask: always "minigrad"."""
    return "minigrad"


def image_data_format() -> str:
    """Where an image has its channels: always "channels_last"."""
    return "channels_last"


def set_image_data_format(data_format: str) -> None:
    """Accept "channels_last", which is the only layout, and refuse any other."""
    if data_format != image_data_format():
        raise ValueError(
            f"Images have their channels last, so {data_format!r} is not supported. Move that "
            "axis with np.moveaxis(x, 1, -1)."
        )


def set_dtype_policy(policy: str) -> None:
    """Keras' other way to `set_floatx`: "float32" or "float64"."""
    if policy not in ("float32", "float64"):
        raise ValueError(
            f"The policy is 'float32' or 'float64', but got {policy!r}. Mixed precision and "
            "16-bit floats are out of minigrad's scope. Remove this line."
        )
    set_floatx(policy)


def disable_traceback_filtering() -> None:
    """Ask for whole tracebacks, as in Keras. minigrad never shortens one, so nothing changes."""
