"""Chooses the views that suit a model and its data, and adds the programs that they need.

Each view is described by a dict, for the script of the same name in drawing/pages/playing/.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad.common.dry_run import dry_run
from minigrad.engine import Tensor, mode
from minigrad.layers import Conv2D, Dense, Flatten

from ..diagnosis.patient import Batch
from . import probes, writing
from .answers import Answers
from .data import Examples, column
from .learner import Learner

GRID = 48  # points along each side of the plane
MOST_TILES = 16  # of one layer
MOST_TILE_ROWS = 6
MOST_STEPS = 1000  # the probe of a sequence has every step written out


def choose(learner: Learner, training: Examples, tokens: list[str] | None) -> dict[str, Any]:
    """The views of one model, by their names. One whose probe fails is left out, with a warning.

    A model may well train although a probe cannot call it. It may need one size of batch, say.
    """
    views: dict[str, Any] = {}
    if not learner.model._has_call:  # it has only steps of its own, so no pass to look into
        return views
    name, working = "layers", dict(learner.functions)
    try:
        with dry_run():
            for name, make in _suitable(learner, training, tokens).items():
                view = make()
                for key in learner.functions.keys() - working.keys():
                    new = learner.functions[key]
                    new.function(*map(Tensor, new.arguments))
                views[name], working = view, dict(learner.functions)
    except Exception as error:
        learner.functions = working
        warnings.warn(
            f"The page leaves out the {name} view of {learner.model}: {error}", stacklevel=3
        )
    return views


def _suitable(
    learner: Learner, training: Examples, tokens: list[str] | None
) -> dict[str, Callable[[], dict[str, Any]]]:
    """The function that makes each view that suits."""
    model, shown = learner.model, learner.shown
    batch = shown.batch(shown.first(shown.batch_size))
    call = probes.Call(model, batch.x)
    has_loss = _has_loss(call, batch)

    def answers(examples: Examples = shown) -> Answers:
        whole = examples.batch(examples.arrays)
        return Answers(model, call.y_pred, whole if has_loss else whole._replace(y=None))

    found = {"layers": lambda: _layers(learner, has_loss)}
    x, *others = shown.inputs
    is_alone, has_loops = not others, call.has_loops()
    if is_alone and not (has_loops or tokens) and _is_an_image(call, x.shape):
        found["images"] = lambda: _images(learner, answers())
    elif has_loops or tokens or any(_is_a_sequence(call, x.shape) for x in shown.inputs):
        if is_alone and tokens and answers().classes == len(tokens):  # it predicts a token
            found["writer"] = lambda: writing.view(learner, answers(), tokens)
        if has_loss:
            found["sequence"] = lambda: _sequence(learner, answers(), tokens)
    elif is_alone and x.shape[1:] == (2,) and x.dtype.kind == "f":
        found["plane"] = lambda: _plane(learner, answers(training))
    return found


def _has_loss(call: probes.Call, batch: Batch) -> bool:
    """Whether `compute_loss` works. A `train_step` of the user's need not use it."""
    try:
        return call.loss(batch).requires_grad
    except (ValueError, TypeError):
        return False


def _is_an_image(call: probes.Call, shape: tuple[int, ...]) -> bool:
    """With no axis of channels, a grid is an image if it is convolved as one, or flattened."""
    if len(shape) != 3:
        return len(shape) == 4 and shape[-1] in (1, 3)
    if any(isinstance(layer, Conv2D) for layer in call.outputs):
        return True
    first = next((x for x in call.outputs if x.weights or isinstance(x, Flatten)), None)
    return isinstance(first, Flatten) and min(shape[1:]) > 1


def _is_a_sequence(call: probes.Call, shape: tuple[int, ...]) -> bool:
    """Whether an input has steps with features, or a layer gives it such, as an Embedding does."""
    return len(shape) == 3 or any(
        y.ndim == 3 and y.shape[1:2] == shape[1:] for y in call.outputs.values()
    )


def _layers(learner: Learner, has_loss: bool) -> dict[str, Any]:
    def look(batch: Batch) -> Any:
        return probes.layers(learner.model, batch, has_loss)

    learner.add_on_batch("layers", look, learner.shown.batch_size)
    return {"hasLoss": has_loss}


def _described(answers: Answers) -> dict[str, Any]:
    truth = None if answers.truth is None else column(answers.truth)
    return {"classes": answers.classes, "shape": answers.shape, "truth": truth}


def _sequence(learner: Learner, answers: Answers, tokens: list[str] | None) -> dict[str, Any]:
    model, shown = learner.model, learner.shown
    # The input that is shown: the first with features at each step, or else with one number.
    inputs = sorted((x.ndim < 3, i) for i, x in enumerate(shown.inputs) if x.ndim > 1)
    place = inputs[0][1] if inputs else None
    steps = None if place is None else shown.inputs[place].shape[1]
    if steps and steps > MOST_STEPS:
        raise ValueError(f"It takes up to {MOST_STEPS:,} time steps, and these are {steps:,}.")

    def look(batch: Batch) -> dict[str, Any]:
        mode.tape.inspect()  # we read each step's nodes, so a loop must be written out
        call = probes.Call(model, batch.x)
        return {"loops": probes.through_time(call, batch, steps), **answers.guess(call.y_pred)}

    learner.add_on_batch("sequence", look, shown.batch_size if learner.is_stateful else 1)
    return _described(answers) | {"input": place, "tokens": None if place else tokens}


def _plane(learner: Learner, answers: Answers) -> dict[str, Any]:
    model, shown = learner.model, learner.shown

    def look(points: Tensor) -> dict[str, Any]:
        call = probes.Call(model, shown.only_input(points))
        hidden = [(layer, y) for layer, y in list(call.outputs.items())[:-1] if y.ndim == 2]
        maps = [
            probes.tiles(layer.name, "unit", y.reshape(GRID, GRID, -1)[::2, ::2], MOST_TILES)
            for layer, y in hidden[:MOST_TILE_ROWS]
        ]
        return {"answer": answers.of(call.y_pred).reshape(GRID, GRID, -1), "tiles": maps}

    learner.add("plane", look, np.resize(shown.arrays[0], (GRID * GRID, 2)))
    return _described(answers) | {"grid": GRID}


def _images(learner: Learner, answers: Answers) -> dict[str, Any]:
    model, shown = learner.model, learner.shown
    height, width = shown.inputs[0].shape[1:3]
    size = shown.inputs[0][0].size

    def look(batch: Batch) -> dict[str, Any]:
        call = probes.Call(model, batch.x)
        rows = []
        first = next((layer for layer in call.outputs if layer.trainable_weights), None)
        if isinstance(first, Conv2D):
            rows.append(probes.tiles(first.name, "filter", first.kernel.mean(2), MOST_TILES))
        elif isinstance(first, Dense) and len(first.kernel) == size:
            kernel = first.kernel.reshape(height, width, -1, first.units).mean(2)
            rows.append(probes.tiles(first.name, "weight map", kernel, MOST_TILES))
        for layer, y in call.outputs.items():
            if y.ndim == 4 and len(rows) < MOST_TILE_ROWS:
                rows.append(probes.tiles(layer.name, "feature map", y[0], MOST_TILES))
        return {"answer": answers.of(call.y_pred)[0], "tiles": rows}

    def judge(batch: Batch) -> dict[str, Tensor]:
        with mode.setting(grad=False):
            return answers.guess(model(batch.x, training=False))

    learner.add_on_batch("image", look, 1)
    has_a_class_a_pixel = answers.classes and answers.shape
    if can_be_wrong := answers.truth is not None and not has_a_class_a_pixel:
        learner.add_on_batch("judge", judge, shown.batch_size)
    return _described(answers) | {"hasMistakes": can_be_wrong}
