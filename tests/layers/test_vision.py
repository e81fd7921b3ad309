"""Models of the image layers and the rarer convolutions: compiled, saved, and taken to Keras."""

import os

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers

# Each of these gives the shape of a sample and a list of layers, for either library.


def augmented(L):
    return (7, 6, 2), [
        L.Conv2D(2, 1),  # so that gradients go back through all the others
        *(L.Resizing(8, 9), L.CenterCrop(7, 8), L.RandomFlip(), L.RandomRotation(0.2)),
        *(L.RandomZoom(0.2, (-0.1, 0.3), "constant"), L.RandomTranslation(0.2, 0.3, "wrap")),
        *(L.RandomContrast(0.3, (-9, 9)), L.RandomBrightness(0.1, (-9, 9))),
    ]


def cropped(L):
    return (4, 4, 1), [L.Conv2D(2, 1), L.Resizing(3, 3), L.RandomCrop(3, 3)]


def separable(L):
    return (5, 4, 2), [
        *(L.SeparableConv2D(4, 2, depth_multiplier=2), L.PReLU(shared_axes=[1, 2])),
        *(L.UpSampling2D(interpolation="bilinear"), L.DepthwiseConv2D(3, 2, "same")),
        *(L.GroupNormalization(2), L.Conv2D(4, 2, groups=2), L.Cropping2D((1, 0))),
    ]


def signals(L):
    return (4, 2), [
        *(L.Conv1DTranspose(3, 3, 2, "same", 1), L.DepthwiseConv1D(2), L.SeparableConv1D(2, 2)),
        *(L.Cropping1D(), L.AlphaDropout(0.2), L.ActivityRegularization(0.1, 0.2)),
        *(L.UnitNormalization(), L.GlobalAveragePooling1D("channels_first")),
    ]


def volumes(L):
    pools = [L.MaxPooling3D(2, 1), L.AveragePooling3D(2, 1), L.GlobalMaxPooling3D()]
    film = L.ConvLSTM2D(2, 2, padding="same", return_sequences=True, recurrent_dropout=0.2)
    return (4, 4, 5, 1), [film, L.Conv3D(2, 2), *pools]


every_model = pytest.mark.parametrize("stack", [augmented, cropped, separable, signals, volumes])


def model_and_data(stack, k=mg):
    k.utils.set_random_seed(0)
    shape, middle = stack(k.layers)
    y = x = k.Input(shape)
    for layer in (*middle, k.layers.Flatten(), k.layers.Dense(3, "softmax")):
        y = layer(y)
    model, rng = k.Model(x, y), np.random.default_rng(0)
    metrics = [
        *(k.metrics.F1Score("macro"), k.metrics.AUC(multi_label=True), k.metrics.Recall(top_k=2)),
        k.metrics.IoU(3, [0, 1], sparse_y_true=False, sparse_y_pred=False),
    ]
    model.compile(k.optimizers.Nadam(0.01, epsilon=1e-3), "categorical_crossentropy", None, metrics)
    return model, rng.normal(size=(8, *shape)).astype("float32"), np.eye(3)[rng.integers(0, 3, 8)]


@every_model
def test_compiled_training_goes_on_from_a_file_as_eager_training_does(stack, tmp_path):
    model, x, y = model_and_data(stack)
    model.jit_compile = False
    model.fit(x, y, batch_size=4, verbose=0)
    model.save(tmp_path / "m.keras")
    twin = mg.models.load_model(tmp_path / "m.keras")
    twin.jit_compile = True
    eager, compiled = (m.fit(x, y, batch_size=4, verbose=0).history for m in (model, twin))
    assert twin.jit_status()["train"] == "compiled"
    np.testing.assert_allclose(list(compiled.values()), list(eager.values()), 1e-4)
    for a, b in zip(twin.get_weights(), model.get_weights(), strict=True):
        np.testing.assert_allclose(a, b, atol=1e-4)


@every_model
@pytest.mark.parametrize("to_keras", [True, False], ids=["to Keras", "from Keras"])
def test_a_model_crosses(stack, to_keras, tmp_path):
    pytest.importorskip(os.environ.setdefault("KERAS_BACKEND", "torch"))
    keras = pytest.importorskip("keras")
    writer, reader = (mg, keras) if to_keras else (keras, mg)
    model, x, y = model_and_data(stack, writer)
    model.fit(x, y, verbose=0)
    model.save(tmp_path / "m.keras")
    twin = reader.models.load_model(tmp_path / "m.keras")
    np.testing.assert_allclose(*(m.predict(x, verbose=0) for m in (twin, model)), atol=1e-5)
    ours, theirs = (m.evaluate(x, y, verbose=0, return_dict=True) for m in (twin, model))
    assert sorted(ours.values()) == pytest.approx(sorted(theirs.values()), abs=1e-4)
    for a, b in zip(twin.optimizer.variables, model.optimizer.variables, strict=True):
        np.testing.assert_allclose(a.numpy(), b.numpy(), 1e-6)


def test_a_random_crop_always_has_its_size_and_moves_when_compiled():
    layer, x = layers.RandomCrop(2, 2, seed=0), np.arange(8.0).reshape(1, 2, 4, 1)
    assert layer(x, training=False)[0, ..., 0].tolist() == [[1, 2], [5, 6]]
    assert layer(np.ones((1, 1, 1))).shape == (2, 2, 1)
    crop = mg.jit(lambda x: layer(x)[0, 0, 0, 0])
    assert {crop(x).item() for _ in range(60)} == {0, 1, 2}


def test_a_stack_of_random_layers_acts_when_called_but_not_in_predict():
    augment = mg.Sequential([layers.RandomTranslation(0, (0.5, 0.5), "wrap")])
    image = np.array([[[1], [2]]], np.uint8)
    assert augment(image[None]).numpy().ravel().tolist() == [2, 1]
    assert augment.predict(image[None], verbose=0).ravel().tolist() == [1, 2]


def test_a_stack_takes_a_single_image_too():
    stack = mg.Sequential([layers.Resizing(4, 5), layers.RandomFlip()])
    assert stack(np.ones((9, 8, 3), np.uint8)).shape == (4, 5, 3)


def test_a_subclass_may_change_the_kernel_of_its_convolution():
    class Doubled(layers.Conv2D):
        def convolution_op(self, inputs, kernel):
            return mg.ops.conv(inputs, 2 * kernel)

    x = np.ones((1, 3, 3, 2))
    assert Doubled(1, 3, kernel_initializer="ones", bias_initializer="ones")(x).item() == 37


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda x: mg.ops.conv(x, np.ones((2, 2, 3, 1))), "kernel"),
        (lambda x: mg.ops.conv(x, np.ones((2, 2, 2, 1)), padding="causal"), "paddings"),
        (lambda x: mg.ops.conv(x, np.ones((2, 2, 2, 1)), (1, 1, 1)), "strides"),
        (lambda x: mg.ops.image.crop_images(x, 1, 1), "two of the three"),
        (lambda x: mg.ops.image.crop_images(x, 3, 0, 2, 0), "length of 4"),
        (
            lambda x: mg.ops.image.pad_images(x, 1, 1, target_height=4, target_width=6),
            "length of 4",
        ),
    ],
)
def test_sizes_that_do_not_suit_an_image_are_refused(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake(np.ones((1, 4, 4, 2)))
