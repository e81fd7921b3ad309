# %% [markdown]
# # 17. Competition and the self-organising map
#
# In a competitive network, the unit that matches the input best wins. No gradient is needed.
#
# ## Finding the winner
#
# In a Maxnet, each unit subtracts ε times the sum of the others from itself, and stops at 0. The
# unit that began largest is the last one left.

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

import minigrad as mg
from minigrad import layers, models

mg.utils.set_random_seed(0)
rng = np.random.default_rng(0)

maxnet = models.Maxnet(epsilon=0.2)
survivors = maxnet.transform([[0.2, 0.4, 0.6, 0.8]])[0]
print(maxnet.steps_)

picture = mg.draw(maxnet, [0.2, 0.4, 0.6, 0.8])
picture.save("17-maxnet.png")
picture.stepper()

# %% [markdown]
# A Hamming net counts the bits that the input shares with each stored pattern, and lets a Maxnet
# pick the largest count. In a Mexican hat, near units excite each other and farther ones inhibit,
# so a broad bump gets sharper.

# %%
patterns = {"left": [1, 1, 1, -1, -1, -1], "right": [-1, -1, -1, 1, 1, 1], "all": [1] * 6}
hamming = models.HammingNet().fit(list(patterns.values()), list(patterns))
probe = [[1, -1, 1, -1, -1, -1]]
print(f"{probe[0]} is nearest to '{hamming.predict(probe)[0]}'")

bump = [0, 0.5, 0.8, 1, 0.8, 0.5, 0]
sharper = models.MexicanHat().transform(bump)
print(bump, "becomes", sharper.round(2))

# %% [markdown]
# ## The winner learns
#
# In Kohonen's rule, the unit nearest to the input x moves towards it: w += rate · (x − w). Below,
# the first of three units wins, and goes 30% of the way from (2, −1) to (3, −2).

# %%
three = layers.SOM((1, 3))
three.build((None, 2))
three.set_weights([np.array([[[2, -1], [-1, 2], [1, 1]]])])
print("distances:", three([[3.0, -2.0]]).numpy()[0].round(3))
three.update([[3, -2]], learning_rate=0.3, sigma=0)
print("units afterwards:", *three.get_weights()[0][0])

# %% [markdown]
# ## Its neighbours learn too
#
# A self-organising map (SOM) sets its units on a lattice. A unit at lattice distance d from the
# winner also moves, by a share exp(−d² / 2σ²) of the rate, and σ shrinks during training.
#
# With σ = 0 the units spread over the data, but the lattice is a tangle. With a neighbourhood,
# units that touch on the lattice end up close together. The topographic error measures this: it is
# the share of inputs whose two nearest units do not touch.

# %%
points = rng.random((1000, 2))
radii = {"Winner alone": 0, "With neighbours": (4, 0.6)}  # σ, or its first and last value
maps, tangle = {}, {}
for name, sigma in radii.items():
    maps[name] = layers.SOM((8, 8), sigma=sigma, initializer="sample", method="online").fit(points)
    tangle[name] = maps[name].topographic_error(points)
    print(f"{name}: topographic error {tangle[name]:.0%}")

figure, axes = plt.subplots(1, 2, layout="constrained")
for ax, name in zip(axes, maps, strict=True):
    maps[name].plot_lattice(points, ax=ax).set_title(name)
mg.plots.for_slide(axes[0]).figure.savefig("17-lattice.png")

# %% [markdown]
# Here is a map unfolding from a random start.

# %%
film = layers.SOM((8, 8), initializer="random", method="online").film(points)
film.save("17-unfolding.html")
film

# %% [markdown]
# The same rule lays out handwritten digits, which have 64 dimensions, on a plane. The map never
# sees a label, yet each digit gets regions of its own. On the left is each unit's weight vector, as
# an image. On the right is the commonest label that it wins; dark cells are far from their
# neighbours, and mark the borders between clusters.

# %%
x, y = load_digits(return_X_y=True)
som = layers.SOM((12, 12)).fit(x)
labels = som.labels(x, y)
purity = np.mean(labels[*np.asarray(som.winner(x)).T] == y)
print(f"{purity:.0%} of the digits land on a unit that mostly wins their own kind.")

figure, (left, right) = plt.subplots(1, 2, layout="constrained")
tiles = [[np.pad(unit.reshape(8, 8), 1) for unit in row] for row in som.get_weights()[0]]
left.imshow(np.block(tiles), cmap="Greys")
left.set(title="The units' weights", xticks=[], yticks=[])
som.plot_u_matrix(labels, ax=right)
mg.plots.for_slide(left).figure.savefig("17-digits.png")

# %% [markdown]
# ## Competition with labels
#
# In learning vector quantisation (LVQ), each unit has a class. The winner moves towards the input
# if its class is right, and away if it is wrong.

# %%
lvq = models.LVQ().fit(x[::2], y[::2])
lvq_accuracy = lvq.score(x[1::2], y[1::2])
print(f"LVQ with {len(lvq.prototypes_)} units reads {lvq_accuracy:.0%} of unseen digits.")

# %% [markdown]
# Counterpropagation lets the winner recall a stored answer, so it is a look-up table that learns.
# It can do XOR, which no single perceptron can.
#
# ## A new unit when none fits
#
# In adaptive resonance (ART), the winner learns only if it covers enough of the input. Otherwise a
# new unit takes the input. The share that it must cover is the vigilance.

# %%
bits = [[0, 0], [0, 1], [1, 0], [1, 1]]
table = models.Counterpropagation(units=4).fit(bits, [0, 1, 1, 0]).predict(bits)
print("XOR by counterpropagation:", table)

shapes = [[1, 1, 1, 0, 0, 0], [1, 1, 0, 1, 0, 0], [0, 0, 0, 1, 1, 1], [0, 0, 1, 0, 1, 1]]
clusters = {level: models.ART1(vigilance=level).fit_predict(shapes) for level in (0.5, 0.9)}
for level, found in clusters.items():
    print(f"vigilance {level}: clusters {found}")

# %% [markdown]
# ## Exercises
#
# **Try it.** Fit `layers.SOM(60)`, a line of units, to the square of points, and plot its lattice.
# How does a line cover a plane?
#
# **By hand.** Find the winner of four units, and move it and its neighbours.

# %%
exercise = mg.exercise("som", seed=1)
exercise.save("17-exercise.html")
exercise
