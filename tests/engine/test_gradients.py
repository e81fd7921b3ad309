"""Gradients that other libraries have got wrong, eager and compiled."""

import warnings

import numpy as np
import pytest

import minigrad as mg


def pool(x, size, stride):
    return mg.windows(x.reshape(1, -1, 1), (size,), (stride,)).max(2)


CASES = {
    "paths meet": (lambda x: (x * x) * (x * x) + x * x, 3.0, 114),
    "where broadcasts": (lambda x: mg.where([True, False, True], x, 0), [2.0], [2]),
    "clip broadcasts": (lambda x: mg.clip(x, [0, 0, 3], 9), [2.0], [2]),
    "broadcast_to": (lambda x: mg.broadcast_to(x, (2, 3)), [2.0], [6]),
    "repeated positions": (lambda x: x[[2, 0, 2, 2]], [1.0, 2, 3], [1, 0, 3]),
    "tied max": (mg.max, [3.0, 1, 3], [0.5, 0, 0.5]),
    "tied maximum": (lambda x: mg.maximum(x, x), [2.0], [1]),
    "tied pooling": (lambda x: pool(x, 2, 2), [4.0, 4], [0.5, 0.5]),
    "overlapping pooling": (lambda x: pool(x, 2, 1), [1.0, 9, 1], [0, 2, 0]),
    "dilated windows overlap": (
        lambda x: mg.windows(x.reshape(1, -1, 1), (2,), strides=(2,), dilation=(2,)),
        [1.0, 2, 3, 4, 5],
        [1, 0, 2, 0, 1],
    ),
    "x ** 0": (lambda x: x**0, 0.0, 0),
    "powers at 0": (lambda x: x ** [0, 1, 2], 0.0, 1),
    "0 ** p": (lambda p: 0**p, 2.0, 0),
    "unselected log": (lambda x: mg.where(x > 0, x * mg.log(x), 0), [-1.0, 1], [0, 1]),
    "unselected sqrt": (lambda x: mg.sqrt(x)[1], [0.0, 4], [0, 0.25]),
    "sqrt of relu": (lambda x: mg.sqrt(mg.relu(x)), [-1.0, 4], [0, 0.25]),
    "a real infinity": (mg.sqrt, [0.0], [np.inf]),
    "second derivative": (mg.grad(lambda x: mg.tanh(x) ** 2), 0.0, 2),
    "norm at 0": (lambda x: mg.norm(x) ** 2, [0.0, 0], [0, 0]),
    "largest size": (lambda x: mg.norm(x, np.inf), [2.0, -5], [0, -1]),
    "a slice among whole uses": (lambda x: (2 * x).sum() + x[0] + (4 * x).sum(), [1.0, 1], [7, 6]),
    "std of equals": (mg.std, [3.0, 3], [0, 0]),
    "prod with a zero": (mg.prod, [5.0, 0, 2], [0, 10, 0]),
    "prod with two": (mg.prod, [0.0, 0, 2], [0, 0, 0]),
}


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("way", ["backward", "grad", "jit"])
@pytest.mark.parametrize("name", CASES)
def test_gradient(name, way):
    function, point, expected = CASES[name]
    if way == "backward":
        x = mg.Tensor(point, requires_grad=True)
        function(x).sum().backward()
        found = x.grad
    else:
        gradient = mg.grad(lambda x: function(x).sum())
        if way == "jit":
            gradient = mg.jit(gradient)
            gradient(np.ones_like(point))  # traced where nothing is special
        found = gradient(np.array(point))
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_large_inputs_saturate_quietly(compiled, dtype):
    wrap = mg.jit if compiled else lambda f: f
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for f in (mg.sigmoid, mg.tanh):
            slope = wrap(mg.grad(lambda x, f=f: f(x).sum()))(np.array([-800, 800], dtype))
            assert slope.tolist() == [0, 0]
        assert wrap(mg.log_softmax)(mg.Tensor([900, 0], dtype=dtype)).tolist() == [0, -900]
    assert np.isnan(wrap(mg.relu)(mg.Tensor(np.nan, dtype=dtype)).item())


def test_backward_twice_through_a_shared_node():
    x = mg.Tensor(2.0, requires_grad=True)
    h = x * x
    (3 * h).backward()
    (5 * h).backward()
    assert (x.grad, h.grad) == (32, 8)


def test_editing_an_array_after_forward_changes_nothing():
    data, factor, positions = np.array([1.0, 2]), np.array([3.0, 4]), np.array([1, 1])
    mask = np.array([True, False])
    x = mg.Tensor(data, requires_grad=True)
    y = (x * x * factor).sum() + x[positions].sum() + mg.where(mask, x, 0).sum() + x[mask].sum()
    data[:], factor[:], positions[:], mask[:] = 0, 0, 0, False
    y.backward()
    assert x.grad.tolist() == [8, 18]


def test_gradients_of_any_order_use_the_values_that_forward_saw():
    w = mg.Variable(2.0)

    def cube_then_move(x):
        y = (x * w) ** 3
        w.assign(10.0)
        return y

    assert mg.grad(mg.grad(cube_then_move))(1.0).item() == 6 * 2**3


def test_gradient_has_its_tensor_s_type():
    x = mg.Tensor([1, 2], requires_grad=True, dtype="float32")
    assert (x * 0.5).dtype == np.float32
    for y in (x.max(), (x * np.ones(2)).sum()):
        x.zero_grad()
        y.backward()
        assert x.grad.dtype == np.float32


def test_each_grad_is_a_writable_array_of_its_own():
    a, b = mg.Variable([1.0, 2]), mg.Variable([3.0, 4])
    total = a + b
    total.sum().backward()
    a.grad[0] = 7
    a.grad *= 2
    assert (a.grad.tolist(), b.grad.tolist(), total.grad.tolist()) == ([14, 2], [1, 1], [1, 1])


def test_seeds():
    x = mg.Tensor([1, 2], requires_grad=True)
    assert x.dtype == np.float64
    with pytest.raises(ValueError, match=r"\.sum\(\)"):
        (x * 2).backward()
    with pytest.raises(ValueError, match="seed has shape"):
        (x * 2).backward([1.0])
    (x * 2).backward([1, 10])
    assert x.grad.tolist() == [2, 20]
    with pytest.raises(RuntimeError, match="no graph"):
        mg.Tensor(1.0).backward()


@pytest.mark.parametrize("branch", [lambda x: mg.log(x) @ x, lambda x: mg.log(x).softmax()[0]])
def test_an_unselected_branch_that_mixes_elements_adds_nothing(branch):
    slope = mg.grad(lambda x: mg.where(x.min() > 0, branch(x), x.sum()))
    with np.errstate(all="ignore"):
        for f in (slope, mg.jit(slope)):
            assert f(np.array([-1.0, 2.0])).tolist() == [1, 1]


@pytest.mark.parametrize(
    "f",
    [
        lambda x: mg.sqrt(x) * mg.sqrt(x),
        lambda x: mg.cosh(mg.sqrt(x)),
        lambda x: (x ** (1 / 3)) ** 3,
        lambda x: mg.sqrt(x) @ mg.sqrt(x),
        lambda x: mg.where(x < 1, mg.sqrt(x) ** 2, x),
    ],
)
def test_a_computed_zero_does_not_hide_an_infinite_slope(f):
    slope = mg.grad(lambda x: f(x).sum())
    for way in (slope, mg.jit(slope)):
        assert np.isnan(way(np.zeros(1)).item())  # the true slopes are 1 or 1/2, and never 0


@pytest.mark.parametrize(
    "choose", [lambda y: mg.where([[True], [False]], y, 0), lambda y: y[0], lambda y: y[[0]]]
)
@pytest.mark.parametrize("head", [mg.identity, mg.tanh, mg.log_softmax])
def test_rows_that_are_not_selected_may_hold_nan(choose, head):
    w = np.array([[0.1, -0.2], [0.3, 0.4]])
    slope = mg.grad(lambda w, x: (choose(head(x @ w)) ** 2).sum())
    wanted = slope(w, np.array([[1.0, 2.0], [0.0, 0.0]]))
    with np.errstate(all="ignore"):
        for way in (slope, mg.jit(slope)):
            np.testing.assert_allclose(way(w, np.array([[1.0, 2.0], [np.nan, np.inf]])), wanted)
            assert np.isnan(way(w, np.array([[np.nan, 2.0], [0.0, 0.0]])).numpy()).any()


def test_a_kept_prediction_keeps_its_mask_when_its_graph_is_released():
    embed, kept = mg.layers.Embedding(3, 2, mask_zero=True), []
    for _ in range(3):
        kept.append(embed([[2, 0]]))
        mg.optimizers.SGD().minimize(kept[-1].sum(), embed.weights)
    assert not kept[0].inputs
    assert kept[0].mask.tolist() == kept[0].detach().mask.tolist() == [[True, False]]


def test_only_a_zero_in_the_seed_hides_an_infinite_slope():
    x = mg.Tensor([0.0, 0, 0], requires_grad=True)
    with np.errstate(all="ignore"):
        mg.sqrt(x).backward([-1.0, 0, 1])
    assert x.grad.tolist() == [-np.inf, 0, np.inf]
