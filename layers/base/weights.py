"""The part of a layer that owns weights, and finds those of the layers inside it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from minigrad import constraints, initializers, regularizers
from minigrad.common import parts
from minigrad.common.budget import loading
from minigrad.common.configurable import Configurable
from minigrad.engine import Array, Variable, numbers, tree, untraced

if TYPE_CHECKING:
    from .layer import Layer


class WeightHolder(Configurable):
    """Any layer or Variable in an attribute, alone or in a list or dict, belongs to its holder."""

    mentions: tuple[str, ...] = (
        *Configurable.mentions,
        *("_first_call", "_first_weights", "_holders", "_learnable", "_losses"),
        *("build_shape", "fixed_sizes"),
    )
    dtype: str
    built = False
    _holders: dict[str, Any] | None = None  # the attributes that are worth searching

    def __init__(self, trainable: bool) -> None:
        self._trainable = bool(trainable)
        self._learnable: dict[Variable, bool] = {}  # whether each one learns, unless frozen

    def add_weight(
        self,
        shape: Sequence[int] = (),
        initializer: Any = None,
        dtype: DTypeLike | None = None,
        trainable: bool = True,
        regularizer: Any = None,
        constraint: Any = None,
        name: str | None = None,
    ) -> Variable:
        """Make a weight of this layer: by default Glorot-uniform, or zeros if not of floats."""
        if not isinstance(shape, (tuple, list)) or None in shape:
            raise ValueError(
                f"{self} needs a tuple of known sizes as a weight's shape, but got {shape!r}. "
                "Write add_weight(shape=(rows, columns), name=...)."
            )
        dtype = np.dtype(dtype or self.dtype)
        if initializer is None:
            initializer = "glorot_uniform" if dtype.kind == "f" else "zeros"
        if loading.budget:
            loading.budget.take_weight(self, tuple(shape))
            initializer = "zeros"
        learnable = trainable and dtype.kind == "f"
        with untraced():
            value = initializers.get(initializer)(tuple(shape), dtype=dtype.name)
            weight = Variable(value, learnable and self.trainable, name or "variable", dtype)
        if weight.shape != tuple(shape):
            raise ValueError(f"{self} asked its initializer for {shape}, but got {weight.shape}.")
        weight.regularizer = regularizers.get(regularizer)
        weight.constraint = constraints.get(constraint)
        self._learnable[weight] = learnable
        return weight

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(fixed := getattr(type(self), name, None), property) and not fixed.fset:
            raise AttributeError(f"{self} has its own `{name}`. Keep yours under another name.")
        super().__setattr__(name, value)
        if name not in self.mentions:
            vars(self)["_holders"] = None

    def __delattr__(self, name: str) -> None:
        setattr(self, name, None)  # which counts as a change
        super().__delattr__(name)

    def _held(self, kind: type) -> dict[str, Any]:
        """`parts.held`, but only lists and dicts, which can change unseen, are searched again."""
        if (holders := self._holders) is None:
            kinds = (WeightHolder, Variable, list, dict)
            found = parts.attributes(self).items()
            self._holders = holders = {
                name: x for name, x in found if isinstance(x, kinds) or parts.holds(kinds, x)
            }
        return {name: parts.only(kind, x) for name, x in holders.items() if parts.holds(kind, x)}

    def sublayers(self) -> dict[str, Any]:
        """The layers directly inside this one: each attribute's layer, or its nest of them."""
        return self._held(WeightHolder)

    def walk(self) -> list[Layer]:
        """This layer and all those inside it, each once, every holder before what it holds."""
        found: dict[Any, None] = {}
        stack = [self]
        while stack:
            if (layer := stack.pop()) not in found:
                found[layer] = None
                stack += reversed(tree.leaves(inner)) if (inner := layer.sublayers()) else ()
        return list(found)

    @property
    def own_weights(self) -> list[Variable]:
        """The weights that are not a sublayer's, as they were made but with statistics last."""
        for weight in tree.leaves(self._held(Variable)):
            self._learnable.setdefault(weight, weight.trainable)
        return sorted(self._learnable, key=self._learnable.__getitem__, reverse=True)

    @property
    def weights(self) -> list[Variable]:
        return list(dict.fromkeys(w for layer in self.walk() for w in layer.own_weights))

    @property
    def trainable_weights(self) -> list[Variable]:
        return [w for w in self.weights if w.trainable] if self.trainable else []

    @property
    def non_trainable_weights(self) -> list[Variable]:
        return [w for w in self.weights if not (w.trainable and self.trainable)]

    variables = weights
    trainable_variables = trainable_weights
    non_trainable_variables = non_trainable_weights

    @property
    def trainable(self) -> bool:
        """Set it to False to freeze this layer and all those inside it."""
        return self._trainable

    @trainable.setter
    def trainable(self, value: bool) -> None:
        for layer in self.walk():
            layer._trainable = bool(value)
            for weight in layer.own_weights:
                weight.trainable = value and layer._learnable[weight]

    def zero_grad(self) -> None:
        """Forget the gradients that `backward` has added up in the weights' `.grad`."""
        for weight in self.weights:
            weight.grad = None

    def get_weights(self) -> list[Array]:
        return [w.numpy().copy() for w in self.weights]

    def set_weights(self, weights: Sequence[Any]) -> None:
        """Assign all the weights, in the order of `get_weights`; or none, if any does not fit."""
        values, own = [numbers(w) for w in weights], self.weights
        if (given := [v.shape for v in values]) != (wanted := [w.shape for w in own]):
            hint = "" if self.built else " It is not built yet: call it once, or its build(shape)."
            raise ValueError(f"{self} has weights of shapes {wanted}, but got {given}.{hint}")
        for weight, value in zip(own, values, strict=True):
            weight.assign(value)

    def count_params(self) -> int:
        if not self.built:
            raise ValueError(f"{self} has no weights yet. Call it on data, or its build(shape).")
        return sum(w.size for w in self.weights)
