"""The native back end. A program passes through these files in order.

- lower.py: each op becomes statements over strided views of buffers (views.py).
- fuse.py: statements that can share a loop become one kernel.
- padding.py: matrices whose rows would collide in the cache get a gap after each.
- loops.py: a kernel without its addresses is a Loop, which all time steps share.
- cutting.py: kernels are cut into parts, for the threads and for the cache.
- schedule.py: the parts are put in phases, between which the threads meet.
- memory.py: buffers get their places in one arena.
- tiling.py: each distinct Loop gets an order of axes, a vector axis and a register tile.
- codegen.py: it is written as LLVM IR (builder.py, arithmetic.py, series.py).
- runner.py: that is compiled (machine.py), and called from tables (tables.py, driver.py),
  with other threads to help (helpers.py).
"""

from .runner import NativeRunner

__all__ = ["NativeRunner"]
