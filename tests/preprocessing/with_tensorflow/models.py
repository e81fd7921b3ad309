"""Models to save in one library and load in the other. Each comes with a batch for it."""

import numpy as np

from .inputs import TEXTS

SENTENCES = np.array([["the cat, the bird"], ["École end\x85here\xa0now"], ["dog"]], object)
NUMBERS = np.random.RandomState(0).normal(size=(3, 4)).astype("float32")


def on_text(keras, *after, **options):
    words = keras.layers.TextVectorization(**options)
    words.adapt([*TEXTS[:3], *TEXTS[4:]])
    entry = keras.Input((1,), dtype="string")
    x = words(entry)
    for layer in after:
        x = layer(x)
    return keras.Model(entry, x), SENTENCES


def sequence(keras):
    L = keras.layers
    return on_text(keras, L.Embedding(20, 3, mask_zero=True), L.GRU(2), output_sequence_length=5)


def any_length(keras):
    return on_text(keras, keras.layers.Embedding(20, 3), keras.layers.GlobalAveragePooling1D())


def bag(keras):
    return on_text(keras, keras.layers.Dense(2), output_mode="multi_hot", ngrams=2)


def tf_idf(keras):
    return on_text(keras, keras.layers.Dense(2), output_mode="tf_idf", max_tokens=9)


def table(keras):
    L = keras.layers
    town = L.StringLookup(output_mode="one_hot", num_oov_indices=2)
    town.adapt(["Graz", "Linz", "Graz"])
    code = L.IntegerLookup(mask_token=0)
    code.adapt([8020, 4020, 4020])
    size = L.StringLookup(vocabulary=["S", "M"], output_mode="multi_hot")
    kinds = {"town": "string", "code": "int64", "size": "string"}
    inputs = {name: keras.Input((1,), dtype=kind, name=name) for name, kind in kinds.items()}
    codes = L.CategoryEncoding(4, "count")(code(inputs["code"]))
    features = L.Concatenate()([town(inputs["town"]), codes, size(inputs["size"])])
    batch = {
        "town": np.array([["Linz"], ["Oslo"], ["Rome"]], object),
        "code": np.array([[8020], [0], [5]]),
        "size": np.array([["M"], ["S"], ["L"]], object),
    }
    return keras.Model(inputs, L.Dense(2)(features)), batch


def nested(keras):
    inner, batch = tf_idf(keras)
    return keras.Sequential([keras.Input((1,), dtype="string"), inner]), batch


WITH_VOCABULARIES = [sequence, any_length, bag, tf_idf, table, nested]
HALF_PRECISION = ["float16", "bfloat16", "mixed_float16", "mixed_bfloat16"]


def in_half_precision(keras, policy):
    """Only Keras can make this one. It has taken one step."""
    keras.config.set_dtype_policy(policy)
    entry = keras.Input((4,))
    x = keras.layers.Dense(3, "tanh")(keras.ops.cast(entry, "float16"))
    model = keras.Model(entry, keras.layers.Dense(1)(x))
    model.compile(keras.optimizers.SGD(0.01, momentum=0.9), "mse")
    model.fit(NUMBERS, np.float32([0.1, 0, 0]), verbose=0)
    keras.config.set_dtype_policy("float32")
    return model
