"""Joins HTML, styles, JavaScript modules and data into one file, which fetches nothing."""

from __future__ import annotations

import base64
import gzip
import html
import json
import posixpath
import re
import string
from collections.abc import Iterable
from importlib import resources
from typing import Any

from ..analysis.text import printable

# Our modules use only these forms: `import { a, b } from "./c.js";`, and `export` before a name.
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "(.+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async function|function|class|const) (\w+))", re.MULTILINE)

Runs = list[list[int]]  # where each run of neighbours in a pool starts and stops


class Pool:
    """Pieces of text, each kept once. Figures that differ little share most of their pieces.

    >>> pool = Pool()
    >>> pool.add("abc"), pool.add("abxc")
    ([[0, 3]], [[0, 2], [3, 4], [2, 3]])
    """

    def __init__(self) -> None:
        self.places: dict[str, int] = {}

    def place(self, piece: str) -> int:
        return self.places.setdefault(piece, len(self.places))

    def add(self, pieces: Iterable[str]) -> Runs:
        runs: Runs = []
        for i in map(self.place, pieces):
            if runs and runs[-1][1] == i:
                runs[-1][1] += 1
            else:
                runs.append([i, i + 1])
        return runs


def page(name: str, title: str, figure: str, data: Any, packed: Any = None) -> str:
    """The page whose own files are `name` with the suffixes .html, .css and .js.

    Args:
        name: A path from this folder, such as "stepping/stepper".
        title: For the browser's tab.
        figure: The SVG that is on the stage at first, and stays there if scripts cannot run.
        data: What the script needs at once.
        packed: What it can wait for, which is compressed.
    """
    stage = _filled("shared/stage.html", figure=figure)
    return _filled(
        "shared/page.html",
        title=html.escape(printable(title)),
        style=_source("shared/page.css") + _source(f"{name}.css"),
        body=_filled(f"{name}.html", stage=stage, controls=_source("shared/controls.html")),
        script=bundle(f"{name}.js"),
        data=_json(data).replace("<", "\\u003c"),  # so that no text in it can end its <script>
        packed=base64.b64encode(gzip.compress(_json(packed).encode(), 4, mtime=0)).decode(),
    )


def bundle(entry: str) -> str:
    """One script of a module and all that it imports. Each keeps its own names, in a block."""
    blocks: dict[str, str] = {}

    def add(path: str) -> None:
        def imported(found: re.Match[str]) -> str:
            other = posixpath.normpath(posixpath.join(posixpath.dirname(path), found[2]))
            if other not in blocks:
                add(other)
            return f'const {found[1]} = modules["{other}"];'

        code = _IMPORT.sub(imported, _source(path))
        names = ", ".join(name for _, name in _EXPORT.findall(code))
        code = _EXPORT.sub(r"\1", code)
        blocks[path] = f'{{\n{code}modules["{path}"] = {{ {names} }};\n}}\n'

    add(entry)
    return "const modules = {};\n" + "".join(blocks.values())


def _source(path: str) -> str:
    return resources.files(__package__).joinpath(path).read_text("utf-8")


def _filled(path: str, **parts: str) -> str:
    return string.Template(_source(path)).substitute(parts)


def _json(data: Any) -> str:
    return json.dumps(data, separators=(",", ":"))
