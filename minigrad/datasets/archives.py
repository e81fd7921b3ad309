"""Unpacking a zip or tar archive without trusting it.

Only plain files and folders are ever made, so no later member can follow a link out of the folder.
They go to a draft folder first, so an archive that is refused half-way leaves nothing behind.
"""

from __future__ import annotations

import lzma
import os
import posixpath
import re
import shutil
import tarfile
import tempfile
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import IO

# An archive may unpack to FREE_BYTES, plus MAX_RATIO times its own size. Text grows about 4 times.
FREE_BYTES = 2**28
MAX_RATIO = 100
ENTRY_BYTES = 4096  # what a file or folder takes on a disk, even if it is empty
MAX_HEADER = 2**20  # bytes in one of tar's own notes, such as a long name

_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError)


def unpack(archive: Path, folder: Path, formats: str | list[str] | None = "auto") -> None:
    """Put the archive's files in `folder`. Other files that are there already stay."""
    kinds = ["tar", "zip"] if formats == "auto" else formats
    kinds = [kinds] if isinstance(kinds, str) else kinds
    if not kinds or not set(kinds) <= {"tar", "zip"}:
        raise ValueError(f"archive_format is 'auto', 'tar' or 'zip', but got {formats!r}.")
    with tempfile.TemporaryDirectory(prefix=".unpacking-", dir=folder.parent) as temporary:
        draft = _Draft(Path(temporary, "draft"), FREE_BYTES + MAX_RATIO * archive.stat().st_size)
        try:
            if "tar" in kinds and _is_tar(archive):
                _read_tar(archive, draft)
            elif "zip" in kinds and zipfile.is_zipfile(archive):
                _read_zip(archive, draft)
            else:
                raise ValueError(f"it is not a {' or '.join(kinds)} archive")
        except (ValueError, OSError, *_DAMAGE) as error:
            raise ValueError(
                f"Cannot unpack {archive}: {error!s:.500}. If the download is damaged, pass "
                "force_download=True."
            ) from error
        _move(draft.root, folder.resolve())


class _Draft:
    """A new folder, which takes only so many bytes, and only names that stay inside it."""

    def __init__(self, root: Path, limit: int) -> None:
        self.root, self.limit, self.used = root, limit, 0
        self.folders: set[tuple[str, ...]] = {()}
        root.mkdir()

    def parts(self, name: str) -> tuple[str, ...]:
        parts = tuple(x for x in re.split(r"[/\\]", name) if x not in ("", "."))
        is_absolute = parts and re.match(r"([A-Za-z]:)?[/\\]", name)  # "/" alone is the folder
        if is_absolute or ".." in parts or (os.name == "nt" and ":" in name):
            raise ValueError(f"{name!r:.200} would lie outside the folder")
        return parts

    def require_room(self, size: int) -> None:
        if self.used + size > self.limit:
            raise ValueError(
                f"it would unpack to more than {self.limit:,} bytes, too large for its own size"
            )

    def take_room(self, size: int) -> None:
        self.require_room(size)
        self.used += size

    def add_folder(self, parts: tuple[str, ...]) -> None:
        if parts not in self.folders:
            self.add_folder(parts[:-1])
            self.take_room(ENTRY_BYTES)
            self.root.joinpath(*parts).mkdir(exist_ok=True)
            self.folders.add(parts)

    def add_file(self, name: str, size: int, content: IO[bytes]) -> None:
        """Both readers stop at the `size` that the archive declares, so it can be trusted."""
        parts = self.parts(name)
        self.add_folder(parts[:-1])
        self.take_room(max(size, ENTRY_BYTES))
        with content, open(os.path.join(self.root, *parts), "wb") as file:
            shutil.copyfileobj(content, file)


def _read_zip(path: Path, draft: _Draft) -> None:
    with zipfile.ZipFile(path) as archive:
        draft.require_room(sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            if member.is_dir():
                draft.add_folder(draft.parts(member.filename))
            elif member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                draft.add_file(member.filename, member.file_size, archive.open(member))
            else:  # Python expands those in memory, whatever size they declare
                raise ValueError(f"{member.filename!r:.200} is neither stored nor deflated")


class _Member(tarfile.TarInfo):
    """tarfile reads a note such as a long name whole, so its size is checked when it is set."""

    NOTES = (b"L", b"K", b"x", b"X", b"g")

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, value)
        if name == "type" and value in self.NOTES and self.size > MAX_HEADER:
            raise ValueError(f"it has a header of more than {MAX_HEADER:,} bytes")


def _is_tar(path: Path) -> bool:
    try:
        with tarfile.open(path, tarinfo=_Member):
            return True
    except tarfile.TarError:
        return False


def _read_tar(path: Path, draft: _Draft) -> None:
    links = {}
    with tarfile.open(path, tarinfo=_Member) as archive:
        for member in archive:
            draft.take_room(member.offset_data - member.offset)  # its headers
            if member.isdir():
                draft.add_folder(draft.parts(member.name))
            elif member.issym() or member.islnk():
                start = posixpath.dirname(member.name) if member.issym() else ""
                links[member.name] = posixpath.normpath(posixpath.join(start, member.linkname))
            elif member.isfile() and (content := archive.extractfile(member)):
                draft.add_file(member.name, member.size, content)
            else:
                raise ValueError(f"{member.name!r:.200} is neither a file nor a folder")
    for name, target in links.items():  # each becomes a copy
        if (source := draft.root.joinpath(*draft.parts(target))).is_file():
            if draft.parts(name) != draft.parts(target):
                draft.add_file(name, source.stat().st_size, source.open("rb"))
        else:
            warnings.warn(
                f"{name!r:.200} in {path} links to no file, and is left out.", stacklevel=4
            )


def _move(source: Path, target: Path) -> None:
    """Rename `source` to `target`, or where both are folders, move one's content into the other."""
    if target.is_symlink():
        target.unlink()
    if source.is_dir() and target.is_dir():
        for entry in list(source.iterdir()):
            _move(entry, target / entry.name)
    else:
        source.replace(target)
