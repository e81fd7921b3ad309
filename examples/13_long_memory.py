# %% [markdown]
# # 13. Gates give a long memory
#
# In the adding task, each of 50 steps has a number between 0 and 1. Two steps are marked, one in
# each half, and the answer is the sum of their numbers. A network must hold the first of them for
# at least 25 steps, and ignore all the unmarked ones.
#
# Always answering 1 gives a mean squared error of 1/6 ≈ 0.167. Remembering only the second number
# gives 1/12 ≈ 0.083.

# %%
import matplotlib.pyplot as plt
import numpy as np

import minigrad as mg
from minigrad import layers

mg.utils.set_random_seed(0)

steps = 50
x, y = mg.datasets.adding_task(3200, steps)
x_test, y_test = mg.datasets.adding_task(320, steps)
numbers, marks = x_test[0].T
print(f"marked numbers {numbers[marks == 1].round(2)}, answer {y_test[0, 0]:.2f}")

# %% [markdown]
# ## Inside a gated cell
#
# A SimpleRNN rewrites its whole state at every step. A gated cell can choose to keep it:
#
# - GRU: hₜ = z · hₜ₋₁ + (1 − z) · candidate
# - LSTM: cₜ = f · cₜ₋₁ + i · candidate
#
# The gates z, f and i lie between 0 and 1, and are computed from the input and the state. While z
# or f is near 1, the state goes forward unchanged, and its gradient comes back unchanged too.
#
# Here is one step of an LSTM with one unit. Its state c runs along the top.

# %%
short = np.array([[[1.5], [-2.0], [1.0]]])
picture = mg.draw_step(((layers.LSTM(1)(short) - 1) ** 2).sum(), t=1, title="Inside an LSTM")
picture.save("13-lstm.png")
picture.stepper()

# %% [markdown]
# Many courses write the state as a⟨t⟩ or c⟨t⟩ and the gates as Γ. Their update gate Γu weighs the
# new value, so it is 1 − z. The simplified GRU leaves out the reset gate Γr.

# %%
gru = layers.GRU(1, reset_after=False)
picture = mg.draw_step(((gru(short) - 1) ** 2).sum(), t=1, notation="course", title="Inside a GRU")
picture.save("13-gru.png")
picture

# %% [markdown]
# ## A race
#
# A SimpleRNN, a GRU and an LSTM get the same data, the same number of units and the same training.
# After the first epoch and after the last, we note the gradient at every step, for a few test rows.

# %%
mg.utils.set_random_seed(0)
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
ax = mg.plots.training_curves(histories, log=True)
ax.set_title("Only the gated cells beat guessing, the dotted line")
ax.axhline(1 / 6, color="grey", linestyle=":")
mg.plots.for_slide(ax).figure.savefig("13-learning.png")

figure, panels = plt.subplots(1, 2, layout="constrained")
memories = {"SimpleRNN": "h", "GRU": "h", "LSTM": "c"}
for ax, when, flows in zip(panels, ["one epoch", "training"], [early, late], strict=True):
    for colour, (name, state) in zip(mg.plots.COLOURS, memories.items(), strict=False):
        norms = flows[name].norms(state)
        ax.semilogy(range(1, steps + 1), norms / norms[-1], color=colour, label=f"{name}, {state}")
        print(f"{name:9}  after {when}: gradient at first step / last = {norms[0] / norms[-1]:.1g}")
    ax.set(title=f"The gradient after {when}", xlabel="time step", ylim=(1e-12, 1e2))
    ax.set(ylabel="its norm, relative to the last step")
    ax.legend(frameon=False)
mg.plots.for_slide(panels[0]).figure.savefig("13-gradients.png")

# %% [markdown]
# ## What the gates learn
#
# Here is the GRU reading one sequence. Some of its units jump at a marked step and then hold their
# value. Their gate z drops at the marks, to let the number in, and stays near 1 elsewhere.

# %%
figure, axes = plt.subplots(3, sharex=True, layout="constrained")
colours = ["black" if mark else "lightgrey" for mark in marks]
axes[0].bar(range(1, steps + 1), numbers, color=colours)
axes[0].set(title="The input, with the marked numbers in black")
mg.plots.heat_map(losses["GRU"], "h", ax=axes[1])
mg.plots.heat_map(losses["GRU"], "update", ax=axes[2]).set_title("GRU: the gate z")
mg.plots.for_slide(axes[0]).figure.savefig("13-gates.png")

# %% [markdown]
# ## Exercises
#
# **Try it.** Shorten the sequences to 10 steps. Can the SimpleRNN learn the task now?
#
# **By hand.** Work out one step of an LSTM, and its gradients.

# %%
exercise = mg.exercise("lstm", seed=1)
exercise.save("13-exercise.html")
exercise

# %% [markdown]
# ## Playground
#
# Race the three cells, and watch the gradient at each step as they learn. This part needs llvmlite,
# which comes with `minigrad[fast]`.

# %%
racers = {}
for recurrent in (layers.SimpleRNN, layers.GRU, layers.LSTM):
    racer = mg.Sequential([mg.Input((steps, 2)), recurrent(16), layers.Dense(1)])
    racer.compile(mg.optimizers.Adam(0.01, global_clipnorm=1.0), "mse")
    racers[recurrent.__name__] = racer
page = mg.playground(racers, x[:1024], y[:1024], validation_data=(x_test, y_test))
page.save("13-playground.html")
page
