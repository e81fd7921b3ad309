import os
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from minigrad.common import atomic
from minigrad.common.atomic import replacing

posix = pytest.mark.skipif(os.name != "posix", reason="locks and pipes")

WRITER = """
import sys
from minigrad.common.atomic import replacing
with replacing(sys.argv[1]) as file:
    file.write(b"other")
    print("writing", flush=True)
    input()
"""


def write(path, content):
    with replacing(path) as file:
        file.write(content)


def other_writer(path):
    """A process that is in the middle of writing, and goes on when it is sent a line."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = subprocess.Popen([sys.executable, "-c", WRITER, path], **pipes)
    assert process.stdout.readline().strip() == b"writing"
    return process


def test_an_interrupted_block_leaves_only_the_earlier_file(tmp_path):
    write(path := tmp_path / "a.txt", b"old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert path.read_bytes() == b"old" and os.listdir(tmp_path) == ["a.txt"]


@posix
def test_a_killed_writers_draft_goes_and_a_live_writers_stays(tmp_path):
    with other_writer(tmp_path / "a.txt") as live, other_writer(tmp_path / "epoch-3.txt") as killed:
        killed.kill()
        killed.wait()
        assert len(os.listdir(tmp_path)) == 2
        write(tmp_path / "a.txt", b"ours")
        assert len(os.listdir(tmp_path)) == 2 and not list(tmp_path.glob(".epoch*"))
        live.communicate(b"\n")
    assert live.returncode == 0 and os.listdir(tmp_path) == ["a.txt"]
    assert (tmp_path / "a.txt").read_bytes() == b"other"


def test_without_locks_only_old_drafts_go_and_never_other_programs_files(tmp_path, monkeypatch):
    monkeypatch.setattr(atomic, "_lock", lambda file: None)
    old = [".b.minigrad-0123abcd.part", ".a.txt.0123abcd.part"]
    foreign = [".film.0123abcd.part", ".a.txt.part"]
    for name in old + foreign:
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (0, 0))
    (tmp_path / (recent := ".b.minigrad-ffffffff.part")).touch()
    write(tmp_path / "a.txt", b"")
    assert set(os.listdir(tmp_path)) == {"a.txt", recent, *foreign}


def test_writers_side_by_side_do_not_harm_each_other(tmp_path):
    path, contents = tmp_path / "a.txt", [bytes([i]) * 1000 for i in range(100)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda content: write(path, content), contents))
    assert path.read_bytes() in contents and os.listdir(tmp_path) == ["a.txt"]


@pytest.fixture
def scanner(monkeypatch):
    """Make the next `scanner.busy` replacements fail, as they do on Windows for an open file."""
    real = os.replace

    def replace(source, target):
        replace.busy -= 1
        if replace.busy >= 0:
            raise PermissionError(13, "Access is denied")
        real(source, target)

    monkeypatch.setattr(os, "replace", replace)
    monkeypatch.setattr(atomic, "PAUSES", (0, 0, 0))
    return replace


def test_a_busy_target_is_tried_again(tmp_path, scanner):
    scanner.busy = 3
    write(tmp_path / "a.txt", b"new")
    assert os.listdir(tmp_path) == ["a.txt"]


def test_a_finished_draft_is_named_and_outlives_later_writes(tmp_path, scanner):
    (path := tmp_path / "a.txt").write_bytes(b"old")
    scanner.busy = 4
    with pytest.raises(PermissionError) as caught:
        write(path, b"new")
    assert path.read_bytes() == b"old"
    write(path, b"later")
    kept = Path(re.search("is in (.*)", str(caught.value))[1])
    assert kept.read_bytes() == b"new" and kept.suffix == ".txt"


@posix
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=write, args=(pipe, b"through"), daemon=True).start()
    assert pipe.read_bytes() == b"through" and pipe.is_fifo()
