"""Every public attribute of every loss, metric, optimizer and schedule takes effect, or raises."""

import copy
import inspect
import pickle

import numpy as np
import pytest

import minigrad as mg
from minigrad import losses, metrics, optimizers
from minigrad.optimizers import schedules

BASES = (losses.Loss, metrics.Metric, optimizers.Optimizer, schedules.LearningRateSchedule)
CLASSES = [
    x
    for module, base in zip((losses, metrics, optimizers, schedules), BASES, strict=True)
    for name, x in vars(module).items()
    if isinstance(x, type) and issubclass(x, base) and x is not base and name[0] != "_"
]
# fmt: off
START = {
    "initial_learning_rate": 0.1, "decay_steps": 4, "decay_rate": 0.5, "boundaries": [2],
    "values": [0.1, 0.2], "fn": losses.mse, "warmup_target": 0.3, "warmup_steps": 2,
    "learning_rate": 0.1, "momentum": 0.5, "k": 2, "beta_2": 0.5, "num_classes": 3,
    "target_class_ids": [0], "sparse_y_pred": False,
}
OTHER = {
    "learning_rate": 0.03, "weight_decay": 0.5, "clipnorm": 0.01, "clipvalue": 0.01,
    "global_clipnorm": 0.01, "momentum": 0.8, "nesterov": True, "initial_accumulator_value": 3.0,
    "epsilon": 0.5, "rho": 0.3, "centered": True, "beta_1": 0.3, "beta_2": 0.9, "amsgrad": True,
    "initial_learning_rate": 0.7, "decay_steps": 3, "decay_rate": 0.9, "staircase": True,
    "end_learning_rate": 0.05, "power": 2, "cycle": True, "alpha": 0.4, "warmup_target": 0.9,
    "warmup_steps": 3, "boundaries": [5], "values": [0.3, 0.4], "reduction": "sum",
    "dtype": "float32", "delta": 0.1, "axis": 1, "from_logits": True, "label_smoothing": 0.3,
    "ignore_class": 1, "threshold": 0.2, "thresholds": [0.2], "k": 1, "num_thresholds": 5,
    "curve": "PR", "fn": losses.mae, "options": {"unused": 1}, "top_k": 1, "class_id": 1,
    "summation_method": "majoring", "multi_label": True, "num_labels": 3,
    "label_weights": [1, 0, 5],
    "average": "micro", "beta": 2.0, "num_classes": 4, "target_class_ids": [1],
}
FIXED = {
    "thresholds", "num_thresholds", "fn", "options", "top_k", "multi_label", "num_labels",
    "num_classes",
}
FIXED_IN = {metrics.F1Score: "beta", metrics.MeanIoU: "target_class_ids"}
TOTALS = {
    "total", "count", "true_positives", "false_positives", "true_negatives", "false_negatives",
    "total_cm",
}
AVERAGING = {"use_ema": True, "ema_momentum": 0.5, "ema_overwrite_frequency": 3}
TESTED_BELOW = {"name", "targets", "direction", "built", "iterations", *TOTALS, *AVERAGING}
SHAPES = {"sparse_y_true", "sparse_y_pred"}  # other values would need other data
# fmt: on
every_class = pytest.mark.parametrize(
    "cls", CLASSES, ids=lambda x: f"{x.__module__[9]}-{x.__name__}"
)


def make(cls, **options):
    names = inspect.signature(cls).parameters
    return cls(**{name: START[name] for name in names if name in START} | options)


def exercise(thing):
    """A function that uses `thing` and returns numbers, and one that starts it afresh."""
    rng, name = np.random.default_rng(0), type(thing).__name__
    if isinstance(thing, schedules.LearningRateSchedule):
        return lambda: mg.stack([thing(step) for step in (0, 1, 3, 5)]), lambda: None
    if isinstance(thing, optimizers.Optimizer):
        w, gradients = mg.Variable([1.0, 2.0]), rng.normal(size=(3, 2)) * [[3], [0.5], [0.1]]

        def steps():
            for gradient in gradients:
                thing.apply([gradient], [w])
            return w * 1

        def restart():
            w.assign([1.0, 2.0])
            thing.iterations = 0
            for slot in thing.variables[2:]:
                slot.assign(np.full(2, thing.slot_start()) if slot.ndim else 1)  # Nadam's product

        return steps, restart
    labels, p = rng.integers(0, 3, (4, 3)), rng.dirichlet(np.ones(3), (4, 3))
    y = labels if "Sparse" in name or name in ("IoU", "MeanIoU") else np.eye(3)[labels]
    if isinstance(thing, losses.Loss):
        if name == "BinaryCrossentropy":  # a plain mean would be the same over either axis
            return lambda: thing(y, p, np.arange(3)[None]), lambda: None
        return lambda: thing(y, p), lambda: None
    data = [p] if name in ("Mean", "Sum") else [y, p.round() if name == "Accuracy" else p]
    return lambda: thing(*data), thing.reset_state


def attributes(thing):
    return [name for name in vars(thing) if name[0] != "_" and name not in TESTED_BELOW | SHAPES]


@every_class
@pytest.mark.parametrize("when", ["new", "used", "compiled"])
def test_an_assigned_option_acts_as_in_the_constructor(cls, when):
    names = attributes(make(cls)) + (["learning_rate"] if issubclass(cls, BASES[2]) else [])
    for name in names:
        run, restart = exercise(thing := make(cls))
        run = mg.jit(run) if when == "compiled" else run
        if when != "new":
            run()
            restart()
        if (
            name in FIXED
            or name == FIXED_IN.get(cls)
            or (cls is metrics.BinaryIoU and name in ("axis", "ignore_class"))
            or (name == "dtype" and isinstance(thing, metrics.Metric))
            or (name == "initial_accumulator_value" and when != "new")
        ):
            with pytest.raises(AttributeError, match=f"{name}.* cannot change"):
                setattr(thing, name, OTHER[name])
            continue
        setattr(thing, name, OTHER[name])
        got, wanted = run(), exercise(make(cls, **{name: OTHER[name]}))[0]()
        before = exercise(make(cls))[0]()
        np.testing.assert_allclose(got, wanted, rtol=1e-5, err_msg=name)
        assert got.dtype == wanted.dtype
        assert got.dtype != before.dtype or not np.allclose(got, before, 1e-7, 0), name
        assert thing.get_config() == make(cls, **{name: OTHER[name]}).get_config()


def test_the_options_of_the_moving_average_may_be_assigned():
    assigned = optimizers.SGD()
    for name, value in AVERAGING.items():
        setattr(assigned, name, value)
    got, wanted, plain = (
        exercise(x)[0]().tolist() for x in (assigned, optimizers.SGD(**AVERAGING), optimizers.SGD())
    )
    assert got == wanted != plain
    with pytest.raises(AttributeError, match=r"use_ema.* cannot change"):
        assigned.use_ema = False


@every_class
def test_wrong_values_and_unknown_names_are_refused(cls):
    thing = make(cls)
    for name in {*vars(thing), "learning_rate", "lr", "nmae", "use_ema", "monitor"} - TOTALS:
        if name[0] != "_":
            with pytest.raises((ValueError, AttributeError), match=name):
                setattr(thing, name, 5 if name == "name" else "nonsense")
    assert thing.get_config() == make(cls).get_config()


@every_class
def test_a_copy_has_the_same_options(cls):
    thing = make(cls)
    thing.name = "renamed"
    wanted = exercise(make(cls))[0]()
    for twin in (
        copy.deepcopy(thing),
        pickle.loads(pickle.dumps(thing)),
        cls.from_config(thing.get_config()),
    ):
        assert twin.name == "renamed"
        np.testing.assert_array_equal(exercise(twin)[0](), wanted)


def test_assigned_state_reaches_compiled_code():
    w, sgd = mg.Variable(0.0), optimizers.SGD(schedules.PiecewiseConstantDecay([5], [1, 10]))
    mean = metrics.Mean()
    step = mg.jit(lambda: (sgd.apply([-1.0], [w]), mean(w))[1])
    assert step() == 1
    sgd.iterations, mean.total, mean.count = 6, 100, 2
    assert step() == (100 + 11) / 3
    mean.reset_state()
    assert mean.total == 0
    with pytest.raises(AttributeError, match="built"):
        sgd.built = False
    for change in (
        lambda: sgd.learning_rate.assign(0.5),
        lambda: setattr(sgd, "learning_rate", 0.5),
    ):
        with pytest.raises(TypeError, match="follows a schedule"):
            change()


def test_a_subclass_keeps_attributes_of_its_own():
    class Counting(optimizers.SGD):
        def build(self, variables):
            self.momentums = len(variables)
            super().build(variables)

    class Short(optimizers.Optimizer):
        def __init__(self, lr):
            super().__init__(1.0)
            self.lr = lr

    optimizer = Counting()
    optimizer.apply([1.0], [mg.Variable(0.0)])
    optimizer.notes = "mine"
    Short(0.1).lr = 0.2
    for name in ("lr", "learningrate", "Momentum"):
        with pytest.raises(AttributeError, match=r"learning_rate|momentum"):
            setattr(optimizer, name, 0.0)


def test_arguments_stand_where_keras_has_them():
    assert losses.Huber(2.0, "sum").reduction == "sum"
    assert losses.SparseCategoricalCrossentropy(True, -1, "sum", 1).axis == 1
    assert optimizers.AdamW(0.1, 0.2, 0.3).beta_1 == 0.3
    assert metrics.BinaryAccuracy("a", None, 0.1).threshold == 0.1
    assert metrics.AUC(200, "ROC", "minoring").summation_method == "minoring"
    assert metrics.Precision(0.5, 2).top_k == 2
    assert metrics.Metric("float32", "a").name == losses.Loss("a").name == "a"
    for cls, arguments in [
        (metrics.R2Score, ("variance_weighted_average",)),
        (metrics.Metric, ("score",)),
        (losses.Loss, ("sum",)),
    ]:
        with pytest.raises((TypeError, ValueError)):
            cls(*arguments)


def test_converted_arguments_of_a_subclass_survive_saving(tmp_path):
    class Scaled(losses.LossFunctionWrapper):
        def __init__(self, percent=100):
            super().__init__(losses.huber, delta=percent / 100)

    class Near(metrics.MeanMetricWrapper):
        def __init__(self, percent=100, **kwargs):
            super().__init__(lambda y, p, by: (abs(y - p) < by).mean(-1), "near", by=percent / 100)

    class Halving(schedules.LearningRateSchedule):
        def __init__(self, start=1.0):
            self.twice = 2 * start

        def __call__(self, step):
            return self.twice / 2 * 0.5**step

    class Damped(optimizers.Optimizer):
        def __init__(self, rate=1.0, percent=100, **kwargs):
            super().__init__(rate, **kwargs)
            self.share = percent / 100

        def update_step(self, gradient, variable, learning_rate):
            variable.assign_sub(self.share * learning_rate * gradient)

    model, x, y = mg.Sequential([mg.Input((1,)), mg.layers.Dense(1)]), np.ones((2, 1)), [2, 9]
    model.compile(Damped(Halving(0.3), 40, clipvalue=0.1), Scaled(20), metrics=[Near(500)])
    model.train_on_batch(x, np.array(y))
    model.save(tmp_path / "m.keras")
    ours = {cls.__name__: cls for cls in (Scaled, Near, Halving, Damped)}
    loaded = mg.models.load_model(tmp_path / "m.keras", ours)
    for _ in range(2):
        assert loaded.train_on_batch(x, np.array(y)) == model.train_on_batch(x, np.array(y))
