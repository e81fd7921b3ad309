"""Under `jit` a view refuses, since later calls would repeat the first call's numbers."""

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers, plots

X = np.ones((1, 3, 2), "float32")


def refuses(function):
    with pytest.raises(TypeError, match="compiled function"):
        mg.jit(function)(X)


@pytest.mark.parametrize("made_inside", [True, False])
@pytest.mark.parametrize(
    "view",
    [
        *(mg.time_gradients, mg.explain, mg.draw, mg.draw_bptt, mg.draw_step),
        *(plots.gradient_by_step, plots.gradient_by_depth, plots.heat_map),
    ],
)
def test_views_of_a_loss(view, made_inside):
    gru = layers.GRU(2)
    loss = gru(X).sum()
    refuses(lambda x: view(gru(x).sum() if made_inside else loss))


def test_views_of_a_model():
    dense = mg.Sequential([mg.Input((2,)), layers.Dense(1)])
    conv = mg.Sequential([mg.Input((3, 2, 1)), layers.Conv2D(2, 2)])
    refuses(lambda x: mg.draw(dense, neurons=True))
    refuses(lambda x: mg.draw(dense, x[0, 0], 1))
    refuses(lambda x: plots.filters(conv.layers[-1]))
    refuses(lambda x: plots.feature_maps(conv, X[0]))
    refuses(lambda x: plots.decision_boundary(dense, np.eye(2), [0, 1]))
    refuses(lambda x: plots.decision_boundary(lambda p: dense(p), np.eye(2), [0, 1]))
