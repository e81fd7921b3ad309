"""The arithmetic of one neuron, forward and back, in lines that can be checked by hand."""

from __future__ import annotations

from collections.abc import Sequence

from minigrad.drawing.analysis.neurons import Group
from minigrad.drawing.analysis.text import subscript, superscript
from minigrad.drawing.analysis.working import added, factor, working

from .diagram import weight_name, written

MOST_TERMS = 5


class Names:
    """x, h and y for neurons, and w for weights. Later layers get primes, or else their number."""

    def __init__(self, groups: list[Group], course: bool) -> None:
        hidden, dense = groups[1:-1], [group for group in groups if group.kernel is not None]
        self.letters = {groups[0]: "x", groups[-1]: "y"} | _marked("a" if course else "h", hidden)
        self.weights = _marked("w", dense)

    def neuron(self, group: Group, i: int) -> str:
        return self.letters[group] + (subscript(i + 1) if group.size > 1 else "")

    def weight(self, group: Group, row: int, j: int) -> str:
        return weight_name(row, j, self.weights[group])


def _marked(letter: str, groups: list[Group]) -> dict[Group, str]:
    if len(groups) <= 3:
        return {group: letter + mark for group, mark in zip(groups, ("", "′", "″"), strict=False)}
    return {group: f"{letter}⁽{superscript(n)}⁾" for n, group in enumerate(groups, 1)}


def weighted_sum(
    pairs: Sequence[tuple[float, float]],
    result: float,
    extra: float | None = None,
    times: float = 1,
) -> str:
    """`times` × (Σ a × b + `extra`) in numbers, and its result. A long sum is given as a whole."""
    if len(pairs) > MOST_TERMS:
        pairs, loose = [], [sum(float(a) * float(b) for a, b in pairs)]
    else:
        loose = []
    loose += [] if extra is None else [extra]
    end = 1 + 2 * len(pairs)

    def by_hand(x: list[float]) -> float:
        return x[0] * (sum(x[i] * x[i + 1] for i in range(1, end, 2)) + sum(x[end:]))

    operands = [times, *(x for pair in pairs for x in pair), *loose]
    texts, equals, answer = working(by_hand, operands, result, 4, 4, written)
    terms = [f"{texts[i]} × {factor(texts[i + 1])}" for i in range(1, end, 2)]
    line = added([*terms, *texts[end:]])
    line = line if times == 1 else f"{texts[0]} × ({line})"
    return answer if line == answer else f"{line} {equals} {answer}"


def forward(names: Names, group: Group, j: int) -> str:
    """How neuron `j` gets its sum and its output."""
    rows = [row for row in range(len(group.reads)) if group.weight(row, j) is not None]
    inputs = [names.neuron(*group.reads[row]) for row in rows]
    if group.kernel is None:
        symbols = " + ".join(inputs)
        texts, equals, z = working(sum, group.inputs[rows].tolist(), group.z[j], 4, 4, written)
        numbers = f"{added(texts)} {equals} {z}"
    else:
        terms = [f"{names.weight(group, row, j)} {inputs[row]}" for row in rows]
        terms = terms if len(terms) <= 3 else [terms[0], "…", terms[-1]]
        symbols = " + ".join(terms if group.bias is None else [*terms, "b"])
        pairs = list(zip(group.kernel[:, j], group.inputs, strict=True))
        numbers = weighted_sum(pairs, group.z[j], None if group.bias is None else group.bias[j])
    output = f"{group.activation}(z)" if group.activation else "z"
    name, a = names.neuron(group, j), written(group.a[j])
    return f"z = {symbols} = {numbers}, so {name} = {output} = {a}."


def backward(names: Names, groups: list[Group], group: Group, i: int) -> str:
    """How neuron `i` gets its error signal, from those of the neurons that it feeds."""
    assert group.delta is not None
    pairs = [
        (weight, later.delta[j])
        for later in groups
        for row, source in enumerate(later.reads)
        if source == (group, i) and later.delta is not None
        for j in range(later.size)
        if (weight := later.weight(row, j)) is not None
    ]
    name = names.neuron(group, i)
    if not pairs and group.activation and group.slope is not None and group.error is not None:
        numbers = weighted_sum([(group.error[i], group.slope[i])], group.delta[i])
        return f"The error signal of {name} is δ = −∂L/∂{name} × slope = {numbers}."
    if not pairs or group.slope is None:
        return f"The error signal of {name} is δ = −∂L/∂z = {written(group.delta[i])}."
    rule = f"slope of {group.activation} × Σ w δ" if group.activation else "Σ w δ"
    numbers = weighted_sum(pairs, group.delta[i], times=group.slope[i])
    return f"{name} collects from the neurons that it feeds: δ = {rule} = {numbers}."


def gradients(names: Names, group: Group, j: int) -> str:
    """The gradients of the weights into neuron `j`, with the first of them worked out."""
    assert group.delta is not None and group.kernel_gradient is not None
    pair, result = (-group.delta[j], group.inputs[0]), group.kernel_gradient[0, j]
    rest = result - pair[0] * pair[1] if group.shares_weights else None
    rule = "−δ × its input" + (" + what its other uses add" if group.shares_weights else "")
    example = f"∇{names.weight(group, 0, j)} = {weighted_sum([pair], result, rest)}"
    bias = "" if group.bias is None else " The bias has the input 1."
    return f"Each weight into {names.neuron(group, j)} gets {rule}, as in {example}.{bias}"
