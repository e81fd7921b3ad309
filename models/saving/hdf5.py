"""Named arrays in an HDF5 file, read without trusting it."""

from __future__ import annotations

import hashlib
import io
import re
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from minigrad.engine import Array

MAX_ENTRIES = 200_000
MAX_DEPTH = 200
START = b"\x89HDF"
CHECKSUM_MARK = b"minigrad sha256:"
CHECKSUM_SIZE = len(CHECKSUM_MARK) + 32


def is_hdf5(file: io.BufferedReader) -> bool:
    """Whether a file starts as HDF5 files do."""
    return file.peek(len(START)).startswith(START)


def checksum(content: bytes | memoryview) -> bytes:
    """What to append to a file, so that `read` notices damage. Other readers ignore it."""
    return CHECKSUM_MARK + hashlib.sha256(content).digest()


def write(groups: Mapping[str, list[Array]]) -> bytes:
    """A file that has each list of arrays under its path, as `0`, `1`, ..."""
    import h5py

    with h5py.File(file := io.BytesIO(), "w") as root:
        for path, arrays in groups.items():
            group = root.create_group(path)
            for i, array in enumerate(arrays):
                group[str(i)] = array
    return file.getvalue()


def read(content: bytes) -> dict[str, list[Array]]:
    """What `write` was given, without its empty lists."""
    import h5py

    body, end = memoryview(content)[:-CHECKSUM_SIZE], content[-CHECKSUM_SIZE:]
    if end.startswith(CHECKSUM_MARK) and end != checksum(body):
        raise ValueError("it is damaged: its content does not match its checksum")

    groups: dict[str, list[Array]] = {}
    entries, room = 0, len(content)
    with h5py.File(io.BytesIO(content), "r") as root:
        waiting, seen = [("", root)], set()
        while waiting:
            path, group = waiting.pop()
            entries += len(group)
            if entries > MAX_ENTRIES or path.count("/") > MAX_DEPTH:
                raise ValueError(f"it has over {MAX_ENTRIES:,} entries or {MAX_DEPTH} levels")
            arrays = {}
            for name in group:
                inside = isinstance(group.get(name, getlink=True), h5py.HardLink)
                if not inside or (entry := group[name]).id in seen:
                    raise ValueError(f"{path}{name} is a link, and links are never followed")
                seen.add(entry.id)
                if isinstance(entry, h5py.Group):
                    waiting.append((f"{path}{name}/", entry))
                else:
                    arrays[name] = _array(entry, room)
                    room -= arrays[name].nbytes
            if set(arrays) != set(map(str, range(len(arrays)))):
                raise ValueError(f"the arrays in {path} are not numbered from 0, as Keras 3's are")
            if arrays:
                groups[_usual(path)] = [arrays[str(i)] for i in range(len(arrays))]
    return groups


def _usual(path: str) -> str:
    """Early versions of Keras wrote backslashes on Windows, and had another word for layers."""
    return path.replace("\\", "/").replace("_layer_checkpoint_dependencies", "layers").strip("/")


def layer_names(content: bytes) -> dict[str, str]:
    """The name of the layer at each path, which Keras notes from version 3.6 on.

    Call this only on a file that `read` has accepted.
    """
    import h5py

    names: dict[str, str] = {}

    def note(path: str, entry: Any) -> None:
        if "name" in entry.attrs:
            about = entry.attrs.get_id("name")
            if about.shape == () and h5py.check_string_dtype(about.dtype):
                names[_usual(path)] = str(entry.attrs["name"])

    if _strings_are_whole(content):
        with h5py.File(io.BytesIO(content), "r") as root:
            root.visititems(note)
    return names


def _strings_are_whole(content: bytes) -> bool:
    """Whether the sizes in HDF5's heaps of strings add up. If not, its library can loop forever."""
    for heap in re.finditer(rb"GCOL\x01...(.{8})", content, re.DOTALL):
        at, end = heap.end(), heap.start() + int.from_bytes(heap[1], "little")
        while at + 16 <= end <= len(content):
            number, size = struct.unpack_from("<H6xQ", content, at)
            step = 16 + (size + 7) // 8 * 8 if number else size  # number 0 is the free space
            if step < 16:
                return False
            at += step
        if not at <= end <= len(content):
            return False
    return True


def _array(dataset: Any, room: int) -> Array:
    """A dataset's numbers, if they lie plainly within the file's `room` remaining bytes."""
    import h5py

    # Other layouts can point at other files, or name filters that HDF5 would load as plug-ins.
    storage = dataset.id.get_create_plist()
    plain = storage.get_layout() in (h5py.h5d.COMPACT, h5py.h5d.CONTIGUOUS)
    if not plain or storage.get_external_count():
        raise ValueError(f"{dataset.name} is compressed, or is stored in another file")
    if dataset.dtype.kind not in "biuf" or dataset.shape is None:
        raise ValueError(f"{dataset.name} does not hold plain numbers")
    if dataset.nbytes > room or dataset.nbytes != dataset.id.get_storage_size():
        raise ValueError(f"{dataset.name} claims the shape {dataset.shape}, but lacks the numbers")
    return np.asarray(dataset[()])
