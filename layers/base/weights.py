"""The part of a layer that owns weights, and finds those of the layers inside it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from minigrad import constraints, initializers, regularizers
from minigrad.common import parts
from minigrad.common.budget import loading
from minigrad.common.configurable import Configurable
from minigrad.engine import Array, Tensor, Variable, numbers, tree, untraced
from minigrad.metrics import Metric

Part = TypeVar("Part")  # the class of the layers that `walk` finds


class WeightHolder(Configurable, Generic[Part]):
    """Any layer or Variable in an attribute, alone or in a container, belongs to its holder."""

    mentions: tuple[str, ...] = (
        *Configurable.mentions,
        *("_first_call", "_first_weights", "_holders", "_learnable", "_losses", "_repeated"),
        *("_last_call", "_losses_call", "_building", "build_shape", "fixed_sizes"),
    )
    weight_names: tuple[str, ...] = ()  # attributes that only `build` may set
    dtype: str
    built = _building = False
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
        """Make a weight of this layer.

        Args:
            shape: Its sizes, which must all be known.
            initializer: How it starts; by default Glorot-uniform, or zeros if not of floats.
            dtype: Its type; by default the layer's.
            trainable: Whether it is learnt by gradient descent.
            regularizer: A penalty on it, which is added to the loss.
            constraint: A limit on it, which is enforced after each update.
            name: Its label in pictures.
        """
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
            # A frozen layer freezes its weights after `build`, which is checked by their graph.
            trainable = learnable and (self.trainable or self._building)
            weight = Variable(value, trainable, name or "variable", dtype)
        if weight.shape != tuple(shape):
            raise ValueError(f"{self} asked its initializer for {shape}, but got {weight.shape}.")
        weight.regularizer = regularizers.get(regularizer)
        weight.constraint = constraints.get(constraint)
        self._learnable[weight] = learnable
        return weight

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(fixed := getattr(type(self), name, None), property) and not fixed.fset:
            raise AttributeError(f"{self} has its own `{name}`. Keep yours under another name.")
        if name in self.weight_names and self.built and value is not vars(self).get(name):
            raise AttributeError(
                f"{self} is built, so its {name} cannot be replaced. To change the numbers, use "
                f"layer.{name}.assign(values) or layer.set_weights(...)."
            )
        super().__setattr__(name, value)
        if name not in self.mentions:
            vars(self)["_holders"] = None

    def __delattr__(self, name: str) -> None:
        setattr(self, name, None)  # which counts as a change
        super().__delattr__(name)

    def _held(self, kind: type) -> dict[str, Any]:
        """Like `parts.held`, but it remembers which attributes are worth searching."""
        if (holders := self._holders) is None:
            self._holders = holders = {
                name: x for name, x in parts.attributes(self).items() if _may_hold_parts(x)
            }
        return {name: parts.only(kind, x) for name, x in holders.items() if parts.holds(kind, x)}

    def _check_attributes(self) -> None:
        """Refuse what is kept in a way that would spoil training, with no other sign."""
        for name, nest in parts.held(self, Tensor).items():
            if any(x.op is not None for x in tree.leaves(nest)):
                raise ValueError(
                    f"{self} keeps in `{name}` a tensor that was computed from a weight in build "
                    "or __init__. It would not follow the weight as that learns. Compute it in "
                    "call; or, if it should stay as it is, keep its detach()."
                )
        found = {*parts.walk(self, WeightHolder), *self.weights}
        for name, value in parts.attributes(self).items():
            for x in parts.reachable(value, (WeightHolder, Variable)):
                is_owner = isinstance(x, WeightHolder) and self in x.walk()
                if x not in found and x.trainable and not is_owner:
                    raise TypeError(
                        f"{self} keeps {x!r:.60} in `{name}`, a {type(value).__name__}, where it "
                        "would never be trained or saved. Keep it in an attribute, a list, a dict "
                        "or a dataclass."
                    )

    def sublayers(self) -> dict[str, Any]:
        """The layers directly inside this one: each attribute's layer, or its nest of them."""
        return self._held(WeightHolder)

    def walk(self) -> list[Part]:
        """This layer and all those inside it, each once, every holder before what it holds."""
        found: dict[Any, None] = {}
        stack = [self]
        while stack:
            if (layer := stack.pop()) not in found:
                found[layer] = None
                if inner := layer.sublayers():
                    stack += reversed(tree.leaves(inner))
        return list(found)

    @property
    def own_weights(self) -> list[Variable]:
        """The weights that are not a sublayer's, as they were made but with statistics last."""
        for weight in tree.leaves(self._held(Variable)):
            self._learnable.setdefault(weight, weight.trainable)
        return sorted(self._learnable, key=self._learnable.__getitem__, reverse=True)

    @property
    def weights(self) -> list[Variable]:
        """All the weights: this layer's own, and then those of the layers inside it."""
        layers: list[Any] = self.walk()
        return list(dict.fromkeys(w for layer in layers for w in layer.own_weights))

    @property
    def trainable_weights(self) -> list[Variable]:
        """The weights that training changes."""
        return [w for w in self.weights if w.trainable] if self.trainable else []

    @property
    def non_trainable_weights(self) -> list[Variable]:
        """The weights that are frozen, and statistics such as a moving mean."""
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
        layers: list[Any] = self.walk()
        for layer in layers:
            layer._trainable = bool(value)
            for weight in layer.own_weights:
                weight.trainable = value and layer._learnable[weight]

    def zero_grad(self) -> None:
        """Forget the gradients that `backward` has added up in the weights' `.grad`."""
        for weight in self.weights:
            weight.grad = None

    def get_weights(self) -> list[Array]:
        """Copies of the values of all the weights."""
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
        """How many numbers the weights hold."""
        if not self.built:
            raise ValueError(f"{self} has no weights yet. Call it on data, or its build(shape).")
        return sum(w.size for w in self.weights)


def _may_hold_parts(x: Any) -> bool:
    """Whether `x` is a part, holds one, or is a container to which one could be added unseen."""
    if type(x) is tuple:
        return any(map(_may_hold_parts, x))
    return isinstance(x, (WeightHolder, Variable, Metric)) or parts.is_container(type(x))
