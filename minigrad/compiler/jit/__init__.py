"""When to trace and compile a function, and whether a compiled program still holds.

1. function.py: `jit`, which keeps a program for each kind of arguments (arguments.py), once that
   pays (costs.py). sketch.py makes tracing cheap, and rolling.py keeps loops as loops.
2. variant.py: one program, tied to its Variables.
3. observer.py: what the user's Python does during a trace. It finds the names in that code
   (bytecode.py), and all that they lead to (reach.py, places.py).
4. assumptions.py: the values in those places, for as long as which the program holds.
"""

from .function import Compiled, jit, native_if_it_pays

__all__ = ["Compiled", "jit", "native_if_it_pays"]
