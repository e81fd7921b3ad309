"""The size of the gradient at each time step and at each layer."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from minigrad.drawing.analysis.links import sources
from minigrad.drawing.analysis.notation import symbol
from minigrad.drawing.analysis.summaries import norm
from minigrad.drawing.analysis.through_time import time_gradients
from minigrad.drawing.analysis.walk import start_of
from minigrad.drawing.render.options import Options
from minigrad.drawing.views.bptt.network import Losses, named_losses
from minigrad.engine import Tensor
from minigrad.engine.backward import backpropagate, topological

from .common import add_line, axes, finish, plain, sized

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def gradient_by_step(
    loss: Losses,
    follow: int | None = None,
    state: str | None = None,
    ax: Axes | None = None,
    *,
    notation: str = "keras",
    slide: bool = False,
) -> Axes:
    """‖∂L/∂hₜ‖ against t, for each recurrent layer of a loss, or of several losses by name.

    Args:
        loss: A Tensor of one number with its graph, or a dict of them.
        follow: Take the gradient of this step's own loss (from 0; -1 is the last).
        state: The name of the state, such as "c" for an LSTM's cell state; by default the first.
        ax: The axes to draw on; by default new ones.
        notation: "keras" (h) or "course" (a).
        slide: Whether to make the figure 16:9, with text that a lecture hall can read.

    >>> ax = mg.plots.gradient_by_step(layers.GRU(4)(np.ones((1, 5, 2))).sum())
    >>> ax.lines[0].get_xdata().tolist()
    [1, 2, 3, 4, 5]
    """
    curves, states, course = {}, set(), Options(notation=notation).course
    for model, root in named_losses(loss):
        flows = time_gradients(root, follow)
        for name, flow in flows.items():
            by_symbol = {symbol(key, course=course): key for key in flow.states}
            key = by_symbol.get(state, state) if state else next(iter(flow.states))
            if key in flow.states:
                label = name if model is None else model if len(flows) == 1 else f"{model}: {name}"
                states.add(symbol(key, course=course))
                curves[label] = [flow.step_number(t) for t in range(len(flow))], flow.norms(key)
    if not curves:
        raise ValueError(f"No recurrent layer here has a state named {state!r}.")
    ax = axes(ax)
    for label, (steps, norms) in curves.items():
        add_line(ax, steps, norms, label)
    finish(ax, "time step", f"‖∂L/∂{' or '.join(sorted(states))}‖", log=True)
    return sized(ax, slide)


def gradient_by_depth(loss: Losses, ax: Axes | None = None, *, slide: bool = False) -> Axes:
    """The norm of the gradient of each layer's weights, from the input to the loss.

    A dead layer's norm is 0, which a logarithmic axis lacks. It gets a mark on the bottom edge.

    Args:
        loss: A Tensor of one number with its graph, or a dict of them to compare.
        ax: The axes to draw on; by default new ones.
        slide: Whether to make the figure 16:9, with text that a lecture hall can read.

    >>> model = mg.Sequential([layers.Dense(3, "sigmoid") for _ in range(4)])
    >>> len(mg.plots.gradient_by_depth(model(np.ones((1, 2))).sum()).lines[0].get_ydata())
    4
    """
    curves = {model: _layer_norms(root) for model, root in named_losses(loss)}
    ax = axes(ax)
    for model, norms in curves.items():
        add_line(ax, np.arange(1, len(norms) + 1), list(norms.values()), model or "weights")
    finish(ax, "layer, from the input to the loss", "‖∂L/∂W‖", log=True)
    if len(curves) == 1 and len(norms) <= 20:
        names = [plain(name) for *_, name in norms]
        ax.set_xticks(range(1, len(norms) + 1), names, rotation=30, horizontalalignment="right")
    return sized(ax, slide)


def _layer_norms(loss: Tensor) -> dict[tuple[object, ...], float]:
    """A weight belongs to the scope that first used it, or else stands alone.

    Each key ends with the name to show. Two layers may have one name, so they go by their frames.
    """
    order = topological(start_of(loss))
    grads = backpropagate(order, np.ones(loss.shape, loss.dtype))
    norms: dict[tuple[object, ...], float] = {}
    for node in order:
        for x in sources(node):
            if x.op is None and x in grads:
                path = [id(f) if f.kind and f.t is None else f.name for f in node.scope]
                name = node.scope[-1].name if path else x.name or f"w{len(norms) + 1}"
                key = (*(path or [id(x)]), name)
                norms[key] = math.hypot(norms.get(key, 0), norm(grads.pop(x)))
    return norms
