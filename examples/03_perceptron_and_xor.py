# %% [markdown]
# # 3. The perceptron and XOR
#
# A perceptron answers y = sign(v), where v = w·x + b, so it divides the plane with one line. It
# learns from each row by w += rate · (d − y) · x and b += rate · (d − y), where d is the target.
# A right answer changes nothing.
#
# On AND, with true as 1 and false as −1, it makes three updates and then no more mistakes.

# %%
import warnings

import matplotlib.pyplot as plt
import numpy as np

import minigrad as mg
from minigrad import layers, models

mg.utils.set_random_seed(0)

x = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]])
d_and, d_xor = np.array([1, -1, -1, -1]), np.array([-1, 1, -1, 1])

on_and = models.Perceptron(learning_rate=0.1, sign_zero=-1)
on_and.fit(x, d_and, coef_init=0.1, intercept_init=0.1)
print(on_and.steps_)  # w and b are shown after each step

# %% [markdown]
# ## No line gives XOR
#
# The two true rows of XOR need w₁ − w₂ + b > 0 and −w₁ + w₂ + b > 0, which add up to b > 0. The
# two false rows need w₁ + w₂ + b ≤ 0 and −w₁ − w₂ + b ≤ 0, which add up to b ≤ 0. No weights do
# both, so the perceptron never stops making mistakes.

# %%
with warnings.catch_warnings(action="ignore"):  # it warns that it did not converge
    on_xor = models.Perceptron(learning_rate=0.1, max_epochs=100)
    on_xor.fit(x, d_xor, coef_init=[0.5, 0.25], intercept_init=0.1)
print(f"AND: converged {on_and.converged_}, accuracy {on_and.score(x, d_and):.0%}")
print(f"XOR: converged {on_xor.converged_}, accuracy {on_xor.score(x, d_xor):.0%}")

# %% [markdown]
# ## One hidden unit is enough
#
# With inputs of 0 and 1, XOR is "at least one, but not both". A hidden unit detects "both", and
# holds the output down with a weight of −2.

# %%
bits = (x + 1) // 2
both = bits @ [1, 1] > 1.5
wired = bits @ [1, 1] - 2 * both > 0.5
for row, answer in zip(bits, wired, strict=True):
    print(f"{row[0]} xor {row[1]} = {answer:d}")

# %% [markdown]
# The perceptron rule cannot find such weights, because a hidden unit has no target. If a smooth
# tanh replaces the threshold, the loss has a gradient at every weight, and gradient descent can.

# %%
network = mg.Sequential([mg.Input((2,)), layers.Dense(8, "tanh"), layers.Dense(1, "tanh")])
network.compile(mg.optimizers.SGD(0.2), "mse")
network.fit(x, d_xor, epochs=200, verbose=0)
outputs = network.predict(x, verbose=0).ravel()
print("targets:", d_xor, " outputs:", outputs.round(2))

figure, axes = plt.subplots(1, 3, figsize=(13, 3.8), layout="constrained")
mg.plots.decision_boundary(on_and, x, d_and, ax=axes[0]).set_title("A perceptron on AND")
mg.plots.decision_boundary(on_xor, x, d_xor, ax=axes[1]).set_title("A perceptron on XOR")
mg.plots.decision_boundary(network, x, d_xor, ax=axes[2]).set_title("A hidden layer on XOR")
figure.savefig("03-boundaries.png")

# %% [markdown]
# **Try it.** Take the "tanh" out of the hidden layer. Why does XOR fail again, however many hidden
# units there are?
