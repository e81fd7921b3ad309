"""Initializers, regularizers, constraints and Keras' spellings of the ops."""

import numpy as np
import pytest

import minigrad as mg
from minigrad import constraints, initializers, layers, ops, regularizers


@pytest.mark.parametrize(
    ("name", "variance"),
    [("glorot", 2 / (9 * 40 + 9 * 80)), ("he", 2 / (9 * 40)), ("lecun", 1 / (9 * 40))],
)
@pytest.mark.parametrize(("distribution", "reach"), [("uniform", 3**0.5), ("normal", 2 / 0.8796)])
def test_variance_follows_the_fans(name, variance, distribution, reach):
    values = initializers.get(f"{name}_{distribution}")((3, 3, 40, 80))
    assert values.var() == pytest.approx(variance, rel=0.03)
    assert np.abs(values).max() == pytest.approx(reach * variance**0.5, rel=0.01)


def test_attention_fans_follow_the_projections():
    attention, x = layers.MultiHeadAttention(4, 10), np.ones((1, 2, 60))
    attention(x, x)
    for projection in (attention.query_dense, attention.output_dense):
        assert np.abs(projection.kernel.numpy()).max() == pytest.approx(0.06**0.5, rel=0.01)


def test_only_a_seeded_initializer_repeats_itself():
    seeded, free = initializers.HeNormal(seed=3), initializers.HeNormal()
    np.testing.assert_array_equal(seeded((4, 4)), seeded((4, 4)))
    assert not np.allclose(free((4, 4)), free((4, 4)))


def test_every_part_is_remade_from_its_config():
    for module in (initializers, regularizers, constraints):
        for name in module.BY_NAME:
            part = module.get(name)
            assert vars(part.from_config(part.get_config())) == vars(part)


def test_constraints():
    w = mg.Tensor([[3.0, -0.3], [4.0, 0.4]])
    np.testing.assert_allclose(constraints.MaxNorm(2)(w), [[1.2, -0.3], [1.6, 0.4]], 1e-5)
    np.testing.assert_allclose(constraints.UnitNorm()(w), [[0.6, -0.6], [0.8, 0.8]], 1e-5)
    assert constraints.NonNeg()(w).tolist() == [[3, 0], [4, 0.4]]


def test_keras_spellings():
    x = mg.Tensor(np.arange(6.0).reshape(2, 3), requires_grad=True)
    assert ops.shape(x) == (2, 3) and ops.cast(x, "float32").requires_grad
    assert ops.convert_to_tensor([1.5]).dtype == ops.zeros(2).dtype == "float32"
    assert ops.arange(1, 7, 2).tolist() == [1, 3, 5]
    assert ops.one_hot([1, 2], 3, axis=0).tolist() == [[0, 0], [1, 0], [0, 1]]
    assert ops.divide_no_nan(x[1], x[0]).tolist() == [0, 4, 2.5]
    np.testing.assert_array_equal(ops.tril(x, -1), np.tril(x.numpy(), -1))
    np.testing.assert_array_equal(ops.triu(x, 1), np.triu(x.numpy(), 1))
    np.testing.assert_allclose(ops.normalize(x).norm(axis=-1), 1)
    assert [m.tolist() for m in ops.moments(x, [0])] == [[1.5, 2.5, 3.5], [2.25] * 3]
