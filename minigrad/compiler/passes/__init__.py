"""Passes from a Program to a better Program, which every back end gains from.

Read pruning.py first. Then rewriting.py, on which the others stand: hoisting.py, stacking.py,
winograd.py and recomputing.py.
"""
