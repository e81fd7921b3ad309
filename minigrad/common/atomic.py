"""Writing a file so that it is either the old one or the new one, never half of each.

The content goes to a hidden draft beside the file, and the draft is then renamed. A process that
is killed leaves its draft behind, so each writer first removes the drafts that nobody is writing.
"""

from __future__ import annotations

import os
import re
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

if sys.platform != "win32":
    import fcntl

PAUSES = (0.01, 0.04, 0.15, 0.3, 0.5, 1, 2)  # seconds between the attempts to rename a draft
OLD_AGE = 3600  # seconds after which a draft counts as abandoned, where files cannot be locked


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Give a new file to write, which takes the place of `path` only if the block succeeds.

    If the finished file cannot take that place, it is kept, and the OSError says where.

    >>> with replacing("note.txt") as file:
    ...     _ = file.write(b"all or nothing")
    """
    if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe must stay one
        with open(path, "wb") as device:
            yield device
        return
    target = Path(path).resolve()  # through a link, so that the link stays one
    target.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned_drafts(target)
    with _new_draft(target) as file:
        draft = Path(file.name)
        try:
            with suppress(OSError):  # there may be no earlier file, or no modes on this disk
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        except BaseException:
            with suppress(OSError):  # closing writes too, and the disk may be full
                file.close()
            draft.unlink(missing_ok=True)
            raise
        if sys.platform == "win32":  # which cannot rename an open file
            file.close()
        _rename(draft, target)


def _lock(file: IO[bytes]) -> bool | None:
    """Lock a file until it is closed. False if another has the lock; None if there are no locks."""
    if sys.platform == "win32":
        return None
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return False if isinstance(error, BlockingIOError) else None
    return True


def _new_draft(target: Path) -> IO[bytes]:
    """An empty draft. Its lock tells other writers that it is in use."""
    while True:
        draft = target.with_name(f".{target.name[:40]}.minigrad-{os.urandom(4).hex()}.part")
        file = draft.open("x+b")
        if _lock(file) is not False and draft.exists():
            return file
        file.close()  # another writer found it before it was locked, and removes it


def _remove_abandoned_drafts(target: Path) -> None:
    # Those of any file, since checkpoints differ in name. Version 0.1.0 did not mark its drafts.
    pattern = re.compile(rf"\.(.*\.minigrad-|{re.escape(target.name[:40])}\.)[0-9a-f]{{8}}\.part")
    for draft in target.parent.glob(".*.part"):
        if pattern.fullmatch(draft.name) and draft.is_file():
            with suppress(OSError), draft.open("r+b") as file:
                if (locked := _lock(file)) is None:
                    file.close()
                if locked or (locked is None and time.time() - draft.stat().st_mtime > OLD_AGE):
                    draft.unlink()


def _rename(draft: Path, target: Path) -> None:
    """On Windows this fails while a virus scanner or a sync client has either file open."""
    for pause in (0, *PAUSES):
        time.sleep(pause)
        try:
            return os.replace(draft, target)
        except OSError as error:
            failure = error
            if not isinstance(error, PermissionError):
                break
    with suppress(OSError):  # a visible name, which no later writer takes for a draft's
        draft = draft.rename(target.with_name(f"unsaved-{os.urandom(4).hex()}-{target.name}"))
    raise type(failure)(
        f"Could not replace {target} ({failure}). Close any program that has it open. "
        f"The new content is complete, and is in {draft}"
    ) from failure
