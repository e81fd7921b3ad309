"""From boxes, arrows and text to files. Read in this order.

1. picture.py: what every view returns. files.py has Graphviz turn it into SVG, PNG or PDF.
2. options.py: what every view takes. style.py has the colours, and lettering.py measures text.
3. slide.py: a 16:9 slide. grids.py draws arrays on it, and marks.py writes it out.
   gradients.py draws their arrows, and wires.py leads wires round boxes.
   plane.py draws axes, and script.py lists its moments.
4. boxes.py: op graphs, as handouts that Graphviz lays out. cards.py puts one on a slide.
5. canvas.py: handouts that we lay out ourselves.
"""
