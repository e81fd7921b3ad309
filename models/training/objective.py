"""What `compile` was told to measure, matched to a model's outputs."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import Any, NamedTuple

from minigrad import losses, metrics
from minigrad.common.lookup import snake_case, suggestion
from minigrad.common.ownership import is_ours
from minigrad.common.watched import Watched
from minigrad.engine import Tensor, tree
from minigrad.losses.targets import class_numbers, logits_behind
from minigrad.losses.weights import also_masked
from minigrad.metrics import Mean, Metric, Sum


class Output(NamedTuple):
    """One output of a model in one batch."""

    name: str
    y_true: Any
    y_pred: Tensor
    weight: Any


class Term(NamedTuple):
    """One output's part of the loss: `factor * value`, where `value` is a mean over `size`."""

    name: str
    factor: Tensor | float
    value: Tensor
    size: Tensor | int | None

    def scaled(self, value: Tensor) -> Tensor:
        """`value` times this output's loss weight."""
        return value if isinstance(self.factor, float) and self.factor == 1 else self.factor * value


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


def unused(name: str, taken: Container[str]) -> str:
    """`name`, or if that is taken, the first of name_1, name_2, ... that is not."""
    found, number = name, 0
    while found in taken:
        found = f"{name}_{(number := number + 1)}"
    return found


def distinct(names: Sequence[str]) -> list[str]:
    """Outputs of one layer share its name, so number those after the first: lstm, lstm_1."""
    found: list[str] = []
    for name in names:
        found.append(unused(name, found))
    return found


def outputs_of(model: Any, y: Any, y_pred: Any, sample_weight: Any) -> list[Output]:
    """Pair the targets and the weights with the predictions."""
    if isinstance(y_pred, dict):
        names = sorted(y_pred)
        predictions = [y_pred[name] for name in names]
    else:
        predictions = tree.leaves(y_pred)
        names = model.output_names
        if len(names) != len(predictions):
            names = [f"output_{i + 1}" for i in range(len(predictions))]
    names = distinct(names)
    targets, weights = by_output(y, names, "y"), by_output(sample_weight, names, "sample_weight")
    return list(map(Output, names, targets, predictions, weights))


def _as_loss(identifier: Any) -> Any:
    if identifier is None:
        return None
    loss = losses.get(identifier)
    return loss if isinstance(loss, losses.Loss) else losses.LossFunctionWrapper(loss)


def _means_accuracy(identifier: Any) -> bool:
    return isinstance(identifier, str) and identifier.lower() in ("accuracy", "acc")


def _checked_metric(identifier: Any) -> Any:
    if identifier is not None and not _means_accuracy(identifier):
        metrics.get(identifier)
    return identifier


def _accuracy_for(output: Output, loss: Any) -> str:
    """Which kind of accuracy suits this output, its targets and its loss."""
    shape, targets = output.y_pred.shape, getattr(output.y_true, "shape", ())
    yes_or_no = loss and loss.targets == "binary" and logits_behind(output.y_pred)[0] != "softmax"
    if yes_or_no or len(shape) < 2 or shape[-1] == 1:
        return "binary_accuracy"
    if len(targets) < len(shape) or targets[-1:] == (1,):
        return "sparse_categorical_accuracy"
    return "categorical_accuracy"


def _as_metric(identifier: Any, output: Output, loss: Any) -> Metric:
    """A Metric for one output. One that was given as text is logged under that text."""
    name = identifier if isinstance(identifier, str) else None
    if _means_accuracy(identifier):
        identifier = _accuracy_for(output, loss)
    if identifier == "binary_accuracy":
        signs = loss and loss.targets == "signs" and not logits_behind(output.y_pred)[0]
        at_zero = signs or getattr(loss, "from_logits", False)
        return metrics.BinaryAccuracy(name, threshold=0.0 if at_zero else 0.5)
    metric: Metric = metrics.get(identifier)
    if not isinstance(metric, Metric):
        own_name = getattr(metric, "name", getattr(metric, "__name__", None))
        metric = metrics.MeanMetricWrapper(metric, own_name or snake_case(type(metric).__name__))
    if name:
        metric.name = name
    return metric


def _is_builtin(measure: Any) -> bool:
    """Whether this loss or metric, or the function that it wraps, is minigrad's own."""
    return is_ours(measure) and is_ours(getattr(measure, "fn", measure))


def _without_ignored(output: Output, loss: Any) -> Output:
    """Mask the labels that the loss ignores, so that the metrics leave them out too."""
    ignored = getattr(loss, "ignore_class", None) if loss and loss.targets == "sparse" else None
    if ignored is None or getattr(loss, "axis", -1) not in (-1, output.y_pred.ndim - 1):
        return output
    counted = class_numbers(output.y_true, output.y_pred) != ignored
    return output._replace(y_pred=also_masked(output.y_pred, counted))


@contextmanager
def _labels_explained(y_true: Any, measure: Any) -> Iterator[None]:
    """Explain the usual error in a user's loss or metric: it indexes with the labels."""
    try:
        yield
    except (TypeError, IndexError) as error:
        if y_true is not None and not _is_builtin(measure):
            error.add_note(
                f"{measure.name} gets y_true as floats, as in Keras. For whole numbers, use "
                "ops.cast(y_true, 'int32')."
            )
        raise


class Objective(Watched):
    """A model's losses and metrics, with their totals over the batches since the last reset."""

    unwatched = ("names",)

    def __init__(self, loss: Any, loss_weights: Any, metrics: Any, weighted_metrics: Any) -> None:
        self.use_loss(loss)
        self.loss_weights = loss_weights  # the user's own list or dict, which a callback may edit
        self.wanted = tree.map(_checked_metric, (metrics, weighted_metrics))
        self.loss_tracker = Mean("loss")  # all of the loss that is no output's term: the penalties
        self.loss_tracker.direction = "down"
        self.names = ["loss"]  # of all that the last step logged

    def use_loss(self, loss: Any) -> None:
        """Take this loss. The metrics are made again, because "accuracy" depends on it."""
        self.given_loss = loss  # the user's own list or dict, which a callback may edit
        self.copied_loss = tree.map(lambda item: item, loss)
        self.losses = tree.map(_as_loss, loss)
        self.term_trackers: dict[str, Metric] = {}  # by the name in the logs
        self.metrics: dict[str, tuple[int, bool, Metric]] = {}  # by name: output, weighted, metric

    @property
    def has_loss(self) -> bool:
        return any(loss is not None for loss in tree.leaves(self.losses))

    @property
    def awaits_outputs(self) -> bool:
        """Whether there are metrics still to be made."""
        return not self.metrics and any(x is not None for x in tree.leaves(self.wanted))

    def terms(self, outputs: list[Output]) -> list[Term]:
        """The loss of each output that has one."""
        if self.given_loss != self.copied_loss:
            self.use_loss(self.given_loss)
        self.watch()
        names = [output.name for output in outputs]
        chosen = by_output(self.losses, names, "loss")
        factors = by_output(self.loss_weights, names, "loss_weights")
        terms = []
        for (name, y_true, y_pred, weight), loss, factor in zip(
            outputs, chosen, factors, strict=True
        ):
            if loss is None:
                continue
            # To a loss, a lone axis is one sample. Here it is the rows, so add another.
            if y_pred.ndim == 1 and (weight is not None or _is_builtin(loss)):
                y_pred = y_pred[..., None]
            with _labels_explained(y_true, loss):
                if type(loss).__call__ is losses.Loss.__call__:
                    value, count = loss.measure(y_true, y_pred, weight)
                else:
                    value, count = loss(y_true, y_pred, weight), len(y_pred)
            if not isinstance(factor, Tensor):
                factor = 1.0 if factor is None else float(factor)
            terms.append(Term(name, factor, value.sum() if value.ndim else value, count))
        return terms

    def track(
        self, terms: list[Term], rest: Tensor | None, rows: int, several: bool
    ) -> dict[str, Tensor]:
        """Take in a batch's loss, and return the loss so far.

        Each term is averaged over what it counts, rows or unmasked time steps, so that the result
        is what one batch of all the rows would give.
        """
        parts, logs = [], {}
        for term in terms:
            if (name := f"{term.name}_loss") not in self.term_trackers:
                self.term_trackers[name] = Sum() if term.size is None else Mean()
                self.term_trackers[name].direction = "down"
            logs[name] = self.term_trackers[name](term.value, term.size)
            parts.append(term.scaled(logs[name]))
        if rest is not None:
            parts.append(self.loss_tracker(rest, rows))
        return {"loss": sum(parts[1:], parts[0]), **(logs if several else {})}

    def measure(self, outputs: list[Output]) -> dict[str, Tensor]:
        """Take a batch into the metrics, and return their results so far."""
        self.make_metrics(outputs)
        if self.metrics:
            chosen = by_output(self.losses, [output.name for output in outputs], "loss")
            outputs = list(map(_without_ignored, outputs, chosen))
        logs = {}
        for name, (position, weighted, metric) in self.metrics.items():
            _, y_true, y_pred, weight = outputs[position]
            options = {"sample_weight": weight} if weighted else {}
            with _labels_explained(y_true, metric):
                metric.update_state(y_true, y_pred, **options)
            result = metric.result()
            logs.update(result if isinstance(result, dict) else {name: result})
        return logs

    def make_metrics(self, outputs: list[Output]) -> None:
        """Make the metrics, the first time that there are outputs for them to suit."""
        if not self.awaits_outputs:
            return
        names = [output.name for output in outputs]
        chosen = by_output(self.losses, names, "loss")
        made: dict[str, tuple[int, bool, Metric]] = {}
        of_losses = {"loss", *(f"{name}_loss" for name in names)}
        for weighted, wanted in enumerate(self.wanted):
            if isinstance(wanted, (list, tuple)) and not len(wanted) == len(names) > 1:
                wanted = [wanted] * len(names)
            for i, group in enumerate(by_output(wanted, names, "metrics")):
                for identifier in filter(None, tree.leaves(group)):
                    metric = _as_metric(identifier, outputs[i], chosen[i])
                    if any(metric is other for *_, other in made.values()):
                        metric = deepcopy(metric)
                    prefix = f"{names[i]}_" if len(names) > 1 else ""
                    name = prefix + metric.name
                    if weighted and name in made:
                        name = f"{prefix}weighted_{metric.name}"
                    name = unused(name, {*made, *of_losses})
                    made[name] = i, bool(weighted), metric
        self.metrics = made


class UnmadeMetrics(Metric):
    """Stands for the compiled metrics in a user's first step, until it gives them outputs."""

    mentions = (*Metric.mentions, "model")

    def __init__(self, model: Any) -> None:
        super().__init__(name="compile_metrics")
        self.model = model

    def update_state(self, y_true: Any, y_pred: Any, *args: Any, **options: Any) -> None:
        self.model._objective.make_metrics(outputs_of(self.model, y_true, y_pred, None))
        for metric in self.model._compiled_metrics().values():
            metric.update_state(y_true, y_pred, *args, **options)

    def result(self) -> Any:
        made = self.model._compiled_metrics()
        return {name: metric.result() for name, metric in made.items()}
