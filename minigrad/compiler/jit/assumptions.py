"""The Python values that a trace took for granted, so that it is not used once one has changed."""

from __future__ import annotations

import functools
import pickle
import random
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, compress
from operator import call, is_
from typing import Any

import numpy as np

from minigrad.common.watched import Watched
from minigrad.engine import Tensor

Reader = Callable[[], Iterable[Any]]
_MOST_ITEMS = 1000  # a longer list or dict is data, not settings, and is too slow to look through
_IMPLIED = {"__call__", "__getitem__", "__iter__", "call"}  # methods that run without being named
_ANY_NAME = {"getattr", "vars", "__dict__", "asdict"}  # code with these can read any attribute


class Assumptions:
    """A snapshot of the attributes of `watched`, and of what the functions in `named` name."""

    def __init__(
        self, watched: Iterable[Watched], named: Any, only_by_assignment: bool = False
    ) -> None:
        self.seen: set[int] = set()
        self.readers: list[Reader] = []  # of what can change unannounced
        self.attribute_readers: list[Reader] = []  # of what `Watched.changes` announces
        self.names = set(_IMPLIED)  # all that the user's code spells out
        self.owners: list[tuple[Any, list[str]]] = []  # objects, and which attributes are followed
        self.dice: list[Callable[[], Any]] = []
        for owner in watched:
            self.follow(owner)
        self.follow(named, named=True)
        self.follow_attributes()
        if only_by_assignment:  # our own code never edits a list or dict behind a trace's back
            self.attribute_readers += self.readers
            self.readers = []
        self.remember()

    def remember(self) -> None:
        self.changes = Watched.changes
        self.parts = [list(read()) for read in self.readers]
        self.values = list(chain.from_iterable(self.parts))
        self.attributes = _read(self.attribute_readers)

    def forget_changed(self) -> None:
        """Stop following what the function itself changes, such as a list that it logs to."""
        readers, self.readers = self.readers, []
        for read, then in zip(readers, self.parts, strict=True):
            if len(now := list(read())) == len(then):
                kept = [_same([a], [b]) for a, b in zip(now, then, strict=True)]
                self.readers.append(read if all(kept) else functools.partial(_some, read, kept))
        self.remember()

    def hold(self) -> bool:
        if (changes := Watched.changes) is not self.changes:
            if not _same(_read(self.attribute_readers), self.attributes):
                return False
            self.changes = changes
        return not self.readers or _same(_read(self.readers), self.values)

    def follow(self, x: Any, named: bool = False) -> None:
        """Add `x`, and what it holds."""
        if isinstance(x, (int, float, str, Tensor, np.ndarray)) or id(x) in self.seen:
            return
        self.seen.add(id(x))
        inside: Iterable[Any] = ()
        if isinstance(x, Watched):
            fields, skip = vars(x), {*x.unwatched, *x.mentions}
            self.attribute_readers.append(lambda: [v for k, v in fields.items() if k not in skip])
            inside, named = [*self.attribute_readers[-1](), type(x)], False
        elif isinstance(x, (list, tuple, dict, set)):
            if len(x) <= _MOST_ITEMS:
                inside = x.values() if isinstance(x, dict) else x
                self.readers += [] if isinstance(x, tuple) else [inside.__iter__]
        elif isinstance(x, types.FunctionType):
            inside, named = self.names_in(x), True
        elif isinstance(x, (types.MethodType, types.BuiltinMethodType)):
            inside = getattr(x, "__func__", None), x.__self__
        elif isinstance(x, functools.partial):
            inside = x.func, x.args, x.keywords
        elif isinstance(x, (property, staticmethod, classmethod)):
            inside = [x.fget if isinstance(x, property) else x.__func__]
        elif isinstance(x, (type, types.ModuleType)):
            if _is_users(x.__module__ if isinstance(x, type) else x.__name__):
                self.owners.append((x, []))
                inside = getattr(x, "__bases__", ())
            elif x is random or x is np.random or (x is np and "random" in self.names):
                self.dice.append(random.getstate if x is random else np.random.get_state)
        elif type(x) in (random.Random, np.random.Generator, np.random.RandomState):
            self.dice.append(lambda: x)
        elif named and not _is_users(type(x).__module__) and hasattr(x, "__dict__"):
            inside, named = vars(x).values(), False  # a library's code may read any of them
            self.readers.append(inside.__iter__)
            self.owners.append((x, []))
        else:
            self.owners.append((x, []))
            inside = [type(x)]
        for item in list(inside):
            self.follow(item, named)

    def follow_attributes(self) -> None:
        """Add the attributes that the user's code spells out. Methods among them spell out more."""
        known = -1
        while known < len(self.names):
            known = len(self.names)
            for x, followed in self.owners:
                fields = getattr(x, "__dict__", {})
                slots = getattr(type(x), "__slots__", ()) if _is_users(type(x).__module__) else ()
                every = self.names & _ANY_NAME and not isinstance(x, (type, types.ModuleType))
                names = {*fields, *slots, *self.names} if every else self.names
                # An attribute of the class counts too, since the object may get its own.
                for name in names.difference(followed):
                    if name in fields or (hasattr(type(x), name) and name not in _IMPLIED):
                        followed.append(name)
                        self.follow(getattr(x, name, None) if name in slots else fields.get(name))
                        if name in slots:
                            self.readers.append(functools.partial(map, getattr, [x], [name], [0]))
        for x, followed in self.owners:
            if followed and hasattr(x, "__dict__"):
                self.readers.append(functools.partial(map, vars(x).get, followed))

    def names_in(self, function: types.FunctionType) -> Iterator[Any]:
        """Follow the closure variables and globals of a function, and yield their values."""
        space = function.__globals__
        module = str(space.get("__name__"))
        for cell in function.__closure__ or ():
            reader = functools.partial(_contents, cell)
            self.readers += [] if module.partition(".")[0] == "minigrad" else [reader]
            yield from reader()
        if _is_users(module):
            self.names |= (names := _names(function.__code__))
            if found := list(names & space.keys()):
                self.readers.append(functools.partial(map, space.get, found))
                yield from map(space.get, found)
            yield function.__defaults__

    def throws(self) -> bytes:
        """The state of the random generators, other than our own, that the function can reach."""
        return pickle.dumps([state() for state in self.dice])


def _is_users(module: str) -> bool:
    """Whether a module is neither ours, nor Python's, nor an installed library's."""
    package, file = module.partition(".")[0], getattr(sys.modules.get(module), "__file__", "")
    installed = package == "minigrad" or package in sys.stdlib_module_names
    return not installed and "-packages" not in str(file)


def _contents(cell: types.CellType) -> tuple[Any, ...]:
    try:
        return (cell.cell_contents,)
    except ValueError:  # the variable has no value yet
        return ()


def _some(read: Reader, kept: list[bool]) -> Iterable[Any]:
    return compress(read(), kept)


def _names(code: types.CodeType) -> set[str]:
    inner = (_names(c) for c in code.co_consts if isinstance(c, types.CodeType))
    return set(code.co_names).union(*inner)


def _read(readers: list[Reader]) -> list[Any]:
    return list(chain.from_iterable(map(call, readers)))


def _same(now: list[Any], then: list[Any]) -> bool:
    if len(now) != len(then):
        return False
    return all(map(is_, now, then)) or all(
        a is b or (type(a) is type(b) and isinstance(a, (int, float, str)) and a == b)
        for a, b in zip(now, then, strict=True)
    )
