import math

import numpy as np
import pytest

import minigrad as mg
from minigrad import losses


@pytest.fixture(params=[lambda f: f, mg.jit], ids=["eager", "compiled"])
def run(request):
    return lambda f, *arrays: request.param(f)(*[mg.Tensor(a) for a in arrays])


@pytest.mark.parametrize("softmax", [mg.activations.softmax, mg.softmax])
def test_a_softmax_loss_goes_back_to_the_logits(run, softmax):
    loss = losses.SparseCategoricalCrossentropy()
    value, slope = run(mg.value_and_grad(lambda z: loss([1], softmax(z))), [[40.0, 0.0]])
    assert value.item() == pytest.approx(40)
    np.testing.assert_allclose(slope, [[1, -1]])


def test_a_sigmoid_loss_goes_back_to_the_logits(run):
    loss = losses.BinaryCrossentropy()
    value, slope = run(mg.value_and_grad(lambda z: loss([0], mg.activations.sigmoid(z))), [[40.0]])
    assert (value.item(), slope.item()) == pytest.approx((40, 1))


@pytest.mark.parametrize(
    ("loss", "wanted", "slope"),
    [
        (lambda z: losses.binary_crossentropy([0], mg.softmax(z)[:, 0]), 200, [1, -1, 0]),
        (lambda z: losses.binary_crossentropy([1], mg.softmax(z)[:, 1]), 200, [1, -1, 0]),
        (lambda z: losses.binary_crossentropy([[0, 1, 0]], mg.softmax(z)) * 3, 400, [2, -2, 0]),
        (lambda z: losses.kl_divergence([[0, 1]], mg.softmax(z)[:, :2]), 200, [1, -1, 0]),
        (
            lambda z: losses.categorical_crossentropy([[0, 1]], mg.sigmoid(z - 100)[:, :2]),
            100,
            [0, -1, 0],
        ),
        (
            lambda z: losses.categorical_crossentropy([[0], [1], [0]], mg.softmax(z).T, axis=0),
            200,
            [1, -1, 0],
        ),
    ],
)
def test_parts_of_probabilities_keep_their_logits(run, loss, wanted, slope):
    value, got = run(mg.value_and_grad(lambda z: loss(z).sum()), np.float32([[200, 0, -np.inf]]))
    assert value.item() == pytest.approx(wanted)
    np.testing.assert_allclose(got, [slope], atol=1e-5)


def test_probabilities_that_are_taken_apart_and_put_together_give_the_same_loss():
    z = np.array([[2.0, 0], [5, 1], [0, 3]])
    p, wanted = mg.softmax(mg.Tensor(z)), np.log1p(np.exp(z[:, 1] - z[:, 0]))
    for rebuilt in (p.T.T, mg.stack([p[:, 0], p[:, 1]], -1), mg.jit(lambda p: p.T)(p).T):
        np.testing.assert_allclose(losses.sparse_categorical_crossentropy([0] * 3, rebuilt), wanted)
    np.testing.assert_allclose(losses.binary_crossentropy([[1]] * 3, p[:, :1]), wanted)


def test_an_impossible_class_adds_nothing(run):
    loss = losses.CategoricalCrossentropy(from_logits=True)
    value, slope = run(mg.value_and_grad(lambda z: loss([[1, 0, 0]], z)), [[0, 0, -np.inf]])
    assert value.item() == pytest.approx(math.log(2))
    np.testing.assert_allclose(slope, [[-0.5, 0.5, 0]])


def test_a_column_is_aligned_and_never_broadcast(run):
    mse = losses.MeanSquaredError()
    assert run(mse, [1.0, 2.0], [[1.0], [4.0]]).item() == 2
    assert run(mse, [[1.0], [4.0]], [1.0, 2.0]).item() == 2
    for shapes in (((2, 3), (2, 1)), ((2, 1), (2, 3))):
        with pytest.raises(ValueError, match="need targets of shape"):
            run(mse, *map(np.ones, shapes))


@pytest.mark.parametrize(
    ("name", "y_true", "y_pred", "message"),
    [
        ("sparse_categorical_crossentropy", [3], [[0.2, 0.3, 0.5]], "0 to 2, but got 3"),
        ("sparse_categorical_crossentropy", [-1], [[0.2, 0.3, 0.5]], "0 to 2, but got -1"),
        ("sparse_categorical_crossentropy", [1.7], [[0.2, 0.3, 0.5]], "0 to 2, but got 1.7"),
        ("sparse_categorical_crossentropy", [[0, 1]], [[0.5, 0.5]], "one-hot labels"),
        ("sparse_categorical_crossentropy", [0], [[3.0, -2.0]], "from_logits=True"),
        ("categorical_crossentropy", [1], [[0.5, 0.5]], "to_categorical"),
        ("categorical_crossentropy", [[1]], [[1.0]], "binary_crossentropy"),
        ("msle", [[-5]], [[0.5]], "from 0 up, but got -5"),
        ("hinge", [[2]], [[0.5]], "-1 and 1, or of 0 and 1, but got 2"),
        ("kl_divergence", [[3, 1]], [[0.5, 0.5]], "a target is 3"),
        ("binary_crossentropy", [2], [[0.5]], "0 to 1, but got 2"),
        ("binary_crossentropy", [[1, 0]], [[3.0, -2.0]], "from_logits=True"),
    ],
)
def test_wrong_data_is_named(run, name, y_true, y_pred, message):
    with pytest.raises(ValueError, match=message):
        run(losses.get(name), y_true, y_pred)


def test_softmax_twice_is_refused():
    with pytest.raises(ValueError, match="through a softmax"):
        losses.CategoricalCrossentropy(True)(
            [[1, 0]], mg.activations.softmax(mg.Tensor([[1.0, 0]]))
        )


def test_an_ignored_class_is_not_counted(run):
    loss = losses.SparseCategoricalCrossentropy(ignore_class=-1)
    assert run(loss, [0, -1], [[0.25, 0.75], [0.5, 0.5]]).item() == pytest.approx(math.log(4))


def test_a_subclass_may_add_options():
    class Scaled(losses.Huber):
        def __init__(self, scale, **kwargs):
            super().__init__(**kwargs)
            self.scale = scale

        def call(self, y_true, y_pred):
            return self.scale * super().call(y_true, y_pred)

    assert Scaled(10, delta=2)([0.0], [[3.0]]).item() == 40


@pytest.mark.parametrize("jit", [False, True])
def test_a_loss_that_leaves_out_the_padding_itself_may_return_one_number(jit):
    def masked_loss(y, p):
        real = mg.cast(y != 0, p.dtype)
        return (mg.losses.sparse_categorical_crossentropy(y, p) * real).sum() / real.sum()

    def counting_loss(y, p):
        return mg.losses.sparse_categorical_crossentropy(y, p).mean()

    body = [mg.layers.Embedding(4, 3, mask_zero=True), mg.layers.Dense(4, "softmax")]
    model, ids = mg.Sequential(body), np.array([[1, 2, 0], [3, 0, 0]])
    model.compile(loss=masked_loss, jit_compile=jit)
    p = model.predict(ids, verbose=0)
    wanted = -np.log([p[0, 0, 1], p[0, 1, 2], p[1, 0, 3]]).mean()
    assert model.evaluate(ids, ids, verbose=0) == pytest.approx(wanted)
    model.compile(loss=counting_loss, jit_compile=jit)
    with pytest.raises(ValueError, match="depends on the padding"):
        model.evaluate(ids, ids, verbose=0)


def test_noisy_labels_and_one_target_for_all_are_taken():
    loss = mg.losses.binary_crossentropy([[1.05]], [[2.0]], from_logits=True)
    assert loss.item() == pytest.approx(np.log1p(np.exp(2)) - 2.1, abs=1e-6)
    assert mg.losses.mean_squared_error(1.0, [[2.0, 4.0]]).tolist() == [5]
