"""The processor that code is made for, and LLVM's just-in-time compiler for it."""

from __future__ import annotations

import functools
import os
import threading
import weakref
from typing import Any, NamedTuple

import llvmlite.binding as llvm

_lock = threading.RLock()  # LLVM is not safe to call from two threads, or to fork in the middle of
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


class Machine(NamedTuple):
    triple: str
    cpu: str
    features: str  # as LLVM writes them: "+avx2,-avx512f"

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    @property
    def is_arm(self) -> bool:
        return self.triple.startswith(("aarch64", "arm64"))

    @property
    def vector_bytes(self) -> int:
        features = self.features.split(",")
        return 64 if "+avx512f" in features else 32 if "+avx" in features else 16

    @property
    def registers(self) -> int:
        return 32 if self.vector_bytes == 64 or self.is_arm else 16

    def target(self, optimize: bool = True) -> Any:
        return llvm.Target.from_triple(self.triple).create_target_machine(
            cpu=self.cpu, features=self.features, opt=2 * optimize, jit=True
        )


@functools.cache
def host() -> Machine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.check_jit_execution()
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every system; the processor's name implies them
        features = ""
    machine = Machine(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)
    if not (machine.is_x86 or machine.is_arm):
        raise RuntimeError(f"it is written for x86-64 and 64-bit ARM, not for {machine.triple}")
    return machine


class Library:
    """Compiled functions, which stay in memory as long as this object does."""

    def __init__(self, text: str, machine: Machine, optimize: bool = True) -> None:
        with _lock:
            context = llvm.create_context()  # its own, so that its types and constants go with it
            module = llvm.parse_assembly(text, context)
            module.triple = machine.triple
            self.engine = llvm.create_mcjit_compiler(module, machine.target(optimize))
            weakref.finalize(self, _close, self.engine, context).atexit = False
            self.engine.finalize_object()

    def __getitem__(self, name: str) -> int:
        with _lock:
            return int(self.engine.get_function_address(name))


def _close(engine: Any, context: Any) -> None:
    """In this order, which the cycle collector would not keep to."""
    with _lock:
        engine.close()
        context.close()


def has_symbol(name: str) -> bool:
    """Whether compiled code can call this function of the C library."""
    with _lock:
        return llvm.address_of_symbol(name) is not None
