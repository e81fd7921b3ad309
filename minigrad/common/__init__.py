"""What layers, losses, optimizers and models all stand on. Each file can be read alone.

- watched.py: objects whose attributes compiled code follows. settings.py checks them at every
  assignment, with the checks of checks.py. strict.py refuses a misspelt one.
- configurable.py: objects that can be saved as their arguments. lookup.py finds them by name,
  and registry.py holds the names of users' own classes.
- parts.py: the layers, weights and metrics that an object holds.
- ownership.py: whether a piece of code is minigrad's own.
- dry_run.py: running layers on zeros, to learn their shapes. budget.py limits that for files.
- masks.py: which steps of a Tensor are real, and which are padding.
- out_of_scope.py: the errors for the parts of Keras and TensorFlow that are left out.
- transfer.py: the textbook's activation functions, such as step and sign.
- circuits.py: what a classical network tells a picture about itself.
- names.py: the default names of layers.
- tables.py, labels.py: users' data as arrays of numbers, and their labels as class numbers.
  rows.py reads such data a block at a time.
- progress.py: the progress bar. atomic.py: writing files safely.
"""
