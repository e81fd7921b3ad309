"""The native loop that calls the kernels.

A *list* of calls is a run of `(kernel, operands)` pairs that ends with 0. A *phase* is a flag that
says whether it is worth sharing, and then one list for each thread. The leader runs its own list
and then any that no helper has claimed, so a helper that is asleep or busy holds nobody up.
"""

from __future__ import annotations

import ctypes
import string
import sys
from pathlib import Path

from .machine import Library, Machine

# The words of the board that the threads share. Word 0 counts the phases. From SEATS on, each
# thread has a cache line with the number of the last phase that was claimed, that of the last that
# was finished, and whether it failed.
PHASE, STEP, ACTIVE, SEATS, SEAT = 1, 2, 3, 16, 16

CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int32)  # a kernel in Python, which needs no arguments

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
declare void @llvm.aarch64.hint(i32)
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
  call void @llvm.aarch64.hint(i32 1)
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
    words = {"PHASE": PHASE, "STEP": STEP, "ACTIVE": ACTIVE, "SEATS": SEATS, "SEAT": SEAT}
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
