"""Standardising a model's inputs, by a mean and a variance that are measured before training."""

from __future__ import annotations

from typing import Any

import numpy as np

from minigrad import config, ops
from minigrad.common.tables import column_names, in_order, with_missing
from minigrad.engine import Array, Tensor, numbers
from minigrad.preprocessing.dataset import input_batches

from .base import checks
from .base.checks import Shape
from .normalization import AlongAxes

Moments = tuple[Any, Any, Any]  # for each feature: its count, mean and sum of squared deviations


@np.errstate(invalid="ignore")
def _joined(first: Moments, second: Moments) -> Moments:
    """The moments of two batches together. The gap between their means adds to the deviations."""
    (m, mean, squares), (n, other_mean, other_squares) = first, second
    gap, share = other_mean - mean, n / np.maximum(m + n, 1)
    return m + n, mean + gap * share, squares + other_squares + gap**2 * m * share


class Normalization(AlongAxes):
    """Standardise features by a fixed mean and variance: given, or measured by `adapt(data)`.

    The result is `(x − mean) / √variance`, in the input's shape.

    Args:
        axis: The axis, or list of axes, of the features. With None, all values share one mean.
        mean: The mean of each feature, if it is not to be measured.
        variance: The variance of each feature, which goes with `mean`.
        invert: Whether to do the opposite, and turn standard values back into the original ones.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layer = layers.Normalization()
    >>> layer.adapt([[10.0], [30.0]])
    >>> layer([[40.0]]).item()
    2.0
    """

    weight_names = ("mean", "variance", "count")
    feature_names: list[str] | None = None  # the columns of the data frame that it adapted to

    def __init__(
        self,
        axis: Any = -1,
        mean: Any = None,
        variance: Any = None,
        invert: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if (mean is None) != (variance is None):
            raise ValueError(f"{self} needs both a mean and a variance, or neither.")
        self.axis, self.invert = axis, invert
        self.mean: Any = None if mean is None else numbers(mean).tolist()
        self.variance: Any = None if variance is None else numbers(variance).tolist()
        self._given: tuple[Any, Any] | None = None  # what those two were before `build`

    def build(self, input_shape: Shape) -> None:
        shape = self.weight_shape(input_shape)
        self._given = self.mean, self.variance
        if self.mean is not None:
            self.mean, self.variance = (ops.full(shape, x, self.dtype) for x in self._given)
        else:
            self.mean = self.add_weight(shape, "zeros", trainable=False, name="mean")
            self.variance = self.add_weight(shape, "ones", trainable=False, name="variance")
            self.count = self.add_weight((), "zeros", "int32", name="count")

    def adapt(self, data: Any) -> None:
        """Measure the mean and variance of an array of samples, or of a data set's batches.

        Missing values (NaN) are left out.
        """
        rows, moments, names = 0, None, None
        for batch in input_batches(data) if self.argument("mean") is None else ():
            names = names or column_names(batch)
            if (x := with_missing(in_order(batch, names, self))).size:
                found = self._moments(x)
                rows, moments = rows + len(x), _joined(moments, found) if moments else found
        if moments is None:
            raise ValueError(f"{self} can only adapt to some data, and if given no mean itself.")
        count, mean, squares = moments
        if (unusable := (count == 0) | ~np.isfinite(mean)).any():
            raise ValueError(
                f"{self} cannot adapt to the features {np.flatnonzero(unusable)[:10].tolist()}: "
                "each has an infinite value, or only missing ones (NaN)."
            )
        self.mean.assign(mean)
        self.variance.assign(squares / count)
        self.count.assign(rows)
        self.feature_names = None if self.axis is None else names

    @np.errstate(invalid="ignore")  # an infinite value is reported by `adapt`
    def _moments(self, x: Array) -> Moments:
        if x.ndim == 1 and self.axis is not None:
            raise ValueError(
                f"{self} needs samples in rows and features in columns, but got shape {x.shape}. "
                "For a single feature, pass x[:, None], or make the layer with axis=None. A data "
                "set must give batches."
            )
        self.build((None, *x.shape[1:]))
        checks.input_shape(self, x.shape)
        over, real = self.other_axes(x.shape), ~np.isnan(x)
        count = real.sum(over)
        mean = x.sum(over, np.float64, where=real) / np.maximum(count, 1)
        return count, mean, np.square(x - np.expand_dims(mean, over)).sum(over, where=real)

    def convert_input(self, x: Any) -> Any:
        """Read a data frame by column name, if the layer adapted to one."""
        return super().convert_input(in_order(x, self.feature_names, self))

    def call(self, inputs: Tensor) -> Tensor:
        mean = self.lined_up(self.mean, inputs)
        deviation = ops.maximum(ops.sqrt(self.lined_up(self.variance, inputs)), config.epsilon())
        return inputs * deviation + mean if self.invert else (inputs - mean) / deviation

    def argument(self, name: str) -> Any:
        given = dict(zip(("mean", "variance"), self._given or (), strict=False))
        return given[name] if name in given else super().argument(name)
