"""One model on the page: its own train and test steps, and the other programs that it needs."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from minigrad.common import parts
from minigrad.common.dry_run import dry_run
from minigrad.common.watched import Watched
from minigrad.compiler.backends import wasm
from minigrad.engine import Array, Tensor, Variable, mode, untraced
from minigrad.engine.undo import Undo
from minigrad.models.training.data import pack  # type: ignore[import-not-found]
from minigrad.models.training.runner import StepRunner  # type: ignore[import-not-found]
from minigrad.optimizers import Optimizer

from ..diagnosis.patient import Batch, unchanged
from .data import Examples

MOST_WEIGHTS = 2_000_000


@contextmanager
def borrowed(model: Any) -> Iterator[Any]:
    """The model, which is as it was again after this block. If it is not built, a copy of it."""
    model = model if model.built else copy.deepcopy(model)
    saved = [(vars(optimizer), dict(vars(optimizer))) for optimizer in _optimizers(model)]
    for attributes, before in saved:  # so that the slots that are made now are forgotten
        attributes["_slots"] = {w: dict(slots) for w, slots in before["_slots"].items()}
    try:
        with unchanged(model), untraced(), Undo(StepRunner(model).refreshed().state):
            yield model
    finally:
        for attributes, before in saved:
            attributes.update(before)


class Learner:
    """Gathers the functions that the page calls for one model. Use it inside `borrowed`."""

    def __init__(self, model: Any, training: Examples, validation: Examples | None) -> None:
        if (count := sum(weight.size for weight in model.weights)) > MOST_WEIGHTS:
            raise ValueError(
                f"{model} has {count:,} weights, and a page takes at most {MOST_WEIGHTS:,}. "
                "Make its layers smaller."
            )
        self.model, self.shown = model, validation or training
        self.functions: dict[str, wasm.Function] = {}
        self.optimizers = self._try_a_step(training)
        runner = StepRunner(model).refreshed()
        self.is_ours, self.is_stateful = runner.ours["train"], bool(runner.stateful)
        for examples in filter(None, (training, validation)):
            if self.is_stateful and examples.rows % examples.batch_size:
                raise ValueError(
                    f"{runner.stateful[0]} is stateful, so every batch must be full, but "
                    f"{examples.rows} rows do not divide into batches of {examples.batch_size}."
                )
        for kind, rows in training.sizes().items():
            self.add_on_batch(f"train_step{kind}", self._train, rows, training)
        if validation:
            with dry_run():
                for batch in validation.extremes():
                    self._test(batch)
            for kind, rows in validation.sizes().items():
                self.add_on_batch(f"test_step{kind}", self._test, rows)
        model.reset_metrics()

    def _try_a_step(self, training: Examples) -> list[Optimizer]:
        """Take a step and undo it, to make the metrics and see which optimizers are at work."""
        counts = {x: x.iterations.item() for x in _optimizers(self.model)}
        for batch in training.extremes():
            with dry_run(keep_graph=True):
                self._train(batch)
                working = [x for x, before in counts.items() if x.iterations.item() != before]
        return working

    def _train(self, batch: Batch) -> Any:
        """One update. The metrics then start afresh, so the loss is that of this batch alone."""
        with mode.setting(grad=True):
            name, loss = next(iter(self._figures(self.model.train_step(pack(*batch))).items()))
        self.model.reset_metrics()
        return {"name": name, "loss": loss}

    def _test(self, batch: Batch) -> dict[str, Tensor]:
        """The loss and the metrics of the batches so far."""
        with mode.setting(grad=False):
            return self._figures(self.model.test_step(pack(*batch)))

    def _figures(self, logs: Any) -> dict[str, Tensor]:
        """The single numbers in a step's logs, with the loss first if there is one."""
        found = {str(k): Tensor(x) for k, x in logs.items()} if isinstance(logs, dict) else {}
        names = sorted((k for k in found if found[k].size == 1), key=lambda k: k != "loss")
        if not names:
            raise ValueError(
                f"The steps of {self.model} must return something to plot, as in {{'loss': loss}}."
            )
        return {name: found[name].astype("float64") for name in names}

    def add(self, name: str, function: Callable[..., Any], *arguments: Array) -> None:
        """Give the page a program, which takes arrays of these shapes and types."""
        self.functions[name] = wasm.Function(function, arguments, trusted=self.is_ours)

    def add_on_batch(
        self, name: str, function: Callable[[Batch], Any], rows: int, of: Examples | None = None
    ) -> None:
        """Give the page a program that takes so many examples; by default, of those it shows."""
        examples = of or self.shown

        def on_arrays(*arrays: Tensor) -> Any:
            return function(examples.batch(arrays))

        self.add(name, on_arrays, *examples.first(rows))

    def written(self) -> dict[str, Any]:
        """What playing/learner.js reads."""
        rates = [optimizer.learning_rate for optimizer in self.optimizers]
        # The rate that a schedule computes is no Variable, so the page cannot set it.
        settable = {f"rate {i}": x for i, x in enumerate(rates) if isinstance(x, Variable)}
        bundle = wasm.bundle(self.functions, variables=settable)
        return {
            "bundle": bundle,
            "rates": list(settable),
            "hasOwnCode": not self.is_ours,
            "keepsOrder": self.is_stateful,
        }


def _optimizers(model: Any) -> Sequence[Optimizer]:
    """The model's optimizer, and any others that it holds for a `train_step` of its own."""
    return [x for x in parts.walk(model, Watched) if isinstance(x, Optimizer)]
