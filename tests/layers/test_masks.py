import numpy as np

import minigrad as mg
from minigrad import layers


def test_a_masked_step_passes_no_gradient_across_a_truncation():
    x = mg.Tensor(np.ones((1, 3, 1), "float32"), requires_grad=True)
    layer = layers.SimpleRNN(2, truncate=2)
    layer(x, mask=np.array([[True, True, False]])).sum().backward()
    assert not x.grad.any()


def test_a_users_layer_gets_its_mask_argument_as_it_was_given():
    class Shifted(layers.Layer):
        def call(self, x, mask=None):
            return x + mask

    for mask in ([[0.0, -100.0]], np.array([[0.0, -100.0]]), mg.Variable([[0.0, -100.0]])):
        assert Shifted()(np.ones((1, 2)), mask=mask).tolist() == [[1, -99]]
    assert Shifted()(np.ones((1, 2)), mask=np.array([[0, 7]])).tolist() == [[1, 2]]


def test_a_mask_has_its_keras_name_too():
    embedding = layers.Embedding(3, 2, mask_zero=True)
    assert embedding([[1, 0]])._keras_mask.tolist() == [[True, False]]
    assert embedding(ids := mg.Input((5,)))._keras_mask.shape == (None, 5)
    assert ids._keras_mask is None
