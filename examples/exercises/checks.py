"""The checks of the five exercises. They hold no answers: minigrad's own engine supplies those.

Each goes through the gradients in the order of the backward pass, and stops at the first wrong
one, since those after it would be wrong too.
"""

import operator
import sys
import traceback
from pathlib import Path

import numpy as np

import minigrad as mg
from minigrad import layers


class Wrong(AssertionError):
    """The first thing that is wrong, in words."""


def run(check, *work):
    """Run a check, print how it went, and end with an error code if the work is not right yet."""
    try:
        for name in check(*work):
            print(f"right: {name}")
    except NotImplementedError as hint:
        place = traceback.extract_tb(hint.__traceback__)[-1]
        print(f"Still to write: {place.name}, in {Path(place.filename).name}, line {place.lineno}.")
        print(f"Hint: {hint}")
        sys.exit(1)
    except Wrong as fault:
        print(fault)
        sys.exit(1)
    print("All is right.")


def compare(name, yours, right, hint, slips=None):
    """Return `name` if `yours` is right. `slips` maps known mistakes to what they would give."""
    right = np.asarray(right)
    if yours is None:
        raise Wrong(f"Still to write: {name}.\nHint: {hint}")
    yours = np.asarray(yours, float)
    if yours.shape != right.shape:
        raise Wrong(
            f"First wrong: {name} has shape {yours.shape}, not {right.shape}.\nHint: {hint}"
        )

    def differs(other):
        return ~np.isclose(yours, other, rtol=1e-5, atol=1e-8)

    if not differs(right).any():
        return name
    slips = {"The sign is wrong.": -right} | (slips or {})
    if right.ndim == 2 and right.shape[0] == right.shape[1]:
        slips["It is the transpose of the right matrix."] = right.T
    place = tuple(np.argwhere(differs(right))[0].tolist())
    factor = yours[place] / right[place] if right[place] else 0
    if right.size > 1 and factor:
        slips[f"Every element is {factor:.4g} times what it should be."] = factor * right
    known = [slip for slip, result in slips.items() if not differs(result).any()]
    raise Wrong(
        f"First wrong: {name}{f' at {list(place)}' if place else ''} is {yours[place]:.6g}, but "
        f"should be {right[place]:.6g}.\nHint: {known[0] if known else hint}"
    )


def randoms(*shapes):
    rng = np.random.default_rng(0)
    return [rng.uniform(0.2, 0.9, shape) * rng.choice([-1, 1], shape) for shape in shapes]


def results(returned, names):
    if not isinstance(returned, tuple | list) or len(returned) != len(names.split(", ")):
        raise Wrong(f"backward must end with: return {names}")
    return returned


# Each program is a list of steps (name, op, the names of its inputs), and has a hint.
PROGRAMS = [
    (["y + a b"], "The result's own grad is 1, and each input gets grad times its slope."),
    (["y * a b"], "The slope of a product by one factor is the other factor."),
    (["y tanh a"], "The slope of y = tanh(a) is 1 - y * y."),
    (["p * a b", "y tanh p"], "Multiply each slope by the grad of the Value that it belongs to."),
    (["y * a a"], "a is used twice, so it gets two parts. Add them with +=."),
    (
        ["h * a b", "p tanh h", "q * p h", "r + h q", "y * r q"],
        "A Value passes its grad on just once, and only after all its users have added theirs.",
    ),
]


def engine(Value):
    for program, hint in PROGRAMS:
        yours = {"a": Value(0.5), "b": Value(-1.5)}
        ours = {name: mg.Variable(value.data, dtype="float64") for name, value in yours.items()}
        lines = []
        for name, op, *inputs in map(str.split, program):
            line = f"tanh({inputs[0]})" if op == "tanh" else f" {op} ".join(inputs)
            lines.append(f"{name} = {line}")
            for values, tanh in ((yours, Value.tanh), (ours, mg.tanh)):
                function = {"+": operator.add, "*": operator.mul, "tanh": tanh}[op]
                values[name] = function(*(values[x] for x in inputs))
            if not isinstance(yours[name], Value):
                raise Wrong(f"{line} must return a Value, but gave {yours[name]!r}.")
            compare(f"the value of {line}", yours[name].data, ours[name], "Check the forward step.")
        yours["y"].backward()
        ours["y"].backward()
        where = f"{'; '.join(lines)} (a = 0.5, b = -1.5)"
        for name in reversed(ours):
            if ours[name].grad is not None:
                compare(f"dy/d{name} in {where}", yours[name].grad, ours[name].grad, hint)
        yield where


def rules(bell, ratio, product):
    cases = [
        (bell, lambda x: mg.exp(-x * x), {"x": (3,)}),
        (ratio, lambda a, b: a / b, {"a": (3,), "b": (3,)}),
        (product, lambda matrix, vector: matrix @ vector, {"matrix": (2, 3), "vector": (3,)}),
    ]
    for op, function, shapes in cases:
        values = randoms(*shapes.values())
        y = function(*map(mg.Tensor, values)).numpy()
        g = np.linspace(0.5, 2, y.size)
        for i, name in enumerate(shapes):

            def gradient(seed, i=i, values=values, function=function):
                return mg.grad(lambda *xs: (function(*xs) * seed).sum(), i)(*values).numpy()

            try:
                yours = op.rules[i](g.copy(), y.copy(), *(value.copy() for value in values))
            except TypeError as error:  # such as a rule with no `return`
                raise Wrong(f"First wrong: {op.name}_by_{name}. {error}") from error
            slips = {"That is the slope alone. Multiply it by g.": gradient(1.0)}
            hint = f"Ask how each element of y changes with {name}, and weigh that by g."
            yield compare(f"{op.name}_by_{name}", yours, gradient(g), hint, slips)


def dense(backward):
    x, W, b, dy = randoms((4, 3), (3, 2), (2,), (4, 2))
    layer, inputs = layers.Dense(2, weights=[W, b], dtype="float64"), mg.Variable(x)
    y = mg.tanh(z := layer(inputs))
    y.backward(dy)
    dz, dW, db, dx = results(backward(x, W, b, y.numpy().copy(), dy.copy()), "dz, dW, db, dx")
    slips = {
        "The slope of tanh is missing.": dy,
        "That is the slope alone. Multiply it by dy.": mg.grad(lambda z: mg.tanh(z).sum())(
            z.numpy()
        ),
    }
    yield compare("dz", dz, z.grad, "Multiply dy by the slope of tanh, which y gives you.", slips)
    yield compare("dW", dW, layer.kernel.grad, "W[i, j] joins x[:, i] to z[:, j], in every row.")
    yield compare("db", db, layer.bias.grad, "b is added to every row, so sum over the rows.")
    yield compare("dx", dx, inputs.grad, "x[:, i] reaches every unit j, through W[i, j].")


def bptt(backward):
    x, target, W, U, b = randoms((4, 2), (4, 3), (2, 3), (3, 3), (3,))
    rnn = layers.SimpleRNN(3, return_sequences=True, weights=[W, U, b], dtype="float64", name="r")
    h = rnn(x[None])[0]
    flow = mg.time_gradients(((h - target) ** 2).sum() / 2)["r"]
    dh, *totals = results(backward(x, h.numpy().copy(), target, W, U, b), "dh, dW, dU, db")
    if np.shape(dh) != h.shape:
        compare("dh", dh, h, "It has a row for each step.")
    for t in reversed(range(len(x))):
        right, carried = flow.states["h"][t, 0], flow.carried["h"][t, 0]
        slips = {
            "The part that comes back from the next step is missing.": right - carried,
            "The part from this step's own loss is missing.": carried,
        }
        hint = "h[t] feeds its own loss"
        hint += (
            ", and the next step: go back through its tanh, and then U." if carried.any() else "."
        )
        yield compare(f"dh[{t}]", dh[t], right, hint, slips if carried.any() else None)
    hints = {
        "dW": "Each step adds the outer product of x[t] and the gradient inside its tanh.",
        "dU": "Each step adds a part made from h[t - 1]. At t = 0 that is 0, and not h[-1].",
        "db": "Each step adds the gradient inside its tanh.",
    }
    for (name, hint), yours, parts in zip(
        hints.items(), totals, flow.weights.values(), strict=True
    ):
        slips = {
            f"That is the part of step {t} alone. Use +=.": p
            for t, p in enumerate(parts)
            if p.any()
        }
        yield compare(name, yours, parts.sum(axis=0), hint, slips)


def cell(Cell):
    x, start, W, U, b, upstream = randoms((4, 2, 2), (2, 3), (2, 6), (3, 6), (6,), (2, 3))
    ours, yours = layers.SimplifiedGRUCell(3, dtype="float64"), Cell(3, dtype="float64")
    for each in (ours, yours):
        each.build((2, 2))
    ours.set_weights([W, U, b])

    def by_name(arrays):
        """Our gate weighs the old state, and 1 - sigmoid(z) is sigmoid(-z). Hence the minus."""
        pairs = zip("WUb", arrays, strict=True)
        return {
            k + gate: part
            for k, w in pairs
            for gate, part in (("u", -w[..., :3]), ("c", w[..., 3:]))
        }

    for name, value in by_name([W, U, b]).items():
        getattr(yours, name).assign(value)
    states, right = [mg.Variable(start)], [mg.Variable(start)]
    for t, step in enumerate(x, 1):
        result = yours(step, [states[-1]])
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], list)):
            raise Wrong("call must end with: return h, [h]")
        states.append(result[1][0])
        right.append(ours(step, [right[-1]])[0])
        hint = "Check each equation. Which of the two terms does `update` weigh?"
        compare(f"the output of step {t}", result[0], right[-1], "The output is the new h. " + hint)
        yield compare(f"h after step {t}", states[-1], right[-1], hint)

    hint = "The values are right, so a path was cut. Use no numpy(), item(), detach() or np.array."
    if not all(getattr(state, "requires_grad", False) for state in states):
        raise Wrong(f"First wrong: h is not part of the graph.\nHint: {hint}")
    for last in (states[-1], right[-1]):
        last.backward(upstream)
    pairs = {f"dL/dh after step {t}": (states[t], right[t].grad) for t in (3, 2, 1)}
    for name, gradient in by_name([weight.grad for weight in ours.weights]).items():
        pairs[f"dL/d{name}"] = getattr(yours, name), gradient
    for name, (tensor, gradient) in pairs.items():
        yield compare(name, 0 * gradient if tensor.grad is None else tensor.grad, gradient, hint)
