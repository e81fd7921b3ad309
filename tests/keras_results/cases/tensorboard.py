"""The scalars that the TensorBoard callback writes, as TensorBoard's own reader finds them."""

import tempfile
from pathlib import Path

from ..case import Case, callbacks
from .fits import line


def scalars(library, board, **options):
    from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
    from tensorboard.util.tensor_util import make_ndarray

    model, x, y = line(library)
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        watching = [board(folder, write_graph=False, **options)]
        model.fit(x, y, 2, 3, 0, watching, validation_data=(x, -y), shuffle=False)
        for run in Path(folder).iterdir():
            events = EventAccumulator(str(run)).Reload()
            for tag in events.Tags()["tensors"]:
                found[f"{run.name}/{tag}"] = [
                    [event.step, make_ndarray(event.tensor_proto).item()]
                    for event in events.Tensors(tag)
                ]
    return dict(sorted(found.items()))


def cases():
    yield Case(scalars, callbacks.TensorBoard)
    yield Case(scalars, callbacks.TensorBoard, update_freq=3)
