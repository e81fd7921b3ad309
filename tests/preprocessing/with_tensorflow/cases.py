"""Each case is a function of the library and of a `place` that has the files of inputs.py."""

import os
from functools import partial

import numpy as np

from .inputs import TEXTS

CASES = {}


def plain(x):
    """Tensors, arrays and data sets of either library as JSON's values."""
    if hasattr(x, "as_numpy_iterator"):
        return [plain(element) for element in x]
    if isinstance(x, list | tuple):
        return [plain(item) for item in x]
    if isinstance(x, dict):
        return {key: plain(item) for key, item in x.items()}
    if hasattr(x, "shape"):
        return plain(x.tolist()) if isinstance(x, np.ndarray | np.generic) else plain(x.numpy())
    return x.decode() if isinstance(x, bytes) else x


def add(function, *settings):
    for options in settings:
        CASES[f"{function.__name__} {options!s:.150}"] = partial(function, **options)


def discretization(keras, place, **options):
    layer, ages = (
        keras.layers.Discretization(**options),
        [[10.0], [93], [57], [18], [37], [5], [50]],
    )
    if "num_bins" in options:
        layer.adapt(np.array(ages))
    return layer.bin_boundaries, layer(np.array(ages)), layer(np.array(ages[:6]).reshape(2, 3))


add(
    discretization,
    *({"bin_boundaries": [18.0, 50.0]}, {"num_bins": 3}, {"num_bins": 4, "output_mode": "count"}),
    {"bin_boundaries": [18.0, 50.0], "output_mode": "one_hot"},
)


def hashing(keras, place, x, **options):
    return keras.layers.Hashing(7, **options)(np.array(x, type(x[0][0])))


add(
    hashing,
    *({"x": [["Graz", "École"], ["", "Oslo"]], "mask_value": mask} for mask in (None, "")),
    *({"x": [[-3, 0, 2**40], [1, 2, 3]], "mask_value": mask} for mask in (None, 0)),
    *({"x": [["Graz"], ["Linz"]], "output_mode": mode} for mode in ("one_hot", "count")),
)


def vectorization(keras, place, **options):
    layer = keras.layers.TextVectorization(**options)
    if "vocabulary" not in options:
        layer.adapt(TEXTS)
    texts = ["the CAT, the bird", "", "École 猫 off-colour here\xa0now"]
    column = np.array(texts, object)[:, None]
    return (
        layer.get_vocabulary(),
        layer.vocabulary_size(),
        layer(texts),
        layer(column),
        layer("cat"),
    )


add(
    vectorization,
    {},
    {"max_tokens": 6, "output_sequence_length": 3},
    {"standardize": "lower", "output_sequence_length": 6},
    {"standardize": "strip_punctuation"},
    {"standardize": None, "split": "character", "max_tokens": 30},
    {"ngrams": 3},
    {"ngrams": (2, 1), "output_mode": "multi_hot", "max_tokens": 12},
    {"output_mode": "count"},
    {"output_mode": "tf_idf"},
    {"output_mode": "tf_idf", "ngrams": 2, "max_tokens": 60, "pad_to_max_tokens": True},
    {"vocabulary": ["cat", "the"]},
    {"vocabulary": ["", "[UNK]", "cat", "the"]},
    {"vocabulary": ["cat", "the"], "idf_weights": [2, 0.5], "output_mode": "tf_idf"},
    {"vocabulary": ["[UNK]", "cat"], "idf_weights": [3, 0.5], "output_mode": "tf_idf"},
)


def unsplit(keras, place, **options):
    layer = keras.layers.TextVectorization(split=None, **options)
    layer.adapt([["New York", "Oslo", ""], ["oslo!", "Rome", "Oslo"]])
    return layer.get_vocabulary(), layer([["OSLO", "", "new york"], ["Paris", "Rome", "Rome"]])


add(
    unsplit,
    *({}, {"output_sequence_length": 2}, {"output_sequence_length": 5}, {"ngrams": 2}),
    *({"output_mode": mode} for mode in ("one_hot", "count", "tf_idf")),
)

LOOKUPS = [
    {},
    {"max_tokens": 3},
    {"num_oov_indices": 3},
    *({"output_mode": mode} for mode in ("one_hot", "multi_hot", "count", "tf_idf")),
    {"output_mode": "multi_hot", "max_tokens": 9, "pad_to_max_tokens": True},
]


def looked_up(kind, options, known, rows):
    layer = kind(**options)
    layer.adapt(known)
    results = [layer.get_vocabulary(), layer.get_vocabulary(False), layer.vocabulary_size()]
    results += [layer(rows), layer([row[:1] for row in rows]), layer(rows[0]), layer(rows[0][0])]
    if "output_mode" not in options:
        opposite = kind(**options, vocabulary=layer.get_vocabulary(), invert=True)
        results.append(opposite(np.arange(-1, 9).reshape(2, 5)))
    return results


def strings(keras, place, **options):
    known, rows = (
        [["b", "a", "b"], ["é", "c", "b"]],
        [["a", "z", "b", "b"], ["", "é", "[UNK]", "A"]],
    )
    return looked_up(keras.layers.StringLookup, options, known, rows)


def integers(keras, place, scale=1, **options):
    known, rows = [[7, 3, 7], [-5, 12, 7]], [[3, 4, 7, 7], [0, -5, -8, 40]]
    known, rows = ((scale * np.array(x)).tolist() for x in (known, rows))
    return looked_up(keras.layers.IntegerLookup, options, known, rows)


add(strings, *LOOKUPS, *({"mask_token": ""} | options for options in LOOKUPS))
add(integers, *LOOKUPS, *({"mask_token": 0, "scale": 1001} | options for options in LOOKUPS))


def unknown_strings(keras, place):
    words = [("aé猫z" * 50)[:n] for n in range(0, 200, 3)] + ["x" * n for n in range(70)]
    return keras.layers.StringLookup(vocabulary=["?"], num_oov_indices=1009)(words)


def categories(keras, place, **options):
    layer = keras.layers.CategoryEncoding(4, **options)
    inputs = ([[0, 3, 3], [1, 2, 1]], [[2], [0]], [1, 1, 3])
    results = [layer(np.array(x)) for x in inputs]
    if options["output_mode"] == "count":
        results.append(layer(np.array(inputs[0]), count_weights=np.float32([[1, 2, 4], [8, 0, 1]])))
    return results


add(unknown_strings, {})
add(categories, *({"output_mode": mode} for mode in ("one_hot", "multi_hot", "count")))


def windows(keras, place, targets=20, **options):
    series, y = np.arange(40.0).reshape(20, 2), targets and 100 + np.arange(targets)
    data = keras.utils.timeseries_dataset_from_array(series, y, 3, **options)
    return len(data), data


add(
    windows,
    *({}, {"targets": None, "batch_size": 7}, {"targets": 5, "batch_size": None}),
    {"sequence_stride": 4, "sampling_rate": 3, "batch_size": 3},
    {"start_index": 4, "end_index": 15, "sampling_rate": 2},
)


def split(keras, place, **options):
    parts = keras.utils.split_dataset((np.arange(20).reshape(10, 2), np.arange(10) % 3), **options)
    return [part.batch(4) for part in parts]


add(split, {"left_size": 0.75}, {"right_size": 3}, {"left_size": 2, "right_size": 0.3})
add(split, {"left_size": 0.5, "shuffle": True, "seed": 7})


def methods(keras, place):
    data = keras.utils.timeseries_dataset_from_array(np.arange(9), np.arange(9), 2, batch_size=None)
    data = data.map(lambda x, y: ({"a": x, "b": x * y}, y + 1), num_parallel_calls=4).cache()
    chains = [data.skip(2).take(5).batch(2, drop_remainder=True), data.take(2).repeat(2).batch(3)]
    odd = data.batch(3).unbatch().filter(lambda x, y: y % 2 == 1).prefetch(2)
    return chains, [len(chain) for chain in chains], odd


add(methods, {})


def text_folder(keras, place, **options):
    found = keras.utils.text_dataset_from_directory(place["texts"], **{"shuffle": False} | options)
    parts = found if isinstance(found, list) else [found]
    if options.get("shuffle"):  # which file is in which part is the same, but not their order
        return [sorted(plain(part.unbatch())) for part in parts]
    return [(part.class_names, len(part), part) for part in parts]


add(
    text_folder,
    *({}, {"labels": None, "batch_size": 4}, {"max_length": 9, "batch_size": None}),
    {"label_mode": "categorical"},
    {"label_mode": "binary", "class_names": ["pos", "neg"]},
    {"labels": [5, 0, 2] * 4},
    {"validation_split": 0.3, "subset": "both"},
    {"validation_split": 0.4, "subset": "both", "shuffle": True, "seed": 3},
    {"validation_split": 0.4, "subset": "validation", "shuffle": True, "seed": 1337},
)


def image_folder(keras, place, **options):
    options = {"image_size": (3, 4), "shuffle": False} | options
    data = keras.utils.image_dataset_from_directory(place["images"], **options)
    paths = [
        os.path.relpath(path, place["images"]).replace(os.sep, "/") for path in data.file_paths
    ]
    return data.class_names, paths, data


add(
    image_folder,
    *({}, {"crop_to_aspect_ratio": True}, {"pad_to_aspect_ratio": True}),
    *({"interpolation": name, "image_size": (2, 3)} for name in ("nearest", "lanczos3")),
    {"color_mode": "rgba", "class_names": ["cats"]},
    {"data_format": "channels_first", "image_size": 2, "label_mode": "binary"},
)


def image_file(keras, place, name="cats/colour.png", **options):
    return keras.utils.img_to_array(keras.utils.load_img(f"{place['images']}/{name}", **options))


add(
    image_file,
    {"target_size": (3, 4)},
    {"target_size": (3, 2), "interpolation": "bicubic", "keep_aspect_ratio": True},
    {"target_size": (4, 4), "interpolation": "bilinear", "color_mode": "grayscale"},
    {"name": "dogs/palette.png", "color_mode": "rgba", "target_size": (2, 3)},
    {"name": "dogs/deep.png", "color_mode": "grayscale"},
    {"name": "cats/grey.PNG"},
)


def image_of_array(keras, place, channels, **options):
    x = np.random.RandomState(0).uniform(20, 200, (2, 3, channels))
    keras.utils.save_img(path := f"{place['images']}.png", x, **options)
    image = keras.utils.array_to_img(x, **options)
    return image.mode, np.asarray(image), np.asarray(keras.utils.load_img(path))


add(image_of_array, {"channels": 1}, {"channels": 3}, {"channels": 4, "scale": False})


def download(keras, place, name, **options):
    """The real files are large, so this gives each array's shape and type and some of its rows."""
    halves = getattr(keras.datasets, name).load_data(**options)
    return [
        (x.shape, x.dtype.name, x[:12, ::13, ::11] if x.ndim == 4 else x[:12])
        for half in halves
        for x in half
    ]


for name in ("imdb", "reuters"):
    add(
        download,
        {"name": name},
        {"name": name, "num_words": 15, "skip_top": 6, "seed": 1},
        {"name": name, "maxlen": 6, "oov_char": None, "num_words": 18},
        {"name": name, "start_char": None, "index_from": 0, "maxlen": 7},
    )
add(download, {"name": "reuters", "test_split": 0.4}, {"name": "boston_housing", "seed": 2})
add(download, {"name": "california_housing"}, {"name": "california_housing", "version": "small"})
add(download, {"name": "cifar100"}, {"name": "cifar100", "label_mode": "coarse"})
