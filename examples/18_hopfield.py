# %% [markdown]
# # 18. A Hopfield network remembers
#
# Each unit is 1 or −1, and is joined to every other. Patterns p are stored at once by Hebb's rule:
# W = Σ p pᵀ, with zeros on the diagonal. Units that agree in the patterns get a positive weight.
#
# We store three letters of 7 × 7 pixels, with one unit for each pixel.

# %%
import matplotlib.pyplot as plt
import numpy as np

import minigrad as mg
from minigrad import models

mg.utils.set_random_seed(0)
rng = np.random.default_rng(0)

drawing = """
#######  #.....#  .######
...#...  .#...#.  ##.....
...#...  ..#.#..  #......
...#...  ...#...  #......
...#...  ..#.#..  #......
...#...  .#...#.  ##.....
...#...  #.....#  .######
"""
rows = drawing.split()
letters = np.array([[1 if pixel == "#" else -1 for pixel in "".join(rows[i::3])] for i in range(3)])
memory = models.Hopfield().fit(letters)

# %% [markdown]
# ## Recall goes downhill
#
# Start from a damaged pattern s. One unit at a time takes the sign of its input v = Σ wᵢⱼ sⱼ. The
# weights are symmetric, so a flip lowers the energy E = −½ sᵀ W s by 2|v|. The energy cannot fall
# for ever, and the network comes to rest in a minimum. Hebb's rule put minima at the patterns.

# %%
probes, recalled, energies = letters.copy(), [], []
for letter, probe in zip(letters, probes, strict=True):
    probe[rng.choice(49, 7, replace=False)] *= -1
    recalled.append(memory.predict(probe))
    energies.append([step["energy"] for step in memory.steps_])
    wrong = (recalled[-1] != letter).sum()
    print(f"7 wrong pixels -> {wrong}, energy {energies[-1][0]:.0f} -> {energies[-1][-1]:.0f}")

figure, axes = plt.subplots(2, 3, layout="constrained")
for ax, state in zip(axes.flat, [*probes, *recalled], strict=True):
    ax.imshow(state.reshape(7, 7), cmap="Greys")
    ax.set(xticks=[], yticks=[])
axes[0, 0].set_ylabel("damaged")
axes[1, 0].set_ylabel("recalled")
mg.plots.for_slide(axes[0, 0]).figure.savefig("18-recall.png")

# %% [markdown]
# The film shows each flip beside the energy.

# %%
film = memory.film(probes[0].reshape(7, 7))
film.save("18-settling.html")
film

# %% [markdown]
# There are minima that nobody stored, too. E(−s) = E(s), so the negative of a letter is as stable
# as the letter.

# %%
negative_is_stable = (memory.predict(-letters) == -letters).all()
print("The negatives stay as they are:", negative_is_stable)

# %% [markdown]
# ## Capacity
#
# All patterns share the same weights, and each is noise to the others. N units hold about 0.14 N
# random patterns. Beyond that, the network drifts away even from an undamaged one.

# %%
units, kept = 200, {}
for count in range(10, 61, 10):
    patterns = rng.choice([-1, 1], (count, units))
    settled = models.Hopfield().fit(patterns).predict(patterns)
    kept[count] = np.mean((settled == patterns).mean(1) >= 0.95)
    print(f"{count} patterns in {units} units: {kept[count]:.0%} of them are kept")

figure, ax = plt.subplots(layout="constrained")
ax.plot(list(kept), list(kept.values()), "o-")
ax.axvline(0.14 * units, color="grey", linestyle=":", label="0.14 N")
ax.set(title=f"The capacity of {units} units", xlabel="patterns stored")
ax.set(ylabel="share kept, with 95% of bits right")
ax.legend()
mg.plots.for_slide(ax).figure.savefig("18-capacity.png")

# %% [markdown]
# ## The Boltzmann machine
#
# With the stochastic neurons of lesson 3, the network can also go uphill, and so leave a poor
# minimum. It never rests, but visits each state with a probability proportional to exp(−E / T).
# These two units of 0 or 1 have the energy 0 when they agree, and 1 when they differ. The colder it
# is, the more often they agree.

# %%
agree = {}
for temperature in (0.25, 1, 4):
    machine = models.BoltzmannMachine(temperature=temperature)
    states = machine.set_weights([[0, 2], [2, 0]], biases=[-1, -1]).sample(2000)
    agree[temperature] = np.mean(states[:, 0] == states[:, 1])
    exact = 1 / (1 + np.exp(-1 / temperature))
    print(f"T = {temperature}: they agree in {agree[temperature]:.0%} of draws; theory {exact:.0%}")

# %% [markdown]
# ## Exercises
#
# **Try it.** Flip 40 of a letter's 49 pixels. Where does the network settle, and why?
#
# **By hand.** Store two patterns, and recall one.

# %%
exercise = mg.exercise("hopfield", seed=1)
exercise.save("18-exercise.html")
exercise
