"""Python's own state under a compiled function: it is followed, or the error names it."""

import array
import collections
import configparser
import cProfile
import dataclasses
import datetime
import functools
import importlib.util
import itertools
import logging
import math
import os
import random
import sys
import threading
import time

import numpy as np
import pytest

import minigrad as mg
from minigrad.compiler.jit import Compiled

X = np.array([1.0, 2.0])


@pytest.mark.parametrize(
    "make",
    [
        lambda: [2.0] * 5000,
        lambda: collections.deque([2.0, 2.0]),
        lambda: np.full(3, 2.0),
        lambda: np.full((4, 3), 2.0)[::2, 1],
        lambda: array.array("d", [2.0, 2.0]),
        lambda: dict.fromkeys(range(3000), 2.0),
        lambda: collections.UserList([2.0, 2.0]),
        lambda: collections.ChainMap({1: 2.0}),
        lambda: pytest.importorskip("pandas").Series([2.0, 2.0]),
    ],
)
def test_a_container_that_is_edited_in_place_is_followed(make):
    table = make()
    f = mg.jit(lambda x: x * table[1])
    assert [f(X).tolist() for _ in range(3)] == [[2, 4]] * 3
    assert f.compilations == 1
    table[1] = 3.0
    assert f(X).tolist() == [3, 6]


def test_an_array_whose_size_alone_is_used_is_not_compared():
    data = np.zeros((4, 3))
    f = mg.jit(lambda x: x * len(data) * data.shape[1])
    f(X)
    data += 1
    assert (f(X).tolist(), f.compilations) == ([12, 24], 1)


@pytest.mark.parametrize("folder", ["course", "site-packages", "dist-packages/course"])
def test_a_module_is_followed_wherever_it_lies(folder, tmp_path, monkeypatch):
    (path := tmp_path / folder / "gains.py").parent.mkdir(parents=True)
    path.write_text("gain = 2.0\ndef louder(x):\n    return x * gain\n")
    spec = importlib.util.spec_from_file_location("gains", path)
    monkeypatch.setitem(sys.modules, "gains", module := importlib.util.module_from_spec(spec))
    spec.loader.exec_module(module)

    def importing(x):
        import gains

        return x * gains.gain

    compiled = [mg.jit(f) for f in (module.louder, lambda x: module.louder(x), importing)]
    assert [f(X).tolist() for f in compiled] == [[2, 4]] * 3
    module.gain = 3.0
    assert [f(X).tolist() for f in compiled] == [[3, 6]] * 3


def test_code_that_runs_without_being_named_is_followed(monkeypatch):
    gain = 2.0

    class Gain:
        def __rsub__(self, x):
            return gain * x

    @dataclasses.dataclass
    class Options:
        shift: float = 0.0

    def default(x, options=Options()):  # noqa: B008
        return x + dataclasses.asdict(options)["shift"]

    thing = Gain()
    monkeypatch.setenv("LOUDNESS", "1")
    f = mg.jit(lambda x: default(x * (1 - thing) * float(os.environ["LOUDNESS"])))
    assert f(X).tolist() == [2, 4]
    gain = 3.0
    assert f(X).tolist() == [3, 6]
    default.__defaults__[0].shift = 1.0
    assert f(X).tolist() == [4, 7]
    monkeypatch.setenv("LOUDNESS", "2")
    assert f(X).tolist() == [7, 13]


def test_the_object_of_a_library_is_followed():
    settings = configparser.ConfigParser()
    settings["run"] = {"gain": "2"}
    f = mg.jit(lambda x: x * settings.getfloat("run", "gain"))
    assert f(X).tolist() == [2, 4]
    settings["run"]["gain"] = "3"
    assert f(X).tolist() == [3, 6]


def counters():
    """Functions that change after many calls, each with the name that its error should give."""
    count, log, state, cell = 0, [], {"steps": 0}, np.zeros(1)
    ticket = itertools.count()

    def nonlocal_counter(x):
        nonlocal count
        count += 1
        return x * (count < 50)

    def growing_list(x):
        log.append(1)
        return x * (len(log) < 50)

    def in_a_dict(x):
        state["steps"] += 1
        return x * (state["steps"] < 50)

    def in_an_array(x):
        cell[0] += 1
        return x * bool(cell[0] < 50)

    class Warmup(mg.Layer):
        seen = 0

        def call(self, x):
            self.seen = self.seen + 1
            return x * (self.seen < 50)

    class Shared:
        total = 0

        def __call__(self, x):
            Shared.total += 1
            return x * (Shared.total < 50)

    return {
        "count": nonlocal_counter,
        "log": growing_list,
        "state": in_a_dict,
        "cell": in_an_array,
        "seen": Warmup(),
        "total": Shared(),
        "ticket": lambda x: x * (next(ticket) < 50),
    }


@pytest.mark.parametrize("name", counters())
def test_state_that_would_be_frozen_is_named(name):
    with pytest.raises(TypeError, match=rf"'{name}' \(.*test_python_state.py, line \d+\)"):
        mg.jit(counters()[name])(X)


@pytest.mark.parametrize("name", counters())
def test_compiling_by_choice_gives_the_eager_results(name):
    eager, auto = counters()[name], Compiled(counters()[name], "auto")
    runs = auto.over([X], np.tile([0, 1], (60, 1)), passes=10_000)
    found = np.concatenate([results for _, results in runs])
    np.testing.assert_array_equal(found, [eager(mg.Tensor(X)) for _ in range(60)])
    assert name in auto.obstacle


def test_compiling_by_choice_repeats_no_output_and_no_draw(capsys):
    rng, calls = np.random.default_rng(1), []
    for f in (
        lambda x: print("step") or x,
        lambda x: calls.append(1) or x,
        lambda x: x * rng.random(),
    ):
        runs = list(Compiled(f, "auto").over([X], np.zeros((5, 1), int), passes=10_000))
    assert capsys.readouterr().out == "step\n" * 5
    assert len(calls) == 5
    assert [y.item() for _, y in runs] == np.random.default_rng(1).random(5).tolist()


def test_pure_python_is_compiled_by_choice():
    def f(x):
        parts, table = [], {}
        for i, factor in enumerate(itertools.accumulate([1, 2, 3])):
            parts.append(x * math.sqrt(factor))
            table[i] = next(iter(parts))
        return functools.reduce(mg.add, parts) + table[0] * np.linalg.norm([3, 4])

    auto = Compiled(f, "auto")
    (_, results), *_ = auto.over([X], np.zeros((5, 1), int), passes=10_000)
    assert (auto.obstacle, auto.compilations) == (None, 1)
    assert results[0, 0] == pytest.approx(6 + math.sqrt(3) + math.sqrt(6))


@pytest.mark.parametrize(
    "source",
    [
        lambda: time.time(),
        lambda: datetime.datetime.now().year,
        lambda: random.SystemRandom().random(),
        lambda: np.random.default_rng().random(),
    ],
)
def test_the_clock_and_other_outside_sources_are_refused(source):
    with pytest.raises(TypeError, match=r"different each time"):
        mg.jit(lambda x: x * (source() > -1))(X)


def test_output_and_scratch_attributes_are_allowed(capsys):
    class Scratch:
        def __call__(self, x):
            self.hidden = x * 2
            print("traced")
            logging.getLogger("course").debug("traced")
            return self.hidden + 1

    f = mg.jit(Scratch())
    assert [f(X * i).tolist() for i in (1, 2)] == [[3, 5], [5, 9]]
    assert (capsys.readouterr().out, f.compilations) == ("traced\n" * 2, 1)


def test_a_profiler_goes_on_after_a_trace():
    with cProfile.Profile() as profile:
        mg.jit(lambda x: x * 2)(X)
        math.lgamma(2)
    assert any("lgamma" in str(entry.code) for entry in profile.getstats())


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_forked_during_a_trace_compiles_for_itself():
    import multiprocessing

    parent, tracing, go_on = os.getpid(), threading.Event(), threading.Event()

    @mg.jit
    def double(x):
        if os.getpid() == parent:
            tracing.set()
            go_on.wait(20)
        return x * 2

    thread = threading.Thread(target=double, args=(X,))
    thread.start()
    assert tracing.wait(20)
    child = multiprocessing.get_context("fork").Process(target=double, args=(X,), daemon=True)
    child.start()
    go_on.set()
    thread.join()
    child.join(30)
    assert child.exitcode == 0
