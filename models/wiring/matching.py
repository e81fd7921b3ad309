"""Matching the data that a model is given to its Inputs."""

from __future__ import annotations

from typing import Any

from minigrad.engine import tree
from minigrad.layers import Symbolic, as_tensor, checks


def by_input(model: Any, x: Any) -> list[Any]:
    """The data for each of the model's inputs: from a dict by name, and otherwise by position."""
    names = model.input_names
    if isinstance(x, dict):
        if not set(names) <= set(x):
            raise ValueError(f"{model} takes inputs named {names}, but got the keys {list(x)}.")
        return [x[name] for name in names]
    parts = list(x) if isinstance(x, (list, tuple)) else [x]
    if len(names) == 1:
        batches = parts and all(getattr(p, "ndim", -1) >= model.inputs[0].ndim for p in parts)
        parts = parts if batches else [x]  # a list of anything smaller is a list of rows
    elif len(parts) != len(names):
        parts = tree.leaves(parts)
    if len(parts) != len(names):
        raise ValueError(f"{model} takes {len(names)} input(s), {names}, but got {len(parts)}.")
    return parts


def _fits(shape: tuple[Any, ...], declared: tuple[Any, ...]) -> bool:
    pairs = zip(shape[1:], declared[1:], strict=False)
    return len(shape) == len(declared) and all(None in (m, n) or m == n for m, n in pairs)


def conformed(model: Any, data: Any, entry: Symbolic, any_length: bool) -> Any:
    """Data in its Input's type, with a last axis of size 1 added or dropped as needed."""
    checks.one_input(model, data)
    x = as_tensor(data, entry.dtype if entry.dtype.kind == "f" else None)
    if _fits(x.shape, entry.shape) or (any_length and x.ndim == entry.ndim):
        return x
    if entry.shape[-1] == 1 and _fits((*x.shape, 1), entry.shape):
        return x[..., None]
    if x.shape[-1:] == (1,) and _fits(x.shape[:-1], entry.shape):
        return x[..., 0]
    if _fits((1, *x.shape), entry.shape) or _fits((1, *x.shape, 1), entry.shape):
        remedy = "If this is a single sample, add the batch axis with x[None]."
    else:
        remedy = "Reshape the data, or give the Input the shape of one sample: x.shape[1:]."
    raise ValueError(
        f"{model} expects {entry.name!r} of shape {entry.shape}, but got {x.shape}. {remedy}"
    )
