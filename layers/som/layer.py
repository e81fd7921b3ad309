"""The SOM layer: its distances, and the three ways to train it."""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from minigrad import ops
from minigrad.common.checks import count, fraction, one_of
from minigrad.common.progress import Progress
from minigrad.common.rows import read_rows
from minigrad.common.settings import setting
from minigrad.engine import Array, Tensor
from minigrad.initializers import RandomUniform
from minigrad.random import SeedGenerator
from minigrad.steps import Stacked, Steps

from ..base import options
from . import plots, settings
from .competition import METRICS, direction, distance, distances, kohonen
from .lattice import NEIGHBORHOODS
from .readings import Map
from .settings import Span
from .training import SCHEDULES, STARTS, batch_step, filled, shrink, some_rows

if TYPE_CHECKING:
    from minigrad.drawing.pages.recorder import Recorder

FAINTEST = 1e-4  # the least influence h for which `steps_` lists a unit as a neighbour


class SOM(Map):
    """A lattice of units that spreads over the data, with neighbours close together.

    Called, it gives the distance to each unit: `(..., features)` to `(..., rows * columns)`.
    Its `kernel` is `(rows, columns, features)`. A NaN, a masked value or pd.NA in the data is a
    missing value.

    Args:
        shape: `(rows, columns)`, or one number for a line of units.
        topology: "rectangular", "hexagonal" or "line".
        distance: "euclidean", "manhattan", "cosine" or "dot". The nearest unit wins.
        neighborhood: How the winner draws other units along: "gaussian", "bubble" or
            "mexican_hat".
        sigma: The first radius of the neighbourhood, or `(first, last)`. None goes from a third of
            the long side down to a twelfth, or to 1 if that is less.
        learning_rate: The first size of an online update, or `(first, last)`. The last is 0.05
            unless it is given. Batch training has no rate.
        schedule: How those two shrink: "exponential", "linear" or "inverse".
        initializer: Where `fit` starts the units, unless they were trained, set or loaded:
            "pca", "sample" or "random".
        method: "batch" moves all the units once an epoch, and "online" after every row.
        distortion_weight: Each call adds this much of the mean `distortion` to the model's loss,
            so that gradient descent trains the map together with the layers before it.
        seed: The seed for random choices. With None, `mg.random.seed` decides.
        feature_names: The columns of a data frame are put in the order of these names. With None,
            they are taken from the first frame that the map is trained on.
        **kwargs: `name`, `dtype` and `trainable`, as for any layer.

    >>> x = np.array([[0.0], [1.0], [10.0], [11.0]])
    >>> som = layers.SOM((1, 2)).fit(x)
    >>> som.winner(x)[:, 1], round(som.quantization_error(x), 2)
    (array([0, 0, 1, 1]), 0.5)
    """

    expects = ("...", "features")
    supports_masking = takes_nan = True
    mentions = (*Map.mentions, "_placeholder", "history", "steps_")

    shape = setting(settings.shape, fixed_once_built=True)
    topology = setting(settings.topology)
    distance = setting(one_of(*METRICS, any_case=True))
    neighborhood = setting(one_of(*NEIGHBORHOODS, any_case=True))
    sigma = setting(settings.span(settings.amount))
    learning_rate = setting(settings.span(fraction))
    schedule = setting(one_of(*SCHEDULES, any_case=True))
    initializer = setting(settings.initializer)
    method = setting(settings.method)
    distortion_weight = setting(settings.amount)
    seed = options.seed()
    feature_names = setting(settings.names)
    seed_generator: SeedGenerator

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
        feature_names: Sequence[str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.shape, self.topology = shape, topology
        self.distance, self.neighborhood = distance, neighborhood
        self.sigma, self.learning_rate, self.schedule = sigma, learning_rate, schedule
        self.initializer, self.method, self.seed = initializer, method, seed
        self.distortion_weight, self.feature_names = distortion_weight, feature_names
        self.history: dict[str, list[float]] = {}
        self.steps_ = Steps()

    def build(self, input_shape: Any) -> None:
        """Make the kernel. Its small random values stand in until the units are trained or set."""
        small = RandomUniform(seed=int(self.seed_generator.bits(())))
        shape = (*self.shape, self.fix_axis(input_shape))
        self.kernel = self.add_weight(shape, small, name="kernel")
        self._placeholder = self.kernel.numpy()

    def convert_input(self, x: Any) -> Any:
        """Read a data frame by column name, and give NaN for what it or a masked array lacks."""
        if hasattr(x, "iloc") or isinstance(x, np.ma.MaskedArray):
            x = read_rows(x, self.feature_names, self)
        return super().convert_input(x)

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
        sigma = self._radii()[1] if sigma is None else settings.amount(self, "sigma", sigma)
        h = self._influence(ops.argmin(distances, -1), sigma).astype(self.dtype)
        return ops.sum(h * (0.5 * distances**2 if self.distance == "euclidean" else distances), -1)

    def update(
        self, x: Any, learning_rate: float | None = None, sigma: float | None = None
    ) -> None:
        """A Kohonen step for each row, kept in `steps_`. Sigma 0 moves the winner alone."""
        rate = self._rates()[0] if learning_rate is None else learning_rate
        rate = fraction(self, "learning_rate", rate)
        sigma = self._radii()[0] if sigma is None else settings.amount(self, "sigma", sigma)
        rows, units = self.check_data(x, build=True), self.units
        if self._may_learn():
            for row in rows:
                units = self._online_step(row, units, rate, sigma)
            self.kernel.assign(units.reshape(self.kernel.shape))

    def fit(
        self, x: Any, epochs: int | None = None, verbose: Any = "bar", method: str | None = None
    ) -> Self:
        """Train on rows `(n, features)`. `history["loss"]` follows the quantisation error.

        Args:
            x: An array, a memory map, a masked array or a data frame.
            epochs: The number of passes. None is 10 to 40 in batch. Online, it is enough for 50
                updates for each unit, and at least 2,000.
            verbose: "bar" shows a progress bar during a long fit, in a terminal or a notebook.
                1 adds a line at the end, 2 gives that line alone, and 0 is silent.
            method: "batch" or "online", in place of the layer's own `method`.
        """
        for _ in self._training(x, epochs, verbose, method):
            pass
        return self

    def film(self, x: Any, epochs: int | None = None, method: str | None = None) -> Recorder:
        """`fit`, and return a film of the net of units as it spreads over the rows of `x`.

        >>> x = np.random.default_rng(0).random((50, 2))
        >>> layers.SOM((3, 3), initializer="random").film(x, epochs=5).save("som.html").name
        'som.html'
        """
        return plots.film(self, x, self._training(x, epochs, "bar", method))

    def _training(
        self, x: Any, epochs: int | None, verbose: Any, method: str | None
    ) -> Iterator[plots.Stage]:
        """Train, and give the units at the start and after each update."""
        method = settings.method(self, "method", method or self.method)
        x, random = self.check_data(x, build=True), self.seed_generator.numpy()
        neurons, radii, rates = math.prod(self.shape), self._radii(), self._rates()
        if epochs is None and method == "batch":  # more where they are cheap
            epochs = min(max(10, 10**9 // (len(x) * neurons * (x.shape[1] + 50))), 40)
        elif epochs is None:
            epochs = math.ceil(max(2000, 50 * neurons) / len(x))
        epochs = count(self, "epochs", epochs)
        self.history, self.steps_ = {"loss": []}, Steps()
        if not self._may_learn(depth=4):
            yield plots.Stage(self.units)
            return

        units, enough = self.units, max(1000, 4 * neurons)
        sample = filled(x[some_rows(len(x), enough, random)].astype(self.dtype))
        watched = x[some_rows(len(x), 500, random)]  # the rows whose error is reported
        if self._untrained():
            units = STARTS[self.initializer](sample, self.lattice, random).astype(self.dtype)
        length = float(np.linalg.norm(sample, axis=1).mean()) if self.distance == "dot" else None

        def levelled(units: Array) -> Array:
            """All of one length for dot products, or the longest would win every row."""
            return units if length is None else length * direction(units)

        times = np.linspace(0, 1, epochs).tolist() if epochs > 1 else [1.0]
        sigmas = [shrink(self.schedule, radii, t) for t in times]
        sizes = [len(x)] * epochs
        if method == "batch":  # a wide neighbourhood pools many units' rows, so a sample will do
            shares = [(max(radii[1], 0.5) / max(sigma, 0.5)) ** 2 for sigma in sigmas]
            sizes = [min(max(enough, int(share * len(x))), len(x)) for share in shares]

        yield plots.Stage(units)
        with Progress(sum(sizes), self.name, verbose) as progress:  # it counts rows
            for epoch in range(epochs):
                if method == "batch":
                    rows = some_rows(len(x), sizes[epoch], random)
                    influence = functools.partial(self._influence, sigma=sigmas[epoch])
                    units = levelled(units)
                    units = batch_step(x, rows, units, self.distance, influence, progress.update)
                    self.steps_.record(epoch=epoch + 1, sigma=sigmas[epoch], rows=len(rows))
                    yield plots.Stage(levelled(units), "Epoch", epoch + 1, epochs, sigmas[epoch])
                else:
                    for step, i in enumerate(random.permutation(len(x)), epoch * len(x)):
                        t = step / max(epochs * len(x) - 1, 1)
                        rate, sigma = (shrink(self.schedule, ends, t) for ends in (rates, radii))
                        units = self._online_step(x[i], levelled(units), rate, sigma)
                        progress.update()
                        yield plots.Stage(units, "Step", step + 1, epochs * len(x), sigma)
                self.kernel.assign(levelled(units).reshape(self.kernel.shape))
                self.history["loss"].append(error := self.quantization_error(watched))
                progress.update(0, {"loss": error})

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
        h = self._influence(j, sigma)
        moved = kohonen(units, x, (rate * h[:, None]).astype(self.dtype))
        winner = divmod(int(j), self.shape[1])
        step = {"x": x, "distances": gaps, "winner": winner, "rate": rate, "sigma": sigma}
        neighbours = {} if self.steps_.full else self._neighbours(h, units, moved)
        self.steps_.record(**step, w=moved[j], **neighbours)
        return moved

    def _neighbours(self, h: Array, before: Array, after: Array) -> dict[str, Array]:
        """The columns of `steps_` that have a line for each unit that the winner draws along."""
        near = np.flatnonzero(abs(h) >= FAINTEST)
        columns = {
            "neighbours": np.column_stack(np.divmod(near, self.shape[1])),
            "h": h[near],
            "change": after[near] - before[near],
            "moved": after[near],
        }
        return {name: values.view(Stacked) for name, values in columns.items()}

    def _untrained(self) -> bool:
        return np.array_equal(self.kernel.numpy(), self._placeholder)

    def _influence(self, winners: Any, sigma: float) -> Any:
        return self.lattice.influence(winners, sigma, self.neighborhood)

    def _radii(self) -> tuple[float, float]:
        return settings.ends(self.sigma, max(self.shape) / 3, min(max(self.shape) / 12, 1.0))

    def _rates(self) -> tuple[float, float]:
        return settings.ends(self.learning_rate, 0.5, 0.05)

    def _may_learn(self, depth: int = 3) -> bool:
        """Warn the caller who is `depth` calls up, if the map is frozen."""
        if not self.trainable:
            warnings.warn(f"{self} learns nothing, since trainable is False.", stacklevel=depth)
        return self.trainable
