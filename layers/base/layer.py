"""The Layer: weights that are made on first use, and a `call` written with Tensor ops."""

from __future__ import annotations

import functools
import inspect
import itertools
import warnings
from collections.abc import Callable, Mapping
from numbers import Number
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from minigrad import config, regularizers
from minigrad.common.configurable import own_changes
from minigrad.common.dry_run import DryRun
from minigrad.common.lookup import snake_case
from minigrad.common.masks import mask_of
from minigrad.common.names import name_for
from minigrad.common.ownership import is_ours
from minigrad.common.settings import setting
from minigrad.engine import Ambient, Operand, Tensor, mode, scope, tree, untraced
from minigrad.ops.deferral import Placeholder

from . import checks
from .checks import Shape
from .options import structural
from .shapes import Spec, output_specs
from .tensors import as_mask, as_tensor, map_shapes, shape_of, with_masks
from .weights import WeightHolder


class _Call(NamedTuple):
    """What a layer's call hands down to the layers that it calls in turn."""

    training: bool | None
    built: list[Layer]  # the layers that have been built since the outermost call began
    number: int  # of the outermost call; later ones have higher numbers


class _Calling(Ambient):
    enclosing: _Call | None = None
    in_step = False  # of `fit`, `evaluate` or `predict`


calling = _Calling()
_call_numbers = itertools.count(1)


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
        with untraced(), own_changes(self), mode.setting(grad=True):
            was_building, self._building = self._building, True  # it may call super().build
            try:
                build(self, *args, **kwargs)
            finally:
                self._building = was_building
            if not is_ours(self):
                self._check_attributes()
            self.built, self.build_shape = True, shapes if len(shapes) > 1 else first
            if not self.trainable:
                self.trainable = False  # which now reaches the sublayers too
            if self._first_weights is not None:
                self.set_weights(self._first_weights)
                self._first_weights = None

    return build_once


class Layer(WeightHolder["Layer"]):
    """The base of all layers and models. Make weights in `build`, and compute in `call`.

    If `call` has a `training` or a `mask` parameter, it is filled in.

    Args:
        name: Its name; by default that of its class, with a number.
        trainable: Whether training changes its weights.
        dtype: The type of its weights and results: "float32" or "float64". By default floatx.
        activity_regularizer: A penalty on its output, which is added to the loss.
        **kwargs: `weights`, a list of arrays to start from; and for the first layer of a
            Sequential, `input_shape`, `input_dim`, `batch_size` or `batch_input_shape`.

    >>> class Scale(layers.Layer):
    ...     def build(self, input_shape):
    ...         self.factor = self.add_weight(input_shape[-1:], "ones")
    ...
    ...     def call(self, x):
    ...         return x * self.factor
    >>> Scale()(np.ones((5, 3))).shape
    (5, 3)
    """

    supports_masking = False  # whether the input's mask holds for the output too
    takes_nan = False  # whether it may be given NaN on purpose, as a missing value
    expects: tuple[str, ...] = ()  # the input's axes, if it is one tensor of floats
    dtypes: tuple[str, ...] = ("float32", "float64")
    saved_if_set: tuple[str, ...] = ("activity_regularizer",)

    dtype: str = structural(lambda layer, name, value: checks.dtype(layer, value, layer.dtypes))
    activity_regularizer = setting(lambda layer, name, value: regularizers.get(value))
    batch_input_shape = structural()
    _last_call = _losses_call = 0  # the numbers of its last call, and of the last to add a loss
    _first_call: tuple[Any, Any] | None = None  # its symbolic input and output
    _repeated: Callable[..., Any] | None = None  # see repeated.py

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "build" in vars(cls):
            cls.build = _once(cls.build)  # type: ignore[method-assign]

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
        self.activity_regularizer = activity_regularizer
        self.built = False
        self.build_shape: Any = None
        self.fixed_sizes: dict[int, int] = {}
        self._losses: list[Tensor] = []
        self._first_weights = kwargs.pop("weights", None)
        self.batch_input_shape = checks.declared_shape(self, kwargs)
        checks.leftovers(self, args, kwargs)

    def keep_arguments(self, arguments: Mapping[str, Any]) -> None:
        """Keep each of a constructor's `locals()` in the attribute of the same name."""
        for name, value in arguments.items():
            if name in checks.ONE_SETTING:
                checks.leftovers(self, (), {name: value})
            elif name not in ("self", "kwargs", "__class__", *self.not_saved):
                setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if self._recipe and calling.enclosing:  # what `call` keeps for itself is not a setting
            self._recipe.accept(name, value)

    # What a subclass fills in

    @_once
    def build(self, input_shape: Any) -> None:
        """Make the weights. An axis of unknown size is None."""

    def call(self, *args: Any, **kwargs: Any) -> Any:
        """Compute the output from the inputs, with Tensor ops."""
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
        """Convert the inputs, build the layer if this is its first use, and run `call`."""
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
        if outer and training is None:
            training = outer.training
        new, number = outer[1:] if outer else ([], next(_call_numbers))
        vars(self)["_last_call"] = number
        with calling.setting(enclosing=_Call(training, new, number)):
            if not self.built:
                self._build_for(args[0], arguments)
                new.append(self)
            if symbolic := [x for x in tree.leaves((args, kwargs)) if isinstance(x, Placeholder)]:
                outputs = symbolic[0].defer(self, args, kwargs)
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
            if isinstance(x, (Placeholder, np.generic)) or not hasattr(x, "__array__"):
                return x
            return as_tensor(x, self.dtype, floats_only=True)

        return tree.map(convert, nest)

    def convert_input(self, x: Any) -> Any:
        """Turn the first argument into Tensors. It may also be nested lists of numbers."""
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
            # A user's `call` may mean something else by floats, such as numbers to add to scores.
            mask = as_mask(mask, keep_floats=not is_ours(type(self).call))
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
            self.penalize_activity(outputs)
        masks = self.compute_mask(args[0], mask)
        return outputs if masks is None else with_masks(outputs, masks, args)

    # Losses

    def add_loss(self, loss: Operand) -> None:
        """From inside `call`, add a term to the loss of this batch."""
        if any(isinstance(x, Placeholder) for x in tree.leaves(loss)):
            raise TypeError("add_loss takes no symbolic tensor. Use it inside a layer's call().")
        if isinstance(mode.tape, DryRun):
            return
        # A method that `call` uses, such as `encode`, may later be used by itself too.
        number = calling.enclosing.number if calling.enclosing else self._losses_call
        if self._building or not (calling.enclosing or number):
            raise RuntimeError(
                f"{self} used add_loss outside a call, but a term counts only for the batch that "
                "is being computed. Move it into call, or use add_weight(regularizer=...)."
            )
        mode.tape.keep()
        if self._losses_call != number:
            self._losses, self._losses_call = [], number
        self._losses += [as_tensor(x, self.dtype).sum() for x in tree.leaves(loss)]

    def penalize_activity(self, outputs: Any, penalty: Any = None) -> None:
        """Add each output's penalty (by default `activity_regularizer`), as a mean over rows."""
        for y in tree.leaves(outputs):
            self.add_loss((penalty or self.activity_regularizer)(y) / (len(y) if y.ndim else 1))

    @property
    def losses(self) -> list[Tensor]:
        """The terms that the last call added, then the penalties on the trainable weights."""
        layers = self.walk()
        weights = [w for layer in layers if self.trainable for w in layer.own_weights]
        penalties = {w: w.regularizer for w in weights if w.regularizer and w.trainable}
        return _added_losses(layers) + [penalty(w) for w, penalty in penalties.items()]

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
        """The symbolic tensor that this layer gave when it was first called on one."""
        return self._wired(1)

    @property
    def compute_dtype(self) -> str:
        """Keras' name for the type that a layer computes in, which is its `dtype`."""
        return self.dtype

    def compute_output_shape(self, input_shape: Any) -> Any:
        """The shape of the output, for one shape or a list or dict of them. It builds the layer."""
        specs = map_shapes(lambda shape: Spec(shape, np.dtype(self.dtype)), input_shape)
        with calling.setting(enclosing=_Call(None, [], 0)):
            if not self.built:
                self._build_for(specs, {})
            return shape_of(output_specs(self, (specs,), {}))

    def remade(self, done: dict[Layer, Any], **changes: Any) -> Self:
        """A new layer from the same arguments. `done` keeps a layer that is used twice as one."""
        if self not in done:
            config = self.get_config() | changes
            fresh = tree.map(lambda x: x.remade(done) if isinstance(x, Layer) else x, config)
            done[self] = self.from_config(fresh)
        twin: Self = done[self]
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """A copy leaves behind the graphs that this layer is part of, and its compiled code."""
        fresh = {"_losses": [], "_last_call": 0, "_first_call": None, "_repeated": None}
        return vars(self) | fresh

    def __repr__(self) -> str:
        return f"{type(self).__name__} {vars(self).get('name')!r}"


def _added_losses(layers: list[Layer]) -> list[Tensor]:
    """The terms from `add_loss`, but for those from before the last call of a layer's holder."""
    if not any(layer._losses for layer in layers):
        return []
    terms, since = [], dict.fromkeys(layers, 0)
    for layer in layers:  # holders come first
        latest = max(since[layer], layer._last_call)
        if layer._losses_call >= latest:
            terms += layer._losses
        for inner in tree.leaves(layer.sublayers()):
            since[inner] = max(since[inner], latest)
    return terms
