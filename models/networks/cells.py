"""The kinds of recurrence that the ready-made networks offer, by name."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from minigrad.common.lookup import suggestion
from minigrad.layers import GRU, LSTM, RNN, SimpleRNN, SimplifiedGRU

CELLS: dict[str, Callable[..., RNN]] = {
    "rnn": SimpleRNN,
    "gru": GRU,
    "simplified_gru": SimplifiedGRU,
    "lstm": LSTM,
}


def recurrent_layer(cell: str, units: int, **options: Any) -> RNN:
    """The layer that `cell` names, made with these arguments."""
    if cell not in CELLS:
        raise ValueError(f"There is no cell {cell!r:.40}. {suggestion(str(cell), CELLS)}")
    return CELLS[cell](units, **options)
