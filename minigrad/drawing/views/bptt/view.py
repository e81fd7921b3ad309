"""`draw_bptt`: the unrolled network, with the gradient on every edge."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from minigrad.drawing.analysis.notation import COURSE_GATES
from minigrad.drawing.analysis.summaries import norm
from minigrad.drawing.render.canvas import Canvas
from minigrad.drawing.render.lettering import text_width
from minigrad.drawing.render.options import Options
from minigrad.drawing.render.picture import Picture
from minigrad.drawing.render.script import Script
from minigrad.drawing.render.slide import Slide
from minigrad.drawing.render.style import Scale

from ..decks import deck
from . import strip as bptt_strip
from .cells import COMPACT, FULL, CellView, Size, stage_widths
from .legend import draw_legend
from .moments import Tour
from .network import Labels, Losses, Network, named_losses
from .slides import unrolled, worked
from .slides.reach import ReachSlide

DETAILS = {"full": FULL, "compact": COMPACT, "strip": None}
NARROWEST, WIDEST = 800, 1740  # between these, the text can be read on a page
SCREEN = 1040  # the widest whose smallest text is 14 pixels high in the stepper
BORDER = 22
HIDDEN = {"both": (), "forward": ("backward", "share"), "backward": ("forward",)}  # by `show`


def draw_bptt(
    loss: Losses,
    *,
    labels: Labels | None = None,
    follow: int | None = None,
    notation: str = "keras",
    detail: str = "auto",
    title: str | None = None,
    slide: bool = False,
    show: str = "both",
) -> Picture:
    """Draw backpropagation through time. No weight, gradient or random stream is changed.

    Args:
        loss: A Tensor of one number with its graph, or a dict of them to compare on one scale.
        labels: A text or list with a character or word for each step, or a dict of them by layer.
        follow: Draw the gradient of this step's loss alone (from 0; -1 is the last).
        notation: "keras" (h, forget) or "course" (a⟨t⟩, Γf).
        detail: "full", "compact" or "strip"; "auto" takes the most that fits, and for a tiny
            network shows every number.
        title: Your own title, or "" for none.
        slide: Draw a 16:9 slide with large text. What does not fit is summarised.
        show: "forward" for the values, "backward" for the gradients, or "both".

    >>> model = mg.Sequential([layers.LSTM(4, return_sequences=True), layers.Dense(1)])
    >>> model.compile(loss="mse")
    >>> loss = model.compute_loss(np.ones((1, 4, 2)), np.ones((1, 4, 1)))
    >>> mg.draw_bptt(loss, labels="help").save("bptt.svg").name
    'bptt.svg'
    """
    options = Options(slide, show, notation)
    if detail != "auto" and detail not in DETAILS:
        raise ValueError(f"detail must be 'auto', 'full', 'compact' or 'strip', not {detail!r}.")
    with np.errstate(all="ignore"):
        networks = [Network(name, x, follow, options) for name, x in named_losses(loss)]
        if labels is not None and not any([network.label(labels) for network in networks]):  # noqa: C419
            steps = {
                name: len(flow) for network in networks for name, flow in network.flows.items()
            }
            raise ValueError(
                f"The labels do not match the steps, which are {steps}. Give one character, word "
                "or list item for each step, or a dict of such labels by layer name."
            )
        title = _title(networks) if title is None else title
        drawing, script = _slide(networks, detail, title)
        frames = script.frames(drawing)
        tour = Tour(networks[0]) if len(networks) == 1 else None
        if slide:
            return deck([drawing], lambda: frames, tour.spots if tour else list)
        if tour is None:
            return Picture(_draw(networks, detail, title, WIDEST).graph, None, lambda: frames)
        page = partial(tour.page, _draw(networks, detail, "", SCREEN).graph, title)
        if detail == "auto" and worked.fits(networks[0]):
            return Picture(drawing, page, lambda: frames)
        return Picture(_draw(networks, detail, title, WIDEST).graph, page, lambda: frames)


def _slide(networks: list[Network], detail: str, title: str) -> tuple[Slide, Script]:
    """The most detailed slide that fits, and that `detail` allows."""
    network, *others = networks
    if not others and detail in ("auto", "full") and worked.fits(network):
        return worked.WorkedSlide(network, title).draw()
    if not others and detail != "strip" and unrolled.fits(network):
        return unrolled.UnrolledSlide(network, title).draw()
    return ReachSlide(networks, title).draw()


def _fitting(networks: list[Network], room: float) -> Size | None:
    """The largest cells that fit in `room`, or None for strips."""
    lengths = [{len(flow) for tier in stage for flow in tier} for stage in networks[0].stages]
    if len(networks) > 1 or any(len(found) > 1 for found in lengths):  # no columns to share
        return None
    for size in (FULL, COMPACT):
        if sum(stage_widths(networks[0], size)) <= room:
            return size
    return None


def _draw(networks: list[Network], detail: str, title: str, room: float) -> Canvas:
    size = _fitting(networks, room) if detail == "auto" else DETAILS[detail]
    strip_width = min(bptt_strip.WIDTH, room)
    scale = Scale.of((n for s in networks for n in _norms(s, size)), 1 if size else 3)
    canvas = Canvas(scale, HIDDEN[networks[0].options.show])
    widths = [sum(stage_widths(s, size)) if size else strip_width for s in networks]
    width = max(*widths, NARROWEST, min(text_width(title, 20, bold=True), 1200))
    canvas.text(BORDER, 32, title, 26, align="left", bold=True, room=width)
    y = 66.0 if title else BORDER
    steps, rows = max(sum(s.lengths) for s in networks), sum(len(s.rows) for s in networks)
    for network in networks:
        if size is None:
            y = (
                bptt_strip.draw_strips(canvas, network, BORDER, y, strip_width, steps, rows <= 2)
                + 8
            )
            continue
        if network.name:
            canvas.text(BORDER, y + 14, network.name, 18, align="left", bold=True, room=width)
            y += 34
        y = CellView(canvas, network, size, BORDER + (width - max(widths)) / 2).draw(y) + 10
    y = draw_legend(canvas, BORDER, y + 4, width, list(_notes(networks, size, canvas, steps)))
    canvas.frame(width + 2 * BORDER, y + BORDER / 2)
    return canvas


def _norms(network: Network, size: Size | None) -> Iterator[float]:
    """The gradients that get arrows, which the scale must span."""
    for flow in network.rows:
        yield from (*flow.above, *map(norm, flow.handed.values()))
        for name in flow.states:
            yield from map(norm, (flow.carried if size else flow.states)[name])
        if size:
            yield from map(norm, flow.initial.values())
        if size and flow.inputs is not None:
            yield from map(norm, flow.inputs)
    if size:
        yield from [network.factor(t) for t in network.losses.values] or [1.0]


def _title(networks: list[Network]) -> str:
    first = networks[0]
    lengths = {" + ".join(map(str, network.lengths)) for network in networks}
    steps = (
        "" if len(lengths) > 1 else ", 1 step" if lengths == {"1"} else f", {min(lengths)} steps"
    )
    if not first.options.backward:
        return (
            f"Forward through time: {first.description()}{steps}"
            if len(networks) == 1
            else f"The states of {len(networks)} models{steps}"
        )
    if len(networks) > 1:
        return f"How far back does the gradient reach? {len(networks)} models on one scale{steps}"
    if first.followed is not None:
        step = first.last.step_number(first.followed)
        return f"Following the loss of step {step} back through time: {first.description()}{steps}"
    return f"Backpropagation through time: {first.description()}{steps}"


def _notes(networks: list[Network], size: Size | None, canvas: Canvas, steps: int) -> Iterator[str]:
    drawn = canvas.keys & {"gate", "short gate", "gate shade"}
    flows = [(network, flow) for network in networks for flow in network.rows] if drawn else []
    if networks[0].course:
        meanings = {
            f"{symbol} = {'1 − ' if name == 'update' and name in flow.keepers else ''}{name}": None
            for _, flow in flows
            for name, symbol in COURSE_GATES.items()
            if name in flow.openings
        }
        yield "In Keras' names: " + ", ".join(["a = h", *meanings])
    names = {name: None for network, flow in flows for name in network.gates(flow) if len(name) > 2}
    if names and "short gate" in drawn:
        yield ", ".join(f"{name[0]} = {name}" for name in names)
    weights = {n: None for s in networks for f in s.rows for n in f.cell_parts}
    if 0 < len(weights) <= 6 and networks[0].options.backward:
        yield f"A cell's W is {', '.join(weights)}{', taken together' if len(weights) > 1 else ''}."
    if size is None and (group := bptt_strip.group_size(steps)) > 1:
        yield f"A mark is {group} steps: their largest gradient, mean loss or gate, total share."
