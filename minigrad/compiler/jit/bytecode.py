"""Which variables and attributes a function names, read from its bytecode."""

from __future__ import annotations

import dis
import functools
import types
from dataclasses import dataclass, field
from typing import Any

Path = tuple[Any, ...]  # a name and then keys: `self.logs["loss"]` is ("logs", "loss")

_GLOBALS = {"LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL", "DELETE_GLOBAL"}
_LOADS = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM"}
_STORES = {"STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR", "DELETE_GLOBAL", "DELETE_ATTR"}
_FILLERS = {"EXTENDED_ARG", "PUSH_NULL", "PRECALL", "NOP"}
_ONLY_WRITE = {"append", "appendleft", "extend", "add", "update", "clear"}
_ONLY_SIZE = {"shape", "ndim", "size", "dtype"}
_OUTPUT = {"print", "debug", "info", "warning"}
_BY_STRING = {"getattr", "hasattr", "setattr", "vars", "__dict__", "attrgetter"}


@dataclass
class Uses:
    """What some code does with the names in it."""

    lines: dict[str, str] = field(default_factory=dict)  # where each name is first used
    globals: set[str] = field(default_factory=set)
    imports: set[str] = field(default_factory=set)
    strings: set[str] = field(default_factory=set)  # which may be names, as in `hasattr(x, "a")`
    stored: set[str] = field(default_factory=set)  # the names that it assigns to
    sizes: set[Path] = field(default_factory=set)  # of which it takes the size, as in `len(x)`
    contents: set[Path] = field(default_factory=set)  # what it uses in any other way
    reads: set[Path] = field(default_factory=set)  # those that it does not just update or print
    any_name: str = ""  # a line that can read any attribute, as `getattr` can

    def add(self, other: Uses) -> None:
        self.lines = other.lines | self.lines
        self.strings |= other.strings
        self.stored |= other.stored
        self.sizes |= other.sizes
        self.contents |= other.contents
        self.reads |= other.reads
        self.any_name = self.any_name or other.any_name

    def add_read(self, name: str, line: str) -> None:
        self.lines.setdefault(name, line)
        self.contents.add((name,))
        self.reads.add((name,))


def overlaps(path: Path, others: set[Path]) -> bool:
    """Whether `path` leads to one of the others, or to a part of one, or to what holds one."""
    return path[:1] in others or any(path[: len(other)] == other[: len(path)] for other in others)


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
    found = Uses()
    steps = [step for step in dis.get_instructions(code) if step.opname not in _FILLERS]
    targets = [step for step in steps if step.opname in _STORES or step.opname == "STORE_SUBSCR"]
    measures = [steps[i] for i in _calls(steps, {"len"}).values()]
    outputs = [
        steps[i] for i in _calls(steps, _OUTPUT).values() if steps[i + 1].opname == "POP_TOP"
    ]
    lookups = _calls(steps, {"getattr", "hasattr"})
    for i, step in enumerate(steps):
        start, end = _span(step)
        name, line = step.argval, f"{code.co_filename}, line {start[0]}"
        if step.opname in _GLOBALS:
            found.globals.add(name)
        if step.opname == "IMPORT_NAME":
            found.imports.add(name)
        if step.opname == "MATCH_CLASS" or (step.opname in _LOADS and name in _BY_STRING):
            found.strings = {x for x in code.co_consts if isinstance(x, str) and x.isidentifier()}
            for string in found.strings:
                found.add_read(string, line)
            if start not in lookups or not _has_plain_name(steps, lookups[start]):
                found.any_name = line
        if step.opname in _STORES:
            found.lines.setdefault(name, line)
            found.stored.add(name)
        elif step.opname in _LOADS:
            found.lines.setdefault(name, line)
            path, after = _path(steps, i)
            if after in measures or _is_attribute(after, _ONLY_SIZE):
                found.sizes.add(path)
            else:
                found.contents.add(path)
            is_target = any(a == start and end <= b for a, b in map(_span, targets))
            is_shown = any(a < start and end <= b for a, b in map(_span, outputs))
            if not (is_target or is_shown or _is_attribute(after, _ONLY_WRITE)):
                found.reads.add(path)
    if found.lines.keys() & {"setattr", "vars", "__dict__"}:
        found.stored |= found.strings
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


def _calls(steps: list[dis.Instruction], names: set[str]) -> dict[Any, int]:
    """Which steps call a function with one of these names, by where each call's text starts."""
    starts = {_span(step)[0] for step in steps if step.opname in _LOADS and step.argval in names}
    calls = [(_span(step)[0], i) for i, step in enumerate(steps) if step.opname.startswith("CALL")]
    return {start: i for start, i in reversed(calls) if start in starts}


def _has_plain_name(steps: list[dis.Instruction], call: int) -> bool:
    """Whether this call of `getattr` has only constants after its first argument."""
    arguments = steps[call + 1 - (steps[call].arg or 0) : call]
    is_constant = [step.opname in ("LOAD_CONST", "LOAD_SMALL_INT") for step in arguments]
    return bool(arguments) and all(is_constant) and not steps[call].is_jump_target


def _span(step: dis.Instruction) -> tuple[Any, Any]:
    """The line and column at which a step's source text starts, and at which it ends."""
    at: Any = step.positions
    if None in at:  # NaN equals nothing, so an unknown span matches no other
        return (at.lineno or 0, float("nan")), (0, 0)
    return (at.lineno, at.col_offset), (at.end_lineno, at.end_col_offset)
