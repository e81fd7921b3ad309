import copy
import math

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
    with pytest.raises(TypeError, match="takes 1 input"):
        wrong(mg.Tensor(1.0), 2.0)


@pytest.mark.parametrize(
    "cut",
    [
        lambda x: math.exp(x[0]),
        lambda x: float(x.sum()) * x[0],
        lambda x: np.array([x[0], x[1]]).sum(),
        lambda x: np.asarray(x * 2).sum(),
        lambda x: np.r_[x, x].sum(),
        lambda x: mg.Tensor([x[0], x[1]]).sum(),
        lambda x: copy.copy(x).sum(),
        lambda x: mg.grad(lambda y: y * float(x[0]))(1.0),
    ],
)
@pytest.mark.parametrize("derivative", [mg.grad, mg.jacobian, mg.hessian])
def test_a_value_cannot_leave_the_graph_unnoticed(cut, derivative):
    with pytest.raises(TypeError, match="being differentiated"):
        derivative(cut)([1.0, 2.0])


def test_values_can_be_read_on_purpose():
    other = mg.Variable(3.0)

    def f(x):
        with mg.no_grad():
            scale = float(x)
        assert f"{x:.1f}" == "2.0"
        return x * x.item() * x.numpy() * float(x.detach()) * scale * int(x) * float(other * 1)

    assert mg.grad(f)(2.0).item() == 2**5 * 3


def test_directions_that_do_not_move_add_nothing():
    x = np.array([0.0, 4.0])
    assert mg.jacobian(mg.sqrt)(x).tolist() == [[np.inf, 0], [0, 0.25]]
    assert mg.jvp(lambda x: mg.sqrt(x).sum(), (x,), ([0.0, 1.0],))[1].item() == 0.25
