# %% [markdown]
# # 9. Convolution by hand
#
# A convolution slides a small kernel over an image. At each place it multiplies the window by the
# kernel, entry by entry, and adds up the products. As in all neural networks, the kernel is not
# flipped.
#
# ## Forward: slide the window
#
# This kernel takes the left column of a window from the right one, so it finds the edges where the
# image gets brighter. An image of side n and a kernel of side k give an output of side n − k + 1.

# %%
import numpy as np

import minigrad as mg
from minigrad import layers

image = np.array([[0, 0, 3, 3], [0, 1, 3, 2], [0, 2, 3, 0], [1, 3, 1, 0]], float)
kernel = np.array([[-1, 1], [-1, 1]], float)

z = np.zeros((3, 3))
for i, j in np.ndindex(3, 3):
    z[i, j] = (image[i : i + 2, j : j + 2] * kernel).sum()
print(z)

# %% [markdown]
# The layer does the same. Its arrays have more axes: an image is (batch, rows, columns, channels),
# and a kernel is (rows, columns, channels, filters). Our loss is half the sum of the squares.

# %%
conv = layers.Conv2D(1, 2, use_bias=False, name="edges")
conv.build((None, 4, 4, 1))
conv.set_weights([kernel.reshape(2, 2, 1, 1)])

x = mg.Tensor(image.reshape(1, 4, 4, 1), requires_grad=True)
output = conv(x)
loss = 0.5 * (output**2).sum()

picture = mg.draw_conv(loss, show="forward", slide=True)
picture.save("09-forward.png")
picture.stepper()

# %% [markdown]
# ## Backward: every window adds its part
#
# Here ∂L/∂z = z. Each output sends its gradient back to the two things that it multiplied:
#
# - The kernel gets the window, times that gradient. All nine windows share the kernel, so its
#   gradient is a sum of nine parts.
# - The window gets the kernel, times that gradient. Where windows overlap, their parts add.

# %%
d_kernel, d_image = np.zeros((2, 2)), np.zeros((4, 4))
for i, j in np.ndindex(3, 3):
    d_kernel += z[i, j] * image[i : i + 2, j : j + 2]
    d_image[i : i + 2, j : j + 2] += z[i, j] * kernel

picture = mg.draw_conv(loss, show="backward", slide=True)
picture.save("09-backward.png")

loss.backward()
print("dL/dkernel by hand:", d_kernel.ravel(), " engine:", np.ravel(conv.kernel.grad))
print("dL/dimage agrees too:", np.allclose(d_image, np.squeeze(x.grad)))
picture.stepper()

# %% [markdown]
# ## Pooling
#
# Max pooling keeps the largest value of each window. It has no weights. A small change to any other
# value would not change the output, so the whole gradient goes back to the winner.

# %%
values = np.array([[1, 5, 2, 0], [3, 4, 1, 7], [8, 2, 0, 1], [6, 3, 4, 2]], float)
maps = mg.Tensor(values.reshape(1, 4, 4, 1), requires_grad=True)
total = layers.MaxPooling2D(2, name="pool")(maps).sum()
picture = mg.draw_conv(total, slide=True)
picture.save("09-pooling.png")

total.backward()
print(np.squeeze(maps.grad))
picture.stepper()

# %% [markdown]
# ## Exercises
#
# **Try it.** Transpose the kernel. Which edges does it find now? Then give the layer `strides=2`,
# and predict the output's shape.
#
# **By hand.** Work through a convolution, ReLU, pooling and a neuron, forward and back.

# %%
exercise = mg.exercise("convolution", seed=1)
exercise.save("09-exercise.html")
exercise
