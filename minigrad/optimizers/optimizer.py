"""What all optimizers share: check the gradients, clip them, decay the weights, and update."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, NoReturn, Self

import numpy as np

from minigrad import initializers, ops
from minigrad.common.checks import (
    below_one,
    count,
    flag,
    not_negative,
    optional,
    positive,
    text,
    whole_from,
)
from minigrad.common.lookup import snake_case
from minigrad.common.settings import setting
from minigrad.common.strict import Strict
from minigrad.engine import Operand, Tensor, Variable, no_grad, untraced
from minigrad.engine.backward import require_graph
from minigrad.engine.derivatives import gradients
from minigrad.losses.targets import floats

from .culprit import Culprit, of_gradient, of_value
from .schedules import LearningRateSchedule

# Options of Keras' that are accepted only at their defaults, as its saved files have them.
UNSUPPORTED = {"loss_scale_factor": None, "gradient_accumulation_steps": None}
AVERAGE = "moving_average"  # the slot of `use_ema`


class NotFiniteError(FloatingPointError, ValueError):
    """A loss or a gradient is NaN or infinite, or nearly so. No update was made with it."""

    culprit: Culprit | None = None  # where that began, if it is known
    weight: Tensor | None = None  # whose gradient it was

    def blaming(self, culprit: Culprit | None) -> Self:
        """This error, with where the bad value began added to its message."""
        if culprit:
            self.culprit, self.args = culprit, (f"{self} {culprit.account}",)
        return self


def require_finite(loss: Tensor) -> None:
    """Raise NotFiniteError if the loss is NaN or infinite."""
    if not ops.all_finite([loss]):
        raise NotFiniteError(f"The loss is {loss._value.sum()}.").blaming(of_value(loss))


def _clip_limit(optimizer: Optimizer, name: str, value: float) -> float:
    for other in ("clipnorm", "clipvalue", "global_clipnorm"):
        if other != name and vars(optimizer).get(other) is not None:
            raise ValueError(f"Set at most one way to clip, but got both {other} and {name}.")
    return positive(optimizer, name, value)  # type: ignore[no-any-return]


class _ScheduledRate(Tensor):
    """A learning rate that a schedule has computed, so that assigning to it would do nothing."""

    __slots__ = ()

    def assign(self, value: Operand) -> NoReturn:
        raise TypeError(
            "This optimizer's learning_rate follows a schedule, so it cannot be set. Give the "
            "optimizer a plain number if a callback is to change it."
        )


class Optimizer(Strict):
    """Moves variables against their gradients. A subclass writes `update_step`.

    An update clips the gradients, decays the weights, calls `update_step` for each weight, and
    then applies the weight's constraint. Every option is also an attribute, which can be changed.

    Args:
        learning_rate: The size of the steps: a number, or a schedule from `optimizers.schedules`.
        weight_decay: Each update first takes `learning_rate * weight_decay * w` off each weight.
        clipnorm: The largest norm of each weight's gradient. Set at most one of these three.
        clipvalue: The largest size of each element of a gradient.
        global_clipnorm: The largest norm of all the gradients together.
        use_ema: Whether to keep a moving average of each weight, which replaces it when `fit` ends.
        ema_momentum: The share of that average that each update keeps.
        ema_overwrite_frequency: With n, the averages also replace the weights every n updates.
        name: Its name in saved files.
        **others: Keras' options that minigrad lacks, at their defaults only.

    >>> class SignDescent(mg.optimizers.Optimizer):
    ...     def update_step(self, gradient, variable, learning_rate):
    ...         variable.assign_sub(learning_rate * mg.sign(gradient))
    >>> w = mg.Variable(3.0)
    >>> SignDescent(0.25).minimize(w * w, [w])
    >>> w.item()
    2.75
    """

    unwatched = ("_slots", "_added", "built")
    _other_names: ClassVar = {
        "lr": "Write learning_rate.",
        "decay": "Use weight_decay, or a schedule as the learning_rate.",
        "eps": "Write epsilon.",
        "betas": "Write beta_1 and beta_2.",
        **dict.fromkeys(UNSUPPORTED, "minigrad does not support it."),
    }
    name: str = setting(text)
    weight_decay = setting(optional(not_negative))
    clipnorm = setting(optional(_clip_limit))
    clipvalue = setting(optional(_clip_limit))
    global_clipnorm = setting(optional(_clip_limit))
    use_ema: bool = setting(flag, fixed_once_built=True)
    ema_momentum: float = setting(below_one)
    ema_overwrite_frequency: int | None = setting(optional(count))
    built: bool = setting(flag, fixed_once_built=True)

    def __init__(
        self,
        learning_rate: float | LearningRateSchedule,
        weight_decay: float | None = None,
        clipnorm: float | None = None,
        clipvalue: float | None = None,
        global_clipnorm: float | None = None,
        *,
        use_ema: bool = False,
        ema_momentum: float = 0.99,
        ema_overwrite_frequency: int | None = None,
        name: str | None = None,
        **others: Any,
    ) -> None:
        for option, value in others.items():
            if option not in UNSUPPORTED or value != UNSUPPORTED[option]:
                raise ValueError(self._no_such_option(option))
        self.name, self.built = name or snake_case(type(self).__name__), False
        self.clipnorm, self.clipvalue, self.global_clipnorm = clipnorm, clipvalue, global_clipnorm
        self.weight_decay, self.use_ema = weight_decay, use_ema
        self.ema_momentum, self.ema_overwrite_frequency = ema_momentum, ema_overwrite_frequency
        self._added: dict[str, None] = {}  # the names of the slots that `build` has made
        self._slots: dict[Tensor, dict[str, Variable]] = {}
        self._undecayed: tuple[Any, ...] = ()
        self._schedule: LearningRateSchedule | None = None
        with untraced():
            self._iterations = Variable(0, False, "iteration", np.int64)
            self._rate = Variable(0.0, False, "learning_rate")
        self.learning_rate = learning_rate

    # For subclasses

    def slot_names(self) -> list[tuple[str, ...]]:
        """What is remembered about each variable, in the groups in which Keras stores it."""
        return [(name,) for name in self._added]

    def slot(self, variable: Tensor, name: str) -> Variable:
        """This optimizer's memory of one variable, such as its momentum."""
        slots = self._slots.setdefault(variable, {})
        if name not in slots:
            with untraced():
                start = np.full(variable.shape, self.slot_start(), variable.dtype)
                slots[name] = Variable(start, False, name)
        return slots[name]

    def slot_start(self) -> float:
        """The value that a new slot is filled with."""
        return 0.0

    def step_size(self, learning_rate: Tensor) -> Tensor:
        """The rate that `update_step` gets, with any factor that all variables have in common."""
        return learning_rate

    def update_step(self, gradient: Tensor, variable: Variable, learning_rate: Tensor) -> None:
        """Assign one variable its next value. The gradient has the variable's shape and type."""
        raise NotImplementedError(f"{type(self).__name__} needs an update_step method.")

    # Keras' way to write an optimizer: make the slots in `build`, and keep them in lists

    def add_variable_from_reference(
        self, reference_variable: Tensor, name: str | None = None, initializer: Any = "zeros"
    ) -> Variable:
        """A new slot of this variable, which starts as `initializer` says."""
        name, taken = name or "slot", self._slots.get(reference_variable, {})
        self._added[name := f"{name}_{len(taken)}" if name in taken else name] = None
        with untraced():
            slot = self.slot(reference_variable, name)
            return slot.assign(initializers.get(initializer)(slot.shape, dtype=slot.dtype.name))

    def _get_variable_index(self, variable: Tensor) -> int:
        return {known: i for i, known in enumerate(self._slots)}[variable]

    def assign(self, variable: Variable, value: Operand) -> None:
        """The same as `variable.assign(value)`."""
        variable.assign(value)

    def assign_add(self, variable: Variable, value: Operand) -> None:
        """The same as `variable.assign_add(value)`."""
        variable.assign_add(value)

    def assign_sub(self, variable: Variable, value: Operand) -> None:
        """The same as `variable.assign_sub(value)`."""
        variable.assign_sub(value)

    # Training

    def minimize(self, loss: Tensor, variables: Iterable[Tensor]) -> None:
        """Make one update from the gradients of `loss`. No `.grad` is read or written."""
        variables = list(dict.fromkeys(variables))
        require_graph(loss)
        require_finite(loss)
        try:
            self.apply(gradients(loss, variables), variables)
        except NotFiniteError as error:
            if error.weight is not None:
                error.blaming(of_gradient(loss, error.weight))
            raise

    def apply_gradients(self, grads_and_vars: Iterable[tuple[Operand, Tensor]]) -> None:
        """Make one update from `(gradient, variable)` pairs."""
        pairs = list(grads_and_vars)
        self.apply([gradient for gradient, _ in pairs], [variable for _, variable in pairs])

    def apply(
        self, grads: Sequence[Operand], trainable_variables: Sequence[Tensor] | None = None
    ) -> None:
        """Make one update. A variable listed twice moves once, and one with no gradient stays."""
        self.watch()
        variables = list(self._slots if trainable_variables is None else trainable_variables)
        with no_grad():
            gradients, rate = self._clipped(_matched(grads, variables)), self.learning_rate
            _require_safe(gradients, rate)
            self._take_on(variables)
            size = self.step_size(rate)
            for variable, gradient in gradients.items():
                if self.weight_decay and self._decays(variable):
                    decay = (rate * float(self.weight_decay)).astype(variable.dtype)
                    variable.assign(variable - decay * variable)
                self.update_step(gradient, variable, size.astype(variable.dtype))
                if constraint := getattr(variable, "constraint", None):
                    variable.assign(constraint(variable))
                if self.use_ema:
                    self._average(variable)
            self.iterations.assign_add(1)

    def _average(self, variable: Variable) -> None:
        average, done = self.slot(variable, AVERAGE), self.iterations
        kept = (done > 0).astype(variable.dtype) * self.ema_momentum
        average.assign(kept * average + (1 - kept) * variable)
        if every := self.ema_overwrite_frequency:
            variable.assign(ops.where((done + 1) % every == 0, average, variable))

    def finalize_variable_values(self, var_list: Iterable[Tensor]) -> None:
        """With `use_ema`, replace these variables by their averages. `fit` ends with this."""
        for variable in var_list if self.use_ema and int(self.iterations) else ():
            if AVERAGE in self._slots.get(variable, {}):
                variable.assign(self.slot(variable, AVERAGE))

    def _clipped(self, gradients: dict[Any, Tensor]) -> dict[Any, Tensor]:
        def shrink(limit: float, *parts: Tensor) -> Tensor:
            squares = sum(ops.square(g.astype("float64")).sum() for g in parts)  # or they overflow
            return float(limit) / ops.maximum(ops.sqrt(squares), float(limit))

        if self.clipvalue:
            limit = float(self.clipvalue)
            # 0 * g adds nothing, except that an infinite gradient stays an error.
            return {w: ops.clip(g, -limit, limit) + 0 * g for w, g in gradients.items()}
        if self.clipnorm:
            return {w: g * shrink(self.clipnorm, g).astype(g.dtype) for w, g in gradients.items()}
        if self.global_clipnorm:
            scale = shrink(self.global_clipnorm, *gradients.values())
            return {w: g * scale.astype(g.dtype) for w, g in gradients.items()}
        return gradients

    def exclude_from_weight_decay(
        self, var_list: Iterable[Tensor] | None = None, var_names: Iterable[str] | None = None
    ) -> None:
        """Spare these variables, and those whose names match these patterns, such as "bias"."""
        if isinstance(var_list, (Tensor, str)) or isinstance(var_names, str):
            raise TypeError('var_list and var_names are lists, such as var_names=["bias"].')
        self._undecayed = (*(var_list or ()), *(var_names or ()))

    def _decays(self, variable: Tensor) -> bool:
        return not any(
            re.search(spared, variable.name or "")
            if isinstance(spared, str)
            else spared is variable
            for spared in self._undecayed
        )

    # State

    @property
    def iterations(self) -> Variable:
        """The number of updates so far, which schedules and Adam's corrections follow."""
        return self._iterations

    @iterations.setter
    def iterations(self, value: Operand) -> None:
        self._iterations.assign(
            value if isinstance(value, Tensor) else whole_from(0)(self, "iterations", value)
        )

    @property
    def learning_rate(self) -> Tensor:
        """The rate for the next update. Assign a number or a schedule to change it."""
        if self._schedule is None:
            return self._rate
        return _ScheduledRate(self._schedule(self.iterations), dtype="float64")

    @learning_rate.setter
    def learning_rate(self, value: Operand) -> None:
        if isinstance(value, LearningRateSchedule):
            self._schedule = value
        elif callable(value):
            raise ValueError(
                "A learning_rate is a number or a LearningRateSchedule, not a function."
            )
        elif isinstance(value, Tensor):  # which may be traced, so that it is no Python number
            if not (value >= 0).all():
                raise ValueError("A learning_rate is a number from 0 up, but this Tensor is not.")
            self.learning_rate.assign(value)
        else:
            self.learning_rate.assign(not_negative(self, "learning_rate", value))

    def build(self, variables: Iterable[Tensor]) -> None:
        """Take these variables on, so that `variables` has their slots before any update."""
        for variable in variables:
            self._slots.setdefault(variable, {})
        self.built = True

    def _take_on(self, variables: Sequence[Tensor]) -> None:
        """A subclass's `build` runs once. Variables that come later only get a place."""
        if not self.built:
            with untraced():
                self.build(variables)
        Optimizer.build(self, variables)

    @property
    def variables(self) -> list[Variable]:
        """The step count, the learning rate (unless it is scheduled), and then the slots."""
        return self.variables_for(list(self._slots))

    def variables_for(self, weights: Sequence[Tensor]) -> list[Variable]:
        """The step count, the learning rate (unless scheduled), and the slots of these weights."""
        if weights and type(self).build is not Optimizer.build:  # only that knows of its slots
            self._take_on(weights)
        groups = [(AVERAGE,)] * self.use_ema + self.slot_names()
        slots = [self.slot(w, name) for group in groups for w in weights for name in group]
        rate = [self._rate] if self._schedule is None else []
        return [self.iterations, *rate, *slots]

    def argument(self, name: str) -> Any:
        if name == "learning_rate":
            return self._rate.item() if self._schedule is None else self._schedule
        return super().argument(name)


def _matched(grads: Sequence[Operand], variables: Sequence[Tensor]) -> dict[Any, Tensor]:
    """Each variable's gradient, as a Tensor of its type and shape."""
    if len(grads) != len(variables):
        raise ValueError(f"Got {len(grads)} gradients for {len(variables)} variables.")
    gradients = {
        variable: floats(gradient, variable.dtype)
        for gradient, variable in zip(grads, variables, strict=True)
        if gradient is not None
    }
    if not gradients:
        raise ValueError(
            "No variable has a gradient. Check that the loss is computed from them with Tensor "
            "ops, not through .numpy(), argmax or a comparison, and that they are trainable."
        )
    for variable, gradient in gradients.items():
        name = variable.name or "a variable"
        if gradient.shape != variable.shape:
            raise ValueError(
                f"The gradient of {name} has shape {gradient.shape}, not {variable.shape}."
            )
    return gradients


def _require_safe(gradients: dict[Any, Tensor], rate: Tensor) -> None:
    """Refuse a gradient whose square or step could overflow, before anything has changed."""
    kinds, factor = dict.fromkeys(g.dtype for g in gradients.values()), ops.maximum(rate, 1.0)
    # Times this scale, such a gradient overflows too. As a NaN stays one, the compiler finds that
    # the backward pass's own check is implied, and reads each gradient only once for the two.
    with np.errstate(all="ignore"):
        scales = {kind: math.sqrt(np.finfo(kind).max) * factor.astype(kind) for kind in kinds}
        unsafe = [w for w, g in gradients.items() if not ops.all_finite([g * scales[g.dtype]])]
    if unsafe:
        variable = unsafe[0]
        is_finite = ops.all_finite([gradients[variable]])
        fault = "too large for a step" if is_finite else "NaN or infinite"
        if is_finite and rate._value > 1:
            fault += f" at the rate {rate._value:g}"
        error = NotFiniteError(f"The gradient of {variable.name or 'a variable'} is {fault}.")
        error.weight = variable
        raise error
