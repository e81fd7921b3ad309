"""The zip around a `.keras` file, read without trusting it. Nothing is ever unpacked to disk."""

from __future__ import annotations

import zipfile
from collections import Counter
from collections.abc import Mapping
from typing import IO

METADATA, CONFIG, WEIGHTS = "metadata.json", "config.json", "model.weights.h5"
EXTRAS = "minigrad.json"  # what Keras lacks; it ignores this member
ASSETS, VOCABULARY = "assets/", "vocabulary.txt"  # Keras puts a layer's path between these

MAX_BYTES = {METADATA: 2**16, CONFIG: 2**27, WEIGHTS: 2**32, EXTRAS: 2**26, ASSETS: 2**27}
MAX_RATIO = 20  # how much a member may grow when unpacked, beyond its first 16 MiB


def write(file: IO[bytes], members: Mapping[str, bytes]) -> None:
    """Write a zip of these members. It has a checksum for each, which `read` verifies."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            check_size(name, len(content))  # or the file could not be opened again
            archive.writestr(name, content)


def read(file: IO[bytes]) -> dict[str, bytes]:
    """The members by name, once all their declared sizes have been checked."""
    with zipfile.ZipFile(file) as archive:
        names = archive.namelist()
        if missing := {METADATA, CONFIG, WEIGHTS}.difference(names):
            raise ValueError(f"it has no {min(missing)}")
        if len(set(names)) < len(names):
            raise ValueError("two of its members have one name")
        sizes, packed_sizes = Counter[str](), Counter[str]()
        for member in archive.infolist():
            name = member.filename  # the vocabularies count as one member
            name = ASSETS if name.startswith(ASSETS) and name.endswith(f"/{VOCABULARY}") else name
            if name not in MAX_BYTES:
                raise ValueError(f"it has the unknown member {member.filename!r:.80}")
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError(f"{member.filename} is neither stored nor deflated")
            sizes[name] += member.file_size
            packed_sizes[name] += member.compress_size
            check_size(name, sizes[name])
            if sizes[name] > 2**24 + MAX_RATIO * packed_sizes[name]:
                raise ValueError(f"{name} is too large for its packed size")
        # Asking for the declared size stops a member that is longer than it says.
        return {m.filename: archive.open(m).read(m.file_size) for m in archive.infolist()}


def check_size(name: str, size: int) -> None:
    """Refuse a member that is larger than its limit."""
    if size > MAX_BYTES[name]:
        raise ValueError(f"{name} is too large: {size:,} bytes, of at most {MAX_BYTES[name]:,}")
