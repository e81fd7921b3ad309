"""The values that weights start from. An initializer is called with a shape and gives an array."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from minigrad import config, random
from minigrad.common.configurable import Configurable
from minigrad.common.lookup import lookup
from minigrad.engine import Array, untraced

Shape = tuple[int, ...]


class Initializer(Configurable):
    """The base class. With a `seed`, every call gives the same values.

    >>> mg.initializers.get("ones")((2,))
    array([1., 1.], dtype=float32)
    """

    def __call__(self, shape: Sequence[int], dtype: DTypeLike | None = None) -> Array:
        return np.asarray(self.values(tuple(shape)), dtype or config.floatx())

    def values(self, shape: Shape) -> Array:
        raise NotImplementedError(f"{type(self).__name__} needs a `__call__(shape, dtype)`.")


class Zeros(Initializer):
    def values(self, shape: Shape) -> Array:
        return np.zeros(shape)


class Ones(Initializer):
    def values(self, shape: Shape) -> Array:
        return np.ones(shape)


class Constant(Initializer):
    """One number everywhere, or a whole array such as pretrained embeddings."""

    def __init__(self, value: Any = 0.0) -> None:
        self.value = value

    def values(self, shape: Shape) -> Array:
        return np.full(shape, self.value)


class Identity(Initializer):
    def __init__(self, gain: float = 1.0) -> None:
        self.gain = gain

    def values(self, shape: Shape) -> Array:
        if len(shape) != 2:
            raise ValueError(f"The Identity initializer makes matrices, but got shape {shape}.")
        return self.gain * np.eye(shape[0], shape[1])


def _generator(seed: random.Seed) -> np.random.Generator:
    with untraced():
        return random.stream(seed).numpy()


def _truncated_normal(seed: random.Seed, shape: Shape) -> Array:
    """Standard normal numbers, those beyond two deviations drawn again."""
    generator = _generator(seed)
    values = generator.standard_normal(shape)
    while (outside := np.abs(values) > 2).any():
        values[outside] = generator.standard_normal(outside.sum())
    return values


class RandomUniform(Initializer):
    def __init__(self, minval: float = -0.05, maxval: float = 0.05, seed: random.Seed = None):
        self.minval, self.maxval, self.seed = minval, maxval, seed

    def values(self, shape: Shape) -> Array:
        return _generator(self.seed).uniform(self.minval, self.maxval, shape)


class RandomNormal(Initializer):
    def __init__(self, mean: float = 0.0, stddev: float = 0.05, seed: random.Seed = None):
        self.mean, self.stddev, self.seed = mean, stddev, seed

    def values(self, shape: Shape) -> Array:
        return _generator(self.seed).normal(self.mean, self.stddev, shape)


class TruncatedNormal(RandomNormal):
    """Normal, with nothing beyond two deviations."""

    def values(self, shape: Shape) -> Array:
        return self.mean + self.stddev * _truncated_normal(self.seed, shape)


class Orthogonal(Initializer):
    """A random matrix with orthonormal rows or columns: repeated products keep their size."""

    def __init__(self, gain: float = 1.0, seed: random.Seed = None) -> None:
        self.gain, self.seed = gain, seed

    def values(self, shape: Shape) -> Array:
        if len(shape) < 2:
            raise ValueError(f"The Orthogonal initializer makes matrices, but got shape {shape}.")
        rows, columns = math.prod(shape[:-1]), shape[-1]
        tall = _generator(self.seed).standard_normal((max(rows, columns), min(rows, columns)))
        q, r = np.linalg.qr(tall)
        q *= np.sign(np.diag(r))  # so that every orthogonal matrix is as likely as any other
        return np.reshape(self.gain * (q.T if rows < columns else q), shape)


class VarianceScaling(Initializer):
    """Random values of variance `scale / fan`, which keeps signals the same size across layers.

    The fan is the number of a unit's inputs ("fan_in"), its outputs ("fan_out"), or their mean.
    """

    def __init__(
        self,
        scale: float = 1.0,
        mode: str = "fan_in",
        distribution: str = "truncated_normal",
        seed: random.Seed = None,
        input_axes: Sequence[int] | None = None,
        output_axes: Sequence[int] | None = None,
    ) -> None:
        modes = ("fan_in", "fan_out", "fan_avg")
        distributions = ("truncated_normal", "normal", "untruncated_normal", "uniform")
        if scale <= 0 or mode not in modes or distribution not in distributions:
            raise ValueError(
                f"VarianceScaling takes a positive scale, a mode from {modes} and a distribution "
                f"from {distributions}, but got {scale!r}, {mode!r} and {distribution!r}."
            )
        self.scale, self.mode, self.distribution, self.seed = scale, mode, distribution, seed
        self.input_axes, self.output_axes = input_axes, output_axes

    def fans(self, shape: Shape) -> tuple[int, int]:
        """A kernel is `(*window, in, out)`, unless its input and output axes were given."""
        if self.input_axes is not None and self.output_axes is not None:
            inputs = math.prod(shape[i] for i in self.input_axes)
            outputs = math.prod(shape[i] for i in self.output_axes)
        elif len(shape) >= 2:
            inputs, outputs = shape[-2:]
        else:
            return math.prod(shape), math.prod(shape)
        window = math.prod(shape) // max(1, inputs * outputs)
        return inputs * window, outputs * window

    def values(self, shape: Shape) -> Array:
        fan_in, fan_out = self.fans(shape)
        fan = {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}[self.mode]
        deviation = math.sqrt(self.scale / max(1, fan))
        if self.distribution == "uniform":
            return deviation * math.sqrt(3) * _generator(self.seed).uniform(-1, 1, shape)
        if self.distribution == "untruncated_normal":
            return deviation * _generator(self.seed).standard_normal(shape)
        return deviation / 0.87962566 * _truncated_normal(self.seed, shape)  # cutting narrows it

    def get_config(self) -> dict[str, Any]:
        arguments = super().get_config().items()
        return {key: value for key, value in arguments if value is not None or key == "seed"}


class _Recipe(VarianceScaling):
    """VarianceScaling with a published scale, mode and distribution."""

    recipe: tuple[float, str, str]

    def __init__(
        self,
        seed: random.Seed = None,
        input_axes: Sequence[int] | None = None,
        output_axes: Sequence[int] | None = None,
    ) -> None:
        super().__init__(*self.recipe, seed, input_axes, output_axes)


class GlorotUniform(_Recipe):
    recipe = 1.0, "fan_avg", "uniform"


class GlorotNormal(_Recipe):
    recipe = 1.0, "fan_avg", "truncated_normal"


class HeUniform(_Recipe):
    recipe = 2.0, "fan_in", "uniform"


class HeNormal(_Recipe):
    recipe = 2.0, "fan_in", "truncated_normal"


class LecunUniform(_Recipe):
    recipe = 1.0, "fan_in", "uniform"


class LecunNormal(_Recipe):
    recipe = 1.0, "fan_in", "truncated_normal"


# fmt: off
BY_NAME: dict[str, type[Initializer]] = {
    "zeros": Zeros, "zero": Zeros, "ones": Ones, "one": Ones, "constant": Constant,
    "identity": Identity, "orthogonal": Orthogonal, "variance_scaling": VarianceScaling,
    "random_uniform": RandomUniform, "uniform": RandomUniform,
    "random_normal": RandomNormal, "normal": RandomNormal, "truncated_normal": TruncatedNormal,
    "glorot_uniform": GlorotUniform, "glorot_normal": GlorotNormal,
    "he_uniform": HeUniform, "he_normal": HeNormal,
    "lecun_uniform": LecunUniform, "lecun_normal": LecunNormal,
}
# fmt: on
globals().update(BY_NAME)  # Keras also spells HeNormal() as he_normal()


def get(identifier: Any) -> Callable[..., Any]:
    """The initializer for a name or a class; an initializer or function itself."""
    if isinstance(identifier, type) and issubclass(identifier, Initializer):
        identifier = identifier()
    found: Callable[..., Any] = lookup(identifier, "initializer", BY_NAME)
    return found
