"""Trace a function into a flat program, then print it as NumPy or compile it to machine code."""
