"""Exercise 5: write a recurrent cell, the simplified GRU. Run this file to check your work.

    update    = sigmoid(x @ Wu + h @ Uu + bu)
    candidate = tanh(x @ Wc + h @ Uc + bc)
    new h     = update * candidate + (1 - update) * h

Write only this forward step, with Tensor ops such as `mg.sigmoid`. The engine derives the backward
pass, and `layers.RNN(Cell(8))` supplies the loop over time.
"""

import checks

import minigrad as mg


class Cell(mg.Layer):
    def __init__(self, units, **kwargs):
        super().__init__(**kwargs)
        self.state_size = units

    def build(self, input_shape):
        inputs, units = input_shape[-1], self.state_size
        self.Wu, self.Wc = (self.add_weight((inputs, units), name=n) for n in ("Wu", "Wc"))
        self.Uu, self.Uc = (self.add_weight((units, units), name=n) for n in ("Uu", "Uc"))
        self.bu, self.bc = (self.add_weight((units,), "zeros", name=n) for n in ("bu", "bc"))

    def call(self, x, states):
        """x is (rows, inputs), and states[0] is h, (rows, units)."""
        raise NotImplementedError(
            "Compute the new h. Return it twice, as the output and as the list of new states: "
            "return h, [h]"
        )


if __name__ == "__main__":
    checks.run(checks.cell, Cell)
