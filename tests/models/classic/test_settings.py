"""Every public attribute of a fitted network, when assigned, takes effect or raises."""

import copy
import pickle
import warnings

import numpy as np
import pytest
from sklearn.base import clone

from minigrad import models

RANDOM = np.random.default_rng(0)
BITS = np.unique(RANDOM.integers(2, size=(24, 6)), axis=0)
LABELS = np.array(["a", "b"])[BITS[:, 0] ^ BITS[:, 1] * BITS[:, 2]]
PROBES = np.indices([2] * 6).reshape(6, -1).T
SEEDED = {"max_epochs": 3, "shuffle": True, "random_state": 0}
NETWORKS = [
    models.Neuron(np.arange(6.0) - 2, activation="tanh"),
    models.StochasticNeuron(np.arange(6.0) - 2, random_state=0),
    models.McCullochPitts(),
    models.RecurrentMcCullochPitts(list("abcdef"), {"m": (1, ["a", "m"], ["b"])}),
    models.Hebb(),
    models.Perceptron(**SEEDED),
    models.Adaline(0.01, **SEEDED),
    models.ContinuousPerceptron(0.5, **SEEDED),
    models.MinimumDistanceClassifier(),
    models.GaussianBayesClassifier(),
    models.Maxnet(),
    models.MexicanHat(),
    models.HammingNet(),
    models.LVQ(2, **SEEDED),
    models.Counterpropagation(5, **SEEDED),
    models.ART1(),
    models.Hopfield(shuffle=True, random_state=0),
    models.BoltzmannMachine(max_epochs=3, chains=20, random_state=0),
]
# fmt: off
OTHER = {
    "weights": np.ones(6), "threshold": 1.5, "activation": "relu", "slope": 3.0, "temperature": 9.0,
    "random_state": 1, "inputs": list("bacdef"), "cells": {"m": (2, ["a", "c"])}, "start": ["m"],
    "learning_rate": 0.02, "max_epochs": 1, "sign_zero": -1, "targets": "binary", "shuffle": False,
    "max_error": 5.0, "batch": True, "task": "regression", "priors": [0.9, 0.1], "smoothing": 0.5,
    "covariance": "shared", "epsilon": 0.01, "max_iter": 1, "inner_radius": 0, "outer_radius": 3,
    "excitation": 0.9, "inhibition": -0.1, "maximum": 0.2, "iterations": 1, "distance": "dot",
    "prototypes_per_class": 3, "units": 3, "output_rate": 0.7, "vigilance": 0.9, "L": 5.0,
    "max_clusters": 2, "synchronous": True, "hidden_units": 2, "chains": 7,
}
# fmt: on
# These tell what happened in `fit`, and nothing is computed from them.
RECORDS = {"steps_", "errors_", "converged_", "n_iter_", "labels_"}


def fitted(net):
    return net.fit(BITS, LABELS) if hasattr(net, "fit") else net


def answers(net):
    x = PROBES * np.arange(1, 7) if isinstance(net, models.Maxnet) else PROBES
    names = ["predict", "decision_function", "transform", "score"]
    names = names if isinstance(net, models.BoltzmannMachine) else names[:-1]
    return [np.asarray(getattr(net, name)(x)).tolist() for name in names if hasattr(net, name)]


def work(net):
    """All that a user sees of a new fit, and of its use."""
    try:
        return str(getattr(fitted(net), "steps_", "")), answers(net), str(net.steps_)
    except (ValueError, TypeError) as error:
        return str(error)


@pytest.fixture(params=NETWORKS, ids=lambda net: type(net).__name__)
def net(request):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", models.ConvergenceWarning)
        yield fitted(clone(request.param))


def test_a_setting_acts_as_if_the_constructor_had_been_given_it(net):
    before = work(copy.deepcopy(net))
    assert not isinstance(before, str)
    for name in net.get_params():
        changed = copy.deepcopy(net)
        setattr(changed, name, OTHER[name])
        made = type(net)(**net.get_params() | {name: OTHER[name]})
        twins = [clone(changed), pickle.loads(pickle.dumps(changed)), changed]
        assert [work(twin) for twin in twins] == [work(made)] * 3, name
        assert work(made) != before, name


def test_a_setting_that_makes_no_sense_is_named_at_the_next_use(net):
    for name in net.get_params().keys() - {"weights", "inputs", "cells", "start", "priors"}:
        if name != "random_state":  # which NumPy checks
            with pytest.raises(ValueError, match=name):
                answers(copy.deepcopy(net).set_params(**{name: "nonsense"}))


def spoiled(value):
    if isinstance(value, np.ndarray):
        return np.roll(value, 1, 0) if value.dtype.kind != "f" else 2 * np.roll(value, 1) + 1
    if isinstance(value, dict):
        return dict.fromkeys(value, models.McCullochPittsCell(99))
    if isinstance(value, list):
        return value[::-1]
    return (1,) if value is None else not value if isinstance(value, bool) else value + 1


def test_what_was_learned_takes_effect_or_raises(net):
    before = answers(copy.deepcopy(net))
    names = {name for name in dir(net) if name.endswith("_") and not name.startswith("_")}
    if not hasattr(net, "weights") and not hasattr(net, "transform"):  # those learn nothing
        for name in names - RECORDS:
            changed = copy.deepcopy(net)
            try:
                setattr(changed, name, spoiled(getattr(net, name)))
                assert answers(changed) != before, name
            except (AttributeError, ValueError):
                pass


def test_a_new_seed_is_used_without_a_new_fit():
    x = np.zeros((50, 1))
    used = models.StochasticNeuron([1], random_state=0)
    used.predict(x)
    used.random_state = 5
    assert (used.predict(x) == models.StochasticNeuron([1], random_state=5).predict(x)).all()


def test_a_boltzmann_machine_keeps_its_units_until_the_next_fit():
    net = models.BoltzmannMachine(1, max_epochs=2).fit(BITS)
    patterns, p = net.distribution()
    net.hidden_units = 3
    np.testing.assert_array_equal(net.distribution()[1], p)
    assert net.sample(2, sweeps=1).shape == (2, patterns.shape[1])
