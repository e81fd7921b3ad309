import numpy as np
import pytest

import minigrad as mg
from minigrad import layers


@pytest.fixture(params=["eager", "compiled"])
def run(request):
    def run(layer, x, **options):
        def forward(x):
            return layer(x, **options)

        return np.asarray(
            (mg.jit(forward) if request.param == "compiled" else forward)(np.array(x))
        )

    return run


def sequence(*values):
    return np.array(values, "float32").reshape(1, -1, 1)


def test_same_padding(run):
    conv = layers.Conv1D(1, 3, strides=2, padding="same", kernel_initializer="ones")
    assert run(conv, sequence(1, 2, 3, 4)).ravel().tolist() == [6, 7]
    assert run(layers.MaxPool1D(2, padding="same"), sequence(-1, -2, -3)).ravel().tolist() == [
        -1,
        -3,
    ]
    assert run(layers.AvgPool1D(2, padding="same"), sequence(2, 4, 9)).ravel().tolist() == [3, 9]


def test_nan_survives_relu_and_pooling(run):
    assert np.isnan(run(layers.MaxPool1D(), sequence(1, np.nan))).all()
    for relu in (layers.ReLU(), layers.ReLU(6, 0.1, 1), layers.LeakyReLU(), layers.ELU()):
        assert np.isnan(run(relu, [[np.nan]])).all()


@pytest.mark.parametrize("wrap", [lambda f: f, mg.jit])
def test_pooling_gradients_add_up_and_share_ties(wrap):
    gradient = wrap(mg.grad(lambda x: layers.MaxPool1D(2, strides=1)(x).sum()))
    assert np.ravel(gradient(sequence(1, 9, 1))).tolist() == [0, 2, 0]
    assert np.ravel(gradient(sequence(4, 4))).tolist() == [0.5, 0.5]


def test_global_pooling_skips_masked_steps(run):
    x = sequence(-3, -1, 0)
    assert run(layers.GlobalMaxPool1D(), x, mask=[[True, True, False]]).item() == -1
    for pool in (layers.GlobalMaxPool1D(), layers.GlobalAvgPool1D()):
        assert run(pool, x, mask=[[False] * 3]).item() == 0


def test_normalisation_of_large_float32(run):
    x = np.array([[20000], [20002]], "float32")
    y = run(layers.BatchNormalization(), x, training=True)
    np.testing.assert_allclose(y.ravel(), [-0.9995, 0.9995], atol=1e-4)
    np.testing.assert_allclose(run(layers.LayerNormalization(), x.T), y.T, atol=1e-4)


def test_frozen_batch_normalisation_keeps_its_statistics():
    norm = layers.BatchNormalization(trainable=False, epsilon=0)
    assert norm([[3.0], [5.0]], training=True).tolist() == [[3], [5]]
    assert float(norm.moving_mean[0]) == 0


def test_adapted_normalization_standardises():
    x = np.random.default_rng(0).normal(5, 3, (100, 2))
    for axis, over in ((-1, 0), (None, None)):
        norm = layers.Normalization(axis)
        norm.adapt(x)
        np.testing.assert_allclose(norm(x), (x - x.mean(over)) / x.std(over), atol=1e-5)


@pytest.mark.parametrize("bad", [-1, 1.9, 4, np.nan])
def test_embedding_refuses_bad_ids(run, bad):
    with pytest.raises(ValueError, match=f"from 0 to 3, but got {bad}"):
        run(layers.Embedding(4, 1), [[1, bad]])


def test_embedding_takes_pretrained_vectors_and_small_integers():
    table = np.arange(600.0).reshape(300, 2)
    embedding = layers.Embedding(300, 2, weights=[table], trainable=False)
    assert embedding(np.array([255], "uint8")).tolist() == [[510, 511]]


def test_dropout_keeps_the_mean_and_draws_afresh():
    dropout, x = layers.Dropout(0.25, seed=1), np.ones((100, 100))
    first, second = dropout(x, training=True).numpy(), dropout(x, training=True).numpy()
    assert abs(first.mean() - 1) < 0.03 and abs((first == 0).mean() - 0.25) < 0.02
    assert (first != second).any()


def test_spatial_dropout_and_noise():
    y = layers.SpatialDropout1D(0.5)(np.ones((4, 6, 20)), training=True).numpy()
    assert (y == y[:, :1]).all() and (y == 0).any()
    noisy = layers.GaussianNoise(2.0)(np.ones(10_000), training=True).numpy()
    assert abs(noisy.mean() - 1) < 0.1 and abs(noisy.std() - 2) < 0.1


def test_logits_ride_along_with_probabilities():
    x = np.ones((2, 3, 4))
    y = layers.TimeDistributed(layers.Dense(5, "softmax"))(x)
    logits = layers.Activation("linear")(y).logits
    assert logits.kind == "softmax"
    np.testing.assert_allclose(mg.softmax(logits.value), y, 1e-6)
    flat = layers.Flatten()(y)
    np.testing.assert_allclose(mg.exp(flat.logits.value), flat, 1e-5)
    assert not layers.Softmax(axis=1)(x).logits


def test_softmax_over_steps_gives_padding_nothing():
    x = layers.Masking()([[[1.0], [0.0], [1.0]]])
    assert layers.Softmax(axis=1)(x).numpy().ravel().tolist() == [0.5, 0, 0.5]


def test_masking_nan():
    y = layers.Masking(np.nan)(sequence(1, np.nan))
    assert y.numpy().ravel().tolist() == [1, 0] and layers.mask_of(y).tolist() == [[True, False]]


def test_merged_masks():
    embed = layers.Embedding(3, 2, mask_zero=True)
    a, b, plain = embed([[1, 0, 0]]), embed([[0, 1, 0]]), np.ones((1, 3, 2))
    for merge in (layers.add, layers.multiply, layers.concatenate):
        assert layers.mask_of(merge([a, b])).tolist() == [[True, True, False]]
        assert layers.mask_of(merge([a, plain])) is None
    joined = layers.concatenate([a, plain], axis=1)
    assert layers.mask_of(joined).tolist() == [[True, False, False, True, True, True]]


def test_attention_ignores_padding_and_the_future(run):
    embed, attend = layers.Embedding(5, 4, mask_zero=True), layers.MultiHeadAttention(2, 3)

    def block(ids, **options):
        x = embed(ids)
        return attend(query=x, value=x, **options)

    np.testing.assert_allclose(run(block, [[3, 1, 0, 0]])[:, :2], run(block, [[3, 1]]), atol=1e-6)
    a, b = (run(block, [[3, 1, last]], use_causal_mask=True) for last in (2, 4))
    np.testing.assert_allclose(a[:, :2], b[:, :2], atol=1e-6)
    assert layers.mask_of(block([[3, 0]])).tolist() == [[True, False]]


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: layers.Conv2DTranspose(2, 3, 2, "same"), (1, 2, 3, 2)),
        (lambda: layers.UpSampling2D((2, 3)), (1, 2, 2, 1)),
        (lambda: layers.SimplifiedGRU(2), (2, 3, 2)),
    ],
)
def test_gradients_match_finite_differences(make, shape):
    mg.config.set_floatx("float64")
    layer = make()
    assert mg.gradcheck(
        lambda x: (layer(x) ** 2).sum(), np.random.default_rng(0).normal(size=shape)
    )


def test_normalization_adapts_to_batches_as_to_all_their_rows():
    x = np.random.default_rng(0).normal(1000, [1, 5], (10, 2))
    x[:4, 0] = np.nan
    layer = layers.Normalization(dtype="float64")
    layer.adapt((x[i : i + 4], None) for i in range(0, 10, 4))
    np.testing.assert_allclose(layer.mean, np.nanmean(x, 0))
    np.testing.assert_allclose(layer.variance, np.nanvar(x, 0))
