"""What the recorded cases leave out: orders, memory, training, odd files and mistakes."""

import io
import os
import threading
import tracemalloc

import numpy as np
import pytest
from PIL import Image

import minigrad as mg
from minigrad import layers, utils
from minigrad.preprocessing import Dataset


def values(data):
    return [x.tolist() for x in data]


def numbers(count=20):
    return Dataset.from_tensor_slices(np.arange(count))


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return root


def encoded(image, kind):
    image.save(file := io.BytesIO(), kind)
    return file.getvalue()


@pytest.mark.parametrize(
    "make",
    [
        lambda seed: numbers().shuffle(5, seed),
        lambda seed: numbers().shuffle(10**12, seed),
        lambda seed: utils.timeseries_dataset_from_array(
            np.arange(20), None, 1, batch_size=None, shuffle=True, seed=seed
        ).unbatch(),
    ],
)
def test_each_pass_has_every_element_in_a_new_order_that_the_seed_decides(make):
    data = make(3)
    first, second = values(data), values(data)
    assert sorted(first) == sorted(second) == list(range(20)) and first != second
    assert values(make(3)) == first != values(make(4))
    utils.set_random_seed(0)
    unseeded = values(make(None))
    utils.set_random_seed(0)
    assert values(make(None)) == unseeded != values(make(None))


def test_a_cache_holds_only_a_whole_pass():
    calls = []
    data = numbers(3).map(lambda x: calls.append(x) or x).cache()
    assert values(data.take(1)) == [0] and values(data) == values(data) == [0, 1, 2]
    assert len(calls) == 4


def test_lengths_are_known_or_refused():
    assert values(numbers(2).repeat().take(3)) == [0, 1, 0] and values(numbers(0).repeat()) == []
    with pytest.raises(TypeError, match="endless"):
        len(numbers().repeat())


def test_windows_are_not_copied():
    series = np.zeros((200_000, 8), "float32")
    tracemalloc.start()
    x, y = next(iter(utils.timeseries_dataset_from_array(series, series, 500, batch_size=4)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (x.shape, y.shape) == ((4, 500, 8), (4, 8)) and peak < series.nbytes


def test_fit_evaluate_and_predict_take_a_data_set_as_they_take_its_arrays():
    series = np.sin(np.arange(30, dtype="float32"))
    data = utils.timeseries_dataset_from_array(series, series[3:], 3, batch_size=9)
    x, y = np.stack([series[i : i + 3] for i in range(27)]), series[3:]
    results = []
    for given, options in (((data,), {}), ((x, y), {"batch_size": 9})):
        model = mg.Sequential([layers.Dense(1, kernel_initializer="ones")])
        model.compile("sgd", "mse")
        history = model.fit(*given, epochs=2, shuffle=False, verbose=0, **options).history
        ends = model.evaluate(*given, verbose=0), *model.predict(given[0], verbose=0).ravel()
        results.append([*history["loss"], *ends])
    np.testing.assert_allclose(*results, 1e-5)


def test_rebatching_keeps_the_rows_and_hints_change_nothing():
    data = mg.utils.Dataset.from_tensor_slices(np.arange(5)).batch(3)
    data = data.map(lambda x: x + 1, num_parallel_calls=8).prefetch(2).rebatch(2, True)
    assert [x.tolist() for x in data] == [[1, 2], [3, 4]]


def test_rows_are_shuffled_and_batched_as_any_elements_are():
    rows = mg.utils.Dataset.from_tensor_slices({"x": np.arange(50), "name": [*"abcde" * 10]})
    quick, plain = (
        [(b["x"].tolist(), b["name"].tolist()) for b in data.shuffle(7, seed=1).batch(8)]
        for data in (rows, rows.skip(0))
    )
    assert quick == plain and sorted(x for xs, _ in quick for x in xs) == [*range(50)]


def test_a_split_of_batches_counts_examples():
    left, right = utils.split_dataset(numbers(7).batch(3), right_size=2)
    assert (values(left), values(right)) == ([[0, 1, 2], [3, 4]], [[5, 6]])


def test_shuffled_files_keep_their_labels_and_the_subsets_share_none(tmp_path, capsys):
    write(tmp_path, {f"{i % 3}/{i}.txt": b"\xef\xbb\xbf%d" % i for i in range(20)})
    parts = utils.text_dataset_from_directory(tmp_path, validation_split=0.25, subset="both")
    pairs = [[(int(x), int(y)) for x, y in part.unbatch()] for part in parts]
    assert sorted(pairs[0] + pairs[1]) == [(i, i % 3) for i in range(20)] and len(pairs[1]) == 5
    assert parts[0].map(lambda x, y: x).class_names == ["0", "1", "2"]
    assert capsys.readouterr().out.startswith("Found 20 files belonging to 3 classes.\nUsing 15 ")


def test_a_file_in_another_encoding_is_named_and_can_be_read(tmp_path):
    write(tmp_path, {"a/old.txt": "café".encode("cp1252")})
    with pytest.raises(ValueError, match=r"old\.txt is not utf-8"):
        list(utils.text_dataset_from_directory(tmp_path))
    assert values(utils.text_dataset_from_directory(tmp_path, None, encoding="cp1252")) == [
        ["café"]
    ]


@pytest.mark.skipif(os.name != "posix", reason="making a link needs special rights")
def test_links_are_followed_if_asked_but_not_in_a_circle(tmp_path):
    write(tmp_path, {"data/a/1.txt": b"", "elsewhere/2.txt": b""})
    (tmp_path / "data/a/link").symlink_to(tmp_path / "elsewhere")
    for follow in (False, True):
        data = utils.text_dataset_from_directory(tmp_path / "data", follow_links=follow)
        assert len(data.file_paths) == 1 + follow
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "data/a")
    with pytest.raises(ValueError, match="no end"):
        utils.text_dataset_from_directory(tmp_path / "data", follow_links=True)


def test_odd_images_have_their_true_colours(tmp_path):
    red = Image.new("RGB", (8, 8), (255, 0, 0))
    files = {"cmyk.jpg": encoded(red.convert("CMYK"), "JPEG"), "png.jpg": encoded(red, "PNG")}
    write(tmp_path, files | {"palette.gif": encoded(red, "GIF"), "a.JPEG": encoded(red, "JPEG")})
    for mode, colour in (("rgb", [255, 0, 0]), ("rgba", [255, 0, 0, 255]), ("grayscale", [76])):
        (x,) = utils.image_dataset_from_directory(tmp_path, None, color_mode=mode, image_size=2)
        assert x.dtype == "float32"
        np.testing.assert_allclose(x, np.broadcast_to(colour, (4, 2, 2, len(colour))), atol=2)
    deep = io.BytesIO(encoded(Image.fromarray(np.uint16([[0, 0x8000, 0xFFFF]])), "PNG"))
    assert utils.img_to_array(utils.load_img(deep))[0, :, 0].tolist() == [0, 128, 255]


@pytest.mark.parametrize("length", [0, 20, 700])
def test_a_broken_image_is_named_and_no_thread_is_left(tmp_path, length):
    noise = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)
    content, threads = encoded(Image.fromarray(noise), "JPEG"), threading.active_count()
    write(tmp_path, {"a/1.jpg": content, "a/cut.jpg": content[:length]})
    data = utils.image_dataset_from_directory(tmp_path, batch_size=1, shuffle=False, image_size=2)
    assert len(list(data.take(1))) == 1
    with pytest.raises(ValueError, match=r"cut\.jpg"):
        list(data)
    assert threading.active_count() == threads


def test_an_image_is_clipped_and_loses_transparency_only_with_a_warning(tmp_path):
    assert np.asarray(utils.array_to_img([[[-5, 9, 300]]], scale=False)).tolist() == [[[0, 9, 255]]]
    with pytest.warns(UserWarning, match="transparency"):
        utils.save_img(tmp_path / "a.JPG", mg.Tensor(np.ones((2, 2, 4))))
    assert utils.load_img(tmp_path / "a.JPG").format == "JPEG"


def texts(**options):
    return utils.text_dataset_from_directory(".", **options)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: texts(validation_split=0.5, subset="training"), "seed"),
        (lambda: texts(validation_split=0.5), "go together"),
        (lambda: texts(validation_split=0.1, subset="both"), "none for validation"),
        (lambda: texts(label_mode="binary"), "two classes"),
        (lambda: texts(class_names=["a", "z"]), "subfolders"),
        (lambda: texts(labels=[0, 1]), "each of the 3 files"),
        (lambda: texts(labels=[1, 2, 3], label_mode="categorical"), "0 to 2"),
        (lambda: texts(format="grain"), "grain"),
        (lambda: utils.text_dataset_from_directory("a"), "labels=None"),
        (lambda: utils.image_dataset_from_directory(".", interpolation="area"), "bilinear"),
        (lambda: utils.timeseries_dataset_from_array([1, 2], None, 3), "spans 3"),
        (lambda: utils.timeseries_dataset_from_array([1, 2], None, 1, 0), "sequence_stride"),
        (lambda: utils.timeseries_dataset_from_array([1, 2], None, 1, end_index=3), "end_index"),
        (lambda: utils.split_dataset(np.arange(4), 3, 2), "cannot be split"),
        (lambda: utils.split_dataset((np.ones(3), np.ones(4)), 1), "number of rows"),
        (lambda: list(numbers(3).batch(2).batch(2)), "batches already"),
        (lambda: numbers().cache("file"), "memory only"),
        (lambda: utils.array_to_img(np.ones((2, 2))), "channels"),
        (lambda: utils.array_to_img(np.full((2, 2, 1), np.nan)), "NaN"),
        (lambda: utils.save_img("a.nope", np.ones((2, 2, 1))), "no format"),
    ],
)
def test_a_mistake_is_named(tmp_path, monkeypatch, mistake, message):
    monkeypatch.chdir(write(tmp_path, {f"{name}/1.txt": b"" for name in "abc"}))
    with pytest.raises(ValueError, match=message):
        mistake()
