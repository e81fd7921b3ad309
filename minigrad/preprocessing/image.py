"""Image files, which Pillow reads and writes."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from minigrad import config
from minigrad.common.atomic import replacing
from minigrad.engine import Array

from .arguments import require_choice, require_counts

MODES = {"grayscale": "L", "rgb": "RGB", "rgba": "RGBA"}


def load_img(
    path: Any,
    color_mode: str = "rgb",
    target_size: Sequence[int] | None = None,
    interpolation: str = "nearest",
    keep_aspect_ratio: bool = False,
) -> Any:
    """An image file as a Pillow image. `img_to_array` gives its numbers.

    Args:
        path: The file's path, or an open binary file.
        color_mode: "rgb", "rgba" or "grayscale". Without the "a", transparency is dropped.
        target_size: `(height, width)` to resize it to.
        interpolation: "nearest", "bilinear", "bicubic", "lanczos", "box" or "hamming".
        keep_aspect_ratio: Whether to crop it to the new proportions first, and not stretch it.

    >>> mg.utils.save_img("noise.png", np.random.rand(8, 6, 3))
    >>> mg.utils.img_to_array(mg.utils.load_img("noise.png", target_size=(4, 3))).shape
    (4, 3, 3)
    """
    require_choice("color_mode", color_mode, *MODES)
    methods = {method.name.lower(): method for method in pillow().Resampling}
    require_choice("interpolation", interpolation, *methods)
    image = opened(path)
    if color_mode != "grayscale" or image.mode not in ("I;16", "I"):  # those keep their depth
        image = converted(image, MODES[color_mode])
    if target_size is None:
        return image
    (height, width), box = target_size[:2], None
    require_counts(height=height, width=width)
    if keep_aspect_ratio:
        across = max(min(image.width, image.height * width // height), 1)
        down = max(min(image.height, image.width * height // width), 1)
        left, top = (image.width - across) // 2, (image.height - down) // 2
        box = (left, top, left + across, top + down)
    return image.resize((width, height), methods[interpolation], box)


def img_to_array(img: Any, data_format: str | None = None, dtype: DTypeLike | None = None) -> Array:
    """A Pillow image as an array `(height, width, channels)`, with values from 0 to 255.

    Args:
        img: The image.
        data_format: "channels_first" gives `(channels, height, width)`.
        dtype: The array's type; by default floatx.
    """
    x = np.array(img, dtype or config.floatx())
    if x.ndim not in (2, 3):
        raise ValueError(f"An image has two or three axes, but got shape {x.shape}.")
    return np.moveaxis(np.atleast_3d(x), -1, channel_axis(data_format))


def array_to_img(
    x: Any, data_format: str | None = None, scale: bool = True, dtype: DTypeLike | None = None
) -> Any:
    """An array `(height, width, channels)`, with 1, 3 or 4 channels, as a Pillow image.

    Args:
        x: The array.
        data_format: "channels_first" if it is `(channels, height, width)`.
        scale: Whether to stretch its values to run from 0 to 255. If not, those outside that range
            are clipped, but a grey image with higher ones becomes one of 32 bits.
        dtype: The type to compute in; by default floatx.
    """
    x, axis = np.asarray(x, dtype or config.floatx()), channel_axis(data_format)
    if x.ndim != 3 or x.shape[axis] not in (1, 3, 4):
        raise ValueError(
            f"An image is (height, width, channels), with 1, 3 or 4 channels, but got {x.shape}. "
            "Pick one image of a batch with x[0], or give a grey one its channel with x[..., None]."
        )
    if not np.isfinite(x).all():
        raise ValueError("This image holds NaN or infinity, which have no colour.")
    x = np.moveaxis(x, axis, -1)
    if scale:
        x = x - x.min()
        x = x / (x.max() or 1) * 255
    x = x[..., 0] if x.shape[-1] == 1 else x
    is_deep = x.ndim == 2 and x.max() > 255
    return pillow().fromarray(x.astype("int32") if is_deep else x.clip(0, 255).astype("uint8"))


def save_img(
    path: Any,
    x: Any,
    data_format: str | None = None,
    file_format: str | None = None,
    scale: bool = True,
    **kwargs: Any,
) -> None:
    """Write an array `(height, width, channels)` as an image file.

    Args:
        path: The file's path, or an open binary file.
        x: The array.
        data_format: "channels_first" if it is `(channels, height, width)`.
        file_format: Such as "png" or "jpeg". By default, what the path's suffix stands for.
        scale: Whether to stretch the values to run from 0 to 255.
        **kwargs: Options for Pillow's `save`, such as `quality`.
    """
    image, is_path = array_to_img(x, data_format, scale), isinstance(path, (str, os.PathLike))
    name = file_format or (Path(path).suffix[1:] if is_path else "")
    if (kind := pillow().registered_extensions().get(f".{name.lower()}")) is None:
        raise ValueError(f"Pillow knows no format {name!r}. Pass one, as in file_format='png'.")
    if image.mode == "RGBA" and kind == "JPEG":
        warnings.warn("A JPEG file has no transparency, so that is dropped.", stacklevel=2)
        image = image.convert("RGB")
    if not is_path:
        return image.save(path, kind, **kwargs)  # type: ignore[no-any-return]
    with replacing(Path(path).expanduser()) as file:
        image.save(file, kind, **kwargs)


def pillow() -> Any:
    """Pillow's module `Image`, which is loaded only when it is needed."""
    try:
        from PIL import Image
    except ImportError:
        raise ImportError("Image files need Pillow: pip install pillow") from None
    return Image


def channel_axis(data_format: str | None) -> int:
    """Where one image has its channels."""
    require_choice("data_format", data_format, None, "channels_last", "channels_first")
    return 0 if data_format == "channels_first" else -1


def opened(source: Any, formats: Sequence[str] | None = None) -> Any:
    """The image in a file, or the first frame of an animation. An error names the file."""
    library, is_open = pillow(), hasattr(source, "read")
    with nullcontext(source) if is_open else open(os.path.expanduser(source), "rb") as file:
        try:
            image = library.open(file, formats=formats)
            image.load()
        except Exception as error:  # each of Pillow's decoders has errors of its own
            raise ValueError(
                f"Cannot read {source} as an image ({error}). Replace that file, or remove it."
            ) from error
    return image


def converted(image: Any, mode: str) -> Any:
    """An image of any kind in one of Pillow's modes, with 8 bits for each channel."""
    if image.mode.startswith("I;16"):  # Pillow would clip 16 bits to 8, and not scale them
        image = pillow().fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.mode == "P" and "transparency" in image.info:
        image = image.convert("RGBA")
    return image if image.mode == mode else image.convert(mode)
