"""`draw`, which picks the view that suits what it is given."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad.engine import Tensor
from minigrad.ops.deferral import Placeholder

from ..render.picture import Picture
from .graph import draw_graph
from .model import draw_model, require_built
from .neurons.classic import draw_classic
from .neurons.example import draw_neurons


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
