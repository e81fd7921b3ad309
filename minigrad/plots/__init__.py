"""Plots, with matplotlib. Each draws on the axes `ax`, or on new ones, and returns them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.drawing.analysis.flow import Flow, time_gradients
from minigrad.drawing.analysis.loops import sources
from minigrad.drawing.analysis.step_losses import start_of
from minigrad.drawing.render.style import norm
from minigrad.drawing.views.bptt.scene import (
    Losses,
    gate_means,
    named_losses,
    step_labels,
    step_number,
)
from minigrad.engine import Array, Operand, Tensor, mode, no_grad
from minigrad.engine.backward import backpropagate, topological

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MOST_TILES = 64


def axes(ax: Axes | None, size: tuple[float, float] = (6.4, 4.0)) -> Axes:
    """`ax`, or the axes of a new figure."""
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            'Plots need matplotlib. In a clone of minigrad, run: pip install ".[plot]"'
        ) from error
    return pyplot.subplots(figsize=size, layout="constrained")[1]


def _plain(text: object) -> str:
    """A user's text, kept from being read as a formula."""
    return str(text).replace("$", r"\$")


def _line(ax: Axes, x: Any, y: Any, label: object, **looks: Any) -> Any:
    looks = {"color": COLOURS[len(ax.lines) % len(COLOURS)], **looks}
    return ax.plot(x, y, marker="o" if len(x) <= 30 else "", ms=4, label=_plain(label), **looks)[0]


def _whole_ticks(*sides: Any) -> None:
    from matplotlib.ticker import MaxNLocator

    for side in sides:
        side.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5], integer=True, min_n_ticks=1))


def _finish(ax: Axes, x: str, y: str, log: bool) -> Axes:
    ax.set(xlabel=x, ylabel=_plain(y))
    if log and any(0 < y < math.inf for line in ax.lines for y in np.ravel(line.get_ydata())):
        ax.set_yscale("log", nonpositive="mask")
    _whole_ticks(ax.xaxis)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25)
    ax.legend(frameon=False)
    return ax


def training_curves(
    history: Any, metric: str = "loss", log: bool = False, ax: Axes | None = None
) -> Axes:
    """A metric against the epoch, dashed for validation.

    `history` is what `fit` returned, its dict of lists, or a dict of several histories by name.

    >>> ax = mg.plots.training_curves({"loss": [3, 2, 1], "val_loss": [3, 2, 4]})
    >>> [line.get_label() for line in ax.lines]
    ['training', 'validation']
    """
    history = getattr(history, "history", history)
    runs = {f"{name}": getattr(run, "history", run) for name, run in history.items()}
    if not runs or not all(isinstance(run, Mapping) for run in runs.values()):
        runs = {"": history}
    for run in runs.values():
        if metric not in run:
            raise ValueError(f"This history has no {metric!r}. It has {list(run)}.")
    ax = axes(ax)
    for i, (name, run) in enumerate(runs.items()):
        epochs = np.arange(1, len(run[metric]) + 1)
        _line(ax, epochs, run[metric], name or "training", color=COLOURS[i % len(COLOURS)])
        if values := list(run.get(f"val_{metric}", [])):
            every = len(epochs) // len(values)  # validation may have skipped epochs
            label = f"{name}, validation" if name else "validation"
            looks = {"color": COLOURS[i % len(COLOURS) if name else 1], "linestyle": "--"}
            _line(ax, every * np.arange(1, len(values) + 1), values, label, **looks)
    return _finish(ax, "epoch", metric, log)


def gradient_by_step(
    loss: Losses, follow: int | None = None, state: str | None = None, ax: Axes | None = None
) -> Axes:
    """‖∂L/∂hₜ‖ against t, for each recurrent layer of a loss, or of several losses by name.

    `follow` is as in `time_gradients`. `state="c"` plots an LSTM's cell state instead of h.
    """
    curves = {}
    for model, root in named_losses(loss):
        flows = time_gradients(root, follow)
        for name, flow in flows.items():
            if state is None or state in flow.states:
                label = name if model is None else model if len(flows) == 1 else f"{model}: {name}"
                curves[label] = _steps(flow), flow.norms(state)
    if not curves:
        raise ValueError(f"No recurrent layer here has a state named {state!r}.")
    ax = axes(ax)
    for label, (steps, norms) in curves.items():
        _line(ax, steps, norms, label)
    return _finish(ax, "time step", f"‖∂L/∂{state or 'h'}‖", log=True)


def gradient_by_depth(loss: Losses, ax: Axes | None = None) -> Axes:
    """The norm of the gradient of each layer's weights, from the input to the loss."""
    curves = {model: _layer_norms(root) for model, root in named_losses(loss)}
    ax = axes(ax)
    for model, norms in curves.items():
        _line(ax, np.arange(1, len(norms) + 1), list(norms.values()), model or "weights")
    _finish(ax, "layer, from the input to the loss", "‖∂L/∂W‖", log=True)
    if len(curves) == 1 and len(norms) <= 20:
        names = [_plain(path[-1]) for path in norms]
        ax.set_xticks(range(1, len(norms) + 1), names, rotation=30, horizontalalignment="right")
    return ax


def _layer_norms(loss: Tensor) -> dict[tuple[str, ...], float]:
    """A weight belongs to the scope that first used it, or else stands alone."""
    order = topological(start_of(loss))
    grads = backpropagate(order, np.ones(loss.shape, loss.dtype))
    norms: dict[tuple[str, ...], float] = {}
    for node in order:
        for x in sources(node):
            if x.op is None and x in grads:
                alone = (str(len(norms)), x.name or f"w{len(norms) + 1}")
                path = tuple(dict.fromkeys(frame.name for frame in node.scope)) or alone
                norms[path] = math.hypot(norms.get(path, 0), norm(grads.pop(x)))
    return norms


def heat_map(
    loss: Tensor,
    name: str = "h",
    layer: str | None = None,
    labels: Sequence[Any] | None = None,
    example: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """One state or gate of a recurrent layer, units against steps, for one row of the batch.

    `name="gates"` shows every gate's mean over the units instead. `layer` defaults to the first.
    """
    flows = time_gradients(loss)
    flow = _pick(flows, next(iter(flows)) if layer is None else layer, "recurrent layer")
    means = gate_means(flow, example)
    values = _pick(
        {**flow.values, **flow.gates, **({"gates": None} if means else {})}, name, "value"
    )
    if values is None:
        table = np.array(list(means.values()))
    else:
        table = (values[:, example] if values.ndim > 2 else values).reshape(len(flow), -1).T
    tokens = [] if labels is None else step_labels(labels, len(flow))
    if labels is not None and not tokens:
        raise ValueError(f"Expected a label for each of the {len(flow)} steps.")

    ax = axes(ax, (min(max(6.4, 0.16 * len(flow)), 14), 2.4 if values is None else 4))
    is_gate, steps = values is None or name in means, _steps(flow)
    limit = 1 if is_gate else _largest(table)
    image = ax.imshow(
        table,
        cmap="Blues" if is_gate else "RdBu_r",
        vmin=0 if is_gate else -limit,
        vmax=limit,
        aspect="auto",
        interpolation="nearest",
        extent=(steps[0] - 0.5, steps[0] + len(flow) - 0.5, len(table) - 0.5, -0.5),
    )
    ax.figure.colorbar(image, ax=ax, label="opening" if is_gate else "value", pad=0.02)
    ax.set(title=_plain(f"{flow.name}: {name}"), xlabel="input" if tokens else "time step")
    _whole_ticks(ax.xaxis, ax.yaxis)
    if values is None:
        ax.set_yticks(range(len(means)), [_plain(gate) for gate in means])
    else:
        ax.set_ylabel("unit")
    if tokens:
        every, turn = math.ceil(len(flow) / 120), 60 * any(len(token) > 2 for token in tokens)
        places = range(steps[0], steps[0] + len(flow), every)
        side = "right" if turn else "center"
        texts = [_plain(token) for token in tokens[::every]]
        ax.set_xticks(places, texts, rotation=turn, ha=side, rotation_mode="anchor")
    return ax


def _steps(flow: Flow) -> list[int]:
    return [step_number(flow, t) for t in range(len(flow))]


def _largest(values: Array) -> float:
    return float(np.abs(values[np.isfinite(values)]).max(initial=0)) or 1.0


def _pick(table: Mapping[str, Any], name: str, what: str) -> Any:
    if name not in table:
        raise ValueError(f"There is no {what} named {name!r}. Choose from {list(table)}.")
    return table[name]


def decision_boundary(
    model: Any, x: Operand, y: Operand, threshold: float | None = None, ax: Axes | None = None
) -> Axes:
    """The points `x`, of shape (n, 2), over the regions that `model` gives to each class.

    `model` has a `predict`, or is a function. It gives labels, a score for each class, or one
    score. One score is cut at `threshold`: 0 for logits and for ±1 labels, and otherwise 0.5.

    >>> ax = mg.plots.decision_boundary(lambda x: x[:, 0] > x[:, 1], [[0, 1], [1, 0]], [0, 1])
    """
    x, y = np.asarray(x, float), np.asarray(y)
    if x.ndim != 2 or x.shape[1] != 2 or not len(x) or y.shape[:1] != (len(x),):
        raise ValueError(
            f"A boundary needs points of shape (n, 2) and n labels, but got {x.shape} and "
            f"{y.shape}. With more features, pass a function that fills in the others."
        )
    y = y.argmax(1) if y.size > len(y) else y.ravel()
    pad = 0.15 * np.where(np.ptp(x, axis=0) > 0, np.ptp(x, axis=0), 1)
    across, up = np.meshgrid(*np.linspace(x.min(0) - pad, x.max(0) + pad, 300).T)
    chosen = _classify(model, np.stack([across.ravel(), up.ravel()], 1), np.unique(y), threshold)

    ax = axes(ax, (5.2, 4.4))
    for i, label in enumerate(np.union1d(y, chosen)):
        colour, region = COLOURS[i % len(COLOURS)], (chosen == label).reshape(across.shape)
        if region.any():
            ax.contourf(across, up, region, [0.5, 1.5], colors=[colour], alpha=0.15)
        if region.any() and not region.all():
            ax.contour(across, up, region, [0.5], colors="#1f2933", linewidths=1)
        if np.any(y == label):
            name = _plain(f"{label:g}" if isinstance(label, np.floating) else label)
            looks: Any = {"marker": "os^Dv"[i % 5], "edgecolors": "white", "linewidths": 0.6}
            ax.scatter(*x[y == label].T, color=colour, label=name, zorder=3, **looks)
    ax.set(xlabel="x₁", ylabel="x₂")
    ax.legend(title="class", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def _classify(model: Any, points: Array, classes: Array, threshold: float | None) -> Array:
    compiled = getattr(model, "compile_arguments", None) or {}
    with no_grad():
        if hasattr(model, "compute_loss"):
            out = np.asarray(model.predict(points, batch_size=4096, verbose=0))
        else:
            out = np.asarray(getattr(model, "predict", model)(points))
    if out.size > len(points):
        winners: Array = out.reshape(len(points), -1).argmax(1)
        return classes[winners] if out.size == len(points) * len(classes) else winners
    out = out.ravel()
    if out.dtype.kind not in "fb" or (threshold is None and np.isin(out, classes).all()):
        return out
    if threshold is None:
        signed = classes.dtype.kind in "if" and classes[0] < 0
        unbounded = out.min() < 0 or out.max() > 1
        logits = getattr(compiled.get("loss"), "from_logits", not compiled and unbounded)
        threshold = 0 if signed or logits else 0.5
    low, high = classes if len(classes) == 2 else (0, 1)
    return np.where(out > threshold, high, low)


def filters(layer: Any, ax: Axes | None = None) -> Axes:
    """The first 64 filters of a convolution, given the layer or its kernel.

    Three input channels are shown as colour, and any other number by their mean.
    """
    kernel = np.asarray(getattr(layer, "kernel", layer))
    if kernel.ndim not in (3, 4):
        raise ValueError(
            "Expected a built convolution layer, or a kernel of shape (rows, columns, channels, "
            f"filters), but got {layer if kernel.dtype == object else kernel.shape}."
        )
    tiles = np.moveaxis(kernel if kernel.ndim == 4 else kernel[None], -1, 0)
    tiles = 0.5 + tiles / (2 * _largest(tiles)) if tiles.shape[-1] == 3 else tiles.mean(-1)
    return _mosaic(axes(ax, (5.6, 4.4)), tiles, getattr(layer, "name", None) or "kernel", "filters")


def feature_maps(
    model: Any, image: Operand, layer: str | None = None, ax: Axes | None = None
) -> Axes:
    """The first 64 channels that the named layer, or the first convolution, makes of one image."""
    pixels = np.asarray(image, float)
    with mode.setting(grad=True):
        batch = pixels if pixels.ndim == 4 else np.atleast_3d(pixels)[None]
        output = model(Tensor(batch[:1], requires_grad=True))
    # A layer's output is the last node made in its scope.
    last = {node.scope[-1]: node for node in topological(output) if node.op and node.scope}
    maps = {frame: node for frame, node in last.items() if node.ndim == 4}
    if not maps:
        raise ValueError("No layer of this model gives maps of shape (rows, columns, channels).")
    if layer is None:
        layer = next((frame for frame in maps if "Conv" in str(frame.kind)), next(iter(maps))).name
    node = _pick({frame.name: node for frame, node in maps.items()}, layer, "layer with maps")
    return _mosaic(axes(ax, (5.6, 4.4)), np.moveaxis(node.numpy()[0], -1, 0), layer, "feature maps")


def _mosaic(ax: Axes, tiles: Array, name: str, what: str) -> Axes:
    """Tiles in a grid, on one colour scale with white at 0."""
    shown, (height, width) = tiles[:MOST_TILES], tiles.shape[1:3]
    columns, limit = math.ceil(math.sqrt(len(shown))), _largest(shown)
    gap = 0.12 * max(height, width)
    for i, tile in enumerate(shown):
        top, left = np.multiply(divmod(i, columns), (height + gap, width + gap))
        extent = (left, left + width, top + height, top)
        image = ax.imshow(tile, "RdBu_r", vmin=-limit, vmax=limit, extent=extent)
    if tiles.ndim == 3:
        ax.figure.colorbar(image, ax=ax, shrink=0.8)
    count = f"{len(shown)} of {len(tiles)}" if len(shown) < len(tiles) else len(tiles)
    ax.set(xlim=(-gap, columns * (width + gap)), ylim=(top + height + gap, -gap))
    ax.set(title=_plain(f"{name}: {count} {what}"), xticks=[], yticks=[], facecolor="#d5dbe1")
    ax.spines[:].set_visible(False)
    return ax
