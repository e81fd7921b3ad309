"""The processor that code is made for, and LLVM's just-in-time compiler for it."""

from __future__ import annotations

import functools
import os
import threading
import weakref
from typing import Any, NamedTuple

import llvmlite.binding as llvm

from minigrad.compiler.target import Target

from .arithmetic import LIBRARY

_lock = threading.RLock()  # LLVM is not safe to call from two threads, or to fork in the middle of
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


class Machine(NamedTuple):
    """A processor and an operating system, by LLVM's names for them."""

    triple: str
    cpu: str
    features: str  # as LLVM writes them: "+avx2,-avx512f"

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    @property
    def is_arm(self) -> bool:
        return self.triple.startswith(("aarch64", "arm64"))

    def target(self, threads: int) -> Target:
        """What the passes need to know about it."""
        features = self.features.split(",")
        width = 64 if "+avx512f" in features else 32 if "+avx" in features else 16
        return Target(threads, width, 32 if width == 64 or self.is_arm else 16, _missing())

    def generator(self, optimize: bool = True) -> Any:
        """LLVM's code generator for it."""
        return llvm.Target.from_triple(self.triple).create_target_machine(
            cpu=self.cpu, features=self.features, opt=2 * optimize, jit=True
        )


@functools.cache
def host() -> Machine:
    """The machine that we are running on."""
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
            self.engine = llvm.create_mcjit_compiler(module, machine.generator(optimize))
            weakref.finalize(self, _close, self.engine, context).atexit = False
            self.engine.finalize_object()

    def __getitem__(self, name: str) -> int:
        with _lock:
            return int(self.engine.get_function_address(name))


def object_file(text: str, machine: Machine) -> bytes:
    """Compiled functions for a machine other than this one."""
    with _lock, llvm.create_context() as context:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        generator = llvm.Target.from_triple(machine.triple).create_target_machine(
            cpu=machine.cpu, features=machine.features, codemodel="default"
        )
        with generator, llvm.parse_assembly(text, context) as module:
            module.triple, module.data_layout = machine.triple, str(generator.target_data)
            return bytes(generator.emit_object(module))


def _close(engine: Any, context: Any) -> None:
    """Close the engine before its context. The cycle collector might do it the other way."""
    with _lock:
        engine.close()
        context.close()


@functools.cache
def _missing() -> frozenset[str]:
    """The ops whose C function cannot be found. Calling one would end the process."""
    with _lock:
        found = llvm.address_of_symbol
        return frozenset(op for op, c in LIBRARY.items() if not (found(c) and found(c + "f")))
