import copy
import pickle
import tracemalloc

import numpy as np
import pytest
from minigrad.layers.som.competition import METRICS
from minigrad.layers.som.lattice import NEIGHBORHOODS, Lattice
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster, datasets

import minigrad as mg
from minigrad import layers

SQUARE = np.random.default_rng(0).random((600, 2))
BLOBS, CLASSES = datasets.make_blobs(
    [100] * 4,
    centers=[[9, 0], [0, 9], [-9, 0], [0, -9]],
    cluster_std=0.3,
    shuffle=False,
    random_state=0,
)


def som_of(units, **options):
    units = np.array(units, float)
    som = layers.SOM(units.shape[:2], **options)
    som.build((None, units.shape[2]))
    som.set_weights([units])
    return som


@pytest.fixture(params=["eager", "compiled"])
def run(request):
    return mg.jit if request.param == "compiled" else lambda f: f


@pytest.mark.parametrize("distance", METRICS)
@pytest.mark.parametrize("rows", [3, 700])
def test_distances_have_the_right_gradient(distance, rows, run):
    random = np.random.default_rng(0)
    units, x = random.normal(size=(4, 5, 20)), random.normal(size=(rows, 20))
    x[0, 1] = np.nan
    seed, along = random.normal(size=(rows, 20)), random.normal(size=units.shape)
    som = som_of(units, distance=distance, dtype="float64")

    def step(x):
        som.kernel.zero_grad()
        (som(x) * seed).sum().backward()
        return som.kernel.grad

    step = run(step)
    step(x + 1)
    ends = [som_of(units + h * along, distance=distance, dtype="float64")(x) for h in (1e-8, -1e-8)]
    slope = ((ends[0] - ends[1]) * seed).sum().item() / 2e-8
    assert (np.asarray(step(x)) * along).sum() == pytest.approx(slope, rel=1e-4)


def test_a_row_on_its_unit_has_distance_and_gradient_zero():
    som, x = som_of([[[1, 2], [4, 6]]]), mg.Variable([[1.0, 2.0]])
    som(x)[0, 0].backward()
    assert_array_equal(som(x), [[0, 5]])
    assert not x.grad.any() and not som.kernel.grad.any()


@pytest.mark.parametrize(("topology", "count"), [("rectangular", 8), ("hexagonal", 6)])
@pytest.mark.parametrize("shape", [(5, 5), (4, 1), (1, 4), (3, 2), (1, 1)])
def test_lattice_edges_are_the_adjacent_pairs(topology, count, shape):
    lattice, units = Lattice(shape, topology), np.arange(np.prod(shape))
    touching = lattice.adjacent(units[:, None], units)
    assert_array_equal(lattice.edges(), np.nonzero(np.triu(touching, 1)))
    assert shape != (5, 5) or touching[12].sum() == touching[6].sum() == count + 1


@pytest.mark.parametrize(
    ("neighborhood", "h"),
    [
        ("gaussian", np.exp([0, -0.5, -2, -4.5])),
        ("bubble", [1, 1, 0, 0]),
        ("mexican_hat", [1, 0.75, 0, -1.25] * np.exp([0, -0.5, -2, -4.5])),
    ],
)
def test_one_update_and_its_loss(neighborhood, h):
    start = np.array([[[1], [2], [3], [4]]])
    som = som_of(start, neighborhood=neighborhood)
    som.distortion(som([[0]]), sigma=1).sum().backward()
    som.update([[0]], learning_rate=0.5, sigma=1)
    assert_allclose(som.units.ravel(), start.ravel() * (1 - 0.5 * np.array(h)), rtol=1e-6)
    assert_allclose(som.kernel, start - 0.5 * som.kernel.grad, rtol=1e-6)


def test_batch_training_at_radius_zero_is_k_means():
    som = som_of(SQUARE[:6].reshape(2, 3, 2), sigma=0).fit(SQUARE, epochs=5)
    means = cluster.KMeans(6, init=SQUARE[:6], n_init=1, max_iter=5, tol=0).fit(SQUARE)
    assert_allclose(som.units, means.cluster_centers_, atol=1e-6)


def test_a_batch_step_is_the_weighted_mean_of_what_is_present():
    x = np.where(np.random.default_rng(1).random(SQUARE.shape) < [0.3, 0], np.nan, SQUARE)
    som = som_of(SQUARE[:6].reshape(2, 3, 2), sigma=(1, 1))
    h = np.exp(-((som.winner(x)[:, None] - np.argwhere(np.ones((2, 3)))) ** 2).sum(-1) / 2)
    assert_allclose(som.fit(x, 1).units, h.T @ np.nan_to_num(x) / (h.T @ ~np.isnan(x)), atol=1e-6)


@pytest.mark.parametrize("method", ["batch", "online"])
@pytest.mark.parametrize(
    "options",
    [
        *({"neighborhood": name} for name in NEIGHBORHOODS),
        *({"schedule": name} for name in ("linear", "inverse")),
        *({"initializer": name} for name in ("sample", "random")),
        {"topology": "hexagonal"},
        {"distance": "manhattan"},
    ],
    ids=str,
)
def test_the_map_unfolds_over_a_square(method, options):
    som = layers.SOM((6, 6), method=method, **options).fit(SQUARE)
    assert np.linalg.norm(SQUARE - som.quantize(SQUARE), axis=1).mean() < 0.075
    assert som.topographic_error(SQUARE) < 0.15


@pytest.mark.parametrize("distance", ["cosine", "dot"])
@pytest.mark.parametrize("method", ["batch", "online"])
def test_directions_are_mapped_whatever_their_length(distance, method):
    angle = 3 * SQUARE[:, :1]
    x = np.hstack([np.cos(angle), np.sin(angle)]) * (1 + 4 * SQUARE[:, 1:])
    som = layers.SOM(8, "line", distance, method=method).fit(x)
    assert som.hits(x).min() > 40 and som.topographic_error(x) == 0


@pytest.mark.parametrize(
    ("first", "second", "error"), [((1, 3), (1, 4), 0), ((0, 4), (1, 0), 1), ((0, 0), (1, 1), 0)]
)
def test_topographic_error_goes_by_the_lattice(first, second, error):
    units = np.full((2, 5, 1), 9.0)
    units[first], units[second] = 0, 1
    assert som_of(units).topographic_error([[0.2]]) == error


def test_every_measure_uses_the_chosen_distance(run):
    som, x = som_of([[[9, 0], [1, 1], [5, 1]]], distance="cosine"), np.array([[1.0, 0.0]])
    assert_allclose(run(som)(x), [[0, 1 - 0.5**0.5, 1 - 5 / 26**0.5]], atol=1e-6)
    assert_array_equal(som.winner(x), [[0, 0]])
    assert_array_equal(som.quantize(x), [[9, 0]])
    assert (som.quantization_error(x), som.topographic_error(x)) == (0, 1)


def test_nan_is_a_missing_value(run):
    som, x = som_of([[[0, 100], [5, 0]]]), np.array([[1, np.nan]])
    assert_array_equal(run(som)(x), [[1, 4]])
    assert_array_equal(som.quantize(x), [[0, 100]])
    som.update(x, 0.5, 0)
    assert_array_equal(som.units, [[0.5, 100], [5, 0]])
    blank = [[np.nan, np.nan], [5, 3]]  # a row with nothing in it counts in no measure
    assert (som.quantization_error(blank), som.hits(blank).tolist()) == (3, [[0, 1]])


@pytest.mark.parametrize("distance", METRICS)
@pytest.mark.parametrize("value", [0, 0.3])
def test_a_constant_map_has_a_u_matrix_of_zeros(distance, value):
    assert_array_equal(
        som_of(np.full((3, 4, 5), value), distance=distance).u_matrix(), np.zeros((3, 4))
    )
    assert np.isfinite(
        layers.SOM((2, 2), distance=distance).fit(np.full((9, 2), value)).units
    ).all()


def test_u_matrix_hits_and_labels_by_hand():
    som, x = som_of([[[0], [1]], [[3], [8]]]), [[0], [0], [0], [7], [1]]
    assert_allclose(som.u_matrix(), np.array([[12, 10], [10, 20]]) / 3)
    assert_array_equal(som.hits(x), [[3, 1], [0, 1]])
    assert som.labels(x, list("abbcd")).tolist() == [["b", "d"], [None, "c"]]
    assert som.labels(x, list("abbcd"), fill=True).tolist() == [["b", "d"], ["d", "c"]]


@pytest.mark.parametrize("rows", [1, 140_000])
def test_large_offsets_do_not_cancel(rows, run):
    som, x = som_of([[[1e9], [1e9 + 1]]], dtype="float64"), np.full((rows, 1), 1e9 + 1)
    assert som.quantization_error(x) == 0
    assert_array_equal(np.asarray(run(som)(x))[-1], [1, 0])


@pytest.mark.parametrize("method", ["batch", "online"])
def test_defaults_end_small_see_sorted_rows_and_scale(method):
    som, large = (layers.SOM((5, 5), method=method, seed=0).fit(k * BLOBS) for k in (1, 1000))
    assert som.quantization_error(BLOBS) < 0.4
    assert_array_equal(som.labels(BLOBS, CLASSES)[*som.winner(BLOBS).T], CLASSES)
    assert large.quantization_error(1000 * BLOBS) / 1000 == pytest.approx(
        som.quantization_error(BLOBS), rel=0.02
    )
    assert_allclose(large.units / 1000, som.units, atol=0.2)


def test_digits_are_mapped_in_order():
    x = datasets.load_digits().data / 16
    som = layers.SOM((15, 15)).fit(x)
    assert som.topographic_error(x) < 0.05
    assert som.quantization_error(x) < 0.7 * np.linalg.norm(x - x.mean(0), axis=1).mean()
    assert som.steps_[-1]["rows"] == len(x)


def test_memory_is_bounded_at_a_million_rows():
    x = np.random.default_rng(0).random((1_000_000, 4), np.float32)
    tracemalloc.start()
    som = layers.SOM((6, 6)).fit(x, epochs=2)
    assert som.hits(x).sum() == len(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6  # a table of all the distances would take 144e6


def test_last_in_a_sequential_with_no_targets():
    x = np.where(np.arange(800).reshape(400, 2) == 5, np.nan, BLOBS)
    model = mg.Sequential([mg.Input((2,)), layers.Rescaling(0.1), som := layers.SOM((3, 3))])
    history = model.fit(x, verbose=0)
    first, *_, last = history.history["loss"]
    assert first > last == pytest.approx(som.quantization_error(x / 10), rel=1e-4)
    assert som.quantization_error(x / 10) < 0.06
    assert_allclose(model.predict(x, verbose=0), som(x / 10), atol=1e-5)


@pytest.mark.parametrize("jit_compile", [False, True])
def test_jointly_with_an_encoder(jit_compile):
    x = (BLOBS @ np.random.default_rng(0).normal(size=(2, 6)) / 9).astype("float32")
    inputs, som = mg.Input((6,)), layers.SOM((3, 3), distortion_weight=0.1)
    code = layers.Dense(2)(inputs)
    model, encoder = mg.Model(inputs, [layers.Dense(6)(code), som(code)]), mg.Model(inputs, code)
    model.compile(mg.optimizers.Adam(0.03), ["mse", None], jit_compile=jit_compile)
    model.fit(x, [x, None], epochs=20, verbose=0)
    z = encoder.predict(x, verbose=0)
    assert_array_equal(som.labels(z, CLASSES)[*som.winner(z).T], CLASSES)
    assert som.quantization_error(z) < 0.25 * z.std()


def test_a_distortion_weight_alone_trains_the_encoder_too():
    encoder = layers.Dense(2)
    model = mg.Sequential([mg.Input((2,)), encoder, layers.SOM((2, 2), distortion_weight=1)])
    model.compile("sgd")
    before = encoder.get_weights()[0]
    first, last = model.fit(SQUARE, epochs=2, verbose=0).history["loss"]
    assert last < first and (encoder.get_weights()[0] != before).all()


def test_saving_keeps_the_map_and_its_training(tmp_path):
    som = layers.SOM((2, 3), "hexagonal", "manhattan", sigma=(1, 0.2), method="online")
    model = mg.Sequential([mg.Input((2,)), som])
    som.fit(SQUARE, 1)
    model.save(tmp_path / "som.keras")
    loaded = mg.models.load_model(tmp_path / "som.keras").layers[-1]
    copies = [loaded, pickle.loads(pickle.dumps(som)), copy.deepcopy(som)]
    som.fit(SQUARE, 1)
    for other in copies:
        assert other.topology == "hexagonal"
        assert_array_equal(other.fit(SQUARE, 1).units, som.units)


def test_it_draws():
    model = mg.Sequential([mg.Input((2,)), layers.SOM((2, 3), name="map")])
    assert "SOM" in mg.draw(model).graph.source
    assert "distances" in mg.draw(model(SQUARE[:2]).min(1).mean()).graph.source


def test_a_frozen_map_stays():
    som = som_of([[[0, 0], [1, 1]]], trainable=False)
    with pytest.warns(UserWarning, match="learns nothing"):
        som.fit(SQUARE)
    assert_array_equal(som.units, [[0, 0], [1, 1]])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: layers.SOM((0, 3)), "shape"),
        (lambda: layers.SOM(10, 10), "topology"),
        (lambda: layers.SOM((3, 3), "line"), "line"),
        (lambda: layers.SOM(3, sigma=-1), "sigma"),
        (lambda: layers.SOM(3, learning_rate=2), "learning_rate"),
        (lambda: layers.SOM(3).winner(SQUARE), "no units yet"),
        (lambda: layers.SOM(3).fit(np.ones((5, 4, 4))), "Flatten"),
        (lambda: layers.SOM(3).fit(np.ones((0, 4))), "shape"),
        (lambda: layers.SOM(3).fit([[1, np.inf]]), "finite"),
        (lambda: layers.SOM(3).fit([[np.nan]]), "missing"),
        (lambda: layers.SOM(3).fit(SQUARE, epochs=0), "epochs"),
        (lambda: layers.SOM(3).fit(SQUARE).hits([[1, 2, 3]]), "built for 2"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=f"SOM.*{message}"):
        mistake()


@pytest.mark.parametrize("topology", ["rectangular", "hexagonal"])
def test_plots_show_the_maps_numbers(topology):
    from matplotlib.figure import Figure

    som, figure = layers.SOM((3, 4), topology).fit(BLOBS), Figure()
    a, b, c, *planes = figure.subplots(1, 5)
    assert (
        som.plot_u_matrix(som.labels(BLOBS, np.array(["$a", "$$", r"$\x$", "d"])[CLASSES]), a) is a
    )
    assert_array_equal(a.collections[0].get_array(), som.u_matrix().ravel())
    assert_array_equal(som.plot_hits(BLOBS, b).collections[0].get_array(), som.hits(BLOBS).ravel())
    assert_array_equal(som.plot_lattice(BLOBS, c).collections[-1].get_offsets(), som.units)
    som.plot_components(["width", "height"], ax=planes)
    assert_array_equal(planes[1].collections[0].get_array(), som.units[:, 1])
    figure.draw_without_rendering()
