"""Run the cases on Keras, and write their results and Keras' signatures into recorded/.

    python -m tests.keras_results.record [family ...]

It needs the `peers` extra, and never imports minigrad.
"""

import json
import os
import sys
import warnings

import numpy as np

from .case import RECORDED, Library, leaves
from .cases import FAMILIES
from .signatures import describe, public_callables

os.environ["KERAS_BACKEND"] = "torch"  # its tensors have `backward`, as ours do

import keras
import torch


class Keras(Library):
    keras = keras

    def tensor(self, array, requires_grad=False):
        return torch.tensor(array, requires_grad=requires_grad)

    def has_gradient(self, x):
        return isinstance(x, keras.Variable) or getattr(x, "requires_grad", False)

    def gradient(self, x):
        gradient = (x.value if isinstance(x, keras.Variable) else x).grad
        return np.zeros(x.shape) if gradient is None else gradient

    def output_mask(self, layer, output, mask=None):
        if mask is None or not isinstance(layer, keras.layers.RNN | keras.layers.Bidirectional):
            return getattr(output, "_keras_mask", None)
        # Two differences that docs/coming-from.md lists: Keras 3.16 computes this mask but does
        # not attach it, and it leaves the mask as it is when it reverses the outputs.
        mask = leaves(layer.compute_mask(None, mask))[0]
        return mask.flip(1) if mask is not None and getattr(layer, "go_backwards", False) else mask

    def array(self, tensor):
        return tensor if isinstance(tensor, np.ndarray | np.generic) else super().array(tensor)


def write(name, entries):
    """Write a dict as JSON with one entry a line, so that a diff shows which ones changed."""
    lines = []
    for key, value in entries.items():
        rounded = json.loads(json.dumps(value), parse_float=lambda x: float(f"{float(x):.6g}"))
        lines.append(f"{json.dumps(key)}:{json.dumps(rounded, separators=(',', ':'))}")
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    (RECORDED / f"{name}.json").write_text(text, "utf-8", newline="\n")
    print(f"{name}: {len(entries)} entries")


def run(case):
    try:
        return case.run(Keras)
    except Exception as error:
        error.add_note(f"The case was {case.name}")
        raise


def main(families):
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    for family in families or FAMILIES:
        write(family, {case.name: run(case) for case in FAMILIES[family]})
    write("signatures", {path: describe(f) for path, f in public_callables(keras).items()})
    write("versions", {"keras": keras.__version__, "torch": torch.__version__})


if __name__ == "__main__":
    main(sys.argv[1:])
