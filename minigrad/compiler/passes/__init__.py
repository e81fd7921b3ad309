"""Passes from a Program to a better Program, which every back end gains from.

Read pruning.py first. Then rewriting.py, on which hoisting.py, stacking.py and winograd.py stand.
"""
