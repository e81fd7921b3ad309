"""Reading a folder of text files."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from .arguments import require_counts, require_tf_format
from .folders import Folder


def text_dataset_from_directory(
    directory: str | os.PathLike[str],
    labels: Any = "inferred",
    label_mode: str | None = "int",
    class_names: Sequence[str] | None = None,
    batch_size: int | None = 32,
    max_length: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    validation_split: float | None = None,
    subset: str | None = None,
    follow_links: bool = False,
    format: str = "tf",
    verbose: bool = True,
    *,
    encoding: str = "utf-8-sig",
) -> Any:
    """A Dataset of batches `(strings, labels)`, from `.txt` files in a subfolder for each class.

    A `TextVectorization` layer turns the strings into numbers. The arguments that are not
    described here are those of `image_dataset_from_directory`.

    Args:
        max_length: The most characters to take from a file.
        encoding: How the files are encoded. By default UTF-8, with or without a byte order mark.

    >>> from pathlib import Path
    >>> for name, text in {"bad": "Dull.", "good": "Loved it!"}.items():
    ...     Path("reviews", name).mkdir(parents=True)
    ...     _ = Path("reviews", name, "1.txt").write_text(text)
    >>> for texts, labels in mg.utils.text_dataset_from_directory("reviews", shuffle=False):
    ...     print(texts.tolist(), labels.tolist())
    Found 2 files belonging to 2 classes.
    ['Dull.', 'Loved it!'] [0, 1]
    """
    require_tf_format(format)
    if max_length is not None:
        require_counts(max_length=max_length)
    folder = Folder(
        *(directory, labels, label_mode, class_names, batch_size, shuffle, seed),
        *(validation_split, subset, follow_links, verbose),
    )
    return folder.datasets(
        (".txt",), lambda paths: (read_text(path, encoding, max_length) for path in paths)
    )


def read_text(path: str | os.PathLike[str], encoding: str, most: int | None = None) -> str:
    """A file's text, or its first `most` characters. The ends of its lines stay as they are."""
    try:
        with open(path, encoding=encoding, newline="") as file:
            return file.read(most)
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {encoding.removesuffix('-sig')} text ({error}). Pass its encoding, "
            "such as encoding='cp1252' or 'utf-16', or remove the file."
        ) from None
