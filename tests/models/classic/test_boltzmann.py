import itertools

import numpy as np
import pytest

from minigrad import models


def test_the_score_of_each_pattern_is_its_log_probability():
    # Without weights, each unit is on by itself, with the sigmoid of its bias.
    on = np.array([0.9, 0.5, 0.2])
    machine = models.BoltzmannMachine().set_weights(np.zeros((3, 3)), np.log(on / (1 - on)))
    for bits in itertools.product([0, 1], repeat=3):
        assert machine.score([bits]) == pytest.approx(np.log(np.where(bits, on, 1 - on).prod()))
