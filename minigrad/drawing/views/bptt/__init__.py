"""The time view: a recurrent network, unrolled, with its gradients. Read in this order.

1. view.py: `draw_bptt`.
2. network.py: the numbers of one model, arranged in layers.
3. cells.py draws a short sequence, and strip.py a long one. legend.py explains their marks.
4. slides/: the same on a 16:9 slide.
5. moments.py: what the stepper says at each step.
"""
