"""How a subclassed model joins its layers, found by running a copy of it on zeros."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from minigrad.common.dry_run import dry_run, zeros
from minigrad.engine import Tensor, tree
from minigrad.engine.backward import topological


class OutputForm(NamedTuple):
    """A layer's output, or one of the model's inputs."""

    shape: tuple[int | None, ...]
    dtype: np.dtype[Any]

    @classmethod
    def of(cls, x: Tensor) -> OutputForm:
        return cls((None, *x.shape[1:])[: x.ndim], x.dtype)


class ObservedWiring:
    """The model's inputs and then its layers are numbered from 0; a link joins two such numbers.

    Each layer's outputs are made leaves, so the leaves behind a value say where it came from.
    """

    def __init__(self, model: Any) -> None:
        model = copy.deepcopy(model)
        self.origin: dict[Tensor, int] = {}
        self.links: dict[tuple[int, int], None] = {}
        self.results: dict[int, list[OutputForm]] = {}
        self.stateful = any(getattr(layer, "stateful", False) for layer in model.walk())
        x = self._zeros(model.build_shape, model.dtype)
        self.inputs = len(self.results)
        for number, layer in enumerate(model.layers, self.inputs):
            layer.call = self._noting(number, layer.call)
        with dry_run(keep_graph=True):
            self.ends = self._origins(model(x))

    def _zeros(self, shapes: Any, dtype: str) -> Any:
        if isinstance(shapes, dict):
            return {key: self._zeros(shape, dtype) for key, shape in shapes.items()}
        batch, *sample = shapes
        if isinstance(batch, (list, tuple, dict)):
            return [self._zeros(shape, dtype) for shape in shapes]
        x = zeros((batch if self.stateful else None, *sample), dtype, batch=2, length=12)
        self.results[number := len(self.results)] = [OutputForm((None, *sample), x.dtype)]
        return self._leaf(x, number)

    def _leaf(self, x: Any, number: int) -> Any:
        if not isinstance(x, Tensor):
            return x
        leaf = Tensor(x, requires_grad=x.dtype.kind == "f")
        leaf.mask, self.origin[leaf] = x.mask, number
        return leaf

    def _origins(self, nest: Any) -> list[int]:
        return sorted({self.origin[x] for x in topological(*_tensors(nest)) if x in self.origin})

    def _noting(self, number: int, call: Callable[..., Any]) -> Callable[..., Any]:
        def noted(*args: Any, **kwargs: Any) -> Any:
            self.links |= {(source, number): None for source in self._origins((args, kwargs))}
            outputs = call(*args, **kwargs)
            self.results[number] = list(map(OutputForm.of, _tensors(outputs)))
            return tree.map(lambda y: self._leaf(y, number), outputs)

        return noted


def _tensors(nest: Any) -> list[Tensor]:
    return [x for x in tree.leaves(nest) if isinstance(x, Tensor)]
