# %% [markdown]
# # 6. A convolutional network reads digits
#
# A convolution slides one small filter over the whole image. Every place shares the same weights,
# so a stroke that is learnt in one place is recognised in all of them.
#
# The data is 1,797 handwritten digits of 8 × 8 pixels, from the UCI repository, which
# come with scikit-learn. We put each in the middle of a 12 × 12 frame, with room to move it.

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

import minigrad as mg
from minigrad import layers

mg.utils.set_random_seed(0)
rng = np.random.default_rng(0)

digits = load_digits()
order = rng.permutation(len(digits.images))
images = np.pad(digits.images[order] / 16, [(0, 0), (2, 2), (2, 2)])[..., None]  # one channel
labels = digits.target[order]
x_train, y_train, x_test, y_test = images[:1400], labels[:1400], images[1400:], labels[1400:]

# %% [markdown]
# The first layer looks for 16 patterns of 3 × 3 pixels, and the second for 48 arrangements of
# those. Pooling keeps the strongest response to each arrangement, and forgets where it was.
#
# For comparison, a dense network with about as many weights has a separate one for every pixel.

# %%
cnn = mg.Sequential(
    [
        mg.Input((12, 12, 1)),
        layers.Conv2D(16, 3, activation="relu", name="strokes"),
        layers.Conv2D(48, 3, activation="relu", name="shapes"),
        layers.GlobalMaxPooling2D(),
        layers.Dense(10, "softmax"),
    ]
)
dense = mg.Sequential(
    [mg.Input((12, 12, 1)), layers.Flatten(), layers.Dense(48, "relu"), layers.Dense(10, "softmax")]
)
cnn.summary()

# %% [markdown]
# Both train on centred digits only. Each is then tested on new digits, first as they are, and
# then moved one pixel to the right.

# %%
x_moved = np.roll(x_test, 1, axis=2)
centred, moved = {}, {}
for name, model in {"CNN": cnn, "dense": dense}.items():
    model.compile(mg.optimizers.Adam(0.01), "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(x_train, y_train, epochs=15, verbose=0)
    centred[name] = model.evaluate(x_test, y_test, verbose=0)[1]
    moved[name] = model.evaluate(x_moved, y_test, verbose=0)[1]
    weights = model.count_params()
    print(f"{name:5}  {weights} weights: {centred[name]:.1%} centred, {moved[name]:.1%} moved")

# %% [markdown]
# Both read centred digits well, but only the CNN can still read them after the move.

# %%
figure, axes = plt.subplots(1, 8, figsize=(11, 2), layout="constrained")
answers = [model.predict(x_moved[:8], verbose=0).argmax(1) for model in (cnn, dense)]
for ax, image, by_cnn, by_dense in zip(axes, x_moved[:8], *answers, strict=True):
    ax.imshow(image, cmap="Greys")
    ax.set(xlabel=f"CNN: {by_cnn}\ndense: {by_dense}", xticks=[], yticks=[])
figure.suptitle("Test digits, moved one pixel to the right")
figure.savefig("06-answers.png")

# %% [markdown]
# A filter responds where the image has ink under its red weights and none under its blue ones.
# Its feature map, at the same place in the grid, shows where that is for one digit.

# %%
figure, axes = plt.subplots(1, 3, figsize=(13, 4), layout="constrained")
axes[0].imshow(x_test[0], cmap="Greys")
axes[0].set(title=f"A handwritten {y_test[0]}", xticks=[], yticks=[])
mg.plots.filters(cnn.get_layer("strokes"), ax=axes[1])
mg.plots.feature_maps(cnn, x_test[0], "strokes", ax=axes[2])
figure.savefig("06-filters.png")

# %% [markdown]
# **Try it.** Replace the pooling layer with `layers.Flatten()`. What happens on the moved digits?
