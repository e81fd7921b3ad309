"""Tables of numbers as heat maps: a confusion matrix, and a map of attention."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.common.labels import as_array, as_labels, encode
from minigrad.drawing.analysis.links import op_name
from minigrad.drawing.analysis.text import unique
from minigrad.drawing.analysis.walk import require_loss
from minigrad.drawing.views.bptt.network import step_labels
from minigrad.engine import Array, Operand, Tensor
from minigrad.engine.backward import topological

from .common import axes, name_ticks, pick, plain, sized, write_numbers

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_CLASSES = 2000
MOST_NUMBERS = 12  # along a side


def confusion_matrix(
    y_true: Any,
    y_pred: Any,
    labels: Sequence[Any] | None = None,
    normalize: bool = False,
    ax: Axes | None = None,
    *,
    slide: bool = False,
) -> Axes:
    """How often each true class (a row) was taken for each class (a column).

    Args:
        y_true: The labels, of shape (n,), or one-hot rows.
        y_pred: The predicted labels, a score for each class, or the probability of class 1.
        labels: A name for each class: for classes 0, 1, ..., or else in their sorted order.
        normalize: Whether to show each row as shares of its total, and not as counts.
        ax: The axes to draw on; by default new ones.
        slide: Whether to make the figure 16:9, with text that a lecture hall can read.

    >>> mg.plots.confusion_matrix([0, 0, 1], [0, 1, 1]).images[0].get_array().tolist()
    [[1, 1], [0, 1]]
    """
    true, predicted = _chosen(y_true, "y_true"), _chosen(y_pred, "y_pred")
    if len(true) != len(predicted):
        raise ValueError(f"y_true has {len(true)} rows, but y_pred has {len(predicted)}.")
    if (true.dtype.kind in "biuf") != (predicted.dtype.kind in "biuf") and true.dtype != object:
        raise ValueError(
            f"y_true has labels such as {true[0]}, and y_pred such as {predicted[0]}. Give both "
            "as class numbers, and the names as `labels`."
        )
    classes, codes = encode(np.concatenate([true, predicted]))
    if labels is not None and set(classes.tolist()) <= set(range(len(labels))):
        classes, codes = np.arange(len(labels)), classes.astype(int)[codes]
    names = list(classes if labels is None else labels)
    if len(names) != len(classes) or len(names) > MOST_CLASSES:
        raise ValueError(
            f"Expected a label for each class, and at most {MOST_CLASSES:,}, but got "
            f"{len(names):,} for {len(classes):,} classes."
        )
    counts = np.zeros((len(classes), len(classes)), int)
    np.add.at(counts, (codes[: len(true)], codes[len(true) :]), 1)

    ax = axes(ax, (5.6, 4.8))
    table = np.ma.divide(counts, counts.sum(1, keepdims=True)) if normalize else counts
    _table(ax, table, names, names, 1 if normalize else counts.max(), slide)
    title = f"{counts.trace():,} of {len(true):,} right ({counts.trace() / len(true):.1%})"
    ax.set(xlabel="predicted class", ylabel="true class", title=title)
    return sized(ax, slide)


def _chosen(y: Any, name: str) -> Array:
    """One label for each row, from labels, scores or one probability."""
    y = as_array(y)
    if y.ndim not in (1, 2) or not y.size:
        raise ValueError(f"{name} has shape (n,) or (n, classes), but got {y.shape}.")
    if y.ndim == 2 and y.shape[1] > 1:
        if np.isnan(y).any():
            raise ValueError(f"{name} holds NaN, so it chooses no class.")
        return np.asarray(y.argmax(1))
    y = as_labels(y, len(y), "confusion_matrix")
    if y.dtype.kind != "f" or (y == y.round()).all():
        return np.asarray(y, int if y.dtype.kind == "f" else None)
    if y.min() < 0 or y.max() > 1:
        raise ValueError(f"{name} holds neither labels nor probabilities. For logits, pass y > 0.")
    return np.asarray(y > 0.5, int)


def attention_map(
    scores: Operand,
    queries: Sequence[Any] | None = None,
    keys: Sequence[Any] | None = None,
    head: int = 0,
    example: int = 0,
    layer: str | None = None,
    ax: Axes | None = None,
    *,
    slide: bool = False,
) -> Axes:
    """How much each query (a row) attends to each key (a column), in one head.

    Args:
        scores: A loss with its graph, in which the attention is found. Or the weights themselves:
            (queries, keys), (batch, queries, keys) or (batch, heads, queries, keys).
        queries: A text or list with a character or word for each query.
        keys: Likewise for the keys; by default the queries' words, if they are as many.
        head: The head, from 0.
        example: The row of the batch.
        layer: In a loss's graph, the name of the attention layer; by default the first one.
        ax: The axes to draw on; by default new ones.
        slide: Whether to make the figure 16:9, with text that a lecture hall can read.

    >>> x = np.ones((1, 3, 4))
    >>> loss = layers.MultiHeadAttention(2, 4, name="look")(x, x).sum()
    >>> mg.plots.attention_map(loss, "the cat sat", head=1).get_title()
    'look: head 2 of 2'
    """
    name = "attention"
    if layer is not None or (isinstance(scores, Tensor) and scores.ndim == 0):
        found = _attention_in(scores)
        name = next(iter(found)) if layer is None else layer
        scores = pick(found, name, "attention layer")
    weights = np.asarray(scores, float)
    if weights.ndim not in (2, 3, 4) or not weights.size or (weights < 0).any():
        raise ValueError(
            "Attention weights are at least 0, and of shape (batch, heads, queries, keys), but got "
            f"others, of shape {weights.shape}. Pass a loss, or use return_attention_scores=True."
        )
    weights = np.expand_dims(weights, {2: (0, 1), 3: (1,), 4: ()}[weights.ndim])
    rows, heads, height, width = weights.shape
    if not (-rows <= example < rows and -heads <= head < heads):
        raise ValueError(f"There are {rows} examples and {heads} heads, each counted from 0.")
    down = _words(queries, height, "queries")
    across = down if keys is None and height == width else _words(keys, width, "keys")

    ax = axes(ax, (5.6, 4.8))
    _table(ax, weights[example, head], down, across, weights[example, head].max() or 1, slide)
    title = f"{name}: head {head % heads + 1} of {heads}" if heads > 1 else name
    ax.set(xlabel="key: what is looked at", ylabel="query: what looks", title=plain(title))
    return sized(ax, slide)


def _attention_in(loss: Any) -> dict[str, Array]:
    """Each softmax that, masked or not, goes on to weigh other values in a matrix product."""
    require_loss(loss)
    found: dict[str, Array] = {}
    softmaxes: dict[Tensor, Tensor] = {}  # for a node that only masks or drops one: which
    for node in topological(loss):
        sources = [x for x in node.inputs if isinstance(x, Tensor) and x in softmaxes]
        if op_name(node) == "softmax":
            softmaxes[node] = node
        elif sources and op_name(node) in ("matmul", "contract"):
            weights = softmaxes[sources[0]]
            name = weights.scope[-1].name if weights.scope else "attention"
            found[unique(name, found)] = weights.numpy()
        elif sources and node.op and node.op.elementwise and node.shape == sources[0].shape:
            is_mask = op_name(node) == "where" and node.scope == softmaxes[sources[0]].scope
            softmaxes[node] = node if is_mask else softmaxes[sources[0]]
    if not found:
        raise ValueError("This graph has no attention: no softmax in it weighs other values.")
    return found


def _words(labels: Sequence[Any] | None, count: int, what: str) -> list[str]:
    words = step_labels(range(1, count + 1) if labels is None else labels, count)
    if not words:
        raise ValueError(f"Expected a label for each of the {count} {what}.")
    return words


def _table(
    ax: Axes, table: Array, down: list[Any], across: list[Any], top: float, slide: bool
) -> None:
    """A heat map from 0 to `top`, with its numbers if it is small and else with a colour bar."""
    image = ax.imshow(table, "Blues", vmin=0, vmax=top, aspect="auto", interpolation="nearest")
    if max(table.shape) <= MOST_NUMBERS:
        write_numbers(ax, image, lambda x: f"{x:.2f}" if x % 1 else str(int(x)))
    else:
        ax.figure.colorbar(image, ax=ax)
    name_ticks(ax.xaxis, across, 30)
    name_ticks(ax.yaxis, down, 16 if slide else 26)
