"""An exercise from a lecturer's own formula or model."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from minigrad import drawing
from minigrad.common.dry_run import dry_run
from minigrad.drawing.documents.blocks import Block, Math, Paragraph, prose
from minigrad.drawing.worked.solution import MOST_NUMBERS
from minigrad.drawing.worked.terms import UnworkableError
from minigrad.engine import Array, Tensor
from minigrad.models import Model

from .expression import evaluate
from .gradients import gradient_problem, half_squared_error
from .numbers import Draws
from .problem import Problem

RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def from_graph(loss: Tensor, rate: float | None, *story: Block) -> Problem:
    """Ask for the gradient of each leaf behind `loss`."""
    if not isinstance(loss, Tensor) or loss.op is None:
        raise ValueError(
            "An exercise needs a result that is computed from its variables with minigrad's ops, "
            f"but got {loss!r:.60}."
        )
    story = story or (prose("A result is computed in these steps:"),)
    problem = gradient_problem("The chain rule", story, loss, rate=rate)
    problem.worked_figure = lambda: drawing.draw(loss)
    return problem


def _tidy(draws: Draws) -> Callable[[], float]:
    """A source of values. At times they are all positive, as a logarithm or a root needs."""
    sizes = [n / 10 for n in range(2, 21) if n != 10]
    choices = draws.pick([sizes, *[sizes + [-size for size in sizes]] * 2])
    return lambda: draws.pick(choices)


def from_expression(
    text: str, values: Mapping[str, float], draws: Draws, rate: float | None
) -> Problem:
    """Arithmetic such as "tanh(w*x + b)". Variables that have no value get a tidy one."""
    loss = evaluate(text, values, _tidy(draws))
    written = text.strip().replace("**", "^").replace("*", "·")
    # Only a lone whole power is raised, since a^2^3 and a^2.5 would then read as something else.
    written = re.sub(r"\s*\^\s*([0-9]+)(?![\w.]|\s*\^)", lambda m: m[1].translate(RAISED), written)
    formula = Math(f"L = {written}")
    return from_graph(loss, rate, Paragraph([formula, " is computed in these steps:"]))


def from_function(
    function: Callable[..., Tensor], values: Mapping[str, Any], draws: Draws, rate: float | None
) -> Problem:
    """A function of Tensors. Arguments that have no value and no default get a tidy number."""
    parameters, tidy = inspect.signature(function).parameters, _tidy(draws)
    if unknown := [name for name in values if name not in parameters]:
        raise ValueError(f"The function has no argument {unknown[0]!r}. It has {[*parameters]}.")
    leaves = {
        name: Tensor(values[name] if name in values else tidy(), True, name, float)
        for name, parameter in parameters.items()
        if name in values or parameter.default is parameter.empty
    }
    return from_graph(function(**leaves), rate)


def from_model(
    model: Model,
    x: Any,
    y: Any,
    loss: Callable[[Any, Tensor], Tensor] | None,
    draws: Draws,
    new_weights: bool,
    rate: float | None,
) -> Problem:
    """One forward and backward pass of a model, which is left as it was."""
    if not model.built or not model.trainable_weights:
        raise ValueError(
            f"{model} has no weights to train yet. Start it with an Input, or call it."
        )
    if (count := model.count_params()) > MOST_NUMBERS:
        raise UnworkableError(
            f"{model} has {count:,} weights, far too many for a hand calculation."
        )
    batch = _batch(model, x, draws)
    with dry_run(keep_graph=True):
        if new_weights:
            for weight in model.trainable_weights:
                weight.assign(draws.tenths(*weight.shape))
        # With a gradient, the input is part of the graph as a whole, and not only in slices.
        output = model(Tensor(batch, requires_grad=True, name="x"), training=False)
        if not isinstance(output, Tensor):
            raise ValueError(f"{model} has several outputs. Pass the Tensor of its loss instead.")
        target = _target(y, output.shape, draws)
        result = _loss(model, loss, target, output, is_drawn=y is None)

    rows = f" on {len(batch)} examples, which the first index counts" if len(batch) > 1 else ""
    story = [prose(f"A network computes its loss $L$ in these steps{rows}:")]
    problem = gradient_problem("Backpropagation", story, result, model.trainable_weights, rate)
    problem.worked_figure = lambda: drawing.draw(result)
    return problem


def _batch(model: Model, x: Any, draws: Draws) -> Array:
    """The inputs, with their batch axis."""
    inputs = getattr(model, "inputs", None) or []
    if len(inputs) > 1:
        raise ValueError(f"{model} has several inputs. Pass the Tensor of its loss instead.")
    if x is not None:
        x = np.asarray(x)
        return x[None] if inputs and x.ndim == len(inputs[0].shape) - 1 else x  # type: ignore[no-any-return]
    if not inputs or None in inputs[0].shape[1:]:
        raise ValueError(f"The shape of the input of {model} is not fixed. Give an example as x.")
    return draws.tenths(1, *inputs[0].shape[1:])


def _target(y: Any, shape: tuple[int, ...], draws: Draws) -> Array:
    """The targets, with their batch axis. Drawn ones are 0 or 1, with one 1 in a longer row."""
    if y is None and shape[-1:] in ((), (1,)):
        return draws.array([0, 1], *shape)
    if y is None:
        return np.asarray(
            np.arange(shape[-1]) == draws.array(range(shape[-1]), *shape[:-1], 1), float
        )
    for fitting in (shape, shape[:-1]):  # a number for each output, or a class for each row
        if np.squeeze(y).shape == np.empty(fitting).squeeze().shape:
            return np.reshape(y, fitting)
    raise ValueError(f"The model's output has shape {shape}, but y has {np.shape(y)}.")


def _loss(model: Model, loss: Any, target: Array, output: Tensor, is_drawn: bool) -> Tensor:
    """The given loss, or else the compiled one, or else half the squared error."""
    if loss is not None:
        return loss(target, output).sum()  # type: ignore[no-any-return]
    if (getattr(model, "compile_arguments", None) or {}).get("loss"):
        try:
            return model.compute_loss(y=target, y_pred=output)
        except ValueError as error:
            if not is_drawn:
                raise
            raise ValueError(f"The model's loss needs a target of its own, as y. {error}") from None
    if target.shape != output.shape:
        raise ValueError(f"Expected targets of shape {output.shape}, or a loss that takes classes.")
    return half_squared_error(target, output)
