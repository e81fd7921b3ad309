"""Each folder of drawing/ imports only from those before it, and no files import in a circle."""

import ast
import graphlib
import importlib.util
from pathlib import Path

from minigrad import drawing

ORDER = ["analysis", "render", "pages", "documents", "worked", "views"]


def test_imports_run_one_way():
    root, imports = Path(drawing.__file__).parent, {}
    for path in root.glob("*/**/*.py"):
        parts = ["minigrad", "drawing", *path.relative_to(root).with_suffix("").parts]
        tree, found = ast.parse(path.read_text("utf-8")), imports.setdefault(".".join(parts), set())
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom):
                relative = "." * node.level + (node.module or "")
                name = importlib.util.resolve_name(relative, ".".join(parts[:-1]))
                if name.startswith("minigrad.drawing"):
                    assert node in tree.body, path
                    assert ORDER.index(name.split(".")[2]) <= ORDER.index(parts[2]), path
                    found.add(name)
    graphlib.TopologicalSorter(imports).prepare()
