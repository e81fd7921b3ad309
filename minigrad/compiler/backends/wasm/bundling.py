"""Trace several functions, and pack their programs and Variables as data for a web page."""

from __future__ import annotations

import base64
import gzip
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from minigrad.compiler import pipeline
from minigrad.compiler.jit import Compiled
from minigrad.compiler.kernels.routines import Phase, all_parts
from minigrad.compiler.kernels.views import Plan, View
from minigrad.compiler.results import as_tensors
from minigrad.compiler.target import Target
from minigrad.compiler.trace import Trace, TraceError
from minigrad.engine import Tensor

from .flushing import flushed
from .layout import MOST_BYTES, STACK, Layout


class Function(NamedTuple):
    """A function to bundle.

    Args:
        function: Anything that `jit` can compile.
        arguments: An example of each. Their shapes and types are fixed by these, and so is the
            way that each `if` goes.
        trusted: Whether it holds only minigrad's own code, which need not be observed.
    """

    function: Callable[..., Any]
    arguments: Sequence[Any] = ()
    trusted: bool = False


def bundle(
    functions: Mapping[str, Function], variables: Mapping[str, Tensor] | None = None
) -> dict[str, Any]:
    """The functions as data for `load` in machine.js, ready for `json.dumps`.

    In the page they share one copy of every Variable, which starts with the value that it has now.
    JavaScript can read and write those in `variables`, by these names. No Variable changes here.
    """
    try:
        from .module import TARGET, Module
    except (ImportError, OSError) as error:
        raise ImportError(
            f"Making WebAssembly needs a working llvmlite: pip install llvmlite. ({error})",
            name="llvmlite",
        ) from error

    variables = variables or {}
    for name, x in variables.items():
        if not isinstance(x, Tensor) or x.op is not None:
            raise TypeError(f"{name!r} is no Variable, so setting it in the page would do nothing.")
    traces, plans = [], []
    for name, (function, arguments, trusted) in functions.items():
        try:
            traces.append(Compiled(function, trusted=trusted).traced(*arguments))
            plans.append(_planned(traces[-1], TARGET))
        except TraceError as error:
            raise TraceError(f"{name!r} cannot run in a web page. {error}") from error
    layout = Layout([(p, x.state) for p, x in zip(plans, traces, strict=True)], variables.values())
    module = Module(layout)
    programs = {
        name: {
            "entry": module.add(plan),
            "inputs": [_described(x, layout.address(x)) for x in plan.arguments],
            "outputs": [_described(x, layout.address(x)) for x in plan.results],
            "form": _form(traced),
        }
        for name, traced, plan in zip(functions, traces, plans, strict=True)
    }
    if layout.size > MOST_BYTES:
        raise ValueError(
            f"These programs need {layout.size / 2**30:.1f} GB of memory, and a web page has "
            f"{MOST_BYTES // 2**30} GB. Use a smaller batch or a smaller model."
        )
    return {
        "code": packed(module.compiled()),
        "image": packed(layout.image),
        "memory": {
            "stack": STACK,
            "image": layout.start,
            "stateBytes": layout.state_bytes,
            "size": layout.size,
        },
        "checks": module.checks,
        "programs": programs,
        "variables": {name: _described(x, layout.variables[x]) for name, x in variables.items()},
    }


def packed(data: bytes | bytearray) -> str:
    """Bytes as short text, for `unpacked` in machine.js."""
    return base64.b64encode(gzip.compress(data, 6, mtime=0)).decode()


def _planned(traced: Trace, target: Target) -> Plan[Phase]:
    """The plan of a trace, if that needs nothing from Python as it runs."""
    for step in traced.program.steps:
        if step.op and not step.op.is_builtin:
            raise TraceError(
                f"It uses the primitive {step.op.name!r}, whose function is Python. Write that "
                "with minigrad's ops."
            )
    if any(had or traced.grads_written.get(x) for x, had in traced.grads_read.items()):
        raise TraceError(
            "It uses a `.grad` that an earlier call left. Set each to None before `backward`."
        )
    if traced.fixed:
        raise TraceError("It goes back through a graph from outside. Make that graph inside it.")
    plan: Plan[Phase] = pipeline.run(flushed(traced.program), target, "tile")
    for call in [part.call for part in all_parts(plan.work)]:
        if callable(call.function):
            arrays = ", ".join(f"{x.dtype} {x.shape}" for x in call.views)
            raise TraceError(f"Only NumPy can do the op {call.function.__name__!r} with {arrays}.")
    return plan


def _described(x: View | Tensor, address: int) -> dict[str, Any]:
    if x.dtype.char in "eg":
        raise TypeError(f"A web page has no arrays of {x.dtype}. Use float32 or float64.")
    return {"type": x.dtype.name, "shape": list(x.shape), "address": address}


def _form(traced: Trace) -> Any:
    """What the function returned, as a nest of `{kind: content}`. An output is a position."""

    def form(x: Any) -> dict[str, Any]:
        if isinstance(x, dict):
            return {"object": {str(key): form(item) for key, item in x.items()}}
        if isinstance(x, (list, tuple)):
            return {"array": list(map(form, x))}
        if isinstance(x, Tensor):
            return {"output": x.item()}
        if x is None or isinstance(x, (str, int)) or (isinstance(x, float) and np.isfinite(x)):
            return {"plain": x}
        raise TypeError(f"A function in a web page cannot return {x!r:.60}. Return a Tensor.")

    return form(as_tensors(traced.form, map(np.array, range(len(traced.program.results)))))
