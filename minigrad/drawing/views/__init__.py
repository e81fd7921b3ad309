"""The views that users call. Read in this order.

1. explain.py: the backward pass as a table.
2. draw.py: `draw`, which chooses among the next three, and `draw_step`.
3. op_graph.py: the ops, with values and gradients.
4. model.py: a model's layers.
5. neurons.py: a small dense network, neuron by neuron.
6. step.py: the inside of one time step.
7. bptt/: backpropagation through time.
"""
