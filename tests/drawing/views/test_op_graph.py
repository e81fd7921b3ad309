import gc
import re
import weakref
from xml.etree import ElementTree

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers
from minigrad.drawing.analysis.summaries import RunningSum
from minigrad.drawing.analysis.text import number
from minigrad.drawing.analysis.working import signed
from minigrad.engine.sparse import Piece

NAMES = ["<in> <out>", "dir\\", "a\\Nb", "R&amp;D", "w:0", "a<b", "Γ⟨t⟩", '{0} "q" $x']


def marks(picture, kind):
    """The lines of text and the left side of each mark with this class."""
    found = []
    for group in ElementTree.fromstring(picture.svg()).iterfind(".//{*}g"):
        if kind in group.get("class", "").split() and (texts := group.findall("{*}text")):
            found.append(
                ([text.text.replace("\xa0", " ") for text in texts], float(texts[0].get("x")))
            )
    return found


def boxes(picture, kind="box"):
    return {heading: lines for (heading, *lines), _ in marks(picture, kind)}


def recurrence(steps, first=0):
    """h = w · h from h = 1, so each step adds 0.5 ** (steps - 1) to the gradient of w."""
    w, h = mg.Variable(0.5, name="w"), 1.0
    for t in range(first, first + steps):
        with mg.scope("rnn", t=t):
            h = (w * h + 0).named("h")
    return h * 1


def chain(length, broken_at=None):
    x = mg.Variable(0.5, name="x")
    for i in range(length):
        with np.errstate(all="ignore"):
            x = mg.log(x - 9) if i == broken_at else mg.sin(x)
    return x


def test_boxes_and_arrows_hold_the_real_numbers():
    w, x = mg.Variable(3.0, name="w"), mg.Tensor(np.full((2, 8), 0.5), name="x")
    picture = mg.draw(((w * x).named("p").sum() * w).named("loss"))
    assert boxes(picture) == {
        "w": ["3", "∇ 48"],
        "x": ["(2×8) norm 2.0"],
        "p": ["w · x", "(2×8) norm 6.0", "∇ norm 12"],
        "v1": ["sum(p)", "24", "∇ 3"],
        "loss": ["v1 · w", "72", "∇ 1"],
    }
    labels = sorted(texts[0] for texts, _ in marks(picture, "arrow"))
    assert labels == ["◀ 12", "◀ 24", "◀ 24", "◀ 3"]


@pytest.mark.parametrize("first", [0, 1])
def test_steps_are_clustered_from_left_to_right(first):
    panels = sorted(marks(mg.draw(recurrence(4, first)), "cluster"), key=lambda mark: mark[1])
    titles = [texts[0] for texts, _ in panels if texts[0].startswith("rnn")]
    assert titles == [f"rnn, step {n}" for n in (1, 2, 3, 4)]


def test_folding_by_choice_keeps_the_weights_parts():
    loss = recurrence(3)
    assert boxes(mg.draw(loss, "equation"))["h₂"][0] == "w · h₁ + 0"
    by_step = boxes(mg.draw(loss, "step"))
    assert [by_step[f"rnn, step {n}"][-1] for n in (1, 2, 3)] == ["w  ∇ 0.25"] * 3
    assert by_step["w"] == ["0.5", "∇ 0.75"]
    assert boxes(mg.draw(loss, "layer"))["rnn"] == [
        *("6 ops in 3 steps, giving h₃", "0.125", "∇ 1", "w  ∇ 0.75")
    ]


def test_large_graphs_fold_by_themselves():
    wide = mg.stack([mg.Variable(1.0) for _ in range(1000)]).sum()
    for loss in (chain(1000), recurrence(500), wide):  # each is beyond the limit of 500 boxes
        for fold in ("auto", "step", "layer"):
            assert 2 <= len(marks(mg.draw(loss, fold), "box")) <= 14


def test_twenty_thousand_ops():
    assert "20,000 ops, folded" in mg.draw(chain(20_000)).svg()


def test_a_level_that_cannot_be_drawn_is_refused():
    with pytest.raises(ValueError, match="too large"):
        mg.draw(chain(1000), fold="op")
    with pytest.raises(ValueError, match="fold is"):
        mg.draw(chain(1), fold="cell")


@pytest.mark.parametrize("length", [6, 60, 1000])
def test_the_first_nan_is_marked_however_far_it_is_folded(length):
    (lines,) = boxes(mg.draw(chain(length, broken_at=3)), "fault").values()
    assert "first NaN" in lines and any("log(" in line for line in lines)


def test_an_infinite_gradient_is_marked_where_it_arose():
    x = mg.Variable(0.0, name="x")
    assert boxes(mg.draw(mg.sqrt(2 * x).named("root") + 1), "fault") == {
        "root": ["sqrt(v1)", "0", "first infinity in the gradient", "∇ 1"]
    }
    assert boxes(mg.draw(x * 0 + mg.stop_gradient(x)))["x"] == ["0", "∇ 0"]


def test_the_graph_of_a_gradient():
    x = mg.Variable(2.0, name="x")
    for picture in (mg.draw(x**3, wrt=x), mg.draw(mg.grad(lambda v: v**3)(x))):
        assert boxes(picture, "root").popitem()[1][1] == "12"
        assert boxes(picture)["x"] == ["2", "∇ 12"]  # 6x, the second derivative
    with pytest.raises(ValueError, match="No gradient"):
        mg.draw(x * 2, wrt=mg.Variable(1.0))


@pytest.mark.parametrize("name", NAMES)
def test_names_show_as_typed(name, tmp_path):
    w, h = mg.Variable(0.5, name=name), 1.0
    for t in range(2):
        with mg.scope(name, t=t):
            h = mg.tanh(w * h).named("h")
    picture = mg.draw(h)
    assert name in boxes(picture) and f"{name} · h₁" in sum(boxes(picture).values(), [])  # noqa: RUF017
    assert f"{name}, step 2" in boxes(picture, "cluster")
    assert name in boxes(mg.draw(h, "layer")) and name in boxes(mg.draw_step(h, fold="equation"))
    assert picture.save(tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert picture.save(tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("view", [mg.draw, mg.draw_step, mg.draw_bptt, mg.explain])
def test_drawing_changes_nothing_and_keeps_no_graph(view, tmp_path):
    lstm = layers.LSTM(3, dropout=0.5)
    loss = lstm(np.ones((2, 3, 2)), training=True).sum()
    loss.backward()

    def state():
        streams = [mg.random.stream().state, lstm.cell.seed_generator.state]
        return [x.tolist() for w in lstm.weights for x in (w, w.grad)] + [
            s.tolist() for s in streams
        ]

    before, graph = state(), weakref.ref(loss.inputs[0])
    picture = view(loss)
    del loss
    gc.collect()
    assert graph() is None
    assert picture.save(tmp_path / "page.html").stat().st_size and state() == before


def test_a_released_graph_is_an_error():
    w = mg.Variable(1.0)
    old = mg.tanh(w * 2)
    old.backward()
    w.assign(2.0)
    (w * 2).backward()
    with pytest.raises(RuntimeError, match="released"):
        mg.draw(old)


def test_a_running_sum_of_overlapping_pieces():
    rng, running, whole = np.random.default_rng(0), RunningSum((6, 3)), np.zeros((6, 3))
    for start in (0, 3, 1, 4, 0):
        piece = Piece((slice(start, start + 2),), rng.normal(size=(2, 3)))
        whole[piece.where] += piece.value
        running.add(piece)
        assert running.numbers().norm == pytest.approx(np.linalg.norm(whole))


def test_inside_an_lstm_step():
    x = np.random.default_rng(0).normal(size=(2, 4, 3))
    loss = (layers.LSTM(5, name="lstm", return_sequences=True)(x) ** 2).sum()
    flow, picture = mg.time_gradients(loss)["lstm"], mg.draw_step(loss, 1, fold="equation")
    inside = boxes(picture)
    assert set(boxes(picture, "gate")) == {"input₂", "forget₂", "candidate₂", "output₂"}
    assert inside["c₂"][0] == "forget₂ · c₁ + input₂ · candidate₂"
    assert inside["forget₂"][1] == f"(2×5) mean {number(flow.gates['forget'][1].mean())}"
    assert inside["h₂"][-11:] == ["∇", *map(signed, flow.states["h"][1].flat)]
    part = np.linalg.norm(flow.weights["recurrent_kernel"][1])
    assert f"◀ {number(part)}" in boxes(picture, "arrow")
    assert len(boxes(mg.draw_step(loss, 1, fold="op"))) > len(inside)
    assert {"h₀", "c₀"} <= set(boxes(mg.draw_step(loss, 0, fold="equation")))


def test_choosing_a_step():
    both = layers.Bidirectional(layers.GRU(2, name="gru"))
    loss = both(np.ones((1, 3, 2))).sum()
    assert boxes(mg.draw_step(loss, 1, "backward_gru", fold="equation"))["h₃"][0] == "from step 3"
    assert "forward_gru (GRU), step 3" in mg.draw_step(loss).svg()
    with pytest.raises(ValueError, match="t = 0 to 2"):
        mg.draw_step(loss, 3)
    with pytest.raises(ValueError, match="forward_gru"):
        mg.draw_step(loss, 0, "lstm")
    with pytest.raises(ValueError, match="no recurrence"):
        mg.draw_step(chain(2))


@pytest.mark.parametrize("steps", [1, 2, 3, 4, 8])
@pytest.mark.parametrize("kind", [layers.SimpleRNN, layers.LSTM])
def test_a_short_recurrence_is_folded_to_the_width_of_a_slide(kind, steps):
    loss = (layers.Dense(1)(kind(4)(np.ones((2, steps, 3)))) ** 2).mean()
    assert int(re.search(r'width="(\d+)pt"', mg.draw(loss).svg())[1]) < 2600
