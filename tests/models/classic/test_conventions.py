import enum
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import base, datasets, exceptions, model_selection, pipeline, preprocessing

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
        models.Adaline(max_epochs=3, task="classification"),
        models.MinimumDistanceClassifier(),
        models.GaussianBayesClassifier(),
        models.LVQ(max_epochs=2),
        models.Counterpropagation(max_epochs=2, task="classification"),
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
    with pytest.raises(models.NotFittedError, match="not fitted"):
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


def test_scikit_learn_catches_our_error_also_from_another_process(net):
    with pytest.raises(exceptions.NotFittedError) as caught:
        net.predict(SIGNS)
    sent = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(sent, exceptions.NotFittedError) and isinstance(sent, models.NotFittedError)
    assert str(sent) == str(caught.value)


def test_a_fit_that_fails_leaves_nothing_to_predict_with(net):
    with pytest.raises(ValueError, match="one label"):
        net.fit(SIGNS, CODES).fit(SIGNS[:, ::-1], CODES[1:])
    with pytest.raises(models.NotFittedError):
        net.predict(SIGNS)


@pytest.mark.parametrize("kind", [models.Adaline, models.Counterpropagation])
class TestTask:
    x = np.arange(12.0)[:, None] / 11

    @pytest.mark.parametrize("y", [3 * np.arange(12), np.arange(12.0) // 2])
    def test_whole_numbers_need_it_to_be_said(self, kind, y):
        with pytest.raises(ValueError, match="task='classification' or task='regression'"):
            kind().fit(self.x, y)
        assert set(kind(task="classification").fit(self.x, y).predict(self.x + 0.03)) <= set(y)
        assert kind(task="regression").fit(self.x, y).target_shape_ == ()

    def test_repeated_whole_numbers_are_classes_with_a_warning(self, kind):
        with pytest.warns(UserWarning, match="takes them for classes"):
            assert kind().fit(self.x, np.arange(12) // 4).target_shape_ is None
        assert set(kind().fit(self.x, [2, 7] * 6).predict(self.x)) <= {2, 7}

    def test_whole_quantities_are_fitted(self, kind):
        net = kind(task="regression").fit(self.x, 3 * np.arange(12))
        assert net.predict([[0.5]]) == pytest.approx(16.5, abs=2)
        assert net.score(self.x, 3 * np.arange(12)) > 0.98

    @pytest.mark.parametrize(
        ("y", "regresses"),
        [
            ([0, 1] * 6, False),
            ([-1.0, 1.0] * 6, False),
            (list("abc") * 4, False),
            (pd.Series([4, 5, 6] * 4, dtype="category"), False),
            ([0.5, 2.5] * 6, True),
            (np.eye(12, 2, dtype=int), True),
        ],
    )
    def test_other_targets_leave_no_doubt(self, kind, y, regresses):
        net = kind(max_epochs=2).fit(self.x, y)
        assert (base.is_regressor(net), base.is_classifier(net)) == (regresses, not regresses)

    def test_scikit_learn_knows_it_before_fit(self, kind):
        net = base.clone(kind(task="regression"))
        assert base.is_regressor(net) and not base.is_classifier(net)
        x = np.random.default_rng(0).random((90, 1))
        assert model_selection.cross_val_score(net, x, (40 * x).round().ravel(), cv=3).min() > 0.9


def test_scikit_learn_is_not_imported():
    code = (
        "import sys; from minigrad import models;"
        "models.Perceptron().fit([[0], [1]], [0, 1]).score([[0]], [0]);"
        "hasattr(models.Perceptron(), 'coef_');"
        "sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_wide_steps_are_capped_by_their_numbers():
    steps = Steps()
    for _ in range(30):
        steps.record(w=np.zeros(100_000))
    assert (len(steps), steps.left_out) == (10, 20)
    assert len(str(steps)) < 500
