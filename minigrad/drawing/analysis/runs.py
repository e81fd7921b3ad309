"""Sorting the nodes of a graph into time steps, by the scopes that they were made in."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from minigrad.engine import Frame, Tensor

from .links import is_weight, op_name, reverses, sources


@dataclass(eq=False)
class Recurrence:
    """One run of a recurrent layer. Its lists have an entry a step, in the order of the input."""

    name: str
    kind: str | None
    times: list[int]  # as given to `scope`
    steps: list[list[Tensor]]
    stride: int  # 1, or -1 if it reads the input backwards
    states: dict[str, list[Tensor | None]] = field(default_factory=dict)
    cuts: list[bool] = field(default_factory=list)  # no gradient can come from the next step

    @property
    def first(self) -> int:
        return 0 if self.stride > 0 else len(self.steps) - 1

    @property
    def last(self) -> int:
        return len(self.steps) - 1 - self.first


def numbering_shift(times: list[int]) -> int:
    """What to add to a loop's times: pictures count from 1, whether or not the loop did."""
    return 0 if times[0] == 1 else 1


def find_runs(order: list[Tensor]) -> list[Recurrence]:
    """The nodes of each scope that has time steps. A step that comes again starts another run."""
    timed = {node: found for node in order if node.op and (found := list(_timed(node.scope)))}
    times: dict[tuple[Frame, ...], set[int | None]] = defaultdict(set)
    for found in timed.values():
        for path, frame in found:
            times[path].add(frame.t)

    runs: list[tuple[Frame, dict[int, list[Tensor]]]] = []
    current: dict[tuple[Frame, ...], tuple[Frame, dict[int, list[Tensor]]]] = {}
    for node, found in timed.items():
        path, frame = next((f for f in reversed(found) if len(times[f[0]]) > 1), found[0])
        latest, steps = current.get(path, (frame, {}))
        t = int(frame.t or 0)
        if frame.kind and len(times[path]) == 1 and steps:  # a layer called one step at a time
            t = next(reversed(steps)) + (frame is not latest)
        # Two layers may have one name, so a step that has made its states is over.
        over = (
            frame.kind and frame is not latest and any(n.role == "state" for n in steps.get(t, ()))
        )
        if not steps or over or (t in steps and t != next(reversed(steps))):
            runs.append((frame, steps := {}))
        steps.setdefault(t, []).append(node)
        current[path] = frame, steps
    found_runs = [
        Recurrence(
            str(frame.name),
            frame.kind,
            sorted(steps),
            [steps[t] for t in sorted(steps)],
            -1 if next(iter(steps)) > next(reversed(steps)) else 1,
        )
        for frame, steps in runs
    ]
    _align(found_runs, order)
    return found_runs


def _align(loops: list[Recurrence], order: list[Tensor]) -> None:
    """Turn round each loop that reads a reversed sequence, as a `go_backwards` layer gives, so that
    a step has the same place in every layer."""
    if len(loops) < 2 or all(loop.stride > 0 for loop in loops):
        return
    home = {node: loop for loop in loops for nodes in loop.steps for node in nodes}
    flipped: dict[Tensor, bool] = {}  # of each sequence that a loop's outputs make
    turned: set[Recurrence] = set()
    for node in order:
        inputs = sources(node)
        if loop := home.get(node):
            reads = node.role == "input" and inputs and flipped.get(inputs[0])
            if reads and loop not in turned and inputs[0].shape[1] == len(loop.steps):
                loop.steps.reverse()
                loop.stride *= -1
                turned.add(loop)
        elif op_name(node) == "stack" and inputs and (loop := home.get(inputs[0])):
            flipped[node] = inputs[0] in set(loop.steps[-1]) and len(inputs) > 1
        elif any(x in flipped for x in inputs):
            found = {flipped.get(x) for x in inputs if not is_weight(x)}
            if len(found) == 1:
                flipped[node] = found.pop() != reverses(node, axis=1)


def _timed(scope: tuple[Frame, ...]) -> Iterator[tuple[tuple[Frame, ...], Frame]]:
    """Each frame that has a time step, with the path of scopes that leads to it."""
    for depth, frame in enumerate(scope, 1):
        if frame.t is not None:
            yield tuple(outer._replace(t=None) for outer in scope[:depth]), frame
