"""Watching the Python that runs in a trace, for whatever a compiled program would not repeat.

Python's profile hook reports each call. Code that is neither ours nor a standard library's is
followed: before it runs, the places that it can reach are read (reach.py). Afterwards, a place that
differs was written to. What such code calls in a library is judged by the lists below.
"""

from __future__ import annotations

import os
import sys
import traceback
import types
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from minigrad.common.watched import Watched
from minigrad.engine import Tensor, mode
from minigrad.engine.primitive import Primitive

from ..trace import TraceError, Tracer
from .bytecode import overlaps
from .places import Cell, Entry, Place, RandomState
from .reach import Reach, is_library
from .sketch import NeedsValues

# fmt: off
_PURE = {  # modules and functions whose results depend on their arguments alone
    "abc", "bisect", "builtins", "cmath", "collections", "collections_abc", "contextlib", "copy",
    "dataclasses", "decimal", "enum", "fractions", "functools", "heapq", "inspect", "itertools",
    "json.dumps", "json.loads", "math", "numbers", "numpy", "operator", "random", "re", "reprlib",
    "statistics", "string", "thread.get_ident", "threading.RLock", "types", "typing", "weakref",
}
_EFFECTS = {  # the exceptions among them, which change something
    "builtins.breakpoint", "builtins.delattr", "builtins.print", "builtins.setattr", "numpy.save",
    "numpy.savetxt", "numpy.savez", "numpy.savez_compressed", "numpy.tofile",
}
_VARYING = {  # what can give another result each time, from a place that cannot be followed
    "builtins.globals", "builtins.input", "codecs.decode", "contextvars.get", "datetime.now",
    "datetime.today", "datetime.utcnow", "genericpath.exists", "genericpath.isfile", "glob",
    "io.read", "io.readline", "io.readlines", "json.load", "nt.listdir", "nt.urandom",
    "numpy.fromfile", "numpy.genfromtxt", "numpy.load", "numpy.loadtxt", "pandas.read_csv",
    "pathlib.exists", "pathlib.read_bytes", "pathlib.read_text", "pickle.load", "posix.listdir",
    "posix.urandom", "queue.get", "secrets", "time", "uuid",
}
# fmt: on
_OF_WEIGHTS = {"constraint", "regularizer", "requires_grad", "trainable"}  # are in no Place
_READS_ATTRIBUTES = {"collections", "collections_abc", "copy", "dataclasses"}  # of the user's data


class _Stop(BaseException):
    """Ends a trace at once. It is no Exception, so that the user's code cannot catch it."""


class Observer:
    """Observes one trace. If it is `strict`, even output and unread state are refused.

    An explicit `jit` is not strict: printing and logging just happen while tracing.
    """

    def __init__(self, roots: list[Any], strict: bool) -> None:
        self.reach, self.strict = Reach(), strict
        self.reach.follow(*roots)
        self.is_followed: dict[types.CodeType, bool] = {}
        self.skipping: types.FrameType | None = None  # until this frame's call has ended
        self.ends: tuple[str, ...] = ()  # the events that end it
        self.written_before: list[Place] = []

    @contextmanager
    def observing(self) -> Iterator[None]:
        """Observe this block. If it fails, what it wrote is put back."""
        profiler: Any = sys.getprofile()
        sys.setprofile(self._event)
        try:
            try:
                _package("")  # any call will do: Python runs no hook inside another one
                if not self.is_followed:
                    raise _Stop("Python code cannot be observed from a debugger's prompt.")
                yield
            finally:
                sys.setprofile(profiler if callable(profiler) else None)
                getattr(profiler, "enable", bool)()  # cProfile, which sets itself
        except BaseException as error:
            self.restore()
            if isinstance(error, _Stop):
                raise TraceError(*error.args) from None
            raise

    @contextmanager
    def repeatable(self, function: Any) -> Iterator[None]:
        """Within an observed block, fail unless this call of `function` changes nothing at all.

        One call can then stand for many, as a loop's one traced turn does.
        """
        sys.setprofile(None)
        inner = Observer([function], strict=True)

        def both(*event: Any) -> None:
            self._event(*event)
            inner._event(*event)

        try:
            sys.setprofile(both)
            yield
            sys.setprofile(None)
            if objection := inner.objection(set()):
                raise _Stop(objection)
        except _Stop:
            raise NeedsValues from None
        finally:
            sys.setprofile(self._event)

    def written(self) -> list[Place]:
        """The places that the user's code has changed."""
        uses = self.reach.uses
        sets_any = "setattr" in uses.lines and not self.strict
        return [
            place
            for place in self.reach.places
            if (
                sets_any or not isinstance(place, (Entry, Cell)) or place.paths[0][0] in uses.stored
            )
            and any(not path[0] or path[0] in uses.lines for path in place.paths)
            and place.has_changed()
        ]

    def restore(self) -> None:
        for place in self.written():
            place.restore()
            Watched.changes = object()  # it may have been an attribute of one

    def objection(self, used: set[Tensor]) -> str | None:
        """Why the state that the trace changed rules out compiling. It `used` these Tensors."""
        uses = self.reach.uses
        for place in self.written():
            name = next((path[0] for path in place.paths if path[0] in uses.lines), "")
            where = f" ({uses.lines[name]})" if name else ""
            if isinstance(place, RandomState):
                return (
                    f"This function does something different each time: it draws random numbers"
                    f"{where}. Use minigrad.random, and not np.random or random."
                )
            is_read = (
                not name
                or (uses.any_name and isinstance(place, Entry))
                or any(overlaps(path, uses.reads) for path in place.changed_paths())
            )
            if self.strict or (is_read and not place.is_scratch(used)):
                return (
                    f"This function changes {name or 'an object that it holds'!r}{where}, which a "
                    "compiled program would freeze. Keep a counter or a carried state in a "
                    "Variable, or pass it as an argument."
                )
        return None

    def settled(self) -> Reach:
        """What a program depends on: all in reach, but for what it only logs to."""
        written = self.written()
        parts = filter(None, [place.unchanged_part() for place in written])
        self.reach.places = [*[p for p in self.reach.places if p not in written], *parts]
        return self.reach

    def _event(self, frame: types.FrameType, event: str, argument: Any) -> None:
        if self.skipping is not None:
            if frame is self.skipping and event in self.ends:
                self._resume()
        elif event == "call":
            if self.is_followed.get(frame.f_code, True):
                self._enter(frame)
        elif (
            event == "c_call"
            and frame.f_code in self.reach.codes
            and not self._is_pure(_module_of(argument), argument.__name__, frame)
        ):
            self.skipping, self.ends = frame, ("c_return", "c_exception")

    def _enter(self, frame: types.FrameType) -> None:
        code, caller = frame.f_code, frame.f_back
        module = str(frame.f_globals.get("__name__"))
        if code is Watched.watch.__code__:
            return self._follow_self(frame)
        if (package := _package(module)) == "minigrad":
            self.is_followed[code] = False
            return None
        is_users_call = caller is not None and caller.f_code in self.reach.codes
        if package in ("importlib", "frozen_importlib", "frozen_importlib_external"):
            return self._skip(frame)
        if is_library(module):
            if not caller or not is_users_call:
                return None
            if not self._is_pure(module, code.co_qualname, caller):
                if package == "pandas":  # which may draw, or call the user's function
                    return self.reach.follow(np.random.random)
                # Its code is not followed, and may read any attribute of its own object.
                self.reach.follow(getattr(_first_argument(frame), "__dict__", None))
                return self._skip(frame)
            if package not in _READS_ATTRIBUTES:
                return None
        # A layer's `build` runs once in any case, and a program calls a primitive at every run.
        is_primitive = caller is not None and caller.f_code is Primitive.compute.__code__
        if not isinstance(mode.tape, Tracer) or (is_primitive and not self.strict):
            return self._skip(frame)
        if code not in self.reach.codes:
            self.reach.add_code(code, frame.f_globals)
        if code.co_name != "__init__":
            self._follow_self(frame)
        uses = self.reach.uses
        if self.strict and (name := min(uses.stored & _OF_WEIGHTS, default=None)):
            raise _Stop(f"This function sets {name!r} ({uses.lines[name]}).")
        for function in self.reach.hidden_calls:
            self._is_pure(_module_of(function), function.__name__, frame)
        for name in self.reach.iterators:
            raise _Stop(
                f"This function takes values from the iterator {name!r} ({uses.lines[name]})"
                ", which a compiled program would freeze. Pass each value as an argument."
            )
        return None

    def _follow_self(self, frame: types.FrameType) -> None:
        owner = _first_argument(frame)
        if isinstance(owner, Watched) and id(owner) not in self.reach.seen:
            self.reach.follow(owner)

    def _is_pure(self, module: str, name: str, caller: types.FrameType) -> bool:
        """Judge the call of a library's function, and stop the trace if it cannot be allowed."""
        package = _package(module)
        full = f"{package}.{name.rpartition('.')[2]}"
        call = f"This function calls {full} ({caller.f_code.co_filename}, line {caller.f_lineno})"
        if name.startswith(("_Environ.", "getenv")):
            self.reach.follow(os.environ)
            return True
        if ({package, full} & _VARYING and name != "sleep") or name.startswith("SystemRandom."):
            raise _Stop(
                f"{call}, which may give something different each time. A compiled program would "
                "freeze it, so pass it as an argument."
            )
        is_pure = bool({package, full} & _PURE) and full not in _EFFECTS
        if self.strict and not is_pure:
            raise _Stop(f"{call}, which a compiled program would not do again.")
        return is_pure

    def _skip(self, frame: types.FrameType) -> None:
        self.skipping, self.ends = frame, ("return",)
        self.written_before = self.written()

    def _resume(self) -> None:
        """What the skipped call changed is not the function's doing."""
        if self.ends == ("return",):
            for place in self.written():
                if place not in self.written_before:
                    place.remember()
        self.skipping = None


def described(error: BaseException) -> str:
    """An error's message, with the last line of the user's code that it came through."""
    lines = [
        f" ({frame.f_code.co_filename}, line {number})"
        for frame, number in traceback.walk_tb(error.__traceback__)
        if _package(module := str(frame.f_globals.get("__name__"))) != "minigrad"
        and not is_library(module)
    ]
    return f"{error}{''.join(lines[-1:])}"


def _package(module: str) -> str:
    """The top package's name. Python's modules in C, such as `_io`, go by their public names."""
    return module.partition(".")[0].lstrip("_")


def _module_of(builtin: Any) -> str:
    """The module of a function in C, or of the class whose method it is."""
    owner = builtin.__self__
    return str(builtin.__module__ or (owner if isinstance(owner, type) else type(owner)).__module__)


def _first_argument(frame: types.FrameType) -> Any:
    code = frame.f_code
    return frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None
