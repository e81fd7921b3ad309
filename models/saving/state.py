"""A model's weights, and the variables of its optimizer and metrics: to arrays, and back."""

from __future__ import annotations

import warnings
from collections.abc import Collection

import numpy as np

from minigrad.engine import Array, Variable
from minigrad.layers import Layer
from minigrad.metrics import Metric
from minigrad.optimizers import Optimizer

from ..model import Model
from .hdf5 import IDF
from .paths import Holder, holders

Groups = dict[str, list[Array]]  # the arrays at each path
Changes = dict[Variable, Array]  # variables, and the values that they are to take

FROZEN = "frozen/vars"
INNER_OPTIMIZER = "optimizer/inner_optimizer/vars"


def _own_variables(holder: Layer | Metric) -> list[Variable]:
    return holder.own_weights if isinstance(holder, Layer) else holder.own_variables


def _optimizer_variables(
    model: Model, optimizer: Optimizer, path: str, saved: Groups | None = None
) -> dict[str, list[Variable]]:
    """An optimizer's variables by path: those to save, or those for the `saved` arrays."""
    owners = [x for x in model.walk() if isinstance(x, Model) and x.optimizer is optimizer]
    if not owners:
        return {path: optimizer.variables}
    # It has slots, such as momenta, only once it has been used. Asking for them makes them.
    count = len(optimizer.variables if saved is None else saved.get(path, ()))
    used = count > len(optimizer.variables_for([]))
    found = {path: optimizer.variables_for(owners[-1].trainable_weights if used else [])}
    # Keras has no place for the slots of weights that were frozen after some training.
    aside = path.removesuffix("vars") + FROZEN
    if len(optimizer.variables) > len(found[path]) if saved is None else aside in saved:
        found[aside] = optimizer.variables_for(owners[-1].non_trainable_weights)
    return found


def arrays_of(model: Model) -> Groups:
    """The values of all of a model's variables, by path."""
    found: dict[str, list[Variable]] = {}
    for path, holder in holders(model):
        if isinstance(holder, Optimizer):
            found |= _optimizer_variables(model, holder, path)
        else:
            found[path] = _own_variables(holder)
    return {path: [v.numpy() for v in variables] for path, variables in found.items()}


def match_layers(
    model: Model, groups: Groups, spare: Collection[str] | None, unsaved: Collection[Variable] = ()
) -> tuple[Changes, list[str]]:
    """Pair the weights with a file's arrays, and describe those that do not fit.

    The file may lack the `unsaved` variables. What it declares to be the state of an optimizer or
    a metric is `spare`: the model needs no place for that. Keras' files declare nothing.
    """
    left = {path: x for path, x in groups.items() if not path.endswith(f"vars/{IDF}")}
    faults, reserved = [], []
    changes: Changes = {}
    for path, holder in holders(model, groups):
        saved = left.pop(path, [])
        if isinstance(holder, Optimizer):
            continue
        if isinstance(holder, Model):  # Keras lets no layer be kept under these two names
            reserved += [path.removesuffix("vars") + name for name in ("optimizer/", "metrics/")]
        variables = _own_variables(holder)
        if len(saved) < len(variables):
            variables = [v for v in variables if v not in unsaved]
        if not (misfit := _misfit(variables, saved)):
            changes.update(zip(variables, saved, strict=True))
        elif isinstance(holder, Layer):
            faults.append(f"{holder} {misfit}")
        elif saved:
            _warn_of_misfit(holder)
    for path, arrays in left.items():
        if path.startswith(tuple(reserved)) if spare is None else path in spare:
            continue
        fault = f"the model has no place for the weights in {path!r:.200}"
        if spare is None and arrays[0].shape == () and arrays[0].dtype.kind in "iu":
            # An optimizer's state starts with its count of steps, but a layer's might too.
            warnings.warn(f"Left out what seems to be an optimizer's state: {fault}.", stacklevel=2)
        else:
            faults.append(fault)
    return changes, faults


def without_loss_scaling(groups: Groups) -> Groups:
    """In mixed precision, Keras wraps the optimizer in another. Put the inner one in its place."""
    inner = {path: x for path, x in groups.items() if path.endswith(INNER_OPTIMIZER)}
    moved = {path.removesuffix(INNER_OPTIMIZER) + "optimizer/vars": x for path, x in inner.items()}
    return {path: x for path, x in groups.items() if path not in inner} | moved


def match_optimizers(model: Model, groups: Groups, strict: bool) -> Changes:
    """Pair the optimizers' variables with a file's arrays.

    Unless `strict`, the file may come from another optimizer, whose state is then left out.
    """
    changes: Changes = {}
    for own_path, holder in holders(model, groups):
        if not isinstance(holder, Optimizer):
            continue
        for path, variables in _optimizer_variables(model, holder, own_path, groups).items():
            saved = groups.get(path, [])
            if not (misfit := _misfit(variables, saved)):
                # A slot that the file lacks must start again, as the count of steps does.
                fresh = {v: np.full(v.shape, holder.slot_start()) for v in holder.variables}
                changes = fresh | changes | dict(zip(variables, saved, strict=True))
            elif strict and holder is model.optimizer:
                raise ValueError(f"the optimizer {misfit}")
            elif saved:
                _warn_of_misfit(holder)
                break
    return changes


def _misfit(variables: list[Variable], saved: list[Array]) -> str | None:
    theirs, ours = [a.shape for a in saved], [v.shape for v in variables]
    return None if theirs == ours else f"has shapes {ours}, but the file has {theirs[:20]}"


def _warn_of_misfit(holder: Holder) -> None:
    message = f"The state saved for {holder.name} does not fit it, and is left out."
    warnings.warn(message, stacklevel=2)


def without_optimizer(groups: Groups, model: Model, folder: str, reason: str) -> Groups:
    """A file's arrays, less those for the optimizer of the `model` whose path is `folder`."""
    kept = {path: x for path, x in groups.items() if not path.startswith(f"{folder}optimizer/")}
    if model.optimizer and len(kept) < len(groups):
        warnings.warn(f"The optimizer's saved state is left out, as {reason}.", stacklevel=2)
    return kept
