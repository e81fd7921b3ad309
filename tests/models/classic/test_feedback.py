import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from minigrad import models

W, B = np.array([[0, 1.5, -1], [1.5, 0, 0.5], [-1, 0.5, 0]]), np.array([-0.5, 0.2, 0.3])


@pytest.mark.parametrize("low", [0, -1])
@pytest.mark.parametrize("options", [{}, {"shuffle": True}, {"synchronous": True}])
def test_hopfield_recalls_from_noise(low, options):
    random = np.random.default_rng(0)
    patterns = random.choice([low, 1], (5, 120))
    noisy = np.where(random.random(patterns.shape) < 0.15, low + 1 - patterns, patterns)
    net = models.Hopfield(**options).fit(patterns)
    assert_array_equal(net.predict(noisy), patterns)
    assert net.score(noisy, patterns) == net.score(patterns) == 1


def test_hopfield_energy_never_rises():
    random = np.random.default_rng(1)
    net = models.Hopfield(shuffle=True).fit(random.choice([-1, 1], (12, 40)))
    for probe in random.choice([-1, 1], (10, 40)):
        net.predict(probe)
        energies = [-0.5 * step["state"] @ net.weights_ @ step["state"] for step in net.steps_]
        assert len(energies) > 1 and (np.diff(energies) < 0).all()
        assert_allclose([step["energy"] for step in net.steps_], energies)
        assert net.energy(probe) == energies[0]


def test_hopfield_fills_in_unknowns_and_reports_oscillation():
    assert_array_equal(
        models.Hopfield().fit([[1, -1, 1, -1]]).predict([1, 0, 0, 0]), [1, -1, 1, -1]
    )
    with pytest.warns(models.ConvergenceWarning, match="oscillating"):
        models.Hopfield(synchronous=True).set_weights([[0, -1], [-1, 0]]).predict([1, 1])
    with pytest.raises(ValueError, match="symmetric"):
        models.Hopfield().set_weights([[0, 1], [2, 0]])


@pytest.mark.parametrize("hidden", [0, 1])
@pytest.mark.parametrize("T", [0.5, 2])
def test_a_boltzmann_machine_samples_its_exact_distribution(hidden, T):
    states = map(np.array, itertools.product([0, 1], repeat=3))
    exact = np.array([np.exp((s @ np.triu(W) @ s + B @ s) / T) for s in states])
    exact = (exact / exact.sum()).reshape(-1, 2**hidden).sum(1)
    net = models.BoltzmannMachine(hidden, T).set_weights(W, B)
    patterns, p = net.distribution()
    assert_allclose(p, exact)
    seen = (net.sample(20_000, sweeps=30)[:, None] == patterns).all(-1).mean(0)
    assert_allclose(seen, exact, atol=0.012)


def test_a_boltzmann_machine_learns_the_weights_that_made_its_data():
    data = models.BoltzmannMachine().set_weights(W, B).sample(20_000, sweeps=20)
    net = models.BoltzmannMachine().fit(data)
    assert_allclose(net.weights_, W, atol=0.2)
    assert_allclose(net.biases_, B, atol=0.2)


def test_hidden_units_learn_xor_and_complete_it():
    xor = np.array([[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]])
    assert models.BoltzmannMachine().fit(xor).score(xor) == pytest.approx(np.log(1 / 8), abs=0.02)
    net = models.BoltzmannMachine(hidden_units=4).fit(xor)
    assert net.score(xor) > np.log(1 / 5)
    questions = np.tile(np.where([True, True, False], xor, np.nan), (25, 1))
    assert (net.predict(questions) == np.tile(xor, (25, 1))).all(1).mean() > 0.9
