# %% [markdown]
# # 1. The chain rule
#
# A Tensor remembers the op that made it, so a calculation leaves a graph behind.
# Backpropagation is the chain rule, applied to that graph from the result to the inputs.
#
# ## One neuron
#
# Here is one neuron and its squared error: z = w·x + b, y = tanh(z), L = (y − 1)².

# %%
import math

import minigrad as mg

x = mg.Tensor(2.0, name="x")
w = mg.Tensor(0.5, requires_grad=True, name="w")
b = mg.Tensor(-0.4, requires_grad=True, name="b")


def neuron_loss(w, b):
    z = (w * x + b).named("z")
    y = mg.tanh(z).named("y")
    return ((y - 1) ** 2).named("L")


loss = neuron_loss(w, b)
loss.backward()
print(f"L = {loss.item():.4f}, dL/dw = {w.grad.item():.4f}, dL/db = {b.grad.item():.4f}")

# %% [markdown]
# Each op knows only its own derivative. It multiplies the gradient that reaches it by that
# derivative, and passes the product back:
#
# ∂L/∂w = ∂L/∂y · ∂y/∂z · ∂z/∂w = 2(y − 1) · (1 − y²) · x
#
# Nudging w and measuring the change in L gives the same number.

# %%
y = math.tanh(0.5 * 2 - 0.4)
by_hand = 2 * (y - 1) * (1 - y**2) * 2
by_nudging = (neuron_loss(w + 1e-6, b) - neuron_loss(w - 1e-6, b)).item() / 2e-6
print(f"by hand {by_hand:.4f}, by nudging {by_nudging:.4f}\n")
print(mg.explain(loss))

# %% [markdown]
# Step through the graph with the arrow keys. The values go forward to L, and then the gradients
# come back. Outside a notebook, open `01-neuron.html` in a browser.

# %%
picture = mg.draw(loss, slide=True)
picture.save("01-neuron.png")
picture.save("01-neuron.html")
picture.stepper()

# %% [markdown]
# ## Where paths meet, gradients add
#
# In f = a·a + 3a, the value a is used three times. Each use sends back a contribution, and
# ∂f/∂a is their sum: a + a + 3, which is 7 at a = 2.

# %%
a = mg.Tensor(2.0, requires_grad=True, name="a")
f = (a * a + 3 * a).named("f")
f.backward()
print(mg.explain(f))

# %%
picture = mg.draw(f, slide=True)
picture.save("01-paths.png")
picture.stepper()

# %% [markdown]
# ## Gradient descent
#
# A small step against the gradient lowers the loss. Repeating it is all that training does.

# %%
weight, bias, losses = mg.Variable(0.5, name="w"), mg.Variable(-0.4, name="b"), []
for _ in range(6):
    loss = neuron_loss(weight, bias)
    loss.backward()
    for variable in (weight, bias):
        variable.assign(variable - 0.1 * variable.grad)
        variable.zero_grad()  # or the next backward() would add to this gradient
    losses.append(loss.item())
print("losses:", ", ".join(f"{value:.4f}" for value in losses))

# %% [markdown]
# ## Exercises
#
# **Try it.** Start from w = −3. The error is now nearly as large as it can be, yet the loss hardly
# falls. Which factor of ∂L/∂w is to blame?
#
# **By hand.** Work forward and then back.

# %%
exercise = mg.exercise("chain_rule", seed=1)
exercise.save("01-exercise.html")
exercise
