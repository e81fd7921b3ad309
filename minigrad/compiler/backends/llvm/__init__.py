"""The native back end: a finished Plan becomes machine code, by way of LLVM.

- codegen.py: each routine is written as LLVM's intermediate representation (IR), with builder.py
  for the syntax, and arithmetic.py and series.py for the ops. rows.py has sorting and the like.
- patterns.py: routines that differ only in their sizes share that code.
- machine.py: the processor, and LLVM's compiler for it. Only this file imports llvmlite.
- driver.py: the native loop (driver.ll) that calls the routines, and the tables that it reads.
- helpers.py: the threads that share the work.
- arena.py: the memory, which the programs of one function share.
- ports.py: how arguments get in, and results out.
- runner.py: puts these together.
"""

from .runner import NativeRunner

__all__ = ["NativeRunner"]
