"""`draw`, which picks the view that suits what it is given, and `draw_step`."""

from __future__ import annotations

from typing import Any

import numpy as np

from minigrad.engine import Tensor, scope
from minigrad.engine.derivatives import gradients

from ..analysis import folding
from ..analysis.loops import Unrolled
from ..analysis.snapshot import Snapshot
from ..analysis.walk import Walk, start_of
from ..pages.stepper import graph_page
from ..render.boxes import Scene, graph_of
from ..render.picture import Picture
from .model import draw_model
from .neurons import draw_neurons
from .op_graph import op_scene
from .step import OpenedSteps, find_step


def draw(subject: Any, *args: Any, **options: Any) -> Picture:
    """Draw a graph or a model. No weight, gradient or random stream is changed.

    - `draw(loss)`: the ops, with values and gradients. Its options are `fold`, `wrt` and `title`.
    - `draw(model)`: the layers, with shapes and numbers of weights. Its options are
      `expand_nested` and `title`.
    - `draw(model, x, y)`: a small dense network, neuron by neuron, at one example. Its options are
      `loss`, `learning_rate` and `title`. `draw(model, neurons=True)` shows just the weights.

    Args:
        subject: A Tensor with its graph, or a built model.
        *args: For a Tensor, `fold`. For a model, an example `x` and its target `y`.
        **options: `fold` says what a box is: an "op", "equation", "step" or "layer", or with
            "auto" the finest that can be read. `wrt=w` draws the graph that computes ∂loss/∂w.
            `expand_nested=False` draws a model inside a model as one box. `loss(y, output)` takes
            the place of the compiled loss. `learning_rate` shows each weight after one update.

    >>> w = mg.Variable(0.5, name="w")
    >>> mg.draw(mg.tanh(2 * w)).save("stepper.html").name
    'stepper.html'
    """
    if isinstance(subject, Tensor):
        return draw_graph(subject, *args, **options)
    if not hasattr(subject, "trainable_weights"):
        raise TypeError(
            f"draw takes a Tensor with its graph, or a model, but got {type(subject).__name__}. "
            "For a model's loss, pass model.compute_loss(x, y)."
        )
    if options.pop("neurons", bool(args) or "x" in options):
        return draw_neurons(subject, *args, **options)
    return draw_model(subject, *args, **options)


def draw_graph(
    loss: Tensor, fold: str = "auto", *, wrt: Tensor | None = None, title: str | None = None
) -> Picture:
    """Draw the ops behind a Tensor, with their values and gradients.

    Args:
        loss: A Tensor with its graph. For several elements, the gradients are those of their sum.
        fold: "op", "equation", "step" or "layer"; "auto" takes the finest that can be read.
        wrt: Draw the graph of the backward pass that computes ∂loss/∂wrt.
        title: Your own title.
    """
    if wrt is not None:
        loss = _gradient(loss, wrt)
    snapshot = Snapshot(Walk.of(loss, np.ones(loss.shape)))
    groups, level = folding.fold(snapshot, fold)
    if level != "equation":
        return _picture(op_scene(snapshot, groups, level, title))
    ops = op_scene(snapshot, folding.unfolded(snapshot), "op", title)
    return _picture(op_scene(snapshot, groups, level, title), ops)


def _picture(scene: Scene, ops: Scene | None = None) -> Picture:
    """The stepper of a picture of equations goes through their `ops`, as the chain rule does."""
    graph = graph_of(scene)
    return Picture(graph, lambda: graph_page(graph_of(ops) if ops else graph, ops or scene))


def _gradient(loss: Tensor, wrt: Tensor) -> Tensor:
    if not isinstance(wrt, Tensor):
        raise TypeError(f"wrt is the Tensor to differentiate by, but got {type(wrt).__name__}.")
    name = loss.name or "L"
    # Only what needs a gradient is kept in a graph, and every backward op comes from the seed.
    seed = Tensor(np.ones(loss.shape), True, f"∂{name}/∂{name}", loss.dtype)
    with scope("backward pass"):
        (gradient,) = gradients(loss, [wrt], seed, keep_graph=True)
        if gradient is None or not wrt.requires_grad:
            raise ValueError(
                f"No gradient of {name} reaches {wrt.name or 'wrt'}, so it has no graph."
            )
        return gradient.named(f"∂{name}/∂{wrt.name or 'x'}")


def draw_step(
    loss: Tensor,
    t: int = -1,
    layer: str | None = None,
    *,
    fold: str = "equation",
    title: str | None = None,
) -> Picture:
    """Draw the inside of one time step of a recurrent layer: its gates, values and gradients.

    Args:
        loss: A Tensor of one number, with its graph.
        t: The step, from 0; -1 is the last.
        layer: The name of the layer or scope; by default the first one.
        fold: "equation" for a box for each equation, as in a textbook, or "op" for each op.
        title: Your own title.

    >>> loss = layers.LSTM(4)(np.ones((1, 3, 2))).sum()
    >>> "forget₂" in mg.draw_step(loss, t=1).svg()
    True
    """
    if fold not in ("equation", "op"):
        raise ValueError(f"fold is 'equation' or 'op', but got {fold!r}.")
    steps = OpenedSteps(
        Unrolled(start_of(loss)), Walk.of(loss), lambda layers: [find_step(layers, layer, t)]
    )
    (step,) = steps.links
    ops = steps.scene(step, title=title)
    return _picture(ops) if fold == "op" else _picture(steps.scene(step, True, title), ops)
