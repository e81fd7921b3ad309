"""From boxes, arrows and text to files. Read in this order.

1. picture.py: what every view returns. files.py has Graphviz turn it into SVG, PNG or PDF.
2. style.py: the font, the colours and the scale of gradients.
3. boxes.py: pictures that Graphviz lays out.
4. canvas.py: pictures that we lay out ourselves.
"""
