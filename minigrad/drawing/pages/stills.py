"""The stills of a film: pictures and plots as they were at one time, for a page or a GIF."""

from __future__ import annotations

import base64
import io
import struct
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..analysis.text import shorten
from ..render.files import render
from ..render.picture import Picture
from ..render.slide import Slide
from ..render.style import INK, WHITE
from .show import plain_svg

if TYPE_CHECKING:
    import graphviz

PLOT_DPI, GIF_DPI = 120, 72
STRIP, LETTERS = 36, 18  # the heights of a GIF's caption and of its text, in pixels
LAST_PAUSE = 1500  # milliseconds for which a GIF rests before it starts again


class Still(NamedTuple):
    """`content` is a picture's drawing, which is rendered only when it is needed, or a PNG."""

    content: graphviz.Digraph | Slide | bytes
    caption: str

    @classmethod
    def of(cls, picture: Any, caption: str) -> Still:
        if isinstance(picture, Picture):
            return cls(picture.drawing.copy(), caption)
        return cls(_photograph(picture), caption)

    def svg(self) -> str:
        if not isinstance(self.content, bytes):
            return plain_svg(Picture(self.content).svg())
        width, height = struct.unpack(">II", self.content[16:24])  # where a PNG keeps its size
        link = f"data:image/png;base64,{base64.b64encode(self.content).decode()}"
        return f'<svg viewBox="0 0 {width} {height}"><image href="{link}"/></svg>'

    def png(self) -> bytes:
        if isinstance(self.content, bytes):
            return self.content
        graph = Picture(self.content).graph
        return render(graph.source, "png", graph.engine, GIF_DPI)


def _photograph(plot: Any) -> bytes:
    """The PNG of a matplotlib figure, or of the figure of some axes. The figure is then closed."""
    first = plot.flat[0] if isinstance(plot, np.ndarray) and plot.size else plot
    figure = getattr(first, "figure", None)
    if figure is None or not hasattr(figure.figure, "savefig"):
        raise TypeError(
            "A film is made of Pictures, such as mg.draw gives, and of matplotlib's figures or "
            f"axes, such as mg.plots gives, but got {type(plot).__name__}. A view must return one."
        )
    file = io.BytesIO()
    figure.figure.savefig(file, format="png", dpi=PLOT_DPI, facecolor=WHITE)
    if pyplot := sys.modules.get("matplotlib.pyplot"):  # or it would keep every one, and show it
        pyplot.close(figure.figure)
    return file.getvalue()


def write_gif(file: IO[bytes], stills: Sequence[Still], fps: float) -> None:
    """Write the stills as a GIF that repeats, each above its caption on a sheet of one size."""
    try:
        import matplotlib
        from PIL import Image, ImageDraw, ImageFont
    except ImportError as error:
        raise ImportError("A GIF needs matplotlib and Pillow: pip install matplotlib") from error
    font = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), LETTERS)
    pngs = [still.png() for still in stills]
    width, height = np.max([Image.open(io.BytesIO(png)).size for png in pngs], 0).tolist()

    def sheet(png: bytes, caption: str) -> Image.Image:
        image, picture = (
            Image.new("RGB", (width, height + STRIP), WHITE),
            Image.open(io.BytesIO(png)),
        )
        image.paste(picture, mask=picture.convert("RGBA"))
        length = min(len(caption), width)
        while length > 1 and font.getlength(shorten(caption, length)) > width - LETTERS:
            length -= 1
        place = LETTERS / 2, height + STRIP / 2
        ImageDraw.Draw(image).text(place, shorten(caption, length), INK, font, anchor="lm")
        return image

    sheets = (sheet(png, still.caption) for png, still in zip(pngs, stills, strict=True))
    pauses = [1000 / fps] * (len(stills) - 1) + [max(LAST_PAUSE, 1000 / fps)]
    next(sheets).save(file, "GIF", save_all=True, append_images=sheets, duration=pauses, loop=0)
