# %% [markdown]
# # 9. Gates give a long memory
#
# In the adding task, each of 50 steps has a number between 0 and 1. Two steps are marked, one in
# each half, and the answer is the sum of their numbers. A network must hold the first of them for
# at least 25 steps, and ignore all the unmarked ones.
#
# Always answering 1 gives a mean squared error of 1/6 ≈ 0.167. Remembering only the second number
# gives 1/12 ≈ 0.083.

# %%
import matplotlib.pyplot as plt

import minigrad as mg
from minigrad import layers

mg.utils.set_random_seed(0)

steps = 50
x, y = mg.datasets.adding_task(3200, steps)
x_test, y_test = mg.datasets.adding_task(320, steps)
numbers, marks = x_test[0].T
print(f"marked numbers {numbers[marks == 1].round(2)}, answer {y_test[0, 0]:.2f}")

# %% [markdown]
# A SimpleRNN rewrites its whole state at every step. A gated cell can choose to keep it:
#
# - GRU: hₜ = z · hₜ₋₁ + (1 − z) · candidate
# - LSTM: cₜ = f · cₜ₋₁ + i · candidate
#
# The gates z, f and i lie between 0 and 1, and are computed from the input and the state. While z
# or f is near 1, the state goes forward unchanged, and its gradient comes back unchanged too.
#
# All three get the same data, the same number of units and the same training.

# %%
trained, histories, errors = {}, {}, {}
for recurrent in (layers.SimpleRNN, layers.GRU, layers.LSTM):
    name = recurrent.__name__
    model = trained[name] = mg.Sequential([recurrent(16, name=name), layers.Dense(1)])
    model.compile(mg.optimizers.Adam(0.01, global_clipnorm=1.0), "mse")
    histories[name] = model.fit(x, y, epochs=15, verbose=0)
    errors[name] = model.evaluate(x_test, y_test, verbose=0)
    print(f"{name:9}  test error {errors[name]:.4f}")

# %% [markdown]
# The GRU and the LSTM learn the task, and the SimpleRNN stays near the error of guessing. In the
# trained gated cells, the gradient keeps its order of magnitude all the way back to the first step.
# In the SimpleRNN it dwindles on the way, often a thousandfold or more.

# %%
figure, (left, right) = plt.subplots(1, 2, figsize=(12, 4), layout="constrained")
mg.plots.training_curves(histories, log=True, ax=left).set_title("Training error")
left.axhline(1 / 6, color="grey", linestyle=":")
losses = {name: model.compute_loss(x_test[:32], y_test[:32]) for name, model in trained.items()}
for name, memory in [("SimpleRNN", "h"), ("GRU", "h"), ("LSTM", "c")]:
    mg.plots.gradient_by_step({f"{name}, {memory}": losses[name]}, state=memory, ax=right)
right.set(title="The gradient at each step, after training", ylabel="norm of the gradient")
figure.savefig("09-learning.png")

# %% [markdown]
# Here is the GRU reading one sequence. Some of its units jump at a marked step and then hold their
# value. Their gate z drops at the marks, to let the number in, and stays near 1 elsewhere.

# %%
figure, axes = plt.subplots(3, figsize=(10, 7), sharex=True, layout="constrained")
colours = ["black" if mark else "lightgrey" for mark in marks]
axes[0].bar(range(1, steps + 1), numbers, color=colours)
axes[0].set(title="The input, with the marked numbers in black")
mg.plots.heat_map(losses["GRU"], "h", ax=axes[1])
mg.plots.heat_map(losses["GRU"], "update", ax=axes[2]).set_title("GRU: the gate z")
figure.savefig("09-gates.png")

# %% [markdown]
# **Try it.** Shorten the sequences to 10 steps. Can the SimpleRNN learn the task now?
