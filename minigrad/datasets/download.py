"""Fetching a file once, and verifying its checksum each time that it is read."""

from __future__ import annotations

import hashlib
import http.client
import os
import urllib.request
from pathlib import Path

from minigrad.common.atomic import replacing

ORIGIN = "https://storage.googleapis.com/tensorflow/tf-keras-datasets"
MAX_BYTES = 2**26  # the largest of the files has 26 MB
TIMEOUT = 30  # seconds of silence


def fetch(name: str, sha256: str, path: str | os.PathLike[str]) -> bytes:
    """The content of the file `name`, which is kept at `path` within the cache.

    MINIGRAD_HOME moves the cache from ~/.minigrad, and MINIGRAD_DATA_URL names a mirror.
    """
    home = Path(os.environ.get("MINIGRAD_HOME") or "~/.minigrad").expanduser()
    cached = home / "datasets" / Path(path).expanduser()
    if cached.exists() and _matches(content := cached.read_bytes(), sha256):
        return content

    url = f"{(os.environ.get('MINIGRAD_DATA_URL') or ORIGIN).rstrip('/')}/{name}"
    try:
        content = _download(url)
        if not _matches(content, sha256):
            raise OSError(f"what arrived does not have the SHA-256 checksum {sha256}")
    except (OSError, http.client.HTTPException) as error:
        damaged = " The file that is there now has the wrong checksum." if cached.exists() else ""
        raise OSError(
            f"Could not download {url} ({error}). "
            f"Get that file some other way and put it at {cached} to go on.{damaged}"
        ) from None
    with replacing(cached) as file:
        file.write(content)
    return content


def _matches(content: bytes, sha256: str) -> bool:
    return hashlib.sha256(content).hexdigest() == sha256


def _download(url: str) -> bytes:
    from tqdm.auto import tqdm

    content = bytearray()
    with (
        urllib.request.urlopen(url, timeout=TIMEOUT) as response,
        tqdm(desc=url, total=response.length, unit="B", unit_scale=True, disable=None) as bar,
    ):
        while chunk := response.read(2**16):
            content += chunk
            bar.update(len(chunk))
            if len(content) > MAX_BYTES:
                raise OSError(f"the server sent more than {MAX_BYTES:,} bytes")
    return bytes(content)
