"""Finding every place from which some Python code could take a value.

The search starts from a few objects and goes through lists, dicts and the parts of layers. Of any
object or module it takes only the attributes that the code names, so it grows as more code is seen
to run.
"""

from __future__ import annotations

import array
import functools
import gc
import inspect
import io
import operator
import os
import random
import sys
import types
import weakref
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, MappingView
from typing import Any

import numpy as np

from minigrad.common import parts
from minigrad.common.ownership import is_ours
from minigrad.common.watched import Watched
from minigrad.engine import Op, Tensor, Variable

from .bytecode import Path, Uses, overlaps, uses
from .places import Cell, Contents, Entries, Entry, Items, Member, Place, RandomState, Table

_ATOMS = {int, float, bool, str, bytes, type(None), object, *np.sctypeDict.values()}
_MAPPINGS: tuple[Any, ...] = (dict, types.MappingProxyType, type(os.environ))
_WRAPPERS: tuple[Any, ...] = (  # which use all that they hold
    *(types.MethodType, types.BuiltinMethodType, types.MethodWrapperType, MappingView),
    *(functools.partial, type(functools.cache(len)), property, staticmethod, classmethod),
)
_UNNAMED: Path = ("",)  # the path of what no variable or attribute leads to


def is_library(module: str) -> bool:
    """Whether a module is Python's own or a well-known package's, whose code is not followed."""
    package = module.partition(".")[0]
    if package in sys.stdlib_module_names:  # unless the user has a file of that name
        file = getattr(sys.modules.get(package), "__file__", None)
        return not file or file.startswith((sys.base_prefix, os.path.dirname(os.__file__)))
    return package in ("numpy", "pandas", "tqdm", "IPython", "ipykernel")


def followed(owner: Watched) -> dict[str, Any]:
    """The attributes on which a trace may depend."""
    skip = {*owner.unwatched, *owner.mentions}
    return {name: value for name, value in vars(owner).items() if name not in skip}


def _names_in_our_methods(kind: type) -> set[str]:
    """The names in the methods that a class has from minigrad, whose code is not observed."""
    members = [item for base in kind.__mro__ if is_ours(base) for item in vars(base).items()]
    methods = [inspect.unwrap(x) for _, x in members if inspect.isfunction(x)]
    inside = [method.__code__.co_names for method in methods if inspect.isfunction(method)]
    return {name for name, _ in members}.union(*inside)


_our_names: Callable[[type], set[str]] = functools.lru_cache(1024)(_names_in_our_methods)


class Reach:
    """The `places` and the `watched` objects that have been found so far."""

    def __init__(self) -> None:
        self.places: list[Place] = []
        self.watched: list[Watched] = []
        self.iterators: list[str] = []  # which can be neither followed nor put back
        self.hidden_calls: list[Any] = []  # functions in C that a `partial` would call unobserved

        self.codes: set[types.CodeType] = set()  # that have run
        self.uses = Uses()  # of all those together

        self.seen: dict[Any, Any] = {}  # objects by id, with their places if they have them
        self.owners: list[tuple[Any, set[str]]] = []  # objects, and the names tried on them
        self.unused: list[tuple[Any, Path]] = []  # what no code has looked into, so far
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
        if may_appear := (found.stored - self.uses.stored) | (found.strings - self.uses.strings):
            for _, tried in self.owners:
                tried -= may_appear
        self.uses.add(found)
        self.uses.lines.setdefault(code.co_name, _first_line(code))
        for name in found.globals:
            self._add(Entry(variables, name))
        for name in found.imports:  # `import a.b` gives the name `a`
            self.pending += [(sys.modules.get(x), _UNNAMED) for x in (name, name.split(".")[0])]
        self.pending += [(f, _UNNAMED) for f in self.functions.pop(code, ())]
        self.pending += self.unused
        self.unused = []
        self.follow()
        # A frame does not lead to its function, which alone has the variables around it.
        if not is_inner and set(code.co_freevars) - {"__class__"} and code not in self.seen:
            self.follow(*[f for f in gc.get_referrers(code) if isinstance(f, types.FunctionType)])

    def _is_new(self, key: Any, x: Any) -> bool:
        return key not in self.seen and self.seen.setdefault(key, x) is x

    def _add(self, place: Place) -> None:
        """Keep a place that holds one value, and go on to that."""
        if self._is_new((id(place.owner), place.paths[0]), place):
            self.places.append(place)
            self.pending += [(x, place.paths[0]) for x in place.then]

    def _visit(self, x: Any, path: Path) -> None:
        if type(x) in _ATOMS:
            return
        if isinstance(known := self.seen.get(id(x)), Place):
            known.paths.append(path)
        elif isinstance(x, types.FunctionType):
            self._visit_function(x)
        elif self._is_unused(x, path):
            self.unused.append((x, path))
        elif self._is_new(id(x), x):
            if place := self._place_of(x, path):
                self.seen[id(x)] = place
                self.places.append(place)
            self.pending += [item for item in self._inside(x, path) if type(item[0]) not in _ATOMS]

    def _is_unused(self, x: Any, path: Path) -> bool:
        """Whether `x` is an array that is only measured, or lies at a key that is not asked for."""
        if path[0] not in self.uses.lines or overlaps(path, self.uses.contents):
            return False
        return _is_array(x) or (len(path) > 1 and not overlaps(path, self.uses.sizes))

    def _place_of(self, x: Any, path: Path) -> Place | None:
        if isinstance(x, (list, set, deque)):
            return Items(x, path)
        if isinstance(x, _MAPPINGS):
            return Entries(x, path)
        if isinstance(x, RandomState.KINDS) and not isinstance(x, random.SystemRandom):
            return RandomState(x, path)
        if _is_array(x):
            return Table(x, path) if type(x).__module__.startswith("pandas") else Contents(x, path)
        if isinstance(x, Iterator) and not isinstance(x, io.IOBase) and path[0] in self.uses.lines:
            self.iterators.append(path[0])
        if isinstance(x, functools.partial) and inspect.isbuiltin(x.func):
            self.hidden_calls.append(x.func)
        if isinstance(x, operator.attrgetter):
            self.uses.any_name = self.uses.lines.get(path[0], repr(x))
        return None

    def _inside(self, x: Any, path: Path) -> list[tuple[Any, Path]]:
        """What can be reached from `x` without naming an attribute."""
        inside: list[Any] = []
        if type(x) is dict:
            return [(key, path) for key in x] + [(item, (*path, key)) for key, item in x.items()]
        if isinstance(x, _MAPPINGS):
            inside = [*x, *x.values()]
        elif isinstance(x, (list, tuple, set, frozenset, deque)):
            inside = list(x)
        elif isinstance(x, np.ndarray):  # a masked array has its mask in its `__dict__`
            inside = list(x.flat) if x.dtype == object else [getattr(x, "__dict__", None)]
        elif isinstance(x, np.random.Generator):
            inside = [x.bit_generator]
        elif isinstance(x, weakref.ref):
            inside = [x()]
        elif isinstance(x, _WRAPPERS):
            inside = gc.get_referents(x)
        elif isinstance(x, Tensor):
            return [(getattr(x, name, None), path) for name in ("constraint", "regularizer")]
        elif isinstance(x, Op):
            return [] if x.is_builtin else [(item, path) for item in vars(x).values()]
        elif isinstance(x, Watched):
            self.watched.append(x)
            for name, item in followed(x).items():
                if name in _our_names(type(x)) or parts.holds((Watched, Variable), item):
                    self.pending.append((item, (name,)))
        elif is_ours(x):
            inside = [getattr(x, "__wrapped__", None)]  # the function in a compiled function

        if isinstance(x, type) and not is_ours(x) and not is_library(x.__module__):
            self.places.append(Items(vars(x), ("<class>",)))  # a new attribute may hide a base's
            self.owners.append((x, set()))
            inside += x.__bases__
        elif _has_attributes(x):
            self.owners.append((x, set()))
            inside.append(type(x))
        return [(item, path) for item in inside]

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
                self._add(Cell(cell, (name,)))
            for name in ("__code__", "__defaults__", "__kwdefaults__"):
                if getattr(f, name):
                    self.uses.add_read(label := f"{f.__name__}.{name}", _first_line(f.__code__))
                    self._add(Member(f, name, label))

    def _visit_attributes(self, owner: Any, tried: set[str]) -> None:
        fields = getattr(owner, "__dict__", {})
        is_library_module = inspect.ismodule(owner) and is_library(owner.__name__)
        if self.uses.any_name and not is_library_module and self._is_new((id(owner),), owner):
            for name in _own_names(owner):
                self.uses.contents.add((name,))
                if name not in self.uses.lines:
                    self.uses.add_read(name, self.uses.any_name)
        is_instance = not isinstance(owner, (type, types.ModuleType, types.FunctionType))
        names = self.uses.lines.keys() - tried
        tried |= names
        for name in names:
            in_class = getattr(type(owner), name, None) if is_instance else None
            # A missing attribute counts if it may appear: a Watched object reports that itself.
            may_appear = is_instance and (hasattr(type(owner), name) or name in self.uses.strings)
            if is_library_module:
                # These never change, but `np.random.rand` leads to a generator.
                if inspect.ismodule(x := fields.get(name)) or hasattr(x, "__self__"):
                    self.pending.append((x, (name,)))
            elif isinstance(in_class, types.MemberDescriptorType):
                self._add(Member(owner, name))
            elif (
                name in fields
                or name in self.uses.stored
                or (may_appear and not isinstance(owner, Watched))
            ):
                self._add(Member(owner, name) if isinstance(owner, type) else Entry(fields, name))


def _own_names(owner: Any) -> set[str]:
    """The attributes that a computed name is likely to ask for."""
    fields = getattr(owner, "__dict__", {})
    if isinstance(owner, Watched):
        return followed(owner).keys() - _our_names(type(owner))
    if inspect.ismodule(owner):  # only its settings, or else the search would take in a library
        fields = {name: x for name, x in fields.items() if type(x) in _ATOMS}
    names = [*fields, *getattr(type(owner), "__slots__", ())]
    return {name for name in names if not name.startswith("__")}


def _has_attributes(x: Any) -> bool:
    """Whether `x` is an object or a module in whose attributes a user may keep a value."""
    if isinstance(x, (type, types.ModuleType)):
        return inspect.ismodule(x) and not is_ours(x)
    if _is_array(x) or isinstance(x, _WRAPPERS):
        return not is_library(type(x).__module__)
    return type(x).__module__ != "builtins"


def _is_array(x: Any) -> bool:
    if isinstance(x, Tensor) or is_ours(x):
        return False
    return hasattr(type(x), "__array__") or isinstance(x, (bytearray, array.array, memoryview))


def _first_line(code: types.CodeType) -> str:
    return f"{code.co_filename}, line {code.co_firstlineno}"
