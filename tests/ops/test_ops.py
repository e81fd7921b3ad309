"""Every op gives NumPy's value, and its rules match finite differences to second order."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, basic_indices, mutually_broadcastable_shapes

import minigrad as mg

shapes = array_shapes(min_dims=0, max_dims=3, max_side=2)
solids = array_shapes(min_dims=1, max_dims=3, max_side=3).filter(lambda s: math.prod(s) <= 8)
few = settings(max_examples=5)


def sample(shape, seed=0, low=-1.0, high=1.0):
    return np.random.default_rng(seed).uniform(low, high, shape)


def check(function, reference, *arrays):
    value = function(*map(mg.Tensor, arrays))
    assert value.shape == np.shape(reference(*arrays))
    np.testing.assert_allclose(value, reference(*arrays), rtol=1e-12, atol=1e-14)
    # Through a curved function, so that the rules of linear ops are differentiated as well.
    weights = sample(value.shape, 99)
    assert mg.gradcheck(lambda *x: mg.sin(function(*x) * weights).sum(), *arrays, order=2)


ANYWHERE = "negative square abs exp expm1 sin cos tan arctan sinh cosh tanh sign floor ceil rint"
POSITIVE = "sqrt log log1p log2 log10 reciprocal arcsin arccos"
ACTIVATIONS = {
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "log_sigmoid": lambda x: -np.log1p(np.exp(-x)),
    "relu": lambda x: x * (x > 0),
    "softplus": lambda x: np.logaddexp(0, x),
    "silu": lambda x: x / (1 + np.exp(-x)),
    "elu": lambda x: np.where(x > 0, x, np.exp(x) - 1),
    "leaky_relu": lambda x: np.where(x > 0, x, 0.2 * x),
    "erf": np.vectorize(math.erf),
    "gelu": lambda x: x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
    "identity": lambda x: x,
}


@pytest.mark.parametrize("name", [*ANYWHERE.split(), *POSITIVE.split(), *ACTIVATIONS])
@few
@given(shapes)
def test_unary(name, shape):
    x = sample(shape, 1, 0.3, 0.8) if name in POSITIVE.split() else sample(shape, 1)
    check(getattr(mg, name), ACTIVATIONS.get(name) or getattr(np, name), x)


@pytest.mark.parametrize(
    "name", ["add", "subtract", "multiply", "divide", "power", "maximum", "minimum", "remainder"]
)
@few
@given(mutually_broadcastable_shapes(num_shapes=2, max_dims=3, max_side=2))
def test_binary(name, pair):
    arrays = [sample(shape, i, 0.5, 2) for i, shape in enumerate(pair.input_shapes)]
    check(getattr(mg, name), getattr(np, name), *arrays)


@few
@given(mutually_broadcastable_shapes(num_shapes=3, max_dims=2, max_side=2))
def test_where_and_clip(triple):
    a, b, c = (sample(shape, i) for i, shape in enumerate(triple.input_shapes))
    check(mg.clip, np.clip, a, b, c)
    check(lambda x, y: mg.where(a > 0, x, y), lambda x, y: np.where(a > 0, x, y), b, c)


def logsumexp(x, axis, keepdims):
    return np.log(np.exp(x).sum(axis, keepdims=keepdims))


REDUCTIONS = {
    **{name: getattr(np, name) for name in ("sum", "mean", "max", "min", "prod", "var", "std")},
    "norm": lambda x, axis, keepdims: np.sqrt((x * x).sum(axis, keepdims=keepdims)),
    "logsumexp": logsumexp,
}


@pytest.mark.parametrize("name", REDUCTIONS)
@few
@given(solids, st.sampled_from([None, 0, -1, (0,), ()]), st.booleans())
def test_reduction(name, shape, axis, keepdims):
    if (name, axis) != ("norm", ()):
        ours, theirs, how = (
            getattr(mg, name),
            REDUCTIONS[name],
            {"axis": axis, "keepdims": keepdims},
        )
        check(lambda x: ours(x, **how), lambda x: theirs(x, **how), sample(shape))


@few
@given(solids, st.sampled_from([0, -1]))
def test_softmax(shape, axis):
    x = sample(shape)
    check(lambda x: mg.softmax(x, axis), lambda x: np.exp(x - logsumexp(x, axis, True)), x)
    check(lambda x: mg.log_softmax(x, axis), lambda x: x - logsumexp(x, axis, True), x)


# Each is written with `np`, so given a Tensor it also shows that NumPy hands the call to our op.
REARRANGEMENTS = {
    "reshape": lambda x: np.reshape(x, (-1, 1)),
    "ravel": np.ravel,
    "transpose": lambda x: np.transpose(x, np.roll(range(x.ndim), 1)),
    "swapaxes": lambda x: np.swapaxes(x, 0, -1),
    "moveaxis": lambda x: np.moveaxis(x, 0, -1),
    "expand_dims": lambda x: np.expand_dims(x, (0, -1)),
    "squeeze": np.squeeze,
    "broadcast_to": lambda x: np.broadcast_to(x, (2, *x.shape)),
    "concatenate": lambda x: np.concatenate([x, np.ones(x.shape), x * x], axis=-1),
    "stack": lambda x: np.stack([x, x * x], axis=-1),
    "hstack": lambda x: np.hstack([x, x]),
    "vstack": lambda x: np.vstack([x, x]),
    "split": lambda x: np.split(x, [1], axis=-1)[0],
    "flip": lambda x: np.flip(x, -1),
    "repeat": lambda x: np.repeat(x, 2, axis=0),
    "repeat each": lambda x: np.repeat(x, list(range(1, len(x) + 1)), axis=0),
    "tile": lambda x: np.tile(x, (2, 1)),
    "pad": lambda x: np.pad(x, (1, 2), constant_values=3),
    "pad by edge": lambda x: np.pad(x, 1, mode="edge"),
    "cumsum": lambda x: np.cumsum(x, axis=-1),
    "sort": np.sort,
    "take": lambda x: np.take(x, [0, -1, 0], axis=-1),
    "take_along_axis": lambda x: np.take_along_axis(x, np.argmax(x, -1, keepdims=True), -1),
    "positions": lambda x: x[[0, 0, -1], ..., None],
    "mask": lambda x: x[x > -0.5],
    "mask of rows": lambda x: x[np.arange(len(x)) != 1],
    "1-norm": lambda x: np.linalg.norm(x, 1, axis=0),
    "3-norm": lambda x: np.linalg.norm(x, 3, axis=-1),
    "outer": lambda x: np.outer(x, x[0]),
    "astype": lambda x: x.astype(np.longdouble).astype(float),
}


@pytest.mark.parametrize("name", REARRANGEMENTS)
@few
@given(solids)
def test_rearrangement(name, shape):
    check(REARRANGEMENTS[name], REARRANGEMENTS[name], sample(shape))


@given(solids.flatmap(lambda s: st.tuples(st.just(s), basic_indices(s, allow_newaxis=True))))
def test_slices(case):
    check(lambda x: x[case[1]], lambda x: x[case[1]], sample(case[0]))


@given(mutually_broadcastable_shapes(signature=np.matmul.signature, max_dims=1, max_side=2))
def test_matmul(pair):
    a, b = (sample(shape, i) for i, shape in enumerate(pair.input_shapes))
    check(mg.matmul, np.matmul, a, b)
    check(mg.dot, np.dot, a, b)


@pytest.mark.parametrize(
    "subscripts",
    ["ij,jk", "bij,bkj->bki", "i,j->ij", "ii", "ij->", "...j,j", "ij,jk,k->i", "ij,k->j"],
)
def test_einsum(subscripts):
    terms = subscripts.partition("->")[0].replace("...", "ab").split(",")
    sizes = {"a": 1, "b": 2, "i": 2, "j": 3, "k": 2}
    arrays = [sample([sizes[c] for c in term], i) for i, term in enumerate(terms)]
    check(lambda *x: mg.einsum(subscripts, *x), lambda *x: np.einsum(subscripts, *x), *arrays)


@given(st.integers(1, 3), st.integers(1, 3), st.integers(1, 2))
def test_windows(size, stride, dilation):
    def by_hand(x):
        span = dilation * (size - 1) + 1
        return np.stack([x[:, i : i + span : dilation] for i in range(0, 7 - span, stride)], 1)

    check(lambda x: mg.windows(x, (size,), (stride,), (dilation,)), by_hand, sample((1, 6, 1)))


@pytest.mark.parametrize("name", ["argmax", "argmin", "any", "all"])
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_answers_that_are_not_numbers(name, axis):
    x = np.array([[1, 7, 7], [0, np.nan, 7], [0, 1, 2]])
    found = getattr(mg.Tensor(x, requires_grad=True), name)(axis)
    np.testing.assert_array_equal(found.numpy(), getattr(np, name)(x, axis))
    assert not found.requires_grad


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda x: x @ x, ValueError, r"\(2, 3\) @ \(2, 3\)"),
        (lambda x: x[np.array([True, False, True])], IndexError, "boolean index"),
        (lambda x: x[[2]], IndexError, "out of bounds"),
        (lambda x: mg.split(x, 2, axis=1), ValueError, "equal parts"),
        (lambda x: mg.einsum("i,i", x, x), ValueError, "does not fit"),
        (lambda x: x + "1", TypeError, "real numbers"),
        (lambda x: x + [[1, 2, 3], [1]], ValueError, "differ in length"),  # noqa: RUF005
    ],
)
def test_mistakes(mistake, error, words):
    with pytest.raises(error, match=words):
        mistake(mg.Variable(np.ones((2, 3))))


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((2_000_000, 2), 0),
        ((1000, 2, 1000, 2), (0, 2)),
        ((2, 2_000_000), 1),
        ((8, 200_000, 2), (0, 1)),
    ],
)
def test_long_float32_sums_stay_accurate(shape, axis):
    x = mg.Tensor(np.full(shape, 0.1, "float32"))
    for view in (x, mg.broadcast_to(mg.Tensor(np.float32(0.1)), shape), x.T.copy().T):
        mean = view.mean(axis)
        assert mean.dtype == np.float32
        np.testing.assert_allclose(mean, 0.1, 1e-6)
    np.testing.assert_allclose(x.astype("float16").mean(axis), 0.1, 1e-3)
    assert x.cumsum()[-1].item() == pytest.approx(x.size / 10, 1e-6)


def test_keras_s_defaults_and_positions():
    x = mg.Tensor(np.arange(6.0).reshape(2, 3))
    assert mg.gelu(mg.Tensor(1.0)).item() == pytest.approx(0.841192, abs=1e-6)
    assert mg.activations.gelu(mg.Tensor(1.0)).item() == pytest.approx(0.841345, abs=1e-6)
    assert [part.tolist() for part in mg.unstack(x, 3, 1)] == [[0, 3], [1, 4], [2, 5]]
    assert mg.take_along_axis(x, np.array([4, 0]), None).tolist() == [4, 0]
    with pytest.raises(ValueError, match="axis=1"):
        mg.unstack(x, 1)
    with pytest.raises(ValueError, match="as many axes"):
        mg.take_along_axis(x, np.array([1, 0]))
    with pytest.raises(TypeError, match="eye"):
        mg.identity(3)


def test_linspace_between_tensors():
    check(lambda a, b: mg.linspace(a, b, 4), lambda a, b: np.linspace(a, b, 4), *sample((2, 3)))


def test_argsort_keeps_equal_values_in_their_order():
    values = [i * i % 5 for i in range(40)]
    assert mg.argsort(mg.Tensor(values)).tolist() == sorted(range(40), key=values.__getitem__)


@pytest.mark.parametrize("kind", [np.array, mg.Tensor])
def test_an_extra_array_is_refused_and_not_overwritten(kind):
    for op in mg.engine.Op.builtin.values():
        if not op.variadic:
            arrays = [kind([0.5, 0.25]) for _ in range(op.arity + 1)]
            with pytest.raises(TypeError, match=f"{op.name} takes {op.arity} input"):
                op(*arrays)
            assert arrays[-1].tolist() == [0.5, 0.25]
    assert (mg.tanh.arity, mg.less.arity, mg.where.arity) == (1, 2, 3)


def test_arguments_may_have_the_names_that_keras_gives_them():
    x = mg.ops.tile(mg.ops.clip([0, 5], x_min=1, x_max=2), repeats=2)
    assert mg.ops.reshape(x, newshape=(2, 2)).tolist() == [[1, 2], [1, 2]]
    assert mg.ops.concatenate(xs=[x, mg.ops.full_like(x, 7)]).tolist()[3:5] == [2, 7]
    with pytest.raises(TypeError, match="newshape"):
        mg.ops.reshape(x, shape=4, newshape=(2, 2))


@pytest.mark.parametrize("other", [0, -0.0, 3, -1.5, np.inf])
def test_where_on_a_large_array_gives_the_bits_that_numpy_gives(other):
    x = np.random.default_rng(0).normal(size=2000).astype("float32")
    assert mg.where(x > 0, x, other).tobytes() == np.where(x > 0, x, other).tobytes()


def test_many_short_rows_are_summed_as_numpy_sums_them():
    x = np.random.default_rng(0).random((50, 10, 30), "float32")[:, ::2]
    for keepdims in (False, True):
        wanted = x.sum(-1, keepdims=keepdims)
        np.testing.assert_allclose(mg.sum(x, -1, keepdims), wanted, 1e-6, strict=True)
