# %% [markdown]
# # 4. The perceptron and XOR
#
# A perceptron answers y = sign(v), where v = w·x + b, so it divides the plane with one line. It
# learns from each row by w += rate · (d − y) · x and b += rate · (d − y), where d is the target.
# A right answer changes nothing.
#
# ## Learning AND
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

film = on_and.film(x, d_and, coef_init=0.1, intercept_init=0.1)  # the same training, filmed
film.save("04-moving-line.html")
film

# %% [markdown]
# ## Three more rules for one layer
#
# Hebb's rule, w += rate · d · x, learns from every row, right or wrong. ADALINE descends the
# squared error of the sum itself: w += rate · (d − v) · x. The continuous perceptron does so after
# a sigmoid. Each finds a line for AND.

# %%
rules = [models.Hebb(), models.Adaline(), models.ContinuousPerceptron()]
for rule in rules:
    rule.fit(x, d_and)
    w, b, score = rule.coef_[0].round(2), rule.intercept_[0], rule.score(x, d_and)
    print(f"{type(rule).__name__}: w = {w}, b = {b:.2f}, {score:.0%} right")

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

figure, axes = plt.subplots(1, 2, layout="constrained")
mg.plots.decision_boundary(on_xor, x, d_xor, ax=axes[0]).set_title("A perceptron fails on XOR")
mg.plots.decision_boundary(network, x, d_xor, ax=axes[1]).set_title("A hidden layer learns it")
mg.plots.for_slide(axes[0]).figure.savefig("04-boundaries.png")

# %% [markdown]
# ## Exercises
#
# **Try it.** Take the "tanh" out of the hidden layer. Why does XOR fail again, however many hidden
# units there are?
#
# **By hand.** Make one pass of the perceptron rule.

# %%
exercise = mg.exercise("perceptron", seed=1)
exercise.save("04-exercise.html")
exercise

# %% [markdown]
# ## Playground
#
# Press Play, and watch four hidden units bend the boundary around XOR. This part needs llvmlite,
# which comes with `minigrad[fast]`.

# %%
points = np.random.default_rng(0).uniform(-1, 1, (256, 2))
live = mg.Sequential([mg.Input((2,)), layers.Dense(4, "tanh"), layers.Dense(1, "sigmoid")])
live.compile(mg.optimizers.Adam(0.03), "binary_crossentropy")
page = mg.playground({"XOR": live}, points, (points.prod(1) < 0) * 1.0, steps_per_second=30)
page.save("04-playground.html")
page
