"""Reading a model's first output and its targets: as classes if its loss says so, or as values."""

from __future__ import annotations

from typing import Any

import numpy as np

from minigrad import ops
from minigrad.engine import Array, Tensor
from minigrad.models.training import objective  # type: ignore[import-not-found]

from ..diagnosis.patient import Batch


class Answers:
    """How to read one model. `y_pred` is its output for any batch, and `whole` is all the data.

    Attributes:
        classes: How many there are; or 0, if the answers are values.
        shape: That of one example's answer, without the axis of the classes.
        truth: The right class or value for each example; or None, if the targets do not say.
    """

    def __init__(self, model: Any, y_pred: Any, whole: Batch) -> None:
        self.model = model
        outputs = objective.outputs_of(model, whole.y, y_pred, None)
        names = [output.name for output in outputs]
        loss = objective.by_output(model._objective.losses, names, "loss")[0]
        self.are_logits = bool(getattr(loss, "from_logits", False))
        shape = outputs[0].y_pred.shape[1:] or (1,)
        y = None if outputs[0].y_true is None else outputs[0].y_true.numpy()
        self.classes, self.shape, truth = _read(getattr(loss, "targets", None), shape, y)
        fits = truth is not None and truth[0].size == np.prod(self.shape)
        self.truth = truth.reshape(-1, *self.shape).astype(np.float32) if fits else None

    def of(self, y_pred: Any) -> Tensor:
        """`(batch, *shape)` values, or `(batch, *shape, classes)` probabilities."""
        y: Tensor = objective.outputs_of(self.model, None, y_pred, None)[0].y_pred
        y = y.reshape(len(y), *self.shape, *([-1] if self.classes else [])).astype("float32")
        if not self.classes:
            return ops.sigmoid(y) if self.are_logits else y
        if y.shape[-1] > 1:
            return ops.softmax(y) if self.are_logits else y
        p = ops.sigmoid(y) if self.are_logits else y
        return ops.concatenate([1 - p, p], -1)

    def guess(self, y_pred: Any) -> dict[str, Tensor]:
        """The values; or the likeliest classes, and their probabilities."""
        y = self.of(y_pred)
        if not self.classes:
            return {"answer": y}
        return {"answer": ops.argmax(y, -1).astype("int32"), "chance": ops.max(y, -1)}


def _read(
    targets: str | None, shape: tuple[int, ...], y: Array | None
) -> tuple[int, tuple[int, ...], Any]:
    """The number of classes, the shape of an answer, and the right answers."""
    *places, width = shape
    if y is not None and targets == "sparse":
        return width, tuple(places), y
    if (
        y is not None
        and targets == "binary"
        and width == 1
        and not (places and np.any(y != (y > 0.5)))
    ):
        return 2, tuple(places), y > 0.5
    if y is not None and width > 1 and y.shape[1:] == shape:
        is_one_hot = np.isin(y, (0, 1)).all() and (y.sum(-1) == 1).all()
        if targets == "one_hot" or is_one_hot:
            return width, tuple(places), y.argmax(-1)
    return 0, shape, y
