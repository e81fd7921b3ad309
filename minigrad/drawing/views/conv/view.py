"""`draw_conv`: which picture suits a layer, and the frames that go through it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from minigrad import random
from minigrad.drawing.analysis.convolution import Convolutions
from minigrad.drawing.analysis.summaries import spread
from minigrad.drawing.analysis.text import dimensions
from minigrad.drawing.analysis.volumes import Volume, volumes
from minigrad.drawing.analysis.walk import keeping_graph
from minigrad.drawing.analysis.windowed import Pair, Windowed
from minigrad.drawing.analysis.working import rounded
from minigrad.drawing.render.options import Options
from minigrad.drawing.render.picture import Frame, Picture
from minigrad.drawing.render.slide import Slide
from minigrad.engine import Operand, Tensor
from minigrad.engine.undo import Undo

from ..decks import captioned, deck
from . import backward, forward
from .backward import Entry
from .maps import feature_maps
from .rows import MOST_CHANNELS, Subject, position
from .volumes import chosen, network

VIEWS = ("auto", "window", "maps", "volumes")
LARGEST_BY_HAND = 144  # cells in one channel of the input, beyond which "auto" shows maps
UNSEEN = "For a first layer with no weight to train, call draw_conv(model, x=inputs)."
T = TypeVar("T")


def draw_conv(
    loss: Any,
    layer: object = None,
    *,
    x: Operand = None,
    view: str = "auto",
    example: int = 0,
    filter: int = 0,
    at: int | Sequence[int] | None = None,
    answers: bool = True,
    slide: bool = False,
    show: str = "both",
    notation: str = "keras",
    title: str | None = None,
) -> Picture:
    """Draw a convolution or a pooling layer, forward and back, or a whole network of them.

    The picture's frames slide the window. No weight, gradient or random stream is changed.

    Args:
        loss: A Tensor with its graph. For several elements, the gradients are those of their sum.
            With `x`, it is a layer or a model instead.
        layer: A layer, its name, or its position among those with windows; by default the first.
        x: A batch of inputs to run the layer or model on. The loss is the sum of its outputs. This
            draws a pooling or a frozen layer too, which keeps no graph of plain data.
        view: "window" for one window and its sum, "maps" for the feature maps, or "volumes" for
            every layer. "auto" takes the window for a small input. For a real image it takes the
            volumes, or the maps if there is one layer to draw.
        example: The row of the batch.
        filter: The filter, or a pool's channel, from 0. In "maps" it is the first one drawn.
        at: The output whose window is worked out, `(row, column)` or a step, from 0; by default
            the largest.
        answers: With False the output is left blank, for a question.
        slide: Draw one 16:9 slide. With `show="both"` that is the way forward, and the frames go
            on to the way back. Otherwise the slides stand one under another.
        show: "forward", "backward" or "both".
        notation: "keras" (input, kernel, output) or "course" (x, w, z).
        title: Your own title.

    >>> loss = layers.Conv2D(1, 2)(np.eye(3).reshape(1, 3, 3, 1)).sum()
    >>> mg.draw_conv(loss, show="forward").frames()[1].caption[:27]
    'Window 1 of 4, at row 1, co'
    """
    options = Options(slide, show, notation)
    if view not in VIEWS:
        raise ValueError(f"view is one of {', '.join(map(repr, VIEWS))}, but got {view!r}.")
    if x is not None or callable(loss):
        loss = _output(loss, x)
    with np.errstate(all="ignore"):
        graph = Convolutions(loss, example)
        numbers = graph.layer(_name_of(layer, graph))
    count = numbers.output.value.shape[2]
    if not isinstance(filter, (int, np.integer)) or not 0 <= filter < count:
        raise ValueError(f"{numbers.name} makes maps 0 to {count - 1}, but filter is {filter!r}.")
    one_window = at is not None or not answers
    if view == "auto":
        whole = layer is None and not filter and len(graph.found) > 1
        view = "window" if _is_small(numbers) or one_window else "volumes" if whole else "maps"
    if one_window and view != "window":
        raise ValueError(f"`at` and `answers` belong to view='window', but the view is {view!r}.")
    if view == "volumes":
        if layer is not None or filter:
            raise ValueError("view='volumes' draws every layer, so it takes no layer or filter.")
        return _network(volumes(graph), options, title)

    subject = Subject(numbers, filter, options.course, title)
    if not answers:
        if show == "backward" or at is not None:
            raise ValueError("answers=False leaves out all the working, so omit `show` and `at`.")
        return Picture(forward.question(subject))
    place = _place(subject, at)
    if view == "maps":
        ways = [False] * options.forward + [True] * options.backward
        sheets = [partial(feature_maps, subject, back) for back in ways]
    else:
        sheets = list(_sheets(subject, place, options))
    stills = [draw() for draw in (sheets[:1] if slide else sheets)]
    return deck(stills, lambda: list(_frames(subject, options, view == "maps")))


def _output(model: Any, x: Operand) -> Any:
    if x is None or not hasattr(model, "trainable_weights"):
        raise TypeError("Call draw_conv(loss), or draw_conv(layer_or_model, x=inputs).")
    with keeping_graph(), Undo([random.stream().state]):
        return model(Tensor(np.asarray(x), True, dtype=model.dtype), training=False)


def _is_small(layer: Windowed) -> bool:
    return layer.input.value[..., 0].size <= LARGEST_BY_HAND


def _name_of(layer: object, graph: Convolutions) -> str:
    names = list(graph.found)
    if not names:
        raise ValueError(
            "This graph has no convolution or pooling in 1-D or 2-D, other than transposed ones. "
            f"Use such a layer, or multiply mg.windows(x, size) by a kernel. {UNSEEN}"
        )
    if isinstance(layer, (int, np.integer)) and -len(names) <= layer < len(names):
        return names[layer]
    name = names[0] if layer is None else getattr(layer, "name", layer)
    if name not in names:
        raise ValueError(
            f"No convolution or pooling here is {name!r:.60}. Choose from {names}. {UNSEEN}"
        )
    return str(name)


def _place(subject: Subject, at: int | Sequence[int] | None) -> Pair:
    output = subject.layer.output.value[..., subject.channel]
    if at is None:
        return divmod(int(output.argmax()), int(output.shape[1]))
    shape, given = output.shape[2 - len(subject.layer.how["size"]) :], np.ravel(at)
    is_index = given.dtype.kind in "iu" and len(given) == len(shape)
    if not is_index or (given < 0).any() or (given >= shape).any():
        raise ValueError(f"`at` is a place in the {dimensions(shape)} output, from 0, not {at!r}.")
    return int(given[0]) if len(given) > 1 else 0, int(given[-1])


def _sheets(subject: Subject, place: Pair, options: Options) -> Iterator[partial[Slide]]:
    """The slides of the still picture. What follows the layer gets its own if it did not fit."""
    layer, after = subject.layer, {item.role for item in subject.tail(False)}
    if options.forward:
        yield partial(forward.window, subject, place)
        if after - {item.role for item in forward.items_of(subject)}:
            yield partial(forward.tail, subject)
    if options.backward:
        if not options.slide and after - {item.role for item in backward.items_of(subject)}:
            yield partial(backward.tail, subject)
        sizes = abs(layer.input.gradient[..., subject.channel]) if layer.kernel is None else None
        cell = (0, 0) if sizes is None else divmod(int(sizes.argmax()), sizes.shape[1])
        yield partial(
            backward.gradient, subject, Entry("kernel" if layer.kernel else "input", cell)
        )


def _frames(subject: Subject, options: Options, with_maps: bool) -> Iterator[Frame]:
    if options.forward:
        yield captioned(partial(forward.question, subject), subject.settings(), "start")
        yield from _sliding(subject)
        if subject.layer.activated:
            caption = f"Then {subject.layer.activation}, cell by cell."
            caption = "Then the activation." if subject.layer.activation == "activated" else caption
            yield captioned(partial(forward.tail, subject), caption)
        if subject.pool:
            yield from _sliding(subject.pool)
        if with_maps:
            yield captioned(partial(feature_maps, subject, False), "Every map is made that way.")
    if options.backward:
        if with_maps:
            caption = "Each value of each map has a gradient."
            yield captioned(partial(feature_maps, subject, True), caption, "backward")
        if subject.pool and not with_maps:
            yield from _going_back(subject.pool)
        if subject.tail(True):
            caption = "The gradient comes back through what follows the convolution."
            yield captioned(partial(backward.tail, subject), caption, "backward")
        yield from _going_back(subject)


def _going_back(subject: Subject) -> Iterator[Frame]:
    for entry, caption in _entries(subject):
        yield captioned(partial(backward.gradient, subject, entry), caption, "backward")


def _sliding(subject: Subject) -> Iterator[Frame]:
    layer = subject.layer
    places = layer.places
    for n, place in _sampled(list(enumerate(places, 1)), layer):
        result = rounded(layer.output.value[place][subject.channel])
        caption = f"Window {n:,} of {len(places):,}, at {position(layer, place)}, gives {result}."
        yield captioned(partial(forward.window, subject, place, sliding=True), caption)


def _entries(subject: Subject) -> Iterator[tuple[Entry, str]]:
    """The gradients to work out, each with its caption."""
    layer, f = subject.layer, subject.channel
    channels = subject.read[:MOST_CHANNELS]
    arrays = {"kernel": layer.kernel.gradient[..., f]} if layer.kernel else {}
    for role, array in (arrays | {"input": layer.input.gradient}).items():
        for k, i, j in _sampled(list(np.ndindex(len(channels), *array.shape[:2])), layer):
            where = position(layer, (i, j)) + _channel(layer, i, channels[k])
            result = rounded(array[i, j, k if role == "kernel" else channels[k]])
            what = "weight" if role == "kernel" else role
            yield Entry(role, (i, j), k), f"The {what} at {where} gets the gradient {result}."
        if role == "kernel" and layer.bias:
            result = rounded(layer.bias.gradient[f])
            yield Entry("bias"), f"The bias is added in every window, and gets the sum, {result}."


def _channel(layer: Windowed, row: int, channel: int) -> str:
    """Such as " of channel 2", if there are several."""
    rows, _, channels = layer.padded.value.shape
    if layer.folded:
        channel, channels = row, rows
    return f" of channel {channel + 1}" if channels > 1 else ""


def _sampled(moments: list[T], layer: Windowed) -> list[T]:
    """All the moments of a small layer; of a real image, a few that are evenly spread."""
    return [moments[i] for i in spread(len(moments), 64 if _is_small(layer) else 12)]


def _network(found: list[Volume], options: Options, title: str | None) -> Picture:
    ways = [False] * options.forward + [True] * options.backward
    sheets = {back: network(found, back, title) for back in ways}

    def frames() -> Iterator[Frame]:
        for back, sheet in sheets.items():
            for k, volume in enumerate(chosen(found)[:: -1 if back else 1]):
                if isinstance(volume, Volume):
                    verb = "gets a gradient" if back else "gives values" if k else "has values"
                    caption = f"{volume.name} {verb} of shape {dimensions(volume.shape)}."
                    yield Frame.of(sheet, k, caption, "backward" if back else "forward")

    return deck(list(sheets.values())[: 1 if options.slide else 2], lambda: list(frames()))
