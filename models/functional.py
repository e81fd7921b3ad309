"""The functional API: a model made by calling layers on symbolic tensors."""

from __future__ import annotations

from typing import Any

from .model import Model


class Functional(Model):
    """What `Model(inputs, outputs)` makes. Each is one symbolic tensor, or a list or dict of them.

    >>> a, b = mg.Input((3,), name="a"), mg.Input((3,), name="b")
    >>> shared = layers.Dense(4)
    >>> model = mg.Model([a, b], layers.Dot(axes=1)([shared(a), shared(b)]))
    >>> model({"a": np.ones((2, 3)), "b": np.ones((2, 3))}).shape, model.count_params()
    ((2, 1), 16)
    """

    def __init__(
        self, inputs: Any = None, outputs: Any = None, name: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__([] if inputs is None else inputs, outputs, name, **kwargs)
