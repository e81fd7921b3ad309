"""Every loss and metric under weights and masks, against the same rows repeated or left out."""

import numpy as np
import pytest

import minigrad as mg
from minigrad import losses, metrics

CLASSES = [getattr(x, name) for x in (losses, metrics) for name in x._NAMES if name[0].isupper()]
NEEDS_A_ROW = ("Categorical", "Cosine", "KL")
ARGUMENTS = {
    metrics.F1Score: ("macro", 0.3),
    metrics.FBetaScore: ("weighted", 2.0, 0.3),
    metrics.IoU: (2, [1]),
    metrics.MeanIoU: (2,),
}
both = pytest.mark.parametrize("wrap", [lambda f: f, mg.jit], ids=["eager", "compiled"])


def every(classes):
    return pytest.mark.parametrize("cls", classes, ids=lambda x: f"{x.__module__[9]}-{x.__name__}")


def make(cls):
    if issubclass(cls, losses.Loss):
        return cls(reduction="mean_with_sample_weight")
    return cls(2) if "TopK" in cls.__name__ else cls(*ARGUMENTS.get(cls, ()))


def data(cls, shape):
    rng = np.random.default_rng(1)
    labels, p = rng.integers(0, 3, shape), rng.dirichlet(np.ones(3), shape)
    y = labels if "Sparse" in cls.__name__ else np.eye(3)[labels]
    return y, p.round() if cls in (metrics.Accuracy, metrics.IoU, metrics.MeanIoU) else p


def with_mask(values, mask):
    values = mg.Tensor(values)
    values.mask = mg.Tensor(mask)
    return values


@every(CLASSES)
@pytest.mark.parametrize("shape", [(), (4,), (4, 1), (1, 4), (4, 4), (4, 4, 1)], ids=str)
def test_a_whole_weight_counts_like_repeating(cls, shape):
    (y, p), weights = data(cls, (4, 4)), np.random.default_rng(2).integers(1, 4, shape)
    times = np.broadcast_to(weights.reshape((*shape, 1, 1)[:2]), (4, 4)).ravel()
    repeated = [x.reshape(16, *x.shape[2:]).repeat(times, 0) for x in (y, p)]
    assert make(cls)(y, p, weights).item() == pytest.approx(make(cls)(*repeated).item())


@every([x for x in CLASSES if not any(word in x.__name__ for word in NEEDS_A_ROW)])
@pytest.mark.parametrize("column", [False, True])
def test_predictions_with_one_axis_are_rows(cls, column):
    (y, p), weights = (x[:, 0] for x in data(cls, 8)), np.array([1, 0, 2, 3, 0, 1, 1, 4])
    wanted = make(cls)(y.repeat(weights)[:, None], p.repeat(weights)[:, None]).item()
    assert make(cls)(y, p, weights[:, None] if column else weights).item() == pytest.approx(wanted)
    kept = weights > 0
    wanted = make(cls)(y[kept, None], p[kept, None]).item()
    assert make(cls)(y[:, None] if column else y, with_mask(p, kept)).item() == pytest.approx(
        wanted
    )


@every(CLASSES)
@both
def test_padding_is_neither_counted_nor_checked(cls, wrap):
    (y, p), mask = data(cls, (3, 3)), np.tri(3, dtype=bool)
    weights = np.arange(1, 4)
    wanted = make(cls)(y[mask], p[mask], weights.repeat(weights)).item()
    y[~mask], thing = -7, make(cls)
    got = wrap(lambda y, p: thing(y, p, weights))(y, with_mask(p, mask))
    assert got.item() == pytest.approx(wanted)


def mean_of_all(y, p):
    return abs(y - p).mean()


@pytest.mark.parametrize("wrapper", [losses.LossFunctionWrapper, metrics.MeanMetricWrapper])
def test_one_number_cannot_be_weighted_or_masked(wrapper):
    y, p, mask = np.array([[[1.0], [5.0]]] * 2), np.zeros((2, 2, 1)), np.array([[True, False]] * 2)

    def careful(y, p):
        result = abs(y - p)[:, 0].mean()
        result.mask = True
        return result

    assert wrapper(mean_of_all)(y, with_mask(p, mask | True)) == 3
    assert wrapper(careful)(y, with_mask(p, mask)) == 1
    assert wrapper(lambda y, p: losses.MeanAbsoluteError()(y, p))(y, with_mask(p, mask)) == 1
    with pytest.raises(ValueError, match=r"mean_of_all returns one number.*sample_weight"):
        wrapper(mean_of_all)(y, p, [1, 2])
    with pytest.raises(ValueError, match=r"mean_of_all returns one number.*padding"):
        wrapper(mean_of_all)(y, with_mask(p, mask))
    with pytest.raises(ValueError, match=r"returns shape \(2,\).*padding"):
        wrapper(lambda y, p: abs(y - p).mean((1, 2)))(y, with_mask(p, mask))


def test_a_loss_object_as_a_metric_is_weighted_by_row():
    assert metrics.MeanMetricWrapper(losses.MeanAbsoluteError())([0, 0], [2.0, 6.0], [3, 1]) == 3


def test_weights_of_another_shape_are_refused():
    for thing in (losses.Huber(), metrics.BinaryAccuracy(), metrics.AUC(), metrics.R2Score()):
        with pytest.raises(ValueError, match=r"Weights of shape \(3,\)"):
            thing(np.ones((2, 3)), np.ones((2, 3)), np.ones(3))
