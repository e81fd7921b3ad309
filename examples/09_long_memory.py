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
# All three get the same data, the same number of units and the same training. After the first
# epoch and after the last, we note the gradient at every step, for a few test rows.

# %%
histories, errors, losses, early, late = {}, {}, {}, {}, {}
for recurrent in (layers.SimpleRNN, layers.GRU, layers.LSTM):
    name = recurrent.__name__
    model = mg.Sequential([recurrent(16, name=name), layers.Dense(1)])
    model.compile(mg.optimizers.Adam(0.01, global_clipnorm=1.0), "mse")
    first = model.fit(x, y, epochs=1, verbose=0).history["loss"]
    early[name] = mg.time_gradients(model.compute_loss(x_test[:32], y_test[:32]))[name]
    rest = model.fit(x, y, epochs=14, verbose=0).history["loss"]
    losses[name] = model.compute_loss(x_test[:32], y_test[:32])
    late[name] = mg.time_gradients(losses[name])[name]
    histories[name] = {"loss": first + rest}
    errors[name] = model.evaluate(x_test, y_test, verbose=0)
    print(f"{name:9}  test error {errors[name]:.4f}")

# %% [markdown]
# The GRU and the LSTM learn the task, and the SimpleRNN stays near the error of guessing.
#
# After one epoch, the SimpleRNN's gradient dwindles a thousandfold or more on its way back to the
# first step, so the first marked number teaches it almost nothing. The gated cells' gradients
# dwindle too, at first. But these cells learn to hold z or f near 1. After training, their
# gradient keeps its order of magnitude all the way back. The SimpleRNN has no gate to hold: its
# curve swings from epoch to epoch, and at the end it may be steep or flat.

# %%
figure, (curves, *panels) = plt.subplots(1, 3, figsize=(14, 4), layout="constrained")
mg.plots.training_curves(histories, log=True, ax=curves).set_title("Training error")
curves.axhline(1 / 6, color="grey", linestyle=":")
memories = {"SimpleRNN": "h", "GRU": "h", "LSTM": "c"}
for ax, when, flows in zip(panels, ["one epoch", "training"], [early, late], strict=True):
    for colour, (name, state) in zip(mg.plots.COLOURS, memories.items(), strict=False):
        norms = flows[name].norms(state)
        ax.semilogy(range(1, steps + 1), norms / norms[-1], color=colour, label=f"{name}, {state}")
        print(f"{name:9}  after {when}: gradient at first step / last = {norms[0] / norms[-1]:.1g}")
    ax.set(title=f"The gradient after {when}", xlabel="time step", ylim=(1e-12, 1e2))
    ax.set(ylabel="its norm, relative to the last step")
    ax.legend(frameon=False)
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
