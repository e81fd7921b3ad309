"""The values that weights start from. An initializer is called with a shape and gives an array."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from minigrad import config, random, saving
from minigrad.common.checks import one_of, positive
from minigrad.common.configurable import Configurable
from minigrad.common.lookup import lookup
from minigrad.common.settings import setting
from minigrad.engine import Array, untraced
from minigrad.saving import serialize as serialize

Shape = tuple[int, ...]


class Initializer(Configurable):
    """The base class. A subclass writes `values(shape)`, or `__call__(shape, dtype)` as in Keras.

    >>> mg.initializers.get("ones")((2,))
    array([1., 1.], dtype=float32)
    """

    def __call__(self, shape: Sequence[int], dtype: DTypeLike | None = None) -> Array:
        return np.asarray(self.values(tuple(shape)), dtype or config.floatx())

    def values(self, shape: Shape) -> Array:
        """An array of this shape."""
        raise NotImplementedError(f"{type(self).__name__} needs a `__call__(shape, dtype)`.")


class Zeros(Initializer):
    """Every value is 0.

    >>> mg.initializers.Zeros()((2,)).tolist()
    [0.0, 0.0]
    """

    def values(self, shape: Shape) -> Array:
        return np.zeros(shape)


class Ones(Initializer):
    """Every value is 1.

    >>> mg.initializers.Ones()((2,)).tolist()
    [1.0, 1.0]
    """

    def values(self, shape: Shape) -> Array:
        return np.ones(shape)


class Constant(Initializer):
    """Values that you choose.

    Args:
        value: One number for all, or a whole array such as pretrained embeddings.

    >>> mg.initializers.Constant(3)((2,)).tolist()
    [3.0, 3.0]
    """

    def __init__(self, value: Any = 0.0) -> None:
        self.value = value

    def values(self, shape: Shape) -> Array:
        return np.full(shape, self.value)


class Identity(Initializer):
    """A matrix with `gain` on its diagonal and 0 elsewhere.

    Args:
        gain: The number on the diagonal.

    >>> mg.initializers.Identity()((2, 2)).tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """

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
    """Random values, spread evenly over a range.

    Args:
        minval: The lower end.
        maxval: The upper end.
        seed: With a number, every call gives the same values.

    >>> bool(mg.initializers.RandomUniform(1, 2)((100,)).min() >= 1)
    True
    """

    def __init__(self, minval: float = -0.05, maxval: float = 0.05, seed: random.Seed = None):
        self.minval, self.maxval, self.seed = minval, maxval, seed

    def values(self, shape: Shape) -> Array:
        return _generator(self.seed).uniform(self.minval, self.maxval, shape)


class RandomNormal(Initializer):
    """Random values from a normal distribution.

    Args:
        mean: The centre.
        stddev: The standard deviation.
        seed: With a number, every call gives the same values.

    >>> mg.initializers.RandomNormal(stddev=0.1)((3, 4)).shape
    (3, 4)
    """

    def __init__(self, mean: float = 0.0, stddev: float = 0.05, seed: random.Seed = None):
        self.mean, self.stddev, self.seed = mean, stddev, seed

    def values(self, shape: Shape) -> Array:
        return _generator(self.seed).normal(self.mean, self.stddev, shape)


class TruncatedNormal(RandomNormal):
    """Random values from a normal distribution, with none beyond two deviations.

    Args:
        mean: The centre.
        stddev: The standard deviation, before the cut.
        seed: With a number, every call gives the same values.

    >>> bool(mg.initializers.TruncatedNormal(stddev=1)((100,)).max() <= 2)
    True
    """

    def values(self, shape: Shape) -> Array:
        return self.mean + self.stddev * _truncated_normal(self.seed, shape)


class Orthogonal(Initializer):
    """A random matrix with orthonormal rows or columns: repeated products keep their size.

    Args:
        gain: A factor for the whole matrix.
        seed: With a number, every call gives the same values.

    >>> U = mg.initializers.Orthogonal()((3, 3))
    >>> np.allclose(U @ U.T, np.eye(3), atol=1e-6)
    True
    """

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

    A unit's fan-in is its number of inputs, and its fan-out its number of outputs.

    Args:
        scale: A positive factor for the variance.
        mode: Which fan counts: "fan_in", "fan_out", or "fan_avg" for their mean.
        distribution: "uniform", "truncated_normal" (also called "normal") or "untruncated_normal".
        seed: With a number, every call gives the same values.
        input_axes: The kernel's axes that count as inputs; by default the last but one.
        output_axes: The kernel's axes that count as outputs; by default the last.

    >>> mg.initializers.VarianceScaling().fans((3, 3, 8, 16))  # of a convolution's kernel
    (72, 144)
    """

    saved_if_set = ("input_axes", "output_axes")
    scale: float = setting(positive)
    mode = setting(one_of("fan_in", "fan_out", "fan_avg"))
    distribution = setting(one_of("truncated_normal", "normal", "untruncated_normal", "uniform"))

    def __init__(
        self,
        scale: float = 1.0,
        mode: str = "fan_in",
        distribution: str = "truncated_normal",
        seed: random.Seed = None,
        input_axes: Sequence[int] | None = None,
        output_axes: Sequence[int] | None = None,
    ) -> None:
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


class _Published(VarianceScaling):
    """VarianceScaling with a published scale, mode and distribution."""

    choices: tuple[float, str, str]
    scale, mode, distribution = setting(fixed=True), setting(fixed=True), setting(fixed=True)

    def __init__(
        self,
        seed: random.Seed = None,
        input_axes: Sequence[int] | None = None,
        output_axes: Sequence[int] | None = None,
    ) -> None:
        super().__init__(*self.choices, seed, input_axes, output_axes)


class GlorotUniform(_Published):
    """Uniform values of variance `2 / (fan_in + fan_out)`. It suits tanh and sigmoid units.

    Args:
        seed: With a number, every call gives the same values.
        input_axes: The kernel's axes that count as inputs; by default the last but one.
        output_axes: The kernel's axes that count as outputs; by default the last.

    >>> mg.initializers.GlorotUniform()((3, 4)).shape
    (3, 4)
    """

    choices = 1.0, "fan_avg", "uniform"


class GlorotNormal(_Published):
    """Truncated normal values of variance `2 / (fan_in + fan_out)`. It suits tanh units.

    Args:
        seed: With a number, every call gives the same values.
        input_axes: The kernel's axes that count as inputs; by default the last but one.
        output_axes: The kernel's axes that count as outputs; by default the last.

    >>> mg.initializers.GlorotNormal()((3, 4)).shape
    (3, 4)
    """

    choices = 1.0, "fan_avg", "truncated_normal"


class HeUniform(_Published):
    """Uniform values of variance `2 / fan_in`. It suits ReLU units.

    Args:
        seed: With a number, every call gives the same values.
        input_axes: The kernel's axes that count as inputs; by default the last but one.
        output_axes: The kernel's axes that count as outputs; by default the last.

    >>> mg.initializers.HeUniform()((3, 4)).shape
    (3, 4)
    """

    choices = 2.0, "fan_in", "uniform"


class HeNormal(_Published):
    """Truncated normal values of variance `2 / fan_in`. It suits ReLU units.

    Args:
        seed: With a number, every call gives the same values.
        input_axes: The kernel's axes that count as inputs; by default the last but one.
        output_axes: The kernel's axes that count as outputs; by default the last.

    >>> mg.initializers.HeNormal()((3, 4)).shape
    (3, 4)
    """

    choices = 2.0, "fan_in", "truncated_normal"


class LecunUniform(_Published):
    """Uniform values of variance `1 / fan_in`. It suits SELU units.

    Args:
        seed: With a number, every call gives the same values.
        input_axes: The kernel's axes that count as inputs; by default the last but one.
        output_axes: The kernel's axes that count as outputs; by default the last.

    >>> mg.initializers.LecunUniform()((3, 4)).shape
    (3, 4)
    """

    choices = 1.0, "fan_in", "uniform"


class LecunNormal(_Published):
    """Truncated normal values of variance `1 / fan_in`. It suits SELU units.

    Args:
        seed: With a number, every call gives the same values.
        input_axes: The kernel's axes that count as inputs; by default the last but one.
        output_axes: The kernel's axes that count as outputs; by default the last.

    >>> mg.initializers.LecunNormal()((3, 4)).shape
    (3, 4)
    """

    choices = 1.0, "fan_in", "truncated_normal"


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
    if isinstance(identifier, dict):  # from `serialize`
        identifier = saving.deserialize(identifier)
    if isinstance(identifier, type) and issubclass(identifier, Initializer):
        identifier = identifier()
    found: Callable[..., Any] = lookup(identifier, "initializer", BY_NAME)
    return found


deserialize = saving.deserializer(get)
