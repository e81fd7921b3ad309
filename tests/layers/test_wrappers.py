import numpy as np

from minigrad import layers


def test_resetting_a_bidirectional_layer_resets_both_directions():
    x = np.random.default_rng(0).normal(size=(2, 3, 4))
    layer = layers.Bidirectional(layers.GRU(5, stateful=True))
    first = layer(x).numpy()
    assert (layer(x).numpy() != first).all()
    layer.reset_state()
    np.testing.assert_array_equal(layer(x), first)


def test_time_distributed_tells_its_layer_whether_it_is_training():
    layer, x = layers.TimeDistributed(layers.Dropout(0.5)), np.ones((2, 5, 10))
    assert set(layer(x, training=True).numpy().flat) == {0, 2}
    assert set(layer(x).numpy().flat) == {1}
