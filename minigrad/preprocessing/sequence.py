"""Getting sequences to one length."""

from ..utils import pad_sequences as pad_sequences
