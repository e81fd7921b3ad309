"""Fetching a file once, and verifying its checksum each time that it is used."""

from __future__ import annotations

import hashlib
import http.client
import os
import sys
import urllib.parse
import urllib.request
from pathlib import Path
from typing import Any

from minigrad.common.atomic import replacing
from minigrad.common.progress import is_screen

from .archives import unpack

ORIGIN = "https://storage.googleapis.com/tensorflow/tf-keras-datasets"
MAX_BYTES = 2**28  # of a built-in data set's file; the largest has 170 MB
MAX_OTHER_BYTES = 2**36  # of a file that `get_file` is asked for
TIMEOUT = 30  # seconds of silence

FilePath = str | os.PathLike[str]
Checksum = tuple[str, str]  # an algorithm's name, and the digest in hexadecimal


def get_file(
    fname: FilePath | None = None,
    origin: str | None = None,
    untar: bool = False,
    md5_hash: str | None = None,
    file_hash: str | None = None,
    cache_subdir: FilePath = "datasets",
    hash_algorithm: str = "auto",
    extract: bool = False,
    archive_format: str | list[str] | None = "auto",
    cache_dir: FilePath | None = None,
    force_download: bool = False,
) -> str:
    """Download a file, unless it is in the cache already, and return its path.

    With `extract`, the path is that of a folder that holds the archive's content.

    Args:
        fname: The file's name in the cache. By default, the last part of `origin`.
        origin: Its address, which starts with https://, http:// or file://.
        untar: The same as `extract=True, archive_format="tar"`.
        md5_hash: The same as `file_hash`, with `hash_algorithm="md5"`.
        file_hash: Its checksum. A download that has another one is an error, and is not kept.
        cache_subdir: The folder within the cache, or else an absolute path.
        hash_algorithm: "sha256" or "md5". With "auto", the checksum's length tells which.
        extract: Whether to unpack it. Nothing is ever written outside the returned folder.
        archive_format: "zip", "tar" (also .tar.gz, .tar.bz2 and .tar.xz), or "auto" for either.
        cache_dir: The cache. By default `~/.minigrad`, or what MINIGRAD_HOME names.
        force_download: Whether to download it even if it is in the cache.

    >>> from pathlib import Path
    >>> _ = Path("poem.txt").write_text("Roses are red")
    >>> path = mg.utils.get_file(origin=Path("poem.txt").resolve().as_uri(), cache_dir=".")
    >>> Path(path).parts, Path(path).read_text()
    (('datasets', 'poem.txt'), 'Roses are red')
    """
    address = urllib.parse.urlsplit(origin or "")
    if not origin or address.scheme not in ("https", "http", "file"):
        raise ValueError(f"get_file needs origin='https://...', but got {origin=}.")
    name = os.fspath(fname or address.path.rpartition("/")[2])
    if name in ("", "..") or Path(name).name != name:
        raise ValueError(
            f"get_file needs a plain file name as fname, but has {name!r}. A folder goes in "
            "cache_dir or cache_subdir."
        )
    if file_hash is None and md5_hash is not None:
        file_hash, hash_algorithm = md5_hash, "md5"
    checksum = None if file_hash is None else _checksum(file_hash, hash_algorithm)
    path = folder = _home(cache_dir) / Path(cache_subdir).expanduser() / name
    if extract or untar:  # the archive and its folder need a name each, and these are Keras'
        if fname and "." in name:
            folder = path.with_name(f"{name.partition('.')[0]}_extracted")
        else:
            path = path.with_name(f"{name}_archive")
    if force_download or not _is_there(path, checksum):
        _download(origin, path, checksum, MAX_OTHER_BYTES)
    if extract or untar:
        unpack(path, folder, "tar" if untar else archive_format)
    return str(folder)


def fetch(name: str, file_hash: str, path: FilePath) -> Path:
    """The file `name` of a built-in data set, which is kept at `path` within the cache.

    MINIGRAD_HOME moves the cache from ~/.minigrad, and MINIGRAD_DATA_URL names a mirror.
    """
    cached, checksum = _home() / "datasets" / Path(path).expanduser(), _checksum(file_hash)
    if not _is_there(cached, checksum):
        url = f"{(os.environ.get('MINIGRAD_DATA_URL') or ORIGIN).rstrip('/')}/{name}"
        _download(url, cached, checksum, MAX_BYTES)
    return cached


def _home(chosen: FilePath | None = None) -> Path:
    return Path(chosen or os.environ.get("MINIGRAD_HOME") or "~/.minigrad").expanduser()


def _checksum(digest: str, algorithm: str = "auto") -> Checksum:
    lengths = {"sha256": 64, "md5": 32}
    for name, length in lengths.items():
        if algorithm in ("auto", name) and len(digest) == length:
            return name, digest.lower()
    raise ValueError(
        "hash_algorithm is 'sha256', with 64 digits, 'md5', with 32, or 'auto' for either. "
        f"It got {algorithm!r} and {digest!r:.80}."
    )


def _is_there(path: Path, checksum: Checksum | None) -> bool:
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder, so the download needs another name.")
    if checksum is None or not path.exists():
        return path.exists()
    with path.open("rb") as file:
        return hashlib.file_digest(file, checksum[0]).hexdigest() == checksum[1]


def _download(url: str, path: Path, checksum: Checksum | None, most: int) -> None:
    """Write what `url` holds to `path`. If anything goes wrong, `path` stays as it was."""
    from tqdm import tqdm

    digest, size = hashlib.new(checksum[0] if checksum else "sha256"), 0
    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT) as response, replacing(path) as file:
            length = response.headers.get("Content-Length", "")
            total = int(length) if length.isdecimal() else None
            looks: Any = {"unit": "B", "unit_scale": True, "disable": not is_screen(sys.stdout)}
            with tqdm(desc=path.name, total=total, file=sys.stdout, **looks) as bar:
                while chunk := response.read(2**16):
                    size += len(chunk)
                    if max(size, total or 0) > most:
                        raise OSError(f"the file has more than {most:,} bytes")
                    file.write(chunk)
                    digest.update(chunk)
                    bar.update(len(chunk))
            if checksum and digest.hexdigest() != checksum[1]:
                raise OSError(f"what arrived does not have the {' checksum '.join(checksum)}")
            if size < (total or 0):
                raise OSError(f"only {size:,} of its {total:,} bytes arrived")
    except (OSError, http.client.HTTPException) as error:
        is_damaged = path.exists() and not _is_there(path, checksum)
        raise OSError(
            f"Could not download {url} ({error}). "
            f"Get that file some other way and put it at {path} to go on."
            + (" The file that is there now has the wrong checksum." if is_damaged else "")
        ) from None
