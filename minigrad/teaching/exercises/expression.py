"""Arithmetic that a user typed, turned into a graph. Python parses it, but never runs it."""

from __future__ import annotations

import ast
import difflib
import math
import unicodedata
import warnings
from collections.abc import Callable, Mapping

import numpy as np

from minigrad import ops
from minigrad.engine import Operand, Tensor

LONGEST = 2000  # characters
DEEPEST = 100  # operations inside one another

_OPERATORS: dict[type[ast.AST], Callable[..., Tensor]] = {
    ast.Add: ops.add,
    ast.Sub: ops.subtract,
    ast.Mult: ops.multiply,
    ast.Div: ops.divide,
    ast.Pow: ops.power,
    ast.Mod: ops.remainder,
    ast.USub: ops.negative,
    ast.UAdd: lambda x: x,
}
_UNARY = (
    *("abs", "arccos", "arcsin", "arctan", "ceil", "cos", "cosh", "elu", "erf", "exp", "expm1"),
    *("floor", "gelu", "leaky_relu", "log", "log10", "log1p", "log2", "log_sigmoid", "reciprocal"),
    *("relu", "sigmoid", "sign", "silu", "sin", "sinh", "softplus", "sqrt", "square", "tan"),
    *("stop_gradient", "tanh"),
)
_ARGUMENTS = dict.fromkeys(_UNARY, 1) | {"maximum": 2, "minimum": 2, "power": 2, "clip": 3}
_ALIASES = {"max": "maximum", "min": "minimum", "pow": "power", "ln": "log"}
_CONSTANTS = {"pi": math.pi, "e": math.e}


def evaluate(
    text: str, values: Mapping[str, float], missing: Callable[[], float] | None = None
) -> Tensor:
    """The graph of an expression, whose variables are named leaves with the given values.

    Numbers, variables, `+ - * / % **` (or `^`) and minigrad's functions of numbers are allowed.
    Anything else raises a ValueError. `missing` is called for each variable that has no value.

    >>> evaluate("relu(w*x + 1)^2", {"w": 0.5, "x": 2}).item()
    4.0
    """
    if len(text) > LONGEST:
        raise ValueError(f"An expression has at most {LONGEST} characters, but got {len(text)}.")
    source = text.strip().replace("^", "**")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise ValueError(
            f"Cannot read {text!r:.80} as arithmetic: {getattr(error, 'msg', 'it is too deep')}. "
            'Write it like "tanh(w*x + b)", with a * in every product.'
        ) from None
    leaves = {  # Python reads names in this normal form
        unicodedata.normalize("NFKC", name): Tensor(float(value), requires_grad=True, name=name)
        for name, value in values.items()
    }
    unused = set(leaves)

    def build(node: ast.AST, depth: int) -> Operand:
        if depth > DEEPEST:
            raise ValueError(f"An expression nests at most {DEEPEST} operations deep.")
        match node:
            case ast.Constant(int() | float() as number) if not isinstance(number, bool):
                return float(str(number))  # by way of text, a huge integer is infinity
            case ast.Name(name) if name in leaves or name in _CONSTANTS:
                unused.discard(name)
                return leaves[name] if name in leaves else _CONSTANTS[name]
            case ast.Name(name) if missing:
                return leaves.setdefault(name, Tensor(missing(), requires_grad=True, name=name))
            case ast.Name(name):
                raise ValueError(f"{name} has no value. Give it one, as in {name}=0.5.")
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                function, arguments = _OPERATORS[type(op)], [left, right]
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                function, arguments = _OPERATORS[type(op)], [operand]
            case ast.Call(ast.Name(name), arguments, []):
                function = _function(name, len(arguments))
            case _:
                raise ValueError(
                    f"{ast.get_source_segment(source, node)!r:.80} is not allowed. An expression "
                    "has only numbers, variables, + - * / % ** and functions such as tanh(x)."
                )
        result = function(*[build(x, depth + 1) for x in arguments])
        return result if isinstance(result, Tensor) else float(result)

    with np.errstate(all="ignore"):  # the explanation says where a NaN arose
        result = build(tree, 0)
    if not isinstance(result, Tensor):
        raise ValueError('There is no variable to differentiate by. Try "x**2" with x=3.')
    if unused:
        raise ValueError(f"The expression does not use {', '.join(sorted(unused))}. Is it a typo?")
    return result


def _function(name: str, count: int) -> Callable[..., Tensor]:
    known = _ALIASES.get(name, name)
    if known not in _ARGUMENTS:
        close = difflib.get_close_matches(name, _ARGUMENTS, 1)
        hint = f"Did you mean {close[0]}?" if close else f"There are: {', '.join(_ARGUMENTS)}."
        raise ValueError(f"There is no function {name!r:.40}. {hint}")
    if count != _ARGUMENTS[known]:
        raise ValueError(f"{name} takes {_ARGUMENTS[known]} argument(s), but got {count}.")
    function: Callable[..., Tensor] = getattr(ops, known)
    return function
