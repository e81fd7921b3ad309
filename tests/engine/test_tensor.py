import copy
import gc
import pickle
import threading
import tracemalloc
import weakref

import numpy as np
import pytest

import minigrad as mg


def test_numpy_keeps_the_graph_or_refuses():
    x, array = mg.Variable([1.0, 2]), np.array([3.0, 4])
    for y in (array * x, array @ x, array - x, np.sin(x), np.sum(x), np.float64(2) * x):
        assert isinstance(y, mg.Tensor)
        assert y.requires_grad
    for lacking in (np.fft.fft, np.median, np.cbrt, np.add.reduce, lambda x: np.sum(x, 0, float)):
        with pytest.raises(TypeError, match="cannot differentiate"):
            lacking(x)
    with pytest.raises(TypeError, match="graph would be lost"):
        array += x
    assert np.allclose(x, [1, 2])
    assert np.clip(x, a_min=1.5, a_max=None).tolist() == [1.5, 2]
    assert np.where(x > 1)[0].tolist() == [1]
    assert mg.Tensor(np.array([[0.5, True]], object)).tolist() == [[0.5, 1]]
    assert np.median(x.detach()) == 1.5


def test_values_are_read_only():
    x = mg.Variable([1.0, 2])
    for view in (x.numpy(), np.asarray(x), x.data):
        with pytest.raises(ValueError, match="read-only"):
            view[0] = 5
    with pytest.raises(TypeError, match="in place"):
        x[0] = 5
    np.array(x)[0] = 5
    assert x.tolist() == [1, 2]


def test_the_familiar_updates_rebind():
    w = original = mg.Variable([1.0, 2])
    loss = (w * w).sum()
    w.data -= 0.5
    with mg.no_grad():
        w *= 2
    assert w is original
    assert w.tolist() == [1, 3]
    loss.backward()
    assert w.grad.tolist() == [2, 4]
    with pytest.raises(RuntimeError, match="no_grad"):
        w -= 1
    with pytest.raises(ValueError, match="shape"):
        w.assign([1.0])


@pytest.mark.parametrize("backward", [False, True])
def test_a_long_chain_is_freed_without_the_cycle_collector(backward):
    x = mg.Variable(1.0)
    y = x + 1
    first = weakref.ref(y)
    gc.disable()
    try:
        for _ in range(200_000):
            y = y + 1
        if backward:
            y.backward()
            assert x.grad == 1
        del y
        assert first() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("keep", ["list", "sum"])
def test_kept_losses_do_not_keep_their_graphs(keep):
    w, kept, total = mg.Variable(np.ones(2_000)), [], 0
    tracemalloc.start()
    for _ in range(1_000):
        loss = mg.tanh(w * w).sum()
        loss.backward()
        w.data -= 0.001 * w.grad
        w.zero_grad()
        if keep == "list":
            kept.append(loss)
        else:
            total = total + loss
    used = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert used < 3e6  # the graphs would take 80 MB


def test_a_carried_state_is_an_error_and_never_a_cut_gradient():
    w, state = mg.Variable(0.5), mg.Tensor(1.0)
    with pytest.raises(RuntimeError, match="detach"):
        for _ in range(4):
            state = mg.tanh(w * state)
            (state * 2).backward()
            w.assign_sub(0.01)


def test_no_grad_holds_for_its_own_block_and_thread():
    w, seen = mg.Variable(1.0), []
    with mg.no_grad():
        with mg.no_grad():
            pass
        other = threading.Thread(target=lambda: seen.append((w * 2).requires_grad))
        other.start()
        other.join()
        seen.append((w * 2).requires_grad)
    assert [*seen, (w * 2).requires_grad] == [True, False, True]


def test_a_copy_is_a_leaf():
    w = mg.Variable([1.0, 2], name="w", dtype="float32")
    for twin in (copy.deepcopy(w), pickle.loads(pickle.dumps(w))):
        twin.assign_add(1)
        assert repr(twin) == "Variable([2., 3.], dtype=float32, requires_grad=True, name='w')"
    assert w.tolist() == [1, 2]
    assert pickle.loads(pickle.dumps(w * 2)).op is None


def test_a_list_of_tensors_keeps_its_graph():
    a, b = mg.Variable(1.0), mg.Variable(2.0)
    (mg.sum([a, b * b]) + (mg.Tensor([1.0, 1]) * [a, 5.0]).sum()).backward()
    assert (a.grad, b.grad) == (2, 4)


@pytest.mark.parametrize("dtype", ["uint8", "int64", "float32"])
@pytest.mark.parametrize(
    "f",
    [
        np.linalg.norm,
        np.trace,
        np.isinf,
        lambda x: np.trace(x[:1]),
        lambda x: np.sort(x, None),
        lambda x: x.round(-1),
        lambda x: x.copy().round(),
        lambda x: (round(x[0, 0]), 17 in x, 18 in x),
    ],
)
def test_everyday_calls_match_numpy(f, dtype):
    array = np.array([[200, 17, 94], [3, 120, 55]], dtype)
    found, wanted = np.asarray(f(mg.Tensor(array))), np.asarray(f(array))
    np.testing.assert_allclose(found, wanted, rtol=1e-6, strict=True)


def test_pad_refuses_a_value_for_each_side():
    with pytest.raises(ValueError, match="one number"):
        mg.pad(mg.Tensor([[1.0, 2.0]]), ((1, 1), (0, 0)), constant_values=(1, 2))
