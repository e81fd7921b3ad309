"""The places in which Python keeps a value. Each can be read, and put back as it was."""

from __future__ import annotations

import contextlib
import pickle
import random
import types
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from operator import is_
from typing import Any

import numpy as np

from minigrad.engine import Tensor, tree

from .bytecode import Path

Reader = Callable[[], Iterable[Any]]
MISSING = object()


def same(now: list[Any], then: list[Any]) -> bool:
    """Whether two lists hold the same objects, or else equal numbers, strings or tuples."""
    return len(now) == len(then) and (all(map(is_, now, then)) or all(map(_equal, now, then)))


def _equal(a: Any, b: Any) -> bool:
    if a is b or type(a) is not type(b):
        return a is b
    if isinstance(a, tuple):
        return same(list(a), list(b))
    return isinstance(a, (int, float, str, bytes, np.generic)) and bool(a == b)


class Place:
    """`then` is what was read from `owner`, which the user's code reaches by `paths`."""

    def __init__(self, owner: Any, path: Path) -> None:
        self.owner, self.paths = owner, [path]
        self.remember()

    def reader(self) -> Reader:
        """A function that gives what is here now. Every call of a program runs it, so be quick."""
        raise NotImplementedError

    def restore(self) -> None:
        raise NotImplementedError

    def remember(self) -> None:
        self.then = list(self.reader()())

    def has_changed(self) -> bool:
        return not same(list(self.reader()()), self.then)

    def is_scratch(self, used: set[Tensor]) -> bool:
        """Whether all that is new is copies of arrays, and Tensors in place of ones not `used`."""
        now, then = tree.leaves(list(self.reader()())), tree.leaves(self.then)
        return len(now) == len(then) and all(
            _equal(a, b)
            or (isinstance(a, Tensor) and isinstance(b, Tensor) and b not in used)
            or (isinstance(a, np.ndarray) and np.array_equal(a, b))
            for a, b in zip(now, then, strict=True)
        )

    def changed_paths(self) -> list[Path]:
        return self.paths

    def unchanged_part(self) -> Place | None:
        """A place for what has stayed the same in this one, if that can be told apart."""
        return None


class Entry(Place):
    """A global variable, or an attribute in an object's `__dict__`."""

    def __init__(self, owner: Any, name: str, label: str = "") -> None:
        self.name = name
        super().__init__(owner, (label or name,))

    def reader(self) -> Reader:
        return partial(map, self.owner.get, [self.name], [MISSING])

    def restore(self) -> None:
        self.owner[self.name] = self.then[0]
        if self.then[0] is MISSING:
            del self.owner[self.name]


class Member(Entry):
    """An attribute of a class, or one in an object's `__slots__`."""

    def reader(self) -> Reader:
        if isinstance(self.owner, type):
            return partial(map, vars(self.owner).get, [self.name], [MISSING])
        return partial(map, getattr, [self.owner], [self.name], [MISSING])

    def restore(self) -> None:
        setattr(self.owner, self.name, self.then[0])
        if self.then[0] is MISSING:
            delattr(self.owner, self.name)


class Cell(Place):
    """A variable of an enclosing function."""

    owner: types.CellType

    def reader(self) -> Reader:
        return self._contents

    def _contents(self) -> Iterable[Any]:
        try:
            return (self.owner.cell_contents,)
        except ValueError:  # it has no value yet
            return ()

    def restore(self) -> None:
        del self.owner.cell_contents
        for value in self.then:
            self.owner.cell_contents = value


class Items(Place):
    """What a list, a deque or a set holds."""

    def reader(self) -> Reader:
        return partial(iter, self.owner)

    def restore(self) -> None:
        self.owner.clear()
        (self.owner.update if isinstance(self.owner, set) else self.owner.extend)(self.then)


class Entries(Place):
    """The keys and values of a dict, but for the values at the keys that are `left_out`."""

    left_out: frozenset[Any] = frozenset()

    def reader(self) -> Reader:
        table = self.owner
        if self.left_out:
            return lambda: chain(table, [table[key] for key in table if key not in self.left_out])
        return partial(chain, table, table.values())

    def before(self) -> dict[Any, Any]:
        half = len(self.then) // 2
        return dict(zip(self.then[:half], self.then[half:], strict=True))

    def restore(self) -> None:
        self.owner.clear()
        for key, value in self.before().items():
            self.owner[key] = value

    def changed_keys(self) -> list[Any]:
        now, then = dict(self.owner), self.before()
        return [k for k in now | then if not same([now.get(k, MISSING)], [then.get(k, MISSING)])]

    def changed_paths(self) -> list[Path]:
        return [(*path, key) for path in self.paths for key in self.changed_keys()]

    def unchanged_part(self) -> Place:
        self.left_out = frozenset(self.changed_keys())
        return self


class Contents(Place):
    """The numbers in an array, or in anything else that NumPy can read."""

    def reader(self) -> Reader:
        return lambda: [np.asarray(self.owner).tobytes()]

    def restore(self) -> None:
        array = np.asarray(self.owner)
        with contextlib.suppress(ValueError):  # it is read-only, or holds objects
            array[...] = np.frombuffer(self.then[0], array.dtype).reshape(array.shape)


class Table(Contents):
    """A pandas object, with its labels."""

    def reader(self) -> Reader:
        return lambda: [pickle.dumps(self.owner)]


class RandomState(Place):
    """How far one of Python's or NumPy's random generators has come."""

    KINDS = (random.Random, np.random.BitGenerator, np.random.RandomState)

    def reader(self) -> Reader:
        if isinstance(self.owner, np.random.BitGenerator):
            return lambda: [pickle.dumps(self.owner.state)]
        return lambda: [pickle.dumps(self.owner.__getstate__())]

    def restore(self) -> None:
        state = pickle.loads(self.then[0])
        if isinstance(self.owner, np.random.BitGenerator):
            self.owner.state = state
        else:
            self.owner.__setstate__(state)
