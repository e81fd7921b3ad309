"""Loops that carry a state from one turn to the next.

They are ordinary Python loops, so a graph has every turn in it. Only the compiler does otherwise:
it traces one turn, and repeats that (compiler/jit/rolling.py).
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from minigrad.engine import Array, Tensor, mode, tree

from .elementwise import stop_gradient
from .keras import convert_to_tensor
from .shapes import along, flip, stack

__all__ = ["cond", "fori_loop", "scan", "vectorized_map", "while_loop"]


@dataclass
class Turn:
    """One turn of a loop, the one for position `t`."""

    t: int

    def item(self, x: Tensor, axis: int = 0) -> Tensor:
        """This turn's slice of `x`."""
        return x[along(axis, self.t)]

    def cut(self, x: Tensor, cuts: Array) -> Tensor:
        """`x`; but in the turns for which `cuts` is true, no gradient flows back through it."""
        return stop_gradient(x) if cuts[self.t] else x


Step = Callable[[Any, Turn], tuple[Any, Any]]


def loop(
    step: Step, carry: Any, length: int, reverse: bool, axis: int | None, unroll: bool
) -> tuple[Any, Any]:
    """Run `carry, y = step(carry, turn)` for each position, and return the last carry and the ys.

    The ys are stacked along `axis` in the order they were made. With None, only the last is kept.
    """
    if not unroll and (result := mode.tape.loop(step, carry, length, reverse, axis)):
        return result
    outputs = []
    for t in range(length)[:: -1 if reverse else 1]:
        carry, y = step(carry, Turn(t))
        outputs.append(y)
    if axis is None:
        return carry, y
    columns = zip(*map(tree.leaves, outputs), strict=True)
    return carry, tree.pack(y, [None if ys[0] is None else stack(ys, axis) for ys in columns])


def scan(
    f: Callable[[Any, Any], tuple[Any, Any]],
    init: Any,
    xs: Any = None,
    length: int | None = None,
    reverse: bool = False,
    unroll: bool | int = 1,
) -> tuple[Any, Any]:
    """Run `carry, y = f(carry, x)` for each row x of `xs`. Returns the last carry, and all the ys.

    Under `jit` it stays a loop, so compiling takes no longer for many rows than for few.

    Args:
        f: One turn. The carry that it returns has the same shapes as the one that it is given.
        init: The first carry: an array, or a list, tuple or dict of arrays.
        xs: An array `(length, ...)`, or a list, tuple or dict of such arrays; or None.
        length: The number of turns, which is needed only if there are no `xs`.
        reverse: Whether to go from the last row to the first. Each y stays in its own row.
        unroll: With True, or any number above 1, a compiled program has every turn written out.

    >>> total, so_far = mg.scan(lambda c, x: (c + x, c + x), 0.0, np.array([1.0, 2.0, 3.0]))
    >>> total.item(), so_far.tolist()
    (6.0, [1.0, 3.0, 6.0])
    """
    if not callable(f):
        raise TypeError(f"scan takes a function (carry, x) -> (carry, y) first, but got {f!r}.")
    if not isinstance(unroll, int) or (unroll < 1 and unroll is not False):
        raise ValueError(f"unroll must be True, False or a positive whole number, not {unroll!r}.")
    init, xs = _tensors(init), _tensors(xs)

    def step(carry: Any, turn: Turn) -> tuple[Any, Any]:
        result = f(carry, tree.map(lambda x: None if x is None else turn.item(x), xs))
        if not (isinstance(result, (tuple, list)) and len(result) == 2):
            raise TypeError("scan's function must return a pair (carry, y). y may be None.")
        new, y = _tensors(result)
        if _shapes(new) != _shapes(carry):
            raise ValueError(
                f"scan's function must keep the shapes of the carry, but it turned {_shapes(carry)}"
                f" into {_shapes(new)}. Start from an init with the shapes that it returns."
            )
        return new, y

    carry, ys = loop(step, init, _length(xs, length), reverse, 0, unroll is True or unroll > 1)
    return carry, tree.map(lambda y: flip(y, 0) if reverse and y is not None else y, ys)


def vectorized_map(function: Callable[[Any], Any], elements: Any) -> Any:
    """Keras' spelling of `stack([function(x) for x in elements])`. It is a `scan` with no carry."""
    return scan(lambda _, x: (None, function(x)), None, elements)[1]


def cond(pred: Any, true_fn: Callable[[], Any], false_fn: Callable[[], Any]) -> Any:
    """Keras' spelling of `true_fn() if pred else false_fn()`."""
    return true_fn() if pred else false_fn()


def fori_loop(lower: int, upper: int, body_fun: Callable[[int, Any], Any], init_val: Any) -> Any:
    """Keras' spelling of `for i in range(lower, upper): value = body_fun(i, value)`."""
    for i in range(lower, upper):
        init_val = body_fun(i, init_val)
    return init_val


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Any,
    maximum_iterations: int | None = None,
) -> Any:
    """Keras' spelling of `while cond(*loop_vars): loop_vars = body(*loop_vars)`."""
    several = isinstance(loop_vars, (tuple, list))
    values = _tensors(tuple(loop_vars) if several else (loop_vars,))
    for _ in itertools.islice(itertools.count(), maximum_iterations):
        if not cond(*values):
            break
        new = body(*values)
        values = tuple(new) if isinstance(new, (tuple, list)) else (new,)
    return values if several else values[0]


def _tensors(nest: Any) -> Any:
    return tree.map(
        lambda x: x if x is None or isinstance(x, Tensor) else convert_to_tensor(x), nest
    )


def _shapes(nest: Any) -> list[tuple[int, ...] | None]:
    return [None if x is None else x.shape for x in tree.leaves(nest)]


def _length(xs: Any, length: int | None) -> int:
    """The number of turns, on which `length` and each of the `xs` must agree."""
    shapes = [shape for shape in _shapes(xs) if shape is not None]
    if () in shapes:
        raise ValueError(
            "scan's xs must be arrays with a row for each turn. A list stands for several such "
            "arrays, so write a list of numbers as np.array([...])."
        )
    lengths = {shape[0] for shape in shapes} | ({length} if length is not None else set())
    if len(lengths) != 1 or min(lengths) < 1:
        raise ValueError(
            f"scan needs one number of turns, at least 1, but got {length=} "
            f"and xs of shapes {shapes}."
        )
    return lengths.pop()
