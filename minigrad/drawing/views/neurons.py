"""A small dense network, neuron by neuron: weights, activations, error signals and gradients."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad.engine import Array, Operand, Tensor, mode
from minigrad.engine.backward import backpropagate, seed_for, topological

from ..analysis.links import op_name
from ..analysis.text import shown, subscript
from ..render.boxes import PALE_ORANGE
from ..render.canvas import Canvas, text_width
from ..render.picture import Picture
from ..render.style import BLUE, FAINT, GREY, INK, LILAC, ORANGE, PALE_LILAC, PURPLE, WHITE, Scale

MOST_UNITS, MOST_LAYERS = 16, 8
BORDER, LINE, TALLEST = 24, 21, 1500  # points
_WEIGHTS = PURPLE, "A line is a weight w: thicker if larger, and dashed if negative. b is a bias."
_FORWARD = BLUE, "z = Σ w · input + b. The neuron's output is the activation of z."
_BACK = ORANGE, "δ = −∂L/∂z is the error signal. ∇ is the gradient of the weight written above it."


@dataclass
class Column:
    """One layer's numbers, for one example. The first column holds only the inputs."""

    title: str
    letter: str
    size: int
    kernel: Array | None = None
    bias: Array | None = None
    z: Array | None = None
    a: Array | None = None  # the outputs
    delta: Array | None = None
    kernel_gradient: Array | None = None
    bias_gradient: Array | None = None


def _dense_layers(model: Any) -> list[Any]:
    """The Dense layers of a plain stack, in which only activations and the like lie between."""
    calls = getattr(model, "nodes", [])
    dense = [call.layer for call in calls if getattr(call.layer, "kernel", None) is not None]
    before = [*getattr(model, "inputs", ()), *[x for call in calls for x in call.outputs]]

    def follows(call: Any, x: Any) -> bool:
        passes_on = not call.layer.weights and call.outputs[0].shape == x.shape
        return call.args[0] is x and x.ndim == 2 and (call.layer in dense or passes_on)

    stacked = len(before) == len(calls) + 1 and all(map(follows, calls, before))
    if not dense or not stacked or len(set(dense)) < len(dense):
        raise ValueError(
            "Neurons are drawn for a built stack of Dense layers, with an Input of shape "
            "(features,). For any other model, use draw(model) or draw(model.compute_loss(x, y))."
        )
    widest = max(n for layer in dense for n in layer.kernel.shape)
    if widest > MOST_UNITS or len(dense) > MOST_LAYERS:
        raise ValueError(
            f"Neurons are drawn for up to {MOST_LAYERS} layers of up to {MOST_UNITS} units, but "
            f"this model has {len(dense)} layers of up to {widest}. Use draw(model)."
        )
    return dense


def _columns(model: Any, dense: list[Any]) -> list[Column]:
    columns = [Column("input", "x", dense[0].kernel.shape[0])]
    for layer in (call.layer for call in model.nodes):
        function = getattr(layer, "activation", type(layer))
        name = getattr(function, "__name__", "activation")
        if layer not in dense:
            title = f"{columns[-1].title}, {name}"
            columns[-1].title = title.replace(": linear,", ":")
            continue
        letter = "y" if layer is dense[-1] else "h" + "′" * (len(columns) - 1)
        kernel, bias = layer.kernel.numpy(), None if layer.bias is None else layer.bias.numpy()
        columns.append(Column(f"{layer.name}: {name}", letter, layer.units, kernel, bias))
    return columns


def _run(
    model: Any, dense: list[Any], columns: list[Column], x: Operand, y: Operand, loss: Any
) -> str:
    """Fill in the columns from the real graph of one example, and say what the loss is."""
    if np.size(x) != columns[0].size:
        raise ValueError(
            f"Neurons are drawn for one example of {columns[0].size} features, but x has shape "
            f"{np.shape(x)}. Pick one, as in x[0] and y[0]."
        )
    x = Tensor(np.reshape(np.asarray(x), (1, -1)), True, dtype=dense[0].kernel.dtype)
    root = output = model(x, training=False)
    text = ""
    if y is not None:
        y = np.reshape(np.asarray(y), (1, -1))
        text = f"Target t = {', '.join(map(shown, y[0].tolist()))}.  L = "
        if loss is not None:
            root = loss(y, output).sum()
        elif getattr(model, "compile_arguments", None) and model.compile_arguments.get("loss"):
            root, name = model.compute_loss(x, y), model.compile_arguments["loss"]
            text += str(getattr(name, "name", getattr(name, "__name__", name)))
            text += " + penalties = " if model.losses else " = "
        elif y.shape == output.shape:
            root = ((y - output) ** 2).sum() / 2
            text += "½ (t − y)² = " if y.size == 1 else "½ Σ (t − y)² = "
            if y.size == 1:
                text = text.replace("L =", f"Error t − y = {shown((y - output).item())}.  L =")
        else:
            raise ValueError(f"Expected {output.size} targets, or a loss to use, but got {y.size}.")
        text += f"{shown(root.item())}."
    order = topological(root)
    grads = {} if y is None else backpropagate(order, seed_for(root)._value)

    def use_of(weight: Tensor, op: str) -> Tensor:
        return next(n for n in order if op_name(n) == op and n.inputs[1] is weight)

    for layer, (before, column) in zip(dense, itertools.pairwise(columns), strict=True):
        product = use_of(layer.kernel, "matmul")
        z = product if layer.bias is None else use_of(layer.bias, "add")
        before.a, column.z = product.saved[0][0], z.numpy()[0]
        column.delta = -grads[z][0] if z in grads else None
        column.kernel_gradient = grads.get(layer.kernel)
        column.bias_gradient = grads.get(layer.bias)
    columns[-1].a = output.numpy()[0]
    return text


class _Sheet:
    """The layout. A layer's weights have their numbers on tags, if the slide has room for them.

    When each neuron on one side has k lines, those of all the neurons are evenly spaced at
    1/(k+1) of the way across. The tags stand there, in a column.
    """

    def __init__(self, columns: list[Column], rate: float | None) -> None:
        self.canvas, self.columns, self.rate = Canvas(Scale.of([])), columns, rate
        self.lines = [[self.neuron(column, i) for i in range(column.size)] for column in columns]
        self.widths = [self.width(lines) for lines in self.lines]
        self.tag_width = 100 if rate is None else 146
        self.tag_height = 23 if columns[-1].delta is None else 40
        most = max(column.size for column in columns)
        fans = [min(a.size, b.size) + 1 for a, b in itertools.pairwise(columns)]
        needs = [fan * (self.tag_height + 22) for fan in fans]
        self.tagged = [need * most <= TALLEST for need in needs]
        neuron = LINE * (1 + max(len(lines[0]) for lines in self.lines)) + 26
        self.pitch = max([neuron, *itertools.compress(needs, self.tagged)])
        self.height = self.pitch * most
        self.gaps = []
        for (a, b), fan, tagged in zip(itertools.pairwise(columns), fans, self.tagged, strict=True):
            # So wide that the steepest line misses the tags of its neighbours.
            rise, clear = (
                self.pitch * (a.size + b.size - 2) / 2,
                self.pitch / fan - self.tag_height / 2,
            )
            wide = max(rise / (clear - 10) * self.tag_width / 2, fan * (self.tag_width / 2 + 30))
            self.gaps.append(min(max(wide, 220), 640) if tagged else 300)

    def weight(self, value: float, gradient: float | None) -> str:
        if self.rate is None or gradient is None:
            return shown(value)
        return f"{shown(value)} → {shown(value - self.rate * gradient)}"

    def neuron(self, column: Column, i: int) -> list[tuple[str, str, str]]:
        """The fill, ink and text of each line of a neuron's box."""
        lines = []
        if column.bias is not None:
            gradient = None if column.bias_gradient is None else column.bias_gradient[i]
            lines.append((PALE_LILAC, PURPLE, f"b = {self.weight(column.bias[i], gradient)}"))
            if gradient is not None:
                lines.append((PALE_LILAC, ORANGE, f"∇ {shown(gradient)}"))
        if column.z is not None:
            lines.append((WHITE, INK, f"z = {shown(column.z[i])}"))
        if column.a is not None:
            name = "" if column.z is None else f"{self.name(column, i)} = "
            lines.append((WHITE, BLUE, name + shown(column.a[i])))
        if column.delta is not None:
            lines.append((PALE_ORANGE, ORANGE, f"δ = {shown(column.delta[i])}"))
        return lines

    def name(self, column: Column, i: int) -> str:
        return column.letter + subscript(i + 1) if column.size > 1 else column.letter

    def width(self, neurons: list[list[tuple[str, str, str]]]) -> float:
        return 20 + max([50, *[text_width(text, 15) for lines in neurons for _, _, text in lines]])

    def y(self, column: Column, i: int) -> float:
        return 120 + self.height / 2 + (i - (column.size - 1) / 2) * self.pitch

    def draw(self, title: str, subtitle: str) -> Picture:
        canvas, left = self.canvas, float(BORDER)
        width = max(sum(self.widths) + sum(self.gaps) + 20, 760)
        left += (width - sum(self.widths) - sum(self.gaps)) / 2
        canvas.text(BORDER, 32, title, 26, align="left", bold=True, room=width)
        canvas.text(BORDER, 66, subtitle, 16, GREY, "left", room=width)
        for k, column in enumerate(self.columns):
            if k:
                self.arrows(self.columns[k - 1], column, left, self.gaps[k - 1], self.tagged[k - 1])
                left += self.gaps[k - 1]
            middle = left + self.widths[k] / 2
            canvas.text(middle, 108, column.title, 15, GREY, room=self.widths[k] + 2 * BORDER)
            for i, lines in enumerate(self.lines[k]):
                rows = [(BLUE if k else FAINT, WHITE if k else INK, self.name(column, i)), *lines]
                top = self.y(column, i) - LINE * len(rows) / 2
                canvas.box(left - 1, top - 1, self.widths[k] + 2, LINE * len(rows) + 2, GREY)
                for j, (fill, ink, text) in enumerate(rows):
                    canvas.box(left, top + LINE * j, self.widths[k], LINE, fill, fill)
                    canvas.text(middle, top + LINE * (j + 0.5), text, 15, ink, bold=j == 0)
            left += self.widths[k]
        canvas.frame(width + 2 * BORDER, self.legend(136 + self.height, width) + BORDER / 2)
        return Picture(canvas.graph)

    def arrows(self, a: Column, b: Column, left: float, gap: float, tagged: bool) -> None:
        """A line for each weight, with its numbers on it if there is room."""
        assert b.kernel is not None
        canvas, largest = self.canvas, np.abs(np.nan_to_num(b.kernel)).max() or 1
        along = 1 / (b.size + 1) if b.size <= a.size else a.size / (a.size + 1)
        for (i, j), value in np.ndenumerate(b.kernel):
            start, end = (left + 1, self.y(a, i)), (left + gap - 1, self.y(b, j))
            thickness = 1 + 2.5 * min(abs(np.nan_to_num(value)) / largest, 1)
            canvas.line(start, end, PURPLE if value >= 0 else GREY, thickness, dashed=value < 0)
            if tagged:
                x, y = (p + along * (q - p) for p, q in zip(start, end, strict=True))
                gradient = None if b.kernel_gradient is None else float(b.kernel_gradient[i][j])
                self.tag(x, y, value, gradient)

    def tag(self, x: float, y: float, value: float, gradient: float | None) -> None:
        canvas, width, height = self.canvas, self.tag_width, self.tag_height
        texts = [(PURPLE, ("w = " if self.rate is None else "") + self.weight(value, gradient))]
        texts += [] if gradient is None else [(ORANGE, f"∇ {shown(gradient)}")]
        canvas.box(x - width / 2, y - height / 2, width, height, PALE_LILAC, LILAC)
        for n, (ink, text) in enumerate(texts):
            canvas.text(x, y + 17 * (n - (len(texts) - 1) / 2), text, 14, ink, room=width - 4)

    def legend(self, y: float, width: float) -> float:
        last = self.columns[-1]
        known = {_WEIGHTS: last.kernel, _FORWARD: last.z, _BACK: last.delta}
        notes = [note for note, numbers in known.items() if numbers is not None]
        if self.rate is not None:
            notes.append((PURPLE, f"→ the weight after one update: w − {self.rate:g} · ∇."))
        self.canvas.line((BORDER, y - 8), (BORDER + width, y - 8), FAINT)
        for ink, note in notes:
            self.canvas.text(BORDER, y + 12, note, 14, ink, "left", room=width)
            y += 23
        return y + 6


def draw_neurons(
    model: Any,
    x: Operand = None,
    y: Operand = None,
    *,
    loss: Callable[[Any, Tensor], Tensor] | None = None,
    learning_rate: float | None = None,
    title: str | None = None,
) -> Picture:
    """Draw a small stack of Dense layers, neuron by neuron.

    Args:
        model: The built model.
        x: One example, to show each neuron's sum and output.
        y: Its target, to show the error signals and the gradients.
        loss: A function `(y, output)`. By default the compiled loss, or else ½ Σ (y − output)².
        learning_rate: Also show each weight after one update, which is not made.
        title: Your own title.
    """
    if (y is not None and x is None) or (y is None and (loss or learning_rate) is not None):
        raise ValueError("Gradients need an example and its target: draw(model, x, y).")
    dense = _dense_layers(model)
    columns = _columns(model, dense)
    with mode.setting(grad=True), np.errstate(all="ignore"):
        subtitle = "" if x is None else _run(model, dense, columns, x, y, loss)
        sizes = "-".join(str(column.size) for column in columns)
        title = f"A {sizes} network, neuron by neuron" if title is None else title
        sheet = _Sheet(columns, learning_rate)
        if not all(sheet.tagged):
            subtitle += "  Where weights are too many for numbers, only their lines are drawn."
        sheet.canvas.graph.graph_attr["outputorder"] = "edgesfirst"
        return sheet.draw(title, subtitle.strip())
