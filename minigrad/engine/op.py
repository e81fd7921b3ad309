"""The forward pass: an op computes its result, and links it to its inputs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

from numpy import asarray, inf, ndarray

from . import conversion, dropping
from .aliases import NUMBER, Operand, Rule
from .modes import mode
from .tensor import Tensor, wrap


class Op:
    """One differentiable operation: a NumPy function, and a rule for each of its inputs.

    A rule, or vector-Jacobian product, is a function `(g, out, *inputs, **params)`. It turns `g`,
    the gradient at the output, into the gradient at one input. For `multiply`, the two rules are
    `lambda g, y, a, b: g * b` and `lambda g, y, a, b: g * a`.

    Rules are written with ops, and an op that is given no Tensor is just its NumPy function. So
    one rule serves the plain backward pass, on arrays, and higher derivatives, on Tensors.

    Args:
        name: What pictures and printed programs call it.
        forward: The function, from arrays to an array.
        rules: One for each input, or None for an input that gets no gradient. With no rules at
            all, the result is a constant, like that of `x > 0`.
        elementwise: Whether each element of the result depends only on the same one of the inputs.
        composite: Whether `forward` is written with ops, so that the compiler can look inside.
        variadic: Whether it takes any number of inputs, with one rule `(g, out, inputs, i)`.
    """

    builtin: ClassVar[dict[str, Op]] = {}  # minigrad's own ops by name; they have no side effects
    is_builtin = True

    def __init__(
        self,
        name: str,
        forward: Callable[..., Any],
        rules: tuple[Rule | None, ...] = (),
        elementwise: bool = False,
        composite: bool = False,
        variadic: bool = False,
    ) -> None:
        self.name, self.forward, self.rules = name, forward, rules
        self.elementwise, self.composite, self.variadic = elementwise, composite, variadic
        self.arity = inf if variadic else getattr(forward, "nin", len(rules) or 1)
        if self.is_builtin:
            Op.builtin[name] = self

    def __call__(self, *inputs: Operand, **params: Any) -> Tensor:
        if len(inputs) > self.arity:  # NumPy would write its result into the extra array
            raise TypeError(f"{self.name} takes {self.arity} input(s), but got {len(inputs)}.")
        values: list[Any] = []
        has_tensor = needs_grad = False
        for x in inputs:
            if isinstance(x, Tensor):
                has_tensor = True
                needs_grad = needs_grad or x.requires_grad
                values.append(x._value)
            elif isinstance(x, NUMBER):
                values.append(x)
            else:  # an array, a list or a symbolic tensor
                return conversion.call_converted(self, inputs, params)
        if not has_tensor:
            return self.forward(*values, **params)  # type: ignore[no-any-return]

        value = mode.tape.run(self, inputs, values, params)
        out = wrap(value if type(value) is ndarray else asarray(value))
        if needs_grad and self.rules and mode.grad and value.dtype.kind == "f":
            out.requires_grad = True
            out.op, out.inputs, out.saved, out.params = self, inputs, values, params
            if value.nbytes >= dropping.LARGE:
                dropping.drop_behind(out)
        return out

    def __repr__(self) -> str:
        return f"<op {self.name}>"

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Pickle and copy our own ops by name, as Python does with functions."""
        return (_named, (self.name,)) if self.is_builtin else super().__reduce_ex__(protocol)


def _named(name: str) -> Op:
    return Op.builtin[name]
