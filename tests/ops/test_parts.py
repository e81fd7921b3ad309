"""Reading and replacing parts of a Tensor, against NumPy's own indexing."""

import numpy as np
import pytest

import minigrad as mg
from minigrad import ops

X = np.arange(20.0).reshape(4, 5)
both = pytest.mark.parametrize("wrap", [lambda f: f, mg.jit], ids=["eager", "compiled"])


@both
def test_a_block_may_start_at_a_tensor(wrap):
    new = -np.arange(6.0).reshape(2, 3)
    run = wrap(lambda at: (ops.slice(X, at, (2, 3)), ops.slice_update(X, at, new)))
    for i, j in ((0, 0), (2, 1), (1, 2)):
        wanted = X.copy()
        wanted[i : i + 2, j : j + 3] = new
        block, updated = run(mg.Tensor([i, j]))
        assert block.tolist() == X[i : i + 2, j : j + 3].tolist()
        assert updated.tolist() == wanted.tolist()
    for outside in ([3, 0], [-1, 0]):
        with pytest.raises(ValueError, match="does not lie within"):
            run(mg.Tensor(outside))


def test_a_size_of_minus_one_is_the_rest():
    assert ops.slice(X, (1, 3), (1, -1)).tolist() == [[8, 9]]


@both
def test_the_last_update_of_a_place_wins_and_gets_the_gradient(wrap):
    def run(x, new, places):
        def weighted(x, new):
            return (ops.scatter_update(x, places, new) * np.array([1, 10, 100])).sum()

        return mg.value_and_grad(weighted, (0, 1))(x, new)

    total, (to_x, to_new) = wrap(run)(np.ones(3), np.array([2.0, 3, 4]), np.array([[2], [0], [-1]]))
    assert (total.item(), to_x.tolist(), to_new.tolist()) == (413, [0, 10, 0], [0, 1, 100])


def test_top_k_takes_unsigned_numbers_and_refuses_too_many():
    values, positions = ops.top_k(np.array([[0, 200, 3, 200]], np.uint8), 3)
    assert (values.tolist(), positions.tolist()) == ([[200, 200, 3]], [[1, 3, 2]])
    with pytest.raises(ValueError, match="cannot take 6"):
        ops.top_k(X, 6)
