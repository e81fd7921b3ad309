"""The calls of a wired model."""
