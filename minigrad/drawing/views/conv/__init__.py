"""Convolution and pooling. Read in this order.

1. view.py: `draw_conv`, which chooses among the pictures and lists their frames.
2. forward.py: a window and its sum. backward.py: the way back.
3. rows.py lays out their grids, and sums.py their arithmetic.
4. maps.py: the feature maps of a real image. volumes.py: the whole network.
"""
