"""A user's op that gives nothing back is told so."""

import numpy as np
import pytest

import minigrad as mg


@pytest.mark.parametrize("wrap", [lambda f: f, mg.jit])
@pytest.mark.parametrize(("result", "said"), [(None, "nothing"), (0, "0"), ((1, 2), r"\(1, 2\)")])
def test_a_rule_that_gives_no_gradient_is_named(wrap, result, said):
    scale = mg.primitive("scale", np.multiply, None, lambda g, y, a, b: result)
    with pytest.raises(TypeError, match=f"rule of scale for input 1 returned {said}"):
        wrap(mg.grad(lambda b: scale(2.0, b)))(np.array(3.0))


def test_a_forward_function_that_returns_nothing_is_named():
    with pytest.raises(TypeError, match="forward function of lost returned nothing"):
        mg.primitive("lost", lambda x: None, lambda g, y, x: g)(mg.Variable(1.0))
