import copy
import pickle

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers, models, ops
from minigrad.engine import tree

X = np.random.default_rng(0).normal(size=(4, 3)).astype("float32")
CLONES = [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]


def test_inputs_by_name_or_position_and_outputs_in_their_nest():
    a, b = mg.Input((3,), name="a"), mg.Input((3,), name="b")
    model = mg.Model([b, a], {"less": a - b, "same": a})
    assert isinstance(model, models.Functional)
    for given in ([X, 3 * X], {"a": 3 * X, "b": X}):
        np.testing.assert_allclose(model(given)["less"], 2 * X, 1e-6)


@pytest.mark.parametrize(
    "formula",
    [
        lambda x: 1 - x / 2 + x**2,
        lambda x: ops.mean(x, axis=1, keepdims=True) * -x,
        lambda x: ops.concatenate([x[:, :1], ops.tanh(x)], axis=-1),
        lambda x: ops.where(x > 0, x, 0) @ np.ones((3, 2), "float32"),
        lambda x: np.float32(2) * mg.activations.softmax(x) + mg.Variable(X[0]),
        lambda x: ops.split(ops.reshape(x, (-1, 3, 1)), 3, axis=1)[1],
        lambda x: ops.cast(x == 0, "float32") + ops.einsum("bi,bj->bj", x, x),
    ],
)
def test_ops_on_symbolic_tensors(formula):
    x = mg.Input((3,))
    model, wanted = mg.Model(x, formula(x)), formula(mg.Tensor(X))
    assert model.output_shape == (None, *wanted.shape[1:])
    np.testing.assert_array_equal(model(X), wanted)
    np.testing.assert_array_equal(CLONES[1](model)(X), wanted)


def test_a_layer_shared_with_a_nested_model_counts_once():
    shared, x = layers.Dense(3), mg.Input((3,))
    model = mg.Model(x, mg.Sequential([shared])(shared(x)))
    assert model.count_params() == 12
    np.testing.assert_array_equal(model(X), shared(shared(X)))


def test_models_cut_from_another():
    model = mg.Sequential([mg.Input((3,)), layers.Dense(5, name="code"), layers.Dense(3)])
    code = model.get_layer("code").output
    encoder, decoder = mg.Model(model.inputs, code), mg.Model(code, model.outputs)
    np.testing.assert_array_equal(decoder(encoder(X)), model(X))


def test_states_and_masks_cross_the_wiring():
    source, target = mg.Input((None,), dtype="int32"), mg.Input((None, 2))
    encoder = mg.Sequential([layers.Embedding(5, 2, mask_zero=True)])
    _, *states = layers.LSTM(3, return_state=True)(encoder(source))
    model = mg.Model(
        [source, target], layers.LSTM(3, return_sequences=True)(target, initial_state=states)
    )
    assert model.output_shape == (None, None, 3)
    y = np.ones((1, 4, 2))
    np.testing.assert_allclose(model([[[3, 1, 0]], y]), model([[[3, 1]], y]), 1e-6)


@pytest.mark.parametrize("clone", CLONES)
def test_a_deep_model_can_be_copied(clone):
    y = x = mg.Input((3,))
    for _ in range(300):
        y = layers.Dense(3, "tanh")(y) + y
    model = mg.Model(x, y)
    twin = clone(model)
    np.testing.assert_array_equal(twin(X), model(X))
    assert mg.Model(twin.input, twin.layers[1].output)(X).shape == (4, 3)
    assert not set(twin.weights) & set(model.weights)


class Net(mg.Model):
    def __init__(self):
        super().__init__()
        self.hidden, self.head = layers.Dense(5, name="hidden"), layers.Dense(2)

    def call(self, x):
        return self.head(self.hidden(x))


def test_a_subclass_is_built_from_a_shape(capsys):
    net = Net()
    net.build((None, 3))
    assert net.count_params() == 32 and net.get_layer(index=0) is net.hidden
    net.summary()
    assert "(None, 5)" in capsys.readouterr().out


def test_a_subclass_can_be_wired_too():
    class Custom(mg.Model):
        pass

    x = mg.Input((3,))
    np.testing.assert_array_equal(Custom(x, 2 * x)(X), 2 * X)


@pytest.mark.parametrize("jit_compile", [False, True])
def test_trainable_is_obeyed_between_fits(jit_compile):
    net = Net()
    net.compile("sgd", "mse", jit_compile=jit_compile)
    net.build((None, 3))
    for trainable in (True, False, True):
        net.hidden.trainable, before = trainable, net.hidden.kernel.numpy()
        net.fit(X, X[:, :2], verbose=0)
        assert (net.hidden.kernel.numpy() != before).any() == trainable


@pytest.mark.parametrize(
    "clone", [lambda m: models.clone_model(m), lambda m: m.from_config(m.get_config())]
)
def test_a_clone_has_the_same_wiring_and_new_weights(clone):
    shared, x = layers.Dense(3), mg.Input((3,))
    stack = mg.Sequential([shared])
    for model in (stack, mg.Model(x, {"y": stack(shared(x)) + x})):
        twin = clone(model)
        assert not np.allclose(twin.weights[0], model.weights[0])
        twin.set_weights(model.get_weights())
        np.testing.assert_array_equal(tree.leaves(twin(X)), tree.leaves(model(X)))


def test_a_subclass_may_call_its_own_layer_outputs():
    class Named(mg.Model):
        def __init__(self):
            super().__init__()
            self.outputs = layers.Dense(2)

        def call(self, x):
            return self.outputs(x)

    model = Named()
    model(X)
    assert CLONES[0](model).count_params() == 8


class Base(mg.Model):
    def __init__(self, wired):
        x = mg.Input((2,))
        super().__init__(*((x, layers.Dense(3)(x)) if wired else ()))


class Derived(Base):
    def call(self, x):
        return 2 * (super().call(x) if self.is_wired else x)


def test_a_subclass_that_is_given_wiring_becomes_functional():
    wired, plain, x = Derived(True), Derived(False), np.ones((1, 2))
    assert isinstance(wired, models.Functional) and not issubclass(Base, models.Functional)
    np.testing.assert_allclose(wired(x), 2 * wired.layers[1](x))
    assert plain(x).tolist() == [[2, 2]] and not hasattr(plain, "nodes")
    copied = copy.deepcopy(wired)
    Derived.__bases__ = (Base,)  # as in a process that has not made one yet
    np.testing.assert_array_equal(copy.deepcopy(copied)(x), wired(x))


def test_a_model_that_is_made_frozen_freezes_its_layers():
    model = mg.Model(x := mg.Input((2,)), (dense := layers.Dense(1))(x), trainable=False)
    assert not (model.trainable or dense.trainable or dense.kernel.trainable)


class Renamed(mg.Model):
    def __init__(self, gain, start, end):
        super().__init__(start, end)
        self.gain = gain


class ByKeyword(mg.Model):
    def __init__(self, gain=1, **kwargs):
        super().__init__(**kwargs)


class OwnWiring(mg.Model):
    def __init__(self, inputs):
        super().__init__(x := mg.Input((inputs,)), layers.Dense(2)(x))


def test_a_subclass_is_cloned_whatever_its_arguments_are_called():
    y = layers.Dense(2)(x := mg.Input((3,)))
    for model in (Renamed(2, x, y), ByKeyword(inputs=x, outputs=y), OwnWiring(3)):
        twin = mg.models.clone_model(model)
        assert type(twin) is type(model) and twin.count_params() == 8
        assert set(twin.weights).isdisjoint(model.weights)


def test_a_clone_function_chooses_each_layer():
    x, stack = mg.Input((3,)), [layers.Dense(2), layers.Dropout(0.5)]
    for model in (mg.Model(x, stack[1](stack[0](x) * 1)), mg.Sequential([x, *stack])):
        swap = {stack[0]: stack[0], stack[1]: layers.Rescaling(2)}
        twin = mg.models.clone_model(model, clone_function=swap.get)
        assert twin([[1, 2, 3]]).tolist() == (2 * model([[1, 2, 3]])).tolist()


def test_a_model_may_fold_its_batch_axis_or_need_one_size_of_batch():
    x = mg.Input((2, 5))
    assert ops.reshape(ops.reshape(x, (-1, 5)), (-1, 2, 5)).shape == (None, 2, 5)
    fixed = mg.Model(x, x + ops.reshape(ops.reshape(x, (100, 5)), (50, 2, 5)))
    assert fixed(np.ones((50, 2, 5))).sum() == 1000
    for wrong in ((7, 3), (-1, 7), (10**6, 10)):
        with pytest.raises(ValueError, match="cannot reshape"):
            ops.reshape(x, wrong)
