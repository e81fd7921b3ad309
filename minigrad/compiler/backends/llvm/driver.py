"""The native loop that calls the routines, and the tables that tell it what to call.

A *list* of calls is a run of `(function, operands)` pairs that ends with 0. A *phase* is a flag
that says whether it is worth sharing, and then one list for each thread. A *job* is the number of
threads, the address of their shared counters, and a run of phases that ends with 0.

The thread that calls is the leader. It runs its own list and then any that no helper has claimed,
so a helper that is asleep or busy holds nobody up.
"""

from __future__ import annotations

import ctypes
import itertools
import string
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .machine import Library, Machine

# Positions among the 64-bit counters that the threads share. Counter 0 counts the phases. From
# RECORDS on, each thread has a record of its own, far enough from the others not to share a cache
# line: the last phase whose list was claimed, the last that was finished, and whether that failed.
PHASE, STEP, ACTIVE, RECORDS, RECORD_SIZE = 1, 2, 3, 16, 16

CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int32)  # a routine in Python, which needs no arguments

# Denormal numbers, which vanishing gradients become, are very slow. They count as zero in a run.
_X86 = """
declare void @llvm.x86.sse.stmxcsr(ptr)
declare void @llvm.x86.sse.ldmxcsr(ptr)
declare void @llvm.x86.sse2.pause()
define internal void @set_flags(i64 %flags) {
  %place = alloca i64
  store i64 %flags, ptr %place
  call void @llvm.x86.sse.ldmxcsr(ptr %place)
  ret void
}
define internal i64 @flush_denormals() {
  %place = alloca i64
  store i64 0, ptr %place
  call void @llvm.x86.sse.stmxcsr(ptr %place)
  %old = load i64, ptr %place
  %new = or i64 %old, 32832
  call void @set_flags(i64 %new)
  ret i64 %old
}
define internal void @pause() {
  call void @llvm.x86.sse2.pause()
  ret void
}
"""
_ARM = """
declare i64 @llvm.aarch64.get.fpcr()
declare void @llvm.aarch64.set.fpcr(i64)
declare void @llvm.aarch64.isb(i32)
define internal void @set_flags(i64 %flags) {
  call void @llvm.aarch64.set.fpcr(i64 %flags)
  ret void
}
define internal i64 @flush_denormals() {
  %old = call i64 @llvm.aarch64.get.fpcr()
  %new = or i64 %old, 16777216
  call void @set_flags(i64 %new)
  ret i64 %old
}
define internal void @pause() {
  call void @llvm.aarch64.isb(i32 15) ; on most ARM cores, `yield` takes no time at all
  ret void
}
"""


def text(machine: Machine) -> str:
    """The driver's IR for a machine."""
    if sys.platform == "win32":
        give_way = ctypes.windll.kernel32.SwitchToThread
    else:
        give_way = ctypes.CDLL(None).sched_yield
    template = string.Template(Path(__file__).with_suffix(".ll").read_text("utf-8"))
    words = {"PHASE": PHASE, "STEP": STEP, "ACTIVE": ACTIVE}
    words |= {"RECORDS": RECORDS, "RECORD_SIZE": RECORD_SIZE}
    address = ctypes.cast(give_way, ctypes.c_void_p).value
    return (_X86 if machine.is_x86 else _ARM) + template.substitute(words, YIELD=address)


class Driver:
    """The compiled driver. ctypes lets go of the GIL for the length of each call."""

    def __init__(self, machine: Machine) -> None:
        self.library = Library(text(machine), machine, optimize=False)
        self.lead = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64)(
            self.library["lead"]
        )
        self.help = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)(self.library["help"])
        self.feed, self.collect = self.library["feed"], self.library["collect"]
        self.repeat = self.library["repeat"]


class Tables:
    """Runs of 64-bit words for native code to read. They last as long as this object."""

    def __init__(self) -> None:
        self.kept: list[Any] = []

    def add(self, words: Any) -> int:
        """Store the words, and return their address."""
        self.kept.append(np.array(words, np.int64))
        return int(self.kept[-1].ctypes.data)

    def phase(self, lists: Sequence[Sequence[tuple[int, int]]], shared: bool) -> int:
        """A phase, from each thread's `(function, operands)` pairs."""
        base = self.add([word for calls in lists for word in (*itertools.chain(*calls), 0)])
        places = itertools.accumulate((16 * len(calls) + 8 for calls in lists[:-1]), initial=base)
        return self.add([shared and len(lists) > 1, *places])
