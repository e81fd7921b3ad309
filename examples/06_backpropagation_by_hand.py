# %% [markdown]
# # 6. Backpropagation by hand, beside the engine
#
# A network has two inputs, two hidden neurons and one output. Every neuron applies the sigmoid
# σ(z) = 1 / (1 + exp(−z)), whose slope is σ(1 − σ). The loss is L = ½(t − y)² for a target t.
#
# ## The forward pass
#
# First we work in NumPy alone.

# %%
import numpy as np

import minigrad as mg
from minigrad import layers

x, t = np.array([0.6, 0.9]), 1.0
W1, b1 = np.array([[0.5, -0.3], [0.8, 0.2]]), np.array([0.1, -0.1])  # a row for each input
W2, b2 = np.array([[0.7], [-0.6]]), np.array([0.05])


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


h = sigmoid(x @ W1 + b1)
y = sigmoid(h @ W2 + b2)
print(f"h = {h.round(4)}, y = {y[0]:.4f}, L = {0.5 * (t - y[0]) ** 2:.4f}")

# %% [markdown]
# ## The error signals
#
# A neuron's error signal is δ = −∂L/∂z, where z is its weighted sum.
#
# - At the output, δ is the error times the slope: (t − y) · y(1 − y).
# - A hidden neuron has no target. It gathers the δ of each neuron that it feeds, through the
#   weight between them, and multiplies the sum by its own slope.
#
# The gradient of a weight is then −(its input) · (the δ of its neuron). A bias has the input 1.

# %%
delta2 = (t - y) * y * (1 - y)
delta1 = (W2 @ delta2) * h * (1 - h)
by_hand = [-np.outer(x, delta1), -delta1, -np.outer(h, delta2), -delta2]
print(f"delta at the output = {delta2.round(4)}, in the hidden layer = {delta1.round(4)}")

# %% [markdown]
# ## The same network in minigrad
#
# Only the forward pass is written down. The engine knows nothing of layers or of δ: it applies the
# chain rule to each op, and arrives at the same numbers.

# %%
hidden = layers.Dense(2, "sigmoid", name="hidden")
output = layers.Dense(1, "sigmoid", name="output")
model = mg.Sequential([mg.Input((2,)), hidden, output])
model.set_weights([W1, b1, W2, b2])

loss = 0.5 * ((t - model(x[None])) ** 2).sum()  # [None] makes a batch of one row
loss.backward()
by_engine = [np.array(weight.grad) for weight in model.weights]

for name, ours, engine in zip(["W1", "b1", "W2", "b2"], by_hand, by_engine, strict=True):
    print(f"dL/d{name}  by hand {ours.ravel().round(4)}")
    print(f"        engine  {engine.ravel().round(4)}")

# %% [markdown]
# The stepper works out every number: each neuron's sum, output and δ, and each weight's gradient
# and its value after one update at rate 0.1.

# %%
picture = mg.draw(model, x, t, learning_rate=0.1, slide=True)
picture.save("06-neurons.png")
picture.save("06-neurons.html")
picture.stepper()

# %% [markdown]
# Making that update, w −= 0.1 · ∂L/∂w, moves the output a little towards the target.

# %%
for weight in model.weights:
    weight.assign(weight - 0.1 * weight.grad)
y_after = model(x[None]).item()
print(f"y went from {y[0]:.4f} to {y_after:.4f}")

# %% [markdown]
# ## Exercises
#
# **Try it.** Set every weight and bias to 0.5. Compare the two hidden neurons after the update. Why
# do networks start from random weights?
#
# **By hand.** Do the same for other numbers.

# %%
exercise = mg.exercise("backpropagation", seed=1)
exercise.save("06-exercise.html")
exercise
