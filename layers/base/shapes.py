"""Finding the shape of a layer's output.

No layer has a formula for that. It is simply run twice on zeros, with two different sizes for the
unknown axes: an axis of the result that differs between the runs is unknown too.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad import ops
from minigrad.common.dry_run import dry_run, zeros
from minigrad.common.masks import mask_of, masked
from minigrad.engine import Tensor, tree
from minigrad.ops.shapes import MisfitError

from .checks import Shape

LARGEST_BATCH, LARGEST_RESHAPE = 1024, 2**22  # rows and values, in a batch that nobody asked for


@dataclass(eq=False)
class Spec:
    """What is known of a tensor without its values. An axis of unknown size is None."""

    shape: Shape
    dtype: np.dtype[Any]
    mask_ndim: int = 0  # how many of its leading axes a mask covers


def output_specs(layer: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The Specs of what a layer returns, in the same nest, when its arguments hold Specs."""
    first, second = _two_runs(layer, (args, kwargs))
    specs = []
    for a, b in zip(tree.leaves(first), tree.leaves(second), strict=True):
        if not isinstance(a, Tensor):
            raise TypeError(
                f"{layer} must return Tensors to be part of a model, but gave {a!r:.60}. "
                "Compute its result from its inputs with minigrad's ops, and return it."
            )
        shape = tuple(m if m == n else None for m, n in zip(a.shape, b.shape, strict=True))
        specs.append(Spec(shape, a.dtype, getattr(mask_of(a), "ndim", 0)))
    return tree.pack(first, specs)


def _two_runs(layer: Callable[..., Any], arguments: Any) -> list[Any]:
    """Try sizes until some suit: a wide kernel needs long ones, a table of positions short."""
    shapes = [x.shape for x in tree.leaves(arguments) if isinstance(x, Spec)]
    lengths = [(12, 36)]
    if any(None in shape[1:] for shape in shapes):
        known = sorted({n for shape in shapes for n in shape[1:-1] if n})
        lengths += [(2, 4), *[(n, n) for n in known], (240, 480), (1, 2), (1, 1)]
    batch = max((shape[0] or 0 for shape in shapes if shape), default=0)
    errors = []
    for short, long in lengths:
        trials = [(batch or 2, batch or 3)]
        for few, more in trials:  # which grows, if an error suggests another batch
            runs = []
            try:
                for rows, length in ((few, short), (more, long)):
                    runs.append(_run_on_zeros(layer, arguments, rows, length))
                return runs
            except (ValueError, IndexError) as error:
                errors.append(error)
                if not batch and len(trials) == 1:
                    trials += _batches_that_fit(error, rows)
    hint = "" if batch else " If it needs one size of batch, give that to the Input as batch_size."
    errors[0].add_note(f"This arose in a trial of {layer} on zeros, for shapes {shapes}.{hint}")
    raise errors[0]


def _batches_that_fit(error: Exception, rows: int) -> list[tuple[int, int]]:
    """Two sizes of batch that would suit a reshape of the batch axis, which failed with `rows`."""
    if not isinstance(error, MisfitError) or not error.has or error.needs > LARGEST_RESHAPE:
        return []
    least, rest = divmod(error.needs * rows, error.has)
    if rest or not 0 < least <= LARGEST_BATCH:  # a reshape that cuts through rows is a mistake
        return []
    return [(least, 2 * least if error.takes_multiples else least)]


def _run_on_zeros(layer: Callable[..., Any], arguments: Any, batch: int, length: int) -> Any:
    def filled(x: Any) -> Any:
        if not isinstance(x, Spec):
            return x
        values = zeros(x.shape, x.dtype, batch, length)
        return masked(values, ops.ones(values.shape[: x.mask_ndim], bool) if x.mask_ndim else None)

    with dry_run():
        args, kwargs = tree.map(filled, arguments)
        return layer(*args, **kwargs)
