# %% [markdown]
# # 8. Debugging a network
#
# A faulty network seldom raises an error. It runs, and does not learn. So first work out what
# guessing would score, and then measure each layer. `mg.diagnose` does both, and changes nothing.
#
# The task is to tell three spirals apart, where a guess is right one time in three. Our first
# network has three faults, which we mend one at a time.

# %%
import minigrad as mg
from minigrad import layers

mg.utils.set_random_seed(0)
x, y = mg.datasets.spirals(320)
histories, accuracy, found = {}, {}, {}


def attempt(name, x, activation, rate):
    """Diagnose a new network, and then train it to see whether the diagnosis matters."""
    mg.utils.set_random_seed(0)
    hidden = [layers.Dense(24, activation, name=f"hidden_{i}") for i in range(1, 7)]
    model = mg.Sequential([mg.Input((2,)), *hidden, layers.Dense(3, "softmax", name="output")])
    model.compile(mg.optimizers.SGD(rate), "sparse_categorical_crossentropy", metrics=["accuracy"])
    report = mg.diagnose(model, x, y)
    found[name] = [finding.kind for finding in report.findings]
    histories[name] = model.fit(x, y, epochs=150, verbose=0)
    accuracy[name] = histories[name].history["accuracy"][-1]
    print(f"{name}: {accuracy[name]:.0%} right after training. Found: {found[name]}")
    return report


# %% [markdown]
# ## Look at the inputs
#
# The positions came in millimetres. Weights start at sizes that suit inputs near 1, so the first
# layer's sums are huge, and its sigmoids sit on their flat ends. Causes are listed before their
# effects, so mend the first finding and look again.

# %%
report = attempt("as given", 1000 * x, "sigmoid", 0.00001)
print(report)

# %% [markdown]
# ## Follow the gradient back
#
# The inputs are now scaled, and the network still does not learn. A sigmoid's slope is at most ¼,
# so each layer passes back only a fraction of the gradient. Little reaches the first one.

# %%
picture = attempt("scaled", x, "sigmoid", 0.00001).draw()
picture.save("08-vanishing.png")
picture

# %% [markdown]
# ## Compare the update with the weights
#
# The slope of tanh is 1 at 0, so the gradient now reaches every layer. But a step should change
# the weights by about a thousandth of their size, and ours changes them by far less.

# %%
picture = attempt("tanh", x, "tanh", 0.00001).draw()
picture.save("08-slow.png")
picture

# %% [markdown]
# ## All three mended
#
# With a higher rate there is no finding, and the network learns. The first two remedies did not
# seem to help, though both were needed. That is why we measure, and do not only watch the loss.

# %%
picture = attempt("higher rate", x, "tanh", 0.05).draw()
picture.save("08-healthy.png")
picture

# %%
ax = mg.plots.training_curves(histories, "accuracy")
ax.set(title="It learns only when the last fault is mended", ylim=(0, 1.05))
mg.plots.for_slide(ax).figure.savefig("08-curves.png")

# %% [markdown]
# ## Exercises
#
# **Try it.** Use ReLU with a rate of 10. Guess the finding before you run it.
#
# **By hand.** Send a gradient back through two sigmoids. How much smaller is it at u than at w?

# %%
exercise = mg.exercise("sigmoid(w * sigmoid(u * x))", seed=8)
exercise.save("08-exercise.html")
exercise
