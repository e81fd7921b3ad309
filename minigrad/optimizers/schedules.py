"""Learning rates that depend on the number of updates so far."""

from __future__ import annotations

import math
from collections.abc import Sequence

from minigrad import ops
from minigrad.common.checks import flag, not_negative, numbers, optional, positive, text
from minigrad.common.settings import setting
from minigrad.common.strict import Strict
from minigrad.engine import Operand, Tensor
from minigrad.losses.targets import floats
from minigrad.saving import deserialize as deserialize
from minigrad.saving import serialize as serialize


class LearningRateSchedule(Strict):
    """A learning rate for each step. A subclass writes `__call__`, with Tensor ops.

    The step is the number of updates so far, from 0. Both it and the rate are single numbers.

    >>> class Harmonic(mg.optimizers.schedules.LearningRateSchedule):
    ...     def __call__(self, step):
    ...         return 0.1 / (step + 1)
    >>> mg.optimizers.SGD(Harmonic()).learning_rate.item()
    0.1
    """

    def __call__(self, step: Operand) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} needs a __call__(step) method.")


class _Decay(LearningRateSchedule):
    """A rate that falls from `initial_learning_rate`, in periods of `decay_steps` steps."""

    initial_learning_rate: float = setting(not_negative)
    decay_steps: float = setting(positive)
    name: str = setting(text)

    def __init__(self, initial_learning_rate: float, decay_steps: float, name: str) -> None:
        self.initial_learning_rate, self.decay_steps = initial_learning_rate, decay_steps
        self.name = name

    def _periods(self, step: Operand, staircase: bool = False) -> Tensor:
        """How many periods have passed."""
        self.watch()
        periods = floats(step, "float64") / self.decay_steps
        return ops.floor(periods) if staircase else periods


class ExponentialDecay(_Decay):
    """`initial_learning_rate * decay_rate ** (step / decay_steps)`.

    Args:
        initial_learning_rate: The rate at step 0.
        decay_steps: The number of steps in a period.
        decay_rate: What each period multiplies the rate by.
        staircase: Whether the rate changes only at the end of each period.
        name: Its name in saved files.

    >>> mg.optimizers.schedules.ExponentialDecay(0.1, decay_steps=10, decay_rate=0.5)(20).item()
    0.025
    """

    decay_rate: float = setting(not_negative)
    staircase: bool = setting(flag)

    def __init__(
        self,
        initial_learning_rate: float,
        decay_steps: float,
        decay_rate: float,
        staircase: bool = False,
        name: str = "ExponentialDecay",
    ) -> None:
        super().__init__(initial_learning_rate, decay_steps, name)
        self.decay_rate, self.staircase = decay_rate, staircase

    def __call__(self, step: Operand) -> Tensor:
        return self.initial_learning_rate * self.decay_rate ** self._periods(step, self.staircase)


class InverseTimeDecay(_Decay):
    """`initial_learning_rate / (1 + decay_rate * step / decay_steps)`.

    Args:
        initial_learning_rate: The rate at step 0.
        decay_steps: The number of steps in a period.
        decay_rate: What each period adds to the divisor.
        staircase: Whether the rate changes only at the end of each period.
        name: Its name in saved files.

    >>> mg.optimizers.schedules.InverseTimeDecay(0.1, decay_steps=10, decay_rate=0.5)(20).item()
    0.05
    """

    decay_rate: float = setting(not_negative)
    staircase: bool = setting(flag)

    def __init__(
        self,
        initial_learning_rate: float,
        decay_steps: float,
        decay_rate: float,
        staircase: bool = False,
        name: str = "InverseTimeDecay",
    ) -> None:
        super().__init__(initial_learning_rate, decay_steps, name)
        self.decay_rate, self.staircase = decay_rate, staircase

    def __call__(self, step: Operand) -> Tensor:
        periods = self._periods(step, self.staircase)
        return self.initial_learning_rate / (1 + self.decay_rate * periods)


class PolynomialDecay(_Decay):
    """`end + (initial - end) * (1 - step / decay_steps) ** power`, and then the end rate.

    Args:
        initial_learning_rate: The rate at step 0.
        decay_steps: The step at which the end rate is reached.
        end_learning_rate: The rate from then on.
        power: The shape of the fall; 1 is a straight line.
        cycle: Whether to jump up then, and fall again until the next multiple of `decay_steps`.
        name: Its name in saved files.

    >>> mg.optimizers.schedules.PolynomialDecay(0.1, 10, end_learning_rate=0.0)(5).item()
    0.05
    """

    end_learning_rate: float = setting(not_negative)
    power: float = setting(not_negative)
    cycle: bool = setting(flag)

    def __init__(
        self,
        initial_learning_rate: float,
        decay_steps: float,
        end_learning_rate: float = 0.0001,
        power: float = 1.0,
        cycle: bool = False,
        name: str = "PolynomialDecay",
    ) -> None:
        super().__init__(initial_learning_rate, decay_steps, name)
        self.end_learning_rate, self.power, self.cycle = end_learning_rate, power, cycle

    def __call__(self, step: Operand) -> Tensor:
        periods = self._periods(step)
        done = periods / ops.maximum(ops.ceil(periods) if self.cycle else periods, 1)
        span = self.initial_learning_rate - self.end_learning_rate
        return self.end_learning_rate + span * (1 - done) ** self.power


class CosineDecay(_Decay):
    """Climbs in a straight line to `warmup_target`, if there is one, then falls by half a cosine.

    Args:
        initial_learning_rate: The rate at step 0.
        decay_steps: The number of steps that the fall takes.
        alpha: The final rate, as a share of the highest.
        name: Its name in saved files.
        warmup_target: The rate to climb to first.
        warmup_steps: The number of steps that the climb takes.

    >>> mg.optimizers.schedules.CosineDecay(0.1, decay_steps=10)(5).item()
    0.05
    """

    alpha: float = setting(not_negative)
    warmup_target = setting(optional(not_negative))
    warmup_steps: float = setting(not_negative)

    def __init__(
        self,
        initial_learning_rate: float,
        decay_steps: float,
        alpha: float = 0.0,
        name: str = "CosineDecay",
        warmup_target: float | None = None,
        warmup_steps: int = 0,
    ) -> None:
        super().__init__(initial_learning_rate, decay_steps, name)
        self.alpha, self.warmup_target, self.warmup_steps = alpha, warmup_target, warmup_steps

    def __call__(self, step: Operand) -> Tensor:
        step, start, warmup = floats(step, "float64"), self.initial_learning_rate, self.warmup_steps
        if warmup and self.warmup_target is None:
            raise ValueError("CosineDecay has warmup_steps, so it needs a warmup_target too.")
        top = start if self.warmup_target is None else self.warmup_target
        done = ops.minimum(self._periods(step - warmup), 1)
        falling = top * (self.alpha + (1 - self.alpha) * (1 + ops.cos(math.pi * done)) / 2)
        return ops.where(step < warmup, start + (top - start) * step / max(warmup, 1), falling)


class PiecewiseConstantDecay(LearningRateSchedule):
    """`values[0]` up to and including step `boundaries[0]`, then `values[1]`, and so on.

    Args:
        boundaries: The steps after which the rate changes, in rising order.
        values: The rates: one more than there are boundaries.
        name: Its name in saved files.

    >>> mg.optimizers.schedules.PiecewiseConstantDecay([10], [0.1, 0.01])(11).item()
    0.01
    """

    boundaries = setting(numbers)
    values = setting(numbers)
    name: str = setting(text)

    def __init__(
        self, boundaries: Sequence[float], values: Sequence[float], name: str = "PiecewiseConstant"
    ) -> None:
        self.boundaries, self.values, self.name = boundaries, values, name
        self._check()

    def _check(self) -> None:
        steps, rates = list(self.boundaries), list(self.values)
        if len(rates) != len(steps) + 1 or steps != sorted(steps) or min(rates) < 0:
            raise ValueError(
                f"PiecewiseConstantDecay needs rising boundaries and {len(steps) + 1} values from "
                f"0 up, but got {steps} and {rates}."
            )

    def __call__(self, step: Operand) -> Tensor:
        self.watch()
        self._check()  # the two lists may have been assigned one after the other
        rate = floats(self.values[0], "float64")
        for boundary, value in zip(self.boundaries, self.values[1:], strict=True):
            rate = ops.where(floats(step, "float64") > boundary, value, rate)
        return rate
