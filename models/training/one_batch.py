"""`compile`, and what a model does with one batch: its loss, its metrics and its update."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

from minigrad import optimizers
from minigrad.common.checks import count, one_of
from minigrad.common.settings import setting
from minigrad.engine import Ambient, Tensor, no_grad, scope, tree
from minigrad.layers import Layer, calling, parameters
from minigrad.metrics import Metric
from minigrad.optimizers.optimizer import require_finite
from minigrad.random import SeedGenerator

from . import sources
from .data import unpack
from .objective import Objective, Term, UnmadeMetrics, outputs_of, unused
from .runner import StepRunner


class Breakdown(NamedTuple):
    """A batch's loss, each output's term in it, and the rest of it: the penalties."""

    loss: Tensor
    terms: list[Term]
    rest: Tensor | None


class _Step(Ambient):
    # During a step, the losses that `compute_loss` has made. A subclass's `compute_loss` hands on
    # only the Tensor, so this is where the step finds that Tensor's terms.
    breakdowns: list[Breakdown] | None = None


_step = _Step()


def _checked_optimizer(model: Any, name: str, value: Any) -> Any:
    return None if value is None else optimizers.get(value)


def _applied_loss(model: Any, name: str, value: Any) -> Any:
    if model.compiled:
        model._objective.use_loss(value)
    return value


class BatchTrainer(Layer):
    """The part of `Model` that deals with one batch. A subclass may replace any of its steps."""

    mentions = (*Layer.mentions, "loss", "column_names", "_runner")
    optimizer: Any = setting(_checked_optimizer)
    loss: Any = setting(_applied_loss)
    jit_compile: bool | str = setting(one_of(True, False, "auto"))
    steps_per_execution: int = setting(count)
    run_eagerly = False
    input_names: Sequence[str] = ()
    output_names: Sequence[str] = ()
    _objective: Objective | None = None

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        defaults = {
            "optimizer": None,
            "loss": None,
            "jit_compile": "auto",
            "steps_per_execution": 1,
        }
        for name, value in defaults.items():
            if getattr(self, name) is vars(BatchTrainer)[name]:  # unless a subclass has its own
                setattr(self, name, value)
        self.column_names: dict[str, list[str]] = {}  # of the frames that it was trained on
        self._runner = StepRunner(self)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_runner": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _runner=StepRunner(self))  # a copy compiles for itself

    @property
    def is_wired(self) -> bool:
        """Whether it has symbolic `inputs` and `outputs`, and the `nodes` between them."""
        return "_nodes" in vars(self)

    def _first_layer(self) -> Layer | None:
        """The layer that is given the model's input, if that is known."""
        return None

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

        Args:
            optimizer: An Optimizer, or a name such as "adam".
            loss: A Loss, a function `(y_true, y_pred)`, or a name such as "mse".
            loss_weights: A number or a Variable for each output, to multiply its loss by. Later
                edits of this list or dict are followed.
            metrics: A list of Metrics, functions or names. "accuracy" becomes the kind of
                accuracy that suits the output and the loss.
            weighted_metrics: Metrics that `sample_weight` and `class_weight` apply to.
            run_eagerly: Whether to run every step as ordinary Python, whatever `jit_compile` is.
            steps_per_execution: The number of steps between two calls of a callback's batch hook.
            jit_compile: "auto" compiles the steps if the job is long enough and the result is sure
                to be the same; see `jit_status`. True compiles from the first step, False never.
            auto_scale_loss: As in Keras, it concerns only float16, which no layer here uses.

        >>> model = mg.Sequential([mg.Input((4,)), layers.Dense(3, "softmax")])
        >>> model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
        """
        objective = Objective(loss, loss_weights, metrics, weighted_metrics)
        self.jit_compile, self.steps_per_execution = jit_compile, steps_per_execution
        self.optimizer, self.run_eagerly = optimizer, run_eagerly
        had_loss = self._objective is not None and self._objective.has_loss
        self._objective = objective
        if loss is not None or had_loss:  # else it may be a subclass's, for its `compute_loss`
            self.loss = loss
        self._runner.forget()
        if getattr(self, "seed_generator", None) is None:
            self.seed_generator = SeedGenerator()

    @property
    def compiled(self) -> bool:
        """Whether `compile` has been called."""
        return self._objective is not None

    @property
    def compile_arguments(self) -> dict[str, Any]:
        """The arguments that would compile a model as this one is now; none before `compile`."""
        if (objective := self._objective) is None:
            return {}
        names = ("optimizer", "loss", "run_eagerly", "steps_per_execution", "jit_compile")
        measures = dict(zip(("metrics", "weighted_metrics"), objective.wanted, strict=True))
        given = {name: getattr(self, name) for name in names}
        given["loss"] = self.loss if objective.has_loss else None
        return given | measures | {"loss_weights": objective.loss_weights}

    def jit_status(self) -> dict[str, str]:
        """For each kind of step that has run ("train", "test", "predict"): was it compiled?

        The answer is "compiled", or else the reason why not, with the line of your code if that
        is the cause.

        >>> model = mg.Sequential([layers.Lambda(lambda x: x * np.random.rand())])
        >>> _ = model.predict(np.ones((5000, 1)), batch_size=1, verbose=0)
        >>> model.jit_status()["predict"]
        'eager: This function does something different each time: it draws random numbers ...'
        """
        return self._runner.status()

    def _compiled(self, action: str) -> Objective:
        if self._objective is None:
            raise RuntimeError(
                f"{self} must be compiled before {action}, as in "
                "model.compile(optimizer='adam', loss='mse')."
            )
        return self._objective

    # The steps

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
        """Measure one batch, `x`, `(x, y)` or `(x, y, sample_weight)`; return the logs so far."""
        return self._measure(data, training=False)[1]

    def predict_step(self, data: Any) -> Any:
        """The outputs for one batch of inputs, with dropout and the like turned off."""
        return self(data, training=False)

    def _measure(self, batch: Any, training: bool) -> tuple[Tensor, dict[str, Any]]:
        objective = self._compiled("a step")
        x, y, weight = unpack(batch if isinstance(batch, tuple) else (batch,))
        y_pred = self(x, training=training)
        takes_training = "training" in parameters(type(self).compute_loss)
        options = {"training": training} if takes_training else {}
        made: list[Breakdown] = []
        with _step.setting(breakdowns=made):
            loss = self.compute_loss(x, y, y_pred, weight, **options)
        # A loss that a subclass has changed has no known terms, so it is averaged as a whole.
        _, terms, rest = next((b for b in made if b.loss is loss), Breakdown(loss, [], loss))
        require_finite(loss)
        with no_grad():
            rows, several = len(tree.leaves(x)[0]), len(tree.leaves(y_pred)) > 1
            logs = objective.track(terms, rest, rows, several)
        logs |= self.compute_metrics(x, y, y_pred, weight)
        objective.names = list(logs)
        return loss, logs

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = False,
    ) -> Tensor:
        """The loss of a batch, penalties included, as one number with its graph.

        Args:
            x: The inputs, `(batch, ...)`. They are used only if there is no `y_pred`.
            y: The targets, `(batch, ...)`.
            y_pred: The model's outputs for `x`, if you have them already.
            sample_weight: A weight for each row, `(batch,)`, or each time step, `(batch, T)`.
            training: Whether to run the model as in training. Unless it is set, no weight,
                recurrent state or random stream changes.

        >>> model = mg.Sequential([mg.Input((1,)), layers.Dense(1, kernel_initializer="ones")])
        >>> model.compile(loss="mse")
        >>> model.compute_loss([[3.0]], [1.0]).item()
        4.0
        """
        objective = self._compiled("compute_loss")
        if y_pred is None:
            if not self.built:
                sources.build(self, x)
            with nullcontext() if training else self._runner.refreshed().states_kept():
                y_pred = self(x, training=training)
        heads = len(tree.leaves(y_pred))
        y = sources.by_column_name(self, y, "y")
        y, sample_weight = (sources.tensors(part, heads) for part in (y, sample_weight))
        outputs = outputs_of(self, y, y_pred, sample_weight)
        terms, penalties = objective.terms(outputs), self.losses
        if y is not None:  # a subclass's train_step may go on to update `self.metrics` itself
            objective.make_metrics(outputs)
        if not terms and not penalties:
            raise ValueError(f"{self} has no loss. Give compile one, as in loss='mse'.")
        with scope("loss"):
            rest = sum(penalties[1:], penalties[0]) if penalties else None
            summands = [term.scaled(term.value) for term in terms]
            summands += [] if rest is None else [rest]
            loss = sum(summands[1:], summands[0]).named("loss")
        if _step.breakdowns is not None:
            _step.breakdowns.append(Breakdown(loss, terms, rest))
        return loss

    def compiled_loss(
        self, y: Any, y_pred: Any, sample_weight: Any = None, regularization_losses: Any = None
    ) -> Tensor:
        """For steps written for Keras 2: `compute_loss`, which also goes into the metric "loss"."""
        given = tree.leaves(regularization_losses or [])
        if given and abs(sum(given) - sum(self.losses)) > 0:
            raise ValueError(
                "compiled_loss adds `self.losses` by itself. Add others to its result."
            )
        loss = BatchTrainer.compute_loss(self, None, y, y_pred, sample_weight)
        if _step.breakdowns is None:  # or else our own step is running, which does this itself
            with no_grad():
                self._compiled("a step").loss_tracker(loss, len(tree.leaves(y_pred)[0]))
        return loss

    # Metrics

    @property
    def compiled_metrics(self) -> SimpleNamespace:
        """For steps written for Keras 2: its `update_state(y, y_pred)` is `compute_metrics`."""
        return SimpleNamespace(update_state=partial(BatchTrainer.compute_metrics, self, None))

    def compute_metrics(
        self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None
    ) -> dict[str, Any]:
        """Take a batch into the compiled metrics, and return those and the model's own so far.

        The arguments are those of `compute_loss`.
        """
        with no_grad():
            outputs = outputs_of(self, y, y_pred, sample_weight)
            logs = self._compiled("compute_metrics").measure(outputs)
            for name, metric in self._own_metrics().items():
                if name != "loss":  # that one is for a step of the user's own to report
                    logs |= found if isinstance(found := metric.result(), dict) else {name: found}
            return logs

    @property
    def metrics(self) -> list[Metric]:
        """The loss's tracker, the compiled metrics once they have seen a batch, and the model's."""
        tracker: list[Metric] = [self._objective.loss_tracker] if self._objective else []
        if calling.in_step and self._objective and self._objective.awaits_outputs:
            tracker.append(UnmadeMetrics(self))
        return [*tracker, *self._compiled_metrics().values(), *self._own_metrics().values()]

    @property
    def metrics_names(self) -> list[str]:
        """What `evaluate` returns, in order, once the model has seen a batch."""
        return list(self._objective.names) if self._objective else []

    def reset_metrics(self) -> None:
        """Make the loss and every metric forget the batches so far."""
        for metric in self._trackers():
            metric.reset_state()

    def metric_direction(self, name: str) -> str | None:
        """Which way is better for this figure of the logs: "up", "down", or None if unknown."""
        if name == "loss":
            return "down"
        terms = self._objective.term_trackers if self._objective else {}
        metric = (self._own_metrics() | self._compiled_metrics() | terms).get(name)
        return None if metric is None else metric.direction

    def _compiled_metrics(self) -> dict[str, Metric]:
        made = self._objective.metrics if self._objective else {}
        return {name: metric for name, (*_, metric) in made.items()}

    def _own_metrics(self) -> dict[str, Metric]:
        """The other metrics that the model and its layers hold, by their names in the logs."""
        compiled = self._compiled_metrics()
        found = dict(compiled)
        for metric in tree.leaves([layer._held(Metric) for layer in self.walk()]):
            if metric not in found.values():
                found[unused(metric.name, found)] = metric
        return {name: metric for name, metric in found.items() if name not in compiled}

    def _trackers(self) -> list[Metric]:
        """Every metric that keeps totals, those of the outputs' losses included."""
        objective = self._objective
        of_loss = [objective.loss_tracker, *objective.term_trackers.values()] if objective else []
        return list(dict.fromkeys([*of_loss, *self._compiled_metrics().values(), *self.metrics]))
