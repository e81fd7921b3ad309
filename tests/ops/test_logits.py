"""A confidently wrong probability keeps its loss and its gradient, however it is rearranged."""

import numpy as np
import pytest

import minigrad as mg

Z = np.array([[[50.0, 0.0], [1.0, 2.0]]], "float32")


@pytest.mark.parametrize(
    "first_row",
    [
        lambda p: p[:, 0],
        lambda p: p.reshape(2, 2)[:1],
        lambda p: p[0][np.array([0])],
        lambda p: p.transpose(1, 0, 2)[0],
        lambda p: p[0].T.T[:1],
        lambda p: mg.stack([p[:, 0, 0], p[:, 0, 1]], -1),
        lambda p: mg.concatenate([p[0], p[0]])[2:3].astype(float),
    ],
)
def test_logits_follow_their_probabilities(first_row):
    def loss(z):
        return mg.losses.SparseCategoricalCrossentropy()([1], first_row(mg.softmax(z)))

    for way in (mg.value_and_grad(loss), mg.jit(mg.value_and_grad(loss))):
        value, slope = way(Z)
        assert value.item() == pytest.approx(50)
        np.testing.assert_allclose(slope, [[[1, -1], [0, 0]]], atol=1e-6)
    assert loss(mg.Tensor(Z)).item() == pytest.approx(50)  # with no graph


def test_the_logits_are_those_that_the_probabilities_came_from():
    z = mg.Variable([[40.0]])
    p = mg.sigmoid(z)[:]
    mg.losses.BinaryCrossentropy()([[0]], p)
    z.assign([[0.0]])
    loss = mg.losses.BinaryCrossentropy()([[0]], p)
    loss.backward()
    assert (loss.item(), z.grad.item()) == (40, 1)
