"""DOT text to SVG, PNG or PDF, by whichever Graphviz this computer has."""

from __future__ import annotations

import functools
import os
import shutil
import subprocess
import sys
import threading
from typing import Any

PNG_DPI = 144  # two pixels a point, which is sharp on a projector

_INSTALL = {"darwin": "`brew install graphviz`", "win32": "`winget install Graphviz.Graphviz`"}
_ELSEWHERE = "your system's package manager (apt, dnf, pacman, ...), where its name is graphviz"
_lock = threading.Lock()  # Graphviz keeps its state in C globals


def render(source: str, format: str, engine: str = "dot", dpi: float = PNG_DPI) -> bytes:
    """Lay out and draw a graph. `dpi` applies to PNG only."""
    options = [f"-Gdpi={dpi}"] if format == "png" else []
    with _lock:
        if (pygraphviz := _bundled()) is not None:
            graph = pygraphviz.AGraph(string=source)
            # Given the engine as an argument, it would warn about every graph of 1,000 nodes.
            graph.graph_attr["layout"] = graph.graph_attr.get("layout") or engine
            graph.has_layout = True
            try:
                return bytes(graph.draw(format=format, args=" ".join(options)))
            finally:
                graph.close()
    if (program := shutil.which("dot")) is None:
        raise RuntimeError(
            "Drawing needs Graphviz, but pygraphviz could not be loaded and `dot` is not on PATH. "
            f"Install Graphviz with {_INSTALL.get(sys.platform, _ELSEWHERE)}. "
            "A picture can be saved as a .dot file without it."
        )
    command = [program, f"-K{engine}", f"-T{format}", *options]
    done = subprocess.run(command, input=source.encode(), capture_output=True, check=False)
    if done.returncode:
        raise RuntimeError(f"Graphviz failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


@functools.cache
def _bundled() -> Any:
    """pygraphviz, whose wheels carry their own Graphviz, or None where it cannot load."""
    try:
        import pygraphviz
    except (ImportError, OSError):
        return None
    # On first use its fontconfig complains, from C, about settings that are newer than itself.
    with open(os.devnull, "wb") as nowhere:
        stderr = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            pygraphviz.AGraph(string="digraph { a }").draw(format="svg", prog="dot")
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
    return pygraphviz
