"""Passes from a Program to a better Program, which every back end gains from.

Read pruning.py, and then stacking.py.
"""
