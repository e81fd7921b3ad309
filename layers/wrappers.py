"""Layers that apply another layer: in both directions, or at every step."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from minigrad import ops
from minigrad.engine import Tensor, tree

from .base import checks
from .base.checks import Shape
from .base.layer import Layer
from .base.tensors import mask_of, masked
from .recurrent import RNN

MERGES: dict[str | None, Callable[[Tensor, Tensor], tuple[Tensor, ...]]] = {
    "concat": lambda a, b: (ops.concatenate([a, b], axis=-1),),
    "sum": lambda a, b: (a + b,),
    "mul": lambda a, b: (a * b,),
    "ave": lambda a, b: ((a + b) / 2,),
    None: lambda a, b: (a, b),
}


class Bidirectional(Layer):
    """Two copies of a recurrent layer, one reading forward and one backward, merged step by step.

    States, given or returned, are the forward layer's and then the backward layer's.

    >>> layers.Bidirectional(layers.GRU(4, return_sequences=True))(np.ones((2, 5, 3))).shape
    (2, 5, 8)
    """

    expects = RNN.expects

    def __init__(
        self,
        layer: RNN,
        merge_mode: str | None = "concat",
        backward_layer: RNN | None = None,
        **kwargs: Any,
    ) -> None:
        for given in (layer, backward_layer or layer):
            if not isinstance(given, RNN):
                raise TypeError(f"Bidirectional needs a layer such as LSTM(32), not {given!r:.80}.")
        super().__init__(**kwargs)
        self.merge_mode = checks.choice(self, "merge_mode", merge_mode, MERGES)
        self.batch_input_shape = self.batch_input_shape or layer.batch_input_shape
        name = layer.name.removeprefix("forward_")
        self.forward_layer: RNN = layer.remade({}, name=f"forward_{name}")
        self.backward_layer: RNN = backward_layer or layer.remade(
            {}, name=f"backward_{name}", go_backwards=not layer.go_backwards
        )
        if self.backward_layer.go_backwards == layer.go_backwards:
            raise ValueError(f"{self} needs one of its two layers to have go_backwards=True.")
        for option in ("return_sequences", "return_state", "stateful"):
            if getattr(self.backward_layer, option) != getattr(layer, option):
                raise ValueError(f"{self} needs its two layers to agree on {option}.")
        self.return_sequences, self.return_state = layer.return_sequences, layer.return_state
        for direction in (self.forward_layer, self.backward_layer):
            direction.zero_output_for_mask = layer.return_sequences

    def build(self, input_shape: Shape) -> None:
        self.forward_layer.build(input_shape)
        self.backward_layer.build(input_shape)

    def call(self, sequences: Tensor, initial_state: Any = None, mask: Any = None) -> Any:
        given = [] if initial_state is None else tree.leaves(initial_state)
        split = len(self.forward_layer.get_initial_state(1)) if given else 0
        outputs, states = [], []
        for layer, start in (
            (self.forward_layer, given[:split]),
            (self.backward_layer, given[split:]),
        ):
            y, *ends = tree.leaves(layer(sequences, start if given else None, mask=mask))
            outputs.append(y)
            states += ends
        if self.return_sequences:
            outputs[1] = ops.flip(outputs[1], 1)
        results = (*MERGES[self.merge_mode](*outputs), *states)
        return results if len(results) > 1 else results[0]

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        mask = self.forward_layer.compute_mask(inputs, mask)
        return mask if self.merge_mode else [mask, mask]

    def reset_state(self) -> None:
        self.forward_layer.reset_state()
        self.backward_layer.reset_state()

    reset_states = reset_state

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"layer": self.forward_layer}


class TimeDistributed(Layer):
    """Apply one layer to every step of `(batch, steps, ...)`, by treating steps as more rows.

    >>> layers.TimeDistributed(layers.Flatten())(np.ones((2, 5, 3, 3))).shape
    (2, 5, 9)
    """

    expects = ("batch", "steps", "...", "features")

    def __init__(self, layer: Layer, **kwargs: Any) -> None:
        if not isinstance(layer, Layer):
            raise TypeError(f"TimeDistributed needs a layer such as Dense(8), not {layer!r:.80}.")
        super().__init__(**kwargs)
        self.layer = layer

    def build(self, input_shape: Shape) -> None:
        self.layer.build((None, *input_shape[2:]))

    def call(self, inputs: Tensor, mask: Tensor | None = None) -> Any:
        batch, steps = inputs.shape[:2]
        rows = inputs.reshape(batch * steps, *inputs.shape[2:])
        if mask is not None and mask.ndim > 2:
            masked(rows, mask=mask.reshape(batch * steps, *mask.shape[2:]))

        def unfold(y: Tensor) -> Tensor:
            sequence = ops.reshape(y, (batch, steps, *y.shape[1:]))
            if (inner := mask_of(y)) is not None:
                masked(sequence, mask=inner.reshape(batch, steps, *inner.shape[1:]))
            return sequence

        return tree.map(unfold, self.layer(rows))

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        """A step is real if any part of it is."""
        return mask if mask is None or mask.ndim == 2 else mask.any(tuple(range(2, mask.ndim)))
