"""Print a program as a NumPy function: to be read, and to be run where LLVM is absent."""

from __future__ import annotations

import keyword
import math
import re
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from minigrad.engine import Array, Op
from minigrad.ops.indexing import fill

from .. import loops
from ..program import Program, Value, fills_exactly, guard, is_long_sum
from ..target import Target

LARGE = 1000  # elements; a smaller array is written about in the plainest way, not the quickest

# fmt: off
_SPELLINGS = {
    "add": "{0} + {1}", "subtract": "{0} - {1}", "multiply": "{0} * {1}", "divide": "{0} / {1}",
    "power": "{0} ** {1}", "negative": "-{0}", "item": "{0}[t]", "matmul": "{0} @ {1}",
    "equal": "{0} == {1}", "not_equal": "{0} != {1}", "less": "{0} < {1}", "greater": "{0} > {1}",
    "less_equal": "{0} <= {1}", "greater_equal": "{0} >= {1}", "invert": "~{0}",
    "bitwise_and": "{0} & {1}", "bitwise_or": "{0} | {1}", "bitwise_xor": "{0} ^ {1}",
    "sigmoid": "1 / (1 + np.exp(-1.0 * {0}))", "where": "np.where({0}, {1}, {2})",
    "sum": "{0}.sum(axis={axis}, keepdims={keepdims})",
    "max": "{0}.max(axis={axis}, keepdims={keepdims})",
    "min": "{0}.min(axis={axis}, keepdims={keepdims})",
    "astype": "{0}.astype({dtype!r})", "reshape": "{0}.reshape({shape})",
    "transpose": "{0}.transpose({axes})", "broadcast_to": "np.broadcast_to({0}, {shape})",
    "stack": "np.stack([{all}], axis={axis})",
    "concatenate": "np.concatenate([{all}], axis={axis})",
}
# fmt: on


class _Printer:
    """Writes one function, and gives each Value a Python name."""

    def __init__(self) -> None:
        self.names: dict[Value, str] = {}
        self.counts: dict[str, int] = {"np": 1, "Op": 1, "t": 1, "range": 1, "reversed": 1}
        self.functions: dict[Op, str] = {}
        self.namespace: dict[str, Any] = {}  # what cannot be written out: tables and users' ops
        self.header = ["import numpy as np"]

    def text(self, program: Program, name: str) -> str:
        """Source for `name(*arguments, *state)`, which returns `(results, updates)` or None."""
        name = self.identifier(name)
        inputs = [self.define(x, "x") for x in program.arguments]
        inputs += [self.define(x, "state") for x in program.state]
        parts = loops.blocks(program)
        reads = [[x for step in _steps(part) for x in step.inputs] for part in parts]
        last_use = {x: i for i, inputs in enumerate(reads) for x in inputs}
        ends = {*program.results, *program.updates.values()}
        whole = ends | {x for s in program.steps if s.op is not loops.item for x in s.inputs}
        body = []
        for i, part in enumerate(parts):
            body += self.loop(part, whole) if isinstance(part, loops.Body) else self.statement(part)
            done = [x for x in dict.fromkeys(reads[i]) if last_use[x] == i and x not in ends]
            large = [x for x in done if isinstance(x, Value) and x.op and x.size > LARGE]
            if names := [self.names[x] for x in large]:  # free their memory after the last use
                body.append(f"del {', '.join(names)}")
        results = ", ".join(map(self.operand, program.results))
        updates = ", ".join(map(self.operand, program.updates.values()))
        if updates:
            changed = ", ".join(self.names[program.state[i]] for i in program.updates)
            body.append(f"# The results, and then the new values of {changed}.")
        body.append(f"return [{results}], [{updates}]")
        lines = [*self.header, "", "", f"def {name}({', '.join(inputs)}):"]
        return "\n".join(lines + [f"    {line}" for line in body]) + "\n"

    def identifier(self, wish: str) -> str:
        """An unused Python name close to `wish`, which may be any text at all."""
        stem = re.sub(r"[^0-9A-Za-z]+", "_", wish)[:40].strip("_")
        if not stem.isidentifier() or keyword.iskeyword(stem):
            stem = f"v_{stem}"
        name = stem
        while name in self.counts:
            self.counts[stem] += 1
            name = f"{stem}_{self.counts[stem]}"
        self.counts[name] = 1
        return name

    def define(self, value: Value, default: str) -> str:
        self.names[value] = self.identifier(str(value.name or default))
        return self.names[value]

    def operand(self, x: Any) -> str:
        if not isinstance(x, Value):
            text = _number(x)
            return f"({text})" if text.startswith("-") else text
        if x not in self.names:
            name = self.define(x, "constant")
            assert x.constant is not None
            self.header.append(self.literal(name, x.constant))
        return self.names[x]

    def literal(self, name: str, array: Array) -> str:
        dtype = f"np.{array.dtype.name}"
        if array.size and (array == array.flat[0]).all():
            return f"{name} = np.full({array.shape}, {_number(array.flat[0].item())}, {dtype})"
        if array.size <= 32:
            items = ", ".join(map(_number, array.ravel().tolist()))
            return f"{name} = np.array([{items}], {dtype}).reshape({array.shape})"
        if array.dtype.kind in "iu" and (array.ravel() == np.arange(array.size)).all():
            return f"{name} = np.arange({array.size}, dtype={dtype}).reshape({array.shape})"
        self.namespace[name] = array
        return f"# {name} is a constant {array.dtype.name} array of shape {array.shape}."

    def loop(self, body: loops.Body, whole: set[Value]) -> list[str]:
        """A `for` statement, with the lines around it. `whole` has what is read as one array."""
        before = [f"{self.define(x, 'carry')} = {self.operand(x.inputs[0])}" for x in body.carries]
        inside = [line for step in body.steps for line in self.statement(step)]
        after: list[str] = []
        for step in body.outputs:
            name, x = self.define(step, f"v{step.number}"), self.operand(step.inputs[0])
            if step.op is loops.stacked:  # a list copies nothing, and will do for another loop
                before.append(f"{name} = [None] * {body.loop.length}")
                inside.append(f"{name}[t] = {x}")
                after += [f"{name} = np.array({name})"] if step in whole else []
            elif step.op is loops.total:
                before.append(f"{name} = np.zeros({step.shape}, np.{step.dtype.name})")
                inside.append(f"{name} += {x}")
            else:
                inside.append(f"{name} = {x}")
        if pairs := [map(self.operand, step.inputs) for step in body.hand_ons]:
            inside.append(" = ".join(", ".join(side) for side in zip(*pairs, strict=True)))
        turns = f"range({body.loop.length})"
        head = f"for t in {f'reversed({turns})' if body.loop.reverse else turns}:"
        return [*before, head, *[f"    {line}" for line in inside], *after]

    def statement(self, step: Value) -> list[str]:
        op, params, inputs = step.op, step.params, [self.operand(x) for x in step.inputs]
        assert op is not None
        if op is guard:
            test = f"not {inputs[0]}.all()" if params["expected"] else f"{inputs[0]}.any()"
            return [f"if {test}: return None  # a guard: run this call eagerly"]
        name = self.define(step, f"v{step.number}")
        kind = op.name if op.is_builtin else None
        if kind == "scatter":
            pieces = zip(params["indices"], inputs, strict=True)
            start, sign = ("empty", "=") if fills_exactly(step) else ("zeros", "+=")
            return [f"{name} = np.{start}({step.shape}, np.{step.dtype.name})"] + [
                f"{name}[{_index(index)}] {sign} {piece}" for index, piece in pieces
            ]
        if kind in ("slice", "gather"):
            text = f"{inputs[0]}[{_index(fill(params['index'], inputs[1:]))}]"
        elif kind in _SPELLINGS and not _has_better_forward(kind, step):
            text = _SPELLINGS[kind].format(*inputs, all=", ".join(inputs), **params)
        elif kind and isinstance(op.forward, np.ufunc):
            text = f"np.{op.forward.__name__}({', '.join(inputs)})"
        elif kind:
            keywords = [f"{key}={value!r}" for key, value in params.items()]
            text = f"{self.function(op)}({', '.join(inputs + keywords)})"
        else:
            self.namespace[call := self.identifier(op.name)] = lambda *x: op.forward(*x, **params)
            text = f"{call}({', '.join(inputs)})"
        return [f"{name} = {text}  # {step.shape}"]

    def function(self, op: Op) -> str:
        """Import an op that NumPy has no one call for. Given arrays, it is plain NumPy too."""
        if op not in self.functions:
            alias = self.functions[op] = self.identifier(op.name)
            if len(self.functions) == 1:
                self.header.insert(1, "from minigrad.engine import Op")
            self.header.append(f"{alias} = Op.builtin[{op.name!r}].forward")
        return self.functions[op]


def _steps(part: Value | loops.Body) -> list[Value]:
    if isinstance(part, Value):
        return [part]
    return [*part.carries, *part.steps, *part.outputs, *part.hand_ons]


def _has_better_forward(kind: str, step: Value) -> bool:
    """Whether the op's own function is more accurate or quicker here than NumPy's plain call."""
    if kind == "sum":
        return is_long_sum(step)
    if kind == "matmul":
        return len(step.inputs[0].shape) > len(step.inputs[1].shape)
    return kind == "where" and step.size > LARGE


def _number(x: float) -> str:
    if isinstance(x, float):
        return (
            repr(float(x))
            if math.isfinite(x)
            else repr(float(x)).replace("inf", "np.inf").replace("nan", "np.nan")
        )
    return repr(x if isinstance(x, bool) else int(x))


def _index(index: Sequence[Any]) -> str:
    def spell(item: Any) -> str:
        if not isinstance(item, slice):
            return "..." if item is ... else str(item)
        ends = ("" if n is None else str(n) for n in (item.start, item.stop, item.step))
        return ":".join(ends).removesuffix(":")

    return ", ".join(map(spell, index)) or "()"


class NumPyRunner:
    """The back end that runs a program as its printed source. See `Backend` for its methods."""

    last_pass: ClassVar[str] = "prune"

    @staticmethod
    def target(threads: int) -> Target:
        return Target()

    @staticmethod
    def source(form: Program, name: str) -> str:
        return _Printer().text(form, name)

    def __init__(self, form: Program, sibling: object = None) -> None:
        printer = _Printer()
        code = compile(printer.text(form, "program"), "<minigrad program>", "exec")
        exec(code, printer.namespace)
        self.function = printer.namespace["program"]
        # glibc hands spare memory back after each run, and fetching it again can double the time.
        # It keeps twice the largest block that it has ever freed (see mallopt), so free one now.
        np.empty(30_000_000, np.uint8)

    def run(
        self, arguments: list[Array], state: list[Array]
    ) -> tuple[list[Array], list[Array]] | None:
        try:
            with np.errstate(all="ignore"):
                outcome = self.function(*map(np.array, arguments), *state)
        except (IndexError, ValueError):  # the eager run that follows will say what is wrong
            return None
        return outcome and ([*map(np.asarray, outcome[0])], [*map(np.asarray, outcome[1])])

    def run_rows(
        self, arrays: Sequence[Array], rows: Array, state: list[Array]
    ) -> tuple[int, list[Array], list[Array]]:
        outcome = self.run([array[rows[0]] for array in arrays], state)
        return (1, [x[None] for x in outcome[0]], outcome[1]) if outcome else (0, [], [])
