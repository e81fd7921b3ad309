"""Running a model on some of its data, and leaving the model as it was."""

from __future__ import annotations

import copy
import random as python_random
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from minigrad import random
from minigrad.engine import Tensor, mode, tree
from minigrad.engine.tracing import Listener
from minigrad.engine.undo import Undo
from minigrad.layers import parameters
from minigrad.models.training import objective, sources  # type: ignore[import-not-found]

Output = Any  # an `objective.Output`: one output of one batch, with its targets

ROWS = 128  # that the layers are measured on, and the trial steps go through
MORE_ROWS = 512  # that are used to tell a weak model from one that guesses
MOST_BATCHES = 32


class Batch(NamedTuple):
    x: Any
    y: Any
    weight: Any

    @classmethod
    def of(cls, run: Any) -> Batch:
        """The first step of a run."""
        parts = (Tensor(array[run.rows[0]]) for array in run.arrays)
        return cls(*tree.map(lambda used: next(parts) if used else None, run.form))

    @property
    def rows(self) -> int:
        return len(tree.leaves(self.x)[0])


class _Undoing(Listener):
    """Undoes every assignment. Nothing needs to be heard, so backward passes use plain arrays."""

    def operand(self, tensor: Tensor) -> Any:
        return tensor._value


@contextmanager
def unchanged(model: Any) -> Iterator[None]:
    """Put back the model's Variables and attributes, and the random streams, after this block."""
    attributes = [vars(owner) for owner in (*model.walk(), model._objective)]
    inside = [x for found in attributes for x in found.values() if type(x) in (list, dict, deque)]
    saved = [(container, container.copy()) for container in attributes + inside]
    states = np.random.get_state(), python_random.getstate()
    try:
        with (
            Undo([random.stream().state]),
            _Undoing().listen(),
            mode.setting(grad=True, scope=()),
            np.errstate(all="ignore"),
        ):
            yield
    finally:
        np.random.set_state(states[0])
        python_random.setstate(states[1])
        for container, contents in saved:
            container.clear()
            (container.update if isinstance(container, dict) else container.extend)(contents)


class Patient(NamedTuple):
    """A model, with the batches that it is examined on. Use it inside `unchanged`."""

    model: Any
    batches: list[Batch]
    more_batches: list[Batch]

    @classmethod
    def of(cls, model: Any, data: tuple[Any, Any, Any], batch_size: int | None) -> Patient:
        """Read some batches as `fit` would. A model that is not built yet is built in a copy."""
        model = model if model.built else copy.deepcopy(model)
        source = sources.DataReader(model).source(data, batch_size)
        if not any(getattr(layer, "stateful", False) for layer in model.walk()):
            source.shuffle = np.random.default_rng(0).shuffle  # the rows may be sorted by class
        first: list[Batch] = []
        more: list[Batch] = []
        rows = 0
        for run in source.epoch(None, 1):
            batch = Batch.of(run)
            (first if rows < ROWS else more).append(batch)
            rows += batch.rows
            if rows >= MORE_ROWS or len(first + more) == MOST_BATCHES:
                break
        if not first:
            raise ValueError(
                "The data gave no batches. A generator that is used up must be made anew."
            )
        return cls(model, first, more)

    @property
    def updates(self) -> int:
        """How many updates the model's optimizer has made."""
        return int(getattr(self.model.optimizer, "iterations", 0))

    def predict(self, batch: Batch) -> Any:
        """The outputs as in training, so with dropout and with the batch's own statistics."""
        return self.model(batch.x, training=True)

    def loss(self, batch: Batch, y_pred: Any) -> Tensor:
        takes_training = "training" in parameters(type(self.model).compute_loss)
        options = {"training": True} if takes_training else {}
        loss: Tensor = self.model.compute_loss(batch.x, batch.y, y_pred, batch.weight, **options)
        return loss

    def outputs(self, batch: Batch, y_pred: Any) -> list[Output]:
        """Each output with its targets."""
        return list(objective.outputs_of(self.model, batch.y, y_pred, batch.weight))

    def losses(self, outputs: list[Output]) -> list[Any]:
        """The Loss of each output, or None if it has none."""
        names = [output.name for output in outputs]
        return list(objective.by_output(self.model._objective.losses, names, "loss"))
