"""The calls that lead from a functional model's inputs to its outputs.

graph.py finds those calls and makes them again. matching.py fits the data to the inputs.
"""
