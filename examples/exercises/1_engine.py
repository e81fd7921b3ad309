"""Exercise 1: write a small engine. Run this file to check your work.

A Value is one number that remembers how it was computed. `slopes` lists each input of its op, with
the derivative of the op by that input. Addition is done for you. Write the other three methods.
"""

import math  # noqa: F401  (for tanh)

import checks


class Value:
    def __init__(self, data, slopes=()):
        self.data = data
        self.slopes = slopes  # pairs (input, d self / d input)
        self.grad = 0.0

    def __add__(self, other):
        return Value(self.data + other.data, [(self, 1.0), (other, 1.0)])

    def backward(self):
        """Set `grad` to d self / d value, in every Value that this one was computed from."""
        raise NotImplementedError(
            "List the Values behind this one, each once, and each after all its inputs. Set "
            "self.grad to 1. Then go through the list from its end, and let each Value add its "
            "grad times the slope to each of its inputs."
        )

    def __mul__(self, other):
        raise NotImplementedError("Follow __add__. What is the slope of a * b by a? And by b?")

    def tanh(self):
        raise NotImplementedError("Use math.tanh. Its slope can be written with its own result.")


if __name__ == "__main__":
    checks.run(checks.engine, Value)
