"""Finding every place from which some Python code could take a value.

The search starts from a few objects and goes through lists, dicts and the attributes of layers.
Of any other object or module it takes only the attributes that the code names, so it grows as
more code is seen to run.
"""

from __future__ import annotations

import array
import functools
import gc
import io
import os
import random
import sys
import types
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any

from minigrad.common.ownership import is_ours
from minigrad.common.watched import Watched
from minigrad.engine import Op, Tensor

from .bytecode import Path, uses
from .places import MISSING, Cell, Contents, Entries, Entry, Items, Member, Place, RandomState

_ATOMS = {int, float, bool, str, bytes, type(None), object}
_ANY_NAME = {"getattr", "vars", "__dict__", "attrgetter"}  # code with these can read any attribute
_MAPPINGS: tuple[Any, ...] = (dict, types.MappingProxyType, type(os.environ))
_UNNAMED: Path = ("",)  # the path of what no variable or attribute leads to


def is_library(module: str) -> bool:
    """Whether a module is Python's own or NumPy's."""
    package = module.partition(".")[0]
    return package == "numpy" or package in sys.stdlib_module_names


def followed(owner: Watched) -> dict[str, Any]:
    """The attributes on which a trace may depend."""
    skip = {*owner.unwatched, *owner.mentions}
    return {name: value for name, value in vars(owner).items() if name not in skip}


class Reach:
    """The `places` and the `watched` objects that have been found so far."""

    def __init__(self) -> None:
        self.places: list[Place] = []
        self.watched: list[Watched] = []
        self.iterators: list[Path] = []  # which can be neither followed nor put back
        self.data_packages: set[str] = set()  # whose objects are followed as arrays, like pandas'

        self.codes: set[types.CodeType] = set()  # that have run
        self.lines: dict[str, str] = {}  # each name in them, and where it is first used
        self.stored: set[str] = set()
        self.contents: set[str] = set()
        self.reads: set[Path] = set()

        self.seen: dict[Any, Any] = {}  # objects by id, with their places if they have them
        self.owners: list[tuple[Any, set[str]]] = []  # objects, and the names tried on them
        self.arrays: list[tuple[Any, Path]] = []  # of which only the size is used, so far
        self.functions: dict[types.CodeType, list[types.FunctionType]] = defaultdict(list)
        self.pending: list[tuple[Any, Path]] = []

    def follow(self, *roots: Any) -> None:
        """Add these objects, and all that they lead to."""
        self.pending += [(x, _UNNAMED) for x in roots]
        while True:
            while self.pending:
                self._visit(*self.pending.pop())
            for owner, tried in self.owners:
                self._visit_attributes(owner, tried)
            if not self.pending:
                return

    def add_code(self, code: types.CodeType, variables: dict[str, Any]) -> None:
        """Add what a function names, before it runs. `variables` are its globals."""
        is_inner = any(code in outer.co_consts for outer in self.codes)
        self.codes.add(code)
        found = uses(code)
        for name, line in (found.lines | {code.co_name: code.co_firstlineno}).items():
            self.lines.setdefault(name, f"{code.co_filename}, line {line}")
        self.stored |= found.stored
        self.contents |= found.contents
        self.reads |= found.reads
        for name in found.lines.keys() & (variables.keys() | found.stored):
            if self._is_new((id(variables), name), variables):
                self._add(Entry(variables, name))
        self.pending += [(sys.modules.get(name), _UNNAMED) for name in found.imports]
        self.pending += [(f, _UNNAMED) for f in self.functions.pop(code, ())]
        waiting, self.arrays = self.arrays, []
        self.pending += waiting
        self.follow()
        # A frame does not lead to its function, which alone has the variables around it.
        if not is_inner and set(code.co_freevars) - {"__class__"} and code not in self.seen:
            self.follow(*[f for f in gc.get_referrers(code) if isinstance(f, types.FunctionType)])

    def is_read(self, path: Path) -> bool:
        """Whether the code uses what is at this path, other than to update it."""
        if path[0] not in self.lines:
            return bool(self.lines.keys() & _ANY_NAME)
        return any(path[: len(read)] == read[: len(path)] for read in self.reads)

    def _is_new(self, key: Any, x: Any) -> bool:
        return key not in self.seen and self.seen.setdefault(key, x) is x

    def _add(self, place: Place) -> None:
        """Keep a place that holds one value, and go on to that."""
        self.places.append(place)
        self.pending += [(x, place.paths[0]) for x in place.then]

    def _visit(self, x: Any, path: Path) -> None:
        if type(x) in _ATOMS:
            return
        if isinstance(known := self.seen.get(id(x)), Place):
            known.paths.append(path)
        elif isinstance(x, types.FunctionType):
            self._visit_function(x)
        elif _is_array(x) and path[0] in self.lines.keys() - self.contents:
            self.arrays.append((x, path))
        elif self._is_new(id(x), x):
            if place := self._place_of(x, path):
                self.seen[id(x)] = place
                self.places.append(place)
            self.pending += self._inside(x, path)

    def _place_of(self, x: Any, path: Path) -> Place | None:
        if isinstance(x, (list, set, deque)):
            return Items(x, path)
        if isinstance(x, _MAPPINGS):
            return Entries(x, path)
        if isinstance(x, RandomState.KINDS) and not isinstance(x, random.SystemRandom):
            return RandomState(x, path)
        if _is_array(x):
            self.data_packages.add(type(x).__module__.partition(".")[0])
            return Contents(x, path)
        if isinstance(x, Iterator) and not isinstance(x, io.IOBase) and path[0] in self.lines:
            self.iterators.append(path)
        return None

    def _inside(self, x: Any, path: Path) -> list[tuple[Any, Path]]:
        """What can be reached from `x` without naming an attribute."""
        inside: Any = ()
        if isinstance(x, _MAPPINGS):
            return [(item, (*path, key)) for key, item in x.items() if type(item) not in _ATOMS]
        if isinstance(x, (list, tuple, set, frozenset, deque)):
            inside = x
        elif isinstance(x, Tensor):
            inside = getattr(x, "constraint", None), getattr(x, "regularizer", None)
        elif isinstance(x, Op):
            inside = () if x.is_builtin else vars(x).values()
        elif isinstance(x, (types.MethodType, types.BuiltinMethodType)):
            inside = getattr(x, "__func__", None), x.__self__
        elif isinstance(x, functools.partial):
            inside = x.func, x.args, x.keywords
        elif isinstance(x, (property, staticmethod, classmethod)):
            inside = [x.fget if isinstance(x, property) else x.__func__]
        elif isinstance(x, Watched):
            self.watched.append(x)
            self.owners.append((x, set()))
            return [(type(x), path), *[(item, (name,)) for name, item in followed(x).items()]]
        elif is_ours(x):
            inside = [getattr(x, "__wrapped__", None)]  # the function in a compiled function
        elif not _is_array(x) and not (isinstance(x, type) and is_library(x.__module__)):
            self.owners.append((x, set()))
            inside = x.__bases__ if isinstance(x, type) else [type(x)]
        return [(item, path) for item in inside if type(item) not in _ATOMS]

    def _visit_function(self, f: types.FunctionType) -> None:
        if is_ours(f):  # such as `grad(f)`, which holds the user's f
            if self._is_new(id(f), f):
                for cell in f.__closure__ or ():
                    self.pending += [
                        (x, _UNNAMED) for x in Cell(cell, _UNNAMED).then if callable(x)
                    ]
        elif f.__code__ not in self.codes:
            self.functions[f.__code__].append(f)
        elif self._is_new(id(f), f):
            self.seen[f.__code__] = f
            self.owners.append((f, set()))
            for name, cell in zip(f.__code__.co_freevars, f.__closure__ or (), strict=True):
                if self._is_new(id(cell), cell):
                    self._add(Cell(cell, (name,)))
            defaults = *(f.__defaults__ or ()), *(f.__kwdefaults__ or {}).values()
            self.pending += [(x, _UNNAMED) for x in defaults]

    def _visit_attributes(self, owner: Any, tried: set[str]) -> None:
        names = self.lines.keys() - tried
        fields = getattr(owner, "__dict__", {})
        is_instance = not isinstance(owner, (type, types.ModuleType, types.FunctionType))
        if is_instance and not isinstance(owner, Watched) and self.lines.keys() & _ANY_NAME:
            names |= {*fields, *getattr(type(owner), "__slots__", ())} - tried
        tried |= names
        for name in names:
            in_class = getattr(type(owner), name, MISSING) if is_instance else MISSING
            if isinstance(owner, types.ModuleType) and is_library(owner.__name__):
                # These never change, but `np.random.rand` leads to a generator.
                if isinstance(x := fields.get(name), types.ModuleType) or hasattr(x, "__self__"):
                    self.pending.append((x, (name,)))
            elif isinstance(owner, Watched) and name not in self.stored:
                tried.remove(name)  # it reports changes by itself; only a trace's own need a place
            elif isinstance(in_class, types.MemberDescriptorType):
                self._add(Member(owner, name))
            # An attribute of the class counts too, since the object may get its own.
            elif name in fields or name in self.stored or in_class is not MISSING:
                self._add(Entry(fields, name) if type(fields) is dict else Member(owner, name))


def _is_array(x: Any) -> bool:
    if isinstance(x, Tensor) or is_ours(x):
        return False
    return hasattr(type(x), "__array__") or isinstance(x, (bytearray, array.array, memoryview))
