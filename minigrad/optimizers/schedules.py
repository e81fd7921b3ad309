"""Learning rates that depend on the number of updates so far."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from minigrad import ops
from minigrad.common.configurable import Configurable
from minigrad.engine import Operand, Tensor
from minigrad.losses.targets import floats


class LearningRateSchedule(Configurable):
    """A learning rate for each step. A subclass writes `__call__`, with Tensor ops.

    >>> mg.optimizers.schedules.ExponentialDecay(0.1, decay_steps=10, decay_rate=0.5)(20).item()
    0.025
    """

    def __call__(self, step: Operand) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} needs a __call__(step) method.")


def _periods(step: Operand, length: float, staircase: bool = False) -> Tensor:
    """How many periods of that length have passed."""
    if not length > 0:
        raise ValueError(f"A schedule's decay_steps is above 0, but got {length}.")
    periods = floats(step, "float64") / length
    return ops.floor(periods) if staircase else periods


@dataclass(eq=False)
class ExponentialDecay(LearningRateSchedule):
    """Multiplies the rate by `decay_rate` every `decay_steps` steps."""

    initial_learning_rate: float
    decay_steps: float
    decay_rate: float
    staircase: bool = False
    name: str = "ExponentialDecay"

    def __call__(self, step: Operand) -> Tensor:
        periods = _periods(step, self.decay_steps, self.staircase)
        return self.initial_learning_rate * self.decay_rate**periods


@dataclass(eq=False)
class InverseTimeDecay(LearningRateSchedule):
    """Divides the rate by `1 + decay_rate * step / decay_steps`."""

    initial_learning_rate: float
    decay_steps: float
    decay_rate: float
    staircase: bool = False
    name: str = "InverseTimeDecay"

    def __call__(self, step: Operand) -> Tensor:
        periods = _periods(step, self.decay_steps, self.staircase)
        return self.initial_learning_rate / (1 + self.decay_rate * periods)


@dataclass(eq=False)
class PolynomialDecay(LearningRateSchedule):
    """Falls to `end_learning_rate` at `decay_steps`; with `cycle`, at each multiple of that."""

    initial_learning_rate: float
    decay_steps: float
    end_learning_rate: float = 0.0001
    power: float = 1.0
    cycle: bool = False
    name: str = "PolynomialDecay"

    def __call__(self, step: Operand) -> Tensor:
        periods = _periods(step, self.decay_steps)
        done = periods / ops.maximum(ops.ceil(periods) if self.cycle else periods, 1)
        span = self.initial_learning_rate - self.end_learning_rate
        return self.end_learning_rate + span * (1 - done) ** self.power


@dataclass(eq=False)
class CosineDecay(LearningRateSchedule):
    """Climbs to `warmup_target` if there is one, then falls by half a cosine to `alpha` of it."""

    initial_learning_rate: float
    decay_steps: float
    alpha: float = 0.0
    name: str = "CosineDecay"
    warmup_target: float | None = None
    warmup_steps: int = 0

    def __call__(self, step: Operand) -> Tensor:
        step, start = floats(step, "float64"), self.initial_learning_rate
        top, warmup = start, 0
        if self.warmup_target is not None:
            top, warmup = self.warmup_target, self.warmup_steps
        done = ops.minimum(_periods(step - warmup, self.decay_steps), 1)
        falling = top * (self.alpha + (1 - self.alpha) * (1 + ops.cos(math.pi * done)) / 2)
        return ops.where(step < warmup, start + (top - start) * step / max(warmup, 1), falling)


@dataclass(eq=False)
class PiecewiseConstantDecay(LearningRateSchedule):
    """`values[0]` up to and including step `boundaries[0]`, then `values[1]`, and so on."""

    boundaries: Sequence[float]
    values: Sequence[float]
    name: str = "PiecewiseConstant"

    def __post_init__(self) -> None:
        if len(self.values) != len(self.boundaries) + 1:
            raise ValueError(
                f"{len(self.boundaries)} boundaries need {len(self.boundaries) + 1} values, "
                f"but got {len(self.values)}."
            )

    def __call__(self, step: Operand) -> Tensor:
        rate = floats(self.values[0], "float64")
        for boundary, value in zip(self.boundaries, self.values[1:], strict=True):
            rate = ops.where(floats(step, "float64") > boundary, value, rate)
        return rate
