"""Keras-like layers, imported as `minigrad.layers`."""
