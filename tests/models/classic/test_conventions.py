import enum
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import base, datasets, model_selection, pipeline, preprocessing

from minigrad import models
from minigrad.steps import Steps

X, CODES = datasets.make_blobs(60, centers=10 * np.eye(3) - 5, random_state=0)
SIGNS = np.sign(X)
Colour = enum.Enum("Colour", "red green blue")


@pytest.fixture(
    params=[
        models.Hebb(),
        models.Perceptron(),
        models.ContinuousPerceptron(max_epochs=3),
        models.Adaline(max_epochs=3),
        models.MinimumDistanceClassifier(),
        models.GaussianBayesClassifier(),
        models.LVQ(max_epochs=2),
        models.Counterpropagation(max_epochs=2),
        models.HammingNet(),
        models.McCullochPitts(),
    ],
    ids=lambda net: type(net).__name__,
)
def net(request):
    return base.clone(request.param)


def test_pipelines_and_cross_validation(net):
    steps = pipeline.make_pipeline(preprocessing.FunctionTransformer(np.sign), net)
    assert base.is_classifier(steps)
    names = np.array(["a", "b", "c"])[CODES]
    assert model_selection.cross_val_score(steps, X, names, cv=3).min() == 1
    assert model_selection.cross_val_score(steps, X, CODES == 1, cv=3, scoring="roc_auc").min() == 1


def test_grid_search():
    moons = datasets.make_circles(120, noise=0.03, factor=0.4, random_state=0)
    steps = pipeline.make_pipeline(preprocessing.StandardScaler(), models.LVQ(max_epochs=3))
    search = model_selection.GridSearchCV(steps, {"lvq__prototypes_per_class": [1, 8]}, cv=3)
    assert search.fit(*moons).best_params_ == {"lvq__prototypes_per_class": 8}


@pytest.mark.parametrize(
    "names",
    [
        ["z", "y", "x"],
        [7, -2, 30],
        [0.5, 1.5, 2.5],
        [None, 1, "1"],
        list(Colour),
        [(0, 1), (1, 0), (2, 2)],
    ],
)
def test_labels_of_any_type(net, names):
    y = [names[code] for code in CODES]
    if isinstance(names[0], float) and isinstance(net, models.Adaline | models.Counterpropagation):
        assert net.fit(SIGNS, y).score(SIGNS, y) > 0.95  # these two take fractions as quantities
    else:
        assert net.fit(SIGNS, y).predict(SIGNS).tolist() == y
        assert net.score(SIGNS, y) == 1


def test_frames_pickles_and_untouched_data(net):
    frame = pd.DataFrame(SIGNS).astype({0: int})
    net.fit(frame, pd.Series(CODES).astype("category"))
    copy = pickle.loads(pickle.dumps(net))
    assert str(copy.steps_) == str(net.steps_) and len(net.steps_) > 0
    assert_array_equal(copy.predict(frame), CODES)
    assert_array_equal(frame, np.sign(X))


def test_mistakes_are_named(net):
    with pytest.raises(models.NotFittedError):
        net.predict(SIGNS)
    with pytest.raises(ValueError, match="no setting"):
        net.set_params(rate=1)
    for x, y, message in [
        (SIGNS[0], CODES, "shape"),
        (SIGNS[:0], CODES[:0], "shape"),
        (SIGNS * np.nan, CODES, "NaN or infinity in row 0"),
        (SIGNS, CODES[1:], "one label for each"),
    ]:
        with pytest.raises(ValueError, match=f"{type(net).__name__} .*{message}"):
            net.fit(x, y)
    with pytest.raises(ValueError, match="expects 3 features"):
        net.fit(SIGNS, CODES).predict(SIGNS[:, :2])


def test_scikit_learn_is_not_imported():
    code = (
        "import sys; from minigrad import models;"
        "models.Perceptron().fit([[0], [1]], [0, 1]).score([[0]], [0]);"
        "sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_wide_steps_are_capped_by_their_numbers():
    steps = Steps()
    for _ in range(30):
        steps.record(w=np.zeros(100_000))
    assert (len(steps), steps.left_out) == (10, 20)
    assert len(str(steps)) < 500
