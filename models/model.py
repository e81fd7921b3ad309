"""The Model: a layer that can also be trained, summarised and saved."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self

from minigrad.common.lookup import suggestion
from minigrad.engine import tree
from minigrad.layers import RNN, InputLayer, Layer, Operation, calling, shape_of, symbols

from .summary import summary
from .training.sources import by_column_name
from .training.text import with_text
from .training.trainer import Trainer


class Model(Trainer):
    """Wire layers from `inputs` to `outputs`, or subclass this and write `call`.

    Given inputs and outputs, a Model or a subclass of it is a `Functional`.

    Args:
        inputs: A symbolic tensor from `Input`, or a list or dict of them.
        outputs: What layers have made of the inputs: one symbolic tensor, or a list or dict.
        name: The model's name in summaries, pictures and errors.
        **kwargs: The options of every layer: `trainable` and `dtype`.

    >>> x = mg.Input((8,))
    >>> model = mg.Model(x, x + layers.Dense(8, activation="relu")(x))
    >>> model(np.ones((2, 8))).shape
    (2, 8)
    """

    # The class Functional and the package `saving`. This package's __init__ fills them in.
    _functional: ClassVar[Any]
    _saving: ClassVar[Any]
    # For type checkers, to which `Model(inputs, outputs)` is a Model. Only a Functional has these.
    nodes: Any
    inputs: Any
    outputs: Any
    _layers: list[Layer]
    _wiring_arguments: Sequence[str] = ()  # how its constructor was given the two ends, if it was

    def __init__(
        self, inputs: Any = None, outputs: Any = None, name: str | None = None, **kwargs: Any
    ) -> None:
        wired = inputs is not None or outputs is not None
        if wired and type(self) is Model:
            self.__class__ = Model._functional
        super().__init__(name=name, **kwargs)
        if handed := {k: v for k, v in self._arguments.items() if symbols(v)}:
            names = [k for end in (inputs, outputs) for k, v in handed.items() if v is end]
            self._wiring_arguments = names if len(set(names)) == 2 else ["inputs", "outputs"]
        self._arguments = {k: v for k, v in self._arguments.items() if k not in handed}
        if wired or type(self) is Model._functional:
            self._become_functional()._wire(inputs, outputs)
            if not self.trainable:
                self.trainable = False  # which now reaches the layers too

    def _become_functional(self) -> Any:
        """Make Functional a base of the user's subclass, as Keras does, and return the model."""
        if not issubclass(cls := type(self), functional := Model._functional):
            bases = [functional if base is Model else base for base in cls.__bases__]
            cls.__bases__ = tuple(bases if functional in bases else [*bases, functional])
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self.is_wired:  # in a new process, no constructor has changed the class yet
            self._become_functional()._relink()

    def build(self, input_shape: Any) -> None:
        """Make the weights of a subclass's layers, by a trial run on this shape."""
        if type(self).build is Model.build and calling.enclosing is None:
            self.built = True
            try:
                Layer.compute_output_shape(self, input_shape)
            finally:
                self.built = False

    def convert_input(self, x: Any) -> Any:
        """Turn the data into Tensors. A frame's columns are put in their order in training."""
        return super().convert_input(with_text(self, by_column_name(self, x, "x")))

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        """Compute the outputs for a batch. A subclass writes this; users call the model itself."""
        raise NotImplementedError(f"{self} needs a method `call`, or inputs and outputs.")

    # What training needs to know

    @property
    def _has_call(self) -> bool:
        """A subclass such as a GAN may have only a `train_step`, which calls its parts."""
        return type(self).call is not Model.call

    def _counts(self) -> tuple[int | None, int | None]:
        """The numbers of inputs and of outputs, or None if only a call would tell."""
        return len(self.input_names) or None, len(self.output_names) or None

    def _last_layers_input(self, x: Any, batch_size: int | None) -> Any:
        raise ValueError(f"{self} has no loss. Give compile one, or call its last layer's fit.")

    # Its parts

    @property
    def layers(self) -> list[Layer]:
        """The layers directly inside this model."""
        return list(dict.fromkeys(tree.leaves(self.sublayers())))

    def get_layer(self, name: str | None = None, index: int | None = None) -> Layer:
        """The layer of this `name`, or the one at this `index` of `layers`.

        >>> mg.Sequential([layers.Dense(4, name="hidden")]).get_layer("hidden").units
        4
        """
        layers = self.layers
        if (name is None) == (index is None) or not isinstance(name or "", str):
            raise ValueError("get_layer takes either a name, or a position as index=.")
        if index is not None:
            if not -len(layers) <= index < len(layers):
                raise ValueError(f"{self} has {len(layers)} layers, so none at index {index}.")
            return layers[index]
        by_name = {layer.name: layer for layer in layers}
        if name not in by_name:
            raise ValueError(f"{self} has no layer {name!r}. {suggestion(str(name), by_name)}")
        return by_name[name]

    @property
    def input_shape(self) -> Any:
        """The shape of the input, such as `(None, 8)`, or a list or dict of them."""
        return shape_of(self.input)

    @property
    def output_shape(self) -> Any:
        """The shape of the output, such as `(None, 3)`, or a list or dict of them."""
        return shape_of(self.output)

    def reset_states(self) -> None:
        """Make every stateful layer start its next batch afresh."""
        for layer in self.walk():
            if isinstance(layer, RNN):
                layer.reset_state()

    def summary(
        self,
        line_length: int | None = None,
        *,
        print_fn: Callable[[str], Any] | None = None,
        expand_nested: bool = False,
        show_trainable: bool = False,
    ) -> None:
        """Print a table of the layers, with their output shapes and numbers of weights.

        Args:
            line_length: The most characters in a line. By default 100.
            print_fn: A function that takes the text, in place of `print`.
            expand_nested: Whether to list the layers of the models inside this one.
            show_trainable: Whether to add a column that says which layers learn.
        """
        (print_fn or print)(summary(self, line_length, expand_nested, show_trainable))

    # Copies

    def get_config(self) -> dict[str, Any]:
        """The arguments from which `from_config` makes this architecture again."""
        ends = {"inputs", "outputs"}.difference(self._arguments)  # unless they mean something else
        config = _Config({k: v for k, v in super().get_config().items() if k not in ends})
        config.model = self
        return config

    @classmethod
    def from_config(
        cls, config: Mapping[str, Any], custom_objects: Mapping[str, Any] | None = None
    ) -> Self:
        """A model with new weights, from the result of `get_config` here or in Keras.

        Args:
            config: The model's arguments.
            custom_objects: Classes and functions to use, by the names that they are saved under.
        """
        model: Self
        if isinstance(config, _Config):  # it holds that model's own layers, so copy them
            model = config.model.remade({}, **config)
            if custom_objects:
                model = Model._saving.rebuilt_with(model, custom_objects)
        else:
            model = Model._saving.model_from_config(cls, config, custom_objects)
        return model

    def to_json(self, **kwargs: Any) -> str:
        """The architecture as Keras' JSON, without the weights. `kwargs` go to `json.dumps`.

        >>> text = mg.Sequential([mg.Input((3,)), layers.Dense(2)]).to_json()
        >>> models.model_from_json(text).output_shape
        (None, 2)
        """
        return json.dumps(Model._saving.serialize_keras_object(self), **kwargs)

    # Files

    def save(self, filepath: str | os.PathLike[str], overwrite: bool = True) -> None:
        """Write the model, its weights and its optimizer's state to a `.keras` file.

        Args:
            filepath: Where to write. The name ends in `.keras`.
            overwrite: If False, a file that exists already is an error.
        """
        Model._saving.save_model(self, filepath, overwrite=overwrite)

    def save_weights(self, filepath: str | os.PathLike[str], overwrite: bool = True) -> None:
        """Write the weights and the optimizer's state, without the architecture.

        Args:
            filepath: Where to write. The name ends in `.weights.h5`.
            overwrite: If False, a file that exists already is an error.
        """
        Model._saving.save_weights(self, filepath, overwrite=overwrite)

    def load_weights(self, filepath: str | os.PathLike[str], skip_mismatch: bool = False) -> None:
        """Take the weights from the file of a model with the same layers.

        Args:
            filepath: A `.weights.h5` or `.keras` file.
            skip_mismatch: Whether to take the weights that fit, when some do not.
        """
        Model._saving.load_weights(self, filepath, skip_mismatch=skip_mismatch)


class _Config(dict[str, Any]):
    """A model's arguments. Its wiring is not among them, so they remember the model."""

    model: Any


def clone_model(model: Model, *, clone_function: Callable[[Layer], Layer] | None = None) -> Model:
    """A model of the same architecture as `model`, with new weights, and not compiled.

    A `clone_function` gives the layer to use in place of each of `model.layers`.

    >>> models.clone_model(mg.Sequential([mg.Input((3,)), layers.Dense(2)])).count_params()
    8
    """
    if clone_function is None:
        return model.remade({})
    if Model._functional not in type(model).__mro__:
        raise ValueError(f"{model} makes its own layers, so a clone_function cannot replace them.")
    chosen = [x for x in model.layers if not isinstance(x, (InputLayer, Operation))]
    return model.remade({layer: clone_function(layer) for layer in chosen})
