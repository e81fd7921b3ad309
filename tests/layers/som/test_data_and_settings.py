"""How a SOM reads tables, follows its settings, and reports on a long fit."""

import copy
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import minigrad as mg
from minigrad import layers, models
from minigrad.common.progress import Progress

X = np.random.default_rng(0).integers(0, 50, (40, 3)) * [1.0, 2.0, 3.0]
X[[3, 8], [1, 2]] = np.nan
FRAME = pd.DataFrame(X, columns=["age", "size", "cost"])
TABLES = {
    "masked": np.ma.masked_equal(np.nan_to_num(X, nan=-1e6), -1e6),
    "nullable": FRAME.astype("Int64"),
    "reordered": FRAME.astype("Float64")[["cost", "age", "size"]],
}


def readings(som, x):
    found = [som(x), som.winner(x), som.quantize(x), som.hits(x), som.labels(x, np.arange(40))]
    found += [som.quantization_error(x), som.topographic_error(x)]
    som = copy.deepcopy(som)
    som.update(x)
    found += [som.units, som.fit(x, 2).units, som.fit(x, 1, method="online").units]
    return [np.asarray(value).tolist() for value in found]


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_every_method_reads_a_table_as_the_array_with_nan(table):
    som = layers.SOM((2, 3), seed=0).fit(FRAME)
    assert_array_equal(som.units, layers.SOM((2, 3), seed=0).fit(X).units)
    assert readings(som, table) == readings(som, X)


def test_one_row_of_a_frame_and_the_plots_go_by_name():
    from matplotlib.figure import Figure

    som, axes = layers.SOM((3, 3)).fit(FRAME), Figure().subplots(1, 5)
    assert_array_equal(som.quantize(TABLES["reordered"].iloc[3]), som.quantize(X[3]))
    assert [ax.get_title() for ax in som.plot_components(ax=axes[:3])] == list(FRAME)
    first, second = map(som.plot_lattice, [X, TABLES["reordered"]], axes[3:])
    assert_array_equal(first.collections[0].get_offsets(), second.collections[0].get_offsets())


@pytest.mark.parametrize("method", ["__call__", "fit", "update", "winner", "hits", "quantize"])
def test_wrong_columns_are_named(method):
    use = getattr(layers.SOM(2).fit(FRAME), method)
    with pytest.raises(TypeError, match="size"):
        use(FRAME.assign(size="large"))
    with pytest.raises(ValueError, match="price"):
        use(FRAME.rename(columns={"cost": "price"}))


# fmt: off
OTHER = {
    "shape": (3, 2), "topology": "hexagonal", "distance": "manhattan", "neighborhood": "bubble",
    "sigma": (2.0, 1.0), "learning_rate": 0.25, "schedule": "linear", "initializer": "sample",
    "method": "batch", "distortion_weight": 0.5, "seed": 4,
    "feature_names": ["cost", "age", "size"],
}
# fmt: on


def made(**changes):
    """A small online map, which is built but has not started its units."""
    som = layers.SOM(**{"shape": (2, 2), "method": "online", "seed": 0} | changes)
    som.build((None, 3))
    return som


def outcome(som):
    som.seed = som.seed  # which restarts its random numbers
    som.fit(FRAME, 2)(X)
    return som.units.tolist(), len(som.losses)


def test_the_sweep_covers_every_attribute():
    own = vars(made().fit(X, 1)).keys() - set(dir(layers.Identity()))
    others = {"kernel", "seed_generator", "history", "steps_"}  # its state, and its records
    assert {name for name in own if not name.startswith("_")} == OTHER.keys() | others


@pytest.mark.parametrize("name", sorted(OTHER.keys() - {"shape"}))
def test_a_setting_acts_as_if_the_constructor_had_been_given_it(name):
    som = made()
    setattr(som, name, OTHER[name])
    assert outcome(som) == outcome(made(**{name: OTHER[name]})) != outcome(made())
    if name not in ("seed", "feature_names"):
        with pytest.raises(ValueError, match=name):
            setattr(som, name, "nonsense")


def test_a_new_seed_restarts_the_random_numbers():
    som = made().fit(X, 1)
    som.seed = 9
    assert_array_equal(som.seed_generator.bits(3), mg.random.SeedGenerator(9).bits(3))


@pytest.mark.parametrize("name", ["shape", "initializer", "lattice", "units"])
def test_what_could_no_longer_take_effect_is_refused(name):
    with pytest.raises(AttributeError, match=name):
        setattr(made().fit(X, 1), name, OTHER.get(name))


def test_a_trained_map_reads_by_its_new_topology():
    som, fresh = made(shape=(3, 3)).fit(X, 1), made(shape=(3, 3), topology="hexagonal")
    fresh.set_weights(som.get_weights())
    som.topology = "hexagonal"
    assert_array_equal(som.u_matrix(), fresh.u_matrix())
    with pytest.raises(ValueError, match="line"):
        som.topology = "line"


def test_arguments_survive_saving_and_cloning(tmp_path):
    model = mg.Sequential([mg.Input((3,)), layers.SOM(**OTHER)])
    model.save(tmp_path / "m.keras")
    for twin in (models.load_model(tmp_path / "m.keras"), models.clone_model(model)):
        assert {name: getattr(twin.layers[-1], name) for name in OTHER} == OTHER


def test_what_was_assigned_or_learned_later_is_saved(tmp_path):
    model = mg.Sequential([mg.Input((3,)), som := layers.SOM((2, 3))])
    model.fit(FRAME, verbose=0)
    som.distance = "manhattan"
    model.save(tmp_path / "m.keras")
    loaded = models.load_model(tmp_path / "m.keras")
    for table in TABLES.values():
        assert_array_equal(loaded.layers[-1](table), som(X))
        np.testing.assert_allclose(loaded.predict(table, verbose=0), som(X), rtol=1e-5)


@pytest.mark.parametrize("in_a_model", [False, True])
@pytest.mark.parametrize(("method", "shape"), [("online", (300, 2)), ("batch", (3000, 1000))])
def test_progress_is_reported_within_an_epoch(method, shape, in_a_model, monkeypatch):
    seen, update = [], Progress.update

    def spy(progress, *args):
        update(progress, *args)
        if progress.label == "map" and progress.verbose:
            seen.append(progress.steps / progress.total)

    monkeypatch.setattr(Progress, "update", spy)
    som = layers.SOM(3, method=method, name="map")
    trainee = mg.Sequential([mg.Input(shape[1:]), som]) if in_a_model else som
    trainee.fit(np.random.default_rng(0).random(shape), epochs=1)
    assert 0 < seen[0] < 0.5 and seen[-1] == 1


def test_fit_prints_a_line_only_when_asked(capsys):
    layers.SOM(2).fit(X)
    assert capsys.readouterr().out == ""
    layers.SOM(2).fit(X, verbose=1)
    assert "loss" in capsys.readouterr().out


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("neighborhood", ["gaussian", "bubble", "mexican_hat"])
def test_the_distortion_follows_each_calls_winners(neighborhood, compiled):
    som = made(neighborhood=neighborhood).fit(X, 1)

    def loss(x):
        return som.distortion(som(x), sigma=1)

    loss = mg.jit(loss) if compiled else loss
    for x in (X[:20], X[20:]):
        d = som(x).numpy()
        h = som.lattice.influence(d.argmin(1), 1, neighborhood)
        np.testing.assert_allclose(loss(x), (h * d**2).sum(1) / 2, rtol=1e-4)


def test_the_distortion_needs_no_table_of_all_pairs_of_units():
    som = made(shape=(60, 60), distortion_weight=1)
    tracemalloc.start()
    som(X[:4])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6  # that table would take 104e6
