"""The functional API: calling layers on symbolic tensors, to wire up a model. Read in this order.

1. inputs.py: `Input` makes the first symbolic tensor.
2. symbolic.py: each call on a symbolic tensor is noted as a Node, and gives new symbolic tensors.
3. operation.py: the layer that stands for an op, such as `x + y`.
"""
