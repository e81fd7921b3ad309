"""The inside of a cell, on a slide. Read in this order.

1. view.py: `cell_slide`, which calls the rest. layout.py says where each part and wire goes.
2. story.py: the moments of the way forward and back, and what is said at each.
3. figure.py: the drawing. labels.py writes its numbers.
4. table.py: the same numbers as a table, for a cell that has too many parts to lay out.
"""
