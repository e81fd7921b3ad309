"""Uses that could give a wrong number with no sign: each is right, or is refused by name."""

import collections
import dataclasses
import types

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers, models, ops

X = np.ones((2, 3), "float32")


@dataclasses.dataclass(slots=True)
class Pair:
    part: object
    other: object = None


class Box:
    def __init__(self, part):
        self.part = part


def holder(wrap):
    class Holder(layers.Layer):
        def __init__(self):
            super().__init__()
            self.kept = wrap(dense := layers.Dense(2))
            self.apply = lambda x: dense(x)

        def call(self, x):
            return self.apply(x)

    return Holder


def circular(part):
    space = types.SimpleNamespace(part=part)
    space.itself = space
    return space


@pytest.mark.parametrize(
    "wrap", [lambda x: collections.deque([x]), Pair, circular, lambda x: (*range(300), [Pair(x)])]
)
def test_a_layer_in_an_ordered_container_is_found_and_saved(wrap, tmp_path):
    kind = holder(wrap)
    model = mg.Sequential([mg.Input((3,)), kind()])
    assert len(model.trainable_weights) == 2
    model.save(tmp_path / "m.keras")
    loaded = models.load_model(tmp_path / "m.keras", {"Holder": kind})
    np.testing.assert_array_equal(loaded(X), model(X))


@pytest.mark.parametrize("wrap", [lambda x: {x}, Box, lambda x: [Box([x])]])
def test_a_layer_anywhere_else_is_refused(wrap):
    with pytest.raises(TypeError, match=r"Dense .* in `kept`"):
        holder(wrap)()(X)


@pytest.mark.parametrize("trainable", [True, False])
@pytest.mark.parametrize(
    "run", [lambda f: f(X), lambda f: mg.jit(f)(X), lambda f: f(mg.Input((3,)))]
)
def test_a_tensor_that_would_go_stale_is_refused(run, trainable):
    class Early(layers.Layer):
        def __init__(self, **kwargs):
            super().__init__(**kwargs)
            self.w = mg.Variable(np.eye(3))
            self.turned = [self.w.T]

    class Late(layers.Layer):
        def build(self, shape):
            self.turned = self.add_weight((3, 3)).T

    for kind in (Early, Late):
        with pytest.raises(ValueError, match=r"`turned`.*Compute it in call"):
            run(kind(trainable=trainable))


def test_add_loss_is_refused_outside_a_call():
    class Eager(layers.Layer):
        def build(self, shape):
            self.add_loss(self.add_weight((2,)).sum())

    for mistake in (lambda: Eager()(X), lambda: layers.Dense(2).add_loss(1.0)):
        with pytest.raises(RuntimeError, match="add_loss outside a call"):
            mistake()


def test_a_layer_that_the_last_call_skipped_adds_no_loss():
    class Sometimes(layers.Layer):
        def __init__(self):
            super().__init__()
            self.inner = layers.Identity(activity_regularizer=mg.regularizers.L1(1.0))

        def call(self, x, training=False):
            return self.inner(self.inner(x)) if training else x

    outer = layers.Layer()
    outer.part = Sometimes()
    outer.part(X, training=True)
    assert [loss.item() for loss in outer.losses] == [3, 3]
    outer.part(X)
    assert outer.losses == []


def test_adapt_leaves_missing_values_out():
    layer = layers.Normalization()
    layer.adapt(np.ma.masked_equal([[0, 10], [4, -1], [-1, 30]], -1))
    assert layer([[6, 10]]).tolist() == [[2, -1]]
    with pytest.raises(ValueError, match=r"features \[1\]"):
        layer.adapt([[1, np.nan], [2, np.nan]])
    with pytest.raises(ValueError, match="axis=None"):
        layers.Normalization().adapt([1.0, 2.0])


def test_masking_keeps_an_earlier_mask():
    x = layers.Masking(9)(layers.Masking(-1)([[[-1], [9], [5]]]))
    assert layers.mask_of(x).tolist() == [[False, False, True]]


@pytest.mark.parametrize(("kind", "sign"), [(layers.Maximum, -1), (layers.Minimum, 1)])
def test_padding_never_wins_a_merge(kind, sign):
    a, b = (layers.Masking()(sign * np.array([x])[..., None]) for x in ([2, 0, 0], [3, 4, 0]))
    assert kind()([a, b]).numpy().ravel().tolist() == [2 * sign, 4 * sign, 0]


def test_stacked_cells_keep_their_dropout_for_a_sequence():
    x = mg.Tensor(np.ones((4, 5, 10), "float32"), requires_grad=True)
    stack = layers.RNN([layers.GRUCell(3, dropout=0.5), layers.LSTMCell(2)])
    stack(x, training=True).sum().backward()
    dropped = x.grad == 0
    assert dropped.any() and (dropped == dropped[:, :1]).all()


def test_stacked_states_come_by_cell_and_continue_a_sequence():
    x = np.random.default_rng(0).normal(size=(2, 6, 3))
    stack = layers.RNN([layers.LSTMCell(3), layers.GRUCell(2)], return_state=True)
    _, *states = stack(x[:, :2])
    assert [len(of_cell) for of_cell in states] == [2, 1]
    assert {state.role for of_cell in states for state in of_cell} == {"state"}
    np.testing.assert_allclose(stack(x[:, 2:], initial_state=states)[0], stack(x)[0], atol=1e-6)


def test_an_operator_wires_one_layer_and_linear_none():
    a, b = mg.Input((2,)), mg.Input((2,))
    for y in (a != b, a != 0, a == 0, a != np.ones(2), True & a, False | a, round(a), ~a, a % 2):
        assert any(x is a for x in y.node.args)
    assert mg.activations.linear(a) is a
    model = mg.Model([a, b], ops.where(a != b, a, -b))
    assert model([np.array([[1, 2]]), np.array([[1, 5]])]).tolist() == [[-1, 2]]


def test_a_method_that_adds_a_loss_in_call_also_works_alone():
    class Coder(layers.Layer):
        def encode(self, x):
            self.add_loss(x.sum())
            return x * 2

        def call(self, x):
            return self.encode(x)

    (coder := Coder())([1.0])
    assert coder.encode(mg.Tensor([3.0])).item() == 6
    coder([5.0])
    assert [term.item() for term in coder.losses] == [5]
