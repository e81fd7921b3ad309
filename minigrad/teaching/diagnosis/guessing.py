"""The loss of a guess that ignores the inputs, and whether the model does better."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from minigrad.common.masks import mask_of, masked
from minigrad.drawing.analysis.text import number
from minigrad.engine import Array, Tensor, no_grad
from minigrad.engine.derivatives import gradients

from .patient import Output, Patient, unchanged
from .report import Finding

FAIR_CHANCE = 50  # updates, before which a model is not expected to beat a guess
SLOW_START = 500  # updates, within which one that is on its way is not held to that either
MISMATCHES = 16  # how many wrong pairings of outputs and targets the true one is compared with

Results = list[list[Output]]  # for each batch, each output


class Standing(NamedTuple):
    """The model's loss, without penalties, and that of the best constant output if it is known."""

    loss: float
    guess: float | None
    updates: int

    @property
    def is_learning(self) -> bool:
        """Whether it is clearly ahead of a guess; with no guess, whether it has been trained."""
        return self.updates > 0 if self.guess is None else self.loss < 0.75 * self.guess

    @property
    def is_new(self) -> bool:
        """Whether it is untrained. A new `compile` restarts the count, so the loss must agree."""
        return not self.updates and self.guess is not None and self.loss >= 0.95 * self.guess

    @classmethod
    def of(cls, patient: Patient, results: Results) -> Standing:
        losses = patient.losses(results[0])
        by_output = zip(zip(*results, strict=True), losses, strict=True)
        constants = [loss and _best_constant(outputs, loss) for outputs, loss in by_output]
        loss, guess = _mean_loss(patient, results), None
        if all(c is not None for c, given in zip(constants, losses, strict=True) if given):
            guesses = [list(map(_answering, outputs, constants)) for outputs in results]
            guess = _mean_loss(patient, guesses)
        return cls(loss, guess if guess and guess > 1e-6 and loss >= 0 else None, patient.updates)


def _loss(patient: Patient, outputs: list[Output]) -> Any:
    return sum(term.scaled(term.value) for term in patient.model._objective.terms(outputs))


def _mean_loss(patient: Patient, results: Results) -> float:
    with no_grad():
        totals = [float(_loss(patient, outputs)) for outputs in results]
    return float(np.average(totals, weights=[len(outputs[0].y_pred) for outputs in results]))


def target_rows(output: Output, width: int) -> Array | None:
    """The targets that are not padding, as `(rows, width)`; None if they have another shape."""
    shape = output.y_pred.shape[:-1] if output.y_pred.ndim > 1 else output.y_pred.shape
    if not isinstance(output.y_true, Tensor) or output.y_true.size != math.prod(shape) * width:
        return None
    rows, mask = output.y_true.numpy().reshape(*shape, width).astype(float), mask_of(output.y_pred)
    fits = mask is not None and mask.shape == shape[: mask.ndim]
    return (rows[mask.numpy().astype(bool)] if mask is not None and fits else rows).reshape(
        -1, width
    )


def width_of(output: Output) -> int:
    return output.y_pred.shape[-1] if output.y_pred.ndim > 1 else 1


def _best_constant(outputs: tuple[Output, ...], loss: Any) -> Array | None:
    """The mean target, or how often each class occurs, in the form that the loss takes."""
    width, is_sparse = width_of(outputs[0]), loss.targets == "sparse"
    parts = [target_rows(output, 1 if is_sparse else width) for output in outputs]
    if loss.targets is None or any(
        p is None or width_of(o) != width for p, o in zip(parts, outputs, strict=True)
    ):
        return None
    rows = np.concatenate([part for part in parts if part is not None])
    if is_sparse:
        labels = rows[(rows >= 0) & (rows < width) & (rows != getattr(loss, "ignore_class", None))]
        mean = np.bincount(labels.astype(int), minlength=width) / max(len(labels), 1)
    else:
        mean = rows.sum(axis=0) / max(len(rows), 1)
    if not getattr(loss, "from_logits", False):
        return np.asarray(mean)
    p = np.clip(mean, 1e-7, 1 - 1e-7)
    return np.asarray(np.log(p / (1 - p) if loss.targets == "binary" else p))


def _answering(output: Output, constant: Array | None) -> Output:
    if constant is None:
        return output
    guess = Tensor(np.broadcast_to(constant, output.y_pred.shape), dtype=output.y_pred.dtype)
    return output._replace(y_pred=masked(guess, mask_of(output.y_pred)))


def _mismatched(output: Output, rng: np.random.Generator) -> Output:
    """The same targets, each with another row's output for the same step. Padding stays put."""
    y_pred, mask = output.y_pred, mask_of(output.y_pred)
    if mask is None or mask.ndim != 2 or mask.shape != y_pred.shape[:2]:
        return output._replace(y_pred=masked(y_pred[rng.permutation(len(y_pred))], mask))
    rows, steps = np.indices(mask.shape)
    for t, real in enumerate(mask.numpy().astype(bool).T):
        rows[real, t] = rng.permutation(rows[real, t])
    return output._replace(y_pred=masked(y_pred[rows, steps], mask))


def _is_on_its_way(patient: Patient) -> bool:
    """Whether separate batches agree on how the weights could tell one row's target from another's.

    If the targets have nothing to do with the inputs, each batch pulls in a direction of its own.
    """
    rng, weights, pulls = np.random.default_rng(0), patient.model.trainable_weights, []
    with unchanged(patient.model):
        for batch in patient.batches + patient.more_batches:
            outputs = patient.outputs(batch, patient.predict(batch))
            lead = _loss(patient, outputs) - _loss(patient, [_mismatched(o, rng) for o in outputs])
            found = gradients(lead, weights) if lead.requires_grad else []
            pulls.append(np.concatenate([[], *(g.numpy().ravel() for g in found if g is not None)]))
    agreements = np.triu(np.inner(pulls, pulls), 1)
    return bool(agreements.sum() > 4 * np.linalg.norm(agreements))  # four standard deviations


def findings(
    patient: Patient, results: Results, standing: Standing, is_sound: bool
) -> Iterator[Finding]:
    """A trained model guesses if it does not beat a constant, nor its own outputs mixed up.

    The second test clears a model that has learnt something but is too sure of itself. A model
    that `is_sound`, with no other finding, may also be a slow starter.
    """
    if standing.guess is None or standing.updates < FAIR_CHANCE or standing.is_learning:
        return
    rng = np.random.default_rng(0)
    with unchanged(patient.model), no_grad():
        results = results + [patient.outputs(b, patient.predict(b)) for b in patient.more_batches]
        loss, guess, _ = Standing.of(patient, results)
        if guess is None or not 0.95 * guess <= loss < math.inf:
            return
        mixed = [
            _mean_loss(patient, [[_mismatched(o, rng) for o in outputs] for outputs in results])
            for _ in range(MISMATCHES)
        ]
    # The lead must be beyond chance, and more than a few rows learnt by heart would give.
    deviations = max(3, 0.2 * math.sqrt(sum(len(outputs[0].y_pred) for outputs in results)))
    if loss < np.mean(mixed) - max(deviations * float(np.std(mixed)), 1e-5 * loss):
        return
    if is_sound and standing.updates < SLOW_START and _is_on_its_way(patient):
        return
    yield Finding(
        "guessing",
        None,
        f"After {standing.updates:,} updates the loss is {number(loss, 3)}. Giving every row the "
        f"same answer would get {number(guess, 3)}.",
        "Mend any other finding first, and train for longer. Then check that each target "
        "belongs to its row (were x and y shuffled apart?), and that the model can learn 20 rows "
        "by heart.",
    )
