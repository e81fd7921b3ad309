"""The update rules. In each, `g` is the gradient of the weight `w`, and `rate` the step size.

Every optimizer also takes the options of `Optimizer`: weight decay and clipping.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minigrad import ops
from minigrad.common.checks import below_one, flag, fraction, not_negative
from minigrad.common.settings import setting
from minigrad.engine import Tensor, Variable, untraced

from .optimizer import Optimizer
from .schedules import LearningRateSchedule

__all__ = ["SGD", "Adadelta", "Adagrad", "Adam", "AdamW", "Adamax", "Nadam", "RMSprop"]

Rate = float | LearningRateSchedule


def _average(mean: Variable, value: Tensor, keep: float) -> Variable:
    """Move a running mean towards `value`, keeping that share of the past."""
    return mean.assign(keep * mean + (1 - keep) * value)


class SGD(Optimizer):
    """Gradient descent, with momentum if asked.

    For a weight w with gradient g:

        m = momentum * m - learning_rate * g
        w = w + m                                   # or, with nesterov:
        w = w + momentum * m - learning_rate * g

    Args:
        learning_rate: The size of the steps: a number or a schedule.
        momentum: The share of the last step that is kept, from 0 to 1.
        nesterov: Whether to look one step ahead along the momentum.
        **kwargs: The options of `Optimizer`: `weight_decay`, `clipnorm`, `clipvalue`,
            `global_clipnorm` and `name`.

    >>> w = mg.Variable(3.0)
    >>> mg.optimizers.SGD(0.1).minimize(w * w, [w])
    >>> round(w.item(), 3)
    2.4
    """

    momentum: float = setting(fraction)
    nesterov: bool = setting(flag)

    def __init__(
        self,
        learning_rate: Rate = 0.01,
        momentum: float = 0.0,
        nesterov: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, **kwargs)
        self.momentum, self.nesterov = momentum, nesterov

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
    """Divides by the root of the sum of all the squared gradients so far.

    For a weight w with gradient g:

        v = v + g²
        w = w - learning_rate * g / sqrt(v + epsilon)

    Args:
        learning_rate: The size of the steps: a number or a schedule.
        initial_accumulator_value: What `v` starts from. It is fixed after the first update.
        epsilon: A small number that prevents division by zero.
        **kwargs: The options of `Optimizer`: `weight_decay`, `clipnorm`, `clipvalue`,
            `global_clipnorm` and `name`.

    >>> w = mg.Variable(3.0)
    >>> mg.optimizers.Adagrad(0.1).minimize(w * w, [w])
    >>> round(w.item(), 3)
    2.9
    """

    initial_accumulator_value: float = setting(not_negative, fixed_once_built=True)
    epsilon: float = setting(not_negative)

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        initial_accumulator_value: float = 0.1,
        epsilon: float = 1e-7,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, **kwargs)
        self.initial_accumulator_value, self.epsilon = initial_accumulator_value, epsilon

    def slot_names(self) -> list[tuple[str, ...]]:
        return [("accumulator",)]

    def slot_start(self) -> float:
        return self.initial_accumulator_value

    def update_step(self, g: Tensor, w: Variable, rate: Tensor) -> None:
        squares = self.slot(w, "accumulator").assign_add(g * g)
        w.assign(w - rate * g / ops.sqrt(squares + self.epsilon))


class RMSprop(Optimizer):
    """Divides by the root of a running mean of the squared gradient.

    For a weight w with gradient g:

        v = rho * v + (1 - rho) * g²
        m = momentum * m + learning_rate * g / sqrt(v + epsilon)
        w = w - m

    Args:
        learning_rate: The size of the steps: a number or a schedule.
        rho: The share of the past that the running means keep.
        momentum: The share of the last step that is kept, from 0 to 1.
        epsilon: A small number that prevents division by zero.
        centered: Whether to use the variance: `v` less the square of the running mean of g.
        **kwargs: The options of `Optimizer`: `weight_decay`, `clipnorm`, `clipvalue`,
            `global_clipnorm` and `name`.

    >>> w = mg.Variable(3.0)
    >>> mg.optimizers.RMSprop(0.1).minimize(w * w, [w])
    >>> round(w.item(), 3)
    2.684
    """

    rho: float = setting(below_one)
    momentum: float = setting(below_one)
    epsilon: float = setting(not_negative)
    centered: bool = setting(flag)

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
        self.rho, self.momentum = rho, momentum
        self.epsilon, self.centered = epsilon, centered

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
    """RMSprop, scaled by the root mean square of its own recent steps.

    For a weight w with gradient g:

        v = rho * v + (1 - rho) * g²
        step = g * sqrt((u + epsilon) / (v + epsilon))
        u = rho * u + (1 - rho) * step²
        w = w - learning_rate * step

    Args:
        learning_rate: The size of the steps: a number or a schedule.
        rho: The share of the past that the running means keep.
        epsilon: A small number that prevents division by zero.
        **kwargs: The options of `Optimizer`: `weight_decay`, `clipnorm`, `clipvalue`,
            `global_clipnorm` and `name`.

    >>> w = mg.Variable(3.0)
    >>> mg.optimizers.Adadelta(1.0).minimize(w * w, [w])
    >>> round(w.item(), 3)
    2.999
    """

    rho: float = setting(below_one)
    epsilon: float = setting(not_negative)

    def __init__(
        self, learning_rate: Rate = 0.001, rho: float = 0.95, epsilon: float = 1e-7, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate, **kwargs)
        self.rho, self.epsilon = rho, epsilon

    def slot_names(self) -> list[tuple[str, ...]]:
        return [("velocity", "steps")]

    def update_step(self, g: Tensor, w: Variable, rate: Tensor) -> None:
        v, steps = _average(self.slot(w, "velocity"), g * g, self.rho), self.slot(w, "steps")
        step = g * ops.sqrt((steps + self.epsilon) / (v + self.epsilon))
        _average(steps, step * step, self.rho)
        w.assign(w - rate * step)


class _Moments(Optimizer):
    """Keeps two moments of the gradient, which forget at the rates `beta_1` and `beta_2`."""

    beta_1: float = setting(below_one)
    beta_2: float = setting(below_one)
    epsilon: float = setting(not_negative)

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, **kwargs)
        self.beta_1, self.beta_2 = beta_1, beta_2
        self.epsilon = epsilon

    def slot_names(self) -> list[tuple[str, ...]]:
        return [("momentum", "velocity")]

    def _correction(self, beta: float) -> Tensor:
        """1 - βᵗ: a running mean starts at zero, so after t steps it is short by this factor."""
        return 1 - beta ** (self.iterations.astype("float64") + 1)


class Adam(_Moments):
    """Steps by the gradient's running mean, over the root of its running mean square.

    For a weight w with gradient g, at update t = 1, 2, ...:

        m = beta_1 * m + (1 - beta_1) * g
        v = beta_2 * v + (1 - beta_2) * g²
        w = w - learning_rate * sqrt(1 - beta_2ᵗ) / (1 - beta_1ᵗ) * m / (sqrt(v) + epsilon)

    Args:
        learning_rate: The size of the steps: a number or a schedule.
        beta_1: The share of the past that `m` keeps.
        beta_2: The share of the past that `v` keeps.
        epsilon: A small number that prevents division by zero.
        amsgrad: Whether to divide by the largest `v` so far, and not the latest.
        **kwargs: The options of `Optimizer`: `weight_decay`, `clipnorm`, `clipvalue`,
            `global_clipnorm` and `name`.

    >>> w = mg.Variable(3.0)
    >>> mg.optimizers.Adam(0.1).minimize(w * w, [w])
    >>> round(w.item(), 3)
    2.9
    """

    amsgrad: bool = setting(flag)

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
        return (
            learning_rate * ops.sqrt(self._correction(self.beta_2)) / self._correction(self.beta_1)
        )

    def update_step(self, g: Tensor, w: Variable, rate: Tensor) -> None:
        m = _average(self.slot(w, "momentum"), g, self.beta_1)
        v = _average(self.slot(w, "velocity"), g * g, self.beta_2)
        if self.amsgrad:
            peak = self.slot(w, "velocity_hat")
            v = peak.assign(ops.maximum(peak, v))
        w.assign(w - rate * m / (ops.sqrt(v) + self.epsilon))


class AdamW(Adam):
    """Adam with weight decay.

    For a weight w with gradient g, at update t = 1, 2, ...:

        w = w - learning_rate * weight_decay * w
        m = beta_1 * m + (1 - beta_1) * g
        v = beta_2 * v + (1 - beta_2) * g²
        w = w - learning_rate * sqrt(1 - beta_2ᵗ) / (1 - beta_1ᵗ) * m / (sqrt(v) + epsilon)

    Args:
        learning_rate: The size of the steps: a number or a schedule.
        weight_decay: How strongly each update shrinks the weights.
        beta_1: The share of the past that `m` keeps.
        beta_2: The share of the past that `v` keeps.
        epsilon: A small number that prevents division by zero.
        amsgrad: Whether to divide by the largest `v` so far, and not the latest.
        **kwargs: The options of `Optimizer`: `clipnorm`, `clipvalue`, `global_clipnorm` and `name`.

    >>> w = mg.Variable(3.0)
    >>> mg.optimizers.AdamW(0.1).minimize(w * w, [w])
    >>> round(w.item(), 3)
    2.899
    """

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        weight_decay: float = 0.004,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        amsgrad: bool = False,
        **kwargs: Any,
    ) -> None:
        kwargs = {"name": "adamw", "weight_decay": weight_decay, **kwargs}
        super().__init__(learning_rate, beta_1, beta_2, epsilon, amsgrad, **kwargs)


class Adamax(_Moments):
    """Adam with a fading maximum of |g| in place of the root mean square.

    For a weight w with gradient g, at update t = 1, 2, ...:

        m = beta_1 * m + (1 - beta_1) * g
        v = max(beta_2 * v, |g|)
        w = w - learning_rate / (1 - beta_1ᵗ) * m / (v + epsilon)

    Args:
        learning_rate: The size of the steps: a number or a schedule.
        beta_1: The share of the past that `m` keeps.
        beta_2: The share of the past that `v` keeps.
        epsilon: A small number that prevents division by zero.
        **kwargs: The options of `Optimizer`: `weight_decay`, `clipnorm`, `clipvalue`,
            `global_clipnorm` and `name`.

    >>> w = mg.Variable(3.0)
    >>> mg.optimizers.Adamax(0.1).minimize(w * w, [w])
    >>> round(w.item(), 3)
    2.9
    """

    def step_size(self, learning_rate: Tensor) -> Tensor:
        return learning_rate / self._correction(self.beta_1)

    def update_step(self, g: Tensor, w: Variable, rate: Tensor) -> None:
        m, peak = _average(self.slot(w, "momentum"), g, self.beta_1), self.slot(w, "velocity")
        peak.assign(ops.maximum(self.beta_2 * peak, abs(g)))
        w.assign(w - rate * m / (peak + self.epsilon))


class Nadam(_Moments):
    """Adam with Nesterov's look ahead: it steps by the momentum of the next update.

    For a weight w with gradient g, at update t = 1, 2, ...:

        m = beta_1 * m + (1 - beta_1) * g
        v = beta_2 * v + (1 - beta_2) * g²
        ahead = u(t + 1) * m / (1 - U(t + 1)) + (1 - u(t)) * g / (1 - U(t))
        w = w - learning_rate * ahead / (sqrt(v / (1 - beta_2ᵗ)) + epsilon)

    Here u(t) = beta_1 * (1 - 0.96ᵗ / 2) rises towards beta_1, and U(t) = u(1) * ... * u(t).

    Args:
        learning_rate: The size of the steps: a number or a schedule.
        beta_1: The share of the past that `m` keeps.
        beta_2: The share of the past that `v` keeps.
        epsilon: A small number that prevents division by zero.
        **kwargs: The options of `Optimizer`: `weight_decay`, `clipnorm`, `clipvalue`,
            `global_clipnorm` and `name`.

    >>> w = mg.Variable(3.0)
    >>> mg.optimizers.Nadam(0.1).minimize(w * w, [w])
    >>> round(w.item(), 3)
    2.894
    """

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, beta_1, beta_2, epsilon, **kwargs)
        with untraced():
            self._product = Variable(1.0, False, "u_product")  # U(t)

    def _u(self, later: int) -> Tensor:
        """u(t + later)."""
        return self.beta_1 * (1 - 0.96 ** (self.iterations.astype("float64") + 1 + later) / 2)

    def step_size(self, learning_rate: Tensor) -> Tensor:
        self._product.assign(self._product * self._u(0))
        return learning_rate

    def update_step(self, g: Tensor, w: Variable, rate: Tensor) -> None:
        m = _average(self.slot(w, "momentum"), g, self.beta_1)
        v = _average(self.slot(w, "velocity"), g * g, self.beta_2)
        u, next_u = self._u(0), self._u(1)
        of_m = (next_u / (1 - self._product * next_u)).astype(w.dtype)
        of_g = ((1 - u) / (1 - self._product)).astype(w.dtype)
        root = ops.sqrt(v / self._correction(self.beta_2).astype(w.dtype))
        w.assign(w - (rate * of_m * m + rate * of_g * g) / (root + self.epsilon))

    def variables_for(self, weights: Sequence[Tensor]) -> list[Variable]:
        found = super().variables_for(weights)
        return [*found, self._product] if weights else found
