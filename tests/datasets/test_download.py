"""Downloads, from a server on this machine only."""

import gzip
import hashlib
import http.server
import io
import os
import pickle
import re
import sys
import tarfile
import threading
import zipfile
from pathlib import Path

import numpy as np
import pytest

from minigrad.datasets import archives, cifar10, download, fashion_mnist, imdb, mnist
from minigrad.datasets.pickles import read_npz, read_pickle
from minigrad.utils import get_file

IMAGES = np.random.default_rng(0).integers(0, 256, (5, 28, 28), np.uint8)
LABELS = np.array([3, 1, 4, 1, 5], np.uint8)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if (content := self.server.files.get(self.path[1:])) is None:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: self.server.cut])

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """A mirror that holds a small MNIST, and an empty cache."""
    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    packed = io.BytesIO()
    np.savez(packed, x_train=IMAGES[:3], y_train=LABELS[:3], x_test=IMAGES[3:], y_test=LABELS[3:])
    server.files, server.requests, server.cut = {"mnist.npz": packed.getvalue()}, [], None
    address = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(mnist, "SHA256", hashlib.sha256(packed.getvalue()).hexdigest())
    monkeypatch.setattr(download, "ORIGIN", f"{address}/not-the-mirror")
    monkeypatch.setenv("MINIGRAD_DATA_URL", f"{address}/")
    monkeypatch.setenv("MINIGRAD_HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "*")
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def assert_is_the_data(data):
    (x_train, y_train), (x_test, y_test) = data
    np.testing.assert_array_equal(np.concatenate([x_train, x_test]), IMAGES, strict=True)
    np.testing.assert_array_equal(np.concatenate([y_train, y_test]), LABELS, strict=True)
    assert len(x_train) == 3 and x_train.flags.writeable


def test_mnist_is_downloaded_once(server):
    assert_is_the_data(mnist.load_data())
    assert_is_the_data(mnist.load_data())
    assert server.requests == ["/mnist.npz"]


def test_fashion_mnist_reads_idx_files(server, monkeypatch):
    arrays = IMAGES[:3], LABELS[:3], IMAGES[3:], LABELS[3:]
    for part, array in zip(fashion_mnist.SHA256, arrays, strict=True):
        header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
        content = server.files[f"{part}-ubyte.gz"] = gzip.compress(header + array.tobytes())
        monkeypatch.setitem(fashion_mnist.SHA256, part, hashlib.sha256(content).hexdigest())
    assert_is_the_data(fashion_mnist.load_data())


@pytest.mark.parametrize("fault", ["checksum", "cut", "404", "more than"])
def test_a_bad_download_is_not_kept(server, tmp_path, monkeypatch, fault):
    if fault == "checksum":
        server.files["mnist.npz"] += b"!"
    elif fault == "cut":
        server.cut = 100
    elif fault == "404":
        server.files.clear()
    else:
        monkeypatch.setattr(download, "MAX_BYTES", 100)
    with pytest.raises(OSError, match="checksum" if fault == "cut" else fault):
        mnist.load_data()
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_damaged_cache_is_mended(tmp_path):
    mnist.load_data()
    (tmp_path / "datasets/mnist.npz").write_bytes(b"damaged")
    assert_is_the_data(mnist.load_data())


def test_offline_the_error_says_where_to_put_the_file(server, tmp_path):
    server.shutdown()
    server.server_close()
    place = tmp_path / "datasets" / "mnist.npz"
    with pytest.raises(OSError, match=re.escape(f"put it at {place} ")):
        mnist.load_data()
    place.parent.mkdir(exist_ok=True)
    place.write_bytes(server.files["mnist.npz"])
    assert_is_the_data(mnist.load_data())


def get(server, name, content, **options):
    server.files[name] = content
    return Path(get_file(origin=f"http://127.0.0.1:{server.server_port}/{name}", **options))


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def tarred(files):
    """Bytes make a file, and a pair of a type and a target makes a link or a device."""
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, tuple):
                (member.type, member.linkname), content = content, b""
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def test_get_file_keeps_a_file_until_its_checksum_is_wrong(server, tmp_path):
    assert get(server, "a.txt", b"one") == tmp_path / "datasets" / "a.txt"
    assert get(server, "a.txt", b"two").read_bytes() == b"one"
    assert (
        get(server, "a.txt", b"two", md5_hash=hashlib.md5(b"two").hexdigest()).read_bytes()
        == b"two"
    )
    assert get(server, "a.txt", b"three", force_download=True).read_bytes() == b"three"
    with pytest.raises(OSError, match="sha256"):
        get(server, "a.txt", b"four", file_hash="0" * 64)
    server.cut = 2
    with pytest.raises(OSError, match="only 2 of its 4 bytes"):
        get(server, "a.txt", b"four", force_download=True)
    assert [path.read_bytes() for path in (tmp_path / "datasets").iterdir()] == [b"three"]


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize(
    ("fname", "folder"), [(None, "d.pack"), ("pets", "pets"), ("pets.tar.gz", "pets_extracted")]
)
def test_an_archive_is_unpacked_where_keras_puts_it(server, tmp_path, pack, fname, folder):
    content = pack({"./a/b/é.txt": b"deep", "a/c": b"flat"})
    path = get(server, "d.pack", content, fname=fname, extract=True)
    assert path == tmp_path / "datasets" / folder
    (path / "a/c").rename(path / "a/mine")
    get(server, "d.pack", content, fname=fname, extract=True)
    assert [(path / name).read_bytes() for name in ("a/b/é.txt", "a/c", "a/mine")] == [
        b"deep",
        b"flat",
        b"flat",
    ]
    assert len(server.requests) == 1


def test_a_link_becomes_a_copy(server):
    files = {"a/soft": (tarfile.SYMTYPE, "../b"), "b": b"x", "hard": (tarfile.LNKTYPE, "b")}
    path = get(server, "d.tgz", tarred(files), untar=True)
    assert (path / "a/soft").read_bytes() == (path / "hard").read_bytes() == b"x"
    assert not (path / "a/soft").is_symlink()


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        *[
            (pack({"good": b"", name: b"x"}), "outside")
            for pack in (zipped, tarred)
            for name in ("../escaped", "a/../../escaped", "..\\escaped", "C:/escaped")
        ],
        (tarred({"up": (tarfile.SYMTYPE, ".."), "up/escaped": b"x"}), "outside"),
        (tarred({"hard": (tarfile.LNKTYPE, "../d_archive")}), "outside"),
        (tarred({"pipe": (tarfile.FIFOTYPE, "")}), "neither a file"),
        (zipped({"zeros": bytes(10**6)}), "too large"),
        (tarred({"zeros": bytes(10**6)}), "too large"),
        (tarred({"/".join([str(i), *"a" * 50]): b"" for i in range(5)}), "too large"),
        (tarred({"a" * 2**21: b""}), "header"),
        (tarred({"cut": bytes(range(256)) * 99})[:-40], "Cannot unpack"),
        (b"<html>Please log in</html>", "not a tar or zip"),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_a_bad_archive_leaves_nothing(server, tmp_path, monkeypatch, content, reason):
    monkeypatch.setattr(archives, "FREE_BYTES", 10**5)
    with pytest.raises(ValueError, match=reason):
        get(server, "d", content, extract=True)
    assert [path.name for path in tmp_path.rglob("*")] == ["datasets", "d_archive"]


def test_an_absolute_name_is_refused(server, tmp_path):
    with pytest.raises(ValueError, match="outside"):
        get(server, "d", tarred({str(tmp_path / "escaped"): b"x"}), extract=True)
    with pytest.raises(ValueError, match="plain file name"):
        get(server, "d", b"", fname="../escaped")
    assert not (tmp_path / "escaped").exists()


def test_cifar10_has_its_colours_last(server, monkeypatch):
    images = np.random.default_rng(0).integers(0, 256, (6, 32, 32, 3), np.uint8)
    names = [*(f"data_batch_{i}" for i in range(1, 6)), "test_batch"]
    files = {
        f"cifar/{names[i]}": pickle.dumps(
            {"labels": [i], "data": images[i].transpose(2, 0, 1).reshape(1, -1)}, 2
        )
        for i in (3, 5, 0, 2, 1, 4)
    }
    content = server.files["cifar-10-python.tar.gz"] = tarred(files)
    monkeypatch.setattr(cifar10, "SHA256", hashlib.sha256(content).hexdigest())
    (x_train, y_train), (x_test, y_test) = cifar10.load_data()
    np.testing.assert_array_equal(np.concatenate([x_train, x_test]), images, strict=True)
    assert (y_train.tolist(), y_test.tolist()) == ([[0], [1], [2], [3], [4]], [[5]])


def test_the_words_of_imdb_are_checked_by_md5(server, monkeypatch):
    content = server.files["imdb_word_index.json"] = '{"the": 1, "café": 2}'.encode()
    monkeypatch.setattr(imdb, "WORDS_MD5", hashlib.md5(content).hexdigest())
    assert imdb.get_word_index() == {"the": 1, "café": 2}


def test_an_array_that_python_2_pickled_is_read():
    content = (
        b"\x80\x02}U\x04datacnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R"
        b"(K\x01K\x02\x85cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R"
        b"(K\x03U\x01|NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb\x89U\x02\x07\xfftbs."
    )
    assert read_pickle(io.BytesIO(content))["data"].tolist() == [7, 255]
    assert read_pickle(io.BytesIO(pickle.dumps([[np.int32(3)], [4]]))) == [[3], [4]]


def test_a_pickle_is_never_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    np.savez(tmp_path / "trap.npz", x=np.array([Trap()]))
    with pytest.raises(ValueError, match="never run"):
        read_npz(tmp_path / "trap.npz")
    assert not (tmp_path / "ran").exists()


def test_a_zip_may_list_its_own_top_folder(server):
    path = get(server, "d.zip", zipped({"/": b"", "a/b": b"x"}), extract=True)
    assert (path / "a/b").read_bytes() == b"x"


def test_a_notebook_gets_a_progress_bar_and_a_log_file_none(monkeypatch, capsys):
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    mnist.load_data("one.npz")
    assert capsys.readouterr() == ("", "")
    monkeypatch.setitem(sys.modules, "ipykernel", object())
    mnist.load_data("two.npz")
    assert "two.npz" in capsys.readouterr().out
