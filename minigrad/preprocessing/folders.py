"""Finding and labelling the files in a folder that has a subfolder for each class.

The files, their labels and the split between training and validation are the same as in Keras.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad.common.progress import say
from minigrad.engine import Array

from .arguments import require_choice
from .dataset import Dataset, in_orders
from .orders import chosen_seed

Reader = Callable[[list[str]], Iterable[Any]]  # from paths, to the content of each


@dataclass
class Folder:
    """The arguments that the loaders of folders share. See `image_dataset_from_directory`."""

    directory: str | os.PathLike[str]
    labels: Any
    label_mode: str | None
    class_names: Sequence[str] | None
    batch_size: int | None
    shuffle: bool
    seed: int | None
    validation_split: float | None
    subset: str | None
    follow_links: bool
    verbose: bool

    def __post_init__(self) -> None:
        require_choice("label_mode", self.label_mode, "int", "categorical", "binary", None)
        require_choice("subset", self.subset, "training", "validation", "both", None)
        if isinstance(self.labels, str) and self.labels != "inferred":
            raise ValueError(f"labels is 'inferred', None or a list, but got {self.labels!r:.80}.")
        if self.label_mode is None:
            self.labels = None
        if self.class_names is not None and not isinstance(self.labels, str):
            raise ValueError("class_names chooses among subfolders, so it needs inferred labels.")
        if bool(self.validation_split) != bool(self.subset):
            raise ValueError("validation_split and subset go together. Give both, or neither.")
        if not 0 <= (self.validation_split or 0) < 1:
            raise ValueError(
                f"validation_split is between 0 and 1, but got {self.validation_split}."
            )
        if self.subset in ("training", "validation") and self.shuffle and self.seed is None:
            raise ValueError(
                "Give a seed, the same for both subsets. Otherwise they would share files."
            )

    def datasets(self, suffixes: tuple[str, ...], read: Reader) -> Any:
        """A Dataset of the files that have these suffixes; or a list of two, for both subsets."""
        paths, labels, names = self._index(suffixes)
        classes = "" if names is None else f" belonging to {len(names)} classes"
        self._say(f"Found {len(paths)} files{classes}.")
        seed = chosen_seed(self.seed)
        order = np.arange(len(paths))
        if self.shuffle:
            np.random.RandomState(seed).shuffle(order)
        cut = len(order) - int((self.validation_split or 0) * len(order))

        def dataset(subset: str | None, shuffle: bool) -> Dataset:
            chosen = order[cut:] if subset == "validation" else order[:cut]
            if not len(chosen):
                raise ValueError(
                    f"validation_split={self.validation_split} of {len(paths)} files leaves none "
                    f"for {subset}."
                )
            if subset:
                self._say(f"Using {len(chosen)} files for {subset}.")

            def examples(order: Array) -> Iterable[Any]:
                rows = chosen[order]
                contents = read([paths[i] for i in rows])
                if labels is None:
                    return contents
                return zip(contents, self._targets(labels[rows], len(names or ())), strict=True)

            new = in_orders(examples, len(chosen), shuffle, seed)
            new = new if self.batch_size is None else new.batch(self.batch_size)
            new.class_names, new.file_paths = names, [paths[i] for i in chosen]
            return new

        if self.subset == "both":
            return [dataset("training", self.shuffle), dataset("validation", False)]
        return dataset(self.subset, self.shuffle)

    def _say(self, line: str) -> None:
        if self.verbose:
            say(line)

    def _index(self, suffixes: tuple[str, ...]) -> tuple[list[str], Array | None, list[str] | None]:
        """The files' paths, their labels and the names of the classes."""
        root = os.path.expanduser(self.directory)
        is_inferred = isinstance(self.labels, str)
        folders = self._classes(root) if is_inferred else [""]
        found = [self._files(os.path.join(root, name), suffixes) for name in folders]
        if not (paths := [path for files in found for path in files]):
            where = f"the subfolders of {root}" if is_inferred else root
            raise ValueError(
                f"Found no {', '.join(suffixes)} files in {where}. Each class needs a subfolder; "
                "for files without classes, pass labels=None."
            )
        if self.labels is None:
            return paths, None, None
        if is_inferred:
            names = folders
            labels = np.repeat(np.arange(len(names), dtype=np.int32), list(map(len, found)))
        else:
            labels = self._given_labels(len(paths))
            names = [str(label) for label in np.unique(labels).tolist()]
        if self.label_mode == "binary" and len(names) != 2:
            raise ValueError(f"label_mode='binary' needs two classes, but got {names!s:.300}.")
        if self.label_mode != "int" and not np.isin(labels, range(len(names))).all():
            raise ValueError(
                f"label_mode={self.label_mode!r} needs the labels 0 to {len(names) - 1}, but got "
                f"{names!s:.300}."
            )
        return paths, labels, names

    def _classes(self, root: str) -> list[str]:
        found = sorted(x.name for x in os.scandir(root) if x.is_dir() and x.name[0] != ".")
        names = found if self.class_names is None else list(self.class_names)
        if not set(names) <= set(found) or len(set(names)) < len(names):
            raise ValueError(
                f"class_names lists subfolders of {root}, each once. It has {found!s:.300}, but "
                f"got {names!s:.300}."
            )
        return names

    def _files(self, folder: str, suffixes: tuple[str, ...]) -> list[str]:
        def refuse(error: OSError) -> None:  # `walk` would pass over a folder that it cannot read
            raise error

        paths = []
        ancestors: dict[str, tuple[str, ...]] = {}
        for place, inner, names in os.walk(folder, onerror=refuse, followlinks=self.follow_links):
            if self.follow_links:
                above, real = ancestors.pop(place, ()), os.path.realpath(place)
                if real in above:
                    raise ValueError(f"{place} links to a folder that it is in, so it has no end.")
                ancestors |= {os.path.join(place, name): (*above, real) for name in inner}
            paths += [(place, name) for name in names if name.lower().endswith(suffixes)]
        return [os.path.join(place, name) for place, name in sorted(paths)]

    def _given_labels(self, files: int) -> Array:
        labels = np.array(self.labels)
        if labels.shape[:1] != (files,) or labels.dtype.kind not in "biuf":
            raise ValueError(
                f"labels needs a number for each of the {files} files, in the order of their "
                f"paths, but got {labels.dtype} values of shape {labels.shape}."
            )
        small = labels.astype({"i": "int32", "f": "float32"}.get(labels.dtype.kind, labels.dtype))
        return small if labels.dtype.kind == "f" or (small == labels).all() else labels

    def _targets(self, labels: Array, classes: int) -> Iterator[Any]:
        if self.label_mode == "categorical":
            every = np.arange(classes)
            return ((every == label).astype(np.float32) for label in labels)
        return iter(labels[:, None].astype(np.float32) if self.label_mode == "binary" else labels)
