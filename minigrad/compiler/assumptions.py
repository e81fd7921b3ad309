"""The Python values that a trace took for granted, so that it is not used once one has changed."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from operator import call, is_
from typing import Any

from ..modes import Watched

Reader = Callable[[], Iterable[Any]]
_MOST_ITEMS = 1000  # a longer list or dict is data, not settings, and is too slow to look through


class Assumptions:
    """A snapshot of the attributes of `watched`, and of what the functions in `named` name."""

    def __init__(
        self, watched: Iterable[Watched], named: Any, only_by_assignment: bool = False
    ) -> None:
        self.seen: set[int] = set()
        self.readers: list[Reader] = []  # of what can change unannounced
        self.attribute_readers: list[Reader] = []  # of what `Watched.changes` announces
        for owner in watched:
            self.follow(owner)
        self.follow(named, named=True)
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
        pairs = zip(self.readers, self.parts, strict=True)
        self.readers = [read for read, part in pairs if _same(_read([read]), part)]
        self.remember()

    def hold(self) -> bool:
        if (changes := Watched.changes) is not self.changes:
            if not _same(_read(self.attribute_readers), self.attributes):
                return False
            self.changes = changes
        return not self.readers or _same(_read(self.readers), self.values)

    def follow(self, x: Any, named: bool = False) -> None:
        """Add `x`. Other objects than our own are looked into only if the function names them."""
        if isinstance(x, (int, float, str, type, types.ModuleType)) or id(x) in self.seen:
            return
        self.seen.add(id(x))
        inside: Iterable[Any] = ()
        if isinstance(x, Watched):
            fields, skip = vars(x), x.unwatched
            self.attribute_readers.append(lambda: [v for k, v in fields.items() if k not in skip])
            inside, named = self.attribute_readers[-1](), False
        elif isinstance(x, (list, tuple, dict)):
            if len(x) <= _MOST_ITEMS:
                inside = x.values() if isinstance(x, dict) else x
                self.readers += [] if isinstance(x, tuple) else [inside.__iter__]
        elif isinstance(x, types.FunctionType):
            inside, named = self.names_in(x), True
        elif isinstance(x, types.MethodType):
            inside = x.__func__, x.__self__
        elif isinstance(x, functools.partial):
            inside = x.func, x.args, x.keywords
        elif named and isinstance(getattr(x, "__dict__", None), dict):
            inside, named = vars(x).values(), False
            self.readers.append(inside.__iter__)
        for item in list(inside):
            self.follow(item, named)

    def names_in(self, function: types.FunctionType) -> Iterator[Any]:
        """Follow the closure variables and globals of a function, and yield their values."""
        ours = str(function.__module__).partition(".")[0] == "minigrad"
        for cell in function.__closure__ or ():
            reader = functools.partial(_contents, cell)
            self.readers += [] if ours else [reader]
            yield from reader()
        if not ours and "site-packages" not in function.__code__.co_filename:
            space = function.__globals__
            for name in _global_names(function.__code__) & space.keys():
                self.readers.append(functools.partial(map, space.get, (name,)))
                yield space[name]


def _contents(cell: types.CellType) -> tuple[Any, ...]:
    try:
        return (cell.cell_contents,)
    except ValueError:  # the variable has no value yet
        return ()


def _global_names(code: types.CodeType) -> set[str]:
    inner = (_global_names(c) for c in code.co_consts if isinstance(c, types.CodeType))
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
