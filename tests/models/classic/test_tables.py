"""Every method of every network reads frames by name, and never uses a value that is missing."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from minigrad import models

BITS = pd.DataFrame([[1, 0, 0], [1, 1, 0], [0, 0, 1], [0, 1, 1], [1, 0, 0]], columns=list("pqr"))
LABELS = list("aabba")
NETWORKS = [
    models.Neuron([1, 2, -3], activation="linear"),
    models.StochasticNeuron([1, 2, -3], random_state=0),
    models.McCullochPitts(),
    models.RecurrentMcCullochPitts(list("pqr"), {"m": (1, ["p"], ["q"])}),
    models.Hebb(),
    models.Perceptron(),
    models.Adaline(max_epochs=5),
    models.ContinuousPerceptron(max_epochs=5),
    models.MinimumDistanceClassifier(),
    models.GaussianBayesClassifier(smoothing=0.1),
    models.Maxnet(),
    models.MexicanHat(),
    models.HammingNet(),
    models.LVQ(),
    models.Counterpropagation(random_state=0),
    models.ART1(),
    models.Hopfield(),
    models.BoltzmannMachine(max_epochs=3, random_state=0),
]
METHODS = "predict predict_proba decision_function transform probability log_likelihoods matches"
CALLS = [
    pytest.param(net, name, id=f"{type(net).__name__}.{name}")
    for net in NETWORKS
    for name in [*METHODS.split(), "energy", "score"]
    if hasattr(net, name)
]


def called(net, name, x):
    net = clone(net).fit(BITS, LABELS) if hasattr(net, "fit") else net
    labelled = name == "score" and hasattr(net, "classes_")
    return getattr(net, name)(x, *([LABELS] if labelled else []))


def test_every_network_is_listed():
    kinds = [getattr(models, name) for name in models.classic.__all__]
    assert {kind for kind in kinds if hasattr(kind, "predict")} == set(map(type, NETWORKS))


@pytest.mark.parametrize(("net", "name"), CALLS)
def test_columns_are_read_by_name_and_of_any_numeric_type(net, name):
    mixed = BITS.astype({"p": "Int64", "q": "boolean", "r": object})[["r", "p", "q"]]
    wanted = called(net, name, BITS.to_numpy())
    assert_array_equal(called(net, name, mixed), wanted)
    assert_array_equal(called(net, name, np.ma.array(BITS.to_numpy(), mask=False)), wanted)
    with pytest.raises(ValueError, match="other"):
        called(net, name, BITS.rename(columns={"q": "other"}))
    with pytest.raises(TypeError, match="'q'"):
        called(net, name, BITS.assign(q="yes"))


@pytest.mark.parametrize(("net", "name"), CALLS)
def test_missing_values_are_refused_or_filled_in(net, name):
    nullable = BITS.astype("Int64")
    nullable.iloc[3, 1] = pd.NA
    masked = np.ma.array(BITS.to_numpy(), mask=nullable.isna().to_numpy())
    for x in (nullable, masked):
        if isinstance(net, models.BoltzmannMachine) and name == "predict":
            with_nan = nullable.to_numpy(float, na_value=np.nan)
            assert_array_equal(called(net, name, x), called(net, name, with_nan))
        else:
            with pytest.raises(ValueError, match=r"row 3, column 'q'.*masked value or pd\.NA"):
                called(net, name, x)
        if hasattr(net, "fit"):
            with pytest.raises(ValueError, match="row 3"):
                clone(net).fit(x, LABELS)


@pytest.mark.parametrize("kind", [models.Perceptron, models.Adaline, models.Counterpropagation])
@pytest.mark.parametrize(
    "y",
    [
        np.ma.masked_equal([0, 1, -9, 1, 0], -9),
        pd.Series([0, 1, None, 1, 0], dtype="Int64"),
        pd.Series([True, False, None, True, True], dtype="boolean"),
        pd.Series(["a", "b", None, "a", "b"], dtype="string"),
        ["a", "b", pd.NA, "a", "b"],
    ],
)
def test_a_missing_label_is_refused(kind, y):
    with pytest.raises(ValueError, match="missing"):
        kind().fit(BITS, y)
    with pytest.raises(ValueError, match="missing"):
        kind().fit(BITS, LABELS).score(BITS, y)


def test_quantities_are_read_by_name_too():
    y = pd.DataFrame({"u": BITS.p * 2.5, "v": BITS.q - 7.0})
    net = models.Adaline().fit(BITS, y)
    assert net.score(BITS, y[["v", "u"]]) == pytest.approx(1)
    with pytest.raises(ValueError, match="masked"):
        net.score(BITS, np.ma.masked_equal(y.to_numpy(), -7))
    with pytest.raises(ValueError, match="5 rows"):
        net.score(BITS, y.to_numpy().T)


def test_one_row_of_a_frame_is_read_by_name():
    net = models.Hopfield().fit(BITS[:1])
    assert_array_equal(net.predict(BITS.iloc[0][["r", "q", "p"]]), [1, 0, 0])


def test_starting_weights_are_read_by_name():
    start, options = BITS.iloc[[0, 2]], {"prototype_labels": ["a", "b"]}
    wanted = models.LVQ().fit(BITS, LABELS, start.to_numpy(), **options).prototypes_
    got = models.LVQ().fit(BITS, LABELS, start[["q", "r", "p"]], **options).prototypes_
    assert_allclose(got, wanted)
    hebb = models.Hebb().fit(BITS, LABELS, coef_init=pd.Series({"r": 30, "p": 10, "q": 20}))
    assert_allclose(hebb.coef_, [[10 - 3, 20, 30 + 2]])


def test_bayes_rule_refuses_what_is_missing():
    with pytest.raises(ValueError, match="masked"):
        models.bayes_rule([0.5, 0.5], np.ma.masked_equal([0.1, 9], 9))
    with pytest.raises(ValueError, match="nan"):
        models.bayes_rule([0.5, 0.5], [0.1, np.nan])
