"""The pictures of figures.md. gallery.py saves them."""

import numpy as np
from matplotlib.figure import Figure

import minigrad as mg
from minigrad import layers, models, plots


def by_hand():
    image = [[1, 2, 1, 3, 3], [1, 0, 0, 3, 2], [1, 2, 2, 3, 3], [3, 3, 2, 0, 1], [2, 1, 2, 3, 0]]
    conv = layers.Conv2D(1, 3, activation="relu", use_bias=False, name="conv")
    model = mg.Sequential([mg.Input((5, 5, 1)), conv, layers.MaxPooling2D(2, strides=1)])
    model.set_weights([np.reshape([[1, 0, -1], [2, 1, -2], [-1, 2, -1]], (3, 3, 1, 1))])
    return (model(np.reshape(image, (1, 5, 5, 1)))[0, :, :, 0] * [[-2, -4], [1, 2]]).sum()


def conv_forward():
    return mg.draw_conv(by_hand(), show="forward", slide=True)


def conv_backward():
    return mg.draw_conv(by_hand(), show="backward", slide=True)


def conv_volumes():
    """A small LeNet that has learnt to tell diamonds, rings and squares apart."""
    rng, y = np.random.default_rng(0), np.arange(90) % 3
    offsets = np.mgrid[-14:14, -14:14] + rng.uniform(-3, 3, (90, 2, 1, 1))
    radii = [np.linalg.norm(x, (1, 2, np.inf)[k], axis=0) for x, k in zip(offsets, y, strict=True)]
    x = np.exp(-((np.array(radii)[..., None] - 8) ** 2) / 2)
    model = mg.Sequential([mg.Input((28, 28, 1))])
    for n, filters in enumerate((6, 16), 1):
        model.add(layers.Conv2D(filters, 5, activation="relu", name=f"conv {n}"))
        model.add(layers.MaxPooling2D(name=f"pool {n}"))
    model.add(layers.Flatten(name="flatten"))
    model.add(layers.Dense(3, "softmax", name="class"))
    model.compile(mg.optimizers.Adam(0.005), "sparse_categorical_crossentropy", jit_compile=False)
    model.fit(x, y, epochs=4, verbose=0)
    return mg.draw(model, x[1], slide=True)


def hopfield():
    return mg.draw(models.Hopfield().fit([[1, 1, 1, -1]]), [-1, 1, 1, -1], slide=True)


def film_som():
    som = layers.SOM((8, 8), initializer="random", method="online")
    return mg.drawing.Picture(
        som.film(np.random.default_rng(0).random((400, 2))).stills[14].content
    )


def course_plots():
    figure, rng = Figure((13, 7.4), layout="constrained"), np.random.default_rng(0)
    functions, densities, surface, confusion = figure.subplots(2, 2).flat
    plots.activation_functions(["sigmoid", "tanh"], ax=functions)
    x, y = (
        np.r_[rng.normal(0, 1, 200), rng.normal(3, 1, 100)][:, None],
        np.repeat([0, 1], [200, 100]),
    )
    bayes = models.GaussianBayesClassifier(covariance="shared").fit(x, y)
    plots.class_densities(bayes, ax=densities)
    ways = {"SGD": mg.optimizers.SGD(0.11), "momentum": mg.optimizers.SGD(0.02, momentum=0.8)}
    plots.error_surface(lambda w: w[0] ** 2 + 8 * w[1] ** 2, [-4, 1.5], ways, ax=surface)
    plots.confusion_matrix(y, bayes.predict(x), ax=confusion)
    return figure


FIGURES = [conv_forward, conv_backward, conv_volumes, hopfield, film_som, course_plots]
