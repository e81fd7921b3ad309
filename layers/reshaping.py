"""Layers that rearrange, repeat, pad or crop their input. None of them touches the batch axis."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from minigrad import ops
from minigrad.common.checks import count, one_of
from minigrad.common.settings import setting
from minigrad.engine import Tensor
from minigrad.ops.image import INTERPOLATIONS

from .base import checks, options
from .base.layer import Layer
from .base.repeated import compiled_if_repeated
from .convolution import IMAGE, SEQUENCE


class Flatten(Layer):
    """Put each sample's values in one row: `(batch, ...)` to `(batch, features)`.

    Args:
        data_format: Only "channels_last" is supported, which None also means.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.Flatten()(np.ones((5, 2, 3))).shape
    (5, 6)
    """

    expects = ("batch", "...")

    def __init__(self, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(data_format=data_format, **kwargs)

    def call(self, inputs: Tensor) -> Tensor:
        return ops.reshape(inputs, (len(inputs), math.prod(inputs.shape[1:])))


class Reshape(Layer):
    """Give each sample another shape: `(batch, ...)` to `(batch, *target_shape)`.

    Args:
        target_shape: The new shape, without the batch. One size may be -1: whatever is left.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.Reshape((2, -1))(np.ones((5, 6))).shape
    (5, 2, 3)
    """

    expects = ("batch", "...")
    target_shape = setting(checks.shape_with(-1))

    def __init__(self, target_shape: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.target_shape = target_shape

    def call(self, inputs: Tensor) -> Tensor:
        size = math.prod(inputs.shape[1:])
        rest = size // max(1, abs(math.prod(self.target_shape)))
        shape = [rest if n == -1 else n for n in self.target_shape]
        if math.prod(shape) != size or self.target_shape.count(-1) > 1:
            raise ValueError(
                f"{self} cannot give the shape {self.target_shape} to samples of shape "
                f"{inputs.shape[1:]}, which have {size} values. The target leaves the batch out."
            )
        return ops.reshape(inputs, (len(inputs), *shape))


def _permutation(layer: Layer, name: str, value: Any) -> Any:
    dims = checks.shape(layer, name, value)
    if set(dims) != set(range(1, len(dims) + 1)):
        raise ValueError(f"Permute needs the axes from 1 to {len(dims)}, but got {value}.")
    layer.expects = ("batch", *[f"axis {i}" for i in sorted(dims)])
    return dims


class Permute(Layer):
    """Reorder the axes of each sample.

    Args:
        dims: The new order of the axes, which count from 1. `(2, 1)` swaps steps and features.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.Permute((2, 1))(np.ones((5, 2, 3))).shape
    (5, 3, 2)
    """

    dims = setting(_permutation)

    def __init__(self, dims: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.dims = dims

    def call(self, inputs: Tensor) -> Tensor:
        return inputs.transpose((0, *self.dims))


class RepeatVector(Layer):
    """`(batch, features)` to `(batch, n, features)`: the same input for each step of a decoder.

    Args:
        n: The number of steps.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.RepeatVector(4)(np.ones((5, 3))).shape
    (5, 4, 3)
    """

    expects = ("batch", "features")
    n = setting(count)

    def __init__(self, n: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.n = n

    def call(self, inputs: Tensor) -> Tensor:
        return ops.broadcast_to(inputs[:, None], (len(inputs), self.n, inputs.shape[1]))


def _both_ends(layer: Layer, name: str, value: Any) -> Any:
    return checks.sizes(2, least=0)(layer, name, value)


def _four_sides(layer: Layer, name: str, value: Any) -> tuple[tuple[int, ...], ...]:
    is_pair = isinstance(value, (tuple, list)) and len(value) == 2
    return tuple(_both_ends(layer, name, ends) for ends in (value if is_pair else (value, value)))


class ZeroPadding1D(Layer):
    """Add steps of zeros at both ends of `(batch, steps, channels)`.

    Args:
        padding: How many: one number for both ends, or `(before, after)`.
        data_format: Only "channels_last" is supported, which None also means.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.ZeroPadding1D((1, 2))(np.ones((5, 4, 3))).shape
    (5, 7, 3)
    """

    expects = SEQUENCE
    padding = setting(_both_ends)

    def __init__(self, padding: Any = 1, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(data_format=data_format, **kwargs)
        self.padding = padding

    def call(self, inputs: Tensor) -> Tensor:
        return ops.pad(inputs, [(0, 0), self.padding, (0, 0)])


class ZeroPadding2D(Layer):
    """Add a border of zeros around `(batch, height, width, channels)`.

    Args:
        padding: Its width: one number, `(rows, columns)`, or `((top, bottom), (left, right))`.
        data_format: Only "channels_last" is supported, which None also means.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.ZeroPadding2D(2)(np.ones((1, 28, 28, 1))).shape
    (1, 32, 32, 1)
    """

    expects = IMAGE
    padding = setting(_four_sides)

    def __init__(
        self, padding: Any = (1, 1), data_format: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(data_format=data_format, **kwargs)
        self.padding = padding

    def call(self, inputs: Tensor) -> Tensor:
        return ops.pad(inputs, [(0, 0), *self.padding, (0, 0)])


def _cropped(layer: Layer, x: Tensor, cropping: Sequence[Sequence[int]]) -> Tensor:
    kept = [slice(a, n - b) for n, (a, b) in zip(x.shape[1:-1], cropping, strict=True)]
    if any(part.start >= part.stop for part in kept):
        raise ValueError(f"{layer} would crop all of an input of shape {x.shape}. Crop less.")
    return x[:, *kept]


class Cropping1D(Layer):
    """Remove steps from both ends of `(batch, steps, channels)`.

    Args:
        cropping: How many: one number for both ends, or `(before, after)`.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.Cropping1D((1, 2))(np.ones((5, 7, 3))).shape
    (5, 4, 3)
    """

    expects = SEQUENCE
    cropping = setting(_both_ends)

    def __init__(self, cropping: Any = (1, 1), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cropping = cropping

    def call(self, inputs: Tensor) -> Tensor:
        return _cropped(self, inputs, [self.cropping])


class Cropping2D(Layer):
    """Remove a border from `(batch, height, width, channels)`.

    Args:
        cropping: Its width: one number, `(rows, columns)`, or `((top, bottom), (left, right))`.
        data_format: Only "channels_last" is supported, which None also means.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.Cropping2D(2)(np.ones((1, 32, 32, 1))).shape
    (1, 28, 28, 1)
    """

    expects = IMAGE
    cropping = setting(_four_sides)

    def __init__(
        self, cropping: Any = ((0, 0), (0, 0)), data_format: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(data_format=data_format, **kwargs)
        self.cropping = cropping

    def call(self, inputs: Tensor) -> Tensor:
        return _cropped(self, inputs, self.cropping)


class UpSampling1D(Layer):
    """Repeat each step: `(batch, steps, channels)` to `(batch, size * steps, channels)`.

    Args:
        size: How many times each step appears.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.UpSampling1D()([[[1], [2]]]).numpy().ravel()
    array([1., 1., 2., 2.], dtype=float32)
    """

    expects = SEQUENCE
    size = setting(lambda layer, name, value: options.window_sizes(layer, name, value)[0])

    def __init__(self, size: int = 2, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.size = size

    def call(self, inputs: Tensor) -> Tensor:
        return ops.repeat(inputs, self.size, 1)


class UpSampling2D(Layer):
    """Enlarge `(batch, height, width, channels)`, by making a block of each pixel.

    Args:
        size: The block's size: one number, or `(rows, columns)`.
        data_format: Only "channels_last" is supported, which None also means.
        interpolation: "nearest" repeats the pixel. "bilinear", "bicubic", "lanczos3" and "lanczos5"
            blend it with its neighbours.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.UpSampling2D((2, 3))(np.ones((1, 4, 4, 1))).shape
    (1, 8, 12, 1)
    """

    expects = IMAGE
    size = setting(options.window_sizes)
    interpolation = setting(one_of(*INTERPOLATIONS, any_case=True))

    def __init__(
        self,
        size: Any = (2, 2),
        data_format: str | None = None,
        interpolation: str = "nearest",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.keep_arguments(locals())

    @compiled_if_repeated
    def call(self, inputs: Tensor) -> Tensor:
        down, across = self.size
        if self.interpolation == "nearest":
            return ops.repeat(ops.repeat(inputs, down, 1), across, 2)
        size = (inputs.shape[1] * down, inputs.shape[2] * across)
        return ops.image.resize(inputs, size, self.interpolation)
