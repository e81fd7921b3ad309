"""Steps, data sets, frames and class weights, seen through models whose loss is their targets."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers

QUIET = {"verbose": 0}


def still(size=1, loss="mae", activation=None, **options):
    """A model that gives back its input, and never learns."""
    same = layers.Dense(size, activation, kernel_initializer=mg.initializers.Constant(np.eye(size)))
    model = mg.Sequential([mg.Input((size,)), same])
    model.compile(mg.optimizers.SGD(0.0), loss, **options)
    return model


class Numbered(mg.utils.PyDataset):
    """Batch `i` has the target `i`."""

    def __init__(self, length, growth=0):
        super().__init__()
        self.length, self.growth, self.events = length, growth, []

    def __len__(self):
        return self.length

    def __getitem__(self, i):
        assert i < self.length
        self.events.append(i)
        return np.zeros((1, 1)), np.array([i])

    def on_epoch_begin(self):
        self.events.append("(")

    def on_epoch_end(self):
        self.events.append(")")
        self.length += self.growth


def numbered(kind, length):
    """The arguments x, y and batch_size for those batches, in each form."""
    if kind == "arrays":
        return np.zeros((length, 1)), np.arange(length), 1
    data = Numbered(length)
    return data if kind == "dataset" else lambda: map(data.__getitem__, range(length)), None, None


@pytest.mark.parametrize("kind", ["arrays", "dataset", "function"])
def test_training_goes_on_from_the_last_step_and_validation_starts_again(jit, kind):
    model, (x, y, size), held_out = still(jit_compile=jit), numbered(kind, 6), numbered(kind, 7)
    options = {"validation_data": held_out[:2] if size else held_out[0], "validation_steps": 2}
    found = model.fit(x, y, size, 3, 0, shuffle=False, steps_per_epoch=3, **options).history
    assert found == {"loss": [1, 4, 1], "val_loss": [0.5] * 3}


@pytest.mark.parametrize("kind", ["arrays", "dataset", "function"])
def test_an_epoch_has_its_steps_unless_they_are_more_than_all_the_data(kind):
    model, (x, y, size) = still(), numbered(kind, 5)
    found = model.fit(x, y, size, 3, 0, shuffle=False, steps_per_epoch=3).history
    assert found["loss"] == pytest.approx([(0 + 1 + 2) / 3, (3 + 4 + 0) / 3, (1 + 2 + 3) / 3])
    with pytest.warns(UserWarning, match="after 5 of the 7 steps"):
        assert model.fit(x, y, size, 2, 0, steps_per_epoch=7).history["loss"] == [2, 2]
    with pytest.warns(UserWarning, match="after 5 of the 7 steps"):
        assert model.evaluate(x, y, size, steps=7, **QUIET) == 2
    with pytest.warns(UserWarning, match="after 5 of the 7 steps"):
        assert len(model.predict(x, size, steps=7, **QUIET)) == 5


@pytest.mark.parametrize(
    ("growth", "steps", "events"),
    [(1, None, "(0123)(01234)"), (-2, None, "(0123)(01)"), (0, 2, "(01)(23)"), (-2, 2, "(01)(01)")],
)
def test_a_dataset_hears_of_each_epoch_and_may_change_its_length(growth, steps, events):
    data = Numbered(4, growth)
    still().fit(data, epochs=2, steps_per_epoch=steps, shuffle=False, **QUIET)
    assert "".join(map(str, data.events)) == events


def test_an_endless_dataset_needs_steps():
    class Endless(Numbered):
        num_batches = None

    found = still().fit(Endless(99), epochs=2, steps_per_epoch=3, **QUIET).history
    assert found["loss"] == [1, 4]
    with pytest.raises(ValueError, match="how many steps"):
        still().evaluate(Endless(99), **QUIET)


def test_batches_of_different_lengths_are_not_joined():
    model = mg.Sequential([mg.Input((None, 2)), layers.Dense(1)])
    with pytest.raises(ValueError, match=r"\(4, 1\), \(5, 1\).*predict_on_batch"):
        model.predict((np.ones((2, n, 2)) for n in (5, 4)), **QUIET)


def test_columns_are_matched_by_name_everywhere(jit, tmp_path):
    pd = pytest.importorskip("pandas")
    x = pd.DataFrame({"p": [1.0, 2.0], "q": [10.0, 20.0]})
    y = pd.DataFrame({"u": [2.0, 3.0], "v": [11.0, 21.0]})
    qp, vu, model = x[["q", "p"]], y[["v", "u"]], still(2, jit_compile=jit)
    assert model.fit(x, y, validation_data=(qp, vu), **QUIET).history["val_loss"] == [1]
    model.save(tmp_path / "m.keras")
    for each in (model, mg.models.load_model(tmp_path / "m.keras")):
        for found in (
            each.fit(qp, y, **QUIET).history["loss"][0],
            each.evaluate(x, vu, **QUIET),
            each.evaluate(iter([(qp, y)]), **QUIET),
            each.train_on_batch([qp], y),
            each.test_on_batch({each.input_names[0]: qp}, vu),
            each.compute_loss(qp, vu).item(),
        ):
            assert found == 1
        for found in (each.predict(qp, **QUIET), each.predict_on_batch(qp), each(qp)):
            np.testing.assert_array_equal(found, x)
    with pytest.raises(ValueError, match=r"lacks \['q'\], and has \['r'\]"):
        model.predict(x.rename(columns={"q": "r"}), **QUIET)


def test_each_input_has_its_own_columns_and_a_failed_fit_leaves_none():
    pd = pytest.importorskip("pandas")
    b, a = mg.Input((2,), name="b"), mg.Input((2,), name="a")
    model = mg.Model([b, a], layers.Concatenate()([b, a]))
    model.compile("sgd", "mae")
    first, second = (pd.DataFrame([[1, 2]], columns=list(names)) for names in ("pq", "qp"))
    with pytest.raises(ValueError, match="shape"):
        model.fit([first.assign(extra=0), second], np.zeros((1, 4)), **QUIET)
    with pytest.warns(UserWarning, match="no trainable"):
        model.train_on_batch({"a": second, "b": first}, np.zeros((1, 4)))
    assert model.predict([first, first], **QUIET).tolist() == [[1, 2, 2, 1]]


@pytest.mark.parametrize("kind", ["masked", "masked rows", "frame", "column", "booleans"])
def test_a_missing_value_is_never_used_as_a_number(kind):
    pd = pytest.importorskip("pandas")
    masked, column = np.ma.masked_equal([[1], [7], [0]], 7), pd.Series([1, None, 0], [2, 0, 1])
    bad = {
        "masked": masked,
        "masked rows": list(masked),
        "frame": column.astype("Int64").to_frame(),
        "column": column.astype("Int64"),
        "booleans": column.astype("boolean"),
    }[kind]
    model, good = still(), np.ones((3, 1))
    for found in (model.predict(bad, **QUIET), model.predict_on_batch(bad)):
        np.testing.assert_array_equal(found, [[1], [np.nan], [0]])
    for run in (
        lambda: model.fit(bad, good, **QUIET),
        lambda: model.fit(good, good, validation_data=(good, bad), **QUIET),
        lambda: model.evaluate(good, good, sample_weight=bad, **QUIET),
        lambda: model.train_on_batch(good, bad),
        lambda: model.test_on_batch(bad, good),
    ):
        with pytest.raises(ValueError, match=r"row 1 holds nan.*masked"):
            run()


@pytest.mark.parametrize(
    ("loss", "x", "y", "weights", "expected"),
    [
        ("binary_crossentropy", [[0.5], [0.5]], [0, 1], {"1": 3}, 2 * np.log(2)),
        ("binary_crossentropy", [[0.5] * 2] * 2, np.eye(2), {1: 3}, 2 * np.log(2)),
        ("sparse_categorical_crossentropy", [[0.25] * 4] * 2, [0, 2], {2: 3, 3: 9}, np.log(16)),
        ("categorical_crossentropy", [[0.5] * 2] * 2, [[0.9, 0.1], [0, 1]], {0: 3}, np.log(4)),
        ("hinge", [[0], [0]], [-1, 1], {0: 5}, 3),
        ("mae", [[0], [0]], [1, 7], {7: 3}, 11),
    ],
)
def test_class_weights(loss, x, y, weights, expected):
    found = still(len(x[0]), loss).train_on_batch(x, y, class_weight=weights)
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    ("loss", "size", "y", "key", "message"),
    [
        ("binary_crossentropy", 1, [1], -1, "from 0 to 1"),
        ("sparse_categorical_crossentropy", 3, [1], 3, "from 0 to 2"),
        ("categorical_crossentropy", 2, [[0, 1]], 2, "from 0 to 1"),
        ("binary_crossentropy", 1, [1], "spam", "class numbers"),
        ("binary_crossentropy", 1, [1], 0.5, "class numbers"),
        ("binary_crossentropy", 2, [[1, 1]], 1, "several labels"),
        ("binary_crossentropy", 2, [[0, 0]], 1, "several labels"),
        ("mse", 2, [[2.5, 4]], 1, "one class"),
    ],
)
def test_class_weights_that_cannot_apply_are_refused(loss, size, y, key, message):
    with pytest.raises(ValueError, match=message):
        still(size, loss).fit(np.full((1, size), 1 / size), y, class_weight={key: 2}, **QUIET)


def test_threads_that_evaluate_one_model_get_their_own_totals():
    model, x = still(jit_compile=False), np.zeros((150, 1))
    with ThreadPoolExecutor(3) as pool:
        found = pool.map(lambda k: model.evaluate(x, x + k, 1, **QUIET), range(6))
    assert list(found) == list(range(6))


def test_a_som_keeps_its_columns_inside_a_model():
    frame = pytest.importorskip("pandas").DataFrame({"p": [0.0, 1, 2], "q": [9.0, 5, 0]})
    trained_inside = mg.Sequential([layers.Rescaling(2), layers.SOM((1, 3), seed=0)])
    trained_inside.fit(frame, epochs=2, **QUIET)
    trained_before = mg.Sequential([mg.Input((2,)), layers.SOM((1, 3), seed=0).fit(frame)])
    for model in (trained_inside, trained_before):
        expected = model.predict(frame.to_numpy(), **QUIET)
        np.testing.assert_array_equal(model.predict(frame[["q", "p"]], **QUIET), expected)


@pytest.mark.parametrize("wired", [False, True])
@pytest.mark.parametrize("kind", ["som", "normalization", "model"])
def test_a_first_layer_lends_its_columns_at_any_depth(kind, wired):
    frame = pytest.importorskip("pandas").DataFrame({"p": [0.0, 1, 2], "q": [9.0, 5, 0]})
    if kind == "som":
        first = layers.SOM((1, 3), seed=0).fit(frame)
    elif kind == "normalization":
        (first := layers.Normalization()).adapt(frame)
    else:
        (first := still(2)).fit(frame, frame, **QUIET)
    expected, swapped = first(frame.to_numpy()), frame[["q", "p"]]
    np.testing.assert_array_equal(first(swapped), expected)
    for use in (lambda model: model(swapped), lambda model: model.predict(swapped, **QUIET)):
        entry = [mg.Input((2,))] if wired else []
        np.testing.assert_allclose(use(mg.Sequential([*entry, mg.Sequential([first])])), expected)


def test_a_sparse_matrix_that_is_a_dict_is_one_table():
    matrix = pytest.importorskip("scipy.sparse").dok_array(np.diag([2.0, 3.0]))
    assert still(2).predict(matrix, **QUIET).tolist() == [[2, 0], [0, 3]]


def test_validation_steps_without_validation_data_warn():
    with pytest.warns(UserWarning, match="validation_steps"):
        still().fit([[1.0]], [1.0], validation_steps=2, **QUIET)
