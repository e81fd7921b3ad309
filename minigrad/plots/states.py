"""The states and gates of a recurrent layer, as a heat map."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.drawing.analysis.flow import Flow
from minigrad.drawing.analysis.notation import in_course, symbol
from minigrad.drawing.analysis.summaries import largest
from minigrad.drawing.analysis.through_time import time_gradients
from minigrad.drawing.render.options import Options
from minigrad.drawing.render.style import GREY
from minigrad.drawing.views.bptt.network import step_labels
from minigrad.engine import Array, Tensor

from .common import axes, name_ticks, pick, plain, sized, whole_ticks, write_numbers

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def heat_map(
    loss: Tensor,
    name: str = "h",
    layer: str | None = None,
    labels: Sequence[Any] | None = None,
    example: int = 0,
    ax: Axes | None = None,
    *,
    notation: str = "keras",
    slide: bool = False,
) -> Axes:
    """One state or gate of a recurrent layer, units against steps, for one row of the batch.

    Steps that are padding are hatched, since the layer ignores what it computes there.

    Args:
        loss: A Tensor of one number, with its graph.
        name: The state or gate, or "gates" for every gate's mean over the units.
        layer: The name of the layer or scope; by default the first one.
        labels: A text or list with a character or word for each step.
        example: The row of the batch.
        ax: The axes to draw on; by default new ones.
        notation: "keras" (h, forget) or "course" (a, Γf). A GRU's Γu is 1 minus Keras' update gate.
        slide: Whether to make the figure 16:9, with text that a lecture hall can read.

    >>> loss = layers.LSTM(4)(np.ones((1, 5, 2))).sum()
    >>> mg.plots.heat_map(loss, "forget", labels="hello").images[0].get_array().shape
    (4, 5)
    """
    flows = time_gradients(loss)
    flow = pick(flows, next(iter(flows)) if layer is None else layer, "recurrent layer")
    name, table, gates = _table(flow, name, example, Options(notation=notation).course)
    tokens = [] if labels is None else step_labels(labels, len(flow))
    if labels is not None and not tokens:
        raise ValueError(f"Expected a label for each of the {len(flow)} steps.")
    padding = np.zeros(len(flow), bool) if flow.mask is None else ~flow.mask[:, example]

    ax = axes(ax, (min(max(6.4, 0.16 * len(flow)), 14), 2.4 if name == "gates" else 4))
    is_gate, first = name == "gates" or name in gates, flow.step_number(0)
    limit = 1 if is_gate else largest(table[:, ~padding]) or 1
    image = ax.imshow(
        np.ma.masked_array(table, np.broadcast_to(padding, table.shape)),
        cmap="Blues" if is_gate else "RdBu_r",
        vmin=0 if is_gate else -limit,
        vmax=limit,
        aspect="auto",
        interpolation="nearest",
        extent=(first - 0.5, first + len(flow) - 0.5, len(table) - 0.5, -0.5),
    )
    for t in np.flatnonzero(padding) + first:
        ax.axvspan(t - 0.5, t + 0.5, facecolor="none", edgecolor=GREY, hatch="//", linewidth=0)
    if max(table.shape) <= 8:
        write_numbers(ax, image)
    ax.figure.colorbar(image, ax=ax, label="opening" if is_gate else "value", pad=0.02)
    across = ("input" if tokens else "time step") + (" (hatched: padding)" if padding.any() else "")
    ax.set(title=plain(f"{flow.name}: {name}"), xlabel=across)
    whole_ticks(ax.xaxis, ax.yaxis)
    if name == "gates":
        ax.set_yticks(range(len(gates)), [plain(gate) for gate in gates])
    else:
        ax.set_ylabel("unit")
    if tokens:
        name_ticks(ax.xaxis, tokens, 40 if slide else max(40, min(len(flow), 120)), first)
    return sized(ax, slide)


def _table(flow: Flow, name: str, example: int, course: bool) -> tuple[str, Array, list[str]]:
    """The name to show, its numbers as (units or gates, steps), and the names of the gates."""
    means, named = flow.gate_means(example), flow.gates
    if course:
        means, named = in_course(flow, means), in_course(flow, named)
    named = {symbol(state, course=course): x for state, x in flow.values.items()} | named
    name = dict(zip([*flow.values, *flow.gates], named, strict=False)).get(name, name)
    values = pick(({"gates": None} if means else {}) | named, name, "value")
    if values is None:
        return name, np.array(list(means.values())), list(means)
    table = (values[:, example] if values.ndim > 2 else values).reshape(len(flow), -1).T
    return name, table, list(means)
