"""Getting sequences to one length."""

from minigrad.utils import pad_sequences as pad_sequences
