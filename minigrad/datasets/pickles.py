"""Reading the numbers in a pickle, without running anything that it names.

A pickle makes its objects by naming functions and calling them. Here no name is ever imported.
The few names that NumPy's arrays use get inert stand-ins, which only note their arguments, and the
arrays are made from those notes afterwards. Any other name is an error.
"""

from __future__ import annotations

import pickle
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from minigrad.engine import Array

_NAMES = {("numpy", "ndarray"), ("numpy", "dtype"), ("_codecs", "encode")} | {
    (f"numpy.{core}.multiarray", name)
    for core in ("core", "_core")
    for name in ("_reconstruct", "scalar")
}


class _Note:
    """A call that the pickle asked for, and that was not made."""

    name: str
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _NAMES:
            raise ValueError(f"This pickle names {module}.{name}, and code in a file is never run.")
        return type(name, (_Note,), {"name": name})


def read_pickle(file: IO[bytes]) -> Any:
    """The lists, dicts, text, numbers and arrays in a pickle."""
    return _made(_Reader(file, encoding="bytes").load())


def _made(x: Any) -> Any:
    """`x`, with each note replaced by what it describes."""
    if isinstance(x, dict):
        return {_text(key): _made(item) for key, item in x.items()}
    if isinstance(x, list):
        return x if set(map(type, x)) <= {int} else [_made(item) for item in x]
    if not isinstance(x, _Note):
        return x
    if x.name == "encode":  # how Python 3 writes bytes for Python 2
        return x.arguments[0].encode("latin-1")
    if x.name == "dtype":
        return np.dtype(_text(x.arguments[0])).newbyteorder(_text(x.state[1]))  # type: ignore[arg-type]
    if x.name == "scalar":
        return np.frombuffer(_made(x.arguments[1]), _made(x.arguments[0])).item()
    _, shape, dtype, by_column, content = map(_made, x.state)
    flat = objects(content) if dtype.hasobject else np.frombuffer(content, dtype)
    return flat.reshape(shape, order="F" if by_column else "C")


def _text(x: Any) -> str:
    """Python 2's text arrives as bytes."""
    x = _made(x)
    return x.decode("latin-1") if isinstance(x, bytes) else str(x)


def objects(items: list[Any]) -> Array:
    """An array `(n,)` of any objects. `np.array` would make a table of lists of one length."""
    return np.fromiter(items, object, len(items))


def read_npz(path: Path) -> dict[str, Array]:
    """The arrays in an .npz file, by name. An array of lists is stored there as a pickle."""
    arrays = {}
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            with archive.open(name) as file:
                np.lib.format.read_magic(file)
                if np.lib.format.read_array_header_1_0(file)[2].hasobject:
                    array = read_pickle(file)
                else:
                    file.seek(0)
                    array = np.lib.format.read_array(file, allow_pickle=False)
            arrays[name.removesuffix(".npy")] = array
    return arrays
