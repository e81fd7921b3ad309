"""A lesson's script as a notebook: its cells, and what each prints and shows when it is run."""

from __future__ import annotations

import ast
import base64
import contextlib
import io
import re
import sys
from dataclasses import dataclass, field
from typing import Any

from minigrad.drawing.pages.stills import Still

NOTEBOOK = {
    "nbformat": 4,
    "nbformat_minor": 5,
    "metadata": {
        "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
        "language_info": {"name": "python"},
    },
}
FORMATS = {"image/svg+xml": "_repr_svg_", "text/html": "_repr_html_"}


@dataclass
class Cell:
    """Markdown or code. The other fields are filled in when the code is run."""

    kind: str
    source: str
    printed: str = ""
    value: Any = None  # of its last line, if that is an expression
    plots: list[Still] = field(default_factory=list)
    assigned: list[Any] = field(default_factory=list)  # the new values of its variables
    lacks: set[str] = field(default_factory=set)  # libraries, for want of which a part did not run

    def outputs(self) -> list[dict[str, Any]]:
        """What Jupyter would show under the cell."""
        note = f"Part of this cell was not run. It needs {', '.join(sorted(self.lacks))}.\n"
        texts = {"stdout": self.printed, "stderr": note if self.lacks else ""}
        shown = [{"image/png": base64.b64encode(plot.png()).decode()} for plot in self.plots]
        if self.value is not None:
            methods = {kind: getattr(self.value, name, None) for kind, name in FORMATS.items()}
            rich = {kind: method() for kind, method in methods.items() if method}
            shown.append({"text/plain": repr(self.value), **rich})
        return [
            *({"output_type": "stream", "name": n, "text": t} for n, t in texts.items() if t),
            *({"output_type": "display_data", "data": data, "metadata": {}} for data in shown),
        ]


def read(script: str) -> list[Cell]:
    r"""The cells of a script, in which each starts with `# %%` or `# %% [markdown]`.

    >>> [cell.source for cell in read("# %% [markdown]\n# # Title\n\n# %%\nx = 1\n")]
    ['# Title', 'x = 1']
    """
    _, *parts = re.split(r"^# %%( \[markdown\])?\n", script, flags=re.MULTILINE)
    return [
        Cell("markdown", re.sub(r"(?m)^# ?", "", text).strip())
        if is_text
        else Cell("code", text.strip())
        for is_text, text in zip(parts[::2], parts[1::2], strict=True)
    ]


def as_notebook(cells: list[Cell]) -> dict[str, Any]:
    """The JSON of an .ipynb file."""
    written = []
    for number, cell in enumerate(cells, 1):
        entry = {"cell_type": cell.kind, "id": f"cell-{number}", "metadata": {}}
        results = {"execution_count": None, "outputs": cell.outputs()}
        source = cell.source.splitlines(keepends=True)
        written.append({**entry, "source": source, **(results if cell.kind == "code" else {})})
    return {**NOTEBOOK, "cells": written}


def run(cells: list[Cell], name: str) -> dict[str, Any]:
    """Run the code, fill in the cells, and return the variables.

    A statement that needs a missing library is passed over, and so is each that uses its results.
    """
    variables: dict[str, Any] = {"__name__": "__main__"}
    lost: dict[str, set[str]] = {}  # for each variable that has no value: the libraries it needs
    for cell in cells:
        if cell.kind != "code":
            continue
        before = dict(variables)
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            for statement in ast.parse(cell.source).body:
                cell.value = None
                needs = set().union(*(lost.get(used, ()) for used in _used(statement)))
                try:
                    if not needs:
                        cell.value = _execute(statement, variables, name)
                except ImportError as error:
                    needs = {_library(error)}
                lost |= dict.fromkeys(_assigned(statement), needs)
                cell.lacks |= needs
        cell.printed = printed.getvalue()
        cell.assigned = [value for key, value in variables.items() if value is not before.get(key)]
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            cell.plots = [Still.of(pyplot.figure(n), "") for n in pyplot.get_fignums()]
    return variables


def _execute(statement: ast.stmt, variables: dict[str, Any], name: str) -> Any:
    if isinstance(statement, ast.Expr):
        code = compile(ast.Expression(statement.value), name, "eval", dont_inherit=True)
    else:
        code = compile(ast.Module([statement], []), name, "exec", dont_inherit=True)
    return eval(code, variables)


def _used(statement: ast.stmt) -> set[str]:
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return {node.id for node in names} - _assigned(statement)


def _assigned(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {alias.asname or alias.name for alias in statement.names}
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return {node.id for node in names if isinstance(node.ctx, ast.Store)}


def _library(error: ImportError) -> str:
    """The name by which pip knows the library that could not be imported."""
    if not error.name and isinstance(error.__cause__, ImportError):
        return _library(error.__cause__)
    if not error.name or error.name.startswith("minigrad"):
        raise error
    module = error.name.partition(".")[0]
    return {"sklearn": "scikit-learn", "PIL": "pillow"}.get(module, module)
