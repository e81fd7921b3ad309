"""The SOM layer: its distances, and the three ways to train it."""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from minigrad import ops
from minigrad.common.progress import Progress
from minigrad.engine import Array, Tensor
from minigrad.initializers import RandomUniform
from minigrad.random import SeedGenerator
from minigrad.steps import Steps

from ..base import checks
from .competition import METRICS, direction, distance, distances, kohonen
from .lattice import NEIGHBORHOODS, TOPOLOGIES, Lattice
from .readings import Map
from .training import SCHEDULES, STARTS, batch_step, filled, shrink, some_rows

Span = float | tuple[float, float] | None  # a first value, or a first and a last


class SOM(Map):
    """A lattice of units that spreads over the data, with neighbours close together.

    Called, it gives the distance to each unit: `(..., features)` to `(..., rows * columns)`.
    Its `kernel` is `(rows, columns, features)`. A NaN in the data is a missing value.

    >>> x = np.array([[0.0], [1.0], [10.0], [11.0]])
    >>> som = layers.SOM((1, 2)).fit(x)
    >>> som.winner(x)[:, 1], round(som.quantization_error(x), 2)
    (array([0, 0, 1, 1]), 0.5)

    `sigma` is the radius of the neighbourhood, and `learning_rate` the size of an online update;
    both shrink by `schedule`. With a `distortion_weight`, each call adds that much of the mean
    `distortion` to the model's loss, so that gradient descent trains the map with its encoder.
    """

    expects = ("...", "features")
    supports_masking = takes_nan = True
    mentions = (*Map.mentions, "_placeholder", "history", "steps_")

    def __init__(
        self,
        shape: int | tuple[int, int],
        topology: str = "rectangular",
        distance: str = "euclidean",
        neighborhood: str = "gaussian",
        sigma: Span = None,
        learning_rate: Span = 0.5,
        schedule: str = "exponential",
        initializer: str = "pca",
        method: str = "batch",
        distortion_weight: float = 0.0,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        sides = shape if isinstance(shape, (tuple, list)) else (shape,)
        rows, columns = checks.sizes(self, "shape", (1, *sides) if len(sides) == 1 else sides, 2)
        self.shape = rows, columns
        self.topology = checks.choice(self, "topology", topology, TOPOLOGIES)
        if self.topology == "line" and min(self.shape) > 1:
            raise ValueError(f"{self} is a line, so its shape is one number, not {shape}.")
        self.lattice = Lattice(self.shape, self.topology)
        self.distance = checks.choice(self, "distance", distance, METRICS)
        self.neighborhood = checks.choice(self, "neighborhood", neighborhood, NEIGHBORHOODS)
        self.schedule = checks.choice(self, "schedule", schedule, SCHEDULES)
        self.initializer = checks.choice(self, "initializer", initializer, STARTS)
        self.method = checks.choice(self, "method", method, ("batch", "online"))
        self.sigma, self.learning_rate = sigma, learning_rate
        self._radii(), self._rates()  # which checks them
        self.distortion_weight = self._amount("distortion_weight", distortion_weight)
        self.seed, self.seed_generator = seed, SeedGenerator(seed)
        self.history: dict[str, list[float]] = {}
        self.steps_ = Steps()

    def build(self, input_shape: Any) -> None:
        small = RandomUniform(seed=int(self.seed_generator.bits(())))
        shape = (*self.shape, self.fix_axis(input_shape))
        self.kernel = self.add_weight(shape, small, name="kernel")
        self._placeholder = self.kernel.numpy()  # `fit` replaces these, but no others

    def call(self, inputs: Tensor) -> Tensor:
        features, count = inputs.shape[-1], math.prod(self.shape)
        rows, units = inputs.reshape(-1, features), self.kernel.reshape(count, features)
        table = distances(rows, units, self.distance)
        if self.distortion_weight:
            self.add_loss(self.distortion_weight * self.distortion(table).mean())
        return table.reshape(*inputs.shape[:-1], count).named("distances")  # type: ignore[no-any-return]

    def distortion(self, distances: Tensor, sigma: float | None = None) -> Tensor:
        """The loss whose gradient is Kohonen's rule: ½ Σ h(winner, unit) · distance², for each row.

        It takes this layer's output. Other distances than the Euclidean are not squared.
        """
        self.watch()
        sigma = self._radii()[1] if sigma is None else self._amount("sigma", sigma)
        table = self._influence(np.arange(distances.shape[-1]), sigma).astype(self.dtype)
        h = ops.take(table, ops.argmin(distances, -1), 0)
        return (h * (0.5 * distances**2 if self.distance == "euclidean" else distances)).sum(-1)

    def update(
        self, x: Any, learning_rate: float | None = None, sigma: float | None = None
    ) -> None:
        """A Kohonen step for each row, kept in `steps_`. Sigma 0 moves the winner alone."""
        rate = self._rates()[0] if learning_rate is None else learning_rate
        rate = self._amount("learning_rate", rate)
        sigma = self._radii()[0] if sigma is None else self._amount("sigma", sigma)
        rows, units = self.check_data(x, build=True), self.units
        if self._may_learn():
            for row in rows:
                units = self._online_step(row, units, rate, sigma)
            self.kernel.assign(units.reshape(self.kernel.shape))

    def fit(
        self, x: Any, epochs: int | None = None, verbose: Any = 0, method: str | None = None
    ) -> Self:
        """Train on rows `(n, features)`. `history["loss"]` follows the quantisation error.

        The units start by `initializer`, unless they have been trained or set before.
        """
        method = checks.choice(self, "method", method or self.method, ("batch", "online"))
        x, random = self.check_data(x, build=True), self.seed_generator.numpy()
        count, radii, rates = math.prod(self.shape), self._radii(), self._rates()
        if epochs is None and method == "batch":  # more where they are cheap
            epochs = min(max(10, 10**9 // (len(x) * count * (x.shape[1] + 50))), 40)
        elif epochs is None:
            epochs = math.ceil(max(2000, 50 * count) / len(x))
        epochs = checks.count(self, "epochs", epochs)
        self.history, self.steps_ = {"loss": []}, Steps()
        if not self._may_learn():
            return self

        units, enough = self.units, max(1000, 4 * count)
        sample = filled(x[some_rows(len(x), enough, random)].astype(self.dtype))
        watched = x[some_rows(len(x), 500, random)]  # the rows whose error is reported
        if np.array_equal(self.kernel.numpy(), self._placeholder):
            units = STARTS[self.initializer](sample, self.lattice, random).astype(self.dtype)
        length = float(np.linalg.norm(sample, axis=1).mean()) if self.distance == "dot" else None

        def level(units: Array) -> Array:  # by dot products, the longest unit would win every row
            return units if length is None else length * direction(units)

        with Progress(epochs, self.name, verbose) as progress:
            for epoch in range(epochs):
                if method == "batch":
                    sigma = shrink(self.schedule, radii, epoch / (epochs - 1) if epochs > 1 else 1)
                    # A wide neighbourhood pools many units' rows, so a sample of them will do.
                    share = (max(radii[1], 0.5) / max(sigma, 0.5)) ** 2
                    rows = some_rows(len(x), max(enough, share * len(x)), random)
                    influence = functools.partial(self._influence, sigma=sigma)
                    units = batch_step(x, rows, level(units), self.distance, influence)
                    self.steps_.record(epoch=epoch + 1, sigma=sigma, rows=len(rows))
                else:
                    for step, i in enumerate(random.permutation(len(x)), epoch * len(x)):
                        t = step / max(epochs * len(x) - 1, 1)
                        rate, sigma = (shrink(self.schedule, ends, t) for ends in (rates, radii))
                        units = self._online_step(x[i], level(units), rate, sigma)
                self.kernel.assign(level(units).reshape(self.kernel.shape))
                self.history["loss"].append(error := self.quantization_error(watched))
                progress.update(1, {"loss": error})
        return self

    @property
    def unsupervised_fit(self) -> Callable[..., dict[str, list[float]]]:
        """What a model that ends in this layer calls, when its `fit` has no targets and no loss."""
        if self.distortion_weight:
            raise AttributeError(f"{self} adds a loss of its own, so it is trained by gradient.")
        return lambda features, epochs=None, verbose=0: self.fit(features, epochs, verbose).history

    def _online_step(self, x: Array, units: Array, rate: float, sigma: float) -> Array:
        x = x.astype(self.dtype)
        gaps = distance(x, units, self.distance)
        j = gaps.argmin()
        units = kohonen(units, x, (rate * self._influence(j, sigma)[:, None]).astype(self.dtype))
        position = divmod(int(j), self.shape[1])
        self.steps_.record(x=x, distances=gaps, winner=position, rate=rate, sigma=sigma, w=units[j])
        return units

    def _influence(self, winners: Array, sigma: float) -> Array:
        return self.lattice.influence(winners, sigma, self.neighborhood)

    def _radii(self) -> tuple[float, float]:
        """By default from a third of the long side down to a twelfth, or to 1 if that is less."""
        return self._span("sigma", max(self.shape) / 3, min(max(self.shape) / 12, 1.0))

    def _rates(self) -> tuple[float, float]:
        return self._span("learning_rate", 0.5, 0.05)

    def _span(self, name: str, first: float, last: float) -> tuple[float, float]:
        given = getattr(self, name)
        if isinstance(given, (tuple, list)) and len(given) == 2:
            return self._amount(name, given[0]), self._amount(name, given[1])
        first = first if given is None else self._amount(name, given)
        return first, min(first, last)

    def _amount(self, name: str, value: Any) -> float:
        return checks.amount(self, name, value, 1 if name == "learning_rate" else 1e9)

    def _may_learn(self) -> bool:
        if not self.trainable:
            warnings.warn(f"{self} learns nothing, since trainable is False.", stacklevel=3)
        return self.trainable
