# %% [markdown]
# # 3. Neurons and logic
#
# A neuron weighs its inputs, adds them up and takes off a threshold: v = w·x − θ. Its output is a
# function of v. The simplest is the step, which gives 1 if v ≥ 0 and otherwise 0.
#
# ## A threshold unit
#
# With the weights 0.5 and −0.4 and the threshold 0.3, this one computes "x₁ and not x₂". The
# picture writes the threshold as a bias, b = −θ.

# %%
import matplotlib.pyplot as plt
import numpy as np

import minigrad as mg
from minigrad import models

mg.utils.set_random_seed(0)

bits = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
neuron = models.Neuron([0.5, -0.4], threshold=0.3)
for row, answer in zip(bits, neuron.predict(bits), strict=True):
    print(f"x = {row}, v = {row @ [0.5, -0.4] - 0.3:4.1f}, y = {answer}")

picture = mg.draw(neuron, [1, 0])
picture.save("03-neuron.png")
picture

# %% [markdown]
# ## Activation functions
#
# The step's slope is 0 wherever it has one, so no gradient passes through it. Networks that learn
# by gradient descent use the other functions. Their slopes are dashed.

# %%
figure, axes = plt.subplots(2, 2, layout="constrained")
for ax, name in zip(axes.flat, ["step", "sigmoid", "tanh", "relu"], strict=True):
    mg.plots.activation_functions(name, ax=ax)
mg.plots.for_slide(ax).figure.savefig("03-activations.png")

# %% [markdown]
# ## A stochastic neuron
#
# This neuron fires with probability 1 / (1 + exp(−v / T)). At a low temperature T it is nearly a
# step, and at a high one it nearly tosses a coin. Here v = 1.

# %%
fired = {}
for temperature in (0.1, 1, 10):
    noisy = models.StochasticNeuron([1.0], temperature=temperature)
    fired[temperature] = noisy.predict(np.ones((2000, 1))).mean()
    print(f"T = {temperature}: it fires in {fired[temperature]:.0%} of 2,000 trials")

# %% [markdown]
# ## Any logic function in two layers
#
# A McCulloch-Pitts cell has no weights. It fires if enough of its excitatory inputs are on, and
# none of its inhibitory ones. Give each true row of a truth table a cell that fires on that row
# alone, and join those cells with an OR. Here is XOR.

# %%
xor = models.McCullochPitts().fit(bits, [0, 1, 1, 0])
print(xor.steps_)
picture = mg.draw(xor, [1, 0])
picture.save("03-xor.png")
picture.stepper()

# %% [markdown]
# ## Loops give a memory
#
# Cells that feed each other can be any finite automaton. This one knows whether it has read an
# even or an odd number of ones. It has a cell for each move, and one of them fires at each tick.

# %%
moves = {("even", "0"): "even", ("even", "1"): "odd", ("odd", "0"): "odd", ("odd", "1"): "even"}
parity = models.RecurrentMcCullochPitts.from_automaton(moves, "even")
for word in ("1101", "1001"):
    [(before, symbol, after)] = parity.read(word)
    print(f"{word}: the last cell to fire goes from {before} to {after}, on a {symbol}")

# %% [markdown]
# ## Exercises
#
# **Try it.** Choose weights and a threshold for AND, and then for NAND. Check them with
# `models.Neuron`.
#
# **By hand.** Find the probability that a stochastic neuron fires, and how it depends on each
# number.

# %%
exercise = mg.exercise("sigmoid((w*x - t) / T)", seed=3, values={"T": 2})
exercise.save("03-exercise.html")
exercise
