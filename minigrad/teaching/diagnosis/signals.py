"""Findings about the inputs, the units, and the flow of gradients in depth and in time.

Training makes some units die or saturate even when all goes well. So a model that is clearly
learning is held to the second, milder limit of each pair.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from minigrad.drawing.analysis.text import counted, number, percent
from minigrad.engine import Tensor

from .report import Finding
from .survey import Seen, Survey
from .units import distinct_columns

LARGE_INPUT, SMALL_INPUT = 10, 0.02  # a typical value, and the largest one
DEAD = 0.5, 0.9  # the share of a layer's units
SATURATED = 0.5, 0.9  # the share of a layer's values
SATURATED_AT_FIRST = 0.25  # before any update, when a healthy layer has next to none
VANISHED = 3e-3, 1e-5  # what is left of the gradient, from the last layer back to an earlier one
EXPLODED = 50, 1000
FORGETTING = 0.55, 0.45  # what one step back in time leaves of it
FORGETTING_WITH_GATES = 0.3  # gates start half shut, and can learn to open
FORGOTTEN = 1e-6  # what all the steps back in time leave of it
OVERFLOWING = 1e15  # a value whose square is near the end of float32
GROWN = 20, 1000  # what all the steps back in time make of it


SMALLER_WEIGHTS = (
    "Start with smaller weights ('glorot_uniform' or 'he_normal'), add BatchNormalization, or give "
    "the optimizer clipnorm=1."
)


def findings(survey: Survey, is_learning: bool, is_new: bool = False) -> Iterator[Finding]:
    for layer in survey.layers.values():
        yield from _input_scale(layer)
        yield from _symmetric(layer)
        in_time = list(_in_time(layer, is_learning, is_new))
        # Flat units are harmless in a model that learns, unless they stop the gradient.
        is_mild = is_learning and not any(finding.kind == "vanishing" for finding in in_time)
        yield from _flat_units(layer, is_mild, is_new)
        yield from in_time
    yield from _in_depth(survey, is_learning)
    if huge := [layer for layer in survey.layers.values() if layer.peak > OVERFLOWING]:
        evidence = f"Its values grow to {number(huge[0].peak)}, and gradients grow with them."
        yield Finding("exploding", huge[0].name, evidence, SMALLER_WEIGHTS)


def _input_scale(layer: Seen) -> Iterator[Finding]:
    data = layer.data
    if data.rms > LARGE_INPUT or 0 < data.largest < SMALL_INPUT:
        yield Finding(
            "input_scale",
            layer.name,
            f"Its inputs are typically {number(data.rms)} in size, and at most "
            f"{number(data.largest)}. Starting weights and learning rates expect about 1.",
            "Scale the inputs: divide pixels by 255, or start the model with a Normalization layer "
            "and adapt it to the data.",
        )


def _symmetric(layer: Seen) -> Iterator[Finding]:
    if layer.is_output:  # each output has a target of its own, which soon sets it apart
        return
    for kernel in layer.kernels:
        columns, distinct = kernel.shape[-1], distinct_columns(kernel._value)
        if distinct <= 0.6 * columns:
            yield Finding(
                "symmetric",
                layer.name,
                f"The {columns} columns of its {kernel.name} hold only "
                f"{counted(distinct, 'different set')} of weights. Units that are alike compute "
                "the same, and stay alike if they get the same gradient.",
                "Start the weights at random, as the default 'glorot_uniform' does, and not at a "
                "constant.",
            )
            return


def _flat_units(layer: Seen, is_learning: bool, is_new: bool) -> Iterator[Finding]:
    if layer.is_output and is_learning:  # it is meant to be sure of its answers
        return
    dead, units = layer.units.dead
    # Half of a new layer's units may be off for all rows by chance, and more in a narrow one.
    if dead and dead / units >= min(max(DEAD[is_learning], 0.5 + 1.2 / math.sqrt(units)), 1):
        yield Finding(
            "dead",
            layer.name,
            f"{dead} of its {counted(units, 'unit')} stayed off for every row, so no gradient "
            "passes through them.",
            "Start again with a lower learning rate, scaled inputs and biases of 0; or use "
            "'leaky_relu', which has a slope everywhere.",
        )
    limit = SATURATED_AT_FIRST if is_new else SATURATED[is_learning]
    if (saturated := layer.units.saturated or 0) >= limit:
        yield Finding(
            "saturated",
            layer.name,
            f"{percent(saturated)} of its activations lie on the flat ends of their curve, where "
            "almost no gradient passes.",
            "Scale the inputs, start with smaller weights (the default 'glorot_uniform') and use "
            "a lower learning rate; or put BatchNormalization before the activation.",
        )


def _in_time(layer: Seen, is_learning: bool, is_new: bool) -> Iterator[Finding]:
    if (memory := layer.memory) is None:
        return
    evidence = (
        f"Each step back in time multiplies the gradient by {number(memory.factor)}, which over "
        f"{counted(round(memory.steps), 'step')} makes {number(memory.total)}."
    )
    limit = FORGETTING_WITH_GATES if memory.is_gated else FORGETTING[is_learning]
    is_steep = memory.factor < limit and memory.total < 1e-3
    if memory.is_gated and not (is_new or memory.is_read_once):
        is_steep = False  # with a target at every step, gates often learn to forget at first
    is_long = memory.is_read_once and memory.total < FORGOTTEN
    if is_steep or (is_long and not is_learning and not memory.is_gated):
        remedy = "Use an LSTM or a GRU, with" if not memory.is_gated else "Use"
        remedy += " the default initializers, or use shorter sequences."
        yield Finding("vanishing", layer.name, evidence, remedy)
    elif memory.total > GROWN[is_learning]:
        remedy = (
            "Give the optimizer clipnorm=1, and start the recurrent kernel as 'orthogonal' with a "
            "gain of 1; or use an LSTM or a GRU."
        )
        yield Finding("exploding", layer.name, evidence, remedy)


def _in_depth(survey: Survey, is_learning: bool) -> Iterator[Finding]:
    """Compare the norm of the gradient at each layer with that at the last one above it."""
    tops: dict[Seen, Seen] = {}
    for top in reversed(survey.layers.values()):
        stack = [top] if top.kernels and top.gradients.squares and top not in tops else []
        while stack:
            if (layer := stack.pop()) not in tops:
                tops[layer] = top
                stack += layer.below
    ratios = {
        layer: math.sqrt(layer.gradients.squares / tops[layer].gradients.squares)
        for layer in survey.layers.values()
        if layer in tops and layer.gradients.squares and any(w.requires_grad for w in layer.kernels)
    }
    if not ratios:
        return

    def evidence(layer: Seen) -> str:
        return (
            f"The gradient that reaches it is {number(ratios[layer])} times that at "
            f"{tops[layer].name!r}."
        )

    if ratios[weakest := min(ratios, key=ratios.__getitem__)] < VANISHED[is_learning]:
        remedy = (
            "Use ReLU with 'he_normal' or tanh with 'glorot_uniform', in place of sigmoids or "
            "small weights; or add BatchNormalization or skip connections, or use fewer layers."
        )
        yield Finding("vanishing", weakest.name, evidence(weakest), remedy)
    if ratios[strongest := max(ratios, key=ratios.__getitem__)] > EXPLODED[is_learning]:
        yield Finding("exploding", strongest.name, evidence(strongest), SMALLER_WEIGHTS)


def without_gradient(
    model: Any, survey: Survey, woken: set[Tensor], is_learning: bool
) -> Iterator[Finding]:
    """Weights that the loss does not depend on, and layers whose gradients are all 0.

    `woken` are the weights that did get a gradient in the trial steps.
    """
    if not model.trainable_weights:
        evidence = "The model has no trainable weights."
        yield Finding("no_gradient", None, evidence, "Set trainable=True on the layers to train.")
    groups: dict[str, list[Tensor]] = {}
    for holder in model.walk() if model.trainable else ():
        for weight in holder.own_weights:
            name = survey.owners[weight].name if weight in survey.owners else holder.name
            groups.setdefault(name, []).extend([weight] if weight.trainable else [])
    for name, weights in groups.items():
        if cut := [weight for weight in weights if weight not in survey.gradients]:
            yield Finding(
                "no_gradient",
                name,
                f"No path leads back from the loss to its {_names(cut)}.",
                "See that its result is used, and does not pass through stop_gradient, detach, "
                "numpy(), argmax, rounding or a comparison. If it should not learn, set "
                "trainable=False.",
            )
        elif (
            weights
            and not is_learning
            and not any(
                survey.gradients[w].squares or (w in woken and not getattr(w, "regularizer", None))
                for w in weights
            )
        ):
            yield Finding(
                "no_gradient",
                name,
                f"The gradient of its {_names(weights)} is exactly 0 for every row.",
                "Look from here to the loss for dead units, weights that are all 0, or an op that "
                "is flat, such as sign or round.",
            )


def _names(weights: list[Tensor]) -> str:
    return " and ".join(dict.fromkeys(weight.name or "weight" for weight in weights))
