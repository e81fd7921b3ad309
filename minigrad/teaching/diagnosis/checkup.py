"""`diagnose`: take some rows, measure the model on them, and judge the figures."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from minigrad.engine import Tensor, mode, tree
from minigrad.models import Model
from minigrad.optimizers.culprit import of_gradient, of_value

from . import guessing, rates, signals, suiting
from .guessing import Results, Standing
from .patient import Batch, Patient, unchanged
from .rates import Trial
from .report import Finding, LayerFigures, Report
from .survey import Seen, Survey


def diagnose(
    model: Model,
    x: Any,
    y: Any = None,
    batch_size: int | None = None,
    sample_weight: Any = None,
) -> Report:
    """Measure each layer of a model, and say what keeps it from learning. Nothing is changed.

    Print the report, or show it in a notebook. Its `findings` are empty if all looks well.

    Args:
        model: A compiled model, trained or not.
        x: The training inputs, `(rows, ...)`, or batches, in any form that `fit` takes. Up to 512
            rows are used.
        y: The targets, `(rows, ...)`, unless `x` gives batches.
        batch_size: The rows in a step, as given to `fit`.
        sample_weight: A weight for each row, `(rows,)`, or each time step, `(rows, T)`.

    >>> x, y = mg.datasets.logic_gate("xor")
    >>> hidden = layers.Dense(16, "relu", bias_initializer=mg.initializers.Constant(-5), name="h")
    >>> model = mg.Sequential([hidden, layers.Dense(1, "sigmoid")])
    >>> model.compile("adam", "binary_crossentropy")
    >>> finding = mg.diagnose(model, x, y).findings[0]
    >>> finding.kind, finding.layer
    ('dead', 'h')
    """
    if not isinstance(model, Model):
        raise TypeError(
            f"diagnose takes a Model or a Sequential, but got {type(model).__name__}. "
            "Put a single layer in a Sequential, and compile that."
        )
    model._compiled("diagnose")
    if mode.tape.listening:
        raise RuntimeError("diagnose reads numbers, so it cannot be part of a compiled function.")
    with unchanged(model):
        checkup = _Checkup(Patient.of(model, (x, y, sample_weight), batch_size))
        return checkup.report()


class _Checkup:
    def __init__(self, patient: Patient) -> None:
        self.patient, self.model = patient, patient.model
        self.survey = Survey(self.model.weights)
        self.results: Results = []
        self.losses: list[float] = []
        self.obstacle: Finding | None = None  # why there is no loss or gradient to work with
        self.trial: Trial | None = None
        with unchanged(self.model):
            for batch in patient.batches:
                if not self.obstacle:
                    self._measure(batch)

    def _measure(self, batch: Batch) -> None:
        patient, loss = self.patient, None
        y_pred = patient.predict(batch._replace(x=tree.map(_followed, batch.x)))
        try:
            loss = patient.loss(batch, y_pred)
        except ValueError as error:
            if batch.y is None or not self.model._objective.has_loss:
                raise
            self.obstacle = _refused(error)
        self.survey.add(y_pred, loss)
        # A loss may refuse an output only because that is NaN.
        values = tree.leaves(y_pred) if loss is None else [loss]
        if bad := [value for value in values if not np.isfinite(value._value).all()]:
            self.obstacle = _not_finite(
                "An output" if loss is None else "The loss", of_value(bad[0])
            )
        elif loss is not None:
            for weight, spread in self.survey.gradients.items():
                if not math.isfinite(spread.squares):
                    self.obstacle = _not_finite("A gradient", of_gradient(loss, weight))
                    break
            self.losses.append(loss.item())
            self.results.append(patient.outputs(batch, y_pred))

    def report(self) -> Report:
        if self.obstacle:
            standing = Standing(math.nan, None, 0)
            findings = [self.obstacle, *signals.findings(self.survey, is_learning=False)]
            if self.obstacle.kind == "not_finite" and self.patient.updates:
                findings += rates.too_high_before(self.patient, None, is_wrecked=True)
        else:
            standing = Standing.of(self.patient, self.results)
            findings = list(self._findings(standing))
        rows = sum(batch.rows for batch in self.patient.batches[: self.survey.batches])
        layers = [self._figures(layer) for layer in self.survey.layers.values()]
        loss = standing.loss if standing.guess else float(np.mean(self.losses or math.nan))
        return Report(findings, layers, rows, self.patient.updates, loss, standing.guess)

    def _findings(self, standing: Standing) -> Iterator[Finding]:
        patient, survey = self.patient, self.survey
        if self.model.optimizer and survey.gradients.keys() & self.model.trainable_weights:
            self.trial = Trial.of(patient)
        woken = self.trial.woken if self.trial else set()
        found = [
            *suiting.findings(patient, self.results, standing),
            *signals.findings(survey, standing.is_learning, standing.is_new),
            *signals.without_gradient(self.model, survey, woken, standing.is_learning),
        ]
        try:
            found += guessing.findings(patient, self.results, standing, is_sound=not found)
        except ValueError as error:  # that looks at more rows, one of which the loss may refuse
            found.append(_refused(error))
        yield from found
        if self.trial is None:
            return
        last = range(rates.STEPS - rates.LAST_STEPS, rates.STEPS)
        start = float(np.mean([self.losses[step % len(self.losses)] for step in last]))
        high = list(rates.too_high(patient, self.trial, start, standing.guess))
        if not high and patient.updates and (found or not standing.is_learning):
            is_wrecked = any(finding.kind in ("dead", "saturated") for finding in found)
            high = list(rates.too_high_before(patient, standing.guess, is_wrecked))
        yield from high or rates.too_low(patient, survey, self.trial, start, standing)

    def _figures(self, layer: Seen) -> LayerFigures:
        dead, units = layer.units.dead
        return LayerFigures(
            name=layer.name,
            kind=layer.kind,
            dead=dead / units if units else None,
            saturated=layer.units.saturated,
            activation=layer.outputs.std if layer.outputs.count else None,
            gradient=math.sqrt(layer.gradients.squares / self.survey.batches)
            if layer.gradients.count
            else None,
            per_step=layer.memory.factor if layer.memory else None,
            update_ratio=self.trial.ratio(layer) if self.trial else None,
        )


def _followed(x: Tensor) -> Tensor:
    """An input whose every use is in the graph, even before the first trainable weight."""
    return Tensor(x, requires_grad=x.dtype.kind == "f", name="x")


def _refused(error: ValueError) -> Finding:
    remedy = "Make the last layer, the loss and the targets agree, as that error says."
    return Finding("wrong_loss", None, f"The loss raised an error: {error}", remedy)


def _not_finite(what: str, culprit: Any) -> Finding:
    return Finding(
        "not_finite",
        culprit and culprit.layer,
        f"{what} is NaN or infinite. {culprit.account if culprit else ''}".strip(),
        "Check the data for missing values. Keep the input of a log or a square root above 0. If "
        "the numbers are huge, scale the inputs and start again with smaller weights.",
    )
