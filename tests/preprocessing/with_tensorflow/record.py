"""Run the cases on Keras, and write recorded.json and models.zip. It never imports minigrad."""

import importlib
import json
import os
import tarfile
import tempfile
import zipfile
from pathlib import Path

import numpy as np

from . import inputs, models
from .cases import CASES, plain

os.environ["KERAS_BACKEND"] = "tensorflow"

import keras
import tensorflow as tf

HERE = Path(__file__).parent


def stay_offline(folder):
    """Hand Keras' data sets the small stand-ins, in place of a download."""
    files = inputs.downloads()

    def get_file(fname, origin, extract=False, **options):
        path = folder / origin.rpartition("/")[2]
        path.write_bytes(files[path.name])
        if extract:
            with tarfile.open(path) as archive:
                archive.extractall(folder, filter="data")
        return str(folder if extract else path)

    for name in ("imdb", "reuters", "boston_housing", "california_housing", "cifar100"):
        importlib.import_module(f"keras.src.datasets.{name}").get_file = get_file


def saved_models(folder):
    results, made = {}, {}
    for make in models.WITH_VOCABULARIES:
        made[make.__name__], batch = make(keras)
        results[make.__name__] = made[make.__name__](tf.nest.map_structure(tf.constant, batch))
    for policy in models.HALF_PRECISION:
        made[policy] = model = models.in_half_precision(keras, policy)
        optimizer = getattr(model.optimizer, "inner_optimizer", model.optimizer)
        parts = [[model(models.NUMBERS)], model.weights, optimizer.variables]
        results[policy] = [[np.asarray(x.numpy(), "float32") for x in part] for part in parts]
    results["json"] = made["sequence"].to_json()
    with zipfile.ZipFile(HERE / "models.zip", "w", zipfile.ZIP_LZMA) as archive:
        for name, model in made.items():
            model.save(folder / f"{name}.keras")
            archive.write(folder / f"{name}.keras", f"{name}.keras")
    return results


def main(folder):
    keras.utils.set_random_seed(0)
    stay_offline(folder)
    place = {
        "texts": inputs.write_texts(folder / "texts"),
        "images": inputs.write_images(folder / "images"),
    }
    results = {"versions": {"keras": keras.__version__, "tensorflow": tf.__version__}}
    results |= {name: case(keras, place) for name, case in CASES.items()} | saved_models(folder)
    lines = []
    for name, result in results.items():
        rounded = json.loads(
            json.dumps(plain(result)), parse_float=lambda x: float(f"{float(x):.6g}")
        )
        lines.append(f"{json.dumps(name)}:{json.dumps(rounded, separators=(',', ':'))}")
    (HERE / "recorded.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8", newline="\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
