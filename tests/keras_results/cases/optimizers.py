"""Optimizers over several steps, and schedules of the learning rate."""

from ..case import Case, constraints, optimizers, schedules

# The options of each optimizer. Epsilon is large, so that its place in the formula matters.
OPTIONS = {
    "SGD": [{"momentum": 0.8}, {"momentum": 0.8, "nesterov": True}],
    "RMSprop": [
        *({"rho": 0.6}, {"epsilon": 0.3}, {"momentum": 0.5}, {"centered": True}),
        {"centered": True, "momentum": 0.5},
    ],
    "Adagrad": [{"initial_accumulator_value": 2.0}, {"epsilon": 0.3}],
    "Adadelta": [{"rho": 0.6}, {"epsilon": 0.3}],
    "Adam": [{"beta_1": 0.5}, {"beta_2": 0.6}, {"epsilon": 0.3}, {"beta_2": 0.6, "amsgrad": True}],
    "AdamW": [{"beta_1": 0.5, "beta_2": 0.6, "epsilon": 0.3, "amsgrad": True}],
    "Nadam": [{"beta_1": 0.5}, {"beta_2": 0.6}, {"epsilon": 0.3}],
    "Adamax": [{"beta_1": 0.5}, {"beta_2": 0.6}, {"epsilon": 0.3}],
}
COMMON_OPTIONS = [
    *({}, {"weight_decay": 0.1}),
    *({"clipnorm": 1.5}, {"clipvalue": 0.5}, {"global_clipnorm": 1.5}),
]


def steps(library, optimizer, constraint=None, not_decayed=False):
    """Five steps on two weights. They start small, so that rounding cannot hide a small step."""
    holder = library.keras.layers.Layer()
    kernel = holder.add_weight(shape=(2, 2), name="kernel", constraint=constraint)
    bias = holder.add_weight(shape=(2,), name="bias")
    weights, path = [kernel, bias], []
    for weight in weights:
        weight.assign(library.data.floats(*weight.shape, scale=0.1))
    if not_decayed:
        optimizer.exclude_from_weight_decay(var_names=["bias"])
    start = [library.array(weight) for weight in weights]
    for size in (
        1.0,
        3.0,
        0.1,
        0.1,
        1.0,
    ):  # gradients that shrink bring AMSGrad's maximum into play
        gradients = [library.tensor(library.data.floats(*w.shape, scale=size)) for w in weights]
        optimizer.apply_gradients(zip(gradients, weights, strict=True))
        path.append([library.array(w) - w0 for w, w0 in zip(weights, start, strict=True)])
    return {"distance moved": path, "steps": optimizer.iterations, "slots": optimizer.variables[2:]}


def rates(library, schedule):
    return {"rates": [float(schedule(step)) for step in range(11)]}


def own_optimizer(library, base):
    class SignDescent(base):
        def update_step(self, gradient, variable, learning_rate):
            variable.assign_sub(learning_rate * library.keras.ops.sign(gradient))

    return steps(library, SignDescent(learning_rate=0.1, weight_decay=0.2))


def own_optimizer_with_slots(library, base):
    class Momentum(base):
        def build(self, variables):
            super().build(variables)
            self.speeds = [self.add_variable_from_reference(w, "speed", "ones") for w in variables]

        def update_step(self, gradient, variable, learning_rate):
            speed = self.speeds[self._get_variable_index(variable)]
            self.assign(speed, 0.5 * speed - learning_rate * gradient)
            self.assign_add(variable, speed)

    return steps(library, Momentum(learning_rate=0.1))


def own_schedule(library, base):
    class Harmonic(base):
        def __call__(self, step):
            return 1 / (1 + library.keras.ops.cast(step, "float32"))

    return steps(library, library.keras.optimizers.SGD(Harmonic()))


def cases():
    for name, own_options in OPTIONS.items():
        kind = getattr(optimizers, name)
        yield Case(steps, kind())
        for options in (*COMMON_OPTIONS, *own_options):
            yield Case(steps, kind(0.5, **options))
        yield Case(steps, kind(schedules.ExponentialDecay(0.5, 2, 0.5), weight_decay=0.1))
    yield Case(steps, optimizers.SGD(0.5, 0.5), constraints.MaxNorm(0.3))
    yield Case(steps, optimizers.AdamW(0.5, 0.3), not_decayed=True)
    for kind in (optimizers.SGD, optimizers.Adam, optimizers.Nadam):
        yield Case(steps, kind(0.5, use_ema=True, ema_momentum=0.6, ema_overwrite_frequency=3))
    yield Case(own_optimizer, optimizers.Optimizer)
    yield Case(own_optimizer_with_slots, optimizers.Optimizer)
    yield Case(own_schedule, schedules.LearningRateSchedule)
    for schedule in (
        schedules.ExponentialDecay(0.1, 4, 0.5),
        schedules.ExponentialDecay(0.1, 4, 0.5, True),
        schedules.InverseTimeDecay(0.1, 4, 0.5),
        schedules.InverseTimeDecay(0.1, 4, 0.5, True),
        schedules.PolynomialDecay(0.1, 4),
        schedules.PolynomialDecay(0.1, 4, 0.01, 2.0, True),
        schedules.CosineDecay(0.1, 8),
        schedules.CosineDecay(0.1, 4, 0.2, "cosine", 0.5, 3),
        schedules.PiecewiseConstantDecay([2, 5], [0.3, 0.2, 0.1]),
    ):
        yield Case(rates, schedule)
