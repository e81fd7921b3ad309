"""No network holds a number for every pair of a row and a unit, or of two features, needlessly."""

import tracemalloc

import numpy as np
import pytest

from minigrad import models

RANDOM = np.random.default_rng(0)
BITS = np.indices([2] * 10).reshape(10, -1).T


def megabytes(job):
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("net", "y"),
    [
        (models.LVQ(400, max_epochs=1), BITS[:, 0]),
        (models.Counterpropagation(1024, max_epochs=1, task="classification"), np.arange(1024)),
        (models.McCullochPitts(), BITS.any(1)),
        (models.HammingNet(), None),
    ],
    ids=["LVQ", "Counterpropagation", "McCullochPitts", "HammingNet"],
)
def test_many_rows_against_many_units(net, y):
    x = np.tile(BITS, (10, 1))
    few = net.fit(BITS, y).predict(BITS)
    assert megabytes(lambda: np.testing.assert_array_equal(net.predict(x), np.tile(few, 10))) < 45


def test_naive_bayes_needs_no_matrix_of_features():
    x, net = RANDOM.random((20, 3000)), models.GaussianBayesClassifier(covariance="diagonal")
    assert megabytes(lambda: net.fit(x, np.arange(20) % 4).predict(x)) < 10  # one matrix is 72


def test_a_neuron_counts_the_steps_that_it_does_not_keep():
    net = models.Neuron([1])
    net.predict(np.zeros((50_000, 1)))
    assert (len(net.steps_), net.steps_.left_out) == (1000, 49_000)
