import io

import pytest

from minigrad.common.progress import Progress


def report(verbose, name="loss"):
    with Progress(4, "Epoch 1/1", verbose) as progress:
        progress._start -= 1
        progress.update(2, {name: 0.5})


@pytest.mark.parametrize(
    ("verbose", "bar", "line"), [(1, True, True), (2, False, True), ("bar", True, False)]
)
def test_a_terminal_gets_a_bar_and_a_line(monkeypatch, capsys, verbose, bar, line):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    report(verbose)
    shown = capsys.readouterr().out
    assert ("2/4" in shown, shown.endswith("loss: 0.5000\n")) == (bar, line)


def test_a_missing_or_narrow_output_is_no_error(monkeypatch):
    monkeypatch.setattr("sys.stdout", None)
    report(1)
    monkeypatch.setattr("sys.stdout", output := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    report(1, "λ")
    assert output.buffer.getvalue().strip().endswith(rb"\u03bb: 0.5000")
