"""The inside of one time step, as a textbook draws it. Read in this order.

1. cell.py: the result, a few parts joined by wires.
2. operands.py: what a step takes in from outside.
3. grouping.py: which ops are drawn, and which are gathered into layers.
4. reader.py: the value, formula and gradients of each part.
"""
