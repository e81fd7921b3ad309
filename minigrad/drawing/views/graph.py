"""`draw` for a Tensor: its op graph as a handout, as a slide, and moment by moment."""

from __future__ import annotations

import functools

import numpy as np

from minigrad.engine import Tensor, scope
from minigrad.engine.derivatives import gradients

from ..analysis import folding
from ..analysis.snapshot import Snapshot
from ..analysis.walk import Walk
from ..pages.stepper import box_spots, graph_page
from ..render.boxes import Scene, graph_of
from ..render.cards import graph_slide
from ..render.options import Options
from ..render.picture import Frame, Picture
from ..render.slide import Slide
from .decks import deck
from .insides import insides_of
from .op_graph import op_scene

MOST_INPUTS = 3  # drawn beside an op in a frame of its own


def draw_graph(
    loss: Tensor,
    fold: str = "auto",
    *,
    wrt: Tensor | None = None,
    title: str | None = None,
    slide: bool = False,
    show: str = "both",
    notation: str = "keras",
) -> Picture:
    """Draw the ops behind a Tensor, with their values and gradients.

    Args:
        loss: A Tensor with its graph. For several elements, the gradients are those of their sum.
        fold: "op", "equation", "step" or "layer"; "auto" takes the finest that can be read.
        wrt: Draw the graph of the backward pass that computes ∂loss/∂wrt.
        title: Your own title.
        slide: Draw a 16:9 slide with large text, folded further if it does not fit.
        show: "forward" for the values, "backward" for the gradients, or "both".
        notation: "keras" (h, forget) or "course" (a⟨t⟩, Γf).
    """
    options = Options(slide, show, notation)
    if wrt is not None:
        loss = _gradient(loss, wrt)
    snapshot = Snapshot(Walk.of(loss, np.ones(loss.shape)), course=options.course)
    groups, level = folding.fold(snapshot, fold)

    def stepped() -> Scene:
        """A picture of equations is gone through op by op, as the chain rule goes."""
        if level == "equation":
            return op_scene(snapshot, folding.unfolded(snapshot), "op", title)
        return op_scene(snapshot, groups, level, title)

    def page() -> str:
        scene = stepped().showing(options)
        return graph_page(graph_of(scene), scene, insides_of(snapshot, groups, show))

    frames = functools.cache(lambda: scene_frames(stepped(), options))
    if not slide:
        scene = op_scene(snapshot, groups, level, title).showing(options)
        return Picture(graph_of(scene, grids=True), page, frames)
    folds = folding.coarser(snapshot, "op" if fold == "auto" else fold)
    fitted = (graph_slide(op_scene(snapshot, *found, title), options) for found in folds)
    drawing = next(filter(None, fitted))  # the last fold is three boxes, which always fit
    return deck([drawing], frames, lambda: box_spots(stepped(), insides_of(snapshot, groups, show)))


def scene_frames(scene: Scene, options: Options) -> list[Frame]:
    """Each moment on the whole graph if that fits, or else on one box and those that feed it."""
    whole = graph_slide(scene, options, lines=2)

    @functools.cache
    def around(*boxes: int) -> Slide:
        feeding = [arrow.source for arrow in scene.arrows if arrow.target == boxes[0]]
        near = list(dict.fromkeys([*boxes, *feeding]))[: MOST_INPUTS + 1]
        tries = (graph_slide(scene, options, near[:n], lines=2) for n in range(len(near), 0, -1))
        return next(filter(None, tries), Slide(scene.title, lines=2))

    def frame(k: int, boxes: list[int]) -> Frame:
        moment = scene.moments[k]
        caption = f"{moment.remark} {moment.line}" if moment.phase == "backward" else moment.line
        return Frame(
            lambda: (whole or around(*boxes)).at(k, caption.strip()),
            moment.line,
            moment.phase,
            moment.remark,
            f".n{boxes[0]}" if moment.phase in ("forward", "backward") else "",
        )

    touched = {f".n{i}": [i] for i in range(len(scene.boxes))}
    touched |= {f".e{j}": [arrow.target, arrow.source] for j, arrow in enumerate(scene.arrows)}
    frames, boxes = [], [0]
    for k, moment in enumerate(scene.moments):
        boxes = [i for mark in moment.marks[:MOST_INPUTS] for i in touched[mark]] or boxes
        if options.has(moment.phase):
            frames.append(frame(k, boxes))
    return frames


def _gradient(loss: Tensor, wrt: Tensor) -> Tensor:
    if not isinstance(wrt, Tensor):
        raise TypeError(f"wrt is the Tensor to differentiate by, but got {type(wrt).__name__}.")
    name = loss.name or "L"
    # Only what needs a gradient is kept in a graph, and every backward op comes from the seed.
    seed = Tensor(np.ones(loss.shape), True, f"∂{name}/∂{name}", loss.dtype)
    with scope("backward pass"):
        (gradient,) = gradients(loss, [wrt], seed, keep_graph=True)
        if gradient is None or not wrt.requires_grad:
            raise ValueError(
                f"No gradient of {name} reaches {wrt.name or 'wrt'}, so it has no graph."
            )
        return gradient.named(f"∂{name}/∂{wrt.name or 'x'}")
