"""What a callback is, and how `fit` tells a group of them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import Any

Logs = dict[str, Any]
Hook = Callable[..., Any] | None
FilePath = str | os.PathLike[str]


class Callback:
    """The base of all callbacks. Override any of the hooks, whose names start with `on_`.

    `self.model` is the model, and `logs` holds the figures so far. Epochs and batches count from
    0. A batch hook makes training return to Python at every step, which slows a small model a lot.

    >>> class StopWhenGood(mg.callbacks.Callback):
    ...     def on_epoch_end(self, epoch, logs=None):
    ...         self.model.stop_training = logs["loss"] < 0.01
    """

    model: Any = None
    params: Any = None

    def set_model(self, model: Any) -> None:
        """Take note of the model, before any hook is called."""
        self.model = model

    def set_params(self, params: dict[str, Any]) -> None:
        """Take note of the numbers of "epochs" and "steps", before any hook is called."""
        self.params = params

    def on_train_begin(self, logs: Any = None) -> None: ...
    def on_train_end(self, logs: Any = None) -> None: ...
    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None: ...
    def on_epoch_end(self, epoch: int, logs: Any = None) -> None: ...
    def on_batch_begin(self, batch: int, logs: Any = None) -> None: ...
    def on_batch_end(self, batch: int, logs: Any = None) -> None: ...
    def on_test_begin(self, logs: Any = None) -> None: ...
    def on_test_end(self, logs: Any = None) -> None: ...
    def on_test_batch_begin(self, batch: int, logs: Any = None) -> None: ...
    def on_test_batch_end(self, batch: int, logs: Any = None) -> None: ...
    def on_predict_begin(self, logs: Any = None) -> None: ...
    def on_predict_end(self, logs: Any = None) -> None: ...
    def on_predict_batch_begin(self, batch: int, logs: Any = None) -> None: ...
    def on_predict_batch_end(self, batch: int, logs: Any = None) -> None: ...

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self.on_batch_begin(batch, logs)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.on_batch_end(batch, logs)

    def _watches(self, kind: str) -> bool:
        """Whether it has a hook for the batches of this kind: "train", "test" or "predict"."""
        stems = [f"on_{kind}_batch", "on_batch"] if kind == "train" else [f"on_{kind}_batch"]
        return any(self._overrides(stem + end) for stem in stems for end in ("_begin", "_end"))

    def _overrides(self, hook: str) -> bool:
        return getattr(getattr(self, hook), "__func__", None) is not getattr(Callback, hook)


class CallbackGroup:
    """The callbacks of one call to `fit`, `evaluate` or `predict`, which makes this itself."""

    def __init__(
        self,
        callbacks: Iterable[Callback] | Callback | None = None,
        *,
        model: Any,
        params: Logs,
        history: History | None = None,
    ) -> None:
        self.given = (
            [callbacks] if isinstance(callbacks, (Callback, type)) else [*(callbacks or ())]
        )
        self.callbacks = [*self.given, history] if history else self.given
        for callback in self.callbacks:
            if not isinstance(callback, Callback):
                raise TypeError(
                    f"A callback is an object such as EarlyStopping(), but got {callback!r:.80}. "
                    "Wrap a function in LambdaCallback."
                )
            callback.set_model(model)
            callback.set_params(params)

    def call(self, hook: str, *args: Any) -> None:
        """Call the hook of this name in each callback."""
        for callback in self.callbacks:
            getattr(callback, hook)(*args)

    def watch_batches(self, kind: str) -> bool:
        """Whether any wants to hear of each batch of this kind: "train", "test" or "predict"."""
        return any(callback._watches(kind) for callback in self.given)


class History(Callback):
    """What `fit` returns.

    `history` is a dict with a list of values for each figure, and `epoch` lists the epochs. A
    figure may be missing in some of them, so `epochs_of` has the epochs of each figure's values.

    >>> model = mg.Sequential([layers.Dense(1)])
    >>> model.compile("sgd", "mse")
    >>> len(model.fit([[1.0]], [2.0], epochs=3, verbose=0).history["loss"])
    3
    """

    def __init__(self) -> None:
        self.history: dict[str, list[Any]] = {}
        self.epoch: list[int] = []
        self.epochs_of: dict[str, list[int]] = {}

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.epoch.append(epoch)
        for name, value in logs.items():
            self.history.setdefault(name, []).append(value)
            self.epochs_of.setdefault(name, []).append(epoch)


class LambdaCallback(Callback):
    """A callback made of functions, which are named after their hooks.

    Args:
        on_epoch_begin, on_epoch_end: Functions `(epoch, logs)`.
        on_train_begin, on_train_end: Functions `(logs)`.
        on_train_batch_begin, on_train_batch_end: Functions `(batch, logs)`.
        **kwargs: Functions for any other hooks of `Callback`.

    >>> show = mg.callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: print(logs["loss"]))
    """

    def __init__(
        self,
        on_epoch_begin: Hook = None,
        on_epoch_end: Hook = None,
        on_train_begin: Hook = None,
        on_train_end: Hook = None,
        on_train_batch_begin: Hook = None,
        on_train_batch_end: Hook = None,
        **kwargs: Hook,
    ) -> None:
        hooks = {name: x for name, x in locals().items() if name.startswith("on_")} | kwargs
        for name, hook in hooks.items():
            if not (name.startswith("on_") and hasattr(Callback, name)):
                raise TypeError(f"A callback has no hook {name!r}. One that it has: on_epoch_end.")
            if hook is not None:
                setattr(self, name, hook)
