import numpy as np
import pytest

import minigrad as mg
from minigrad import optimizers

both = pytest.mark.parametrize("wrap", [lambda f: f, mg.jit], ids=["eager", "compiled"])


@both
def test_a_variable_listed_twice_moves_once(wrap):
    w, sgd = mg.Variable(1.0), optimizers.SGD(0.1)
    wrap(lambda: sgd.minimize(3 * w, [w, w]))()
    assert w.item() == pytest.approx(0.7)
    wrap(lambda: sgd.apply_gradients([(3.0, w), (3.0, w)]))()
    assert w.item() == pytest.approx(0.4)


@both
def test_changed_settings_are_obeyed(wrap):
    w, sgd = mg.Variable(0.0), optimizers.SGD(1.0)
    step = wrap(lambda: sgd.minimize(-2 * w, [w]))
    step()
    sgd.learning_rate = 10
    step()
    sgd.clipvalue = 0.5
    step()
    assert w.item() == 2 + 20 + 5


@both
def test_a_schedule_and_a_constraint(wrap):
    w = mg.Variable([1.0, 9.0])
    w.constraint = mg.constraints.NonNeg()
    sgd = optimizers.SGD(optimizers.schedules.ExponentialDecay(1.0, 1, 0.5))
    step = wrap(lambda: sgd.minimize(w.sum(), [w]))
    for _ in range(3):
        step()
    np.testing.assert_allclose(w, [0, 7.25])


@both
def test_an_infinite_gradient_changes_nothing(wrap):
    a, b, adam = mg.Variable(1.0), mg.Variable(0.0, name="b"), optimizers.Adam()
    with pytest.raises(optimizers.NotFiniteError, match="gradient of b"):
        wrap(lambda: adam.minimize(a + mg.sqrt(b), [a, b]))()
    assert (a.item(), adam.iterations.item()) == (1, 0)


def test_slots_follow_the_order_of_the_weights():
    a, b, adam = mg.Variable(np.ones(1)), mg.Variable(np.ones(2)), optimizers.Adam(amsgrad=True)
    adam.build([a, b])
    assert [v.size for v in adam.variables[2:]] == [1, 1, 2, 2, 1, 2]


@pytest.mark.parametrize(
    "options",
    [{"lr": 0.1}, {"loss_scale_factor": 2}, {"clipnorm": 1, "clipvalue": 1}, {"beta_1": 1}],
)
def test_wrong_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        optimizers.Adam(**options)


@pytest.mark.parametrize("jit", [lambda f: f, mg.jit], ids=["eager", "compiled"])
@pytest.mark.parametrize("clip", ["clipvalue", "clipnorm", "global_clipnorm"])
def test_clipping_tames_any_finite_gradient(clip, jit):
    w, optimizer = mg.Variable(np.float32([0])), mg.optimizers.SGD(1, **{clip: 2})
    step = jit(lambda g: optimizer.apply([g], [w]))
    step(np.float32([1e30]))
    with pytest.raises(ValueError, match="NaN or infinite"), np.errstate(invalid="ignore"):
        step(np.float32([np.inf]))
    assert w.item() == pytest.approx(-2)


def test_a_lone_name_is_not_read_as_a_list_of_letters():
    with pytest.raises(TypeError, match="lists"):
        optimizers.AdamW().exclude_from_weight_decay(var_names="bias")


def test_schedules_refuse_what_they_would_ignore():
    with pytest.raises(ValueError, match="rising boundaries"):
        optimizers.schedules.PiecewiseConstantDecay([9, 3], [0.3, 0.2, 0.1])
    with pytest.raises(ValueError, match="warmup_target"):
        optimizers.schedules.CosineDecay(0.1, 10, warmup_steps=5)(0)


@pytest.mark.parametrize("options", [{}, {"clipnorm": 1}, {"clipvalue": 1}])
def test_a_compiled_step_checks_a_gradient_once_and_a_bad_one_changes_nothing(options):
    w, optimizer = mg.Variable(np.float32([1, 2])), mg.optimizers.Adam(**options)
    step = mg.jit(lambda x: optimizer.minimize(mg.sqrt(w * x).sum(), [w]))
    step(np.float32([1, 1]))
    assert step.source(np.float32([1, 1])).count("isfinite") == 2  # the loss, and the gradient
    before = [x.tolist() for x in (w, *optimizer.variables)]
    with pytest.raises(mg.optimizers.NotFiniteError, match=r"gradient .* NaN or infinite"):
        step(np.float32([1, 0]))
    assert [x.tolist() for x in (w, *optimizer.variables)] == before
