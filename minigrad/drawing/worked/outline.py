"""Which values of a graph get a line of their own, and under which letter.

Like a textbook, it writes each neuron's sum z and output h, and not each product and addition.
The choice follows the graph's shape. A tensor's own name is only used as its label.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

from minigrad import ops
from minigrad.engine import Tensor

from ..analysis.text import printable
from .entries import PRODUCTS, builtin_name, only_moves
from .terms import ARITHMETIC
from .worksheet import Name

DEEPEST = 6  # ops inside one another on one line
_LETTERS = {"kernel": "W", "recurrent_kernel": "U", "bias": "b"}


def is_function(x: Tensor) -> bool:
    """Whether `x` was made by a function such as tanh or max, and not by plain arithmetic."""
    plain = x.op in ARITHMETIC or builtin_name(x.op) in (*PRODUCTS, "sum", "mean", "where")
    return x.op is not None and not plain and not only_moves(x.op)


class Outline:
    """The plan of a worked solution, for a graph's nodes in the order they were made.

    `names` has the leaves and the values that are written down. `gradients` has those of them
    whose gradient is written too, and `signals` those for which it is the error signal δ.
    """

    def __init__(
        self,
        order: list[Tensor],
        every_op: bool = False,
        rename: Callable[[Tensor, str], str] | None = None,
    ) -> None:
        self.root = order[-1]
        self.computed = [x for x in order if x.op and not only_moves(x.op)]
        self._link(order)
        on_numbers = all(x.ndim == 0 for x in order)
        unnamed = not any(x.name for x in self.computed if x is not self.root)
        written = self._choose(every_op or (on_numbers and unnamed))

        letters = {x: self._leaf_letter(x, user) for x, user in self.leaves.items()}
        letters |= {x: "v" if on_numbers else self._letter(x) for x in written}
        letters |= {x: self._label(x) for x in (*self.leaves, *written) if x.name}
        letters[self.root] = "L" if self.root.scope or not self.root.name else letters[self.root]
        letters = {x: rename(x, letter) if rename else letter for x, letter in letters.items()}
        self.names = _numbered({x: letter for x, letter in letters.items() if letter}, on_numbers)

        self.gradients: set[Tensor] = set()
        for x in written:
            if x is not self.root and (on_numbers or not self._is_passed_over(x)):
                self.gradients.add(x)
        dense = not any(_time(x) or builtin_name(x.op) == "contract" for x in order)
        self.signals = self.gradients & self.sums if dense else set()

    def layer_of(self, signal: Tensor) -> int | None:
        """The number that tells this node's δ from the others, if there are others."""
        number = sum(x.serial <= signal.serial for x in self.signals)
        return number if len(self.signals) > 1 else None

    def _link(self, order: list[Tensor]) -> None:
        """Find each node's `sources` and `users`, looking through ops that only move entries."""
        self.sources: dict[Tensor, list[Tensor]] = {}
        self.users: dict[Tensor, list[Tensor]] = defaultdict(list)
        self.leaves: dict[Tensor, Tensor] = {}  # each with its first user
        for node in order:
            self.sources[node] = []
            for x in node.inputs:
                if isinstance(x, Tensor):
                    self.sources[node] += self.sources[x] if only_moves(x.op) else [x]
                    if x.op is None:
                        self.leaves.setdefault(x, node)
            self.sources[node] = list(dict.fromkeys(self.sources[node]))
        for node in self.computed:
            for x in node.inputs:
                if isinstance(x, Tensor):
                    for source in self.sources[x] if only_moves(x.op) else [x]:
                        self.users[source].append(node)

    def _choose(self, every_op: bool) -> list[Tensor]:
        written, depth = [], Counter[Tensor]()
        self.sums: set[Tensor] = set()  # weighted sums
        self.feeds_sum: set[Tensor] = set()
        for x in self.computed:
            inside = [source for source in self.sources[x] if depth[source]]
            depth[x] = 1 + max((depth[source] for source in inside), default=0)
            parts = self.sources[x] if x.op is ops.add else inside if x.op is ops.subtract else []
            goes_on = self.sums.intersection(parts)
            if builtin_name(x.op) in PRODUCTS or goes_on:
                self.sums.add(x)
            if every_op or depth[x] >= DEEPEST or self._deserves_a_line(x):
                written.append(x)
                depth[x] = 0
        for x in reversed(self.computed):
            if any(user in self.sums or user in self.feeds_sum for user in self.users[x]):
                self.feeds_sum.add(x)
        return list(dict.fromkeys([*written, self.root]))

    def _deserves_a_line(self, x: Tensor) -> bool:
        if x.role == "losses":  # a loss's mean over the outputs, for each example
            return x.size > 1
        users = self.users[x]
        feeds_function = any(map(is_function, users)) and x.op is not ops.where  # not mere padding
        if x.name or len(users) > 1 or is_function(x) or feeds_function:
            return True
        ends_a_sum = x in self.sums and any(user.op is not ops.add for user in users)
        return ends_a_sum or self._is_error(x) or self._is_output(x)

    def _is_error(self, x: Tensor) -> bool:
        squared = any(user.op in (ops.square, ops.power) for user in self.users[x])
        return x.op is ops.subtract and squared

    def _is_output(self, x: Tensor) -> bool:
        return bool(x.scope) and any(user.scope != x.scope for user in self.users[x])

    def _is_passed_over(self, x: Tensor) -> bool:
        """Whether the gradient at `x` is only a factor in the next line, as in δ = e · y′."""
        if len(self.users[x]) > 1 or x.role == "state":
            return False
        after_a_line = all(s in self.gradients or s.op is None for s in self.sources[x])
        return self._is_error(x) or x.role == "losses" or (is_function(x) and after_a_line)

    def _letter(self, x: Tensor) -> str:
        if self._is_error(x):
            return "e"
        if builtin_name(x.op) in ("max", "mean") and self._is_output(x):
            return "p"
        if x in self.sums and any(is_function(u) or u.op is ops.where for u in self.users[x]):
            return "z"
        activation = is_function(x) and all(
            source in self.sums and source.scope == x.scope for source in self.sources[x]
        )
        if activation or self._is_output(x) or (x in self.sums and not x.scope):
            return "h" if x in self.feeds_sum else "y"
        return "s" if x in self.sums else "v"

    def _leaf_letter(self, x: Tensor, user: Tensor) -> str:
        """The letter of a leaf without a name, or "" for one that is written as plain numbers."""
        if x.requires_grad:
            return "w"
        starts_at_zero = _time(user) and not x._value.any()
        if x.ndim == 0 or x.dtype.kind != "f" or starts_at_zero:
            return ""
        return "x" if user in self.sums else "k" if user in self.feeds_sum else "t"

    def _label(self, x: Tensor) -> str:
        return "l" if x.role == "losses" else _LETTERS.get(str(x.name), printable(x.name))


def _time(x: Tensor) -> int | None:
    """The time step in which `x` was made, from 1. A weight has none."""
    if x.op is None and x.requires_grad:
        return None
    return next((frame.t + 1 for frame in reversed(x.scope) if frame.t is not None), None)


def _numbered(letters: dict[Tensor, str], on_numbers: bool) -> dict[Tensor, Name]:
    """Names from letters. Where a letter is used twice at one time, its uses are numbered."""
    times = {x: _time(x) for x in letters}
    if min(filter(None, times.values()), default=1) == 2:  # a loop that counts from 1 itself
        times = {x: t and t - 1 for x, t in times.items()}
    counts = Counter((letter, times[x]) for x, letter in letters.items())
    repeated = {(letter, t is None) for (letter, t), count in counts.items() if count > 1}
    seen: Counter[Any] = Counter()
    names: dict[Tensor, Name] = {}
    taken: set[str] = set()
    for x in sorted(letters, key=lambda x: not x.name):  # a user's own name is kept first
        name = Name(letter := letters[x], t=times[x])
        as_in_pictures = on_numbers and not x.name and letter == "v"  # v1, v2 and so on
        numbered = as_in_pictures or (letter, name.t is None) in repeated
        while numbered or name.key in taken:
            seen[letter, name.t] += 1
            n, numbered = seen[letter, name.t], False
            name = name._replace(stem=f"v{n}") if as_in_pictures else name._replace(layer=n)
        names[x] = name
        taken.add(name.key)
    return names
