"""Keras' other address for `utils.pad_sequences`, which most tutorials on text use."""

from . import sequence as sequence
