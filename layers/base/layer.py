"""The Layer: weights that are made on first use, and a `call` written with Tensor ops."""

from __future__ import annotations

import functools
import inspect
import warnings
from collections.abc import Callable
from numbers import Number
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from minigrad import config, regularizers
from minigrad.common.configurable import own_changes
from minigrad.common.dry_run import DryRun
from minigrad.common.lookup import snake_case
from minigrad.common.names import name_for
from minigrad.engine import Ambient, Operand, Tensor, mode, scope, tree, untraced

from ..wiring.symbolic import Node, Symbolic, outputs_of, symbols
from . import checks
from .checks import Shape
from .tensors import as_mask, as_tensor, map_shapes, mask_of, shape_of, with_masks
from .weights import WeightHolder


class _Calling(Ambient):
    # Inside a layer's call, this holds its `training`, for the layers that it calls in turn, and
    # the layers that have been built since the outermost call began.
    enclosing: tuple[bool | None, list[Layer]] | None = None


calling = _Calling()


@functools.lru_cache(maxsize=1024)
def parameters(method: Callable[..., Any]) -> tuple[str, ...]:
    """The names of a method's parameters, after `self`."""
    return tuple(inspect.signature(method).parameters)[1:]


def _once(build: Callable[..., None]) -> Callable[..., None]:
    """Make a `build` method run once only, outside any trace, and note that it has."""

    @functools.wraps(build)
    def build_once(self: Layer, *args: Any, **kwargs: Any) -> None:
        if self.built:
            return
        shapes = dict(zip(parameters(build), args, strict=False), **kwargs)
        first = next(iter(shapes.values()), None)
        if self.expects and first is not None:
            checks.input_shape(self, tuple(first))
        with untraced(), own_changes(self):
            build(self, *args, **kwargs)
            self.built, self.build_shape = True, shapes if len(shapes) > 1 else first
            if not self.trainable:
                self.trainable = False  # which now reaches the sublayers too
            if self._first_weights is not None:
                self.set_weights(self._first_weights)
                self._first_weights = None

    return build_once


class Layer(WeightHolder):
    """The base of all layers and models. Make weights in `build`, and compute in `call`.

    >>> class Scale(layers.Layer):
    ...     def build(self, input_shape):
    ...         self.factor = self.add_weight(input_shape[-1:], "ones")
    ...
    ...     def call(self, x):
    ...         return x * self.factor
    >>> Scale()(np.ones((5, 3))).shape
    (5, 3)

    If `call` has a `training` or a `mask` parameter, it is filled in.
    """

    supports_masking = False  # whether the input's mask holds for the output too
    takes_nan = False  # whether it may be given NaN on purpose, as a missing value
    expects: tuple[str, ...] = ()  # the input's axes, if it is one tensor of floats
    dtypes: tuple[str, ...] = ("float32", "float64")
    _losses_in_use = False  # until some layer adds a loss, no call has old ones to clear
    _first_call: tuple[Any, Any] | None = None  # its symbolic input and output

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "build" in vars(cls):
            cls.build = _once(cls.build)  # type: ignore[method-assign]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        return super().__new__(cls)

    def __init__(
        self,
        *args: Any,
        name: str | None = None,
        trainable: bool = True,
        dtype: DTypeLike | None = None,
        activity_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(trainable)
        self.name = name_for(snake_case(type(self).__name__), name)
        self.dtype = checks.dtype(self, dtype or config.floatx(), self.dtypes)
        self.activity_regularizer = regularizers.get(activity_regularizer)
        self.built = False
        self.build_shape: Any = None
        self.fixed_sizes: dict[int, int] = {}
        self._losses: list[Tensor] = []
        self._first_weights = kwargs.pop("weights", None)
        self.batch_input_shape = checks.declared_shape(self, kwargs)
        checks.leftovers(self, args, kwargs)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if self._recipe and calling.enclosing:  # what `call` keeps for itself is not a setting
            self._recipe.accept(name, value)

    # What a subclass fills in

    @_once
    def build(self, input_shape: Any) -> None:
        """Make the weights. An axis of unknown size is None."""

    def call(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{self} needs a method `call(self, inputs)`.")

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        """The mask of the output, given that of the input."""
        return mask if self.supports_masking else None

    def fix_axis(self, shape: Shape, axis: int = -1) -> int:
        """The size of an axis that weights depend on. Later inputs must have that size too."""
        if (size := shape[checks.axis(self, axis, shape)]) is None:
            raise ValueError(
                f"{self} needs to know the size of axis {axis}, but got shape {shape}. Give the "
                "Input that size, or reduce an axis of varying length by global pooling."
            )
        self.fixed_sizes[axis] = size
        return int(size)

    # Calling

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if "name" not in vars(self):
            raise RuntimeError(f"{type(self).__name__}.__init__ must call super().__init__().")
        names = parameters(type(self).call)
        if not args and names and names[0] in kwargs:
            args = (kwargs.pop(names[0]),)
        if not args:
            raise TypeError(f"{self} was called without an input.")
        args = (self.convert_input(args[0]), *map(self.convert, args[1:]))
        kwargs = {key: self.convert(value) for key, value in kwargs.items()}
        arguments = dict(zip(names, args, strict=False), **kwargs)
        if self.expects:
            checks.input_shape(self, args[0].shape)

        outer, training = calling.enclosing, arguments.get("training")
        if outer is None:
            for layer in self.walk() if Layer._losses_in_use else ():
                layer._losses.clear()
        elif training is None:
            training = outer[0]
        new = outer[1] if outer else []
        with calling.setting(enclosing=(training, new)):
            if not self.built:
                self._build_for(args[0], arguments)
                new.append(self)
            if symbols((args, kwargs)):
                outputs = outputs_of(Node(self, args, kwargs))
                listed = list(outputs) if isinstance(outputs, tuple) else outputs
                self._first_call = self._first_call or (args[0], listed)
            else:
                self.watch()
                with scope(self.name, kind=type(self).__name__):
                    outputs = self._run(args, kwargs, training, arguments.get("mask"))
        if new and outer is None:
            self._warn_of_strays(new)
        return outputs

    def _warn_of_strays(self, called: list[Layer]) -> None:
        held = set(self.walk())
        for kind in {type(x).__name__ for x in called if x not in held and x.own_weights}:
            warnings.warn(
                f"{self} calls a new {kind} that it does not keep, so that is never trained or "
                f"saved. Make it once, in __init__ or build: self.part = {kind}(...).",
                stacklevel=3,
            )

    def convert(self, nest: Any) -> Any:
        """Turn the arrays in an argument into Tensors, with floats of this layer's type."""

        def convert(x: Any) -> Any:
            if isinstance(x, (Symbolic, np.generic)) or not hasattr(x, "__array__"):
                return x
            return as_tensor(x, self.dtype, floats_only=True)

        return tree.map(convert, nest)

    def convert_input(self, x: Any) -> Any:
        """The same for the first argument, which may also be nested lists of numbers."""
        if self.expects:
            checks.one_input(self, x)
            return as_tensor(x, self.dtype)
        if isinstance(x, dict):
            return {key: Layer.convert_input(self, item) for key, item in x.items()}
        if all(isinstance(leaf, (Number, str)) for leaf in tree.leaves(x)):
            return as_tensor(x, self.dtype, floats_only=True)
        return self.convert(x)

    def _build_for(self, first: Any, arguments: dict[str, Any]) -> None:
        """`build(shape)` gets the first argument's, and `build(a_shape, b_shape)` a's and b's."""
        names = [name for name in parameters(type(self).build) if name not in ("args", "kwargs")]
        if len(names) > 1:
            given = {name: arguments.get(name.removesuffix("_shape")) for name in names}
            given[names[0]] = first
            self.build(**{name: shape_of(x) for name, x in given.items() if x is not None})
        else:
            self.build(*[shape_of(first)][: len(parameters(type(self).build))])

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any], training: Any, mask: Any) -> Any:
        if mask is not None:
            mask = as_mask(mask)
        elif any(mask_of(x) is not None for x in tree.leaves(args[0])):
            mask = tree.map(mask_of, args[0])
        by_keyword = parameters(type(self).call)[len(args) :]
        for name, value in (("training", training), ("mask", mask)):
            if name not in by_keyword:
                kwargs.pop(name, None)
            elif value is not None:
                kwargs[name] = value
        outputs = self.call(*args, **kwargs)
        if self.activity_regularizer is not None:
            for y in tree.leaves(outputs):
                self.add_loss(self.activity_regularizer(y) / (len(y) if y.ndim else 1))
        masks = self.compute_mask(args[0], mask)
        return outputs if masks is None else with_masks(outputs, masks, args)

    # Losses

    def add_loss(self, loss: Operand) -> None:
        """From inside `call`, add a term to the loss of this batch."""
        if symbols(loss):
            raise TypeError("add_loss takes no symbolic tensor. Use it inside a layer's call().")
        if not isinstance(mode.tape, DryRun):
            Layer._losses_in_use = True
            self._losses += [as_tensor(x, self.dtype).sum() for x in tree.leaves(loss)]

    @property
    def losses(self) -> list[Tensor]:
        """The terms that the last call added, then the penalties on the trainable weights."""
        layers = self.walk()
        made = (w for layer in layers if self.trainable for w in layer.own_weights)
        rules = {w: w.regularizer for w in made if w.regularizer and w.trainable}
        added = [loss for layer in layers for loss in layer._losses]
        return added + [penalty(w) for w, penalty in rules.items()]

    # Describing

    def _wired(self, side: int) -> Any:
        if self._first_call is None:
            raise AttributeError(f"{self} has no input or output until it is used with an Input.")
        return self._first_call[side]

    @property
    def input(self) -> Any:
        """The symbolic tensor that this layer was first called on."""
        return self._wired(0)

    @property
    def output(self) -> Any:
        return self._wired(1)

    @property
    def compute_dtype(self) -> str:
        return self.dtype

    def compute_output_shape(self, input_shape: Any) -> Any:
        """By a trial run, for one shape or for a list or dict of them."""

        def stand_in(shape: Shape) -> Symbolic:
            return Symbolic(shape, np.dtype(self.dtype), Node(self, (), {}))

        before = self._first_call
        shape = shape_of(self(map_shapes(stand_in, input_shape)))
        self._first_call = before
        return shape

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        if config.get("activity_regularizer") is None:
            config.pop("activity_regularizer", None)
        return config

    def remade(self, done: dict[Layer, Any], **changes: Any) -> Self:
        """A new layer from the same arguments. `done` keeps a layer that is used twice as one."""
        if self not in done:
            config = self.get_config() | changes
            fresh = tree.map(lambda x: x.remade(done) if isinstance(x, Layer) else x, config)
            done[self] = self.from_config(fresh)
        twin: Self = done[self]
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """A copy leaves behind the graphs that this layer is part of."""
        return {**vars(self), "_losses": [], "_first_call": None}

    def __repr__(self) -> str:
        return f"{type(self).__name__} {vars(self).get('name')!r}"
