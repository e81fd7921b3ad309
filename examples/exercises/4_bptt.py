"""Exercise 4: write backpropagation through time in NumPy. Run this file to check your work.

The network reads one sequence. For t = 0, 1, ..., it computes

    h[t] = tanh(x[t] @ W + h[t - 1] @ U + b)

where the state before the first step is 0. The loss is the sum of (h - target)**2 / 2. The shapes:

    x (steps, inputs)    h and target (steps, units)
    W (inputs, units)    U (units, units)    b (units,)

A name such as `dW` means the gradient of the loss by W. It has the shape of W.
"""

import checks
import numpy as np


def backward(x, h, target, W, U, b):
    dh, dW, dU, db = np.zeros_like(h), np.zeros_like(W), np.zeros_like(U), np.zeros_like(b)
    for t in reversed(range(len(x))):
        raise NotImplementedError(
            f"Fill in dh[t], starting with the last step, t = {t}. Then go back through the tanh, "
            "add this step's part to dW, dU and db, and keep what goes back to h[t - 1]."
        )
    return dh, dW, dU, db


if __name__ == "__main__":
    checks.run(checks.bptt, backward)
