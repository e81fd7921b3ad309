import numpy as np
import pytest

import minigrad as mg
from minigrad import layers, ops
from minigrad.drawing.analysis.inside.operands import Operands
from minigrad.drawing.analysis.inside.reader import Cells
from minigrad.drawing.analysis.loops import Unrolled
from minigrad.drawing.analysis.walk import Walk, start_of
from minigrad.drawing.analysis.working import signed


class Own(layers.Layer):
    """A user's cell, whose equations are the function `step`."""

    def __init__(self, units, step):
        super().__init__()
        self.state_size, self.step = units, step
        self.dense = [layers.Dense(units) for _ in range(3)]

    def call(self, x, states):
        return self.step(self.dense, x, *states)


def minimal(dense, x, h):
    f = mg.sigmoid(dense[0](ops.concatenate([x, h], -1))).named("forget")
    h = (1 - f) * h + f * mg.tanh(dense[1](ops.concatenate([x, f * h], -1)))
    return h, [h]


def with_an_output(dense, x, c):
    f, r = mg.sigmoid(dense[0](x)), mg.sigmoid(dense[1](x))
    c = f * c + (1 - f) * dense[2](x)
    return r * mg.tanh(c), [c]


def huge(dense, x, h):
    for i in range(30):
        h = mg.tanh(h * dense[0](x)).named(f"stage{i}")
    return h, [h]


KINDS = {
    "LSTM": layers.LSTM,
    "GRU": layers.GRU,
    "GRU, reset first": lambda n, **more: layers.GRU(n, reset_after=False, **more),
    "simplified GRU": layers.SimplifiedGRU,
    "SimpleRNN": layers.SimpleRNN,
    **{
        step.__name__: lambda n, step=step, **more: layers.RNN(Own(n, step), **more)
        for step in (minimal, with_an_output, huge)
    },
}


def loss_of(kind, units=1, steps=3, batch=1, training=False, **options):
    x = np.random.default_rng(0).normal(size=(batch, steps, 2))
    layer = KINDS[kind](units, return_sequences=True, name="layer", **options)
    return ((layer(x, training=training) - 1) ** 2).sum()


def cell_of(loss, t, course=False, example=None):
    graph = Unrolled(start_of(loss))
    return Cells(Operands(graph, graph.loops[0]), Walk.of(loss), course).at(t, example)


def named(cell):
    return {part.symbol: part for part in cell.parts}


def test_an_lstm_has_the_numbers_of_a_calculation_by_hand(texts):
    W, U, x, h0, c0 = (
        np.array([0.3, 1.2, -0.7, 0.4]),
        np.array([0.5, -0.2, 0.9, 0.1]),
        1.0,
        -0.3,
        -0.6,
    )
    lstm = layers.LSTM(1, use_bias=False, return_state=True)
    lstm.build((1, 1, 1))
    lstm.set_weights([W[None], U[None]])
    start = [mg.Tensor([[value]], True) for value in (h0, c0)]
    _, h, c = lstm(np.full((1, 1, 1), x), initial_state=start)
    picture = mg.draw_step((0.8 * h + 0.5 * c).sum())

    z = x * W + h0 * U
    (i, f, _, o), g = 1 / (1 + np.exp(-z)), np.tanh(z[2])
    c1 = f * c0 + i * g
    dc = 0.5 + 0.8 * o * (1 - np.tanh(c1) ** 2)
    at_gates = np.array([dc * g, dc * c0, dc * i, 0.8 * np.tanh(c1)])
    to_h = at_gates * [i * (1 - i), f * (1 - f), 1 - g**2, o * (1 - o)] * U
    wanted = [c1, o * np.tanh(c1), f * c0, i * g, dc * f, to_h.sum(), *at_gates, *to_h]
    assert set(map(signed, wanted)) <= set(texts(picture))
    assert {"forget", "input", "candidate", "output", f"{f:.2f}", "∂L/∂c₀"} <= set(texts(picture))


@pytest.mark.parametrize("course", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_the_wires_that_leave_a_part_add_up_to_its_gradient(kind, course):
    loss = loss_of(kind, units=3, batch=2)
    cell, flow = cell_of(loss, 1, course, example=1), mg.time_gradients(loss)["layer"]
    for part in cell.parts:
        ways = [*cell.leaving(part), *(exit for exit in cell.exits if exit.part is part)]
        if part.kind != "input":
            np.testing.assert_allclose(sum(x.gradient for x in ways), part.gradient, atol=1e-5)
    old = [part.gradient for part in cell.parts if part.kind == "state"]
    np.testing.assert_allclose(old, [x[0, 1] for x in flow.carried.values()], atol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("units", "t"), [(1, 1), (2, 0), (16, 2)])
def test_it_is_legible_with_no_slices_or_made_up_names(kind, units, t, slide_faults, texts):
    picture = mg.draw_step(loss_of(kind, units), t, notation="course" if units == 2 else "keras")
    frames = picture.frames()
    assert slide_faults(picture) == slide_faults(frames[-2]) == []
    words = " ".join([*texts(picture), *(frame.caption for frame in frames)])
    assert not any(x in words for x in ("[:", "v1", "data", "zeros", "constant"))
    assert ("weights" in words) == (kind != "huge")  # the key of a diagram; a table has none


@pytest.mark.parametrize("kind", ["GRU", "GRU, reset first", "simplified GRU"])
def test_the_courses_update_gate_is_one_minus_keras(kind, texts):
    loss = loss_of(kind, bias_initializer="ones")
    z = mg.time_gradients(loss)["layer"].gates["update"][1].item()
    picture = mg.draw_step(loss, 1, notation="course")
    assert "a⟨2⟩ = (1 − Γu⟨2⟩) · a⟨1⟩ + Γu⟨2⟩ · c̃⟨2⟩" in texts(picture)
    assert f"{1 - z:.2f}" in texts(picture) and f"{z:.2f}" not in texts(picture)
    (caption,) = (x.caption for x in picture.frames() if x.caption.startswith("Γu⟨2⟩ ="))
    assert caption.endswith(signed(1 - z))
    assert "(1 − Γu)⟨2⟩" in texts(mg.draw_step(loss, 1, fold="equation", notation="course"))


@pytest.mark.parametrize("t", [0, 1, 2])
def test_dropout_and_truncation_leave_the_diagram_as_it_is(t):
    options = {"dropout": 0.5, "recurrent_dropout": 0.5, "truncate": 2, "training": True}
    cell = cell_of(loss_of("LSTM", 4, **options), t)
    assert set(named(cell)) == set(named(cell_of(loss_of("LSTM", 4), t)))
    old = [part.gradient for part in cell.parts if part.kind == "state"]
    assert [g is not None for g in old] == [t == 1] * 2


def test_a_masked_step_shows_a_real_example_or_says_that_it_is_padding(texts, slide_faults):
    x = layers.Embedding(4, 2, mask_zero=True)(np.array([[1, 0, 0], [2, 3, 0]]))
    loss = layers.LSTM(1)(x).sum()
    assert "Numbers: example 2 of 2" in texts(mg.draw_step(loss, 1))
    for picture in (mg.draw_step(loss, 1, example=0), mg.draw_step(loss, 2)):
        assert "is padding" in texts(picture)[1] and slide_faults(picture) == []


def test_show_leaves_out_one_pass(texts):
    loss = loss_of("LSTM")
    forward, backward = (mg.draw_step(loss, 1, show=show) for show in ("forward", "backward"))
    h = signed(mg.time_gradients(loss)["layer"].values["h"][1].item())
    assert h in texts(forward) and not any("∂" in text for text in texts(forward))
    assert h not in texts(backward) and "∂L/∂h₁" in texts(backward)
    assert {frame.phase for frame in backward.frames()} == {"start", "backward", "done"}


@pytest.mark.parametrize(
    ("options", "message"),
    [({"unit": 2}, "0 to 1"), ({"example": 1}, "0 to 0"), ({"unit": 0, "fold": "op"}, "whole")],
)
def test_a_bad_choice_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        mg.draw_step(loss_of("GRU", 2), **options)


def test_nameless_gates_get_letters_and_peepholes_leave_it_a_diagram(texts, slide_faults):
    u, p = mg.Variable(np.full((2, 6), 0.3)), mg.Variable([0.5, 0.2])
    h = c = mg.Variable(np.ones((1, 2)))
    for t in range(3):
        with mg.scope("peephole", t=t):
            a, b, g = mg.split(h @ u, 3, -1)
            c = (mg.sigmoid(a + p * c) * c + mg.sigmoid(b + p * c) * mg.tanh(g)).named("c")
            h = mg.tanh(c).named("h")
    picture = mg.draw_step(h.sum(), 1)
    assert texts(picture)[1].startswith("c₂ = A₂ · c₁ + B₂ · C₂")
    assert texts(picture).count("σ layer") == 2 and slide_faults(picture) == []
