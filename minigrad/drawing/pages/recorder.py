"""`Recorder`, which films a view while a model learns."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from minigrad.callbacks.base import Callback
from minigrad.common.atomic import replacing
from minigrad.common.checks import optional, real, rule, whole_from
from minigrad.common.settings import setting

from ..analysis.text import counted, number, printable
from ..render.picture import Inline
from .page import Pool, page
from .stills import Still, write_gif

MOST_FRAMES = 2000
FPS = 5

_function = rule("a function that returns a picture or a plot", callable, lambda view: view)
_speed = real("from 0.1 to 50", lambda fps: 0.1 <= fps <= 50)  # a GIF can go no faster


class Recorder(Callback):
    """Films a view during `fit` or in your own loop, for a page with a slider or for a GIF.

    As a callback, it takes a frame before training, one after every `every` epochs, and one at the
    end. In a loop, call `add`. A matplotlib figure is closed once it has been filmed.

    Args:
        view: A function that returns a Picture, or matplotlib's axes or figure. It is given the
            model, if it needs an argument.
        every: How many epochs, or calls of `add()`, go by from one frame to the next.

    >>> x, y = np.ones((1, 3, 2)), np.ones((1, 1))
    >>> model = mg.Sequential([mg.Input((3, 2)), layers.GRU(4), layers.Dense(1)])
    >>> model.compile("adam", "mse")
    >>> film = mg.callbacks.Recorder(lambda model: mg.draw_bptt(model.compute_loss(x, y)), every=2)
    >>> history = model.fit(x, y, epochs=4, verbose=0, callbacks=[film])
    >>> film, film.save("film.html").name
    (<Recorder: 3 frames>, 'film.html')
    """

    view: Callable[..., Any] | None = setting(optional(_function))
    every: int = setting(whole_from(1))

    def __init__(self, view: Callable[..., Any] | None = None, every: int = 1) -> None:
        self.view, self.every = view, every
        self.stills: list[Still] = []
        self._calls = 0  # of `add` without a picture
        self._epochs = 0  # that have ended in this `fit`
        self._skipped = ""  # the caption of the latest epoch, if it has no frame

    def add(self, picture: Any = None, caption: str | None = None) -> None:
        """Add a frame.

        Args:
            picture: A Picture, or matplotlib's axes or figure. Without one, the view is drawn, at
                the first call and then at every `every`th.
            caption: The words under it. By default they count the frames or the calls.
        """
        if picture is not None:
            self._keep(picture, f"Frame {len(self.stills)}" if caption is None else caption)
            return
        if self._calls % self.every == 0:
            self._keep(self._look(), f"Step {self._calls}" if caption is None else caption)
        self._calls += 1

    def _look(self) -> Any:
        if self.view is None:
            raise ValueError(
                "This Recorder has no view to draw. Give it one, as in "
                "Recorder(lambda model: mg.draw(model, x, y)), or give add a picture."
            )
        try:
            inspect.signature(self.view).bind()
        except TypeError:
            if self.model is None:
                raise ValueError(
                    "The view needs a model, which only fit gives it. In your own loop, use a view "
                    "with no argument, or call set_model(model) first."
                ) from None
            return self.view(self.model)
        return self.view()

    def _keep(self, picture: Any, caption: str) -> None:
        self._make_room(1)
        self.stills.append(Still.of(picture, printable(caption)))

    def _make_room(self, frames: int) -> None:
        if len(self.stills) + frames > MOST_FRAMES:
            raise ValueError(
                f"A film has at most {MOST_FRAMES:,} frames, and this one would have "
                f"{len(self.stills) + frames:,}. Raise `every`, or add fewer pictures."
            )

    # During fit

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        if self._epochs == 0:  # refuse now, and not after hours of training
            self._make_room(1 - (epoch - self.params["epochs"]) // self.every)
            self._keep(self._look(), f"Epoch {epoch}" if epoch else "Before training")

    def on_train_begin(self, logs: Any = None) -> None:
        self._epochs, self._skipped = 0, ""

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._epochs += 1
        figures = [f"{name} {number(x, 3)}" for name, x in logs.items() if isinstance(x, float)]
        self._skipped = ", ".join([f"Epoch {epoch + 1}", *figures])
        if self._epochs % self.every == 0:
            self._catch_up()

    def on_train_end(self, logs: Any = None) -> None:
        self._catch_up()

    def _catch_up(self) -> None:
        if self._skipped:
            self._keep(self._look(), self._skipped)
            self._skipped = ""

    # Showing and saving

    def html(self, fps: float = FPS, title: str = "minigrad film") -> str:
        """The film as one self-contained page, which plays `fps` frames a second."""
        fps, pool = self._ready(fps), Pool()
        frames = [
            {"line": still.caption, "figure": pool.add(still.svg().splitlines(keepends=True))}
            for still in self.stills
        ]
        data = {"frames": frames, "pool": list(pool.places), "fps": fps}
        return page("filming/film", title, self.stills[0].svg(), data)

    def save(self, path: str | os.PathLike[str], fps: float = FPS) -> Path:
        """Write the film, and return its path. If that fails, an earlier file stays as it was.

        Args:
            path: It ends in .html for a page with a slider, or in .gif.
            fps: The frames in a second.
        """
        path, fps = Path(path).expanduser(), self._ready(fps)
        if (suffix := path.suffix.lower()) not in (".html", ".gif"):
            raise ValueError(f"Cannot save a film as {path.name!r}. End the name in .html or .gif.")
        with replacing(path) as file:
            if suffix == ".gif":
                write_gif(file, self.stills, fps)
            else:
                file.write(self.html(fps).encode())
        return path

    def _ready(self, fps: float) -> float:
        if not self.stills:
            raise ValueError("The film has no frames yet. Pass it to fit's callbacks, or call add.")
        return float(_speed(self, "fps", fps))

    def _repr_html_(self) -> str | None:
        return Inline(self.html(), 640)._repr_html_() if self.stills else None

    def __repr__(self) -> str:
        return f"<Recorder: {counted(len(self.stills), 'frame')}>"
