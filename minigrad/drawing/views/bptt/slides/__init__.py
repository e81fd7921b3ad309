"""The time view as a slide. The first of these that fits is drawn.

1. worked.py: a few steps of a tiny layer, with every number.
2. unrolled.py: a few steps of a few layers, with heat maps and norms.
3. reach.py: any number of steps, layers and models, as a chart.

equations.py and columns.py write the first one's formulas and numbers. band.py draws the sum of
the steps' parts of a weight's gradient.
"""
