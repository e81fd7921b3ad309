"""The states and gates of a recurrent layer, as a heat map."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.drawing.analysis.through_time import time_gradients
from minigrad.drawing.views.bptt.network import step_labels
from minigrad.engine import Tensor

from .common import axes, largest, pick, plain, whole_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def heat_map(
    loss: Tensor,
    name: str = "h",
    layer: str | None = None,
    labels: Sequence[Any] | None = None,
    example: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """One state or gate of a recurrent layer, units against steps, for one row of the batch.

    Args:
        loss: A Tensor of one number, with its graph.
        name: The state or gate, or "gates" for every gate's mean over the units.
        layer: The name of the layer or scope; by default the first one.
        labels: A text or list with a character or word for each step.
        example: The row of the batch.
        ax: The axes to draw on; by default new ones.

    >>> loss = layers.LSTM(4)(np.ones((1, 5, 2))).sum()
    >>> mg.plots.heat_map(loss, "forget", labels="hello").images[0].get_array().shape
    (4, 5)
    """
    flows = time_gradients(loss)
    flow = pick(flows, next(iter(flows)) if layer is None else layer, "recurrent layer")
    means = flow.gate_means(example)
    values = pick(({"gates": None} if means else {}) | flow.values | flow.gates, name, "value")
    if values is None:
        table = np.array(list(means.values()))
    else:
        table = (values[:, example] if values.ndim > 2 else values).reshape(len(flow), -1).T
    tokens = [] if labels is None else step_labels(labels, len(flow))
    if labels is not None and not tokens:
        raise ValueError(f"Expected a label for each of the {len(flow)} steps.")

    ax = axes(ax, (min(max(6.4, 0.16 * len(flow)), 14), 2.4 if values is None else 4))
    is_gate, first = values is None or name in means, flow.step_number(0)
    limit = 1 if is_gate else largest(table)
    image = ax.imshow(
        table,
        cmap="Blues" if is_gate else "RdBu_r",
        vmin=0 if is_gate else -limit,
        vmax=limit,
        aspect="auto",
        interpolation="nearest",
        extent=(first - 0.5, first + len(flow) - 0.5, len(table) - 0.5, -0.5),
    )
    ax.figure.colorbar(image, ax=ax, label="opening" if is_gate else "value", pad=0.02)
    ax.set(title=plain(f"{flow.name}: {name}"), xlabel="input" if tokens else "time step")
    whole_ticks(ax.xaxis, ax.yaxis)
    if values is None:
        ax.set_yticks(range(len(means)), [plain(gate) for gate in means])
    else:
        ax.set_ylabel("unit")
    if tokens:
        every, turn = math.ceil(len(flow) / 120), 60 if max(map(len, tokens)) > 2 else 0
        places = range(first, first + len(flow), every)
        side = "right" if turn else "center"
        texts = [plain(token) for token in tokens[::every]]
        ax.set_xticks(places, texts, rotation=turn, ha=side, rotation_mode="anchor")
    return ax
