"""Damaged, inconsistent and absurd files, each made from a good one."""

import io
import json
import os
import struct
import sys
import tracemalloc
import zipfile

import h5py
import numpy as np
import pytest
from minigrad.models.saving import archive

import minigrad as mg
from minigrad import layers, models
from minigrad.common import budget

KERNEL = "layers/dense/vars/0"


@pytest.fixture
def path(tmp_path):
    x = mg.Input((4, 2), name="x")
    y = layers.Dense(2, name="dense")(layers.SimpleRNN(3, name="rnn")(x))
    mg.Model(x, y).save(tmp_path / "m.keras")
    return tmp_path / "m.keras"


def rewrite(path, name, change, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path) as old:
        members = {member: old.read(member) for member in old.namelist()}
    members[name] = change(members.get(name))
    with zipfile.ZipFile(path, "w", compression) as new:
        for member, content in members.items():
            if content is not None:
                new.writestr(member, content)


def edit_json(path, change, name="config.json"):
    def edited(content):
        change(config := json.loads(content))
        return json.dumps(config)

    rewrite(path, name, edited)


def edit_layers(path, change):
    edit_json(path, lambda config: change(config["config"]["layers"]))


def edit_weights(path, change):
    def edited(content):
        with h5py.File(buffer := io.BytesIO(content), "r+") as file:
            change(file)
        return buffer.getvalue()

    rewrite(path, "model.weights.h5", edited)


def refused(path, reason):
    """Loading fails, says why, and takes little memory to find out."""
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=f"Cannot load .*{reason}"):
            models.load_model(path)
        return tracemalloc.get_traced_memory()[1] < 60e6
    finally:
        tracemalloc.stop()


def stack(path, shape, *more):
    """Make the file describe a Sequential of these `(class, config)`, beside its own weights."""
    entries = [
        {"module": "keras.layers", "class_name": name, "config": config}
        for name, config in [("InputLayer", {"batch_shape": shape}), *more]
    ]
    config = {"module": "keras", "class_name": "Sequential", "config": {"layers": entries}}
    rewrite(path, "config.json", lambda _: json.dumps(config))


def test_truncated_and_corrupted(path):
    whole = path.read_bytes()
    for length in range(0, len(whole), len(whole) // 10):
        path.write_bytes(whole[:length])
        assert refused(path, "cut short")
    path.write_bytes(whole[:9000] + bytes([whole[9000] ^ 1]) + whole[9001:])
    assert refused(path, "CRC")


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("config.json", None, "no config.json"),
        ("config.json", "{", "damaged"),
        ("config.json", "[1]", "does not describe a model"),
        ("config.json", "[" * 100_000, "damaged"),
        ("model.weights.h5", "not HDF5", "damaged"),
        ("minigrad.json", '{"format": 3}', "version is 3.*newer"),
        ("../beside.py", "", "unknown member"),
    ],
    ids=lambda x: str(x)[:20],
)
def test_bad_members(path, name, content, reason):
    rewrite(path, name, lambda _: content)
    assert refused(path, reason)


def test_a_deflated_archive_loads_but_a_bomb_does_not(path):
    rewrite(path, "config.json", lambda text: text, zipfile.ZIP_DEFLATED)
    assert models.load_model(path).count_params() == 26
    rewrite(path, "config.json", lambda text: text + b" " * 70_000_000, zipfile.ZIP_DEFLATED)
    assert refused(path, "too large")

    content = bytearray(path.read_bytes())  # now let it claim to be small
    struct.pack_into("<I", content, content.rindex(b"config.json") - 22, 100)
    path.write_bytes(content)
    assert refused(path, "CRC")


def test_a_model_too_large_to_load_is_not_saved(path, monkeypatch):
    model = models.load_model(path)
    monkeypatch.setitem(archive.MAX_BYTES, archive.WEIGHTS, 100)
    assert refused(path, "too large")
    with pytest.raises(ValueError, match="too large"):
        model.save(path)


@pytest.mark.parametrize(
    "entry",
    [
        {"module": "this", "class_name": "function", "config": "s"},
        {"module": "os", "class_name": "function", "config": "mkdir"},
        {"module": "builtins", "class_name": "function", "config": "eval"},
        {"module": "keras.utils", "class_name": "function", "config": "get_file"},
        {"module": "keras.activations", "class_name": "function", "config": "lookup"},
        {"module": "keras.models", "class_name": "function", "config": "load_model"},
        {"module": "pathlib", "class_name": "Path", "config": {}},
        {"class_name": "__lambda__", "config": {"code": "", "defaults": None, "closure": None}},
    ],
)
def test_code_is_neither_imported_nor_run(path, entry):
    edit_layers(path, lambda found: found[2]["config"].update(activation=entry))
    assert refused(path, "(will not import|never run)")
    with pytest.raises(ValueError, match="Cannot load"):
        models.load_model(path, safe_mode=False)
    assert "this" not in sys.modules


@pytest.mark.parametrize("kind", ["link", "soft", "cycle", "storage", "virtual", "gzip"])
def test_other_files_are_not_read(path, tmp_path, kind):
    values, other, raw = np.ones((3, 2), "f4"), str(tmp_path / "other.h5"), tmp_path / "raw"
    with h5py.File(other, "w") as file:
        file["w"] = values
    raw.write_bytes(values.tobytes())

    def point_away(file):
        del file[KERNEL]
        if kind == "storage":
            file.create_dataset(KERNEL, (3, 2), "f4", external=[(str(raw), 0, 24)])
        elif kind == "virtual":
            layout = h5py.VirtualLayout((3, 2), "f4")
            layout[:] = h5py.VirtualSource(other, "w", (3, 2))
            file.create_virtual_dataset(KERNEL, layout)
        elif kind == "gzip":
            file.create_dataset(KERNEL, data=values, compression="gzip")
        else:
            links = {"link": h5py.ExternalLink(other, "w"), "soft": h5py.SoftLink("/layers")}
            file[KERNEL] = links.get(kind, file["layers"])

    model = models.load_model(path)
    edit_weights(path, point_away)
    assert refused(path, "(link|another file)")
    (alone := tmp_path / "m.weights.h5").write_bytes(
        zipfile.Path(path, archive.WEIGHTS).read_bytes()
    )
    with pytest.raises(ValueError, match=r"link|another file"):
        model.load_weights(alone)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"shape": (10**6, 10**6), "dtype": "f4"}, "lacks the numbers"),
        ({"data": np.ones((2, 3))}, r"shapes \[\(3, 2\)"),
        ({"data": ["text"]}, "plain numbers"),
        (None, "not numbered"),
    ],
)
def test_weights_that_do_not_fit(path, options, reason):
    def replace(file):
        del file[KERNEL]
        if options:
            file.create_dataset(KERNEL, **options)

    edit_weights(path, replace)
    assert refused(path, reason)


def test_weights_with_no_layer(path):
    edit_weights(path, lambda file: file.copy("layers/dense", "layers/dense_1"))
    assert refused(path, "no place for .*dense_1")


@pytest.mark.parametrize(
    ("source", "reason"),
    [(["dense", 0, 0], "cycle"), (["x", 0, 1], "not exist"), (["nothing", 0, 0], "not exist")],
)
def test_wiring_that_leads_nowhere(path, source, reason):
    def rewire(found):
        found[1]["inbound_nodes"][0]["args"][0]["config"]["keras_history"] = source

    edit_layers(path, rewire)
    assert refused(path, reason)


CELL = {"module": "keras.layers", "class_name": "GRUCell", "config": {"units": 10**8}}
ONE_HOT = {"module": "keras.ops", "class_name": "function", "config": "one_hot"}


@pytest.mark.parametrize(
    ("shape", "layer", "config"),
    [
        ([None, 2], "Dense", {"units": 10**9}),
        ([None, 10**7], "Dense", {"units": 10}),
        ([None, 2], "Embedding", {"input_dim": 10**5, "output_dim": 10**4}),
        ([None, 4, 2], "LSTM", {"units": 30_000}),
        ([None, 4, 2], "RNN", {"cell": [CELL]}),
        ([None, 4, 2], "SOM", {"shape": [3000, 3000]}),
        ([None, 10**5, 10**5], "Flatten", {}),
        ([10**9, 4, 1], "SimpleRNN", {"units": 2, "stateful": True}),
        ([None, 10**6, 1], "SimpleRNN", {"units": 2}),
        ([None, 2], "RepeatVector", {"n": 10**9}),
        ([None, 2, 2, 1], "UpSampling2D", {"size": 20_000}),
        ([None, 2, 2, 1], "ZeroPadding2D", {"padding": 20_000}),
        ([None, 2, 2, 1], "MaxPooling2D", {"pool_size": 30_000, "strides": 1, "padding": "same"}),
        ([None, 2], "Lambda", {"function": ONE_HOT, "arguments": {"num_classes": 10**9}}),
    ],
)
def test_a_small_file_cannot_ask_for_much(path, shape, layer, config):
    stack(path, shape, (layer, config))
    assert refused(path, "(more than|too large)")


def test_too_many_layers(path):
    stack(path, [None, 2], *[("Identity", {})] * 5001)
    assert refused(path, "5,000 layers")


def test_calls_that_double_at_every_level(path, monkeypatch):
    model = layers.Identity()
    for _ in range(8):
        model = mg.Sequential([mg.Input((1,)), model, model])
    model.save(path)
    monkeypatch.setattr(budget, "MAX_OPS", 1000)
    assert refused(path, "1,000 ops.*safe_mode=False")
    assert models.load_model(path, safe_mode=False)([[2.0]]).item() == 2


def test_a_ready_made_network_cannot_ask_for_much(path):
    models.LanguageModel("ab", units=2, embedding_dim=2).save(path)
    edit_json(path, lambda config: config["minigrad"]["config"].update(depth=10**9))
    assert refused(path, "more than the file holds")


def test_other_kinds_of_file(path, tmp_path):
    models.load_model(path).save_weights(weights := tmp_path / "m.weights.h5")
    assert refused(weights, "load_weights")
    os.remove(path)
    with pytest.raises(FileNotFoundError):
        models.load_model(path)
