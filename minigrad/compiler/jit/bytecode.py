"""Which variables and attributes a function names, read from its bytecode."""

from __future__ import annotations

import dis
import functools
import types
from typing import Any, NamedTuple

Path = tuple[Any, ...]  # a name and then keys: `self.logs["loss"]` is ("logs", "loss")

_LOADS = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM"}
_STORES = {"STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR", "DELETE_GLOBAL", "DELETE_ATTR"}
_FILLERS = {"EXTENDED_ARG", "PUSH_NULL", "PRECALL", "NOP"}
_ONLY_WRITE = {"append", "appendleft", "extend", "add", "update", "clear"}
_ONLY_SIZE = {"shape", "ndim", "size", "dtype"}


class Uses(NamedTuple):
    """What one function does with the names in it."""

    lines: dict[str, int]  # the first line on which each name is used
    stored: set[str]  # the names that it assigns to
    contents: set[str]  # the names of which it uses more than the size, as in `len(x)`
    reads: set[Path]  # what it uses other than to update it, as in `n += 1` or `log.append(x)`
    imports: set[str]


@functools.lru_cache(1024)
def uses(code: types.CodeType) -> Uses:
    """Read a function's own instructions, and not those of the functions defined inside it.

    >>> def step(self):
    ...     self.calls += 1
    ...     return self.rates["now"]
    >>> found = uses(step.__code__)
    >>> found.stored, found.reads
    ({'calls'}, {('rates', 'now')})
    """
    found = Uses({}, set(), set(), set(), set())
    steps = [step for step in dis.get_instructions(code) if step.opname not in _FILLERS]
    targets = [step for step in steps if step.opname in _STORES or step.opname == "STORE_SUBSCR"]
    for i, step in enumerate(steps):
        name = step.argval
        if step.opname == "IMPORT_NAME":
            found.imports.add(name)
        if step.opname in _STORES:
            found.stored.add(name)
        elif step.opname in _LOADS:
            path, after = _path(steps, i)
            is_measured = steps[i - 1].argval == "len" and after.opname == "CALL"
            if not is_measured and not _is_attribute(after, _ONLY_SIZE):
                found.contents.add(name)
            is_target = any(_lies_in(step, target) for target in targets)
            if not is_target and not _is_attribute(after, _ONLY_WRITE):
                found.reads.add(path)
        else:
            continue
        found.lines.setdefault(name, (step.positions and step.positions.lineno) or 0)
    return found


def _path(steps: list[dis.Instruction], i: int) -> tuple[Path, dis.Instruction]:
    """The name that step `i` loads with the string keys that follow it, and the next step."""
    path = [steps[i].argval]
    while steps[i + 1].opname == "LOAD_CONST" and isinstance(steps[i + 1].argval, str):
        if steps[i + 2].opname != "BINARY_SUBSCR" and steps[i + 2].argrepr != "[]":
            break
        path.append(steps[i + 1].argval)
        i += 2
    return tuple(path), steps[i + 1]


def _is_attribute(step: dis.Instruction, names: set[str]) -> bool:
    return step.opname in ("LOAD_ATTR", "LOAD_METHOD") and step.argval in names


def _lies_in(step: dis.Instruction, target: dis.Instruction) -> bool:
    """Whether a step's source text is part of the left side of an assignment."""
    a: Any = step.positions
    b: Any = target.positions
    if None in (*a, *b):
        return False
    starts_inside = (b.lineno, b.col_offset) <= (a.lineno, a.col_offset)
    return starts_inside and (a.end_lineno, a.end_col_offset) <= (b.end_lineno, b.end_col_offset)
