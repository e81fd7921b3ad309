"""A function that will be called later, with its variables as they are now.

A Dataset calls its functions only when it is gone through. By then a script may have made a new
`vectorizer` under the same name, or its loop may have moved on to the next `k`.
"""

from __future__ import annotations

import builtins
import dis
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType
from typing import Any

_WRITES = ("STORE_GLOBAL", "DELETE_GLOBAL", "STORE_DEREF", "DELETE_DEREF")


def bound_now(function: Any) -> Any:
    """A copy of a function, and of those in the same file that it names, with its own variables.

    One that assigns to a variable outside itself, such as a counter, is left as it is. So is
    one that names a variable which does not exist yet.
    """
    home = getattr(function, "__globals__", None)
    copies: dict[FunctionType, FunctionType] = {}

    def bound(f: Any) -> Any:
        if type(f) is not FunctionType or f.__globals__ is not home:
            return f
        if f not in copies:
            steps, given = list(_instructions(f.__code__)), f.__globals__
            written = {x.argval for x in steps if x.opname in _WRITES} - set(f.__code__.co_cellvars)
            names = {x.argval for x in steps if x.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
            try:
                outer = [cell.cell_contents for cell in f.__closure__ or ()]
            except ValueError:  # a variable has no value yet
                return f
            if written or not names <= {*given, *vars(builtins)}:
                return f
            variables = {name: x for name, x in given.items() if name.startswith("__")}
            cells = tuple(CellType() for _ in outer)
            copy = copies[f] = FunctionType(
                f.__code__, variables, f.__name__, f.__defaults__, cells
            )
            copy.__kwdefaults__, copy.__dict__ = f.__kwdefaults__, f.__dict__
            variables |= {name: bound(given[name]) for name in names & given.keys()}
            for cell, value in zip(cells, outer, strict=True):
                cell.cell_contents = bound(value)
        return copies[f]

    return bound(function)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Those of some code, and of the functions and comprehensions inside it."""
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)
