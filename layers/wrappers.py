"""Layers that apply another layer: in both directions, or at every step."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from minigrad import ops
from minigrad.common.checks import one_of
from minigrad.common.masks import mask_of, masked
from minigrad.common.settings import setting
from minigrad.engine import Tensor, tree

from .base import options
from .base.checks import Shape
from .base.layer import Layer
from .rnn import RNN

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
    The input is `(batch, steps, features)`.

    Args:
        layer: The recurrent layer to copy, such as `LSTM(32)`.
        merge_mode: How the two outputs are joined: "concat", "sum", "mul", "ave", or None to return
            both.
        weights: A list of arrays to start from.
        backward_layer: A layer with `go_backwards=True`, to use in place of the second copy.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.Bidirectional(layers.GRU(4, return_sequences=True))(np.ones((2, 5, 3))).shape
    (2, 5, 8)
    """

    expects, not_saved = RNN.expects, ("weights",)
    merge_mode = setting(one_of(*MERGES, any_case=True))
    forward_layer: RNN = options.structural()
    backward_layer: RNN = options.structural()

    def __init__(
        self,
        layer: RNN,
        merge_mode: str | None = "concat",
        weights: Any = None,
        backward_layer: RNN | None = None,
        **kwargs: Any,
    ) -> None:
        for given in (layer, backward_layer or layer):
            if not isinstance(given, RNN):
                raise TypeError(f"Bidirectional needs a layer such as LSTM(32), not {given!r:.80}.")
        if isinstance(weights, Layer):
            raise TypeError("Bidirectional takes its second layer by name: backward_layer=...")
        super().__init__(weights=weights, **kwargs)
        self.merge_mode = merge_mode
        self.batch_input_shape = self.batch_input_shape or layer.batch_input_shape
        name = layer.name.removeprefix("forward_")
        self.forward_layer = layer.remade({}, name=f"forward_{name}")
        self.backward_layer = backward_layer or layer.remade(
            {}, name=f"backward_{name}", go_backwards=not layer.go_backwards
        )
        if self.backward_layer.go_backwards == layer.go_backwards:
            raise ValueError(f"{self} needs one of its two layers to have go_backwards=True.")
        for option in ("return_sequences", "return_state", "stateful"):
            if getattr(self.backward_layer, option) != getattr(layer, option):
                raise ValueError(f"{self} needs its two layers to agree on {option}.")
        for direction in (self.forward_layer, self.backward_layer):
            direction.zero_output_for_mask = layer.return_sequences

    # These are the settings of the layers inside, so they cannot be assigned here.
    layer = property(lambda self: self.forward_layer)
    return_sequences = property(lambda self: self.forward_layer.return_sequences)
    return_state = property(lambda self: self.forward_layer.return_state)
    stateful = property(lambda self: self.forward_layer.stateful)

    def build(self, input_shape: Shape) -> None:
        self.forward_layer.build(input_shape)
        self.backward_layer.build(input_shape)

    def call(
        self,
        sequences: Tensor,
        initial_state: Any = None,
        mask: Any = None,
        training: bool | None = None,
    ) -> Any:
        given = [] if initial_state is None else tree.leaves(initial_state)
        split = len(self.forward_layer.get_initial_state(1)) if given else 0
        outputs: list[Tensor] = []
        states: list[Any] = []
        for layer, start in (
            (self.forward_layer, given[:split]),
            (self.backward_layer, given[split:]),
        ):
            result = layer(sequences, start if given else None, mask=mask, training=training)
            y, *ends = result if self.return_state else [result]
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
        """Make stateful layers start their next batch afresh."""
        self.forward_layer.reset_state()
        self.backward_layer.reset_state()

    reset_states = reset_state


class TimeDistributed(Layer):
    """Apply one layer to every step of `(batch, steps, ...)`, by treating steps as more rows.

    Args:
        layer: The layer, whose weights all the steps share.
        **kwargs: The options of every `Layer`, such as `name`, `dtype` and `trainable`.

    >>> layers.TimeDistributed(layers.Flatten())(np.ones((2, 5, 3, 3))).shape
    (2, 5, 9)
    """

    expects = ("batch", "steps", "...", "features")
    layer: Layer = options.structural()

    def __init__(self, layer: Layer, **kwargs: Any) -> None:
        if not isinstance(layer, Layer):
            raise TypeError(f"TimeDistributed needs a layer such as Dense(8), not {layer!r:.80}.")
        super().__init__(**kwargs)
        self.layer = layer

    def build(self, input_shape: Shape) -> None:
        self.layer.build((None, *input_shape[2:]))

    def call(self, inputs: Tensor, training: bool | None = None, mask: Tensor | None = None) -> Any:
        batch, steps = inputs.shape[:2]
        rows = inputs.reshape(batch * steps, *inputs.shape[2:])
        if mask is not None and mask.ndim > 2:
            masked(rows, mask=mask.reshape(batch * steps, *mask.shape[2:]))

        def unfold(y: Tensor) -> Tensor:
            sequence = ops.reshape(y, (batch, steps, *y.shape[1:]))
            if (inner := mask_of(y)) is not None:
                masked(sequence, mask=inner.reshape(batch, steps, *inner.shape[1:]))
            return sequence

        return tree.map(unfold, self.layer(rows, training=training))

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        """A step is real if any part of it is."""
        return mask if mask is None or mask.ndim == 2 else mask.any(tuple(range(2, mask.ndim)))
