"""How a model learns: `compile`, `fit`, `evaluate` and `predict`.

Read in this order:

- one_batch.py: `compile`, and one step of training, testing or predicting.
- objective.py: the losses and metrics, matched to the model's outputs.
- trainer.py: `fit`, `evaluate` and `predict`, which set up a loop.
- loops.py: the loops over epochs and over batches.
- runner.py: running the steps, compiled if that is safe, and undoing one that fails.
- sources.py, data.py and classes.py: from what the user gives to batches of numbers.
- text.py: turning strings into numbers before the step, so that the step compiles.
- interrupt.py: holding Ctrl-C back until a step has ended.
"""
