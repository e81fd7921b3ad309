"""`scan` as a Python loop. tests/compiler/test_loops.py has it compiled."""

import numpy as np
import pytest

import minigrad as mg

ROWS = np.arange(6.0).reshape(3, 2)


def add_up(total, x):
    return total + x, total + x


def test_it_gives_the_last_carry_and_every_output():
    total, so_far = mg.scan(add_up, np.zeros(2), ROWS)
    assert total.tolist() == ROWS.sum(0).tolist()
    assert so_far.tolist() == ROWS.cumsum(0).tolist()


def test_in_reverse_each_output_stays_in_its_own_row():
    _, so_far = mg.ops.scan(add_up, np.zeros(2), ROWS, reverse=True)
    assert so_far.tolist() == ROWS[::-1].cumsum(0)[::-1].tolist()


def test_nests_a_length_and_no_outputs():
    def fibonacci(pair, _):
        return {"a": pair["b"], "b": pair["a"] + pair["b"]}, (pair["a"], None)

    last, (numbers, nothing) = mg.scan(fibonacci, {"a": 0, "b": 1}, length=7)
    assert (last["a"].item(), numbers.tolist(), nothing) == (13, [0, 1, 1, 2, 3, 5, 8], None)


def test_derivatives_of_any_order():
    def fifth_power(x):
        return mg.scan(lambda c, _: (c * x, None), np.float64(1), length=5)[0]

    assert mg.grad(mg.grad(mg.grad(fifth_power)))(2.0).item() == 5 * 4 * 3 * 2**2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((add_up, 0.0, ROWS), "keep the shapes"),
        ((add_up, 0.0, [1.0, 2.0]), "np.array"),
        ((add_up, 0.0), "number of turns"),
        ((add_up, 0.0, np.ones(3), 4), "number of turns"),
        ((add_up, 0.0, np.ones(0)), "at least 1"),
        ((lambda c, x: c + x, 0.0, np.ones(3)), "a pair"),
        ((np.ones(3), 0.0, add_up), "a function"),
        ((add_up, 0.0, np.ones(3), None, False, 0), "unroll"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mg.scan(*arguments)
