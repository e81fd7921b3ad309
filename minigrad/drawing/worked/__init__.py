"""A calculation written out entry by entry, as a student would do it. Read in this order.

1. terms.py: the formula of one number, as a tree.
2. writing.py: such a formula as text, in symbols and in numbers.
3. entries.py: from an op on arrays to a formula for each entry of its result.
4. worksheet.py: a tape that does so for each op as it runs, and keeps the steps that are named.
5. outline.py: which values of a graph get a line of their own, and under which letter.
6. solution.py: a graph and the engine's own backward pass, on a worksheet.

No equation is written here. Each formula is read off the code that computes it.
"""
