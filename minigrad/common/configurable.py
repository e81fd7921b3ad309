"""Objects that can describe themselves as a dict of arguments, to be saved or cloned.

minigrad's own classes keep each argument in an attribute of the same name. A user's class may
convert an argument, keep it under another name, or not keep it at all. So every constructor notes
what it was given, and a `Recipe` tells which attributes have been changed since.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Number
from typing import Any, Self

import numpy as np

from minigrad.engine import tree

from .ownership import is_ours
from .watched import Watched

# In a config, the [name, value] pairs of attributes that changed but that no argument can set.
ASSIGNED = "assigned_later"
_PLAIN = (Number, str, np.generic, np.ndarray, type(None))
_MISSING: Any = object()


class Configurable(Watched):
    """An object that remembers the arguments of its constructor, with no code of its own for that.

    >>> penalty = mg.regularizers.L2(0.5)
    >>> penalty.l2 = 0.25
    >>> penalty.get_config()
    {'l2': 0.25}
    """

    mentions: tuple[str, ...] = ("_arguments", "_recipe")
    not_saved: tuple[str, ...] = ()  # arguments that a config leaves out
    saved_if_set: tuple[str, ...] = ()  # those that it leaves out while they are None
    _arguments: Mapping[str, Any] = {}  # what the outermost constructor was given, by name
    _recipe: Recipe | None = None  # only if that constructor is a user's

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        init = cls.__init__
        is_new = "__init__" in vars(cls) or not hasattr(init, "notes_arguments")  # or a mixin's
        if is_new and inspect.isfunction(init):
            cls.__init__ = _noting_arguments(init)  # type: ignore[method-assign]

    def get_config(self) -> dict[str, Any]:
        """The arguments that would make this object again, with its settings as they are now."""
        if self._recipe:
            config = self._recipe.config_of(self)
        else:
            names = [name for name in argument_names(type(self)) if name not in self.not_saved]
            config = {name: self._arguments[name] for name in names if name in self._arguments}
            config |= {name: self.argument(name) for name in names if hasattr(self, name)}
        optional = set(self.saved_if_set).difference(self._arguments)
        return {name: x for name, x in config.items() if x is not None or name not in optional}

    def argument(self, name: str) -> Any:
        """The present value of an argument. Override this if its attribute holds something else."""
        return getattr(self, name)

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        """Make an object from what `get_config` returned."""
        named, extra = _parameters(cls.__init__), dict(config)
        by_position: list[Any] = []
        for p in named.values():
            if p.kind is p.VAR_POSITIONAL and isinstance(extra.get(p.name), (list, tuple)):
                before = list(named)[len(by_position) : list(named).index(p.name)]
                by_position += [*map(extra.pop, before), *extra.pop(p.name)]
            elif p.kind is p.POSITIONAL_ONLY:
                by_position.append(extra.pop(p.name, p.default))
        return cls(*by_position, **extra)


class Recipe:
    """How to make an object of a user's class again: a config, and what has changed since."""

    def __init__(self) -> None:
        self.config: dict[str, Any] = {}
        self.values: dict[str, Any] = {}  # the attributes that a new object would have
        self.direct: set[str] = set()  # the arguments that may be given their attribute's value
        # About the constructor of minigrad's that the user's constructor calls:
        self.base_names: tuple[str, ...] = ()
        self.base_call: tuple[tuple[Any, ...], dict[str, Any]] = (), {}
        self.base_attributes: set[str] = set()

    def finish(self, owner: Configurable, given: dict[str, Any], named: Mapping[str, Any]) -> None:
        """Note the attributes, now that the constructor with the `named` parameters has run."""
        (base_args, passed), self.base_call = self.base_call, ((), {})
        self.config = dict(owner._arguments)
        for p in named.values():
            if p.kind is p.VAR_POSITIONAL and _same(self.config.get(p.name), base_args):
                del self.config[p.name]  # `*args` was handed on, so the base class has their names
                given = given | dict(list(passed.items())[: len(base_args)])
        start = {name: p.default for name, p in named.items() if p.default is not p.empty} | given
        self.values = _copied(self._attributes(owner))
        for name in dict.fromkeys([*start, *argument_names(type(owner))]):
            first, value = start.get(name, _MISSING), self.values.get(name, _MISSING)
            if passed.get(name, _MISSING) is first:  # handed on unchanged, so the base class knows
                if name not in named:
                    self.config.pop(name, None)
                if name in self.base_names and value is not _MISSING:
                    self.direct.add(name)
                    if self.config.get(name) is None:
                        self.config[name] = value
            # A list may be edited in place, so it cannot stand for the argument that it once was.
            is_kept = value is not _MISSING and vars(owner).get(name, _MISSING) is first
            if is_kept and first is not _MISSING and not isinstance(first, (list, dict)):
                self.direct.add(name)
                self.config.setdefault(name, value)

    def _attributes(self, owner: Configurable) -> dict[str, Any]:
        """The base class's arguments, and the attributes that the user's class has added."""
        skipped = {*self.base_attributes, *owner.mentions, *owner.unwatched, *Configurable.mentions}
        own = {name: x for name, x in vars(owner).items() if name not in skipped}
        return own | {n: owner.argument(n) for n in self.base_names if hasattr(owner, n)}

    def changes(self, owner: Configurable) -> dict[str, Any]:
        """The attributes that a new object would not have as they are now."""
        now = self._attributes(owner)
        return {n: now[n] for n, x in self.values.items() if n in now and not _same(x, now[n])}

    def config_of(self, owner: Configurable) -> dict[str, Any]:
        """The constructor's arguments, with the later changes."""
        config: dict[str, Any] = _copied(self.config)
        for name, value in self.changes(owner).items():
            is_setting = name in (*self.config, *self.base_names) or callable(self.values[name])
            is_read_only = not getattr(getattr(type(owner), name, None), "fset", True)
            if name in self.direct:
                config[name] = value
            elif not is_read_only and (is_setting or _is_plain(value)):
                config.setdefault(ASSIGNED, []).append([name, value])
        return config

    def accept(self, name: str, value: Any) -> None:
        """Note a change that the object made by itself, and that a new one would make too."""
        if name in self.values:
            self.values[name] = _copied(value)


@contextmanager
def own_changes(owner: Configurable) -> Iterator[None]:
    """What this block does to `owner` is not saved, since a new object will run the block too."""
    recipe = owner._recipe
    earlier = recipe.changes(owner) if recipe else {}
    yield
    if recipe:
        for name, value in recipe.changes(owner).items():
            if name not in earlier:
                recipe.accept(name, value)


def _noting_arguments(init: Callable[..., None]) -> Callable[..., None]:
    """Make a constructor note what it is given."""
    named, ours = _parameters(init), is_ours(inspect.unwrap(init))

    @functools.wraps(init)
    def constructor(self: Configurable, /, *args: Any, **kwargs: Any) -> None:
        fields, recipe = vars(self), self._recipe
        if type(self).__init__ is constructor and "_arguments" not in fields:  # the outermost one
            assigned = {} if ours else dict(kwargs.pop(ASSIGNED, ()))
            given = _by_name(named, args, kwargs)
            fields["_arguments"] = given if ours else _copied(given, arrays=True)
            fields["_recipe"] = recipe = None if ours else Recipe()
            init(self, *args, **kwargs)
            if recipe:
                recipe.finish(self, given, named)
                for name in [name for name in assigned if name in recipe.values]:
                    setattr(self, name, assigned[name])
            else:
                kept = self._arguments.items()
                fields["_arguments"] = {name: x for name, x in kept if not hasattr(self, name)}
        elif ours and recipe and not recipe.base_names:  # the first of ours that a user's calls
            base = next(c for c in type(self).__mro__ if vars(c).get("__init__") is constructor)
            recipe.base_names = tuple(n for n in argument_names(base) if n not in self.not_saved)
            recipe.base_call, before = (args, _by_name(named, args, kwargs)), set(fields)
            init(self, *args, **kwargs)
            recipe.base_attributes = set(fields) - before
        else:
            init(self, *args, **kwargs)

    vars(constructor)["notes_arguments"] = True
    return constructor


def _parameters(init: Callable[..., None]) -> dict[str, inspect.Parameter]:
    """A constructor's parameters, but for `self` and `**kwargs`."""
    _, *parameters = inspect.signature(init).parameters.values()
    return {p.name: p for p in parameters if p.kind is not p.VAR_KEYWORD}


def _by_name(named: Mapping[str, Any], args: tuple[Any, ...], kwargs: Any) -> dict[str, Any]:
    """The arguments of a call. Those for `*args` stand together, under that name."""
    given = {}
    for i, p in enumerate(list(named.values())[: len(args)]):
        if p.kind is p.VAR_POSITIONAL:
            given[p.name] = args[i:]
        elif p.kind is not p.KEYWORD_ONLY:
            given[p.name] = args[i]
    return {**given, **kwargs}


def _copied(nest: Any, arrays: bool = False) -> Any:
    """A copy that later edits of the lists and dicts, and if asked of the arrays, do not reach."""
    if type(nest) in (list, tuple):
        return type(nest)(_copied(x, arrays) for x in nest)
    if type(nest) is dict:
        return {key: _copied(x, arrays) for key, x in nest.items()}
    return nest.copy() if arrays and isinstance(nest, (np.ndarray, set)) else nest


def _same(a: Any, b: Any) -> bool:
    if a is b or type(a) is not type(b):
        return a is b
    if isinstance(a, dict):
        return _same(list(a.items()), list(b.items()))
    if isinstance(a, (list, tuple)):
        return len(a) == len(b) and all(map(_same, a, b))
    return isinstance(a, (Number, str)) and a == b


def _is_plain(nest: Any) -> bool:
    return all(isinstance(x, _PLAIN) for x in tree.leaves(nest))


def _argument_names(cls: type) -> tuple[str, ...]:
    """The names that a constructor takes, following `**kwargs` up into the base classes."""
    names: dict[str, None] = {}
    for base in cls.__mro__[:-1]:
        if "__init__" in vars(base):
            _, *parameters = inspect.signature(vars(base)["__init__"]).parameters.values()
            for parameter in parameters:
                if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                    names[parameter.name] = None
            if all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters):
                break
    return tuple(names)


argument_names: Callable[[type], tuple[str, ...]] = functools.lru_cache(1024)(_argument_names)
