"""Trial steps with a copy of the optimizer, and what they show about the learning rate.

A rate is blamed only after the same steps have been tried at another rate, and have gone well.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from minigrad import random
from minigrad.drawing.analysis.summaries import norm
from minigrad.drawing.analysis.text import number
from minigrad.engine import Tensor
from minigrad.engine.derivatives import gradients
from minigrad.models import clone_model
from minigrad.optimizers.schedules import ExponentialDecay, LearningRateSchedule

from .guessing import Standing
from .patient import Patient, unchanged
from .report import Finding
from .survey import Seen, Survey

STEPS, LAST_STEPS = 12, 4
CRAWLING = 2.5e-4, 1e-5  # update ÷ weight in the quickest layer; the second if it is learning
LEAPING = 0.5  # update ÷ weight in any kernel, at any step
BRISK = 1e-2  # the update ÷ weight that a higher rate is chosen to give


@dataclass
class Trial:
    """What a few steps did. They are undone."""

    rate: float
    losses: list[float] = field(default_factory=list)  # each before its step
    sizes: list[dict[Tensor, tuple[float, float]]] = field(default_factory=list)  # ‖Δw‖ and ‖w‖
    woken: set[Tensor] = field(default_factory=set)  # the weights that got some gradient

    @classmethod
    def of(cls, patient: Patient, rate: float | None = None) -> Trial:
        """Take the steps, at the optimizer's own rate unless another is given."""
        model, weights = patient.model, patient.model.trainable_weights
        with unchanged(model):
            optimizer = copy.deepcopy(model.optimizer, {id(w): w for w in model.weights})
            if rate is not None:  # a schedule, because a number cannot replace one
                optimizer.learning_rate = ExponentialDecay(rate, 1, 1.0)
            trial = cls(float(optimizer.learning_rate))
            try:
                for step in range(STEPS):
                    batch = patient.batches[step % len(patient.batches)]
                    trial._step(patient.loss(batch, patient.predict(batch)), optimizer, weights)
            except ValueError:  # a NotFiniteError, or a loss that refuses an output of NaN
                trial.losses.append(math.inf)
        return trial

    def _step(self, loss: Tensor, optimizer: Any, weights: list[Tensor]) -> None:
        grads, before = gradients(loss, weights), {w: w._value for w in weights}
        optimizer.apply(grads, weights)
        self.losses.append(loss.item() if math.isfinite(loss.item()) else math.inf)
        self.sizes.append({w: (norm(w._value - old), norm(old)) for w, old in before.items()})
        pairs = zip(weights, grads, strict=True)
        self.woken |= {w for w, g in pairs if g is not None and g._value.any()}

    @property
    def end(self) -> float:
        return float(np.mean(self.losses[-LAST_STEPS:]))

    def ratios(self, weights: list[Tensor]) -> list[float]:
        """For each step, the size of the update of these weights, over their own size."""
        steps = [[sizes[w] for w in weights if w in sizes] for sizes in self.sizes]
        pairs = [[math.hypot(*part) for part in zip(*step, strict=True)] for step in steps if step]
        return [update / size for update, size in pairs if size]

    def ratio(self, layer: Seen) -> float | None:
        """The update-to-weight ratio of a layer in a typical step."""
        return float(np.median(found)) if (found := self.ratios(layer.weights)) else None

    def largest_ratio(self) -> float:
        """The most that any kernel was changed by one step, over its size."""
        kernels = [
            w for sizes in self.sizes[:1] for w, (_, size) in sizes.items() if w.ndim > 1 and size
        ]
        return max((ratio for w in kernels for ratio in self.ratios([w])), default=0.0)

    def is_wild(self, start: float, guess: float | None) -> bool:
        """Whether the steps threw the loss far up, or rewrote the weights to no purpose."""
        level = max(start, guess or start)  # neither where it was, nor a guess, is any higher
        unit, ratio = max(abs(start), abs(level)), self.largest_ratio()
        has_unlearnt = guess is not None and self.end > max(0.9 * guess, 2 * start)
        return (
            self.end > level + 0.5 * unit
            or has_unlearnt
            or (ratio > LEAPING and max(self.losses) > level + 2 * unit)
            or (ratio > 2 and self.end > level - 0.1 * unit)
        )


def too_high(
    patient: Patient, trial: Trial, start: float, guess: float | None, is_wrecked: bool = False
) -> Iterator[Finding]:
    """`start` is the loss before the trial. If the model `is_wrecked`, large steps are suspect."""
    ratio, is_wild = trial.largest_ratio(), trial.is_wild(start, guess)
    if not trial.rate or not (is_wild or (is_wrecked and ratio > LEAPING)):
        return
    lower = trial.rate / 10 ** round(math.log10(30 * min(max(ratio, 1), 1e3)))
    for rate in (lower, lower / 1000):
        calmer = Trial.of(patient, rate)
        if not calmer.is_wild(start, guess) and (is_wild or calmer.end < trial.end):
            yield Finding(
                "rate_too_high",
                None,
                f"At the rate {trial.rate:g}, {STEPS} trial steps took the loss from "
                f"{number(start, 3)} to {number(trial.end, 3)}, with a peak of "
                f"{number(max(trial.losses), 3)}, and one step changed a kernel by {number(ratio)} "
                f"times its size. At {rate:.1g} the loss went to {number(calmer.end, 3)}.",
                f"Try a learning rate of about {rate:.1g}.",
            )
            return


def too_high_before(patient: Patient, guess: float | None, is_wrecked: bool) -> Iterator[Finding]:
    """A rate that has wrecked a model may do no more harm now. So try it on new weights."""
    model = patient.model
    with unchanged(model):
        random.seed(0)
        try:
            fresh = clone_model(model)
            fresh(patient.batches[0].x)
        except Exception:  # a user's class need not be able to make another of itself
            return
        if not set(fresh.weights).isdisjoint(model.weights) or not fresh.trainable_weights:
            return
        optimizer = type(model.optimizer).from_config(model.optimizer.get_config())
        fresh.compile(optimizer, model.loss, model._objective.loss_weights)
        twin = patient._replace(model=fresh)
        with unchanged(fresh):
            start = float(np.mean([twin.loss(b, twin.predict(b)).item() for b in twin.batches]))
        if not math.isfinite(start):
            return
        found = list(too_high(twin, Trial.of(twin), start, guess, is_wrecked))
    for finding in found:
        yield finding._replace(
            evidence=f"The same model was tried with new weights. {finding.evidence}",
            remedy=f"{finding.remedy} Start again from new weights.",
        )


def too_low(
    patient: Patient, survey: Survey, trial: Trial, start: float, standing: Standing
) -> Iterator[Finding]:
    if isinstance(patient.model.optimizer.argument("learning_rate"), LearningRateSchedule):
        return  # it is meant to be low at times
    # Weights that start at 0, as a PReLU's do, change by much of their size at any rate.
    layers = [layer for layer in survey.layers.values() if layer.kernels] or survey.layers.values()
    ratio = max((trial.ratio(layer) or 0 for layer in layers), default=0)
    if ratio >= CRAWLING[standing.is_learning] or not trial.woken or len(trial.sizes) < STEPS:
        return
    # In float32, an update below 10⁻⁷ of a weight is lost, so its size is not known.
    higher = trial.rate * 10 ** round(math.log10(BRISK / ratio)) if ratio > 1e-7 else 1e-2
    least_gain = (5e-3 if standing.is_learning else 1e-3) * max(abs(start), standing.guess or 0)
    for rate in (higher, higher / 10):
        if (brisker := Trial.of(patient, rate)).end < trial.end - least_gain:
            yield Finding(
                "rate_too_low",
                None,
                f"At the rate {trial.rate:g}, a step changes no layer with a kernel by more than "
                f"{number(ratio)} of its size. {STEPS} trial steps ended at a loss of "
                f"{number(trial.end, 4)}, but at the rate {rate:.1g} at {number(brisker.end, 4)}.",
                f"Try a learning rate of about {rate:.1g}.",
            )
            return
