"""Trace a function into a flat program, then run it as NumPy or as machine code.

Read in this order:

- program.py: a `Program` is a flat list of ops. trace.py: running a function once makes one.
- loops.py: how a program holds a loop.
- results.py: how the arrays of a run are put back into the form that the function returned.
- pipeline.py: the list of passes that a program goes through, and how to print each stage.
- passes/: the passes from a program to a better program.
- kernels/: the passes that plan a program as loops over memory, for a `Target` (target.py).
- backends/: what turns the last stage into something that runs.
- jit/: when to trace and compile a function, and whether a compiled program still holds.
"""
