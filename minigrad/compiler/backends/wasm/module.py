"""Write a WebAssembly module: the kernels, and for each program a function that calls them.

That function returns 0, or else the number of the check that failed, counting from 1.
"""

from __future__ import annotations

from collections.abc import Sequence

from minigrad.compiler.kernels.routines import Part, Phase
from minigrad.compiler.kernels.views import Plan, RowRoutine

from ..llvm import codegen, machine
from ..llvm.builder import Builder, Vector
from ..llvm.patterns import Pattern, kernels
from .layout import Layout

BROWSER = machine.Machine("wasm32-unknown-unknown", "generic", "+simd128")
TARGET = BROWSER.target(threads=1)._replace(missing=frozenset(), pads_state=False)


class Module:
    """Programs that share their kernels. Their tables go into the image of `layout`."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.kernels: dict[Pattern | RowRoutine, int] = {}
        self.code: dict[int, tuple[Pattern | RowRoutine, Sequence[int]]] = {}  # for each part
        self.functions: list[str] = []
        self.checks: list[list[str]] = []  # the reasons for which each one may fail

    def add(self, plan: Plan[Phase]) -> str:
        """Write the function that runs a plan, and return its name."""
        name, b = f"run{len(self.functions)}", Builder(set())
        self.code |= {id(part): (pattern, numbers) for part, pattern, numbers in kernels(plan)}
        self.calls(b, [part for phase in plan.work for part in phase.lists[0]], "0")
        head = f'define i32 @{name}() nounwind "wasm-export-name"="{name}" {{'
        self.functions.append("\n".join([head, *b.lines, "  ret i32 0", "}\n"]))
        return name

    def calls(self, b: Builder, parts: Sequence[Part], turn: str) -> None:
        for part in parts:
            if part.body and part.call.loop:

                def body(t: str, carried: list[Vector], inner: Part = part) -> list[Vector]:
                    self.calls(b, inner.body, t)
                    return carried

                b.repeat(part.call.loop.length, [], body)
                continue
            pattern, numbers = self.code[id(part)]
            kernel = self.kernels.setdefault(pattern, len(self.kernels))
            table = f"inttoptr (i32 {self.layout.operands(part, numbers)} to ptr)"
            status = b.assign(f"call i32 @k{kernel}(ptr {table}, i64 {turn})")
            reasons = sorted({step.detail for step in part.routine.code if step.op == "check"})
            if isinstance(pattern, RowRoutine) and pattern.op == "nonzero":
                reasons = ["branch"]  # the mask picks another number of elements
            if reasons:
                self.checks += [] if reasons in self.checks else [reasons]
                self.leave_if(b, status, 1 + self.checks.index(reasons))

    def leave_if(self, b: Builder, status: str, result: int) -> None:
        failed, b.block = b.assign(f"icmp ne i32 {status}, 0"), f"held{next(b.numbers)}"
        b.lines += [f"  br i1 {failed}, label %{b.block}.not, label %{b.block}"]
        b.lines += [f"{b.block}.not:", f"  ret i32 {result}", f"{b.block}:"]

    def compiled(self) -> bytes:
        """It needs no linker: the page supplies the memory, the stack and C's mathematics."""
        text = "\n".join([*self.functions, codegen.module(self.kernels)])
        return machine.object_file(text, BROWSER)
