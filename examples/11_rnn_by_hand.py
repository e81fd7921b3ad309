# %% [markdown]
# # 11. An RNN by hand, and backpropagation through time
#
# A recurrent network applies the same weights at every step, and carries a state h between steps:
#
# hₜ = tanh(xₜ W + hₜ₋₁ U), and pₜ = softmax(hₜ V)
#
# ## Forward through time
#
# This one reads "hell" and should predict each next letter, "ello". The first "l" is followed by
# "l" and the second by "o", so the input alone is not enough. The state must tell them apart.

# %%
import numpy as np

import minigrad as mg

rng = np.random.default_rng(0)

letters = "helo"
x = np.eye(4)[[letters.index(letter) for letter in "hell"]]  # a one-hot row for each step
y = np.eye(4)[[letters.index(letter) for letter in "ello"]]

W = mg.Variable(rng.normal(0, 0.4, (4, 8)), name="W")
U = mg.Variable(rng.normal(0, 0.4, (8, 8)), name="U")
V = mg.Variable(rng.normal(0, 0.4, (8, 4)), name="V")


def run():
    """The cross-entropy summed over the steps, with each step's state and prediction."""
    h, loss, states, predictions = np.zeros(8), 0, [], []
    for t in range(4):
        with mg.scope("rnn", t=t):  # this only tells the pictures which step an op belongs to
            h = mg.tanh(x[t] @ W + h @ U).named("h")
        p = mg.softmax(h @ V)
        loss = loss - mg.log(p @ y[t])
        states.append(h.numpy())
        predictions.append(p.numpy())
    return loss, np.array(states), np.array(predictions)


loss, h, p = run()
loss.backward()

# %% [markdown]
# ## Going back through time
#
# Unrolled, the loop is a network of four layers that share their weights. Backpropagation through
# time (BPTT) is ordinary backpropagation on that network. Two things follow from its shape.
#
# - The state hₜ feeds this step's loss and the next step, so its gradient is the sum of two parts.
# - W and U are used at every step, so their gradients are sums over the steps.

# %%
dW, dU, dV = np.zeros(W.shape), np.zeros(U.shape), np.zeros(V.shape)
from_next_step = np.zeros(8)
for t in reversed(range(4)):
    d_scores = p[t] - y[t]  # through the cross-entropy and the softmax
    from_loss = V.numpy() @ d_scores
    dh = from_loss + from_next_step
    sizes = np.linalg.norm([from_loss, from_next_step], axis=1)
    print(f"h{t + 1} gets norm {sizes[0]:.2f} from its loss and {sizes[1]:.2f} from the next step")
    dz = dh * (1 - h[t] ** 2)  # through tanh
    dV += np.outer(h[t], d_scores)
    dW += np.outer(x[t], dz)
    dU += np.outer(h[t - 1], dz) if t else 0  # the state starts at 0
    from_next_step = U.numpy() @ dz

difference = max(np.abs(np.array(w.grad) - ours).max() for w, ours in [(W, dW), (U, dU), (V, dV)])
print(f"The largest difference from the engine's gradients is {difference:.0e}.")

# %% [markdown]
# Step through both passes with the arrow keys, and click a step to open it. The gradients have the
# norms printed above. The purple band has each step's part of the gradient of U. Outside a
# notebook, open `11-bptt.html` in a browser.

# %%
picture = mg.draw_bptt(loss, labels="hell", slide=True)
picture.save("11-bptt.png")
picture.save("11-bptt.html")
picture.stepper()

# %% [markdown]
# ## Training
#
# `minimize` runs that backward pass and updates the weights.

# %%
optimizer = mg.optimizers.SGD(0.1)
for step in range(101):
    loss, _, p = run()
    prediction = "".join(letters[i] for i in p.argmax(1))
    if step % 20 == 0:
        print(f"after {step:3} updates: loss {loss.item():.3f}, hell -> {prediction}")
    optimizer.minimize(loss, [W, U, V])

# %% [markdown]
# ## Exercises
#
# **Try it.** Remove `h @ U`, and train W and V alone. Why can the loss not go below 2 ln 2?
#
# **By hand.** Take one recurrent neuron through three steps, and back.

# %%
exercise = mg.exercise("bptt", seed=1)
exercise.save("11-exercise.html")
exercise
