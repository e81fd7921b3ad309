"""Metrics that are the mean of a value for each row: the accuracies, and the losses as metrics."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from minigrad import losses, ops
from minigrad.common.lookup import snake_case
from minigrad.engine import Operand, Tensor
from minigrad.losses.declarations import declares
from minigrad.losses.targets import class_numbers, floats, pair

from .metric import MeanMetricWrapper

# fmt: off
__all__ = [
    "Accuracy", "BinaryAccuracy", "BinaryCrossentropy", "CategoricalAccuracy",
    "CategoricalCrossentropy", "CosineSimilarity", "Hinge", "KLDivergence", "MeanAbsoluteError",
    "MeanAbsolutePercentageError", "MeanSquaredError", "MeanSquaredLogarithmicError", "Poisson",
    "RootMeanSquaredError", "SparseCategoricalAccuracy", "SparseCategoricalCrossentropy",
    "SparseTopKCategoricalAccuracy", "TopKCategoricalAccuracy", "binary_accuracy",
    "categorical_accuracy", "cosine_similarity", "sparse_categorical_accuracy",
    "sparse_top_k_categorical_accuracy", "top_k_categorical_accuracy",
]
# fmt: on


@declares(direction="up")
def binary_accuracy(y_true: Operand, y_pred: Operand, threshold: float = 0.5) -> Tensor:
    """The share of each row's outputs that are on their label's side of `threshold`."""
    y, p = pair(y_true, y_pred)
    return floats(y == (p > threshold), p.dtype).mean(-1)


@declares(direction="up")
def sparse_categorical_accuracy(y_true: Operand, y_pred: Operand) -> Tensor:
    """1 where the largest output is the labelled class's, and 0 elsewhere."""
    labels = class_numbers(y_true, y_pred)
    return floats(labels == floats(y_pred).argmax(-1).astype(labels.dtype), labels.dtype)


@declares(direction="up")
def categorical_accuracy(y_true: Operand, y_pred: Operand) -> Tensor:
    y, p = pair(y_true, y_pred)
    return sparse_categorical_accuracy(y.argmax(-1), p)


@declares(direction="up")
def sparse_top_k_categorical_accuracy(y_true: Operand, y_pred: Operand, k: int = 5) -> Tensor:
    """1 where fewer than `k` classes score higher than the labelled one."""
    labels, p = class_numbers(y_true, y_pred), floats(y_pred)
    chosen = labels[..., None] == floats(range(p.shape[-1]), p.dtype)
    own = ops.where(chosen, p, -float("inf")).max(-1, keepdims=True)
    return floats(floats(~(p <= own)).sum(-1) < k, p.dtype)


@declares(direction="up")
def top_k_categorical_accuracy(y_true: Operand, y_pred: Operand, k: int = 5) -> Tensor:
    y, p = pair(y_true, y_pred)
    return sparse_top_k_categorical_accuracy(y.argmax(-1), p, k)


@declares(direction="up")
def cosine_similarity(y_true: Operand, y_pred: Operand, axis: int = -1) -> Tensor:
    return -losses.cosine_similarity(y_true, y_pred, axis)


@declares(direction="up")
def _equal(y_true: Operand, y_pred: Operand) -> Tensor:
    return floats(ops.equal(*pair(y_true, y_pred)))


class _MeanOf(MeanMetricWrapper):
    """The mean of a subclass's `function`, whose options the constructor takes by name."""

    function: Callable[..., Tensor]

    def __init__(self, name: str | None = None, dtype: str | None = None, **options: Any) -> None:
        inspect.signature(self.function).bind(None, None, **options)  # refuses an unknown option
        super().__init__(self.function, name or snake_case(type(self).__name__), dtype, **options)

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "dtype": self.dtype, **self.options}


class Accuracy(_MeanOf):
    """How often a predicted label equals the true one. `compile` takes "accuracy" for outputs."""

    function = staticmethod(_equal)


class BinaryAccuracy(_MeanOf):
    function = staticmethod(binary_accuracy)


class CategoricalAccuracy(_MeanOf):
    function = staticmethod(categorical_accuracy)


class SparseCategoricalAccuracy(_MeanOf):
    function = staticmethod(sparse_categorical_accuracy)


class TopKCategoricalAccuracy(_MeanOf):
    function = staticmethod(top_k_categorical_accuracy)

    def __init__(self, k: int = 5, name: str | None = None, dtype: str | None = None) -> None:
        super().__init__(name, dtype, k=k)


class SparseTopKCategoricalAccuracy(TopKCategoricalAccuracy):
    function = staticmethod(sparse_top_k_categorical_accuracy)


class MeanSquaredError(_MeanOf):
    function = staticmethod(losses.mean_squared_error)


class RootMeanSquaredError(MeanSquaredError):
    def result(self) -> Tensor:
        return super().result().sqrt()


class MeanAbsoluteError(_MeanOf):
    function = staticmethod(losses.mean_absolute_error)


class MeanAbsolutePercentageError(_MeanOf):
    function = staticmethod(losses.mean_absolute_percentage_error)


class MeanSquaredLogarithmicError(_MeanOf):
    function = staticmethod(losses.mean_squared_logarithmic_error)


class CosineSimilarity(_MeanOf):
    function = staticmethod(cosine_similarity)


class Hinge(_MeanOf):
    function = staticmethod(losses.hinge)


class Poisson(_MeanOf):
    function = staticmethod(losses.poisson)


class KLDivergence(_MeanOf):
    function = staticmethod(losses.kl_divergence)


class BinaryCrossentropy(_MeanOf):
    function = staticmethod(losses.binary_crossentropy)


class CategoricalCrossentropy(_MeanOf):
    function = staticmethod(losses.categorical_crossentropy)


class SparseCategoricalCrossentropy(_MeanOf):
    function = staticmethod(losses.sparse_categorical_crossentropy)
