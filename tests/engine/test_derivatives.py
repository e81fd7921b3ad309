import numpy as np
import pytest

import minigrad as mg


def test_nested_derivatives_do_not_confuse_their_arguments():
    assert mg.grad(lambda x: x * mg.grad(lambda y: x + y)(1.0))(1.0).item() == 1
    assert mg.grad(lambda x: x * mg.grad(lambda y: x * y)(x))(3.0).item() == 6
    assert mg.grad(mg.grad(mg.grad(mg.sin)))(0.0).item() == -1


def test_gradient_has_the_form_of_its_argument():
    value, (params, x) = mg.value_and_grad(lambda p, x: (p["w"] * x).sum(), (0, 1))(
        {"w": np.array([1.0, 2]), "unused": 5.0}, [3, 4]
    )
    assert (value.item(), params["w"].tolist(), params["unused"].item()) == (11, [3, 4], 0)
    assert x.tolist() == [1, 2]
    assert not value.requires_grad


def test_a_gradient_can_be_part_of_a_loss():
    w = mg.Variable(3.0)
    slope = mg.grad(lambda x: w * x * x)(2.0)
    assert w.grad is None
    (slope**2).backward()
    assert w.grad == 2 * 12 * 4


def test_jacobian_hessian_and_jvp():
    matrix, x, v = np.array([[1.0, 2], [3, 4], [5, 6]]), np.array([0.1, -0.2]), np.array([1.0, 2])
    expected = np.cos(matrix @ x)[:, None] * matrix
    np.testing.assert_allclose(mg.jacobian(lambda x: mg.sin(matrix @ x))(x), expected)
    np.testing.assert_allclose(mg.jvp(lambda x: mg.sin(matrix @ x), (x,), (v,))[1], expected @ v)
    np.testing.assert_allclose(
        mg.hessian(lambda x: ((matrix @ x) ** 2).sum())(x), 2 * matrix.T @ matrix
    )
    blocks = mg.hessian(lambda a, b: a * a * b, (0, 1))(2.0, 3.0)
    assert [[h.item() for h in row] for row in blocks] == [[6, 4], [4, 0]]
    assert mg.grad(lambda x: mg.jvp(lambda y: y**3, (x,), (1.0,))[1])(2.0).item() == 12


def test_a_primitive_and_gradcheck():
    right = mg.primitive(np.hypot, lambda g, y, a, b: g * a / y, lambda g, y, a, b: g * b / y)
    assert mg.gradcheck(right, [3.0, 1.0], 4.0, order=2)
    wrong = mg.primitive(np.cbrt, lambda g, y, x: g / (2 * y * y))
    with pytest.raises(AssertionError, match="finite differences give"):
        mg.gradcheck(wrong, 2.0)
    with pytest.raises(TypeError, match="rules for 1 inputs"):
        wrong(mg.Tensor(1.0), 2.0)
