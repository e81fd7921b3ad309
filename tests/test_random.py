import numpy as np
import pytest

import minigrad as mg

N = 200_000


def test_uniform_is_even_and_uncorrelated():
    a, b = (mg.random.uniform(N).numpy() for _ in range(2))
    assert 0 <= a.min() <= a.max() < 1
    counts = np.histogram(a, 100, (0, 1))[0]
    assert 60 < ((counts - N / 100) ** 2 / (N / 100)).sum() < 150  # χ² with 99 degrees
    for x, y in ((a, b), (a[1:], a[:-1]), (a[1:], b[:-1])):
        assert abs(np.corrcoef(x, y)[0, 1]) < 0.01


def test_other_distributions():
    z = mg.random.normal(N, mean=1, stddev=2).numpy()
    assert (z.mean(), z.std(), (abs(z - 1) < 2).mean()) == pytest.approx((1, 2, 0.683), abs=0.015)
    dice = mg.random.randint(N, 1, 4).numpy()
    assert np.bincount(dice) / N == pytest.approx([0, 1 / 3, 1 / 3, 1 / 3], abs=0.005)
    drawn = mg.random.categorical(np.log([[0.7, 0.2, 0.1]]), N).numpy()[0]
    assert np.bincount(drawn) / N == pytest.approx([0.7, 0.2, 0.1], abs=0.005)
    kept = mg.random.dropout(np.ones(N), 0.25).numpy()
    assert ((kept == 0).mean(), kept.mean()) == pytest.approx((0.25, 1), abs=0.005)


def test_seeds_repeat():
    mg.random.seed(5)
    first = mg.random.normal(3).tolist()
    assert mg.random.normal(3).tolist() != first
    mg.random.seed(5)
    assert mg.random.normal(3).tolist() == first
    assert mg.random.normal(3, seed=1).tolist() == mg.random.normal(3, seed=1).tolist()


@pytest.mark.parametrize(
    "draw",
    [
        lambda seed: mg.random.uniform(50, seed=seed),
        lambda seed: mg.random.normal(50, seed=seed),
        lambda seed: mg.random.randint(50, 0, 9, seed=seed),
        lambda seed: mg.random.gumbel(50, seed=seed),
        lambda seed: mg.random.categorical(np.zeros((1, 9)), 50, seed=seed),
        lambda seed: mg.random.dropout(np.ones(50), 0.5, seed=seed),
    ],
    ids=["uniform", "normal", "randint", "gumbel", "categorical", "dropout"],
)
def test_every_distribution_follows_its_own_seed(draw):
    assert draw(1).tolist() == draw(1).tolist() != draw(2).tolist()


def test_a_short_noise_shape_lines_up_with_the_last_axes():
    kept = mg.random.dropout(np.ones((1, 3, 50)), 0.5, noise_shape=[None]).numpy()[0]
    assert (kept == kept[0]).all() and set(kept[0]) == {0, 2}


def test_shuffle_gives_each_row_once_and_every_order_a_chance():
    x, stream = np.arange(6).reshape(2, 3), mg.random.SeedGenerator(0)
    found = [mg.random.shuffle(x, 1, stream).numpy() for _ in range(60)]
    assert all((y[1] == y[0] + 3).all() and sorted(y[0]) == [0, 1, 2] for y in found)
    assert len({y.tobytes() for y in found}) == 6
