"""A model's weights, and the variables of its optimizer and metrics: to arrays, and back."""

from __future__ import annotations

import re
import warnings
from collections.abc import Collection, Iterator

import numpy as np

from minigrad.engine import Array, Variable
from minigrad.layers import Layer
from minigrad.metrics import Metric
from minigrad.optimizers import Optimizer

from ..model import Model
from .paths import Holder, holders

Groups = dict[str, list[Array]]  # the arrays at each path
Changes = list[tuple[Variable, Array]]  # variables, and the values that they are to take


def _variables(
    model: Model, saved: Groups | None = None, unsaved: Collection[Variable] = ()
) -> Iterator[tuple[str, Holder, list[Variable]]]:
    """The variables at each path: those to save, or those that the `saved` arrays are for."""
    owners = {x.optimizer: x for x in model.walk() if isinstance(x, Model)}
    for path, holder in holders(model, saved or ()):
        if isinstance(holder, Layer):
            weights = holder.own_weights
            if saved is not None and len(saved.get(path, ())) < len(weights):
                weights = [w for w in weights if w not in unsaved]
            yield path, holder, weights
        elif isinstance(holder, Metric):
            yield path, holder, getattr(holder, "own_variables", holder.variables)
        elif holder not in owners:
            yield path, holder, holder.variables
        else:  # an optimizer has slots, such as momenta, only once it has been used
            owner, without_slots = owners[holder], len(holder.variables_for([]))
            used = len(holder.variables if saved is None else saved.get(path, ())) > without_slots
            variables = holder.variables_for(owner.trainable_weights if used else [])
            yield path, holder, variables
            # Keras has no place for the slots of weights that were frozen after some training.
            aside = path.removesuffix("vars") + "frozen/vars"
            if aside in saved if saved is not None else len(holder.variables) > len(variables):
                yield aside, holder, holder.variables_for(owner.non_trainable_weights)


def arrays_of(model: Model) -> Groups:
    """The values of all of a model's variables, by path."""
    return {path: [v.numpy() for v in variables] for path, _, variables in _variables(model)}


def match(
    model: Model, groups: Groups, unsaved: Collection[Variable] = (), strict: bool = False
) -> tuple[Changes, list[str]]:
    """Pair the variables with a file's arrays, and describe the weights that do not fit.

    The file may lack the `unsaved` variables. Unless `strict`, it may come from another
    optimizer, whose state is then left out.
    """
    left, faults = dict(groups), []
    fresh: dict[Variable, Array] = {}
    changes: Changes = []
    for path, holder, variables in _variables(model, groups, unsaved):
        saved = left.pop(path, [])
        theirs, ours = [a.shape for a in saved], [v.shape for v in variables]
        if theirs == ours:
            changes += zip(variables, saved, strict=True)
            if isinstance(holder, Optimizer):  # slots that the file lacks must start again
                fresh |= {v: np.full(v.shape, holder.slot_start()) for v in holder.variables}
        elif isinstance(holder, Layer) or (strict and holder is model.optimizer):
            owner = holder if isinstance(holder, Layer) else "the optimizer"
            faults.append(f"{owner} has shapes {ours}, but the file has {theirs[:20]}")
        elif saved:
            warnings.warn(
                f"The state saved for {holder.name} does not fit it, and is left out.", stacklevel=2
            )
    faults += [
        f"the model has no place for the weights in {path!r:.200}"
        for path in left
        if not re.search("optimizer|metric|tracker", path)  # which only compile would make
    ]
    return list((fresh | dict(changes)).items()), faults


def without_optimizer(groups: Groups, model: Model, folder: str, reason: str) -> Groups:
    """A file's arrays, less those for the optimizer of the `model` whose path is `folder`."""
    kept = {path: x for path, x in groups.items() if not path.startswith(f"{folder}optimizer/")}
    if model.optimizer and len(kept) < len(groups):
        warnings.warn(f"The optimizer's saved state is left out, as {reason}.", stacklevel=2)
    return kept
