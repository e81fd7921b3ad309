import numpy as np
import pytest

from minigrad import datasets

TABLES = {"and": "0001", "or": "0111", "xor": "0110", "nand": "1110", "nor": "1000", "XNOR": "1001"}


@pytest.mark.parametrize("name", TABLES)
def test_truth_tables(name):
    x, y = datasets.logic_gate(name)
    assert "".join(map(str, y)) == TABLES[name]
    signed_x, signed_y = datasets.logic_gate(name, bipolar=True)
    assert (signed_x == 2 * x - 1).all() and (signed_y == 2 * y - 1).all()


def test_xor_of_three_is_parity():
    assert datasets.logic_gate("xor", 3)[1].tolist() == [0, 1, 1, 0, 1, 0, 0, 1]


def test_the_arm_of_a_point_follows_from_its_angle_and_radius():
    x, y = datasets.spirals(200, classes=4, noise=0, turns=2)
    phase = np.arctan2(x[:, 1], x[:, 0]) / (2 * np.pi) - 2 * np.hypot(*x.T)
    assert (np.round(phase * 4) % 4 == y).all()
    assert len(set(y[-20:])) == 4  # so validation_split sees every class


def test_adding_marks_each_half_once():
    x, y = datasets.adding_task(5000, steps=7)
    assert (x[:, :3, 1].sum(1) == 1).all() and (x[:, 3:, 1].sum(1) == 1).all()
    np.testing.assert_allclose(x[x[..., 1] == 1][:, 0].reshape(-1, 2).sum(1), y[:, 0])
    assert np.mean((y - 1) ** 2) == pytest.approx(1 / 6, abs=0.01)


def test_copying_repeats_the_message_after_the_signal():
    x, y = datasets.copy_task(100, length=3, delay=4, symbols=5)
    assert (y[:, 7:] == x[:, :3]).all() and not y[:, :7].any()
    assert (x[:, 3:] == [0, 0, 0, 6, 0, 0, 0]).all() and set(x[:, :3].flat) == {1, 2, 3, 4, 5}


@pytest.mark.parametrize("make", [datasets.spirals, datasets.adding_task, datasets.copy_task])
def test_seeds_and_bad_counts(make):
    assert (make(seed=1)[0] == make(seed=1)[0]).all()
    assert (make()[0] != make()[0]).any()
    with pytest.raises(ValueError, match="samples"):
        make(0)
