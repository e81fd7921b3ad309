"""Where a file keeps the numbers of each layer, optimizer and metric: the paths that Keras uses.

What stands in an attribute goes by the attribute's name. What stands in a list or dict goes by its
class and a count: `layers/dense`, `layers/dense_1`, `layers/gru/cell`. The arrays are in `vars`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, get_args

from minigrad.common import parts
from minigrad.common.lookup import snake_case
from minigrad.layers import Layer
from minigrad.metrics import Metric
from minigrad.optimizers import Optimizer

from ..functional import Functional
from ..model import Model
from .names import saved_class

Holder = Layer | Optimizer | Metric


def holders(model: Model, saved: Iterable[str] = ()) -> Iterator[tuple[str, Holder]]:
    """Everything that can have variables, once each, with its path.

    A layer that is held in two places has two paths, and writers differ in which one they use.
    It gets the one that is among a file's `saved` paths, or else the first.
    """
    in_file = {path[: i + 1] for path in saved for i, letter in enumerate(path) if letter == "/"}
    given: set[int] = set()

    def visit(x: Any, path: str, seen: set[int], anywhere: bool) -> Iterator[tuple[str, Holder]]:
        if id(x) in seen or not (anywhere or not path or path in in_file):
            return
        if isinstance(x, Holder):
            seen.add(id(x))
            if id(x) not in given:
                given.add(id(x))
                yield f"{path}vars", x
        for name, part in _parts(x) if isinstance(x, Holder) else numbered(x):
            yield from visit(part, f"{path}{name}/", seen, anywhere)

    yield from visit(model, "", set(), anywhere=False)
    yield from visit(model, "", set(), anywhere=True)


def _parts(holder: Holder) -> list[tuple[str, Any]]:
    """What a holder holds, in the order in which Keras looks at it."""
    found = parts.held(holder, get_args(Holder))
    if isinstance(holder, Model):
        found["layers"] = holder.layers
    first = "layers" if isinstance(holder, Functional) else None
    names = sorted(found, key=lambda name: (name != first, name.startswith("_"), name))
    return [(name, found[name]) for name in names]


def kind_of(item: Any) -> str:
    """What an item of a list or dict is called in a path, apart from its number."""
    return snake_case(saved_class(item).__name__) if isinstance(item, Holder) else "container"


def numbered(container: Any) -> Iterator[tuple[str, Any]]:
    """The items of a list or dict, each with its name in a path: dense, dense_1 and so on."""
    counts: Counter[str] = Counter()
    for item in container.values() if isinstance(container, dict) else container:
        kind = kind_of(item)
        yield f"{kind}_{counts[kind]}" if counts[kind] else kind, item
        counts[kind] += 1
