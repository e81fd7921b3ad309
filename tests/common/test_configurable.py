"""What a user's object was made with survives its config, a file and cloning."""

import copy
import dataclasses
import pickle

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers, models

X = np.array([[2.0, 4.0]], "float32")


class Degrees(layers.Layer):
    def __init__(self, angle=90, **kwargs):
        super().__init__(**kwargs)
        self.angle = angle / 360

    def call(self, x):
        return x * self.angle


class Renamed(layers.Layer):
    def __init__(self, factor=1.0):
        super().__init__()
        self._k = factor

    def call(self, x):
        return x * self._k


class Kept(layers.Layer):
    def __init__(self, gain=1.0, **kwargs):
        super().__init__(**kwargs)
        self.gain = gain

    def call(self, x):
        return x * self.gain


class Halved(Kept):
    def __init__(self, gain, **kwargs):
        super().__init__(gain / 2, **kwargs)


class HalvedInBuild(Kept):
    def build(self, shape):
        self.gain /= shape[-1]


class Wide(layers.Dense):
    def __init__(self, units, **kwargs):
        super().__init__(2 * units, activation="relu", kernel_initializer="ones", **kwargs)


class HandedOn(layers.Dense):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)


class Popping(layers.Layer):
    def __init__(self, terms):
        super().__init__()
        self.first, self.terms = terms.pop(0), terms

    def call(self, x):
        return x * self.first + sum(self.terms)


class Starred(layers.Layer):
    def __init__(self, first, /, second, *more, **options):
        super().__init__()
        self.total = first + 10 * second + 100 * sum(more) + options.get("extra", 0)

    def call(self, x):
        return x * self.total


class Lazy(layers.Layer):
    def __init__(self):
        super().__init__()
        self.ready = False

    def call(self, x):
        if not self.ready:
            self.ready, self.shift = True, 3.0
        return x + self.shift


@dataclasses.dataclass(eq=False, repr=False)
class Fields(layers.Layer):
    gain: float = 1.0

    def __post_init__(self):
        super().__init__()

    def call(self, x):
        return x * self.gain


def changed(thing, **attributes):
    for name, value in attributes.items():
        setattr(thing, name, value)
    return thing


CASES = [
    (lambda: Degrees(180), [1, 2]),
    (lambda: Degrees(), [0.5, 1]),
    (lambda: changed(Degrees(180), angle=2.0), [4, 8]),
    (lambda: Renamed(factor=3), [6, 12]),
    (lambda: changed(Renamed(3), _k=5), [10, 20]),
    (lambda: changed(Kept(2.0), gain=7.0), [14, 28]),
    (lambda: Halved(6.0), [6, 12]),
    (lambda: changed(Halved(6.0), gain=5.0), [10, 20]),
    (lambda: HalvedInBuild(6.0), [6, 12]),
    (lambda: Wide(1), [6, 6]),
    (lambda: changed(Wide(1), activation=mg.activations.relu6, use_bias=False), [6, 6]),
    (lambda: HandedOn(1, "relu", False, kernel_initializer="ones"), [6]),
    (lambda: Popping([2, 3, 4]), [11, 15]),
    (lambda: Starred(1, 2, 3, 4, extra=1000), [3442, 6884]),
    (lambda: Starred(1, second=2), [42, 84]),
    (lambda: Lazy(), [5, 7]),
    (lambda: Fields(3.0), [6, 12]),
]


@pytest.mark.parametrize(("make", "wanted"), CASES)
def test_a_layer_is_made_again_as_it_is(make, wanted, tmp_path):
    model = mg.Sequential([mg.Input((2,)), layer := make()])
    for _ in range(2):  # a copy of a copy too
        model.save(tmp_path / "m.keras")
        loaded = models.load_model(tmp_path / "m.keras", {type(layer).__name__: type(layer)})
        twins = loaded, copy.deepcopy(model), pickle.loads(pickle.dumps(model))
        for twin in (model, *twins, *map(models.clone_model, twins)):
            np.testing.assert_allclose(twin(X), [wanted])
        model = loaded


def test_a_setting_that_was_kept_stands_under_its_own_name():
    config = changed(Kept(2.0, name="k"), gain=7.0, trainable=False).get_config()
    assert config == {"gain": 7.0, "name": "k", "trainable": False, "dtype": "float32"}


def test_a_list_that_its_owner_edits_later_changes_no_argument():
    class Stack(layers.Layer):
        def __init__(self, sizes):
            super().__init__()
            self.sizes, self.stack = sizes, [layers.Dense(n) for n in sizes]

    stack = Stack(sizes := [3])
    sizes.append(4)
    again = Stack.from_config(stack.get_config())
    assert (len(again.stack), again.sizes) == (1, [3, 4])


@pytest.mark.parametrize(
    "base",
    [
        mg.Model,
        mg.losses.Loss,
        mg.metrics.Mean,
        mg.optimizers.SGD,
        mg.optimizers.schedules.LearningRateSchedule,
        mg.initializers.Initializer,
        mg.regularizers.Regularizer,
        mg.constraints.Constraint,
    ],
)
def test_every_kind_of_object_remembers(base):
    class Own(base):
        def __init__(self, percent, times=1, **kwargs):
            super().__init__(**kwargs)
            self.percent, self.n = percent / 100, times

    again = Own.from_config(Own(30, times=4).get_config())
    assert (again.percent, again.n) == (0.3, 4)
