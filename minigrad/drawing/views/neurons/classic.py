"""The classical networks that run forward: one layer of units, and McCulloch-Pitts cells."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from minigrad.common.circuits import Lateral, Logic, OneLayer
from minigrad.drawing.analysis.text import counted, shorten, subscript
from minigrad.drawing.render.lettering import Run
from minigrad.drawing.render.options import Options
from minigrad.drawing.render.picture import Frame, Picture
from minigrad.drawing.render.slide import Slide
from minigrad.drawing.render.style import GREY, INK, ORANGE, PALE_BLUE, PURPLE, WHITE
from minigrad.engine import Array

from ..decks import deck
from .diagram import MAIN, NAME, Diagram, Note, Unit, Wire, kept, room_on, weight_name, written
from .feedback import MOST_FRAMES, draw_lateral
from .rules import weighted_sum


def draw_classic(
    network: Any,
    x: Any = None,
    *,
    slide: bool = False,
    show: str = "both",
    notation: str = "keras",
    title: str | None = None,
) -> Picture:
    """Draw a classical network, and what it does with `x`. The network is left as it is.

    Args:
        network: A fitted network, or one whose weights are given.
        x: One row of inputs; for a recurrent McCulloch-Pitts net, a row for each tick.
        slide: These pictures are always 16:9 slides.
        show: "forward" leaves out the frames of training. There is no backward pass to show.
        notation: These networks are written in the same way in both notations.
        title: Your own title.
    """
    options, kind = Options(slide, show, notation), type(network).__name__
    if not options.forward:
        raise ValueError(f"A {kind} has no backward pass to show. Leave out show='backward'.")
    circuit = copy.copy(network)._circuit(x)  # running it would replace its steps_
    if title is None:
        title = "A McCulloch-Pitts network" if isinstance(circuit, Logic) else kind
    if isinstance(circuit, Lateral):
        return draw_lateral(circuit, title)
    if isinstance(circuit, Logic):
        return _draw_logic(circuit, title)
    trains = circuit.response is None and options.backward
    frames = partial(_training if trains else _responding, circuit, title)
    caption = f"v = w·x + b, and y = {_activation(circuit)}."
    if circuit.response is not None and len(circuit.biases) == 1:
        caption = _working(circuit, 0)
    return deck([_layer(circuit, title, caption)], lambda: list(frames()))


# One layer


def _activation(layer: OneLayer) -> str:
    return "v" if layer.activation == "linear" else f"{layer.activation}(v)"


def _layer(
    layer: OneLayer, title: str, caption: str, after: OneLayer | None = None, lit: int | None = None
) -> Slide:
    """The units and their weights, and those `after` a step of training where they differ."""
    units, features = layer.weights.shape
    after = after or layer

    def change(name: str, old: float, new: float) -> Run:
        text = f"{name} = {written(old)}"
        return Run(text, PURPLE) if old == new else Run(f"{text} → {written(new)}", ORANGE)

    inputs = {i: Unit() if i is None else Unit(f"x{subscript(i + 1)}") for i in kept(features)}
    sums, outputs = ({j: Unit() for j in kept(units, 6)} for _ in range(2))
    wires = []
    for j in (j for j in sums if j is not None):
        index = subscript(j + 1) if units > 1 else ""
        bias = change("b", layer.biases[j], after.biases[j])
        sums[j] = Unit(f"Σ  v{index}", notes=[Note(bias.text, bias.colour, MAIN)], lit=j == lit)
        outputs[j] = Unit(f"y{index}")
        if units > 1 and len(layer.classes):
            outputs[j].notes.append(Note(f"class {shorten(layer.classes[j], 14)}", GREY))
        if layer.response is not None:
            sums[j].value, outputs[j].value = (written(x[j]) for x in layer.response[1:])
        wires.append(Wire(sums[j], outputs[j], 0, ink=GREY, lit=j == lit))
    for i in (i for i in inputs if i is not None):
        inputs[i].value = "" if layer.response is None else written(layer.response[0][i])
        for j in (j for j in sums if j is not None):
            name = weight_name(i, j) if units > 1 else f"w{subscript(i + 1)}"
            old, new = layer.weights[j, i], after.weights[j, i]
            labels = [[change(name, old, new)], [Run(written(new, 2), PURPLE)]]
            wires.append(Wire(inputs[i], sums[j], new, labels, lit=j == lit))
    slide = Slide(title, caption, lines=2)
    room = room_on(
        slide, "A line is a weight: thicker if larger, dashed if negative. b is the bias."
    )
    columns = [list(column.values()) for column in (inputs, sums, outputs)]
    headings = counted(features, "input"), counted(units, "sum"), layer.activation
    Diagram(columns, wires, room).draw(slide, headings)
    return slide


def _working(layer: OneLayer, j: int) -> str:
    assert layer.response is not None
    x, v, y = layer.response
    numbers = weighted_sum(list(zip(layer.weights[j], x, strict=True)), v[j], layer.biases[j])
    return f"v = w·x + b = {numbers}, so y = {_activation(layer)} = {written(y[j])}."


def _responding(layer: OneLayer, title: str) -> Iterator[Frame]:
    """The weights, and then each unit with its own."""
    caption = "The weights."
    yield Frame(partial(_layer, layer._replace(response=None), title, caption), caption, "start")
    for j in (j for j in kept(len(layer.biases), 6) if j is not None):
        if layer.response is not None or len(layer.biases) > 1:
            caption = _working(layer, j) if layer.response else f"The weights into unit {j + 1}."
            yield Frame(partial(_layer, layer, title, caption, lit=j), caption)


def _training(layer: OneLayer, title: str) -> Iterator[Frame]:
    """The first steps of training, and then the weights that it ended with."""
    if layer.start is None or not layer.steps:
        yield from _responding(layer, title)
        return
    before = layer._replace(weights=layer.start[0], biases=layer.start[1])
    caption = "The weights before training."
    yield Frame(partial(_layer, before, title, caption), caption, "start")
    for n, step in enumerate(layer.steps[:MOST_FRAMES], 1):
        weights, biases = np.reshape(step["w"], layer.weights.shape), np.ravel(step["b"])
        after = layer._replace(weights=weights, biases=biases)
        facts = [
            f"{key} = {_listed(step[key])}" for key in ("x", "d", "v", "y", "E") if key in step
        ]
        same = (weights == before.weights).all() and (biases == before.biases).all()
        caption = f"Step {n}, in epoch {step.get('epoch', 1)}: {', '.join(facts)}. "
        caption += "The weights stay." if same else "The weights change."
        yield Frame(partial(_layer, before, title, caption, after), caption, "backward")
        before = after
    caption = "The weights at the end of training."
    yield Frame(partial(_layer, layer, title, caption), caption, "done")


def _listed(numbers: Array) -> str:
    texts = [written(x) for x in np.ravel(numbers)[:5]]
    return texts[0] if len(texts) == 1 else f"({', '.join(texts[:4] + ['…'] * (len(texts) > 4))})"


# McCulloch-Pitts cells


def _draw_logic(logic: Logic, title: str) -> Picture:
    rule = "A cell fires if at least θ of its arrows are on, and none of its circles is."

    def frames() -> Iterator[Frame]:
        yield Frame(partial(_cells, logic, title, rule, {}), rule, "start")
        for t, on in enumerate(logic.ticks[:MOST_FRAMES]):
            known = {name: on[name] for name in logic.inputs if name in on}
            for layer in logic.layers:
                known = known | {name: on[name] for name in layer}
                firing = ", ".join(_label(logic, name) for name in layer if on[name]) or "none"
                when = f"After {counted(t, 'tick')}" if logic.recurrent else "In this layer"
                caption = f"{when}, the cells that fire are: {firing}."
                yield Frame(partial(_cells, logic, title, caption, known), caption)

    still = _cells(logic, title, rule, logic.ticks[-1] if logic.ticks else {})
    return deck([still], lambda: list(frames()))


def _label(logic: Logic, name: Any) -> str:
    """A line's name. An automaton's cells are named by tuples, or if they are many, numbered."""
    if isinstance(name, tuple) and name in logic.layers[0] and len(logic.layers[0]) > 5:
        return "c" + subscript(list(logic.layers[0]).index(name) + 1)
    if isinstance(name, tuple):
        return f"({', '.join(str(part) for part in name if part is not None)})"
    return name if isinstance(name, str) else f"“{name}”"


def _cells(logic: Logic, title: str, caption: str, on: Mapping[Any, Any]) -> Slide:
    cells = {name: cell for layer in logic.layers for name, cell in layer.items()}
    layers = [list(logic.inputs), *map(list, logic.layers)]
    if logic.recurrent:
        layers = [[name for layer in layers for name in layer]]
    units: dict[Any, Unit] = {}
    columns = []
    for names in filter(None, layers):
        rows = kept(len(names), 16 if logic.recurrent else 7)
        for name in (names[i] for i in rows if i is not None):
            value, fill = (str(int(on[name])) if name in on else ""), WHITE
            units[name] = Unit(_label(logic, name), value, fill=PALE_BLUE if on.get(name) else fill)
            if name in cells:
                units[name].notes.append(Note(f"θ = {cells[name].threshold}", PURPLE, NAME))
        columns.append([Unit() if i is None else units[names[i]] for i in rows])
    wires = []
    for name, cell in ((name, cells[name]) for name in units if name in cells):
        for lines, ink, end in ((cell.excitatory, INK, "arrow"), (cell.inhibitory, ORANGE, "dot")):
            for line in dict.fromkeys(line for line in lines if line in units):
                times = list(lines).count(line)
                labels = [[Run(f"× {times}", ink)]] if times > 1 else []
                wires.append(Wire(units[line], units[name], 0.5, labels, ink, end))
    slide = Slide(title, caption)
    legend = (
        "An arrow excites, and a circle inhibits. θ is the threshold. A shaded line or cell is on."
    )
    headings = [counted(len(x), "cell" if k else "input") for k, x in enumerate(layers) if x]
    diagram = Diagram(columns, wires, room_on(slide, legend))
    diagram.draw(slide, headings if len(columns) > 1 else ())
    return slide
