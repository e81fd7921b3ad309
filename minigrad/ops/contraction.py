"""`einsum` and `tensordot`: the matrix product, generalised to any axes."""

from __future__ import annotations

import math
import string
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from minigrad.engine import Array, Op, Operand, Tensor, dropping, operand
from minigrad.engine.folding import slices_of

from .deferral import deferrable
from .reductions import sum
from .shapes import along, broadcast_to, transpose

__all__ = ["einsum", "tensordot"]


def _is_last(group: list[str], letters: str, size: dict[str, int]) -> bool:
    """Whether the last of these axes, leaving out those of size 1, is in the group."""
    return any(i in group for i in [i for i in letters if size[i] > 1][-1:])


def _repeats_itself(x: Array) -> bool:
    """Whether `x` is a large view that shows its memory more than once, as windows do."""
    if x.nbytes <= 2 * dropping.LARGE:
        return False
    low, high = byte_bounds(x)
    return x.nbytes > high - low


def _contract(a: Array, b: Array, spec: tuple[str, str, str]) -> Array:
    """The product. It copies its operands, so one that would grow by that is taken in slices."""
    left, right, out = spec
    x, letters = (a, left) if a.nbytes >= b.nbytes else (b, right)
    if not _repeats_itself(x):
        return _as_matrices(a, b, spec)
    size = dict(zip(left + right, a.shape + b.shape, strict=True))
    letter = next(i for i in letters if size[i] > 1)
    whole = np.zeros([size[i] for i in out], np.result_type(a, b))
    for run in slices_of(x, letters.index(letter)):
        of_a, of_b, of_whole = (along(s.index(letter), run) if letter in s else ... for s in spec)
        whole[of_whole] += _contract(a[of_a], b[of_b], spec)
    return whole


def _as_matrices(a: Array, b: Array, spec: tuple[str, str, str]) -> Array:
    """Any two-operand einsum is one stacked matrix product, once its axes are sorted by role."""
    left, right, out = spec
    size = dict(zip(left + right, a.shape + b.shape, strict=True))
    stack = [i for i in out if i in left and i in right]
    rows, columns = [i for i in out if i not in right], [i for i in out if i not in left]
    inner = [i for i in left if i not in out]

    # With the stack along memory and no true matrices in it, as in a depthwise convolution,
    # sorting the axes would take far longer than the arithmetic.
    if stack and _is_last(stack, left, size) and _is_last(stack, right, size):
        sides = [math.prod(size[i] for i in group) for group in (rows, inner, columns)]
        if min(sides) == 1:
            return np.einsum(f"{left},{right}->{out}", a, b)  # type: ignore[no-any-return]

    def arranged(x: Array, letters: str, *groups: list[str]) -> Array:
        x = x.transpose([letters.index(i) for group in groups for i in group])
        return x.reshape([math.prod(size[i] for i in group) for group in groups])

    if inner and rows and left.index(inner[0]) < left.index(rows[0]):  # copy in a's own order
        matrices = arranged(a, left, stack, inner, rows).mT
    else:
        matrices = arranged(a, left, stack, rows, inner)
    product = matrices @ arranged(b, right, stack, inner, columns)
    order = stack + rows + columns
    whole: Array = product.reshape([size[i] for i in order])
    return whole.transpose([order.index(i) for i in out])


# Each letter of `spec` stands in at least two of its three parts, so a rule just swaps two parts.
contract: Op = Op(
    "contract",
    _contract,
    (
        lambda g, y, a, b, spec: contract(g, b, spec=(spec[2], spec[1], spec[0])),
        lambda g, y, a, b, spec: contract(a, g, spec=(spec[0], spec[2], spec[1])),
    ),
)


@deferrable
def einsum(subscripts: str, *operands: Operand) -> Tensor:
    """Multiply, and sum over each letter that is not after the arrow.

    >>> a = mg.Tensor([[1.0, 2.0], [3.0, 4.0]])
    >>> mg.einsum("ij,jk->ik", a, a).numpy()
    array([[ 7., 10.],
           [15., 22.]])
    """
    if not isinstance(subscripts, str):
        raise TypeError('einsum takes its subscripts first, as a string such as "ij,jk->ik".')
    tensors = [operand(x) for x in operands]
    terms, out = _spell_out(subscripts, tensors)
    size: dict[str, int] = {}
    for term, x in zip(terms, tensors, strict=True):
        for letter, n in zip(term, x.shape, strict=True):
            size[letter] = (
                np.broadcast_shapes(size[letter], n)[0] if size.get(letter, n) != n else n
            )

    result, held = None, ""
    for i, (term, x) in enumerate(zip(terms, tensors, strict=True)):
        x = broadcast_to(x, [size[letter] for letter in term])
        if len(letters := "".join(dict.fromkeys(term))) < len(term):  # "ii" is a diagonal
            grids = np.indices([size[letter] for letter in letters], sparse=True)
            x = x[tuple(grids[letters.index(letter)] for letter in term)]
        later = out + "".join(terms[i + 1 :])
        if alone := [k for k, letter in enumerate(letters) if letter not in held + later]:
            x, letters = sum(x, alone), "".join(c for c in letters if c in held + later)
        if result is not None:
            both = "".join(c for c in dict.fromkeys(later) if c in held + letters)
            x, letters = contract(result, x, spec=(held, letters, both)), both
        result, held = x, letters
    return x if held == out else transpose(x, [held.index(letter) for letter in out])


def _spell_out(subscripts: str, tensors: Sequence[Tensor]) -> tuple[list[str], str]:
    """The letters of each operand and of the result, with `...` and a missing arrow filled in."""
    inputs, arrow, out = subscripts.replace(" ", "").partition("->")
    terms = inputs.split(",")
    if not arrow:
        out = "..." + "".join(sorted(c for c in inputs if c.isalpha() and inputs.count(c) == 1))
    spare = "".join(c for c in string.ascii_letters if c not in subscripts)
    dots = [x.ndim - len(t) + 3 if "..." in t else 0 for t, x in zip(terms, tensors, strict=False)]
    most = max(dots, default=0)
    full = [t.replace("...", spare[most - n : most]) for t, n in zip(terms, dots, strict=False)]
    out = out.replace("...", spare[:most])
    fits = len(terms) == len(tensors) and [len(t) for t in full] == [x.ndim for x in tensors]
    if not fits or len(set(out)) < len(out) or not set(out) <= set("".join(full)):
        raise ValueError(f"einsum {subscripts!r} does not fit shapes {[x.shape for x in tensors]}.")
    return full, out


@deferrable
def tensordot(a: Operand, b: Operand, axes: Any = 2) -> Tensor:
    """Sum over the last `axes` axes of `a` and the first of `b`, or over two lists of axes."""
    a, b = operand(a), operand(b)
    pairs = (range(-axes, 0), range(axes)) if isinstance(axes, int) else map(np.atleast_1d, axes)
    left, right = string.ascii_lowercase[: a.ndim], list(string.ascii_uppercase[: b.ndim])
    for i, j in zip(*pairs, strict=True):
        if a.shape[i] != b.shape[j]:
            raise ValueError(f"Axis {i} of shape {a.shape} does not match axis {j} of {b.shape}.")
        right[j] = left[i]
    out = [c for c in left if c not in right] + [c for c in right if c not in left]
    return contract(a, b, spec=(left, "".join(right), "".join(out)))
