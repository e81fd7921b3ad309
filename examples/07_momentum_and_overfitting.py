# %% [markdown]
# # 7. Momentum, overfitting and early stopping
#
# Training can go wrong in two ways. The loss may fall too slowly. Or it may fall on the training
# rows while it rises on new ones.
#
# ## Momentum
#
# The loss ½(w₁² + 50 w₂²) is a narrow valley. Its steep walls limit the learning rate, since any
# rate above 2/50 diverges. At such a small rate, plain descent crawls along the floor.
#
# Momentum keeps a velocity: v = momentum · v − rate · gradient, and then w += v. Gradients that
# agree from step to step build up, and those that alternate cancel.

# %%
import matplotlib.pyplot as plt
import numpy as np

import minigrad as mg
from minigrad import layers

mg.utils.set_random_seed(0)
rng = np.random.default_rng(0)


def valley(w):
    return 0.5 * (w[0] ** 2 + 50 * w[1] ** 2)


def descend(momentum, steps=30):
    w = mg.Variable([-10.0, 1.0])
    optimizer = mg.optimizers.SGD(0.035, momentum=momentum)
    path = [w.numpy()]
    for _ in range(steps):
        optimizer.minimize(valley(w), [w])
        path.append(w.numpy())
    return np.array(path)


paths = {momentum: descend(momentum) for momentum in (0.0, 0.7)}

grid = np.meshgrid(np.linspace(-11, 2, 200), np.linspace(-1.5, 1.5, 200))
figure, axes = plt.subplots(2, sharex=True, layout="constrained")
for ax, (momentum, path) in zip(axes, paths.items(), strict=True):
    title = f"momentum {momentum}: the loss is {valley(path[-1]):.2g} after 30 steps"
    print(title)
    ax.contour(*grid, valley(grid), np.arange(1, 15) ** 2 / 2, colors="lightgrey")
    ax.plot(*path.T, "o-", markersize=3)
    ax.plot(0, 0, "k*", markersize=12)
    ax.set(title=title, xlabel="w₁", ylabel="w₂")
mg.plots.for_slide(ax).figure.savefig("07-momentum.png")

# %% [markdown]
# ## Overfitting
#
# The true rule below is a straight line, but a fifth of the labels are flipped at random. A large
# network finds the line first. Then it goes on to memorise the flipped labels of its 80 training
# rows. Validation rows, which it never trains on, show when that begins.


# %%
def noisy_points(count):
    x = rng.normal(size=(count, 2))
    return x, ((x[:, 0] + x[:, 1] > 0) ^ (rng.random(count) < 0.2)).astype(int)


training, validation, test = noisy_points(80), noisy_points(200), noisy_points(2000)


def train(callbacks):
    mg.utils.set_random_seed(0)  # both runs start alike
    hidden = [layers.Dense(64, "relu") for _ in range(3)]
    model = mg.Sequential([*hidden, layers.Dense(1, "sigmoid")])
    model.compile(mg.optimizers.Adam(0.002), "binary_crossentropy", metrics=["accuracy"])
    model.fit(*training, epochs=1000, validation_data=validation, callbacks=callbacks, verbose=0)
    return model


overfitted = train([])

# %% [markdown]
# ## Early stopping
#
# Stop when the validation loss has not improved for 20 epochs, and go back to the best weights.
# The validation rows have now helped to choose the model, so a third set gives the fair score.
# With a fifth of the labels flipped, no model can expect more than 80% on it.

# %%
stopped = train([mg.callbacks.EarlyStopping(patience=20, restore_best_weights=True)])
best_epoch = np.argmin(stopped.history.history["val_loss"]) + 1

ax = mg.plots.training_curves(overfitted.history)
ax.set_title(f"After epoch {best_epoch}, the network is memorising")
ax.axvline(best_epoch, color="grey", linestyle=":")
mg.plots.for_slide(ax).figure.savefig("07-curves.png")

runs = {"After 1,000 epochs": overfitted, f"Kept from epoch {best_epoch}": stopped}
for name, model in runs.items():
    seen, unseen = (model.evaluate(*rows, verbose=0)[1] for rows in (training, test))
    print(f"{name}: {seen:.0%} right in training, {unseen:.0%} in the test")

figure, maps = plt.subplots(1, 2, layout="constrained")
for ax, (name, model) in zip(maps, runs.items(), strict=True):
    mg.plots.decision_boundary(model, *training, ax=ax).set_title(name)
mg.plots.for_slide(maps[0]).figure.savefig("07-overfitting.png")

# %% [markdown]
# ## Exercises
#
# **Try it.** Train on 1,000 rows. What happens to the gap between the two curves?
#
# **By hand.** Take one step down a valley. Which weight overshoots its best value, 0?

# %%
exercise = mg.exercise("0.5*a^2 + 8*b^2", seed=7, learning_rate=0.1)
exercise.save("07-exercise.html")
exercise
