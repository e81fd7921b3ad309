"""The loaders and the text layers beside Keras' on TensorFlow, on a small and a large input.

    pip install keras tensorflow pillow
    python benchmarks/loaders.py [part of a job's name]

All the files are made up, in a temporary folder. Nothing is downloaded.
"""

import contextlib
import functools
import hashlib
import importlib
import io
import os
import pickle
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from timing import elsewhere, header, row

SIZES = {"small": 32, "large": 2000}  # examples


def ranks(count):
    """Reviews of 200 words, in which a few words are common and most are rare."""
    return np.random.default_rng(0).zipf(1.3, (count, 200)) % 30_000


def reviews(count):
    return [" ".join(f"Word{rank}," for rank in review) for review in ranks(count).tolist()]


def write_files(folder, count):
    generator = np.random.default_rng(0)
    for i, review in enumerate(reviews(count)):
        (place := folder / "texts" / str(i % 2)).mkdir(parents=True, exist_ok=True)
        (place / f"{i}.txt").write_text(review)
    for i in range(count // 8):
        (place := folder / "images" / str(i % 2)).mkdir(parents=True, exist_ok=True)
        blobs = Image.fromarray(generator.integers(0, 256, (30, 40, 3), np.uint8))
        blobs.resize((500, 375)).save(place / f"{i}.jpg")
    for i, size in enumerate(generator.integers(150, 501, (count // 4, 2)).tolist()):
        (place := folder / "mixed" / str(i % 2)).mkdir(parents=True, exist_ok=True)
        blobs = Image.fromarray(generator.integers(0, 256, (30, 40, 3), np.uint8))
        blobs.resize(size).save(place / f"{i}.jpg")
    x, y = np.fromiter(ranks(count).tolist(), object), np.arange(count) % 2
    np.savez(folder / "imdb", x_train=x, y_train=y, x_test=x, y_test=y)
    np.savez(folder / "reuters", x=x, y=y)
    np.savez(folder / "california_housing", x=generator.random((5 * count, 8)), y=np.tile(y, 5))
    pixels = generator.integers(0, 256, (count, 3072), np.uint8)
    content = pickle.dumps({b"data": pixels, b"fine_labels": y.tolist()}, 3)
    with tarfile.open(folder / "cifar-100-python.tar.gz", "w:gz", compresslevel=1) as archive:
        for name in ("train", "test"):
            member = tarfile.TarInfo(f"cifar-100-python/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def data_set(keras, folder, name, file):
    """A data set's `load_data`, which takes the made-up file for the real one."""
    digest = hashlib.sha256((folder / file).read_bytes()).hexdigest()
    if keras.__name__ == "minigrad":
        os.environ.update(MINIGRAD_DATA_URL=folder.as_uri(), MINIGRAD_HOME=str(folder / "ours"))
        getattr(keras.datasets, name).SHA256 = digest
    else:
        (cache := folder / "theirs").mkdir(exist_ok=True)
        local = {"origin": (folder / file).as_uri(), "file_hash": digest, "cache_dir": cache}
        module = importlib.import_module(f"keras.src.datasets.{name}")
        module.get_file = lambda *args, **options: keras.utils.get_file(*args, **options | local)
    return getattr(keras.datasets, name).load_data


def drain(*datasets):
    for dataset in datasets:
        for _ in dataset:
            pass


def jobs(keras, folder, count):
    """Each job's name, and a function that does it once."""
    layers, utils = keras.layers, keras.utils
    for name in ("imdb", "reuters", "california_housing"):
        yield name, data_set(keras, folder, name, f"{name}.npz")
    yield "cifar100", data_set(keras, folder, "cifar100", "cifar-100-python.tar.gz")
    yield "text folder", lambda: drain(utils.text_dataset_from_directory(folder / "texts"))
    images, size = folder / "images", (180, 180)
    read = functools.partial(utils.image_dataset_from_directory, image_size=size)
    yield "image folder", lambda: drain(read(images))
    yield "image folder, mixed sizes", lambda: drain(read(folder / "mixed"))
    yield "load_img", lambda: utils.img_to_array(utils.load_img(images / "0/0.jpg", "rgb", size))
    series = np.random.default_rng(0).random((count + 200, 14), "float32")
    yield "windows", lambda: drain(utils.timeseries_dataset_from_array(series, series, 120))
    yield "split_dataset", lambda: drain(*(x.batch(32) for x in utils.split_dataset(series, 0.8)))

    texts, numbers = np.array(reviews(count), object), ranks(count)
    words = np.char.add("w", numbers.astype(str)).astype(object)
    pairs = {"ngrams": 2, "output_mode": "multi_hot"}
    for name, kind, options, x in [
        ("TextVectorization, int", layers.TextVectorization, {}, texts),
        ("TextVectorization, pairs", layers.TextVectorization, pairs, texts),
        ("TextVectorization, tf_idf", layers.TextVectorization, {"output_mode": "tf_idf"}, texts),
        ("StringLookup", layers.StringLookup, {}, words),
        ("IntegerLookup", layers.IntegerLookup, {}, numbers),
        ("IntegerLookup, far apart", layers.IntegerLookup, {}, numbers * 1_000_003),
    ]:
        (layer := kind(5000, **options)).adapt(x[:32])
        yield f"{name}: adapt", lambda kind=kind, o=options, x=x: kind(5000, **o).adapt(x)
        yield f"{name}: call", lambda layer=layer, x=x: layer(x)
    encoding, ids = layers.CategoryEncoding(1000), numbers % 1000
    yield "CategoryEncoding", lambda: encoding(ids)

    (first := layers.TextVectorization(5000, output_sequence_length=200)).adapt(texts[:32])
    rest = [layers.Embedding(5000, 16), layers.GlobalAveragePooling1D(), layers.Dense(1)]
    model = keras.Sequential([keras.Input((), dtype="string"), first, *rest])
    model.compile("adam", "mse")
    yield "an epoch on strings", lambda: model.fit(texts, np.ones(count), verbose=0)


def best_seconds(function, patience=1.0):
    """The shortest of two or more calls. The first one, which warms up, is rarely it."""
    times = []
    while len(times) < 2 or sum(times[1:]) < patience:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def measure(library, root, wanted):
    os.environ.update(KERAS_BACKEND="tensorflow", TF_CPP_MIN_LOG_LEVEL="3")
    keras = importlib.import_module(library)
    with contextlib.redirect_stdout(io.StringIO()):
        return {
            f"{name} | {size}": best_seconds(job)
            for size, count in SIZES.items()
            for name, job in jobs(keras, Path(root, size), count)
            if wanted in name
        }


def main(wanted=""):
    with tempfile.TemporaryDirectory() as root:
        for size, count in SIZES.items():
            write_files(Path(root, size), count)
        ours, theirs = (elsewhere(measure, name, root, wanted) for name in ("minigrad", "keras"))
    header("Job", "Input", "minigrad, ms", "Keras, ms", "Keras / minigrad")
    for name in sorted(ours):
        times = (f"{1000 * x[name]:,.2f}" for x in (ours, theirs))
        row(name, *times, f"{theirs[name] / ours[name]:.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
