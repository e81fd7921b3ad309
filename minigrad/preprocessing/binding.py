"""A function that will be called later, with its variables as they are now.

A Dataset calls its functions only when it is gone through. By then a script may have made a new
`vectorizer` under the same name, or its loop may have moved on to the next `k`.
"""

from __future__ import annotations

import dis
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType
from typing import Any

_WRITES = ("STORE_GLOBAL", "DELETE_GLOBAL", "STORE_DEREF", "DELETE_DEREF")
_UNSEEN = {"eval", "exec", "globals"}  # which use variables without naming them


class _Globals(dict[str, Any]):
    """Some of a file's variables, as they were. Any other is looked up in the file itself."""

    def __init__(self, file: dict[str, Any]) -> None:
        super().__init__({name: x for name, x in file.items() if name.startswith("__")})
        self.file = file

    def __missing__(self, name: str) -> Any:
        return self.file[name]


def bound_now(function: Any) -> Any:
    """A copy of a function, and of those in the same file that it names, with its own variables.

    If any of them assigns to a variable outside itself, such as a counter, none is copied.
    """
    home = getattr(function, "__globals__", None)
    copies: dict[FunctionType, FunctionType] = {}

    def bound(f: Any) -> Any:
        if type(f) is not FunctionType or f.__globals__ is not home:
            return f
        if f not in copies:
            steps, variables = list(_instructions(f.__code__)), _Globals(f.__globals__)
            written = {x.argval for x in steps if x.opname in _WRITES} - set(f.__code__.co_cellvars)
            names = {x.argval for x in steps if x.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
            if written or names & _UNSEEN:
                raise ValueError
            outer = [cell.cell_contents for cell in f.__closure__ or ()]
            cells = tuple(CellType() for _ in outer)
            copies[f] = FunctionType(f.__code__, variables, f.__name__, f.__defaults__, cells)
            copies[f].__kwdefaults__, copies[f].__dict__ = f.__kwdefaults__, f.__dict__
            variables |= {name: bound(variables[name]) for name in names & variables.file.keys()}
            for cell, value in zip(cells, outer, strict=True):
                cell.cell_contents = bound(value)
        return copies[f]

    try:
        return bound(function)
    except ValueError:  # also from an enclosing function's variable that has no value yet
        return function


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Those of some code, and of the functions and comprehensions inside it."""
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)
