"""The formulas on a worked slide, as the graph gives them."""

from __future__ import annotations

from minigrad.drawing.analysis import notation
from minigrad.drawing.analysis.inside.cell import Cell
from minigrad.drawing.analysis.readouts import Readout, factor_of, output_formula, text_of
from minigrad.drawing.analysis.working import rounded
from minigrad.drawing.render.lettering import Run, width_of
from minigrad.drawing.render.slide import LEFT, RIGHT, SMALLEST
from minigrad.drawing.render.style import PURPLE
from minigrad.engine import Tensor

from ..network import Network

APART = "      "


def equations(network: Network, readouts: dict[int, Readout]) -> list[Run]:
    """The cell, the output, the loss and the weights that are single numbers: as many as fit."""
    flow, graph = network.last, network.graph
    cell = network.cell(flow, len(flow) - 1, general=True)
    parts = [x for x in cell.parts if any(x is exit.part for exit in cell.exits)] if cell else []
    items = [Run(f"{part.symbol} = {part.formula}") for part in parts]
    symbols = {x: notation.symbol(name, "t", network.course) for x, name in graph.state.items()}
    if len(layers := network.losses.layers()) == 1:  # its kernel is not the cell's
        clashing = (x for x in network.losses.weights if x.name in flow.parts)
        symbols |= {x: f"{layers[0]}.{x.name}" for x in clashing if flow.cell_parts}
    for readout in list(readouts.values())[-1:]:
        if readout.node is not None and (formula := text_of(output_formula(readout.node, symbols))):
            items.append(Run(f"{notation.symbol('ŷ', 't', network.course)} = {formula}"))
    items.append(Run(network.formula()))
    weights = {
        x: value
        for node in graph.order
        for x, value in zip(node.inputs, node.saved, strict=True)
        if isinstance(x, Tensor) and x.requires_grad and x.op is None
    }
    if all(x.name and x.size == 1 for x in weights):
        values = (f"{x.name} = {rounded(value.item())}" for x, value in weights.items())
        items.append(Run(", ".join(values), PURPLE, True))
    line: list[Run] = []
    for item in items:
        longer = [*line, Run(APART), item] if line else [item]
        line = longer if width_of(longer, SMALLEST) <= 0.98 * (RIGHT - LEFT) else line
    return line


def factors(network: Network) -> tuple[str | None, str | None]:
    """The names of the weights on the state's way to the next step, and on its way up."""
    graph, loop = network.graph, network.graph.loops[-1]
    state = next(iter(loop.states.values()))[0]
    users = [] if state is None or len(loop.states) > 1 else graph.users[state]
    onward = factor_of([x for x in users if graph.continues(x, loop, 0)])
    up = factor_of([x for x in users if not graph.continues(x, loop, 0)])
    return (None if onward is None else onward.name), (None if up is None else up.name)


def worked_state(cell: Cell | None) -> str:
    """Such as "h₁ = x₁ + u · h₀ = 4", for a cell whose state is one number."""
    if cell is None or cell.examples > 1 or [exit.part.value.size for exit in cell.exits] != [1]:
        return ""
    part = cell.exits[0].part
    return f"{part.symbol} = {part.formula} = {rounded(part.value[0])}"
