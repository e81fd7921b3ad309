"""`draw(model, x, y)`: run a model on one example, and draw what happened."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad import random
from minigrad.drawing.analysis.convolution import Convolutions
from minigrad.drawing.analysis.neurons import groups_of
from minigrad.drawing.analysis.walk import keeping_graph
from minigrad.drawing.render.options import Options
from minigrad.drawing.render.picture import Picture
from minigrad.engine import Operand, Tensor
from minigrad.engine.undo import Undo

from ..conv.view import draw_conv
from .dense import DenseView
from .diagram import written

Loss = Callable[[Any, Tensor], Tensor]


def draw_neurons(
    model: Any,
    x: Operand = None,
    y: Operand = None,
    *,
    loss: Loss | None = None,
    learning_rate: float | None = None,
    slide: bool = False,
    show: str = "both",
    notation: str = "keras",
    title: str | None = None,
) -> Picture:
    """Draw a dense network neuron by neuron, or a convolutional one as volumes.

    Args:
        model: The built model, with one input and one output.
        x: One example, to show each neuron's sum and output.
        y: Its target, to show the error signals and the gradients.
        loss: A function `(y, output)`. By default the compiled loss, or else ½ Σ (y − output)².
        learning_rate: Also show each weight after one update, which is not made.
        slide: Draw a 16:9 slide. Otherwise the sheet grows until the numbers fit.
        show: "forward", "backward" or "both".
        notation: "keras" calls hidden neurons h, and "course" calls them a.
        title: Your own title.
    """
    options = Options(slide, show, notation)
    wants_gradients = (loss or learning_rate) is not None or show == "backward"
    if (y is not None and x is None) or (y is None and wants_gradients):
        raise ValueError("Gradients need an example and its target: draw(model, x, y).")
    if learning_rate is not None and not 0 <= float(learning_rate) < math.inf:
        raise ValueError(f"learning_rate is a number of at least 0, but got {learning_rate!r}.")
    rate = None if learning_rate is None else float(learning_rate)
    if rate is not None and show == "forward":
        raise ValueError("An update needs the gradients, which show='forward' leaves out.")
    with keeping_graph(), Undo([random.stream().state]):
        example = _example(model, x)
        output = model(example, training=False)
        if not isinstance(output, Tensor):
            raise ValueError("Neurons are drawn for a model with one output. Use draw(model).")
        root, summary = (None, "") if y is None else _loss(model, example, output, y, loss)
        if x is not None and Convolutions(output).found:
            if rate is not None:
                raise ValueError("A convolutional network's volumes have no weights to update.")
            root, show = (output, "forward") if root is None or show == "forward" else (root, show)
            how: Any = {"slide": slide, "show": show, "notation": notation, "title": title}
            return draw_conv(root, view="volumes", **how)
        groups = groups_of(example, output, root)
    if title is None:
        sizes = [str(group.size) for group in groups if group.kernel is not None or not group.reads]
        sizes = sizes if len(sizes) <= 8 else [*sizes[:4], "…", *sizes[-2:]]
        skips = any(x.depth < group.depth - 1 for group in groups for x, _ in group.reads)
        title = f"A {'-'.join(sizes)} network"
        title += " with skip connections" if skips else ", neuron by neuron"
    with np.errstate(all="ignore"):
        return DenseView(groups, x is not None, summary, rate, options, title).picture()


def _example(model: Any, x: Operand) -> Tensor:
    """`x` as a batch of one, or zeros if there is none."""
    inputs = [placeholder.shape for placeholder in getattr(model, "inputs", None) or ()]
    shape = inputs[0] if len(inputs) == 1 else model.build_shape
    if len(inputs) > 1 or not isinstance(shape, tuple) or any(map(np.ndim, shape)):
        raise ValueError("Neurons are drawn for a model with one input. Use draw(model).")
    if x is None:
        x = np.zeros([n or 1 for n in shape[1:]])
    sample = shape[1:]
    if None in sample:  # then only x can say how large it is
        sample = np.shape(x)[-len(sample) :]
    if np.size(x) != math.prod(sample):
        raise ValueError(
            f"draw takes one example of shape {sample}, but x has shape {np.shape(x)}. "
            "Pick one, as in x[0] and y[0]."
        )
    return Tensor(np.reshape(np.asarray(x), (1, *sample)), True, dtype=model.dtype)


def _loss(model: Any, x: Tensor, output: Tensor, y: Any, loss: Loss | None) -> tuple[Tensor, str]:
    """The loss of the example, and a line that says what it is."""
    y = np.reshape(np.asarray(y), output.shape if np.size(y) == output.size else (1, -1))
    targets = ", ".join(map(written, y.flat[:10])) + (", …" if y.size > 10 else "")
    text, formula = f"Target t = {targets}.  ", ""
    if loss is not None:
        root = loss(y, output).sum()
    elif name := (getattr(model, "compile_arguments", None) or {}).get("loss"):
        root = model.compute_loss(x, y, output)
        formula = str(getattr(name, "name", getattr(name, "__name__", name)))
        formula += " + penalties = " if model.losses else " = "
    elif y.shape == output.shape:
        root = ((y - output) ** 2).sum() / 2
        formula = "½ (t − y)² = " if y.size == 1 else "½ Σ (t − y)² = "
        text += f"Error t − y = {written((y - output).item())}.  " if y.size == 1 else ""
    else:
        raise ValueError(f"Expected {output.size} targets, or a loss to use, but got {y.size}.")
    return root, f"{text}L = {formula}{written(root.item())}."
