import itertools
from xml.etree import ElementTree

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers
from minigrad.drawing.analysis.text import number

SVG = "{http://www.w3.org/2000/svg}"
ODD_NAMES = ["<in> <out>", "dir\\", "a\\Nb", "R&amp;D", "w:0", "a<b", "Γ⟨t⟩", '"]']
WORDS = "it was the best of times it was the worst of times".split()  # noqa: SIM905
IDS = np.array([[3, 1, 2, 0, 0], [2, 1, 0, 0, 0]])


def inputs(steps):
    return np.random.default_rng(steps).normal(size=(2, steps, 3))


def loss_of(x, *stack):
    for layer in (*stack, layers.Dense(4, name="dense")):
        x = layer(x)
    targets = np.random.default_rng(0).integers(0, 4, x.shape[:-1])
    return mg.losses.SparseCategoricalCrossentropy(from_logits=True)(targets, x)


def every_step(kind=layers.LSTM, **options):
    return kind(4, return_sequences=True, **options)


def translation(first, second, encoder=None):
    _, *states = (encoder or layers.LSTM(4, return_state=True, name="encoder"))(inputs(first))
    return loss_of(every_step(name="decoder")(inputs(second), initial_state=states[-2:]))


def exploding(steps):
    growth = mg.initializers.Identity(gain=1e10)
    return layers.SimpleRNN(4, "linear", recurrent_initializer=growth)(0 * inputs(steps)).sum()


def texts(picture, *classes):
    """The texts of the marks that have all these classes."""
    groups = ElementTree.fromstring(picture.svg()).iter(f"{SVG}g")
    marks = [g for g in groups if {"node", *classes} <= set(g.get("class", "").split())]
    return [text.text for mark in marks for text in mark.iter(f"{SVG}text")]


def shown(array):
    return number(np.linalg.norm(array))


def test_the_numbers_on_the_edges_are_the_graphs():
    lstm, dense = every_step(name="lstm"), layers.Dense(1, name="dense")
    h = lstm(inputs(3))
    errors = dense(h)
    loss = mg.losses.MeanSquaredError()(np.zeros((2, 3, 1)), errors)
    picture, flow = mg.draw_bptt(loss), mg.time_gradients(loss)["lstm"]
    loss.backward()

    whole = np.concatenate([w.grad.ravel() for w in lstm.weights])
    head = np.concatenate([w.grad.ravel() for w in dense.weights])
    assert texts(picture, "total") == [f"‖∂L/∂W‖ = {shown(g)}" for g in (head, whole)]
    for t in range(3):
        carried = [shown(flow.carried[name][t]) for name in "ch"] if t < 2 else []
        assert texts(picture, f"t{t}", "row0", "backward") == [shown(h.grad[:, t]), *carried]
        part = np.concatenate([w[t].ravel() for w in flow.weights.values()])
        g = errors.grad[:, t]
        head_part = np.append(h.numpy()[:, t].T @ g, g.sum())
        assert texts(picture, f"t{t}", "share") == [
            f"{p @ total / (total @ total):.0%} · norm {shown(p)}".replace("-", "−")
            for p, total in ((head_part, head), (part, whole))
        ]
        own = number((errors.numpy()[:, t] ** 2).mean(), 3)
        assert f"loss L{'₁₂₃'[t]} = {own}" in texts(picture, f"t{t}")
        assert f"{flow.gates['forget'][t].mean():.2f}" in texts(picture, f"t{t}", "cell")
    assert f"L = (L₁ + L₂ + L₃) / 3 = {number(loss.item(), 3)}" in texts(picture)


def test_a_layer_that_reads_backwards_has_its_losses_over_the_right_steps():
    loss = loss_of(inputs(4), every_step(layers.GRU, go_backwards=True, name="gru"))
    assert np.flatnonzero(mg.time_gradients(loss, follow=1)["gru"].above).tolist() == [1]
    loss = loss_of(inputs(4), layers.Bidirectional(every_step(layers.GRU)))
    for flow in mg.time_gradients(loss, follow=1).values():
        assert np.flatnonzero(flow.above).tolist() == [1]


def test_a_penalty_is_another_term_and_no_part_of_the_head():
    model = mg.Sequential([every_step(kernel_regularizer="l2"), layers.Dense(1, name="dense")])
    model.compile(loss="mse")
    loss = model.compute_loss(inputs(2), np.ones((2, 2, 1)))
    found = texts(mg.draw_bptt(loss))
    loss.backward()
    head = np.append(*(w.grad for w in model.layers[1].weights))
    formula = f"L = (L₁ + L₂) / 2 + other terms = {number(loss.item(), 3)}"
    assert found[1:4] == [formula, "dense weights", f"‖∂L/∂W‖ = {shown(head)}"]


def test_the_courses_update_gate_weighs_the_new_value():
    loss = loss_of(inputs(2), every_step(layers.GRU, name="gru", bias_initializer="ones"))
    z = mg.time_gradients(loss)["gru"].gates["update"][0].mean()
    picture = mg.draw_bptt(loss, notation="course")
    assert texts(picture, "t0", "cell")[1:3] == ["Γu", f"{1 - z:.2f}"]
    assert {"a⟨0⟩ = 0", "a⟨1⟩", "x⟨2⟩"} <= set(texts(picture))


def test_masked_steps_have_no_loss_and_truncation_shows_its_cut():
    loss = loss_of(IDS, layers.Embedding(4, 3, mask_zero=True), every_step(truncate=2))
    picture = mg.draw_bptt(loss)
    assert {"skipped", "padding", "no loss"} <= set(texts(picture, "t4"))
    assert "1 of 2 padded" in texts(picture, "t2")
    assert ["cut" in texts(picture, f"t{t}") for t in range(4)] == [False, True, False, True]


@pytest.mark.parametrize("start", [0, 1])
def test_a_hand_written_loop_gets_the_layers_picture(start):
    x, rnn = inputs(4).astype("float32"), every_step(layers.SimpleRNN, use_bias=False, name="rnn")
    theirs = mg.draw_bptt((rnn(x) ** 2).sum())
    w, u = (mg.Variable(value) for value in rnn.get_weights())
    h, loss = np.zeros((2, 4), "float32"), 0
    for t in range(4):
        with mg.scope("rnn", t=t + start, kind="SimpleRNN"):
            h = mg.tanh(x[:, t] @ w + h @ u)
            loss = loss + (h**2).sum()
    assert texts(mg.draw_bptt(loss))[:-1] == texts(theirs)[:-1]  # the last names the weights


def test_outputs_that_are_fed_back_keep_their_own_losses():
    w, u, v = (mg.Variable(m) for m in np.random.default_rng(0).normal(size=(3, 2, 2)))
    h, y, losses = np.ones(2), np.ones(2), []
    for t in range(3):
        with mg.scope("rnn", t=t):
            h = mg.tanh(y @ w + h @ u)
        y = mg.softmax(h @ v)
        losses.append(-mg.log(y[0]))
    picture = mg.draw_bptt(sum(losses), detail="full")
    assert {"ŷ₁", f"loss L₂ = {number(losses[1].item(), 3)}"} <= set(texts(picture, "t1"))
    sum(losses).backward()
    assert texts(picture, "total")[0] == f"‖∂L/∂W‖ = {shown(v.grad)}"


@pytest.mark.parametrize("counted", [[2], [0, 1, 2]])
@pytest.mark.parametrize("transposed", [False, True])
def test_each_step_gets_the_part_that_its_own_use_of_the_head_sends_back(counted, transposed):
    w, u, v = np.random.default_rng(1).normal(size=(3, 3, 3))

    def sampled(heads):
        kernel, recurrent = mg.Variable(w), mg.Variable(u)
        h, y, loss = np.zeros(3), np.ones(3), 0
        for t, head in enumerate(heads):
            with mg.scope("rnn", t=t):
                h = mg.tanh(y @ kernel + h @ recurrent)
            y = mg.softmax(h @ (head.T if transposed else head))
            loss = loss - mg.log(y[1]) if t in counted else loss
        return loss

    copies = [mg.Variable(v) for _ in range(3)]  # one for each step, to get the parts apart
    sampled(copies).backward()
    total = sum(copy.grad for copy in copies)
    picture = mg.draw_bptt(sampled([mg.Variable(v)] * 3), detail="full")
    for t, copy in enumerate(copies):
        share = np.vdot(copy.grad, total) / np.vdot(total, total)
        wanted = f"{round(100 * share)}% · norm {shown(copy.grad)}".replace("-", "−")
        assert texts(picture, f"t{t}", "share")[0] == wanted


@pytest.mark.parametrize("weighs_old", [True, False])
def test_the_course_flips_only_an_update_gate_that_weighs_the_old_state(weighs_old):
    w, h = mg.Variable([1.0, 1.0]), mg.Tensor([0.5, 0.5])
    for t in range(2):
        with mg.scope("gru", t=t, kind="GRU"):
            z, new = mg.sigmoid(w).named("update"), mg.tanh(w + h)
            h = z * h + (1 - z) * new if weighs_old else z * new + (1 - z) * h
    found = texts(mg.draw_bptt(h.sum(), notation="course", detail="full"), "t0", "cell")
    assert found[1:3] == ["Γu", "0.27" if weighs_old else "0.73"]


def test_each_step_keeps_its_loss_when_the_head_mixes_the_steps():
    h = every_step()(inputs(3))
    y = layers.Attention()([h, h])
    picture = mg.draw_bptt(mg.losses.MeanSquaredError()(np.zeros(y.shape), y))
    assert f"loss L₂ = {number((y.numpy()[:, 1] ** 2).mean(), 3)}" in texts(picture, "t1")


@pytest.mark.parametrize("detail", ["full", "compact", "strip"])
def test_names_show_as_typed(detail):
    losses = {name: loss_of(inputs(8), layers.GRU(2, name=name)) for name in ODD_NAMES}
    found = texts(mg.draw_bptt(losses, labels=ODD_NAMES, title=ODD_NAMES[0], detail=detail))
    assert all(found.count(name) > len(ODD_NAMES) for name in ODD_NAMES)


def test_drawing_changes_nothing_and_works_after_backward():
    gru = every_step(layers.GRU, dropout=0.5)
    loss = loss_of(gru(inputs(3), training=True))
    stream, before = gru.cell.seed_generator.state.numpy().copy(), mg.draw_bptt(loss).graph.source
    assert all(w.grad is None for w in gru.weights)
    loss.backward()
    gradient = gru.weights[0].grad.copy()
    gru.weights[0].assign_add(1.0)
    with mg.no_grad():
        assert mg.draw_bptt(loss).graph.source == before
    np.testing.assert_array_equal(gru.weights[0].grad, gradient)
    np.testing.assert_array_equal(gru.cell.seed_generator.state.numpy(), stream)


def test_bad_options_say_what_to_do():
    loss = loss_of(inputs(3), every_step(name="lstm"))
    for options, message in [
        ({"labels": "four"}, "'lstm': 3"),
        ({"labels": {"other": "abc"}}, "by layer name"),
        ({"notation": "ng"}, "'course'"),
        ({"detail": "all"}, "'strip'"),
    ]:
        with pytest.raises(ValueError, match=message):
            mg.draw_bptt(loss, **options)
    with pytest.raises(ValueError, match="no recurrence"):
        mg.draw_bptt(loss_of(inputs(3)))


def sequence(steps, **options):
    return lambda: mg.draw_bptt(loss_of(inputs(steps), every_step()), **options)


CASES = {
    **{f"{steps} steps": sequence(steps) for steps in (1, 2, 6, 7, 13, 65, 1000)},
    "words": sequence(24, labels=WORDS * 2),
    "characters": sequence(120, labels="to be " * 20, follow=70),
    "course": sequence(12, labels=WORDS, notation="course", follow=-1),
    "stacked": lambda: mg.draw_bptt(loss_of(inputs(4), *(every_step() for _ in range(3)))),
    "bidirectional": lambda: mg.draw_bptt(
        loss_of(IDS, layers.Embedding(4, 3, mask_zero=True), layers.Bidirectional(every_step()))
    ),
    "encoder": lambda: mg.draw_bptt(translation(3, 4), labels="je suis là <s> I am here"),
    "long encoder": lambda: mg.draw_bptt(translation(40, 33)),
    "two-way encoder": lambda: mg.draw_bptt(
        translation(2, 2, layers.Bidirectional(layers.LSTM(4, return_state=True)))
    ),
    "repeated": lambda: mg.draw_bptt(
        loss_of(inputs(3), layers.GRU(4), layers.RepeatVector(3), every_step())
    ),
    "compared": lambda: mg.draw_bptt([loss_of(inputs(n), layers.GRU(4)) for n in (20, 50)]),
    "infinite": lambda: mg.draw_bptt(exploding(6)),
    "long infinite": lambda: mg.draw_bptt(exploding(30)),
    "NaN": lambda: mg.draw_bptt(every_step()(np.nan * inputs(20)).mean()),
    "zero": lambda: mg.draw_bptt(0 * loss_of(inputs(20), every_step())),
}


@pytest.fixture(scope="module", params=CASES)
def svg(request):
    mg.random.seed(0)
    with np.errstate(all="ignore"):
        return CASES[request.param]().svg()


def test_it_is_shaped_like_a_slide(svg):
    *_, width, height = map(float, ElementTree.fromstring(svg).get("viewBox").split())
    assert width < 2000
    assert 1 / 5 <= width / height <= 5


def test_no_text_overlaps_or_is_cut_off_in_a_browser(svg, blank_page):
    blank_page.evaluate("svg => { document.body.innerHTML = svg }", svg)
    sheet, *boxes = blank_page.eval_on_selector_all(
        "svg, text, .backward polygon",
        """marks => marks.map(mark => ({
            ...mark.getBoundingClientRect().toJSON(),
            text: mark.tagName == "text" ? mark.textContent : null,
        }))""",
    )
    for box in boxes:
        assert sheet["left"] <= box["left"] <= box["right"] <= sheet["right"], box
        assert sheet["top"] <= box["top"] <= box["bottom"] <= sheet["bottom"], box
    for a, b in itertools.combinations(boxes, 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
        # A line's box is taller than its letters.
        assert not (across > 1 and down > 5 and (a["text"] or b["text"])), (a, b)


@pytest.mark.parametrize(("factor", "words"), [(-0.5, "98% of"), (-0.4, "nearly all of")])
def test_a_strip_never_says_that_over_100_percent_comes_from_some_steps(factor, words):
    # The last k steps' share is about 1 - factor**k: 0.984 for six, and 1.01 for five.
    u, h = mg.Variable(factor), 1.0
    for t in range(50):
        with mg.scope("rnn", t=t):
            h = 1 - factor + u * h
    assert f"{words} ∂L/∂W comes from" in mg.draw_bptt(h).svg()
