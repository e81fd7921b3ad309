"""Named arrays in an HDF5 file, read without trusting it."""

from __future__ import annotations

import functools
import hashlib
import io
import struct
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from minigrad.engine import Array

MAX_ENTRIES = 200_000
MAX_DEPTH = 200
START = b"\x89HDF"
IDF = "idf_weights"  # the one array that Keras names and does not number. It is a list of its own.
CHECKSUM_MARK = b"minigrad sha256:"
CHECKSUM_SIZE = len(CHECKSUM_MARK) + 32


def _library() -> Any:
    try:
        import h5py
    except ImportError as error:
        raise ImportError(
            "Saving and loading a model need h5py: pip install h5py. If that has no wheel for your "
            "Python yet, use Python 3.14, or keep the arrays of get_weights() with np.savez.",
            name="h5py",
        ) from error
    return h5py


def is_hdf5(file: io.BufferedReader) -> bool:
    """Whether a file starts as HDF5 files do."""
    return file.peek(len(START)).startswith(START)


def checksum(content: bytes | memoryview) -> bytes:
    """What to append to a file, so that `read` notices damage. Other readers ignore it."""
    return CHECKSUM_MARK + hashlib.sha256(content).digest()


def write(groups: Mapping[str, list[Array]]) -> bytes:
    """A file that has each list of arrays under its path, as `0`, `1`, ..."""
    h5py = _library()
    with h5py.File(file := io.BytesIO(), "w") as root:
        for path, arrays in groups.items():
            if path.endswith(f"vars/{IDF}"):
                root[path] = arrays[0]
                continue
            group = root.require_group(path)
            for i, array in enumerate(arrays):
                group[str(i)] = array
    return file.getvalue()


def read(content: bytes) -> dict[str, list[Array]]:
    """What `write` was given, without its empty lists."""
    h5py = _library()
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
                    room -= entry.nbytes
            if IDF in arrays:
                groups[_usual(path + IDF)] = [arrays.pop(IDF)]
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
    h5py = _library()
    names: dict[str, str] = {}
    heap_at = functools.lru_cache(64)(functools.partial(_heap, content))

    def note(path: str, group: Any) -> None:
        if path.endswith("vars"):
            with suppress(struct.error, OverflowError, LookupError, ValueError):  # it has no name
                heap, number = _place_of_name(content, h5py.h5o.get_info(group.id).addr)
                names[_usual(path)] = heap_at(heap)[number].decode()

    with h5py.File(io.BytesIO(content), "r") as root:
        root.visititems(note)
    return names


# We find these strings ourselves. When one is damaged, HDF5's library can loop forever, or
# allocate gigabytes. The layouts are version 1 of its "object header" and of its "global heap".


def _place_of_name(content: bytes, header: int) -> tuple[int, int]:
    """Where a group's attribute `name` is: the address of a heap, and a number within that."""
    at = header + 16
    for _ in range(8):  # a header is a list of messages, and Keras' groups have only a few
        kind, size = struct.unpack_from("<HH", content, at)
        message = content[at + 8 : (at := at + 8 + size)]
        if kind == 16:  # the list goes on at another address
            at = int.from_bytes(message[:8], "little")
        elif kind == 12 and message[8:13] == b"name\0":  # an attribute
            return struct.unpack("<QI", message[-12:])
    raise LookupError("name")


def _heap(content: bytes, start: int) -> dict[int, bytes]:
    """The strings in the heap at this address, by number."""
    strings, at = {}, start + 16
    end = start + min(struct.unpack_from("<8xQ", content, start)[0], 2**16)
    while at + 16 <= end:
        number, size = struct.unpack_from("<H6xQ", content, at)
        if not number or at + size > end:  # number 0 is the free space at its end
            break
        strings[number] = content[at + 16 : at + 16 + size]
        at += 16 + (size + 7) // 8 * 8
    return strings


def _array(dataset: Any, room: int) -> Array:
    """A dataset's numbers, if they lie plainly within the file's `room` remaining bytes."""
    h5py = _library()
    # Other layouts can point at other files, or name filters that HDF5 would load as plug-ins.
    storage = dataset.id.get_create_plist()
    plain = storage.get_layout() in (h5py.h5d.COMPACT, h5py.h5d.CONTIGUOUS)
    if not plain or storage.get_external_count():
        raise ValueError(f"{dataset.name} is compressed, or is stored in another file")
    # HDF5 has no bfloat16, so Keras writes pairs of bytes, with a note of their type.
    is_bfloat16 = dataset.dtype == "V2" and "dtype" in dataset.attrs
    if not (is_bfloat16 or dataset.dtype.kind in "biuf") or dataset.shape is None:
        raise ValueError(f"{dataset.name} does not hold plain numbers")
    if dataset.nbytes > room or dataset.nbytes != dataset.id.get_storage_size():
        raise ValueError(f"{dataset.name} claims the shape {dataset.shape}, but lacks the numbers")
    array = np.asarray(dataset[()])
    if is_bfloat16:  # which is the upper half of a float32
        return np.asarray(array.view("<u2").astype(np.uint32) << 16).view(np.float32)
    return array
