import numpy as np
import pytest

import minigrad as mg
from minigrad.teaching.exercises import KINDS, typed


@pytest.mark.parametrize("kind", KINDS)
def test_honest_rounding_is_right(kind, made, by_hand):
    for seed, decimals in enumerate((2, 3, 4)):
        e = made(kind, seed)
        carried = by_hand(kind, seed, lambda _, value, n=decimals: value.round(n))
        assert e.check(carried).right
        assert e.check({name: np.round(x, decimals) for name, x in e.answers.items()}).right


def test_three_digits_may_end_in_zeros(made, by_hand):
    write = np.vectorize(lambda x: float(f"{x:.3g}"))
    for seed in (16, 36):  # which have −27.95 and −19.02
        e = made("convolution", seed)
        assert e.check({name: write(x) for name, x in e.answers.items()}).right
        assert e.check(by_hand("convolution", seed, lambda _, x: write(x))).right


@pytest.mark.parametrize("kind", KINDS)
def test_a_mistake_in_any_step_is_blamed_on_that_step_alone(kind, made, by_hand):
    e = made(kind, 0)
    for wrong in e.answers:
        slip = lambda name, x, wrong=wrong: (x + 0.013 * (name == wrong)).round(4)  # noqa: E731
        marks = e.check(by_hand(kind, 0, slip))
        assert (marks.right, marks.first_wrong, marks.wrong) == (False, wrong, [wrong])


@pytest.mark.parametrize(
    ("kind", "slip", "steps"),
    [
        ("lstm", "sign", ["dL/dh_1"]),
        ("bptt", "path", ["dL/dh_2", "dL/dh_1"]),
        ("backpropagation", "slope", ["delta2"]),
        ("backpropagation", "early", ["delta1"]),
        ("som", "function", ["d"]),
    ],
)
def test_the_usual_slips_are_recognised(kind, slip, steps, made, by_hand):
    for seed in range(4):
        marks = made(kind, seed).check(by_hand(kind, seed, lambda _, x: x.round(4), slip))
        assert (marks.wrong, marks.slip) == (steps, slip)


def test_a_hopfield_unit_must_see_the_latest_state(made, by_hand):
    marks = [made("hopfield", s).check(by_hand("hopfield", s, slip="stale")) for s in range(6)]
    assert {x.slip for x in marks} - {None} == {"stale"}


def test_a_second_mistake_is_found_after_the_first(made, by_hand):
    write = lambda name, x: x * {"z2": 1.5, "b2_new": -1}.get(name, 1)  # noqa: E731
    marks = made("backpropagation", 0).check(by_hand("backpropagation", 0, write))
    assert marks.wrong == ["z2", "b2_new"] and marks.score == 14 / 16
    assert marks.steps["y"].verdict == "follows" and marks.steps["h"].verdict == "right"
    assert "The first wrong step is z2." in str(marks)


def test_too_much_rounding_is_not_honest():
    e = mg.exercise("sigmoid(z)", values={"z": 0.2928})
    verdicts = {x: e.check({"L": x}).steps["L"][:2] for x in ("0,57", "0.5726", "0.6", "1", "0.59")}
    assert list(verdicts.values()) == [
        *[("right", None)] * 2,
        ("wrong", "rounding"),
        *[("wrong", None)] * 2,
    ]


def test_a_weight_that_was_not_updated_is_wrong(made):
    e = made("backpropagation", 0)
    old = e.answers["b1_new"] + 0.5 * e.answers["dL/db1"]
    answers = {name: np.round(x, 4) for name, x in (e.answers | {"b1_new": old}).items()}
    assert e.check(answers).wrong == ["b1_new"]


def test_steps_may_be_left_out(made, by_hand):
    e = made("bptt", 0)
    assert not e.check({}) and e.check({}).first_wrong == "z_1"
    answers = by_hand("bptt", 0, lambda name, x: -x if name == "z_1" else x)
    marks = e.check({"z⟨1⟩": answers["z_1"], "dL/dU": answers["dL/dU"], "L": " "})
    assert marks.wrong == ["z_1"] and marks.steps["dL/dU"].verdict == "follows"


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[("0,57", 0.57), ("−0.3", -0.3), ("3/4", 0.75), ("1e-2", 0.01), (" - 1 / 8 ", -0.125)],
        *[("+.5", 0.5), ("2.", 2), ("1,5E−3", 0.0015), ("3×10⁻²", 0.03), ("3 * 10^-2", 0.03)],
        *[(np.float32(0.1), 0.1), (mg.Tensor(2.5), 2.5), (np.array([[7]]), 7)],
    ],
)
def test_numbers_are_read_as_students_type_them(text, value):
    assert typed.numbers(text, ())[0].value == value


@pytest.mark.parametrize(
    "text", ["0,5; 1; −2; 3/4", "[[0.5, 1], [-2, 0.75]]", "0.5,1,-2,.75", "0,5 1\n-2 0,75"]
)
def test_an_array_may_be_one_text(text):
    assert [x.value for x in typed.numbers(text, (2, 2))] == [0.5, 1, -2, 0.75]


@pytest.mark.parametrize("text", ["abc", "1/0", "nan", np.inf, "1 2", "1e999", "1,2,3", [1, 2], {}])
def test_what_cannot_be_read_is_a_wrong_answer(text, made):
    marks = made("bptt", 0).check(made("bptt", 0).answers | {"L": text})
    assert marks.wrong == ["L"] and "is wrong" not in marks.steps["L"].comment


def test_a_name_that_is_no_step_is_an_error(made):
    with pytest.raises(ValueError, match="Did you mean 'dL/dW'"):
        made("bptt", 0).check({"dL/dWW": 1})
    with pytest.raises(TypeError, match="The names are z_1"):
        made("bptt", 0).check([1, 2])
