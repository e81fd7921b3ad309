"""Named arrays in an HDF5 file, read without trusting it."""

from __future__ import annotations

import io
from collections.abc import Mapping
from typing import IO, Any

import numpy as np

from minigrad.engine import Array

MAX_ENTRIES = 200_000
MAX_DEPTH = 200


def write(file: IO[bytes], groups: Mapping[str, list[Array]]) -> None:
    """Store each list of arrays under its path, as `0`, `1`, ..."""
    import h5py

    with h5py.File(file, "w") as root:
        for path, arrays in groups.items():
            group = root.create_group(path)
            for i, array in enumerate(arrays):
                group[str(i)] = array


def read(content: bytes) -> dict[str, list[Array]]:
    """What `write` was given, without its empty lists.

    Attributes and strings are never read: damage to them can make the HDF5 library hang.
    """
    import h5py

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
                groups[path.rstrip("/")] = [arrays[str(i)] for i in range(len(arrays))]
    return groups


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
