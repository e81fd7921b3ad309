# %% [markdown]
# # 13. A Hopfield network remembers
#
# Each unit is 1 or −1, and is joined to every other. Patterns p are stored at once by Hebb's rule:
# W = Σ p pᵀ, with zeros on the diagonal. Units that agree in the patterns get a positive weight.
#
# We store three letters of 7 × 7 pixels, with one unit for each pixel.

# %%
import matplotlib.pyplot as plt
import numpy as np

from minigrad import models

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
figure, axes = plt.subplots(3, 4, figsize=(9, 6), width_ratios=[1, 1, 1, 2], layout="constrained")
recalled, energies = [], []
for letter, (*panels, curve) in zip(letters, axes, strict=True):
    damaged = letter.copy()
    damaged[rng.choice(49, 7, replace=False)] *= -1
    recalled.append(memory.predict(damaged))
    energies.append([step["energy"] for step in memory.steps_])
    wrong = (recalled[-1] != letter).sum()
    print(f"7 wrong pixels -> {wrong}, energy {energies[-1][0]:.0f} -> {energies[-1][-1]:.0f}")

    states = {"stored": letter, "damaged": damaged, "recalled": recalled[-1]}
    for ax, (title, state) in zip(panels, states.items(), strict=True):
        ax.imshow(state.reshape(7, 7), cmap="Greys")
        ax.set(title=title, xticks=[], yticks=[])
    curve.plot(energies[-1], "o-")
    curve.set(xlabel="flips", ylabel="energy")
figure.savefig("13-recall.png")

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

figure, ax = plt.subplots(figsize=(6.4, 4), layout="constrained")
ax.plot(list(kept), list(kept.values()), "o-")
ax.axvline(0.14 * units, color="grey", linestyle=":", label="0.14 N")
ax.set(title=f"The capacity of {units} units", xlabel="patterns stored")
ax.set(ylabel="share kept, with 95% of bits right")
ax.legend()
figure.savefig("13-capacity.png")

# %% [markdown]
# **Try it.** Flip 40 of a letter's 49 pixels. Where does the network settle, and why?
