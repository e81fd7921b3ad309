"""Programs by which a language model writes. Each run gives one more token."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minigrad import ops, random
from minigrad.engine import Array, Tensor, Variable, no_grad
from minigrad.models import LanguageModel
from minigrad.models.networks import sampler, text  # type: ignore[import-not-found]

from .answers import Answers
from .learner import Learner

Write = Callable[[Tensor, Tensor], Tensor]  # from an id (or -1, to draw one) and a temperature


def tokens_of(model: Any, vocabulary: Sequence[str] | None, x: Array) -> list[str] | None:
    """The token that each id stands for, if that is known. `x` is the model's first input."""
    if isinstance(model, LanguageModel):
        if vocabulary is not None:
            raise ValueError(f"{model} has a vocabulary of its own, so do not pass one.")
        return ["", *map(str, model.vocabulary)]
    if vocabulary is None:
        return None
    if not isinstance(vocabulary, (list, tuple, str, np.ndarray)):
        raise TypeError(
            f"A vocabulary lists the tokens in order of id, but got {vocabulary!r:.60}."
        )
    size = len(vocabulary)
    if not (x.shape[2:] == (size,) or (x.ndim == 2 and np.isin(x, np.arange(size)).all())):
        raise ValueError(
            f"With a vocabulary of {size} tokens, x holds ids `(rows, steps)` below {size}, or "
            f"their one-hot rows. But it has shape {x.shape}, and values up to {x.max():g}."
        )
    return list(map(str, vocabulary))


def view(learner: Learner, answers: Answers, tokens: list[str]) -> dict[str, Any]:
    """Add the program "write", and describe the tokens for playing/writer.js."""
    model = learner.model
    if isinstance(model, LanguageModel):
        write, words = _with_states(model), bool(model.words)
    else:
        write = _with_a_window(learner, answers)
        words = " " not in tokens and any(len(token) > 1 for token in tokens)
    learner.add("write", write, np.zeros(1, np.int32), np.ones((), model.dtype))

    def is_spaced(left: str, right: str) -> bool:
        return bool(text.join([left, right], words) != left + right)

    return {
        "tokens": tokens,
        "words": words,
        "spaceBefore": [is_spaced("a", token) for token in tokens],
        "spaceAfter": [is_spaced(token, "a") for token in tokens],
    }


def _with_states(model: Any) -> Write:
    """Write as `LanguageModel.sample` does."""
    writer = sampler.Sampler(model.layers, model.dtype)

    def write(given: Tensor, temperature: Tensor) -> Tensor:
        writer.temperature.assign(temperature)
        return ops.astype(writer.step(given), "int32")

    return write


def _with_a_window(learner: Learner, answers: Answers) -> Write:
    """Call any model on the latest tokens. They start as those of the first example."""
    shown = learner.shown
    first = shown.arrays[0][:1]
    window = Variable(first.argmax(-1) if first.ndim == 3 else first, False, dtype=np.int32)
    stream = random.SeedGenerator(0)

    @no_grad()
    def write(given: Tensor, temperature: Tensor) -> Tensor:
        x = window[..., None] == np.arange(answers.classes) if first.ndim == 3 else window
        y_pred = learner.model(shown.only_input(x.astype(first.dtype)), training=False)
        scores = ops.log(answers.of(y_pred).reshape(-1, answers.classes)[-1:])
        drawn = ops.argmax(scores + temperature * random.gumbel(scores.shape, seed=stream), -1)
        chosen = ops.where(given < 0, drawn, given).astype("int32")
        window.assign(ops.concatenate([window[:, 1:], chosen[None]], 1))
        return chosen

    return write
