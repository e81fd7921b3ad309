"""The update rules. In each, `g` is the gradient of the weight `w`, and `rate` the step size.

Every optimizer also takes the options of `Optimizer`: weight decay and clipping.
"""

from __future__ import annotations

from typing import Any

from minigrad import ops
from minigrad.engine import Tensor, Variable

from .optimizer import Optimizer
from .schedules import LearningRateSchedule

__all__ = ["SGD", "Adadelta", "Adagrad", "Adam", "AdamW", "Adamax", "RMSprop"]

Rate = float | LearningRateSchedule


def _average(mean: Variable, value: Tensor, keep: float) -> Variable:
    """Move a running mean towards `value`, keeping that share of the past."""
    return mean.assign(keep * mean + (1 - keep) * value)


def _fraction(name: str, value: float) -> float:
    if not 0 <= value < 1:
        raise ValueError(f"{name} is at least 0 and below 1, but got {value}.")
    return float(value)


class SGD(Optimizer):
    """Gradient descent, with momentum (or Nesterov's, which looks a step ahead) if asked."""

    def __init__(
        self,
        learning_rate: Rate = 0.01,
        momentum: float = 0.0,
        nesterov: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, **kwargs)
        self.momentum = 1.0 if momentum == 1 else _fraction("momentum", momentum)
        self.nesterov = nesterov

    def slot_names(self) -> list[tuple[str, ...]]:
        return [("momentum",)] if self.momentum else []

    def update_step(self, g: Tensor, w: Variable, rate: Tensor) -> None:
        step = rate * g
        if self.momentum:
            m = self.slot(w, "momentum")
            m.assign(self.momentum * m - step)
            step = step - self.momentum * m if self.nesterov else -m
        w.assign(w - step)


class Adagrad(Optimizer):
    """Divides by the root of the sum of all the squared gradients so far."""

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        initial_accumulator_value: float = 0.1,
        epsilon: float = 1e-7,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, **kwargs)
        self.initial_accumulator_value, self.epsilon = initial_accumulator_value, float(epsilon)

    def slot_names(self) -> list[tuple[str, ...]]:
        return [("accumulator",)]

    def slot_start(self) -> float:
        return self.initial_accumulator_value

    def update_step(self, g: Tensor, w: Variable, rate: Tensor) -> None:
        squares = self.slot(w, "accumulator").assign_add(g * g)
        w.assign(w - rate * g / ops.sqrt(squares + self.epsilon))


class RMSprop(Optimizer):
    """Divides by the root of a running mean of the squared gradient (or, `centered`, variance)."""

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        rho: float = 0.9,
        momentum: float = 0.0,
        epsilon: float = 1e-7,
        centered: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, **{"name": "rmsprop", **kwargs})
        self.rho, self.momentum = _fraction("rho", rho), _fraction("momentum", momentum)
        self.epsilon, self.centered = float(epsilon), centered

    def slot_names(self) -> list[tuple[str, ...]]:
        used = {"velocity": True, "momentum": self.momentum, "average_gradient": self.centered}
        return [(name,) for name in used if used[name]]

    def update_step(self, g: Tensor, w: Variable, rate: Tensor) -> None:
        v: Tensor = _average(self.slot(w, "velocity"), g * g, self.rho)
        if self.centered:
            mean = _average(self.slot(w, "average_gradient"), g, self.rho)
            v = ops.maximum(v - mean * mean, 0)  # rounding can take it below zero
        step = rate * g / ops.sqrt(v + self.epsilon)
        if self.momentum:
            m = self.slot(w, "momentum")
            step = m.assign(self.momentum * m + step)
        w.assign(w - step)


class Adadelta(Optimizer):
    """RMSprop, scaled by the root mean square of its own recent steps."""

    def __init__(
        self, learning_rate: Rate = 0.001, rho: float = 0.95, epsilon: float = 1e-7, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate, **kwargs)
        self.rho, self.epsilon = _fraction("rho", rho), float(epsilon)

    def slot_names(self) -> list[tuple[str, ...]]:
        return [("velocity", "steps")]

    def update_step(self, g: Tensor, w: Variable, rate: Tensor) -> None:
        v, steps = _average(self.slot(w, "velocity"), g * g, self.rho), self.slot(w, "steps")
        step = g * ops.sqrt((steps + self.epsilon) / (v + self.epsilon))
        _average(steps, step * step, self.rho)
        w.assign(w - rate * step)


class _Moments(Optimizer):
    """Keeps two moments of the gradient, which forget at the rates `beta_1` and `beta_2`."""

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, **kwargs)
        self.beta_1, self.beta_2 = _fraction("beta_1", beta_1), _fraction("beta_2", beta_2)
        self.epsilon = float(epsilon)

    def slot_names(self) -> list[tuple[str, ...]]:
        return [("momentum", "velocity")]

    def _filled(self, beta: float) -> Tensor:
        """1 - βᵗ: a running mean starts at zero, so after t steps it is short by this factor."""
        return 1 - beta ** (self.iterations.astype("float64") + 1)


class Adam(_Moments):
    """Steps by the gradient's running mean `m`, over the root of its running mean square `v`."""

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        amsgrad: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, beta_1, beta_2, epsilon, **kwargs)
        self.amsgrad = amsgrad

    def slot_names(self) -> list[tuple[str, ...]]:
        return super().slot_names() + ([("velocity_hat",)] if self.amsgrad else [])

    def step_size(self, learning_rate: Tensor) -> Tensor:
        return learning_rate * ops.sqrt(self._filled(self.beta_2)) / self._filled(self.beta_1)

    def update_step(self, g: Tensor, w: Variable, rate: Tensor) -> None:
        m = _average(self.slot(w, "momentum"), g, self.beta_1)
        v = _average(self.slot(w, "velocity"), g * g, self.beta_2)
        if self.amsgrad:
            peak = self.slot(w, "velocity_hat")
            v = peak.assign(ops.maximum(peak, v))
        w.assign(w - rate * m / (ops.sqrt(v) + self.epsilon))


class AdamW(Adam):
    """Adam with weight decay."""

    def __init__(
        self, learning_rate: Rate = 0.001, weight_decay: float = 0.004, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate, weight_decay=weight_decay, **{"name": "adamw", **kwargs})


class Adamax(_Moments):
    """Adam with a fading maximum of |g| in place of the root mean square."""

    def step_size(self, learning_rate: Tensor) -> Tensor:
        return learning_rate / self._filled(self.beta_1)

    def update_step(self, g: Tensor, w: Variable, rate: Tensor) -> None:
        m, peak = _average(self.slot(w, "momentum"), g, self.beta_1), self.slot(w, "velocity")
        peak.assign(ops.maximum(self.beta_2 * peak, abs(g)))
        w.assign(w - rate * m / (peak + self.epsilon))
