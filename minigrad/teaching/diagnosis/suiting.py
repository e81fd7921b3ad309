"""Whether each loss suits its output and its targets, in the ways that raise no error."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from minigrad.drawing.analysis.links import op_name
from minigrad.drawing.analysis.text import number, percent

from .guessing import Results, Standing, target_rows, width_of
from .patient import Output, Patient
from .report import Finding

RANGES = {"sigmoid": (0, 1), "softmax": (0, 1), "tanh": (-1, 1), "relu": (0, math.inf)}
Complaint = tuple[str, str]  # the evidence and the remedy


def findings(patient: Patient, results: Results, standing: Standing) -> Iterator[Finding]:
    for outputs, loss in zip(zip(*results, strict=True), patient.losses(results[0]), strict=True):
        y_pred = outputs[0].y_pred
        if loss and (complaint := _complaint(outputs, loss, standing)):
            yield Finding("wrong_loss", y_pred.scope[-1].name if y_pred.scope else None, *complaint)


def _complaint(outputs: tuple[Output, ...], loss: Any, standing: Standing) -> Complaint | None:
    y_pred, width = outputs[0].y_pred, width_of(outputs[0])
    ending = y_pred.logits.kind if y_pred.logits else op_name(y_pred)
    parts = [rows for output in outputs if (rows := target_rows(output, width)) is not None]
    targets = np.concatenate([np.zeros((0, width)), *parts])
    not_one = float(np.mean(np.abs(targets.sum(axis=1) - 1) > 0.01)) if len(targets) else 0.0
    is_entropy = loss.targets == "binary"

    if ending == "softmax" and y_pred.logits and y_pred.logits.stands_alone and not_one > 0.05:
        return (
            f"A softmax's outputs add up to 1, but {percent(not_one)} of the targets' rows do not.",
            "If a row can have several labels, use a sigmoid and 'binary_crossentropy'. To predict "
            "amounts, use no activation and 'mse'.",
        )
    if loss.targets == "one_hot" and not_one > 0.05:
        return (
            f"{loss.name} chooses one class, but {percent(not_one)} of the targets' rows do not "
            "add up to 1.",
            "If a row can have several labels, use a sigmoid and 'binary_crossentropy'.",
        )
    if loss.targets in ("sparse", "one_hot") and ending in ("sigmoid", "tanh", "relu"):
        return (
            f"{loss.name} chooses one of {width} classes, but the model ends in a {ending}.",
            "End with a softmax; or with no activation, and give the loss from_logits=True.",
        )
    if is_entropy and ending in ("tanh", "relu"):
        return (
            f"{loss.name} takes probabilities or raw scores, but the model ends in a {ending}.",
            "End with a sigmoid; or with no activation, and give the loss from_logits=True.",
        )
    if loss.targets == "values" and ending in RANGES and targets.size:
        low, high = RANGES[ending]
        margin = 0.1 * targets.std()
        if (outside := np.mean((targets < low - margin) | (targets > high + margin))) > 0.02:
            return (
                f"The targets run from {number(targets.min())} to {number(targets.max())}, and a "
                f"{ending} cannot reach {percent(float(outside))} of them.",
                "Give the last layer no activation, or scale the targets into its range.",
            )
    is_weak = loss.targets in ("values", "signs") or (loss.targets == "binary" and width > 2)
    if ending == "softmax" and is_weak and not standing.is_learning:
        return (
            f"The model chooses one of {width} classes by a softmax, but the loss is {loss.name}, "
            "which gives that choice a weak gradient.",
            "Use 'categorical_crossentropy', or its sparse form for class numbers.",
        )
    return None
