"""What was not selected adds nothing to a gradient, even if its slope is infinite or NaN.

In `where(x > 0, log(x), 0)` at x = 0, `where` sends 0 to `log`, whose rule gives 0 / 0: NaN.
That 0 means "not selected", so the right gradient is 0. In `sqrt(x) ** 2` at x = 0, `sqrt` gets a
0 too, but one that was computed. There 0 would be wrong, and the NaN must stay.

To tell the two apart, a probe goes back through the graph with NaN in place of a gradient.
Arithmetic passes a NaN on, even when it multiplies by 0. A selection (`where`, `max`, an index)
does not. So the probe arrives at just those elements that were selected.

All this runs only after a plain backward pass has given a gradient that is not finite.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import minigrad as mg
from minigrad import engine

from .modes import no_grad
from .sparse import Piece
from .tensor import Tensor

if TYPE_CHECKING:
    from .backward import Gradients, Send


def reaches_leaves(grads: Gradients) -> bool:
    """Whether a leaf's gradient is not finite. In a nested `grad`, identity nodes are leaves."""
    ends = {None, mg.ops.identity}
    return not mg.ops.all_finite([grads[x] for x in grads if x.op in ends])


def selected_only(order: list[Tensor], seed: Any) -> Send:
    """A chain rule for this graph that drops the NaNs and infinities of unselected elements."""
    with no_grad():  # a 0 in the seed does not select its element either
        probes = engine.backward.walk(order, _probe(seed != 0, seed.dtype), _send_probe)

    def send(node: Tensor, i: int, g: Any, out: Any, inputs: Sequence[Any]) -> Any:
        op, selected = node.op, mg.ops.isnan(probes[node])
        assert op is not None
        if op.elementwise and (rule := op.rules[i]):
            part = _finite(rule(g, out, *inputs, **node.params), 0, unless=selected)
            return engine.backward.fitted(part, inputs[i])
        part = engine.backward.chain_rule(node, i, g, out, inputs)
        if part is None or type(part) is Piece or op.variadic:  # these only move gradients about
            return part
        # A product mixes elements, so an unselected NaN among its inputs spreads. Leave it out.
        used = [_is_used(node, k, probes[node], out, inputs) for k in range(len(inputs))]
        clean = [_finite(x, 1, unless=use) for x, use in zip(inputs, used, strict=True)]
        again = engine.backward.chain_rule(node, i, g, _finite(out, 1, unless=selected), clean)
        return mg.ops.where(mg.ops.isfinite(part), part, _finite(again, 0, unless=used[i]))

    return send


def _send_probe(node: Tensor, i: int, probe: Any, out: Any, inputs: Sequence[Any]) -> Any:
    """The chain rule for the probe, which must not pick up NaNs from the values that it meets."""
    op, selected = node.op, mg.ops.isnan(probe)
    assert op is not None
    if op.elementwise and (rule := op.rules[i]):
        passed = mg.ops.isnan(rule(probe, out, *inputs, **node.params))
        return engine.backward.fitted(_probe(selected & passed, probe.dtype), inputs[i])
    if not op.variadic:
        out, inputs = _finite(out, 1), [_finite(x, 1) for x in inputs]
    part = engine.backward.chain_rule(node, i, probe, out, inputs)
    if part is None or type(part) is Piece or op.variadic:
        return part
    return _probe(mg.ops.isnan(part) & mg.ops.any(selected), part.dtype)


def _is_used(node: Tensor, i: int, probe: Any, out: Any, inputs: Sequence[Any]) -> Any:
    """Which elements of one input have a part in the selected elements of the result."""
    with no_grad():
        part = _send_probe(node, i, probe, out, inputs) if _holds_floats(inputs[i]) else None
        return True if part is None else mg.ops.isnan(part)


def _probe(selected: Any, dtype: np.dtype[Any]) -> Any:
    return mg.ops.where(selected, dtype.type("nan"), dtype.type(0))


def _holds_floats(x: Any) -> bool:
    return hasattr(x, "dtype") and x.dtype.kind == "f"


def _finite(x: Any, stand_in: int, unless: Any = False) -> Any:
    """`x` with `stand_in` in place of each NaN or infinity, except where `unless` is true."""
    return mg.ops.where(mg.ops.isfinite(x) | unless, x, stand_in) if _holds_floats(x) else x
