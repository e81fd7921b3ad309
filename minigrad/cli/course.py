"""`minigrad course`: run the lessons, and write their notebooks, slides, exercises and index."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import json
import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from html import escape
from pathlib import Path
from urllib.parse import quote

import minigrad as mg
from minigrad.common.atomic import replacing
from minigrad.drawing.documents import web
from minigrad.drawing.documents.blocks import Paragraph
from minigrad.drawing.documents.document import write
from minigrad.drawing.pages.recorder import Recorder
from minigrad.drawing.render.picture import Inline, Picture
from minigrad.drawing.render.slide import LEFT, RIGHT, Slide
from minigrad.teaching.exercises import Exercise

from . import notebook
from .notebook import Cell

# Like layers/, examples/ stands beside minigrad/ in a checkout, and inside it once installed.
EXAMPLES = Path(mg.__path__[-1], "examples")
RECORD = ".minigrad-course.json"  # the checksum of each file as it was written
SETUP = (
    "To run this on Colab, first install minigrad from its wheel or its git address, in a new "
    'cell: `%pip install "minigrad-{0}-py3-none-any.whl[all]"` after uploading that file. '
    "The name `minigrad` on PyPI is another project's."
)


def lessons() -> dict[int, Path]:
    """Each lesson's script, by its number."""
    return {int(path.name[:2]): path for path in sorted(EXAMPLES.glob("[0-9][0-9]_*.py"))}


def run(folder: Path, only: Sequence[int] | None, overwrite: bool, install: str | None) -> None:
    """Write the course into `folder`, and say what was left out and which files were kept."""
    scripts, setup = lessons(), _setup(install)
    if unknown := sorted(set(only or ()) - set(scripts)):
        raise ValueError(f"The lessons are 1 to {len(scripts)}, so there is no {unknown[0]}.")
    target = Folder(folder.expanduser().resolve(), overwrite)
    with contextlib.suppress(ImportError):
        import matplotlib

        matplotlib.use("agg")  # which opens no window

    left_out: dict[str, list[int]] = {}
    for number in sorted(set(only or scripts)):
        print(_title(scripts[number]), flush=True)
        with tempfile.TemporaryDirectory() as draft:
            for library in _draft(scripts[number], Path(draft), setup):
                left_out.setdefault(library, []).append(number)
            target.take(Path(draft))
    with tempfile.TemporaryDirectory() as draft:
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(EXAMPLES / "exercises", Path(draft, "programming"), ignore=ignored)
        write(Path(draft, "index.html"), _index(target.path))
        target.take(Path(draft))

    for library, numbers in left_out.items():
        which = f"lesson{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"
        what = "the playground" if library == "llvmlite" else f"what needs {library}"
        print(f"Left out {what} in {which}. To add it, pip install {library} and run this again.")
    if target.kept:
        print("Kept these files, which were changed. --overwrite replaces them.")
        print(*(f"  {name}" for name in target.kept), sep="\n")
    print(f"Open {folder / 'index.html'}")


class Folder:
    """The course's folder. A file is replaced only if it is still as this command wrote it."""

    def __init__(self, path: Path, overwrite: bool) -> None:
        path.mkdir(parents=True, exist_ok=True)
        self.path, self.overwrite = path, overwrite
        self.kept: list[str] = []
        try:
            self.written = dict(json.loads((path / RECORD).read_bytes()))
        except (FileNotFoundError, TypeError, ValueError):  # then every file counts as changed
            self.written = {}

    def take(self, draft: Path) -> None:
        """Copy in the files of another folder."""
        try:
            for source in sorted(path for path in draft.rglob("*") if path.is_file()):
                self._take(source.relative_to(draft).as_posix(), source.read_bytes())
        finally:
            write(self.path / RECORD, json.dumps(self.written, indent=1))

    def _take(self, name: str, content: bytes) -> None:
        path, checksum = self.path / name, hashlib.sha256(content).hexdigest()
        if os.path.lexists(path) and not self.overwrite:
            present = hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""
            if present not in (checksum, self.written.get(name)):
                self.kept.append(name)
                return
        with replacing(path) as file:
            file.write(content)
        self.written[name] = checksum


def _setup(install: str | None) -> Cell:
    """The cell that installs minigrad, or else one that says how to."""
    if install is None:
        return Cell("markdown", SETUP.format(mg.__version__))
    if not re.fullmatch(r"(git\+\w+|https?|file)://[\w.~:/@%+=?&#-]+", install):
        raise ValueError(
            "--install takes the address of minigrad's wheel, as in https://HOST/NAME.whl, or of "
            f"its repository, as in git+https://HOST/minigrad.git, but got {install!r:.80}."
        )
    return Cell("code", f'%pip install --quiet "minigrad[all] @ {install}" scikit-learn')


def _title(script: Path) -> str:
    return notebook.read(script.read_text("utf-8"))[0].source.splitlines()[0].removeprefix("# ")


def _draft(script: Path, draft: Path, setup: Cell) -> list[str]:
    """Run one lesson and write its files. Returns the libraries that it lacked."""
    home, number = draft / script.stem, script.name[:2]
    home.mkdir()
    cells = notebook.read(script.read_text("utf-8"))
    with contextlib.chdir(home):
        notebook.run(cells, script.name)
    content = notebook.as_notebook([cells[0], setup, *cells[1:]])
    write(home / f"{script.stem}.ipynb", json.dumps(content, indent=1, ensure_ascii=False))
    write(home / "slides.html", _slides(_title(script), cells))
    for text, cell in itertools.pairwise(cells):
        if isinstance(sheet := cell.value, Exercise):
            # Away from its notebook, an exercise needs the lesson's title and the task.
            sheet.problem.title = _title(script)
            task = " ".join(text.source.partition("**By hand.**")[2].split())
            sheet.problem.text = [Paragraph([task]), *sheet.problem.text]
            sheet.save(home / f"{number}-exercise.html")
            sheet.save(home / f"{number}-exercise.tex", solution=False)
            sheet.save(draft / "solutions" / f"{number}-solution.tex")
    return sorted(set().union(*(cell.lacks for cell in cells)))


def _slides(title: str, cells: list[Cell]) -> str:
    """A page with the lesson's plots, pictures and films. A stepper gives each of its moments."""
    deck, heading = Recorder(), title
    headings = [
        re.findall(r"(?m)^## (.+)", c.source) if c.kind == "markdown" else [] for c in cells
    ]
    cover = Slide(title, lines=0)
    for row, line in enumerate(line for found in headings for line in found):
        cover.text(LEFT + 40, 160 + 60 * row, f"• {line}", 32, align="left", room=RIGHT - LEFT - 40)
    deck.add(Picture(cover), title)
    for cell, found in zip(cells, headings, strict=True):
        heading = found[-1] if found else heading
        deck.stills += [plot._replace(caption=heading) for plot in cell.plots]
        for made in cell.assigned:
            if isinstance(made, Recorder):
                deck.stills += made.stills
            elif isinstance(made, Picture):
                frames = made.frames() if isinstance(cell.value, Inline) else []
                for picture in [Picture(frame.draw()) for frame in frames] or [made]:
                    deck.add(picture, heading)
    return deck.html(fps=1, title=title)


def _index(folder: Path) -> str:
    """A page that links to the files of each lesson that is in the folder."""

    def link(path: str, text: str) -> str:
        return f'<a href="{quote(path)}">{escape(text)}</a>'

    parts = [
        "<h1>A first course in neural networks</h1>",
        "<p>Open a notebook in Jupyter, VS Code or Colab. The other pages need only a browser. "
        "In the slides, use the arrow keys.</p>",
    ]
    for script in lessons().values():
        home, number = script.stem, script.name[:2]
        files = {f"{home}/{home}.ipynb": "notebook", f"{home}/slides.html": "slides"}
        for page in sorted((folder / home).glob(f"{number}-*.html")):
            files[f"{home}/{page.name}"] = page.stem[3:].replace("-", " ")
        files[f"{home}/{number}-exercise.tex"] = "sheet (LaTeX)"
        files[f"solutions/{number}-solution.tex"] = "solution (LaTeX)"
        if links := [link(*file) for file in files.items() if (folder / file[0]).is_file()]:
            parts.append(f"<p><b>{escape(_title(script))}</b><br>{' · '.join(links)}</p>")
    starters = sorted((EXAMPLES / "exercises").glob("*.py"))
    links = [link(f"programming/{path.name}", path.name) for path in starters]
    parts.append(f"<p><b>Programming exercises</b><br>{' · '.join(links)}</p>")
    return web.page("A first course in neural networks", "\n".join(parts))
