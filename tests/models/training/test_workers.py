"""A PyDataset's workers load ahead, and change no result."""

import os
import threading

import numpy as np
import pytest

import minigrad as mg


class Marked(mg.utils.PyDataset):
    """Each batch is one row: its number, who loaded it, and a random number."""

    def __len__(self):
        return 6

    def __getitem__(self, index):
        is_here = threading.current_thread() is threading.main_thread()
        return np.array([[index, os.getpid(), is_here, np.random.rand()]])


def loaded(data):
    return mg.Sequential([mg.layers.Identity(dtype="float64")]).predict(data, verbose=0).T


def test_threads_load_at_the_same_time_and_keep_the_order():
    class Paired(Marked):
        meeting = threading.Barrier(2)

        def __getitem__(self, index):
            self.meeting.wait(10)
            return super().__getitem__(index)

    threads = threading.active_count()
    numbers, _, is_here, _ = loaded(Paired(workers=2, max_queue_size=2))
    assert numbers.tolist() == list(range(6)) and not is_here.any()
    assert threading.active_count() == threads


@pytest.mark.skipif(os.name != "posix", reason="a new process could not import this file")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_processes_draw_other_numbers_for_each_batch(monkeypatch):
    import multiprocessing

    monkeypatch.setattr(
        multiprocessing, "get_context", lambda _=None, get=multiprocessing.get_context: get("fork")
    )
    runs = []
    for _ in range(2):
        mg.utils.set_random_seed(0)
        numbers, processes, _, noise = loaded(Marked(workers=2, use_multiprocessing=True))
        assert numbers.tolist() == list(range(6)) and os.getpid() not in processes
        runs.append(noise.tolist())
    assert runs[0] == runs[1] and len(set(runs[0])) == 6


def test_a_workers_error_arrives():
    class Broken(Marked):
        def __getitem__(self, index):
            return super().__getitem__(index) if index < 3 else {}["missing"]

    with pytest.raises(KeyError, match="missing"):
        loaded(Broken(workers=3))
