"""The methods by which a model learns: `compile`, `fit`, `evaluate` and `predict`."""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Container, Iterable, Mapping
from contextlib import nullcontext
from typing import Any

import numpy as np

from minigrad import optimizers
from minigrad.callbacks import Callback, CallbackList, History
from minigrad.common.progress import Progress
from minigrad.engine import Tensor, no_grad, scope, tree
from minigrad.layers import Layer, parameters
from minigrad.metrics import Metric
from minigrad.optimizers.optimizer import require_finite
from minigrad.random import SeedGenerator

from . import loops, sources
from .data import Arrays, Batches, positive, unpack
from .loops import Loop
from .objective import Objective, Term, outputs_of
from .steps import DeferredInterrupt, Steps

Callbacks = Iterable[Callback] | None


class Trainer(Layer):
    """The part of `Model` that trains.

    >>> x, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> model = mg.Sequential([layers.Dense(16, "tanh"), layers.Dense(1, "sigmoid")])
    >>> model.compile(mg.optimizers.Adam(0.05), "binary_crossentropy", metrics=["accuracy"])
    >>> model.fit(x, y, epochs=200, verbose=0).history["accuracy"][-1]
    1.0
    """

    unwatched = (*Layer.unwatched, "stop_training")
    mentions = (*Layer.mentions, "compile_arguments", "loss", "history", "_steps")
    compiled = run_eagerly = stop_training = False
    jit_compile: bool | str = "auto"
    steps_per_execution = 1
    optimizer: Any = None
    history: History | None = None
    _objective: Objective | None = None
    _steps: Steps | None = None

    def compile(
        self,
        optimizer: Any = "rmsprop",
        loss: Any = None,
        loss_weights: Any = None,
        metrics: Any = None,
        weighted_metrics: Any = None,
        run_eagerly: bool = False,
        steps_per_execution: int = 1,
        jit_compile: bool | str = "auto",
        auto_scale_loss: bool = True,
    ) -> None:
        """Say how to train. With several outputs, the losses and metrics go in lists or dicts.

        `jit_compile="auto"` compiles the steps if the model is all minigrad's own code and the job
        is long enough; True compiles from the first step, and False never.
        """
        arguments = {name: value for name, value in locals().items() if name != "self"}
        del arguments["auto_scale_loss"]  # it is about float16, which no layer here uses
        if jit_compile not in (True, False, "auto"):
            raise ValueError(f"jit_compile is True, False or 'auto', but got {jit_compile!r}.")
        self.steps_per_execution = positive("steps_per_execution", steps_per_execution)
        chosen = None if optimizer is None else optimizers.get(optimizer)
        self._objective = Objective(loss, loss_weights, metrics, weighted_metrics)
        self.optimizer, self.loss, self.compile_arguments = chosen, loss, arguments
        self.jit_compile = jit_compile if jit_compile == "auto" else bool(jit_compile)
        self.run_eagerly, self.compiled, self._steps = run_eagerly, True, None
        if getattr(self, "seed_generator", None) is None:
            self.seed_generator = SeedGenerator()

    # One batch. A subclass may replace any of these.

    def train_step(self, data: Any) -> dict[str, Any]:
        """Make one update from `x`, `(x, y)` or `(x, y, sample_weight)`; return the logs so far."""
        loss, logs = self._measure(data, training=True)
        if self.optimizer is None:
            raise ValueError(f"{self} was compiled without an optimizer, so it cannot be trained.")
        if weights := self.trainable_weights:
            self.optimizer.minimize(loss, weights)
        else:
            warnings.warn(f"{self} learns nothing, as it has no trainable weights.", stacklevel=2)
        return logs

    def test_step(self, data: Any) -> dict[str, Any]:
        return self._measure(data, training=False)[1]

    def predict_step(self, data: Any) -> Any:
        return self(data, training=False)

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = False,
    ) -> Tensor:
        """The loss of a batch, penalties included, as a Tensor with its graph.

        Unless `training` is set, no weight, recurrent state or random stream changes.
        """
        if y_pred is None:
            self._compiled("compute_loss")
            if not self.built:
                sources.build(self, x)
            with nullcontext() if training else self._ready().states_kept():
                y_pred = self(x, training=training)
        return self._loss_and_terms(y, y_pred, sample_weight)[0]

    def _loss_and_terms(
        self, y: Any, y_pred: Any, sample_weight: Any
    ) -> tuple[Tensor, list[Term], Tensor | None]:
        """The loss, each output's term in it, and the rest: the penalties."""
        objective = self._compiled("compute_loss")
        count = len(tree.leaves(y_pred))
        y, sample_weight = (sources.tensors(part, count) for part in (y, sample_weight))
        outputs = outputs_of(self, y, y_pred, sample_weight)
        terms, penalties = objective.terms(outputs), self.losses
        if y is not None:  # a subclass's train_step may go on to update `self.metrics` itself
            objective.make_metrics(outputs)
        if not terms and not penalties:
            raise ValueError(f"{self} has no loss. Give compile one, as in loss='mse'.")
        with scope("loss"):
            rest = sum(penalties[1:], penalties[0]) if penalties else None
            parts = [term.value if term.factor == 1 else term.factor * term.value for term in terms]
            parts += [] if rest is None else [rest]
            loss = sum(parts[1:], parts[0]).named("loss")
        return loss, terms, rest

    def compute_metrics(
        self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None
    ) -> dict[str, Any]:
        """Take a batch into the compiled metrics, and return those and the model's own so far."""
        with no_grad():
            outputs = outputs_of(self, y, y_pred, sample_weight)
            logs = self._compiled("compute_metrics").measure(outputs)
            own = [metric for metric in self._own_metrics() if metric.name != "loss"]
            return logs | {metric.name: metric.result() for metric in own}

    def _measure(self, batch: Any, training: bool) -> tuple[Tensor, dict[str, Any]]:
        objective = self._compiled("a step")
        x, y, weight = unpack(batch if isinstance(batch, tuple) else (batch,))
        y_pred = self(x, training=training)
        if (compute := type(self).compute_loss) is Trainer.compute_loss:
            loss, terms, rest = self._loss_and_terms(y, y_pred, weight)
        else:  # a subclass's own loss is averaged as a whole
            options = {"training": training} if "training" in parameters(compute) else {}
            loss = rest = self.compute_loss(x, y, y_pred, weight, **options)
            terms = []
        require_finite(loss)
        with no_grad():
            rows, several = len(tree.leaves(x)[0]), len(tree.leaves(y_pred)) > 1
            logs = objective.track(terms, rest, rows, several)
        logs |= self.compute_metrics(x, y, y_pred, weight)
        objective.names = list(logs)
        return loss, logs

    # Many batches

    def fit(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        epochs: int | None = None,
        verbose: int | str = "auto",
        callbacks: Callbacks = None,
        validation_split: float = 0.0,
        validation_data: Any = None,
        shuffle: bool = True,
        class_weight: Mapping[int, float] | None = None,
        sample_weight: Any = None,
        initial_epoch: int = 0,
        steps_per_epoch: int | None = None,
        validation_steps: int | None = None,
        validation_batch_size: int | None = None,
        validation_freq: int | Container[int] = 1,
    ) -> History:
        """Train for `epochs` passes (by default 1) over the data, in batches of 32 unless told.

        `x` is an array, a nested list, a frame or a memory map, or a list or dict of those for
        several inputs; or else it gives batches `(x, y)`, as a generator does. Ctrl-C stops
        between steps, and `model.history` keeps the finished epochs.
        """
        self.history = history = History()
        last = self.layers[-1:] if y is None else []  # type: ignore[attr-defined]
        has_loss = self._objective is not None and self._objective.kinds
        if last and hasattr(last[0], "unsupervised_fit") and not has_loss:
            given = (validation_data, sample_weight, steps_per_epoch, class_weight)
            if callbacks or validation_split or initial_epoch or any(o is not None for o in given):
                raise ValueError(
                    f"Without a loss, {last[0]} trains by its own rule, and fit takes only x, "
                    "epochs, verbose, and a batch_size for the layers before it."
                )
            features = sources.features(self, x, batch_size)
            history.history = last[0].unsupervised_fit(features, epochs, verbose)
            history.epoch = list(range(len(history.history["loss"])))
            return history

        self._compiled("fit")
        source = sources.source(self, (x, y, sample_weight), batch_size, class_weight)
        held_out = None
        if validation_data is not None:
            held_out = sources.validation(
                self, validation_data, validation_batch_size or batch_size
            )
        elif validation_split:
            weighted = class_weight is None  # class weights are for training only
            held_out = sources.split(
                self, source, validation_split, validation_batch_size, weighted
            )
        steps = self._ready()
        for part in (source, held_out):
            if steps.stateful and isinstance(part, Arrays) and len(part.rows) % part.batch_size:
                raise ValueError(
                    f"{steps.stateful[0]} is stateful, so every batch must be full, but "
                    f"{len(part.rows)} rows do not divide into batches of {part.batch_size}."
                )
        if shuffle and not steps.stateful:  # a stateful layer's rows go on from the batch before
            source.shuffle = functools.partial(loops.shuffle, self.seed_generator)
        span = range(initial_epoch, 1 if epochs is None else epochs and positive("epochs", epochs))
        if not isinstance(validation_freq, Container):
            validation_freq = range(0, span.stop + 1, positive("validation_freq", validation_freq))
        params = {"epochs": span.stop, "steps": steps_per_epoch or source.steps, "verbose": verbose}
        params["validates"] = held_out is not None
        listeners = CallbackList(callbacks, self, params, history)
        self.stop_training = False
        with DeferredInterrupt() as interrupt:
            train = Loop("train", steps, source, steps_per_epoch, listeners, interrupt)
            test = None
            if held_out is not None:
                test = Loop("test", steps, held_out, validation_steps, listeners, interrupt)
            loops.fit(train, test, span, validation_freq, verbose)
        return history

    def evaluate(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        verbose: int | str = "auto",
        sample_weight: Any = None,
        steps: int | None = None,
        callbacks: Callbacks = None,
        return_dict: bool = False,
    ) -> Any:
        """The loss, or `[loss, *metrics]`, or a dict of them. None depends on the batch size."""
        self._compiled("evaluate")
        source = sources.source(self, (x, y, sample_weight), batch_size)
        loop = self._loop("test", source, steps, callbacks)
        with Progress(loop.total, "", verbose) as progress:
            return _reported(loop.evaluate(progress), return_dict)

    def predict(
        self,
        x: Any,
        batch_size: int | None = None,
        verbose: int | str = "auto",
        steps: int | None = None,
        callbacks: Callbacks = None,
    ) -> Any:
        """The outputs for all the rows, as arrays."""
        plain = verbose == 0 and steps is None and not callbacks
        if plain and (y := self._replay(x, 32 if batch_size is None else batch_size)) is not None:
            return y
        loop = self._loop("predict", sources.source(self, (x,), batch_size), steps, callbacks)
        with Progress(loop.total, "", verbose) as progress:
            return loop.predict(progress)

    def train_on_batch(
        self,
        x: Any,
        y: Any = None,
        sample_weight: Any = None,
        class_weight: Mapping[int, float] | None = None,
        return_dict: bool = False,
    ) -> Any:
        """Make one update. Returns this batch's loss and metrics, from before the update."""
        self._compiled("train_on_batch")
        loop = self._loop("train", sources.arrays(self, (x, y, sample_weight), None, class_weight))
        with loop.interrupt:
            return _reported(loop.logs(Progress(1, "", 0)), return_dict)

    def test_on_batch(
        self, x: Any, y: Any = None, sample_weight: Any = None, return_dict: bool = False
    ) -> Any:
        self._compiled("test_on_batch")
        loop = self._loop("test", sources.arrays(self, (x, y, sample_weight)))
        return _reported(loop.logs(Progress(1, "", 0)), return_dict)

    def predict_on_batch(self, x: Any) -> Any:
        if (y := self._replay(x, math.inf)) is not None:
            return y
        return self._loop("predict", sources.arrays(self, (x,))).predict(Progress(1, "", 0))

    def _replay(self, x: Any, most: float) -> Any:
        """A small model takes less time than the way to it. So one batch of a kind that has been
        checked and compiled before goes straight to its program."""
        step = self._steps and self._steps.predictor
        if step and type(x) is np.ndarray and x.ndim and len(x) <= most:
            return step.replay(x)
        return None

    # Metrics

    @property
    def metrics(self) -> list[Metric]:
        """The loss's tracker, the compiled metrics once they have seen a batch, and the model's."""
        if self._objective is None:
            return self._own_metrics()
        compiled = [metric for *_, metric in self._objective.metrics.values()]
        return [self._objective.loss_tracker, *compiled, *self._own_metrics()]

    @property
    def metrics_names(self) -> list[str]:
        """What `evaluate` returns, in order, once the model has seen a batch."""
        return list(self._objective.names) if self._objective else []

    def _own_metrics(self) -> list[Metric]:
        held = (x for layer in self.walk() for x in vars(layer).values() if isinstance(x, Metric))
        return list(dict.fromkeys(held))

    def _trackers(self) -> list[Metric]:
        return [*self.metrics, *(self._objective.term_trackers.values() if self._objective else ())]

    def reset_metrics(self) -> None:
        for metric in self._trackers():
            metric.reset_state()

    def _compiled(self, action: str) -> Objective:
        if self._objective is None:
            raise RuntimeError(
                f"{self} must be compiled before {action}, as in "
                "model.compile(optimizer='adam', loss='mse')."
            )
        return self._objective

    def _ready(self) -> Steps:
        if self._steps is None or self._steps.model is not self:
            self._steps = Steps(self)
        return self._steps.refreshed()

    def _loop(
        self,
        kind: str,
        source: Arrays | Batches,
        limit: int | None = None,
        callbacks: Callbacks = None,
    ) -> Loop:
        listeners = CallbackList(callbacks, self, {"epochs": 1, "steps": limit or source.steps})
        return Loop(kind, self._ready(), source, limit, listeners)


def _reported(logs: dict[str, Any], as_dict: bool) -> Any:
    loops.require(logs)
    values = list(logs.values())
    return logs if as_dict else values[0] if len(values) == 1 else values
