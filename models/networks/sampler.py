"""Drawing tokens from a language model, one recurrent step for each."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad import ops, random
from minigrad.compiler.jit import Compiled
from minigrad.engine import Array, Tensor, Variable, no_grad, tree
from minigrad.layers import RNN


class Sampler:
    """Runs a stack of layers on its own last token.

    All that passes from one step to the next is in Variables, so many steps compile into one run.
    """

    def __init__(self, layers: Sequence[Any], dtype: str) -> None:
        self.layers = layers
        self.last = Variable([0], trainable=False, dtype=np.int32)
        self.states = {
            i: [Variable(state, trainable=False) for state in layer.get_initial_state(1)]
            for i, layer in enumerate(layers)
            if isinstance(layer, RNN)
        }
        self.temperature = Variable(1.0, trainable=False, dtype=dtype)
        self.stream = random.SeedGenerator(0)
        self.compiled = Compiled(self.step, "auto", trusted=True)

    def extend(
        self, prompt: Array, length: int, end: int | None, temperature: float, seed: int
    ) -> list[int]:
        """The prompt's ids, and then `length` drawn ones; or fewer, if the id `end` is drawn."""
        for variable in tree.leaves([self.last, self.states]):
            variable.assign(np.zeros(variable.shape))
        self.temperature.assign(temperature)
        self.stream.state.assign([seed, 0])
        if end is None:
            return self._fill(np.pad(prompt, (0, length)))
        ids, drawn = self._fill(prompt), 0
        while drawn < length:
            # Runs grow with the text, so they are few, and little is drawn beyond the end.
            more = self._fill(np.zeros(min(max(drawn, 8), length - drawn), prompt.dtype))
            if end in more:
                return ids + more[: more.index(end) + 1]
            ids, drawn = ids + more, drawn + len(more)
        return ids

    def _fill(self, given: Array) -> list[int]:
        """The ids in `given`, with a drawn id in the place of each 0."""
        runs = self.compiled.over([given], np.arange(len(given))[:, None])
        return [i for _, ids in runs for i in ids.ravel().tolist()]

    @no_grad()
    def step(self, given: Tensor) -> Tensor:
        """The next id: the given one or, if that is 0, a drawn one."""
        x: Any = self.last
        for i, layer in enumerate(self.layers):
            if i in self.states:
                x, new_states = layer.cell(x, self.states[i])
                for state, new in zip(self.states[i], new_states, strict=True):
                    state.assign(new)
            else:
                x = layer(x)
        scores = x.logits.value[:, 1:]  # without id 0, which is not a token to write
        # The largest of logits + T · Gumbel noise is a draw from softmax(logits / T).
        noise = self.temperature * random.gumbel(scores.shape, seed=self.stream)
        drawn = ops.argmax(scores + noise, -1) + 1
        return self.last.assign(ops.where(given > 0, given, drawn)).detach()
