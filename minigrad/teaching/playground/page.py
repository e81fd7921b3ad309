"""`playground`, and the page that it returns."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from minigrad.common.atomic import replacing
from minigrad.common.checks import count, flag, optional, text
from minigrad.drawing.pages.page import page
from minigrad.drawing.render.picture import Inline
from minigrad.models import Model

from . import views, writing
from .data import Examples
from .learner import Learner, borrowed

MOST_MODELS = 6  # each has a colour of its own


@dataclass(frozen=True)
class Playground:
    """A page in which models train. It shows in a notebook, and `save` writes it as one file."""

    _html: str = field(repr=False)

    def html(self) -> str:
        """The page, which needs no server and no network."""
        return self._html

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the page, and return its path. If that fails, an earlier file stays as it was."""
        path = Path(path).expanduser()
        if path.suffix.lower() not in (".html", ".htm"):
            raise ValueError(f"Cannot save a playground as {path.name!r}. End the name in .html.")
        with replacing(path) as file:
            file.write(self._html.encode())
        return path

    def _repr_html_(self) -> str:
        return Inline(self._html, 720)._repr_html_()


def playground(
    model: Any,
    x: Any,
    y: Any = None,
    batch_size: int = 32,
    shuffle: bool = True,
    validation_data: Any = None,
    *,
    vocabulary: Sequence[str] | None = None,
    title: str | None = None,
    steps_per_second: int | None = None,
) -> Playground:
    """A web page in which a model trains while you watch. The model itself does not change.

    The page starts from the model's present weights and runs its own `train_step`, compiled to
    WebAssembly. What else it shows depends on the model and the data. It needs llvmlite.

    Args:
        model: A compiled model; or a dict of up to six by name, which race on the same batches.
        x: The inputs, `(rows, ...)`; or a list or dict of them, as for `fit`.
        y: The targets, `(rows, ...)`.
        batch_size: The rows in each step. The last batch of an epoch may be shorter.
        shuffle: Whether each epoch takes the rows in a new order. A stateful model's never does.
        validation_data: `(x, y)` to measure the loss on. The views then show these examples.
        vocabulary: The token for each id in x. A model that predicts the next one then writes.
        title: The page's heading.
        steps_per_second: The speed that Play starts at; by default, as fast as it can.

    >>> model = mg.Sequential([mg.Input((2,)), layers.Dense(8, "tanh"), layers.Dense(3, "softmax")])
    >>> model.compile("adam", "sparse_categorical_crossentropy")
    >>> mg.playground(model, *mg.datasets.spirals(96)).save("spirals.html").name
    'spirals.html'
    """
    models = _by_name(model)
    batch_size = count(Playground, "batch_size", batch_size)
    shuffle = flag(Playground, "shuffle", shuffle)
    title = optional(text)(Playground, "title", title) or ", ".join(models)
    speed = optional(count)(Playground, "steps_per_second", steps_per_second)

    is_single = all(x.dtype == "float32" for model in models.values() for x in model.walk())
    read = partial(Examples.read, batch_size=batch_size, is_single=is_single)
    learners, first = [], None
    for name, given in models.items():
        with borrowed(given) as model:
            training, validation = read(model, (x, y), role="data"), None
            if validation_data is not None:
                validation = read(model, validation_data, role="validation data")
            first = first or (training, validation)
            if not training.equals(first[0]):
                raise ValueError(
                    f"{name!r} reads the data in another way than the first model, so they cannot "
                    "race on the same batches. Turn the data into numbers first."
                )
            tokens = writing.tokens_of(model, vocabulary, training.arrays[0])
            learner = Learner(model, *first)
            chosen = views.choose(learner, first[0], tokens)
            learners.append({"name": name, "views": chosen, **learner.written()})
    assert first is not None
    data = {
        "title": title,
        "speed": speed,
        "shuffle": shuffle,
        "training": first[0].written(),
        "validation": first[1] and first[1].written(),
        "learners": learners,
    }
    return Playground(page("playing/playground", title, "", data))


def _by_name(given: Any) -> dict[str, Any]:
    models = list(given.values()) if isinstance(given, Mapping) else [given]
    for model in models:
        if not isinstance(model, Model):
            raise TypeError(
                f"playground takes a compiled Model, or a dict of them, but got {model!r:.60}."
            )
        model._compiled("playground")
    names = [str(name) for name in given] if isinstance(given, Mapping) else [given.name]
    if not 0 < len(set(names)) == len(names) <= MOST_MODELS:
        raise ValueError(
            f"A race needs 1 to {MOST_MODELS} models with different names, but got {names!r:.200}."
        )
    return dict(zip(names, models, strict=True))
