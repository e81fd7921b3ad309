# %% [markdown]
# # 12. Vanishing and exploding gradients
#
# Each step back through an RNN multiplies the gradient by the recurrent matrix U and by the slope
# of tanh. Over many steps, it therefore tends to shrink or to grow exponentially.
#
# ## The gain decides
#
# Here U is an orthogonal matrix times a gain, so it scales the length of any vector by exactly
# that gain. In place of a real loss we take the mean of the last state, so all of the gradient
# starts at the last step.

# %%
import numpy as np

import minigrad as mg
from minigrad import layers

rng = np.random.default_rng(0)
x = rng.normal(0, 0.1, (8, 50, 4))  # 8 sequences of 50 steps


def rnn(gain, **options):
    mg.utils.set_random_seed(0)  # the same weights each time, apart from the gain
    matrix = mg.initializers.Orthogonal(gain)
    return layers.SimpleRNN(32, recurrent_initializer=matrix, name="rnn", **options)


losses = {f"gain {gain}": rnn(gain)(x).mean() for gain in (0.5, 1.1, 3.0)}
ratios = {}
for name, loss in losses.items():
    norms = mg.time_gradients(loss)["rnn"].norms()
    ratios[name] = norms[0] / norms[-1]
    print(f"{name}: the gradient at step 1 is {ratios[name]:.2g} times that at step 50")

ax = mg.plots.gradient_by_step(losses)
ax.set_title("The gradient starts at step 50 and travels left")
mg.plots.for_slide(ax).figure.savefig("12-gradients.png")

# %% [markdown]
# Note the axis: each line of the grid is a factor of a thousand or more.
#
# With a small gain the gradient **vanishes**, and the early inputs teach the network nothing.
# With a large gain it **explodes**. The slope of tanh is below 1, so the balance lies at a gain
# a little above 1. Nothing keeps U there during training.
#
# ## Clipping tames an explosion
#
# One update with an exploded gradient throws the weights far away. Clipping scales the gradient
# down whenever its norm is above a limit. The direction stays the same, and a step of plain
# gradient descent is never longer than rate × limit.


# %%
def step_length(optimizer):
    layer = rnn(3.0)
    loss = layer(x).mean()
    before = layer.get_weights()
    optimizer.minimize(loss, layer.weights)
    changes = [new - old for new, old in zip(layer.get_weights(), before, strict=True)]
    return np.sqrt(sum((change**2).sum() for change in changes))


unclipped = step_length(mg.optimizers.SGD(0.1))
clipped = step_length(mg.optimizers.SGD(0.1, global_clipnorm=1.0))
print(f"One update moves the weights by {unclipped:.1f}, or by {clipped:.1f} with clipping.")

# %% [markdown]
# ## Truncation limits how far back the gradient goes
#
# With `truncate=10` the state still runs through all 50 steps, so the output is unchanged. But the
# gradient is stopped after steps 10, 20, 30 and 40. It has at most ten steps in which to explode.
# The price is that no error reaches an input from before the cut.

# %%
truncated = rnn(3.0, truncate=10)(x).mean()
reached = np.flatnonzero(mg.time_gradients(truncated)["rnn"].norms()) + 1
print(
    f"The loss is {truncated.item():.4f} with truncation, {losses['gain 3.0'].item():.4f} without."
)
print(f"With truncation, the gradient reaches steps {reached[0]} to {reached[-1]}.")

ax = mg.plots.gradient_by_step({"gain 3.0": losses["gain 3.0"], "truncated": truncated})
ax.set_title("Truncation stops the gradient after ten steps")
mg.plots.for_slide(ax).figure.savefig("12-truncated.png")

# %% [markdown]
# Neither clipping nor truncation helps a gradient that vanishes. That takes the gated cells of
# the next lesson.

# %% [markdown]
# ## Exercises
#
# **Try it.** Make the inputs ten times larger. Why does the gradient now vanish at gain 1.1 too?
#
# **By hand.** Send a gradient back through three steps with no input. By what factor does each step
# shrink it?

# %%
exercise = mg.exercise("tanh(u * tanh(u * tanh(u * h)))", values={"u": 0.5, "h": 1})
exercise.save("12-exercise.html")
exercise
