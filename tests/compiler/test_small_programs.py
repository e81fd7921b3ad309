"""Small programs, typed as in a notebook, give the eager results when they are compiled.

Each defines `f(x)`. After a comment line `# later` comes what the user does between two calls.
"""

import sys
import textwrap

import numpy as np
import pytest

import minigrad as mg
from minigrad.compiler.jit import Compiled
from minigrad.compiler.trace import TraceError

START = """
import collections, contextvars, dataclasses, functools, itertools, json, operator, os, weakref
import numpy as np, minigrad as mg
from types import ModuleType, SimpleNamespace
class Plain: k = 1.0
s = SimpleNamespace(k=1.0, n=0)
"""

PURE = {
    "a cache that is cleared": """
        table = functools.lru_cache(lambda n: np.ones(n) * s.k)
        table(2)
        f = lambda x: x * table(2)
        # later
        s.k = 3.0; table.cache_clear()""",
    "a table that is filled at the first call": """
        memo = {}
        f = lambda x: x * memo.setdefault(x.shape, np.arange(2.0))""",
    "a flag for the first call": """
        w = mg.Variable(1.0)
        def f(x):
            if not s.n:
                w.assign(x.sum()); s.n = 1
            return x * w
        # later
        s.n = 0; w.assign(7.0)""",
    "an attribute that appears": """
        f = lambda x: x * getattr(s, "gain", 1.0)
        # later
        s.gain = 3.0""",
    "a computed name on a class": """
        thing, name = Plain(), "k"
        f = lambda x: x * getattr(thing, name, 0)
        # later
        Plain.k = 3.0""",
    "a computed name in a module": """
        module, name = ModuleType("options"), "gain"
        module.gain = 1.0
        f = lambda x: x * getattr(module, name)
        # later
        module.gain = 3.0""",
    "attrgetter": """
        get = operator.attrgetter("k")
        f = lambda x: x * get(s)
        # later
        s.k = 3.0""",
    "match": """
        def f(x):
            match s:
                case SimpleNamespace(k=gain): return x * gain
        # later
        s.k = 3.0""",
    "a method that is added to a class": """
        class Own(mg.layers.ReLU): pass
        f = Own()
        # later
        Own.call = lambda self, x: x * 3""",
    "new defaults": """
        def f(x, k=1.0): return x * k
        # later
        f.__defaults__ = (3.0,)""",
    "reloaded code": """
        def f(x): return x
        # later
        f.__code__ = (lambda x: x * 3).__code__""",
    "a global that hides a builtin": """
        f = lambda x: x * abs(2)
        # later
        abs = lambda n: 5""",
    "an attribute of a dict": """
        class Options(dict): pass
        options = Options(); options.k = 1.0
        f = lambda x: x * options.k
        # later
        options.k = 3.0""",
    "a view, a key, a weak reference and an array of objects": """
        a, b, c, table = Plain(), Plain(), Plain(), {"k": 1.0}
        values, keys, weak, objects = table.values(), {a: 0}, weakref.ref(b), np.array([c])
        f = lambda x: x * (sum(values) + next(iter(keys)).k + weak().k + objects[0].k)
        # later
        table["k"] = 3.0
        # later
        a.k = 3.0
        # later
        b.k = 3.0
        # later
        c.k = 3.0""",
    "a mask": """
        numbers = np.ma.array([1.0, 2.0])
        f = lambda x: x * numbers.sum()
        # later
        numbers[0] = np.ma.masked""",
    "a callback's attribute": """
        stopper = mg.callbacks.EarlyStopping(patience=1)
        f = lambda x: x * stopper.patience
        # later
        stopper.patience = 3""",
    "an attribute that gets an equal value": """
        def f(x):
            s.shape = (*x.shape, 1)
            return x.reshape(s.shape)[:, 0]""",
    "pure libraries": """
        @dataclasses.dataclass
        class Options: k: float = 2.0
        f = lambda x: x * len(f"{Options()}") * json.loads("2") * np.random.default_rng(0).random()
        """,
}

# Compiling by choice leaves these eager. An explicit jit compiles them all the same.
OUTPUT = {
    "a partial print": """
        say = functools.partial(print, flush=True)
        f = lambda x: say("step") or x""",
    "a count that is only printed": """
        def f(x):
            s.n += 1
            print("call", s.n)
            return x""",
    "a progress bar": """
        from tqdm import tqdm
        f = lambda x: sum(x for _ in tqdm(range(2)))""",
    "scratch values": """
        kept = {}
        def f(x):
            kept["hidden"], s.mask = x * 2, np.arange(2.0)
            return kept["hidden"] * s.mask""",
    "a notebook's display": """
        from IPython.display import display
        f = lambda x: display("step") or x""",
    "a frame": """
        import pandas
        frame = pandas.DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0], "text": ["x", "y"]})
        f = lambda x: x * frame["a"].apply(lambda v: v * s.k).to_numpy()
        # later
        frame.columns = ["b", "a", "text"]
        # later
        s.k = 3.0""",
}

# Compiling by choice leaves these eager, and an explicit jit refuses them.
IMPURE = {
    "a counter as an index": """
        def f(x):
            s.n += 1
            chosen = np.zeros(2)
            chosen[s.n // 6 % 2] = 1
            return x * chosen""",
    "setattr": "f = lambda x: setattr(s, 'n', s.n + 1) or x * (s.n < 6)",
    "vars": """
        def f(x):
            vars(s)["n"] += 1
            return x * (s.n < 6)""",
    "a counter that is read by a computed name": """
        name = "n"
        def f(x):
            s.n += 1
            return x * (getattr(s, name) < 6)""",
    "a counter beside a Tensor": """
        s.state = mg.Tensor(0.0), 0
        def f(x):
            s.state = x, s.state[1] + 1
            return x * (s.state[1] < 6)""",
    "a window of Tensors": """
        window = collections.deque([mg.Tensor(np.zeros(2))] * 5, maxlen=5)
        f = lambda x: window.append(x * 2) or x + window[0]""",
    "a default list": "f = lambda x, seen=[]: seen.append(1) or x * (len(seen) < 6)",
    "a default iterator": "f = lambda x, ticket=itertools.count(): x * (next(ticket) < 6)",
    "an iterator's method": """
        ticket = itertools.count().__next__
        f = lambda x: x * (ticket() < 6)""",
    "a bit generator": """
        bits = np.random.PCG64(0)
        f = lambda x: x * (np.random.Generator(bits).random() < 0.7)""",
    "a sample of a frame": """
        import pandas
        np.random.seed(0)
        gains = pandas.Series([1.0] * 5 + [2.0])
        f = lambda x: x * gains.sample(1).item()""",
    "an error that is caught": """
        def f(x):
            try: return x * float(x[0])
            except TypeError: return x""",
    "globals": "k = 1.0; f = lambda x: x * globals()['k']",
    "a context variable": """
        gain = contextvars.ContextVar("gain", default=1.0)
        f = lambda x: x * gain.get()""",
    "whether a file exists": "f = lambda x: x * (1 + os.path.exists('no such file'))",
}


def run(source, when):
    """The results of calling `f` a few times after each part of the program, and the Compiled."""
    for package in ("pandas", "IPython"):
        if package in source:
            pytest.importorskip(package)
    variables, results, compiled = {"__name__": "__main__"}, [], None
    for part in (START + textwrap.dedent(source)).split("# later"):
        exec(compile(part, "<cell>", "exec"), variables)
        compiled = compiled or Compiled(variables["f"], when)
        for i in range(8):
            ((_, y),) = compiled.over([np.array([i + 1.0, 2.0])], np.array([[0, 1]]), 10**6)
            results.append(y)
    return results, compiled


@pytest.mark.parametrize("when", ["auto", True])
@pytest.mark.parametrize("name", PURE)
def test_pure_code_compiles_and_follows_changes(name, when):
    found, compiled = run(PURE[name], when)
    np.testing.assert_allclose(found, run(PURE[name], False)[0], rtol=1e-6)
    assert compiled.status == "compiled"


@pytest.mark.parametrize("name", OUTPUT | IMPURE)
def test_other_code_runs_eagerly_and_its_line_is_named(name, capsys):
    source = (OUTPUT | IMPURE)[name]
    wanted, printed = run(source, False)[0], capsys.readouterr().out
    found, compiled = run(source, "auto")
    np.testing.assert_array_equal(found, wanted)
    assert capsys.readouterr().out == printed
    assert "(<cell>, line" in compiled.status


@pytest.mark.parametrize("name", OUTPUT)
def test_an_explicit_jit_allows_what_changes_no_number(name):
    found, compiled = run(OUTPUT[name], True)
    np.testing.assert_allclose(found, run(OUTPUT[name], False)[0], rtol=1e-6)
    assert compiled.status == "compiled"


@pytest.mark.parametrize("name", IMPURE)
def test_an_explicit_jit_refuses_what_it_would_freeze(name):
    with pytest.raises(TraceError):
        run(IMPURE[name], True)


def test_data_that_the_code_does_not_use_is_not_compared():
    source = """
        data = np.zeros(9)
        options = {"k": 2.0, "data": np.zeros(9)}
        class Own(mg.Layer):
            def call(self, x):
                return x * options["k"] * s.data * len(self.rows) * getattr(self, "gain", 1)
        f, s.data = Own(), 1.0
        f.rows, f.log, f.tickets = np.zeros(9), [], itertools.count()
        # later
        data += 1; options["data"] += 1; f.rows[0] = 1; f.log.append(1)"""
    assert run(source, "auto")[1].compilations == 1


def test_a_users_module_may_have_the_name_of_one_of_pythons(tmp_path, monkeypatch):
    module = type(sys)("wave")
    module.__file__ = str(tmp_path / "wave.py")
    exec("gain = 2.0\ndef louder(x): return x * gain", vars(module))
    monkeypatch.setitem(sys.modules, "wave", module)
    f = mg.jit(module.louder)
    assert f(np.ones(1)).item() == 2
    module.gain = 3.0
    assert f(np.ones(1)).item() == 3


def test_a_debugger_may_watch_but_its_prompt_compiles_nothing():
    calls, statuses = [], []

    def fit(function):
        compiled = Compiled(function, "auto")
        list(compiled.over([np.ones(2)], np.zeros((5, 1), int), 10**6))
        return compiled.status

    def debugger(frame, event, argument):
        if not statuses:  # as if this were typed at its prompt
            statuses.append(fit(lambda x: calls.append(1) or x))

    before = sys.gettrace()
    sys.settrace(debugger)
    try:
        assert fit(lambda x: x * 2) == "compiled"
    finally:
        sys.settrace(before)
    assert "debugger" in statuses[0]
    assert len(calls) == 5
