"""When "auto" compiles, on batches whose lengths keep changing."""

import numpy as np

import minigrad as mg
from minigrad import layers


def fitted(lengths, epochs):
    model = mg.Sequential([mg.Input((None, 4)), layers.SimpleRNN(8), layers.Dense(1)])
    model.compile("sgd", "mse")

    class Batches(mg.utils.PyDataset):
        def __len__(self):
            return len(lengths)

        def __getitem__(self, i):
            return np.ones((2, lengths[i], 4), "float32"), np.ones(2)

    model.fit(Batches(), epochs=epochs, verbose=0)
    (step,) = model._runner.compiled.values()
    return step


def test_lengths_that_keep_coming_back_are_all_compiled():
    assert fitted(range(30, 50), epochs=40).compilations == 20


def test_lengths_that_never_come_back_are_mostly_left_eager():
    assert fitted(range(5, 65), epochs=1).compilations <= 3
