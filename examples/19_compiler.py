# %% [markdown]
# # 19. What the compiler does with a graph
#
# In a small network, most of a training step goes on Python: making nodes, walking the graph and
# calling NumPy once for each op. Yet the graph is the same at every step. Only its numbers change.
#
# ## Tracing
#
# `mg.jit` runs a function, writes down each op, and from then on runs that list in its place. This
# is called tracing. `source` prints the list as NumPy.

# %%
import time

import numpy as np

import minigrad as mg

rng = np.random.default_rng(0)


@mg.jit
def wasteful(x):
    mg.exp(x)  # never used
    y = mg.tanh(x) + mg.tanh(x)  # the same work twice
    for power in (2, 3):  # a Python loop
        y = y + x**power
    return y


simplified = wasteful.source(np.ones(3))
print(simplified)

# %% [markdown]
# The unused `exp` is gone, `tanh` is computed once, and the loop is unrolled.
#
# ## The backward pass is a graph too
#
# The rules of the chain rule are made of ops, so they are traced like any others. Here is the graph
# that computes the derivative of y = tanh(w·x) by w, and the program made from it. The program is
# the formula that you would derive by hand, (1 − y²) · x, and then a check that it is finite.
# This graph can be differentiated like any other, so the picture's ∇ at w is the second derivative.


# %%
def neuron(w, x):
    return mg.tanh(w * x)


@mg.jit
def slope(w, x):
    return mg.grad(neuron)(w, x)


print(slope.source(np.array(0.5), np.array(2.0)))

w = mg.Variable(0.5, name="w")
picture = mg.draw(neuron(w, mg.Tensor(2.0, name="x")).named("y"), wrt=w, slide=True)
picture.save("19-gradient-graph.png")
picture

# %% [markdown]
# ## A whole training step
#
# The forward pass, the backward pass and the update become one program. With llvmlite installed,
# minigrad then fuses neighbouring ops into single loops, plans the memory once, and turns the loops
# into machine code. Without it, the printed NumPy runs, and the gain is smaller.
#
# We train the same small RNN twice from the same start: eagerly, op by op, and compiled.

# %%
x = rng.normal(size=(20, 8, 4))  # steps, batch, features
y = np.tanh(x[-1, :, :1] + x[-2, :, :1])
shapes = {"W": (4, 16), "U": (16, 16), "V": (16, 1)}
start = {name: rng.normal(0, 0.2, shape) for name, shape in shapes.items()}


def make_step():
    W, U, V = weights = [mg.Variable(values, name=name) for name, values in start.items()]
    optimizer = mg.optimizers.SGD(0.02)

    def step(x, y):
        h = np.zeros((8, 16))
        for t in range(len(x)):
            h = mg.tanh(x[t] @ W + h @ U)
        loss = ((h @ V - y) ** 2).mean()
        optimizer.minimize(loss, weights)
        return loss

    return step


losses = {}
for name, step in {"eager": make_step(), "compiled": mg.jit(make_step())}.items():
    losses[name], milliseconds = [], []
    for _ in range(200):
        began = time.perf_counter()
        losses[name].append(step(x, y).item())
        milliseconds.append(1000 * (time.perf_counter() - began))
    print(f"{name:8}  loss {losses[name][0]:.6f} -> {losses[name][-1]:.6f}, ", end="")
    print(f"first step {milliseconds[0]:.1f} ms, typical step {np.median(milliseconds):.3f} ms")

# %% [markdown]
# The losses agree. Compiling makes the first step slow and the later ones quick, so it pays only
# over many steps. `model.fit` weighs this by itself.
#
# ## Your Python runs only while it is traced
#
# A trace holds ops, not Python, so a side effect such as `print` is not repeated. New values reuse
# the program, and a new shape needs a new one. Each shape is traced twice, to check that the
# function does the same thing both times.

# %%


@mg.jit
def double(x):
    print("  tracing for shape", x.shape)
    return 2 * x


for values in ([1.0, 2.0], [3.0, 4.0], [5.0, 6.0, 7.0]):
    print(f"2 * {values} = {double(np.array(values)).numpy()}")

# %% [markdown]
# ## Exercises
#
# **Try it.** Print `step.source(x, y)`, and find the lines where the forward pass ends and the
# weights are updated.
#
# **By hand.** Work out this gradient. Which values of the forward pass must a program keep for the
# backward pass?

# %%
exercise = mg.exercise("tanh(w*x) * tanh(w*x) + w", seed=19)
exercise.save("19-exercise.html")
exercise
