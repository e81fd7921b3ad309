# %% [markdown]
# # 2. Forward mode, reverse mode, and a new op
#
# The chain rule can be applied in either direction. For a function of n inputs and m outputs:
#
# - A forward pass finds how **every output** depends on **one input**: a column of the Jacobian.
# - A reverse pass finds how **one output** depends on **every input**: a row.
#
# ## Forward mode
#
# Forward mode is short enough to write here. Each number carries its slope along with it.

# %%
import math
from dataclasses import dataclass

import matplotlib.pyplot as plt
import numpy as np

import minigrad as mg


@dataclass
class Dual:
    value: float
    slope: float

    def __add__(self, other):
        return Dual(self.value + other.value, self.slope + other.slope)

    def __mul__(self, other):
        return Dual(self.value * other.value, self.slope * other.value + self.value * other.slope)

    def tanh(self):
        y = math.tanh(self.value)
        return Dual(y, (1 - y**2) * self.slope)


def f(a, b, c):
    return (a * b + c).tanh() * a


# %% [markdown]
# To differentiate by one input, give it slope 1 and the others slope 0. Three inputs take three
# passes. Reverse mode gets all three derivatives from one backward pass.

# %%
point = [0.5, -1.0, 2.0]
forward = [f(*map(Dual, point, direction)).slope for direction in np.eye(3)]

inputs = [mg.Tensor(value, requires_grad=True) for value in point]
f(*inputs).backward()
reverse = [x.grad.item() for x in inputs]

print("forward mode, 3 passes:", np.round(forward, 4))
print("reverse mode, 1 pass:  ", np.round(reverse, 4))

# %% [markdown]
# A network has many weights and one loss, so training uses reverse mode. The price is memory: the
# forward values must be kept until the backward pass has used them.
#
# With one input and many outputs, forward mode wins. `mg.jvp` gives the whole velocity of a point
# on a helix at once, where `mg.jacobian` makes a backward pass for each coordinate.


# %%
def helix(t):
    return mg.stack([mg.cos(t), mg.sin(t), t / 2])


_, velocity = mg.jvp(helix, (1.0,), (1.0,))
rows = mg.jacobian(helix)(1.0)
print("velocity, as one column:", velocity.numpy().round(4))
print("velocity, as three rows:", rows.numpy().round(4))

# %% [markdown]
# ## Adding an op
#
# An op is a NumPy function and a rule for each input. The rule gets g, the gradient at the output,
# then the output y and the input x. It returns g times the local derivative.
#
# For the bump y = exp(−x²), the derivative is −2xy. `gradcheck` compares a rule with finite
# differences, and so catches a forgotten minus sign.

# %%
bump = mg.primitive("bump", lambda x: np.exp(-(x**2)), lambda g, y, x: g * -2 * x * y)
print("the right rule passes:", mg.gradcheck(bump, [-1.0, 0.3, 2.0], order=2))

wrong = mg.primitive("wrong", lambda x: np.exp(-(x**2)), lambda g, y, x: g * 2 * x * y)
try:
    mg.gradcheck(wrong, 0.3)
except AssertionError as error:
    complaint = str(error)
    print("the wrong rule fails:", complaint)

# %% [markdown]
# The rule is itself made of ops, so it can be differentiated in turn. That one line gives
# derivatives of every order.

# %%
first = mg.grad(lambda x: bump(x).sum())
second = mg.grad(lambda x: first(x).sum())

x = np.linspace(-3, 3, 200)
figure, ax = plt.subplots(layout="constrained")
ax.plot(x, bump(x), label="bump")
ax.plot(x, first(x), label="first derivative")
ax.plot(x, second(x), label="second derivative")
ax.set(xlabel="x", title="Two derivatives from one rule")
ax.grid(alpha=0.25)
ax.legend()
mg.plots.for_slide(ax).figure.savefig("02-bump.png")

# %% [markdown]
# ## Exercises
#
# **Try it.** Add the op hypot(a, b) = √(a² + b²). It needs two rules, each taking `g, y, a, b`.
#
# **By hand.** Differentiate the function f in reverse mode. Then check one derivative in forward
# mode.

# %%
exercise = mg.exercise("tanh(a*b + c) * a", seed=1)
exercise.save("02-exercise.html")
exercise
