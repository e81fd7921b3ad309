"""Reading a folder of images."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from minigrad.engine import Array
from minigrad.ops.image import INTERPOLATIONS, LARGEST_SIDE

from .ahead import in_threads
from .arguments import require_choice, require_counts, require_tf_format
from .fitting import fitted
from .folders import Folder
from .image import MODES, channel_axis, converted, opened, pillow

SUFFIXES = (".bmp", ".gif", ".jpeg", ".jpg", ".png")
# What a file with such a suffix may really hold. For some other formats, Pillow runs a program.
FORMATS = ("JPEG", "PNG", "GIF", "BMP", "WEBP", "TIFF")


def image_dataset_from_directory(
    directory: str | os.PathLike[str],
    labels: Any = "inferred",
    label_mode: str | None = "int",
    class_names: Sequence[str] | None = None,
    color_mode: str = "rgb",
    batch_size: int | None = 32,
    image_size: int | Sequence[int] = (256, 256),
    shuffle: bool = True,
    seed: int | None = None,
    validation_split: float | None = None,
    subset: str | None = None,
    interpolation: str = "bilinear",
    follow_links: bool = False,
    crop_to_aspect_ratio: bool = False,
    pad_to_aspect_ratio: bool = False,
    data_format: str | None = None,
    format: str = "tf",
    verbose: bool = True,
) -> Any:
    """A Dataset of batches `(images, labels)`, from a folder with a subfolder for each class.

    Images are float32 `(batch, height, width, channels)`, from 0 to 255. Files that end in .bmp,
    .gif, .jpeg, .jpg or .png are read when their batch is near, and all others are passed over.
    The Dataset has the attributes `class_names` and `file_paths`.

    Args:
        directory: The folder.
        labels: "inferred" numbers the subfolders. None gives no labels. Or else a list with a
            number for each file, in the order of their paths.
        label_mode: "int" gives `(batch,)`, "categorical" one-hot rows `(batch, classes)`, "binary"
            `(batch, 1)`, and None no labels.
        class_names: The subfolders to use, in the order of their labels. By default all, sorted.
        color_mode: "rgb", "rgba" or "grayscale".
        batch_size: The files in a batch. With None, they come one at a time.
        image_size: The `(height, width)` that every image is given.
        shuffle: Whether each pass has the files in a new random order.
        seed: The same number gives the same orders, and the same split.
        validation_split: The fraction of the files to set aside for validation.
        subset: Which part of that split to return: "training", "validation", or a list of "both".
        interpolation: How to resize, as in `ops.image.resize`.
        follow_links: Whether to look in folders that are links, within a class's folder.
        crop_to_aspect_ratio: Whether to crop an image of other proportions, and not stretch it.
        pad_to_aspect_ratio: Whether to pad such an image with black instead.
        data_format: "channels_first" gives `(batch, channels, height, width)`.
        format: Only "tf", which is Keras' name for its usual kind of data set.
        verbose: Whether to print how many files were found.

    >>> for name in ("cat/1.png", "cat/2.jpg", "dog/1.png"):
    ...     mg.utils.save_img(f"pets/{name}", np.random.rand(20, 30, 3))
    >>> pets = mg.utils.image_dataset_from_directory("pets", image_size=(8, 8))
    Found 3 files belonging to 2 classes.
    >>> pets.class_names, [images.shape for images, labels in pets]
    (['cat', 'dog'], [(3, 8, 8, 3)])
    """
    require_tf_format(format)
    require_choice("color_mode", color_mode, *MODES)
    size = tuple(image_size) if isinstance(image_size, Sequence) else (image_size, image_size)
    if len(size) != 2:
        raise ValueError(f"image_size is (height, width), but got {image_size}.")
    require_counts(height=size[0], width=size[1])
    if max(size) > LARGEST_SIDE:
        raise ValueError(f"image_size has at most {LARGEST_SIDE:,} pixels a side, but got {size}.")
    require_choice("interpolation", method := interpolation.lower(), *INTERPOLATIONS)
    if crop_to_aspect_ratio and pad_to_aspect_ratio:
        raise ValueError("Choose crop_to_aspect_ratio or pad_to_aspect_ratio, not both.")
    fit = "crop" if crop_to_aspect_ratio else "pad" if pad_to_aspect_ratio else "stretch"
    axis = channel_axis(data_format)

    def read(path: str) -> Array:
        image = converted(opened(path, FORMATS), MODES[color_mode])
        x = fitted(image, size[0], size[1], method, fit)
        return np.moveaxis(x, -1, axis)

    pillow()  # so that its absence is an error now, and not in `fit`
    folder = Folder(
        *(directory, labels, label_mode, class_names, batch_size, shuffle, seed),
        *(validation_split, subset, follow_links, verbose),
    )
    workers, group = min(os.cpu_count() or 1, 8), math.gcd(batch_size or 1, 8)

    def read_all(paths: list[str]) -> Iterator[Array]:
        """Threads take several files of one batch at a time, so they seldom wait for each other."""
        groups = (paths[i : i + group] for i in range(0, len(paths), group))
        ahead = max(32 // group, workers)
        return chain.from_iterable(in_threads(lambda x: [*map(read, x)], groups, workers, ahead))

    return folder.datasets(SUFFIXES, read_all)
