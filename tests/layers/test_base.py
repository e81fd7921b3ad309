import copy
import pickle

import numpy as np
import pytest
from minigrad.models.networks import Transformer

import minigrad as mg
from minigrad import layers, ops

X = np.arange(6.0).reshape(2, 3)


class Block(layers.Layer):
    def __init__(self, width, dropout=0.5, **kwargs):
        super().__init__(**kwargs)
        self.stack = [layers.Dense(width), {"norm": layers.BatchNormalization()}]
        self.dropout = layers.Dropout(dropout)
        self.gain = mg.Variable(2.0, dtype="float32")

    def call(self, x):
        self.add_loss(x.sum())
        return self.dropout(self.stack[1]["norm"](self.stack[0](x))) * self.gain


def test_weights_are_found_in_attributes_lists_and_dicts():
    block = Block(4)
    block(X)
    names = [w.name for w in block.weights]
    assert names == [None, "kernel", "bias", "gamma", "beta", "moving_mean", "moving_variance"]
    assert len(block.trainable_weights) == 5
    assert block.count_params() == 1 + 16 + 16


def test_freezing_reaches_sublayers_and_thawing_spares_statistics():
    block = Block(4, trainable=False)
    assert not block(X).requires_grad
    block.trainable = True
    assert [w.name for w in block.non_trainable_weights] == ["moving_mean", "moving_variance"]


def test_training_reaches_nested_layers():
    block = Block(50)
    assert (block(X, training=True).numpy() == 0).any()
    assert (block(X).numpy() != 0).all()


def test_an_explicit_none_is_passed_on():
    class Strict(layers.Layer):
        def call(self, x, training, mask):
            return x

    assert Strict()(X, training=None, mask=None).shape == X.shape


def test_losses_are_those_of_the_last_call_and_the_penalties():
    block = Block(4)
    block(X), block(2 * X)
    assert [float(loss) for loss in block.losses] == [30]
    dense = layers.Dense(
        1, kernel_initializer="ones", kernel_regularizer="l2", activity_regularizer="l1"
    )
    dense(X)
    np.testing.assert_allclose([float(loss) for loss in dense.losses], [0.01 * 15 / 2, 0.03], 1e-6)


def test_build_runs_once_however_it_is_reached():
    dense = layers.Dense(2)
    dense.build((None, 3))
    kernel = dense.kernel
    dense(X), dense.build((None, 3))
    assert dense.built and dense.build_shape == (None, 3)
    assert len(dense.weights) == 2 and dense.kernel is kernel


def test_inputs_become_floatx_but_a_users_layer_keeps_its_integers():
    for data in (X, X.astype(int), X.tolist(), mg.Tensor(X), list(X)):
        assert layers.Dense(2)(data).dtype == "float32"
    assert layers.Lambda(lambda ids: ids)([[1, 2]]).dtype.kind == "i"
    assert layers.Dense(2, dtype="float64")(X).dtype == "float64"


def test_a_mask_never_sticks_to_the_callers_tensor():
    x = mg.Tensor(np.ones((1, 2, 3), "float32"))
    y = layers.Dropout(0.5)(x, mask=[[True, False]])
    assert layers.mask_of(x) is None
    assert layers.mask_of(y).tolist() == [[True, False]]


def test_config_falls_back_on_the_constructors_arguments():
    config = Block(4, dropout=0.25, name="b").get_config()
    assert config == {
        "width": 4,
        "dropout": 0.25,
        "name": "b",
        "trainable": True,
        "dtype": "float32",
    }
    assert "dropout" not in Block(4).get_config()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_is_equal_and_independent(clone):
    block = Block(4)
    block(X)
    twin = clone(block)
    np.testing.assert_array_equal(twin(X, training=True), block(X, training=True))
    twin.gain.assign(0)
    assert float(block.gain) == 2


def test_set_weights_changes_all_or_nothing():
    dense = layers.Dense(2)
    dense(X)
    before = dense.get_weights()
    with pytest.raises(ValueError, match="shapes"):
        dense.set_weights([np.zeros((3, 2)), np.zeros(5)])
    np.testing.assert_array_equal(dense.kernel, before[0])


def test_automatic_names_avoid_those_already_chosen():
    mg.utils.clear_session()
    layers.Dense(1, name="dense_1")
    assert [layers.Dense(1).name for _ in range(2)] == ["dense", "dense_2"]
    assert [layers.SimpleRNN(1).name, layers.Conv2D(1, 1).name] == ["simple_rnn", "conv2d"]


def test_output_shapes_keep_unknown_axes_unknown():
    assert layers.Conv1D(4, 100).compute_output_shape((None, None, 2)) == (None, None, 4)
    assert layers.MaxPooling2D().compute_output_shape((5, 9, None, 2)) == (5, 4, None, 2)


def test_a_trial_run_leaves_state_and_streams_alone():
    class Counter(layers.Layer):
        def build(self, shape):
            self.calls = self.add_weight((), "zeros", trainable=False)
            self.stream = mg.random.SeedGenerator(1)

        def call(self, x):
            self.calls.assign_add(1)
            self.add_loss(x.sum())
            return x + mg.random.normal(ops.shape(x), seed=self.stream)

    counter = Counter()
    counter(mg.Input((3,)))
    assert float(counter.calls) == 0 and counter.losses == []
    assert counter.stream.state.tolist() == [1, 0]


def test_the_weights_follow_every_change_to_the_attributes():
    layer, first, second = layers.Layer(), layers.Identity(), layers.Identity()
    layer.blocks = []
    assert layer.walk() == [layer]
    layer.blocks.append(first)
    layer.last = second
    assert layer.walk() == [layer, first, second]
    del layer.last
    assert layer.walk() == [layer, first]
    with pytest.raises(AttributeError, match="another name"):
        layer.output = second


@pytest.mark.parametrize("longest", [1, 2, 3])
def test_a_short_table_of_positions_passes_its_trial(longest):
    model = Transformer(5, max_length=longest)
    assert model(np.ones((2, longest), int)).shape == (2, longest, 5)


def test_several_outputs_are_listed():
    layer = layers.LSTM(2, return_state=True)
    output, h, c = layer(mg.Input((3, 1)))
    assert layer.output == [output, h, c]
