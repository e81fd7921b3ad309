"""Layers that rearrange, repeat or pad their input. None of them touches the batch axis."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from minigrad import ops
from minigrad.engine import Tensor, tree

from .base import checks
from .base.layer import Layer
from .convolution import IMAGE, SEQUENCE


class Flatten(Layer):
    """`(batch, ...)` to `(batch, features)`."""

    expects = ("batch", "...")

    def call(self, inputs: Tensor) -> Tensor:
        return ops.reshape(inputs, (len(inputs), math.prod(inputs.shape[1:])))


class Reshape(Layer):
    """Give each sample the `target_shape`, in which one size may be -1: whatever is left.

    >>> layers.Reshape((2, -1))(np.ones((5, 6))).shape
    (5, 2, 3)
    """

    expects = ("batch", "...")

    def __init__(self, target_shape: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.target_shape = checks.shape(self, "target_shape", target_shape, unknown=-1)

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


class Permute(Layer):
    """Reorder the axes, which count from 1: `Permute((2, 1))` swaps steps and features."""

    def __init__(self, dims: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.dims = checks.shape(self, "dims", dims)
        if set(self.dims) != set(range(1, len(self.dims) + 1)):
            raise ValueError(f"Permute needs the axes from 1 to {len(dims)}, but got {dims}.")
        self.expects = ("batch", *[f"axis {i}" for i in sorted(self.dims)])

    def call(self, inputs: Tensor) -> Tensor:
        return inputs.transpose((0, *self.dims))


class RepeatVector(Layer):
    """`(batch, features)` to `(batch, n, features)`: the same input for each step of a decoder."""

    expects = ("batch", "features")

    def __init__(self, n: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.n = checks.count(self, "n", n)

    def call(self, inputs: Tensor) -> Tensor:
        return ops.broadcast_to(inputs[:, None], (len(inputs), self.n, inputs.shape[1]))


class ZeroPadding1D(Layer):
    """Add zero steps: that many at each end, or `(before, after)`."""

    expects = SEQUENCE

    def __init__(self, padding: Any = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.padding = checks.sizes(self, "padding", padding, 2, least=0)

    def call(self, inputs: Tensor) -> Tensor:
        return ops.pad(inputs, [(0, 0), self.padding, (0, 0)])


class ZeroPadding2D(Layer):
    """Add a border of zeros: one width, `(rows, columns)`, or `((top, bottom), (left, right))`."""

    expects = IMAGE

    def __init__(self, padding: Any = (1, 1), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        pair = isinstance(padding, (tuple, list)) and len(padding) == 2
        sides = padding if pair else (padding, padding)
        self.padding = tuple(checks.sizes(self, "padding", side, 2, least=0) for side in sides)

    def call(self, inputs: Tensor) -> Tensor:
        return ops.pad(inputs, [(0, 0), *self.padding, (0, 0)])


class UpSampling(Layer):
    def __init__(self, size: Any = 2, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        sizes = checks.sizes(self, "size", size, len(self.expects) - 2)
        self.size: Any = sizes if len(sizes) > 1 else sizes[0]

    def call(self, inputs: Tensor) -> Tensor:
        for axis, times in enumerate(tree.leaves(self.size), start=1):
            inputs = ops.repeat(inputs, times, axis)
        return inputs


class UpSampling1D(UpSampling):
    """Repeat each step `size` times."""

    expects = SEQUENCE


class UpSampling2D(UpSampling):
    """Repeat each pixel into a block of `size`."""

    expects = IMAGE
