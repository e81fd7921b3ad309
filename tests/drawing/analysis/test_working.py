import math
from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pytest

import minigrad as mg
from minigrad.drawing.analysis.snapshot import Snapshot
from minigrad.drawing.analysis.walk import Walk
from minigrad.drawing.analysis.working import read, rounded, signed, working


def exact(text):
    return Decimal(repr(read(text)))


@pytest.mark.parametrize("compute", [sum, math.prod])
def test_a_reader_with_a_calculator_gets_the_printed_result(compute):
    rng = np.random.default_rng(0)
    for operands in rng.normal(size=(200, 3)) * 10.0 ** rng.integers(-2, 2, (200, 1)):
        texts, equals, result = working(compute, operands.tolist(), write=signed)
        if "×" not in result and "." in result:
            places = Decimal(result.replace("−", "-"))
            assert compute(map(exact, texts)).quantize(places, ROUND_HALF_UP) == places
        assert equals == "=" and read(result) == pytest.approx(compute(operands), rel=0.06)


def test_working_with_no_room_for_more_digits_says_that_it_is_approximate():
    assert working(sum, [1 / 3, 1 / 3], spare=0) == (["0.33", "0.33"], "≈", "0.67")


def test_a_number_that_lies_halfway_is_not_rounded():
    assert [rounded(x) for x in (0.125, -2.875, 0.1249, 9.999)] == [
        "0.125",
        "−2.875",
        "0.12",
        "10.0",
    ]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_saturated_tanh_keeps_the_digits_that_its_rule_needs(dtype):
    y = mg.tanh(mg.Variable(7.0, dtype=dtype))
    (link,) = Snapshot(Walk.of(y)).links
    by_hand = eval(link.worked().translate(str.maketrans({"·": "*", "−": "-", "²": "**2"})))
    assert by_hand == pytest.approx(1 / math.cosh(7) ** 2, rel=0.03)


@pytest.mark.parametrize(
    ("loss", "y"),
    [
        ("mse", [[0.0, 0.0]]),
        ("categorical_crossentropy", [[0, 1]]),
        ("binary_crossentropy", [[0, 1]]),
    ],
)
def test_nameless_inputs_and_targets_are_x_and_y(loss, y):
    model = mg.Sequential(
        [mg.layers.Dense(3), mg.layers.Dropout(0.5), mg.layers.Dense(2, "softmax")]
    )
    model.compile(loss=loss)
    nodes = Snapshot(Walk.of(model.compute_loss([[3.0, 4.0]], y, training=True))).nodes
    values = {node.symbol: node.value.first for node in nodes}
    assert (values["x"], values["y"]) == ([3, 4], y[0])
