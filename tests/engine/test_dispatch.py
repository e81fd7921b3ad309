"""Every NumPy function and ufunc method, given Tensors, agrees with NumPy or is refused."""

import inspect
import itertools
import warnings

import numpy as np
import pytest

import minigrad as mg
from minigrad.engine import mode, tree

RNG = np.random.default_rng(0)
A, B, U, V = (RNG.uniform(0.2, 0.9, shape) for shape in [(3, 3), (3, 3), 3, 3])
SOLID, ORDER = RNG.uniform(0.2, 0.9, (2, 3, 3)), np.array([2, 0, 1])
ARGUMENTS = [
    *[(x, *rest) for x in (A, U, SOLID) for rest in [(), (0,), (1,), (2,), (-1,), ((1, 0),)]],
    *[(SOLID, *rest) for rest in [(0, 1), (1, 2), (1, None), (0, None, None, True), (1, 0, 2)]],
    *[(A, B), (U, V), (A, U), (SOLID, A), (SOLID, SOLID), (A, B, 1), (U, V, 4), (A, 0.3, 0.6)],
    *[([A, B],), ([A, B], 1), ([U, V],), (A, ORDER), (A, ORDER, 1), (A, ORDER[None], 1)],
    *[(A > 0.5, A, B), ("ij,jk", A, B), (A, 1, "edge"), (A, (9,)), (A, "float32")],
]
KEYWORDS = [
    *[{}, {"axis": 1}, {"axis": None}, {"keepdims": True}, {"ddof": 1}, {"dtype": "float32"}],
    *[{"order": "F"}, {"initial": 5.0}, {"where": True}, {"offset": 1}, {"k": 1}, {"ord": 1}],
    {"where": ORDER > 0, "initial": 0.0},
]
# These write files, or give whatever happens to be in memory or where it lies.
LEFT_OUT = {np.save, np.savez, np.savez_compressed, np.savetxt, np.empty_like}
LEFT_OUT |= {np.shares_memory, np.may_share_memory}


def functions():
    found = {}
    for module in (np, np.linalg, np.fft, np.emath, np.lib.stride_tricks):
        for name in dir(module):
            f = getattr(module, name, None)
            if isinstance(f, np.ufunc):
                methods = ("__call__", "reduce", "accumulate", "outer", "reduceat", "at")
                found[f"{module.__name__}.{name}"] = [getattr(f, method) for method in methods]
            elif type(f) is type(np.sum) and f not in LEFT_OUT:
                found[f"{module.__name__}.{name}"] = [f]
    return found


def call(f, args, kwargs, convert):
    def leaf(x):
        if not isinstance(x, np.ndarray):
            return x
        return convert(x.copy()) if x.dtype == float else x.copy()

    return f(*tree.map(leaf, args), **kwargs)


def cases(f):
    for args, kwargs in itertools.product(ARGUMENTS, KEYWORDS):
        if kwargs and not any(args is chosen for chosen in ARGUMENTS[:24:3]):
            continue
        try:
            yield args, kwargs, call(f, args, kwargs, np.asarray)
        except Exception:  # NumPy itself does not take these
            continue


@pytest.mark.parametrize("in_grad", [False, True])
def test_each_function_agrees_with_numpy_or_refuses(in_grad):
    agreed, source = set(), mg.Tensor(0.0, requires_grad=in_grad)
    with warnings.catch_warnings(), mode.setting(sources=(source,)):
        warnings.simplefilter("ignore")
        for name, forms in functions().items():
            for f in forms:
                for args, kwargs, wanted in cases(f):
                    try:
                        got = call(f, args, kwargs, lambda x: x + source)
                    except (TypeError, ValueError):
                        continue
                    where = f"{name} {f.__name__} {tree.map(np.shape, args)} {kwargs}"
                    for x, y in zip(tree.leaves(got), tree.leaves(wanted), strict=True):
                        if np.asarray(y).dtype.kind in "biufc":
                            value = x.numpy() if isinstance(x, mg.Tensor) else x
                            np.testing.assert_allclose(value, y, 1e-6, err_msg=where, strict=True)
                        if in_grad and np.asarray(y).dtype.kind in "fc":
                            is_constant = "_like" in name or "floor_divide" in name
                            assert is_constant or getattr(x, "requires_grad", False), where
                    agreed.add(name)
    assert len(agreed) > (100 if in_grad else 250)


@pytest.mark.parametrize("ufunc", [np.add, np.subtract, np.multiply, np.maximum, np.power])
def test_outer_keeps_its_own_arithmetic_and_its_graph(ufunc):
    np.testing.assert_allclose(ufunc.outer(mg.Tensor(U), A), ufunc.outer(U, A))
    assert mg.gradcheck(ufunc.outer, U, A)


@pytest.mark.parametrize(
    "write",
    [
        lambda out, x: np.copyto(out, x),
        lambda out, x: np.add.at(out, ORDER, x),
        lambda out, x: np.put(out, ORDER, x),
        lambda out, x: np.multiply(x, 2, out=out),
    ],
)
def test_a_graph_is_never_written_into_an_array(write):
    out = np.zeros(3)
    with pytest.raises(TypeError, match="graph would be lost"):
        write(out, mg.Variable(U))
    assert not out.any()


def test_a_tensor_is_never_changed_in_place():
    x = mg.Tensor(U)
    with pytest.raises(TypeError, match="in place"):
        np.add.at(x, ORDER, 1)
    assert x.tolist() == U.tolist()


def test_tables_on_the_left_keep_the_graph():
    pandas = pytest.importorskip("pandas")
    assert mg.grad(lambda x: (pandas.Series(V) * x).sum())(U).tolist() == V.tolist()
    with pytest.raises(TypeError, match="masked array"):
        np.ma.array(V) * mg.Variable(U)


def test_hidden_values_are_refused():
    hidden = np.ma.masked_equal([1.0, -999.0], -999)
    for use in (mg.Tensor, mg.sum, mg.tanh, lambda x: mg.Tensor([x, x]), lambda x: mg.ones(2) * x):
        with pytest.raises(ValueError, match="masked array"):
            use(hidden)


def test_an_error_quotes_the_value_that_is_no_number():
    with pytest.raises(TypeError, match="'tall'"):
        mg.Tensor([[1.5, 2], [3, "tall"]])


def test_every_op_has_help_of_its_own():
    texts = {
        getattr(mg.ops, name): inspect.getdoc(getattr(mg.ops, name)) for name in mg.ops.__all__
    }
    assert len(set(texts.values()) - {None, inspect.getdoc(mg.engine.Op)}) == len(texts)


def test_whole_numbers_come_back_as_numpys_own_outside_layers_and_traces():
    scores, labels = mg.Variable([0.1, 0.7, 0.2]), [mg.Tensor([0, 1]), mg.Tensor([0, 1])]
    assert {1: "cat"}[np.argmax(scores)] == "cat"
    assert set(joined := np.concatenate(labels)) == {0, 1} and joined.flags.writeable
    assert mg.jit(np.argmax)(scores.numpy()).item() == 1
    assert isinstance(mg.layers.Lambda(lambda x: np.argmax(x, 1))(scores[None]), mg.Tensor)


def test_numpy_can_draw_from_a_softmax_in_float32():
    scores = mg.Variable(RNG.normal(size=(50, 7)), dtype="float32")
    for p in mg.softmax(scores):
        assert np.random.default_rng(0).choice(7, p=np.squeeze(p)) in range(7)
        np.testing.assert_allclose(np.asarray(p, float), p.numpy(), 1e-6)
    part = mg.softmax(scores)[0, :3]
    np.testing.assert_array_equal(np.asarray(part, float), part.numpy())
