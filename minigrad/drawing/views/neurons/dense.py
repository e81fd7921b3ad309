"""A dense network, neuron by neuron: weights, activations, error signals and gradients."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from minigrad.drawing.analysis.neurons import Group
from minigrad.drawing.render.grids import Grid, draw_map
from minigrad.drawing.render.lettering import Run
from minigrad.drawing.render.options import Options
from minigrad.drawing.render.picture import Frame, Picture
from minigrad.drawing.render.slide import BOTTOM, HEIGHT, LEFT, RIGHT, WIDTH, Rect, Slide
from minigrad.drawing.render.style import AMBER, GREY, INK, ORANGE, PURPLE

from ..decks import Handout, deck
from . import rules
from .diagram import ALL, MAIN, MOST_ROWS, Diagram, Note, Unit, Wire, kept, room_on, written

MOST_COLUMNS = 9
SHEETS = ((WIDTH, HEIGHT), (1600, 1000), (2100, 1400))
Neuron = tuple[Group, int]


class Moment(NamedTuple):
    """What a frame is about, and all the (step, neuron) that have been worked out by then."""

    step: str = ""  # "value", "delta", "gradient" or "update"
    neuron: Neuron | None = None
    done: frozenset[tuple[str, Neuron | None]] | None = None  # None for all of them

    def knows(self, step: str, neuron: Neuron | None) -> bool:
        return self.done is None or (step, neuron) in self.done


@dataclass
class DenseView:
    """The pictures of some `groups`. Without an example, only their weights mean anything."""

    groups: list[Group]
    has_example: bool
    summary: str  # the target and the loss, in words
    rate: float | None
    options: Options
    title: str

    def __post_init__(self) -> None:
        self.names = rules.Names(self.groups, self.options.course)
        self.goes_back = self.groups[-1].delta is not None and self.options.backward
        by_depth = sorted(self.groups, key=lambda group: group.depth)
        self.layers = [list(x) for _, x in itertools.groupby(by_depth, lambda group: group.depth)]
        if len(self.layers) > MOST_COLUMNS:
            self.layers[4:-3] = [[]]

    def picture(self) -> Picture:
        still = self.slide(Moment(), self.summary)[0] if self.options.slide else self._handout()
        return deck([still], lambda: list(self.frames()))

    def _handout(self) -> Slide:
        """The smallest sheet that holds everything. Failing that, the weights go in matrices."""
        tried = []
        for size in SHEETS:
            slide, diagram = self.slide(Moment(), self.summary, size)
            has_all = all(unit.name for unit in diagram.depth)
            if has_all and diagram.whole:
                return slide if size == SHEETS[0] else Handout([slide], size)
            tried.append((has_all and diagram.detail == ALL, slide, size))
        _, slide, size = max(tried, key=lambda attempt: attempt[0])  # the first of the best
        return Handout([slide, *map(self.matrices, self._pages())], size)

    def slide(
        self, moment: Moment, caption: str, size: tuple[int, int] = SHEETS[0]
    ) -> tuple[Slide, Diagram]:
        """The network at one moment, and the places that were found for it."""
        slide = Slide(self.title, caption, lines=1 if moment.done is None else 2)
        room = room_on(slide, self._legend(), size)
        units: dict[Neuron, Unit] = {}
        columns = []
        for layer in self.layers:
            neurons = [(group, i) for group in layer for i in range(group.size)]
            rows = kept(len(neurons), MOST_ROWS * size[1] // HEIGHT)
            units |= {neurons[i]: self._unit(neurons[i], moment) for i in rows if i is not None}
            columns.append([Unit() if i is None else units[neurons[i]] for i in rows] or [Unit()])
        wires = [
            self._wire(units, row, (group, j), moment)
            for group, j in units
            for row, source in enumerate(group.reads)
            if source in units and group.weight(row, j) is not None
        ]
        diagram = Diagram(
            columns, wires, room, None if moment.done is None and size == SHEETS[0] else 1
        )
        diagram.draw(slide, list(map(_heading, self.layers)))
        return slide, diagram

    def _legend(self) -> str:
        parts = ["w₁₂ goes from neuron 1 to neuron 2, dashed if negative"]
        if self.goes_back:
            parts += ["δ = −∂L/∂z", "∇ is a gradient"]
        if self.rate is not None:
            parts.append(f"→ w − {self.rate:g} ∇")
        return ";  ".join(parts)

    def _weight(self, name: str, value: float, gradient: float | None, moment: Moment) -> str:
        text = f"{name} = {written(value)}"
        if self.rate is None or gradient is None or not moment.knows("update", None):
            return text
        return f"{text} → {written(value - self.rate * gradient)}"

    def _unit(self, neuron: Neuron, moment: Moment) -> Unit:
        group, i = neuron
        known = not group.reads or moment.knows("value", neuron)
        unit = Unit(self.names.neuron(group, i), known=known, lit=neuron == moment.neuron)
        if self.has_example:
            unit.value = written(group.a[i])
            if group.reads and self.options.forward:
                unit.notes.append(Note(f"z = {written(group.z[i])}", INK, known=known))
        if group.bias is not None:
            gradients = group.bias_gradient if self.goes_back else None
            gradient = None if gradients is None else gradients[i]
            unit.notes.append(Note(self._weight("b", group.bias[i], gradient, moment), PURPLE))
            if gradient is not None:
                known = moment.knows("gradient", neuron)
                unit.notes.append(Note(f"∇ {written(gradient)}", ORANGE, known=known))
        if self.goes_back and group.delta is not None:
            known = moment.knows("delta", neuron)
            unit.notes.append(Note(f"δ = {written(group.delta[i])}", ORANGE, MAIN, known))
        return unit

    def _wire(self, units: dict[Neuron, Unit], row: int, target: Neuron, moment: Moment) -> Wire:
        group, j = target
        source = group.reads[row]
        lit = moment.neuron == (source if moment.step == "delta" else target)
        if group.kernel is None:
            return Wire(units[source], units[target], 0, ink=GREY, lit=lit)
        name, value = self.names.weight(group, row, j), float(group.kernel[row, j])
        labels = [[Run(f"{name} = {written(value)}", PURPLE)], [Run(written(value, 2), PURPLE)]]
        gradients = group.kernel_gradient if self.goes_back else None
        if gradients is not None and moment.knows("gradient", target):
            gradient = float(gradients[row, j])
            first = Run(self._weight(name, value, gradient, moment), PURPLE)
            if moment.step == "gradient" or not self.options.forward:
                labels = [[Run(f"∇{name} = {written(gradient)}", ORANGE)]]
            labels.insert(0, [first, Run(f"∇ {written(gradient)}", ORANGE)])
        return Wire(units[source], units[target], value, labels, lit=lit)

    def _pages(self) -> list[list[Group]]:
        """The Dense layers that are drawn, two for each slide of matrices."""
        dense = [group for layer in self.layers for group in layer if group.kernel is not None]
        return [dense[i : i + 2] for i in range(0, len(dense), 2)]

    def matrices(self, shown: list[Group]) -> Slide:
        """Some kernels as grids, for when their wires have no room for numbers."""
        caption = "Row i, column j is the weight from neuron i to neuron j. Grey is negative."
        slide = Slide("The weights as matrices", caption)
        room = Rect(LEFT, slide.top, RIGHT - LEFT, BOTTOM - slide.top)
        layout = Grid("numbers", room, len(shown), 1 + self.goes_back + (self.rate is not None))
        for k, group in enumerate(shown):
            letter = self.names.weights[group]
            weights = np.vstack([x for x in (group.kernel, group.bias) if x is not None])
            last_row = "" if group.bias is None else ", last row b"
            parts = [(letter + last_row, weights, PURPLE)]
            found = [x for x in (group.kernel_gradient, group.bias_gradient) if x is not None]
            if self.goes_back and found and (gradients := np.vstack(found)).shape == weights.shape:
                parts.append((f"∇{letter}", gradients, AMBER))
                if self.rate is not None:
                    parts.append((f"{letter} afterwards", weights - self.rate * gradients, PURPLE))
            for j, (heading, array, colour) in enumerate(parts):
                cell, ink = layout.cell(k, j).grown(-8), ORANGE if colour == AMBER else colour
                place = cell._replace(top=cell.top + 34, height=cell.height - 34)
                top = draw_map(slide, array, place, colour).place.top
                slide.text(cell.x, top - 20, heading, 22, ink, bold=True, room=cell.width)
        return slide

    def frames(self) -> Iterator[Frame]:
        """One frame for each rule that is applied to each neuron on the slide."""
        done: set[tuple[str, Neuron | None]] = set()

        def frame(step: str, neuron: Neuron | None, caption: str, phase: str) -> Frame:
            done.add((step, neuron))
            moment = Moment(step, neuron, frozenset(done))
            return Frame(partial(self._still, moment, caption), caption, phase)

        neurons: list[Neuron] = []
        for layer in self.layers[1:]:
            inside = [(group, i) for group in layer for i in range(group.size)]
            neurons += [inside[i] for i in kept(len(inside)) if i is not None]
        if self.options.forward:
            yield frame("", None, "The network before the forward pass.", "start")
            for neuron in neurons:
                name = self.names.neuron(*neuron)
                caption = rules.forward(self.names, *neuron) if self.has_example else ""
                yield frame("value", neuron, caption or f"The weights into {name}.", "forward")
        done |= {("value", neuron) for neuron in neurons}
        if self.summary:
            yield frame("", None, self.summary, "forward" if self.options.forward else "start")
        for neuron in sorted(neurons, key=lambda x: -x[0].depth) if self.goes_back else ():
            yield frame(
                "delta", neuron, rules.backward(self.names, self.groups, *neuron), "backward"
            )
            if neuron[0].kernel_gradient is not None:
                yield frame("gradient", neuron, rules.gradients(self.names, *neuron), "backward")
        if self.rate is not None:
            caption = f"Each weight moves against its gradient: w − {self.rate:g} × ∇."
            yield frame("update", None, caption, "done")
        for page in self._pages():
            caption = (
                f"The weights {' and '.join(self.names.weights[x] for x in page)} as matrices."
            )
            yield Frame(partial(self.matrices, page), caption, "done")

    def _still(self, moment: Moment, caption: str) -> Slide:
        return self.slide(moment, caption)[0]


def _heading(layer: list[Group]) -> str:
    """Such as "30 relu": the number of neurons, and what they do."""
    parts = []
    for group in layer:
        usual = "sum" if group.kernel is None else "linear"
        kind = (group.activation or usual) if group.reads else "input" + "s" * (group.size > 1)
        parts.append(f"{group.size:,} {'units' if kind == 'f' else kind}")
    return ", ".join(parts) or "more layers"
