"""The native back end. A program passes through these files in order:

lower.py      each op becomes statements over strided views of buffers
fuse.py       statements that can share a loop become one kernel
schedule.py   kernels are shared out among threads, in phases
memory.py     buffers get their places in one arena
tiling.py     each distinct kernel gets a loop order, a vector axis and a register tile
codegen.py    and is written as LLVM IR, with arithmetic.py for the operations
runner.py     which is compiled (machine.py), and driven from a table (driver.py)
"""

from .runner import NativeRunner

__all__ = ["NativeRunner"]
