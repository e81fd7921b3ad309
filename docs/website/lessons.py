"""Each lesson as a page: its text and code, and what that code prints and draws."""

import base64
import html
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from minigrad.cli import notebook

from . import ROOT, fenced, framed

EXTRAS = {
    "slides.html": "Slides",
    "*-exercise.html": "Exercise",
    "*-exercise.tex": "Sheet (LaTeX)",
    "*.ipynb": "Notebook",
}


def pages(folder: Path, run: bool) -> dict[str, str]:
    """The pages by their paths. With `run`, the whole course is also written into the folder."""
    if run:
        subprocess.run([sys.executable, "-m", "minigrad", "course", folder / "course"], check=True)
    return {
        f"examples/{script.name}.md": "\n\n".join(
            from_notebook(folder / "course" / script.stem) if run else from_script(script)
        )
        for script in sorted(ROOT.glob("examples/[0-9][0-9]_*.py"))
    }


def from_script(script: Path) -> Iterator[str]:
    for cell in notebook.read(script.read_text("utf-8")):
        yield cell.source if cell.kind == "markdown" else fenced(cell.source, "python")


def from_notebook(lesson: Path) -> Iterator[str]:
    address = f"../course/{lesson.name}"
    cells = json.loads((lesson / f"{lesson.name}.ipynb").read_text("utf-8"))["cells"]
    del cells[1]  # it says how to install minigrad in a notebook
    for i, cell in enumerate(cells):
        source = "".join(cell["source"])
        yield source if cell["cell_type"] == "markdown" else fenced(source, "python")
        if i == 0:
            yield " ".join(
                f'<a class="md-button" href="{address}/{file.name}">{title}</a>'
                for pattern, title in EXTRAS.items()
                for file in lesson.glob(pattern)
            )
        for j, output in enumerate(cell.get("outputs", ())):
            yield shown(output, lesson / f"output-{i}-{j}", address)


def shown(output: dict, stem: Path, address: str) -> str:
    """A cell's output as Markdown. A picture or a web page goes into a file of its own."""
    data = {kind: "".join(text) for kind, text in output.get("data", {}).items()}
    if "image/png" in data:
        stem.with_suffix(".png").write_bytes(base64.b64decode(data["image/png"]))
        return f"![The picture that this code draws]({address}/{stem.name}.png)"
    if "image/svg+xml" in data:
        stem.with_suffix(".svg").write_text(data["image/svg+xml"], "utf-8")
        return f"![The picture that this code draws]({address}/{stem.name}.svg)"
    if page := re.search(r'srcdoc="([^"]*)"', data.get("text/html", "")):
        stem.with_suffix(".html").write_text(html.unescape(page[1]), "utf-8")
        return framed(f"{address}/{stem.name}.html", "The page that this code makes")
    return fenced(data.get("text/plain") or "".join(output.get("text", "")))
