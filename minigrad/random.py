"""Random Tensors, made by hashing a counter.

The hash is written with ops and the counter is a Variable, so compiled code draws fresh numbers
at every call, and the very same ones as eager code.
"""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from minigrad import config, ops
from minigrad.engine import Op, Operand, Tensor, Variable, untraced

Shape = int | Sequence[int]


def _mix(x: Any) -> Any:
    """Scramble 32 bits, so that each bit of the input flips about half of the output's."""
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B)):
        x = ops.multiply(x ^ ops.right_shift(x, shift), factor)
    return x ^ ops.right_shift(x, 16)


def _hash(state: Any, shape: tuple[int, ...]) -> Any:
    positions = np.arange(math.prod(shape), dtype=np.uint32).reshape(shape)
    key = _mix(ops.add(_mix(state[1]), state[0]))
    return _mix(ops.add(_mix(key ^ positions), state[1]))


_bits = Op("random_bits", _hash, composite=True)


class SeedGenerator:
    """A stream of random numbers. Its `state` is a seed, and the number of draws so far.

    Args:
        seed: The same number gives the same stream. With None, it is drawn from the global stream.

    >>> first, second = mg.random.SeedGenerator(7), mg.random.SeedGenerator(7)
    >>> mg.random.normal((2,), seed=first).tolist() == mg.random.normal((2,), seed=second).tolist()
    True
    """

    def __init__(self, seed: int | None = None) -> None:
        with untraced():
            if seed is None:
                seed = int(_stream.bits(()))
            self.state = Variable([seed % 2**32, 0], False, "seed_generator_state", np.uint32)

    def bits(self, shape: Shape) -> Tensor:
        """Uniform 32-bit integers."""
        bits = _bits(self.state, shape=np.broadcast_shapes(shape))
        self.state.assign_add(np.array([0, 1], np.uint32))
        return bits

    def numpy(self) -> np.random.Generator:
        """A NumPy generator seeded by the next draw, for work outside the graph."""
        with untraced():
            return np.random.default_rng(self.bits(4).numpy())


Seed = int | SeedGenerator | None
_stream = SeedGenerator(int.from_bytes(os.urandom(4)))


def seed(value: int) -> None:
    """Restart the global stream, from which new layers and models take their own seeds."""
    _stream.state.assign([value % 2**32, 0])


def stream(seed: Seed = None) -> SeedGenerator:
    """The global stream for None, a stream as it is, and for a number a new one that it starts."""
    if seed is None or isinstance(seed, SeedGenerator):
        return seed or _stream
    fresh = object.__new__(SeedGenerator)  # made inside any trace, so it restarts at every call
    fresh.state = Variable([seed % 2**32, 0], False, dtype=np.uint32)
    return fresh


def uniform(
    shape: Shape,
    minval: Operand = 0.0,
    maxval: Operand = 1.0,
    dtype: DTypeLike | None = None,
    seed: Seed = None,
) -> Tensor:
    """Numbers spread evenly from `minval` up to, but not including, `maxval`."""
    top_bits = ops.right_shift(stream(seed).bits(shape), 8).astype(np.int32)  # what float32 holds
    return top_bits.astype(dtype or config.floatx()) * 2.0**-24 * (maxval - minval) + minval  # type: ignore[no-any-return]


def normal(
    shape: Shape,
    mean: Operand = 0.0,
    stddev: Operand = 1.0,
    dtype: DTypeLike | None = None,
    seed: Seed = None,
) -> Tensor:
    """Normally distributed numbers, by the Box-Muller transform.

    >>> round(float(mg.random.normal(100_000, stddev=2.0, seed=0).std()), 1)
    2.0
    """
    source = stream(seed)
    radius = ops.sqrt(-2 * ops.log(1 - uniform(shape, dtype=dtype, seed=source)))
    return radius * ops.cos(uniform(shape, 0, 2 * math.pi, dtype, source)) * stddev + mean  # type: ignore[no-any-return]


def randint(
    shape: Shape, minval: int, maxval: int, dtype: DTypeLike = "int32", seed: Seed = None
) -> Tensor:
    """Whole numbers from `minval` up to, but not including, `maxval`."""
    if not 0 < maxval - minval <= 2**32:
        raise ValueError(f"randint needs 1 to 2**32 values to pick from, not {minval} to {maxval}.")
    fraction = stream(seed).bits(shape).astype(np.float64) * 2.0**-32
    return (ops.floor(fraction * (maxval - minval)) + minval).astype(dtype)


def gumbel(shape: Shape, seed: Seed = None) -> Tensor:
    """Noise that, added to logits, makes each the largest as often as its softmax says."""
    return -ops.log(-ops.log(ops.maximum(uniform(shape, seed=seed), 2.0**-25)))


def categorical(
    logits: Operand, num_samples: int = 1, dtype: DTypeLike = "int32", seed: Seed = None
) -> Tensor:
    """Classes drawn by softmax(logits): `(..., classes)` to `(..., num_samples)`."""
    scores = ops.expand_dims(logits, -2)
    shape = (*scores.shape[:-2], num_samples, scores.shape[-1])
    return ops.argmax(gumbel(shape, seed) + scores, -1).astype(dtype)


def shuffle(x: Operand, axis: int = 0, seed: Seed = None) -> Tensor:
    """A copy of `x` in a random order along one axis."""
    x = ops.convert_to_tensor(x)
    return ops.take(x, ops.argsort(stream(seed).bits(x.shape[axis])), axis)


def dropout(
    x: Operand, rate: float, noise_shape: Sequence[int | None] | None = None, seed: Seed = None
) -> Tensor:
    """Zero each element with probability `rate`, and scale up the rest to keep the mean."""
    x = x if isinstance(x, Tensor) else Tensor(x)
    return ops.where(kept(x.shape, rate, noise_shape, seed), x * (1 / (1 - float(rate))), 0)


def kept(
    shape: Sequence[int], rate: float, noise_shape: Sequence[int | None] | None, seed: Seed
) -> Tensor:
    """The elements that dropout keeps: False with probability `rate`. It broadcasts to `shape`."""
    if not 0 <= rate < 1:
        raise ValueError(f"A dropout rate is at least 0 and below 1, but got {rate}.")
    sizes = shape if noise_shape is None else noise_shape
    drawn = [shape[i - len(sizes)] if n is None else n for i, n in enumerate(sizes)]
    return stream(seed).bits(drawn) >= int(rate * 2**32)
