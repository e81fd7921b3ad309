"""Exercise 3: write a Dense layer's backward pass in NumPy. Run this file to check your work.

The layer computes z = x @ W + b, and then y = tanh(z). The shapes are:

    x (rows, inputs)    W (inputs, units)    b (units,)    z and y (rows, units)

A name such as `dy` means the gradient of the loss by y. It has the shape of y.
"""

import checks


def backward(x, W, b, y, dy):
    """Replace each None, from the top. The check tells you how far you have come."""
    dz = None
    dW = None
    db = None
    dx = None
    return dz, dW, db, dx


if __name__ == "__main__":
    checks.run(checks.dense, backward)
