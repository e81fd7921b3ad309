"""The vocabularies of lookup layers, from either kind of file.

We write a vocabulary among its layer's arguments, where Keras reads it too, and in minigrad.json,
for `load_weights`. Keras writes one that was adapted to a text file in the archive's `assets`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from minigrad.layers import IntegerLookup, Lookup, TextVectorization

from ..model import Model
from .archive import ASSETS, VOCABULARY
from .extras import Extras
from .hdf5 import IDF
from .paths import holders
from .state import Groups


def _lookups(model: Model) -> Iterator[tuple[str, Lookup]]:
    return ((path, x) for path, x in holders(model) if isinstance(x, Lookup))


def idf_arrays(model: Model) -> Groups:
    """The idf weights, at the paths where Keras looks for them."""
    groups: Groups = {}
    for path, layer in _lookups(model):
        if (weights := layer.idf_weights) is not None:
            padding = (layer.max_tokens or 0) - len(weights) if layer.pad_to_max_tokens else 0
            groups[f"{path}/{IDF}"] = [array := np.pad(np.array(weights, "float32"), (0, padding))]
            if isinstance(layer, TextVectorization):  # there, it holds a StringLookup
                groups[f"{path.removesuffix('vars')}_lookup_layer/vars/{IDF}"] = [array]
    return groups


def _saved(model: Model, groups: Groups, extras: Extras) -> Iterator[tuple[Lookup, list[Any], Any]]:
    """Each layer for which a file has a vocabulary, with that and its idf weights."""
    for _, layer, saved in extras.each(model):
        if isinstance(layer, Lookup) and saved.get("vocabulary"):
            yield layer, saved["vocabulary"], saved["idf_weights"]
    for path, layer in [] if extras.format else _lookups(model):
        tokens = _from_assets(layer, path, extras.assets)
        weights = groups.get(f"{path}/{IDF}")
        if tokens := tokens or (weights and layer.vocabulary):
            yield layer, tokens, weights and weights[0][: len(tokens)]


def _from_assets(layer: Lookup, path: str, assets: Mapping[str, bytes]) -> Any:
    text = assets.get(f"{ASSETS}{path.removesuffix('vars')}{VOCABULARY}", b"").decode()
    is_from_windows = text.count("\r\n") == text.count("\n")  # else a "\r" is part of a token
    lines = text.split("\r\n" if is_from_windows else "\n") if text else []
    if lines and layer.promised_size not in (None, len(lines)):
        raise ValueError(
            f"{layer} had {layer.promised_size:,} tokens, but Keras wrote {len(lines):,} lines for "
            "them, as it does if a token holds a line break. In Keras, give the layer its "
            "vocabulary as an argument, and save again"
        )
    return list(map(int, lines)) if isinstance(layer, IntegerLookup) else lines


@contextmanager
def restoring(model: Model, groups: Groups, extras: Extras) -> Iterator[list[str]]:
    """Give the layers their vocabularies, unless the block fails. It is told of any misfits."""
    before, faults = {}, []
    try:
        for layer, tokens, weights in _saved(model, groups, extras):
            before[layer] = dict(vars(layer))
            try:
                layer.set_vocabulary(tokens, weights)
            except (ValueError, TypeError) as error:
                faults.append(f"the saved vocabulary does not fit ({str(error).rstrip('.')})")
        yield faults
    except BaseException:
        for layer, attributes in before.items():
            vars(layer).update(attributes, _vocabulary=attributes.get("_vocabulary"))
        raise
