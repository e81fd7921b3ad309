"""The memory of a bundle, in which all programs share each Variable.

From address 0 it holds the stack, the space in which the programs take turns to work, and each
program's arguments and results. The *image* comes last. It is all that does not start as zeros:
the Variables, the constants, and the tables of the kernels' operands.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from minigrad.compiler.kernels.memory import LINE, MARGIN
from minigrad.compiler.kernels.routines import Part, Phase
from minigrad.compiler.kernels.views import Buffer, Plan, View
from minigrad.engine import Array, Tensor

STACK = 2**16  # bytes
MOST_BYTES = 2**31  # beyond this, WebAssembly's addresses are negative numbers to JavaScript


class Layout:
    """Gives addresses to the buffers of some plans, each of which comes with its Variables."""

    def __init__(
        self, plans: Sequence[tuple[Plan[Phase], list[Tensor]]], others: Iterable[Tensor]
    ) -> None:
        self.addresses: dict[Buffer, int] = {}
        self.start = STACK  # of the image
        for plan, _ in plans:
            working = {x for x in _buffers(plan) if not x.lasting}
            lowest = min([x.start for x in working], default=plan.arena_bytes)
            self.addresses |= {x: STACK + x.start - lowest for x in working}
            self.start = max(self.start, STACK + plan.arena_bytes - lowest)
        for plan, _ in plans:
            for x in (*plan.arguments, *plan.results):
                self.addresses[x.buffer] = self.start
                self.start += x.buffer.nbytes + -x.buffer.nbytes % LINE

        self.image = bytearray()
        variables = dict.fromkeys([*[x for _, state in plans for x in state], *others])
        self.variables = {x: self.add(x._value) for x in variables}
        self.state_bytes = len(self.image)
        self.constants: dict[bytes, int] = {}
        for plan, state in plans:
            for view, variable in zip(plan.state, state, strict=True):
                self.addresses[view.buffer] = self.variables[variable]
            for buffer in _buffers(plan):
                if buffer.constant is not None:
                    self.addresses[buffer] = self.constant(buffer.constant)

    @property
    def size(self) -> int:
        return self.start + len(self.image) + MARGIN

    def add(self, array: Array) -> int:
        """Append an array to the image, where a vector may begin, and return its address."""
        self.image += bytes(-len(self.image) % 16)
        address = self.start + len(self.image)
        self.image += array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()
        return address

    def constant(self, array: Array) -> int:
        """The address of an array that never changes. Equal ones are stored once."""
        if (key := array.tobytes()) not in self.constants:
            self.constants[key] = self.add(array)
        return self.constants[key]

    def address(self, x: View) -> int:
        return self.addresses[x.buffer] + x.offset * x.dtype.itemsize

    def operands(self, part: Part, numbers: Sequence[int]) -> int:
        """The address of the table that a kernel reads: its operands, and then these numbers."""
        places = [
            self.addresses[x.buffer] + offset - x.buffer.start
            for x, offset in zip(part.call.views, part.offsets, strict=True)
        ]
        return self.constant(np.array([*places, *numbers], np.int64))


def _buffers(plan: Plan[Phase]) -> dict[Buffer, None]:
    return {x.buffer: None for phase in plan.work for call in phase.calls for x in call.views}
