"""Checks on a layer's arguments and inputs, with errors that say how to mend them.

Checks on plain numbers and names are in common/checks.py.
"""

from __future__ import annotations

import contextlib
from collections.abc import Collection
from numbers import Integral
from typing import Any

import numpy as np

from minigrad.common.checks import as_whole, one_of, rule
from minigrad.common.configurable import Configurable, argument_names
from minigrad.common.lookup import suggestion
from minigrad.common.settings import Check
from minigrad.ops.deferral import Placeholder

Shape = tuple[Any, ...]  # sizes, and None for an axis whose size is not known yet

# Options of Keras' layers that we have at one setting only. None, too, is always accepted.
# fmt: off
ONE_SETTING = {
    "data_format": "channels_last", "autocast": True, "bounding_box_format": None,
    "lora_rank": None, "lora_alpha": None, "quantization_config": None, "use_cudnn": "auto",
    "renorm": False, "renorm_clipping": None, "renorm_momentum": 0.99, "synchronized": False,
    "rms_scaling": False, "sparse": False, "ragged": False, "optional": False,
    "flash_attention": False, "sliding_window": None, "use_gate": False,
}
# fmt: on


def leftovers(layer: Any, args: tuple[Any, ...], options: dict[str, Any]) -> None:
    """Refuse the arguments that no constructor took."""
    kind = type(layer).__name__
    if args or any(hasattr(value, "ndim") for value in map(options.get, ONE_SETTING)):
        raise TypeError(
            f"{kind} got too many arguments. A layer is made first and then called: {kind}()(x)."
        )
    for name, value in options.items():
        if name not in ONE_SETTING:
            known = argument_names(type(layer))
            raise TypeError(f"{kind} has no argument {name!r}. {suggestion(name, known)}")
        if value not in (None, ONE_SETTING[name]) and (name, value) != ("use_cudnn", False):
            raise ValueError(
                f"{kind} does not support {name}={value!r}, only {name}={ONE_SETTING[name]!r}."
            )


def no_hooks(layer: Any, names: Collection[str], remedy: str) -> None:
    """Refuse a subclass with any of these methods, which Keras would call and we would not."""
    for name in names:
        if hasattr(layer, name):
            raise TypeError(f"{layer} has a method {name}, which minigrad never calls. {remedy}")


def sizes(rank: int, least: int = 1) -> Check:
    """A check for one size for each of `rank` axes, from a single number or a tuple."""
    return rule(
        f"a whole number from {least} up, or a tuple of {rank}",
        lambda ns: len(ns) == rank and all(n >= least for n in ns),
        lambda x: tuple(map(as_whole, x if isinstance(x, (tuple, list)) else (x,) * rank)),
    )


def shape_with(unknown: int | None) -> Check:
    """A check for a tuple of sizes, in which `unknown` may stand for a size."""
    return rule(
        f"a tuple of sizes, such as (784,) or ({unknown}, 8)",
        lambda ns: all(n == unknown or n >= 0 for n in ns),
        lambda ns: tuple(n if n is None else as_whole(n) for n in ns),
    )


shape = shape_with(None)


def dtype(layer: Any, value: Any, choices: Collection[str]) -> str:
    """The name of a type, which is one of the `choices`."""
    with contextlib.suppress(TypeError):
        value = np.dtype(value).name
    return str(one_of(*choices)(layer, "dtype", value))


def axis(layer: Any, index: int, shape: Shape) -> int:
    """An axis of `shape`, counted from the front."""
    if not isinstance(index, Integral) or not -len(shape) <= index < len(shape):
        raise ValueError(f"{layer} works on axis {index}, which shape {shape} does not have.")
    return index % len(shape)


def input_shape(layer: Any, shape: Shape) -> None:
    """Refuse a shape without the axes that the layer expects or the sizes that it was built for."""
    names = [name for name in layer.expects if name != "..."]
    if len(shape) < len(names) or (len(shape) > len(names) and "..." not in layer.expects):
        if len(shape) > len(names):
            remedy = "Remove the extra axis, or Reshape. An Input's shape leaves the batch out."
        elif "steps" in names and len(shape) == 2:
            remedy = (
                "For one number a step add an axis with x[..., None], and for one sequence with "
                "x[None]. Token ids need an Embedding first, and a recurrent layer before this "
                "one needs return_sequences=True."
            )
        else:
            remedy = (
                f"If the {names[-1]} axis is missing, add it with x[..., None] (and to the "
                "Input's shape); if this is a single sample, add the batch axis with x[None]."
            )
        raise ValueError(
            f"{layer} expects inputs of shape ({', '.join(layer.expects)}), but got {shape}. "
            + remedy
        )
    for index, size in layer.fixed_sizes.items():
        if shape[axis(layer, index, shape)] not in (size, None):
            what = layer.expects[-1] if index == -1 and names else f"values on axis {index}"
            raise ValueError(
                f"{layer} was built for {size} {what}, but got {shape[index]}, in shape {shape}. "
                "Give it data like the data that it was built on, or make a new layer."
            )


def one_input(layer: Any, x: Any) -> None:
    """Refuse several tensors, or a layer, where one tensor is needed."""
    listed = isinstance(x, (list, tuple)) and x
    # A list of arrays is rows of data, but a list of a layer's results is several tensors.
    if isinstance(x, dict) or (
        listed and (isinstance(x[0], Placeholder) or getattr(x[0], "scope", ()))
    ):
        raise TypeError(
            f"{layer} takes one tensor, but got {len(x)}. Pick one, or join them with Concatenate."
        )
    if isinstance(x, Configurable):
        raise TypeError(f"{layer} was called on {x}, not on a tensor. Call that layer first.")


def declared_shape(layer: Any, options: dict[str, Any]) -> Shape | None:
    """Take out the arguments by which a Sequential's first layer stands in for an Input."""
    batch, given = options.pop("batch_size", None), options.pop("input_shape", None)
    if "input_dim" in options:
        steps = (options.pop("input_length", None),) if "steps" in layer.expects else ()
        given = (*steps, options.pop("input_dim"))
    if "batch_input_shape" in options:
        return tuple(shape(layer, "batch_input_shape", options.pop("batch_input_shape")))
    return None if given is None else (batch, *shape(layer, "input_shape", given))


def mask(layer: Any, given: Any, wanted: Shape) -> None:
    """Refuse a mask that does not have the `wanted` shape."""
    if given is not None and (got := getattr(given, "shape", "several masks")) != wanted:
        raise ValueError(f"{layer} needs a mask of shape {wanted}, but got {got}.")
