"""A case, the recipes that it is made of, and the library that it runs on."""

import functools
import zlib
from pathlib import Path

import numpy as np

RECORDED = Path(__file__).parent / "recorded"


class Recipe:
    """A name in a library, perhaps with a call, that is looked up only when a case runs.

    `layers.Dense(3)` below makes no layer. Its `make` gives Keras' Dense or minigrad's.
    """

    def __init__(self, path, arguments=None):
        self.path, self.arguments = path, arguments

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return Recipe(f"{self.path}.{name}")

    def __call__(self, *args, **kwargs):
        return Recipe(self.path, (args, kwargs))

    def __repr__(self):
        name = self.path.rpartition(".")[2]
        return name if self.arguments is None else call_text(name, *self.arguments)

    def make(self, library):
        found = find(library, self.path)
        if self.arguments is None:
            return found
        args, kwargs = library.make(self.arguments)
        return found(*args, **kwargs)


activations, callbacks = Recipe("keras.activations"), Recipe("keras.callbacks")
constraints, initializers = Recipe("keras.constraints"), Recipe("keras.initializers")
layers, losses, metrics = Recipe("keras.layers"), Recipe("keras.losses"), Recipe("keras.metrics")
models, ops, random = Recipe("keras.models"), Recipe("keras.ops"), Recipe("keras.random")
optimizers, regularizers = Recipe("keras.optimizers"), Recipe("keras.regularizers")
schedules, utils = optimizers.schedules, Recipe("keras.utils")
data = Recipe("data")  # the methods of Data


class Data:
    """Random arrays. NumPy promises that RandomState gives the same ones in every version."""

    def __init__(self, seed):
        self.state = np.random.RandomState(seed)

    def floats(self, *shape, scale=1.0):
        return self.state.normal(0, scale, shape).astype("float32")

    def between(self, low, high, *shape):
        return self.state.uniform(low, high, shape).astype("float32")

    def ids(self, count, *shape):
        return self.state.randint(count, size=shape, dtype="int32")

    def bits(self, *shape):
        return self.ids(2, *shape).astype("float32")

    def one_hot(self, *shape):
        return np.eye(shape[-1], dtype="float32")[self.ids(shape[-1], *shape[:-1])]

    def probabilities(self, *shape):
        shares = self.between(0.05, 1, *shape)
        return shares / shares.sum(-1, keepdims=True)

    def mask(self, *shape):
        """True at both ends of the last axis, and False at least once between them."""
        mask = self.state.uniform(size=shape) < 0.6
        mask.reshape(-1, shape[-1])[0, 1] = False
        mask[..., 0] = mask[..., -1] = True
        return mask

    def padded(self, *shape):
        """Sequences in which some steps are all zeros."""
        return self.floats(*shape) * self.mask(*shape[:-1])[..., None]

    def array(self, values, dtype="float32"):
        return np.array(values, dtype)


class Library:
    """Keras or minigrad, as one case sees it. A subclass supplies what the two spell differently.

    Attributes:
        keras: The module `keras`, or `minigrad` in its place.
        data: The case's own source of random arrays.
        jit_compile: What to pass to `Model.compile`.
    """

    keras = None

    def __init__(self, seed, jit_compile=False):
        self.data, self.jit_compile = Data(seed), jit_compile

    def make(self, value):
        """`value`, with each Recipe in it replaced by what it describes."""
        if isinstance(value, Recipe):
            return value.make(self)
        if isinstance(value, dict):
            return {key: self.make(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(self.make(item) for item in value)
        return value

    def tensors(self, value):
        """`value`, with each array as a tensor. Those of floats can have gradients."""
        if isinstance(value, np.ndarray):
            return self.tensor(value, requires_grad=value.dtype.kind == "f")
        if isinstance(value, dict):
            return {key: self.tensors(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.tensors(item) for item in value]
        return value

    def plain(self, value):
        """`value` as JSON can hold it, with each tensor as nested lists."""
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, dict):
            return {key: self.plain(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.plain(item) for item in value]
        return self.array(value).tolist()

    def array(self, tensor):
        return np.array(self.keras.ops.convert_to_numpy(tensor))

    def gradients(self, outputs, sources):
        """The gradient of a random weighted sum of the outputs, for each source that has one."""
        sources = [x for x in leaves(sources) if self.has_gradient(x)]
        if not sources:
            return []
        total = sum((y * self.tensor(self.data.floats(*y.shape))).sum() for y in leaves(outputs))
        total.backward()
        return [self.gradient(x) for x in sources]

    def tensor(self, array, requires_grad=False):
        raise NotImplementedError

    def has_gradient(self, x):
        raise NotImplementedError

    def gradient(self, x):
        """What `backward` found for a tensor or a weight: zeros if it did not reach it."""
        raise NotImplementedError

    def output_mask(self, layer, output, mask=None):
        """The mask of a layer's first output. `mask` is the one that its call was given."""
        raise NotImplementedError


class Case:
    """A call of `script(library, *args, **kwargs)`, which returns a dict of results.

    The text of the call is the case's name and seeds its data. So a case that is edited has no
    recorded result until it is recorded again, and the others keep theirs.
    """

    def __init__(self, script, *args, **kwargs):
        self.script, self.arguments = script, (args, kwargs)
        self.name = call_text(script.__name__, args, kwargs)

    def run(self, kind_of_library, **options):
        library = kind_of_library(zlib.crc32(self.name.encode()), **options)
        library.keras.utils.clear_session(free_memory=False)
        library.keras.utils.set_random_seed(0)
        args, kwargs = library.make(self.arguments)
        return library.plain(self.script(library, *args, **kwargs))

    def paths(self):
        """The name of everything that the case takes from the library."""
        waiting, found = leaves(self.arguments), set()
        while waiting:
            if isinstance(item := waiting.pop(), Recipe):
                found.add(item.path)
                waiting += leaves(item.arguments)
        return found


def statistical(script):
    """Mark a script that measures random numbers, which differ between the libraries."""
    script.is_statistical = True
    return script


def find(root, path):
    """The attribute that a dotted path names."""
    return functools.reduce(getattr, path.split("."), root)


def leaves(value):
    """The items of nested lists, tuples and dicts, in one flat list."""
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value)]
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in leaves(item)]
    return [value]


def call_text(name, args, kwargs):
    parts = [*map(repr, args), *(f"{key}={value!r}" for key, value in kwargs.items())]
    return f"{name}({', '.join(parts)})"
