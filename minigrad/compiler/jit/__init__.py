"""When to trace and compile a function, and when a compiled program still holds."""

from .function import Compiled, jit

__all__ = ["Compiled", "jit"]
