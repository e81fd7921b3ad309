"""`draw`, which picks the view that suits what it is given, and `draw_step`."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad.engine import Tensor, scope
from minigrad.engine.derivatives import gradients
from minigrad.ops.deferral import Placeholder

from ..analysis import folding
from ..analysis.loops import Unrolled
from ..analysis.snapshot import Snapshot
from ..analysis.walk import Walk, start_of
from ..pages.stepper import graph_page
from ..render.boxes import Scene, graph_of
from ..render.picture import Picture
from .model import draw_model, require_built
from .neurons.classic import draw_classic
from .neurons.example import draw_neurons
from .op_graph import op_scene
from .step import OpenedSteps, find_step


def draw(subject: Any, *args: Any, **options: Any) -> Picture:
    """Draw a graph, a model or a classical network. No weight, gradient or random stream changes.

    - `draw(loss)`: the ops, with values and gradients. Its own options are `fold` and `wrt`.
    - `draw(model)`: the layers, with shapes and numbers of weights. Its own is `expand_nested`.
    - `draw(model, x, y)`: a dense network neuron by neuron, or a convolutional one as volumes, at
      one example. Its own options are `loss` and `learning_rate`. `draw(model, neurons=True)`
      shows just the weights.
    - `draw(network, x)`: a Perceptron, Adaline, McCulloch-Pitts net, Maxnet or Hopfield network,
      and what it does with `x`, if that is given.

    Args:
        subject: A Tensor with its graph, a built model, or a classical network.
        *args: For a Tensor, `fold`. Otherwise an example `x` and, for a model, its target `y`.
        **options: Every view takes `title`, `slide=True` for a 16:9 slide with large text,
            `show` ("forward", "backward" or "both") and `notation` ("keras" or "course").
            `fold` says what a box is: an "op", "equation", "step" or "layer", or with
            "auto" the finest that can be read. `wrt=w` draws the graph that computes ∂loss/∂w.
            `expand_nested=False` draws a model inside a model as one box. `loss(y, output)` takes
            the place of the compiled loss. `learning_rate` shows each weight after one update.

    >>> w = mg.Variable(0.5, name="w")
    >>> mg.draw(mg.tanh(2 * w)).save("stepper.html").name
    'stepper.html'
    """
    view: Callable[..., Picture]
    if isinstance(subject, Tensor):
        view, what = draw_graph, "a Tensor"
    elif isinstance(subject, (type, Placeholder)):
        raise TypeError(_refusal(subject))
    elif hasattr(subject, "_circuit"):
        view, what = draw_classic, f"a {type(subject).__name__}"
    elif not hasattr(subject, "trainable_weights"):
        raise TypeError(_refusal(subject))
    elif options.pop("neurons", bool(args) or "x" in options):
        require_built(subject)
        view, what = draw_neurons, "a model at an example"
    else:
        view, what = draw_model, "a model's layers"
    signature = inspect.signature(view)
    try:
        signature.bind(subject, *args, **options)
    except TypeError as error:
        known = ", ".join(list(signature.parameters)[1:])
        raise TypeError(f"For {what}, draw takes {known}. This call fails: {error}.") from None
    return view(subject, *args, **options)


def _refusal(subject: Any) -> str:
    """Why `subject` cannot be drawn, and what to pass instead."""
    got, remedy = type(subject).__name__, "For a model's loss, pass model.compute_loss(x, y)."
    if isinstance(subject, type):
        got, remedy = f"the class {subject.__name__}", "Make one first, and draw that."
    elif isinstance(subject, Placeholder):
        got, remedy = "a symbolic tensor", "It has no numbers: draw mg.Model(inputs, outputs)."
    elif hasattr(subject, "history"):
        remedy = "For what fit returns, use mg.plots.training_curves(history)."
    elif isinstance(subject, (list, tuple, dict)):
        remedy = "Draw one item at a time, or add several losses together."
    elif isinstance(subject, (np.ndarray, np.generic, int, float)):
        remedy = f"Plain numbers, as from predict or .numpy(), have no graph. {remedy}"
    elif callable(subject):
        remedy = "Call it on an mg.Variable, and draw the result."
    return f"draw takes a Tensor with its graph, or a model, but got {got}. {remedy}"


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
