"""The `.keras` files of Keras 2.13 to 2.15, rewritten as Keras 3 would have saved them."""

from __future__ import annotations

from typing import Any

from .writing import Entry


def upgrade(entry: Entry) -> Entry:
    """Rewrite one dict of a `config.json`."""
    if "hard_sigmoid" in (entry.get("activation"), entry.get("recurrent_activation")):
        raise ValueError("its hard_sigmoid has another slope than Keras 3's and ours")
    if entry.get("time_major") is False:
        del entry["time_major"]
    if "recurrent_activation" in entry:
        entry.pop("implementation", None)  # a choice between two ways to compute the same
    config = entry.get("config")
    if entry.get("class_name") == "BatchNormalization" and config and len(config["axis"]) == 1:
        config["axis"] = config["axis"][0]
    if "inbound_nodes" in entry:
        entry["inbound_nodes"] = [_call(inputs) for inputs in entry["inbound_nodes"]]
    return entry


def _call(inputs: list[list[Any]]) -> Entry:
    """There, a call is a list of inputs, each `[layer, which call, which output, keywords]`."""
    tensors = [_tensor(given[:3]) for given in inputs]
    keywords = {name: _tensor(value) for name, value in inputs[0][3].items()}
    return {"args": tensors if len(tensors) == 1 else [tensors], "kwargs": keywords}


def _tensor(x: Any) -> Any:
    if isinstance(x, list) and list(map(type, x)) == [str, int, int]:
        return {"class_name": "__keras_tensor__", "config": {"keras_history": x}}
    return x
