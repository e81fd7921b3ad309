"""The five kinds of exercise that run a graph forward and backward."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad import drawing, layers, ops
from minigrad.drawing.documents.blocks import prose
from minigrad.engine import Tensor, Variable
from minigrad.models import Sequential

from .gradients import gradient_problem, half_squared_error
from .numbers import Draws
from .problem import Problem

SIGMOID = "$sigmoid(z) = 1 / (1 + exp(−z))$"

# In each, some value is used twice, so that two paths meet on the way back.
_SUMS: tuple[Callable[..., Any], ...] = (
    lambda a, b, c: a * b + c,
    lambda a, b, c: a * b - c,
    lambda a, b, c: a**2 + b * c,
    lambda a, b, c: a * (b + c),
)
_ENDS: tuple[Callable[..., Any], ...] = (
    lambda a, u, v: a * v,
    lambda a, u, v: u * v,
    lambda a, u, v: v**2 + a * u,
    lambda a, u, v: (v - a) * u,
)


def _stack(draws: Draws, shape: tuple[int, ...], *stacked: layers.Layer) -> Sequential:
    """A model with tidy weights."""
    model = Sequential([layers.Input(shape, dtype="float64", name="x"), *stacked], name="network")
    model.set_weights([draws.tenths(*weight.shape) for weight in model.weights])
    return model


def _options(name: str) -> dict[str, Any]:
    return {"name": name, "dtype": "float64"}


def chain_rule(draws: Draws) -> Problem:
    a, b, c = (Tensor(draws.tenths(least=2, most=15), True, name) for name in "abc")
    function: Any = draws.pick([ops.tanh, ops.sigmoid])
    u = draws.pick(_SUMS)(a, b, c).named("u")
    loss = draws.pick(_ENDS)(a, u, function(u).named("v"))
    story = "The result $L$ is computed from $a$, $b$ and $c$ in three steps"
    story += f", where {SIGMOID}:" if function is ops.sigmoid else ":"
    problem = gradient_problem("The chain rule", [prose(story)], loss)
    problem.worked_figure = lambda: drawing.draw(loss, fold="equation")
    return problem


def backpropagation(draws: Draws) -> Problem:
    hidden = layers.Dense(2, "sigmoid", **_options("hidden"))
    model = _stack(draws, (2,), hidden, layers.Dense(1, "sigmoid", **_options("output")))
    x, target, rate = abs(draws.tenths(1, 2, least=2)), draws.array([0, 1], 1, 1), 0.5
    story = prose(
        f"A network has two inputs, two hidden neurons and one output. Each neuron applies "
        f"{SIGMOID} to its sum. The target is $t$. $W⁽¹⁾₁₂$ is the weight from input 1 to hidden "
        "neuron 2."
    )
    loss = half_squared_error(target, model(Tensor(x, name="x")))
    problem = gradient_problem("Backpropagation", [story], loss, rate=rate)
    problem.figure = lambda: drawing.draw(model, neurons=True)
    problem.worked_figure = lambda: drawing.draw(model, x, target, learning_rate=rate)
    return problem


def convolution(draws: Draws) -> Problem:
    model = _stack(
        draws,
        (4, 4, 1),
        layers.Conv2D(1, 2, activation="relu", **_options("convolution")),
        layers.MaxPooling2D(2, strides=1, **_options("pooling")),
        layers.Flatten(**_options("flatten")),
        layers.Dense(1, **_options("output")),
    )
    x = draws.array([0, 1, 2, 3], 1, 4, 4, 1)
    story = prose(
        "The 2×2 kernel $W⁽¹⁾$ slides over the image $x$ with stride 1, with no padding, and "
        "without being flipped. $relu(z) = max(z, 0)$ follows, then 2×2 max pooling with stride 1, "
        "and then one linear neuron with the target $t$. The first entry of each quantity is:"
    )
    loss = half_squared_error(draws.array([-1, 0, 1, 2], 1, 1), model(x))
    problem = gradient_problem("Convolution", [story], loss, rate=0.1, shown=lambda x: x[:1])
    problem.figure = lambda: drawing.draw_conv(loss, "convolution", show="forward", answers=False)
    problem.worked_figure = lambda: drawing.draw_conv(loss, "convolution")
    found = {step.name.key: step.values for step in problem.sheet.steps}
    problem.is_dull |= bool(found["z"].min() > 0 or len(np.unique(found["p"])) < 2)
    return problem


def bptt(draws: Draws) -> Problem:
    rnn = layers.SimpleRNN(1, return_sequences=True, **_options("rnn"))
    model = _stack(draws, (3, 1), rnn)
    x = draws.array([-2, -1, -0.5, 0.5, 1, 2], 1, 3, 1)
    story = prose(
        "A recurrent neuron reads three inputs. It has the same weights $W$, $U$ and $b$ at every "
        "step, and its state $h$ starts at 0. Each step has a target in $t$."
    )
    loss = half_squared_error(draws.tenths(1, 3, 1), model(x))
    problem = gradient_problem("Backpropagation through time", [story], loss, rate=0.5)
    problem.worked_figure = lambda: drawing.draw_bptt(loss)
    return problem


def lstm(draws: Draws) -> Problem:
    layer = layers.LSTM(1, **_options("lstm"))
    _stack(draws, (1, 1), layer)
    states = [Variable(draws.tenths(1, 1, least=5), name=x, dtype=float) for x in ("h0", "c0")]
    h = layer(draws.array([-2, -1, 1, 2], 1, 1, 1), initial_state=states)
    story = prose(
        "An LSTM of one unit makes one step, from the states $h0$ and $c0$. The four entries of "
        "$W$, $U$ and $b$ belong to the input gate, the forget gate, the candidate and the output "
        f"gate. The target is $t$, and {SIGMOID}."
    )
    loss = half_squared_error(draws.array([-1, 1], 1, 1), h)
    problem = gradient_problem("One step of an LSTM", [story], loss)
    problem.worked_figure = lambda: drawing.draw_step(loss, fold="equation")
    return problem
