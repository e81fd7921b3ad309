"""What `compile` was told to measure, matched to a model's outputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

from minigrad import losses, metrics
from minigrad.common.lookup import snake_case, suggestion
from minigrad.engine import Tensor, tree
from minigrad.losses.targets import logits_behind
from minigrad.metrics import Mean, Metric, Sum

ACCURACY = ("accuracy", "acc")


class Output(NamedTuple):
    """One output of a model in one batch."""

    name: str
    y_true: Any
    y_pred: Tensor
    weight: Any


class Term(NamedTuple):
    """One output's part of the loss: `factor * value`, where `value` is a mean over `size`."""

    name: str
    factor: float
    value: Tensor
    size: Tensor | int | None


def by_output(given: Any, names: Sequence[str], what: str) -> list[Any]:
    """One item for each output: from a dict by name, from a list in order, or the same for all."""
    if isinstance(given, Mapping):
        for key in given.keys() - set(names):
            raise ValueError(
                f"{what} names {key!r}, but the model has no such output. "
                f"{suggestion(str(key), names)}"
            )
        return [given.get(name) for name in names]
    if not isinstance(given, (list, tuple)):
        return [given] * len(names)
    if len(given) != len(names):
        raise ValueError(
            f"{what} has {len(given)} item(s), but the model has {len(names)} output(s): "
            f"{', '.join(names)}. Give one for each, in a list or in a dict by name."
        )
    return list(given)


def distinct(names: list[str]) -> list[str]:
    """Outputs of one layer share its name, so number those after the first: lstm, lstm_1."""
    repeats = (names[:i].count(name) for i, name in enumerate(names))
    return [f"{name}_{n}" if n else name for name, n in zip(names, repeats, strict=True)]


def outputs_of(model: Any, y: Any, y_pred: Any, sample_weight: Any) -> list[Output]:
    """Pair the targets and the weights with the predictions."""
    if isinstance(y_pred, dict):
        names = sorted(y_pred)
        predictions = [y_pred[name] for name in names]
    else:
        predictions = tree.leaves(y_pred)
        names = getattr(model, "output_names", None) or []
        if len(names) != len(predictions):
            names = [f"output_{i + 1}" for i in range(len(predictions))]
    names = distinct(names)
    targets, weights = by_output(y, names, "y"), by_output(sample_weight, names, "sample_weight")
    return list(map(Output, names, targets, predictions, weights))


def kind_of(loss: Any) -> str:
    """The name of a loss's equation, such as "binary_crossentropy"."""
    return getattr(getattr(loss, "function", getattr(loss, "fn", None)), "__name__", "")


def _as_loss(identifier: Any) -> Any:
    if identifier is None:
        return None
    loss = losses.get(identifier)
    return loss if isinstance(loss, losses.Loss) else losses.LossFunctionWrapper(loss)


def _checked_metric(identifier: Any) -> Any:
    if identifier is not None and identifier not in ACCURACY:
        metrics.get(identifier)
    return identifier


def _as_metric(identifier: Any, output: Output, loss: Any) -> Metric:
    """A Metric of its own for one output. "accuracy" becomes the kind that suits the output."""
    binary = kind_of(loss) == "binary_crossentropy"
    threshold = 0.0 if getattr(loss, "from_logits", False) else 0.5
    name = identifier if isinstance(identifier, str) else None
    if identifier in ACCURACY:
        shape, targets = output.y_pred.shape, getattr(output.y_true, "shape", ())
        if shape[1:][-1:] in ((), (1,)) or (
            binary and logits_behind(output.y_pred)[0] != "softmax"
        ):
            identifier = "binary_accuracy"
        elif len(targets) < len(shape) or targets[-1:] == (1,):
            identifier = "sparse_categorical_accuracy"
        else:
            identifier = "categorical_accuracy"
    if identifier == "binary_accuracy":
        return metrics.BinaryAccuracy(name, threshold=threshold)
    metric = metrics.get(identifier)
    if not isinstance(metric, Metric):
        name = name or getattr(metric, "name", getattr(metric, "__name__", None))
        return metrics.MeanMetricWrapper(metric, name or snake_case(type(metric).__name__))
    return metric


class Objective:
    """A model's losses and metrics, with their totals over the batches since the last reset."""

    def __init__(self, loss: Any, loss_weights: Any, metrics: Any, weighted_metrics: Any) -> None:
        self.losses, self.loss_weights = tree.map(_as_loss, loss), loss_weights
        self.wanted = tree.map(_checked_metric, (metrics, weighted_metrics))
        self.loss_tracker = Mean("loss")  # all of the loss that is no output's term: the penalties
        self.names = ["loss"]  # of all that the last step logged
        self.term_trackers: dict[str, Metric] = {}
        self.metrics: dict[str, tuple[int, bool, Metric]] = {}  # by name: output, weighted, metric

    @property
    def kinds(self) -> set[str]:
        return {kind_of(loss) for loss in tree.leaves(self.losses) if loss is not None}

    def terms(self, outputs: list[Output]) -> list[Term]:
        names = [output.name for output in outputs]
        chosen = by_output(self.losses, names, "loss")
        factors = by_output(self.loss_weights, names, "loss_weights")
        terms = []
        for (name, y_true, y_pred, weight), loss, factor in zip(
            outputs, chosen, factors, strict=True
        ):
            if loss is None:
                continue
            if y_pred.ndim == 1 and weight is not None:  # a value for each row, to be weighed
                y_pred = y_pred[..., None]
            if type(loss).__call__ is losses.Loss.__call__:
                value, count = loss.measure(y_true, y_pred, weight)
            else:
                value, count = loss(y_true, y_pred, weight), len(y_pred)
            value = value.sum() if value.ndim else value
            terms.append(Term(name, 1.0 if factor is None else float(factor), value, count))
        return terms

    def track(
        self, terms: list[Term], rest: Tensor | None, rows: int, several: bool
    ) -> dict[str, Tensor]:
        """Take in a batch's loss, and return the loss so far.

        Each term is averaged over what it counts, rows or unmasked time steps, so that the result
        is what one batch of all the rows would give.
        """
        parts, logs = [], {}
        for name, factor, value, count in terms:
            if name not in self.term_trackers:
                self.term_trackers[name] = Sum() if count is None else Mean()
            logs[f"{name}_loss"] = so_far = self.term_trackers[name](value, count)
            parts.append(so_far if factor == 1 else factor * so_far)
        if rest is not None:
            parts.append(self.loss_tracker(rest, rows))
        return {"loss": sum(parts[1:], parts[0]), **(logs if several else {})}

    def measure(self, outputs: list[Output]) -> dict[str, Tensor]:
        """Take a batch into the metrics, and return their results so far."""
        self.make_metrics(outputs)
        logs = {}
        for name, (position, weighted, metric) in self.metrics.items():
            _, y_true, y_pred, weight = outputs[position]
            metric.update_state(y_true, y_pred, **{"sample_weight": weight} if weighted else {})
            result = metric.result()
            logs.update(result if isinstance(result, dict) else {name: result})
        return logs

    def make_metrics(self, outputs: list[Output]) -> None:
        """Make the metrics, the first time that there are outputs for them to suit."""
        if self.metrics or self.wanted == (None, None):
            return
        names = [output.name for output in outputs]
        chosen = by_output(self.losses, names, "loss")
        made: dict[str, tuple[int, bool, Metric]] = {}
        for weighted, wanted in enumerate(self.wanted):
            if isinstance(wanted, (list, tuple)) and not len(wanted) == len(names) > 1:
                wanted = [wanted] * len(names)
            for i, group in enumerate(by_output(wanted, names, "metrics")):
                for identifier in filter(None, tree.leaves(group)):
                    metric = _as_metric(identifier, outputs[i], chosen[i])
                    if any(metric is other for *_, other in made.values()):
                        metric = deepcopy(metric)
                    prefix = f"{names[i]}_" * (len(names) > 1)
                    name = prefix + metric.name
                    if name in made:
                        name = (
                            f"{prefix}weighted_{metric.name}" if weighted else f"{name}_{len(made)}"
                        )
                    made[name] = i, bool(weighted), metric
        self.metrics = made
