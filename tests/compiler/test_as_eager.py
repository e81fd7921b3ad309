"""A compiled function that is called again and again keeps giving what an eager one gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import minigrad as mg
from minigrad.engine import tree

pytestmark = pytest.mark.usefixtures("backend")
ROWS = [[1, 2, 3], [0, -1, 2], [np.nan, 1, 2], [np.inf, 1, -np.inf], [900, 0, -900], [4, 5, 6]]
TARGET = np.array([[0.0, 1, 0], [1, 0, 0]])
LOSSES = {
    "where": lambda x: mg.where(x > 0, x * mg.log(x), 0),
    "slice": lambda x: mg.sqrt(x)[1],
    "computed zero": lambda x: mg.sqrt(x) ** 2,
    "product": lambda x: (mg.log(x) @ TARGET.T)[1],
    "max": lambda x: mg.log(x).max(1),
    "second order": mg.grad(lambda x: mg.where(x > 0, mg.sqrt(x), 0).sum()),
    "softmax": lambda x: mg.losses.categorical_crossentropy(TARGET, mg.softmax(x)[::-1]),
    "sigmoid": lambda x: mg.losses.binary_crossentropy(TARGET[:, 1:], mg.sigmoid(x)[:, 1:]),
}


def outcome(function, x):
    try:
        with np.errstate(all="ignore"):
            return np.concatenate([y.numpy().ravel() for y in tree.leaves(function(mg.Tensor(x)))])
    except ValueError:
        return np.array([])


@pytest.mark.parametrize("first", [0, 1], ids=["traced on finite values", "traced on others"])
@pytest.mark.parametrize("name", LOSSES)
def test_gradients_that_are_not_finite(name, first):
    eager = mg.value_and_grad(lambda x: LOSSES[name](x).sum())
    compiled = mg.jit(eager)
    for row in ROWS[first:]:
        x = np.array([row, [3, 1, 0.5]], float)
        assert_allclose(outcome(compiled, x), outcome(eager, x), rtol=1e-9, atol=1e-12)


def test_logits_are_those_from_before_an_assignment():
    z = mg.Variable(np.array([40.0]))

    @mg.jit
    def step():
        p = mg.sigmoid(z)
        z.assign_add(10)
        return mg.losses.binary_crossentropy(np.zeros(1), p)

    assert_allclose([step().item() for _ in range(3)], [40, 50, 60])


def test_probabilities_from_outside_keep_their_own_logits():
    z = mg.Variable(np.array([40.0]))
    p = mg.sigmoid(z)
    loss = mg.jit(lambda: mg.losses.binary_crossentropy(np.zeros(1), p))
    for _ in range(3):
        assert_allclose(loss().item(), 40)
        z.assign_add(10)


@pytest.mark.parametrize("inside", [False, True])
def test_a_graph_from_outside_is_differentiated_at_the_values_that_it_saw(inside):
    w = mg.Variable(np.array([3.0]))
    square = w * w

    @mg.jit
    def slope(x):
        (square * x).sum().backward()
        gradient, w.grad, square.grad = w.grad, None, None
        if inside:
            w.assign_add(1)
        return gradient

    for x in (1.0, 2.0, 3.0):
        assert slope(np.array([x])).item() == 6 * x
        if not inside:
            w.assign_add(1)
