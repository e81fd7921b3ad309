"""Probabilities remember the logits that they were made from.

A probability that has rounded to 0 or 1 no longer says how wrong it is, and has no gradient. So a
cross-entropy goes back to the logits. They follow the probabilities through slices, reshapes and
the like, but are rearranged only if a loss asks for them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

import minigrad as mg
from minigrad.engine import Op, Operand, Tensor, mode
from minigrad.engine.variable import past

Kind = Literal["sigmoid", "softmax"]


class Logits:
    """The input of a sigmoid, or of a softmax over the last axis, computed when first needed."""

    __slots__ = ("_compute", "_grad", "_normalized", "_value", "kind")

    def __init__(self, kind: Kind, compute: Callable[[], Tensor]) -> None:
        self.kind, self._compute, self._grad = kind, compute, mode.grad
        self._value: Tensor | None = None
        self._normalized: Logits | None = None

    @classmethod
    def of(cls, kind: Kind, x: Tensor) -> Logits:
        """Logits that are `x` as it is now, even if it is a Variable that is assigned to later."""
        value = x._value
        return cls(kind, lambda: past(x, value))

    @property
    def value(self) -> Tensor:
        if self._value is None:
            with mode.setting(grad=self._grad):
                self._value = self._compute()
        return self._value

    def normalized(self) -> Logits:
        """A softmax's logits count only within their row. Log-probabilities can go anywhere."""
        if self.kind == "softmax" and self._normalized is None:
            with mode.setting(grad=self._grad):
                self._normalized = Logits("softmax", lambda: mg.ops.log_softmax(self.value))
        return self._normalized or self


def remembering(kind: Kind, x: Tensor, probabilities: Tensor) -> Tensor:
    """Note that `probabilities` are the sigmoid or softmax of `x`."""
    if isinstance(probabilities, Tensor):
        probabilities.logits = Logits.of(kind, x)
    return probabilities


class Rearrangement(Op):
    """An op that only picks or moves elements. It does the same to the logits behind them."""

    def __call__(self, *inputs: Operand, **params: Any) -> Tensor:
        out = Op.__call__(self, *inputs, **params)
        if type(out) is Tensor and getattr(inputs[0], "logits", None) and out.dtype.kind == "f":
            out.logits = self._logits(out, inputs, params)
        return out

    def _logits(self, out: Tensor, inputs: tuple[Any, ...], params: Any) -> Logits | None:
        first = inputs[0]
        # An index is an input too, and stays as it is.
        parts = [x for x in inputs if x.dtype.kind == "f"] if self.variadic else [first]
        found = [getattr(x, "logits", None) for x in parts]
        if not all(logits and logits.kind == first.logits.kind for logits in found):
            return None
        same_rows = self.elementwise or (self.name == "reshape" and _same_width(first, out))
        sources = [x.logits if same_rows else x.logits.normalized() for x in parts]
        indices = [Tensor(x) for x in inputs[len(parts) :]]
        return Logits(
            first.logits.kind,
            lambda: Op.__call__(self, *[x.value for x in sources], *indices, **params),
        )


def _same_width(a: Tensor, b: Tensor) -> bool:
    return a.shape[-1:] == b.shape[-1:]
