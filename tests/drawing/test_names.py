"""A name is only a label: whatever things are called, every number stays the same."""

import re

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers

NAMES = ["x", "h", "c", "mask", "loss", "losses", "candidate", "forget", "update", "a"]
X = np.random.default_rng(0).normal(size=(2, 4, 3))


def by_hand(name, steps=4):
    """A gated loop with two states, a running total and a head. `name(i)` names each thing."""
    values = np.random.default_rng(1).normal(size=(4, 3, 3))
    w, u, g, v = (mg.Variable(value, name=name(i)) for i, value in enumerate(values))
    x = mg.Tensor(X, requires_grad=True, name=name(4))
    h, c, total = mg.Tensor(np.ones((2, 3)), True, name(5)), np.zeros((2, 3)), 0
    for t in range(steps):
        with mg.scope(name(6), t=t):
            z = mg.sigmoid(h @ g).named(name(7))
            c = (z * c + x[:, t].named(name(8)) @ w).named(name(9))
            real = mg.Tensor(np.array([[True], [t < 2]]), name=name(10))
            h = mg.where(real, mg.tanh(c + h @ u), h).named(name(11))
            total = (total + ((h @ v).named(name(12)) ** 2).sum()).named(name(13))
    return total


def one_step(name):
    return by_hand(name, steps=1)


def one_answer(name):
    """The head's output happens to be as wide as the sequence is long."""
    h = layers.GRU(2, return_sequences=True, name=name(0))(X)
    with mg.scope(name(1)):
        errors = layers.Dense(4, name=name(2))(h.reshape(2, -1)) ** 2
        return errors.named(name(3)).mean()


def stacked(name):
    """Masked layers, of which the second reads backwards."""
    x = layers.Embedding(4, 3, mask_zero=True, name=name(0))(np.array([[1, 2, 3], [3, 1, 0]]))
    x = layers.LSTM(2, return_sequences=True, name=name(1))(x)
    x = layers.LSTM(2, return_sequences=True, go_backwards=True, name=name(2))(x)
    y = layers.Dense(2, name=name(3))(x)
    return mg.losses.MeanSquaredError()(np.ones(y.shape), y)


def numbers(make, name):
    mg.random.seed(0)
    loss, found = make(name), []
    for flow in mg.time_gradients(loss).values():
        for value in (*vars(flow).values(), flow.gate_means(), flow.norms(), flow.shares.fractions):
            if isinstance(value, dict):
                found.append([np.array(x).tolist() for x in value.values()])
            elif isinstance(value, np.ndarray):
                found.append(value.tolist())
    for picture in (mg.draw_bptt(loss, detail="full"), mg.draw_step(loss, 0, fold="op")):
        labels = re.sub(r'\b(?!label)\w+=("[^"]*"|[\w.]+)', "", picture.graph.source)
        found.append(re.findall(r"−?\d+\.\d+|−?\d+%", labels))
    return found


@pytest.mark.parametrize("make", [by_hand, one_step, one_answer, stacked])
def test_renaming_changes_no_number(make):
    wanted = numbers(make, lambda i: f"thing_{chr(97 + i)}")
    for name in NAMES:
        assert numbers(make, lambda i, name=name: name) == wanted, f"all named {name}"
    assert numbers(make, lambda i: NAMES[i % len(NAMES)]) == wanted


def test_a_users_op_is_not_taken_for_ours_of_the_same_name():
    double = mg.primitive("negative", lambda x: 2 * x, lambda g, y, x: 2 * g)
    assert "L = negative(w)" in mg.explain(double(mg.Variable(1.0, name="w")))
