"""NotFiniteError names the op and the layer where the bad value began."""

import numpy as np
import pytest

import minigrad as mg
from minigrad import layers, ops
from minigrad.optimizers import NotFiniteError

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
X, Y = np.arange(1.0, 13.0)[:, None], np.ones(12)
both = pytest.mark.parametrize("jit", [False, True])


def ones():
    return layers.Dense(1, kernel_initializer="ones")


def failure(jit, stack, x=X, rate=1e-6, action="fit"):
    model = mg.Sequential(stack)
    model.compile(mg.optimizers.SGD(rate), "mse", jit_compile=jit)
    options = {"shuffle": False, "epochs": 30} if action == "fit" else {}
    with pytest.raises(NotFiniteError) as caught:
        getattr(model, action)(x, Y, batch_size=4, verbose=0, **options)
    return str(caught.value)


@both
@pytest.mark.parametrize("action", ["fit", "evaluate"])
@pytest.mark.parametrize("place", [0, 1])  # before the first weight, ops keep no graph
def test_the_op_and_its_layer_are_named(jit, action, place):
    stack = [ones(), ones()]
    stack.insert(place, layers.Lambda(lambda x: ops.log(8.5 - x) * 2, name="risky"))
    message = failure(jit, stack, rate=0.0, action=action)
    assert "step 3" in message
    assert "in log in layer 'risky' (Lambda), which gave nan for the input -0.5" in message


@both
def test_the_rate_is_suspected_only_after_an_update(jit):
    at_once = failure(jit, [ones(), layers.Lambda(lambda x: ops.log(-x))])
    assert "No update has been made yet" in at_once and "rate" not in at_once
    later = failure(jit, [ones()], rate=1.0)
    assert "lower learning rate" in later


@both
def test_a_bad_gradient_is_traced_to_its_rule(jit):
    stack = [ones(), layers.Lambda(lambda x: ops.sqrt(x - 1), name="root"), ones()]
    assert "the rule of sqrt in layer 'root' (Lambda) gave -inf for the input 0" in failure(
        jit, stack
    )


@both
def test_a_nan_that_was_left_out_is_not_blamed(jit):
    harmless = layers.Lambda(lambda x: ops.where(x > 2, ops.log(x - 2), x))
    message = failure(jit, [ones(), harmless, layers.Lambda(lambda x: x / (x - 1), name="cut")])
    assert "in divide in layer 'cut' (Lambda), which gave inf for the inputs 1 and 0" in message


def test_an_overflow_is_blamed_for_the_nan_that_it_becomes():
    naive = layers.Lambda(lambda x: ops.exp(x) / ops.exp(x).sum())
    assert "in exp in layer" in failure(False, [ones(), naive], 100 * X)


def test_the_infinity_of_a_mask_is_not_blamed():
    all_masked = layers.Lambda(lambda x: ops.softmax(ops.where(x > 99, x, -np.inf), 0))
    assert "in softmax in layer" in failure(False, [ones(), all_masked])


def test_a_time_step_and_a_bad_weight_are_named():
    growing = layers.SimpleRNN(
        1, None, name="rnn", kernel_initializer="ones",
        recurrent_initializer=mg.initializers.Constant(1e15),
    )  # fmt: skip
    assert "layer 'rnn' (SimpleRNN) at time step 4" in failure(
        False, [growing], np.ones((12, 6, 1))
    )
    spoilt = layers.Dense(1, name="last", bias_initializer=mg.initializers.Constant(np.nan))
    assert "'bias', which already held nan in layer 'last'" in failure(False, [spoilt])


@pytest.mark.parametrize("wrap", [lambda f: f, mg.jit])
def test_a_loop_of_ones_own_is_told_too(wrap):
    w, sgd = mg.Variable(1.0), mg.optimizers.SGD(0.75)
    step = wrap(lambda: sgd.minimize(ops.log(w), [w]))
    step(), step()
    with pytest.raises(NotFiniteError, match=r"in log, which gave nan for the input -2\.75"):
        step()
