"""Downloads, from a server on this machine only."""

import gzip
import hashlib
import http.server
import io
import re
import threading

import numpy as np
import pytest

from minigrad.datasets import download, fashion_mnist, mnist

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
