"""Symbolic tensors."""
