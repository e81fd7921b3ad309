"""The slides of the time view and of the op graph."""

import re

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers


def by_hand():
    """h = x + u h and ŷ = v h, with numbers that can be worked out in the head."""
    u, v, h, loss = mg.Variable(0.5, name="u"), mg.Variable(2.0, name="v"), 2.0, 0
    for t, (x, y) in enumerate([(3.0, 6.0), (1.0, 9.0), (-2.0, -5.0)]):
        with mg.scope("rnn", t=t):
            h = (x + u * h).named("h")
        loss = loss + 0.5 * (v * h - y) ** 2
    return loss


def loss_of(*stack, steps=3, batch=1, scale=1, loss="mse"):
    rng, model = np.random.default_rng(0), mg.Sequential([*stack, layers.Dense(2)])
    model.compile(loss=loss)
    x = rng.normal(size=(batch, steps, 2))
    return scale * model.compute_loss(x, rng.integers(0, 2, model(x).shape))


def every(kind, units, **options):
    return kind(units, return_sequences=True, **options)


def translation():
    _, *states = layers.LSTM(4, return_state=True)(np.ones((1, 3, 2)))
    return (every(layers.LSTM, 4)(np.ones((1, 3, 2)), initial_state=states) ** 2).sum()


def test_a_tiny_network_shows_every_number(texts):
    found = texts(mg.draw_bptt(by_hand(), slide=True))
    assert texts(mg.draw_bptt(by_hand())) == found
    assert found[1].split("      ")[:2] == ["hₜ = xₜ + u · hₜ₋₁", "ŷₜ = v · hₜ"]
    assert "| ŷ | +8 | target y | +6 | loss | 2 |" in " | ".join(found)
    assert {"+4 − 1 = +3", "−6 + 4 = −2", "+22", "(+6)", "(−8)", "(+24)", "−2 × 4"} <= set(found)


def test_a_frame_shows_nothing_before_it_is_worked_out(texts):
    frames = mg.draw_bptt(by_hand(), slide=True).frames()
    first = {x: next(f for f in frames if x in texts(f)).caption for x in ("−0.5", "+22", "(−8)")}
    assert first == {
        "−0.5": "Step 3: h₃ = x₃ + u · h₂ = −0.5",
        "(−8)": "Step 2 adds its part to ∂L/∂u: ∂L/∂h₂ × h₁ = −2 × 4 = −8",
        "+22": "The steps share u, so their parts add up: +6 − 8 + 24 = +22",
    }


LOSSES = {
    "by hand": by_hand,
    "one step": lambda: loss_of(every(layers.SimpleRNN, 1), steps=1),
    "three units": lambda: loss_of(every(layers.SimpleRNN, 3), steps=4),
    "tiny gradients": lambda: loss_of(every(layers.LSTM, 1), scale=1e-9),
    "one answer": lambda: loss_of(layers.GRU(2, truncate=2), steps=4),
    "six steps": lambda: loss_of(every(layers.LSTM, 8), steps=6, batch=2, scale=1e-6),
    "deep": lambda: loss_of(every(layers.GRU, 4), layers.Bidirectional(every(layers.LSTM, 4))),
    "translation": translation,
    "long": lambda: loss_of(layers.LSTM(40, truncate=30), steps=60),
    "very deep": lambda: loss_of(*(every(layers.LSTM, 2) for _ in range(7)), steps=2),
    "NaN": lambda: loss_of(every(layers.SimpleRNN, 2), steps=9, scale=np.nan),
}


@pytest.mark.parametrize("case", LOSSES)
def test_every_slide_is_legible(case, slide_faults, texts):
    with np.errstate(all="ignore"):
        loss = LOSSES[case]()
    for view in (mg.draw_bptt, mg.draw):
        picture = view(loss, slide=True, notation="course")
        assert slide_faults(picture) == slide_faults(picture.frames()[-2]) == []
        assert [
            x for x in texts(picture) if re.search(r"%|(^|[ (])[+−]?[\d.×⁻]+…$", x)
        ] == []  # no cut number


@pytest.mark.parametrize("slide", [False, True])
@pytest.mark.parametrize("case", ["by hand", "deep", "long"])
def test_the_forward_pass_alone_has_no_gradient(case, slide, texts):
    loss = LOSSES[case]()
    for view in (mg.draw_bptt, mg.draw):
        picture = view(loss, slide=slide, show="forward")
        assert not any(x in text for text in texts(picture) for x in ("∂", "∇", "◀", "gradient"))
        assert "backward" not in {frame.phase for frame in picture.frames()}


def test_the_backward_pass_alone_has_no_values(texts):
    w = mg.Variable(0.5, name="w")
    for slide in (False, True):
        found = " ".join(texts(mg.draw(w * w * 7, slide=slide, show="backward")))
        assert "7" in found and "1.75" not in found
    found = texts(mg.draw_bptt(by_hand(), show="backward"))
    assert "+4 − 1 = +3" in found and "−0.5" not in found


def test_an_lstms_caption_follows_both_curves(texts):
    loss = loss_of(layers.LSTM(4, name="lstm"), steps=20)
    flow = mg.time_gradients(loss)["lstm"]
    h, c = ((flow.norms(name)[0] / flow.norms(name)[-1]) ** (1 / 19) for name in "hc")
    wanted = f"Each step back multiplies ∂L/∂h by {h:.3f} and ∂L/∂c by {c:.3f} on average."
    assert all(wanted in texts(mg.draw_bptt(loss, slide=slide)) for slide in (False, True))


def test_models_are_compared_on_one_slide(slide_faults, texts):
    losses = {kind.__name__: loss_of(kind(4), steps=20) for kind in (layers.GRU, layers.LSTM)}
    picture = mg.draw_bptt(losses, slide=True, labels="the quick brown fox.")
    assert {"GRU", "LSTM", "∂L/∂c LSTM", "q"} <= set(texts(picture)) and slide_faults(picture) == []


@pytest.mark.parametrize("slide", [False, True])
def test_the_op_graph_draws_small_arrays_as_signed_numbers(slide, texts):
    w = mg.Variable([[1.0, -2.0], [0.5, 3.0]], name="w")
    found = " ".join(texts(mg.draw((np.array([[4.0, -7.0]]) @ w).sum(), slide=slide)))
    assert "+1 −2 +0.5 +3" in found and "+4 +4 −7 −7" in found


def test_a_long_chain_is_folded_until_it_fits(slide_faults, texts):
    x = mg.Variable(0.5)
    for _ in range(600):
        x = mg.sin(x) * mg.Variable(1.0)
    picture = mg.draw(x, fold="layer", slide=True)
    assert slide_faults(picture) == [] and "1,200 ops, folded" in texts(picture)[1]
