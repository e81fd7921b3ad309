"""Exercise 2: write the rules of three ops. Run this file to check your work.

A rule takes `g`, the gradient of the loss at the op's result; that result, `y`; and the op's
inputs. It returns the gradient at one input, in that input's shape. All are NumPy arrays.
`mg.primitive` joins a function and its rules into an op that works like any of minigrad's own.
"""

import checks
import numpy as np

import minigrad as mg


def bell_by_x(g, y, x):
    """y = exp(-x * x), element by element."""
    raise NotImplementedError("Multiply g by the slope. The slope is shortest if you use y.")


def ratio_by_a(g, y, a, b):
    """y = a / b, element by element."""
    raise NotImplementedError("Treat b as a constant.")


def ratio_by_b(g, y, a, b):
    raise NotImplementedError("Treat a as a constant, and write a / b as a * b**-1.")


def product_by_matrix(g, y, matrix, vector):
    """y[i] = the sum over j of matrix[i, j] * vector[j]."""
    raise NotImplementedError("matrix[i, j] affects only y[i]. By how much? Try np.outer.")


def product_by_vector(g, y, matrix, vector):
    raise NotImplementedError("vector[j] affects every y[i], so its gradient is a sum over i.")


bell = mg.primitive("bell", lambda x: np.exp(-x * x), bell_by_x)
ratio = mg.primitive("ratio", np.divide, ratio_by_a, ratio_by_b)
product = mg.primitive("product", np.dot, product_by_matrix, product_by_vector)

if __name__ == "__main__":
    checks.run(checks.rules, bell, ratio, product)
