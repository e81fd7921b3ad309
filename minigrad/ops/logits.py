"""Probabilities remember the logits that they were made from.

A probability that has rounded to 0 or 1 no longer says how wrong it is, and has no gradient. So a
cross-entropy goes back to the logits. They follow the probabilities through slices, reshapes and
the like, but are rearranged only if a loss asks for them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

import minigrad as mg
from minigrad.engine import Op, Operand, Tensor, mode

Kind = Literal["sigmoid", "softmax"]
Form = Callable[[Tensor], Tensor]  # turns the input of a sigmoid or softmax into what a loss needs


class Logits:
    """The input of a sigmoid, or of a softmax over the last axis, computed when first needed."""

    __slots__ = ("_compute", "_forms", "_grad", "kind", "stands_alone")

    def __init__(self, kind: Kind, compute: Callable[[Form], Tensor], stands_alone: bool) -> None:
        self.kind, self._compute, self._grad = kind, compute, mode.grad
        self.stands_alone = stands_alone  # whether kind(value) is still the probabilities
        self._forms: dict[Form, Tensor] = {}

    @classmethod
    def of(cls, kind: Kind, x: Tensor) -> Logits:
        """Logits that are `x` as it is now, even if it is a Variable that is assigned to later."""
        if x.op is None:
            x = mg.ops.identity(x) if x.requires_grad else x.detach()
        return cls(kind, lambda form: form(x), True)

    @property
    def value(self) -> Tensor:
        """The logits; or log(p), if the rows of a softmax have been taken apart."""
        return self._as(_unchanged) if self.stands_alone else self.log_p

    @property
    def log_p(self) -> Tensor:
        """log(p) for each probability p."""
        return self._as(mg.ops.log_softmax if self.kind == "softmax" else mg.ops.log_sigmoid)

    @property
    def log_odds(self) -> Tensor:
        """log(p / (1 - p)) for each probability p: the number whose sigmoid is p."""
        return self._as(_softmax_log_odds if self.kind == "softmax" else _unchanged)

    def _as(self, form: Form) -> Tensor:
        """Apply `form` to the original logits, and then rearrange them like the probabilities."""
        if form not in self._forms:
            with mode.setting(grad=self._grad):
                self._forms[form] = self._compute(form)
        return self._forms[form]


def _unchanged(z: Tensor) -> Tensor:
    return z


def _softmax_log_odds(z: Tensor) -> Tensor:
    # Only a row's largest p can round to 1. Its 1 - p comes from the other logits instead.
    ops = mg.ops
    is_top = z.argmax(-1, keepdims=True) == np.arange(z.shape[-1])
    others = ops.where(is_top, -np.inf, z)
    log_p = ops.where(is_top, -1, ops.log_softmax(z))
    top = z - ops.logsumexp(others, -1, keepdims=True)
    return ops.where(is_top, top, log_p - ops.log1p(-ops.exp(log_p)))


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
        sources = [x.logits for x in parts]
        indices = [Tensor(x) for x in inputs[len(parts) :]]
        return Logits(
            first.logits.kind,
            lambda form: Op.__call__(self, *[x._as(form) for x in sources], *indices, **params),
            first.logits.kind == "sigmoid" or (same_rows and first.logits.stands_alone),
        )


def _same_width(a: Tensor, b: Tensor) -> bool:
    return a.shape[-1:] == b.shape[-1:]
