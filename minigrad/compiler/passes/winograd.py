"""Products with 3×3 windows, in a quarter of the multiplications (Winograd's method).

Sliding a window along a row is like multiplying two polynomials, and that is cheapest from their
values at a few points. So a tile of the image and the kernel are each turned into such values, the
values are multiplied, and the products are turned back. A tile of 4×4 results then takes 6×6
multiplications for each pair of channels, and not 4×4×9.

A convolution ties three arrays together: the image, the kernel and the result. Each gradient is the
same sum with another of the three left open. So one rewrite serves all: two arrays go in to the
points, and the third comes out by the transpose of its way in.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from minigrad.engine import Array, Op
from minigrad.engine.sparse import scatter
from minigrad.ops.contraction import contract
from minigrad.ops.indexing import slice_
from minigrad.ops.results import result_shape
from minigrad.ops.sliding import overlap_add, window_view

from ..program import Program, Value
from ..target import Target
from .pruning import prune
from .rewriting import Rewriter

# For each side of a tile, the points besides infinity. These keep the rounding errors small.
POINTS = {2: (0, 1, -1), 4: (0, 0.625, -0.625, 1.5, -1.5)}
TRANSFORMING = 36  # what one value costs to go in or out, counted in multiplications
_WINDOWS = {"size": (3, 3), "strides": (1, 1), "dilation": (1, 1)}

# The letters: n rows of the batch; y, x tiles; c channels; f filters; a, b points; i, j places
# within a tile or a window. These are the three arrays at the points:
IMAGE, KERNEL, RESULT = "nabyxc", "abcf", "nabyxf"
_TURN = str.maketrans("cf", "fc")


class Sizes(NamedTuple):
    """Of one convolution. The height and width are those of its result."""

    rows: int
    height: int
    width: int
    channels: int
    filters: int
    side: int = 0  # of a tile of results

    @property
    def tiles(self) -> tuple[int, int]:
        return -(-self.height // self.side), -(-self.width // self.side)

    @property
    def cost(self) -> float:
        """In multiplications. With a side of 0, that of the plain product."""
        pairs = self.channels * self.filters
        if not self.side:
            return self.rows * self.height * self.width * 9 * pairs
        each = pairs + TRANSFORMING * (self.channels + self.filters)
        tiles = self.rows * self.tiles[0] * self.tiles[1]
        return (self.side + 2) ** 2 * (tiles * each + 2 * TRANSFORMING * pairs)


def winograd(program: Program, target: Target) -> Program:
    """The program with each such product rewritten, where that saves work."""
    rewriter = _Winograd(program)
    rewritten = rewriter.rewritten(rewriter.rewrite)
    return program if rewritten is program else prune(rewritten)


@functools.cache
def matrices(side: int) -> dict[str, Array]:
    """For each of the three arrays, the matrix that takes a row of it to the points."""

    def powers(count: int) -> Array:  # the value at infinity is the highest coefficient
        return np.vstack([np.vander(POINTS[side], count, increasing=True), np.eye(count)[-1]])

    return {IMAGE: np.linalg.inv(powers(side + 2)).T, KERNEL: powers(3), RESULT: powers(side)}


class _Winograd(Rewriter):
    def __init__(self, program: Program) -> None:
        super().__init__(program)
        # Both gradients start from this. The image is not kept so: it is over twice as large there.
        self.result_in = functools.cache(self._result_in)

    def rewrite(self, step: Value) -> Value:
        if not (found := _convolution(step)):
            return step
        (image, kernel, result), letters, sizes = found
        s = min([sizes._replace(side=side) for side in (0, *POINTS)], key=lambda s: s.cost)
        if not s.side:
            return step
        if step is result:
            pair = self.image_in(image, s), self.kernel_in(kernel, letters, s)
            return self.result_out(self.product(*pair, IMAGE, KERNEL, RESULT), s)
        if step is kernel:
            pair = self.image_in(image, s), self.result_in(result, s)
            return self.kernel_out(self.product(*pair, IMAGE, RESULT, KERNEL), letters, s)
        # This product reads along the channels. The kernel is turned for it while still small.
        turned = self.kernel_in(kernel, letters.translate(_TURN), s)
        specs = RESULT, KERNEL.translate(_TURN), IMAGE
        return self.image_out(
            self.product(self.result_in(result, s), turned, *specs), step.shape, s
        )

    # Each way in goes along one axis and then along the other. Each way out undoes those steps.

    def kernel_in(self, x: Value, letters: str, s: Sizes) -> Value:
        return self.mix(
            self.mix(x, KERNEL, s, letters, "ai", "ajcf"), KERNEL, s, "ajcf", "bj", KERNEL
        )

    def kernel_out(self, x: Value, letters: str, s: Sizes) -> Value:
        return self.mix(
            self.mix(x, KERNEL, s, KERNEL, "bj", "ajcf"), KERNEL, s, "ajcf", "ai", letters
        )

    def _result_in(self, x: Value, s: Sizes) -> Value:
        down, across = s.tiles
        x = self.padded(x, (s.rows, down * s.side, across * s.side, s.filters))
        x = self.reshaped(x, s.rows, down, s.side, across, s.side, s.filters)
        x = self.mix(x, RESULT, s, "nyixjf", "ai", "nayxjf")
        return self.mix(x, RESULT, s, "nayxjf", "bj", RESULT)

    def result_out(self, x: Value, s: Sizes) -> Value:
        down, across = s.tiles
        x = self.mix(x, RESULT, s, RESULT, "ai", "nibyxf")
        x = self.mix(x, RESULT, s, "nibyxf", "bj", "nyixjf")
        x = self.reshaped(x, s.rows, down * s.side, across * s.side, s.filters)
        return self.cropped(x, (s.rows, s.height, s.width, s.filters))

    def image_in(self, x: Value, s: Sizes) -> Value:
        (down, across), span = s.tiles, s.side + 2
        x = self.padded(x, (s.rows, down * s.side + 2, across * s.side + 2, s.channels))
        width, how = x.shape[2], _tiles(s.side)
        x = self.reshaped(x, s.rows, x.shape[1], width * s.channels)
        x = self.new(window_view, (s.rows, down, span, x.shape[2]), x, **how)
        x = self.mix(x, IMAGE, s, "nyic", "ai", "nayc")
        x = self.reshaped(x, s.rows * span * down, width, s.channels)
        x = self.new(window_view, (x.shape[0], across, span, s.channels), x, **how)
        x = self.reshaped(x, s.rows, span, down, *x.shape[1:])
        return self.mix(x, IMAGE, s, "nayxjc", "bj", IMAGE)

    def image_out(self, x: Value, shape: tuple[int, ...], s: Sizes) -> Value:
        (down, across), span, how = s.tiles, s.side + 2, _tiles(s.side)
        height, width = down * s.side + 2, across * s.side + 2
        x = self.mix(x, IMAGE, s, IMAGE, "bj", "nayxjc")
        x = self.reshaped(x, s.rows * span * down, across, span, s.channels)
        x = self.new(overlap_add, whole := (x.shape[0], width, s.channels), x, shape=whole, **how)
        x = self.reshaped(x, s.rows, span, down, width * s.channels)
        x = self.mix(x, IMAGE, s, "nayc", "ai", "nyic")
        x = self.new(overlap_add, whole := (s.rows, height, x.shape[3]), x, shape=whole, **how)
        return self.cropped(self.reshaped(x, s.rows, height, width, s.channels), shape)

    def mix(self, x: Value, array: str, s: Sizes, *spec: str) -> Value:
        """The product of `x` with the matrix of one of the three arrays."""
        return self.product(x, self.constant(matrices(s.side)[array].astype(x.dtype)), *spec)

    def product(self, a: Value, b: Value, *spec: str) -> Value:
        shape = result_shape(contract, [a.shape, b.shape], {"spec": spec})
        assert shape is not None
        return self.new(contract, shape, a, b, spec=spec)

    def reshaped(self, x: Value, *shape: int) -> Value:
        return self.new(Op.builtin["reshape"], shape, x, shape=shape)

    def cropped(self, x: Value, shape: tuple[int, ...]) -> Value:
        return x if x.shape == shape else self.new(slice_, shape, x, index=_corner(shape))

    def padded(self, x: Value, shape: tuple[int, ...]) -> Value:
        if x.shape == shape:
            return x
        return self.new(scatter, shape, x, indices=(_corner(x.shape),), shape=shape)


def _convolution(step: Value) -> tuple[Sequence[Value], str, Sizes] | None:
    """For one of a convolution's three arrays: all three, the kernel's letters and the sizes."""
    is_image = step.op is overlap_add and _WINDOWS.items() <= step.params.items()
    product = step.inputs[0] if is_image else step
    if product.op is not contract:
        return None
    parts = dict(zip(product.params["spec"], (*product.inputs, product), strict=True))
    for letters, x in parts.items():
        if x is product if is_image else x.op is window_view and x.params == _WINDOWS:
            windows, image = letters, step if is_image else x.inputs[0]
            break
    else:
        return None
    others = [letters for letters in parts if letters != windows]
    if len(others) != 2 or any(
        x.dtype != step.dtype or x.dtype.char not in "fd" for x in parts.values()
    ):
        return None
    for result, kernel in (others, others[::-1]):
        f = result[3:]
        if (
            result[:3] == windows[:3]
            and len(f) == 1
            and f not in windows
            and sorted(kernel) == sorted(windows[3:] + f)
        ):
            rows, height, width, filters = parts[result].shape
            sizes = Sizes(rows, height, width, image.shape[3], filters)
            letters = kernel.translate(str.maketrans(windows[3:] + f, "ijcf"))
            return (image, parts[kernel], parts[result]), letters, sizes
    return None


def _tiles(side: int) -> dict[str, tuple[int, ...]]:
    """The windows along one axis that are the tiles of the image. They overlap by two."""
    return {"size": (side + 2,), "strides": (side,), "dilation": (1,)}


def _corner(shape: tuple[int, ...]) -> tuple[slice, ...]:
    return tuple(map(slice, shape))
