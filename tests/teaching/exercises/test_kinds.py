import zlib

import numpy as np
import pytest

import minigrad as mg
from minigrad.drawing.worked.terms import evaluate
from minigrad.teaching.exercises import KINDS

SEEDS = range(6)


@pytest.mark.parametrize("kind", KINDS)
def test_the_answers_are_those_of_the_textbook(kind, made, by_hand):
    for seed in SEEDS:
        e, wanted = made(kind, seed), by_hand(kind, seed)
        assert list(e.answers) == list(wanted)
        for name, value in wanted.items():
            np.testing.assert_allclose(e.answers[name], value, atol=1e-9, strict=True)
        for entry in e.problem.entries():  # so the printed working leads to the answer
            assert evaluate(entry.formula) == pytest.approx(entry.value, abs=1e-9)
    assert len({made(kind, seed).question for seed in SEEDS}) == len(SEEDS)


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_is_tied_or_on_a_threshold(seed, by_hand):
    conv = by_hand("convolution", seed)
    assert abs(conv["z"]).min() > 0.05
    for i, j in np.ndindex(2, 2):
        assert np.diff(np.sort(conv["h"][i : i + 2, j : j + 2], None))[-1] > 0.05
    assert np.diff(np.sort(by_hand("som", seed)["d"]))[0] > 0.2
    for kind in ("perceptron", "hopfield"):
        assert all(abs(v) > 0.05 for name, v in by_hand(kind, seed).items() if name[0] == "v")


def test_a_seed_gives_the_same_numbers_everywhere(made):
    givens = [[x.values.tolist() for x in made(kind, 3).problem.sheet.givens] for kind in KINDS]
    assert zlib.crc32(str(givens).encode()) == 946940856


def test_the_global_random_stream_is_left_alone():
    mg.random.seed(1)
    mg.exercise("lstm", 1)
    after = mg.random.normal(2).tolist()
    mg.random.seed(1)
    assert mg.random.normal(2).tolist() == after


def test_the_callers_mode_does_not_matter(made):
    mg.config.set_floatx("float64")
    with mg.no_grad(), mg.scope("outer", t=4):
        e = mg.exercise("bptt", 0)
    assert e.solution == made("bptt", 0).solution


@pytest.mark.parametrize("kind", KINDS)
def test_a_paper_has_a_figure_and_no_answer(kind, made, tmp_path):
    e = made(kind, 0)
    text = e.save(tmp_path / "q.md", solution=False).read_text("utf-8")
    text += (tmp_path / "q-figure-1.svg").read_text("utf-8")
    long = [f"{abs(x):.4f}" for v in e.answers.values() for x in np.ravel(v) if round(x * 1e4) % 10]
    assert "](q-figure-1.svg)" in text and not [x for x in long if x in text]
    full = e.save(tmp_path / "full.md").read_text("utf-8")
    assert e.solution.strip() in full and all(x in full for x in long)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mg.exercise("bppt"), "The kinds are chain_rule, perceptron"),
        (lambda: mg.exercise(None), "There is no exercise None"),
        (lambda: mg.exercise("som", 1.5), "seed to be a whole number"),
        (lambda: mg.exercise("som", learning_rate=0.1), "takes seed, but not learning_rate"),
        (lambda: mg.exercise("som").save("q.docx"), r"\.md, \.tex, \.html"),
    ],
)
def test_errors_say_what_to_do(call, message):
    with pytest.raises(ValueError, match=message):
        call()
