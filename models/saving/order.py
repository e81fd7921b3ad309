"""Making sure that each layer of a functional model gets its own weights, and not another's.

A file numbers the layers of a class in the order of `model.layers`. That order depends on the
whole graph: one more op in a branch can change it. So while a file loads, each functional model
lists its layers in the order that the file's writer had, as far as the file tells.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager

from minigrad.layers import Layer, Operation

from ..model import Model
from .paths import holders, kind_of, numbered
from .writing import is_functional

Order = Callable[[Model, str], list[Layer]]  # from a model and the path of its layers


@contextmanager
def following(model: Model, order_in_file: Order) -> Iterator[bool]:
    """Reorder the layers of every functional model within, for one block. Says if any moved."""
    moved = False
    with ExitStack() as at_the_end:
        for path, inner in holders(model):
            if is_functional(inner):
                order = order_in_file(inner, path.removesuffix("vars") + "layers/")
                if order != inner._layers:
                    at_the_end.callback(setattr, inner, "_layers", inner._layers)
                    inner._layers, moved = order, True
        yield moved


def by_names(model: Model, folder: str, names: Mapping[str, str], from_keras: bool) -> list[Layer]:
    """The layers in a file's order, given the `names` of the layers at its paths.

    A layer with a name of the user's choice goes where the file has that name. The others keep
    their order, since a name such as dense_3 only counts the layers that a program has made.
    """
    places = [
        (names.get(f"{folder}{key}/vars", ""), kind_of(x)) for key, x in numbered(model._layers)
    ]
    chosen = {(x.name, kind_of(x)): x for x in model._layers if _number(x.name, x) is None}
    placed = [chosen.pop(place, None) for place in places]
    rest = [layer for layer in model._layers if layer not in placed]
    order = []
    for (_, kind), layer in zip(places, placed, strict=True):
        if layer is None:
            rest.remove(layer := next(x for x in rest if kind_of(x) == kind))
        order.append(layer)
    our_ops = sum(isinstance(layer, Operation) for layer in order)
    if from_keras:  # its files do not list their ops, and some versions compute masks by ops too
        masks = any(x.mask_ndim for node in model.nodes for x in node.outputs)
        ops_may_differ = our_ops > 0 or masks
    else:
        ops_may_differ = our_ops != count_ops(names, folder)
    if ops_may_differ:
        _require_same_counting(order, [name for name, _ in places])
    return order


def count_ops(paths: Iterable[str], folder: str) -> int:
    """How many ops there are among the layers in `folder`, by the paths in one of our files."""
    pattern = re.compile(rf"{re.escape(folder)}operation(_\d+)?/vars")
    return sum(bool(pattern.fullmatch(path)) for path in paths)


def _number(name: str, layer: Layer) -> int | None:
    """The number in an automatic name: 0 for dense, and 3 for dense_3. None for other names."""
    match = re.fullmatch(rf"{kind_of(layer)}(?:_(\d+))?", name)
    return int(match[1] or 0) if match else None


def _require_same_counting(order: list[Layer], names: list[str]) -> None:
    """Refuse if two layers that could be swapped unnoticed were made in the opposite order.

    Either the two programs made them in another order, or their ops differ. No file says which.
    """
    counted = []
    for layer, name in zip(order, names, strict=True):
        ours, theirs = _number(layer.name, layer), _number(name, layer)
        if ours is not None and theirs is not None and layer.weights:
            shapes = [w.shape for w in layer.weights]
            counted.append((kind_of(layer), shapes, ours, theirs, layer))
    for a, b in itertools.pairwise(sorted(counted, key=lambda row: row[:3])):
        if a[:2] == b[:2] and a[3] > b[3]:
            raise ValueError(
                f"its layers are in another order, so {a[4]} and {b[4]} might get each other's "
                "weights. Give them names of your own in both programs, or save the whole model as "
                ".keras and use load_model"
            )
