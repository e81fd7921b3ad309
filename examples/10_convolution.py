# %% [markdown]
# # 10. A convolutional network reads digits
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
from minigrad import layers, models

mg.utils.set_random_seed(0)
rng = np.random.default_rng(0)

digits = load_digits()
order = rng.permutation(len(digits.images))
images = np.pad(digits.images[order] / 16, [(0, 0), (2, 2), (2, 2)])[..., None]  # one channel
labels = digits.target[order]
x_train, y_train, x_test, y_test = images[:1400], labels[:1400], images[1400:], labels[1400:]

# %% [markdown]
# ## Two networks
#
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
# ## Moving the digits
#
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
figure, axes = plt.subplots(2, 5, layout="constrained")
answers = [model.predict(x_moved[:10], verbose=0).argmax(1) for model in (cnn, dense)]
for i, (ax, by_cnn, by_dense) in enumerate(zip(axes.flat, *answers, strict=True)):
    ax.imshow(x_moved[i], cmap="Greys" if by_cnn == by_dense == y_test[i] else "Reds")
    ax.set(xlabel=f"CNN {by_cnn}, dense {by_dense}", xticks=[], yticks=[])
figure.suptitle("Test digits, moved one pixel to the right. A red one was misread.")
mg.plots.for_slide(ax).figure.savefig("10-answers.png")

# %% [markdown]
# ## What the filters find
#
# A filter responds where the image has ink under its red weights and none under its blue ones.
# Its feature map, at the same place in the grid, shows where that is for one digit.

# %%
figure, axes = plt.subplots(1, 2, layout="constrained")
mg.plots.filters(cnn.get_layer("strokes"), ax=axes[0])
mg.plots.feature_maps(cnn, x_test[0], "strokes", ax=axes[1]).set_title(
    f"Their maps of a {y_test[0]}"
)
mg.plots.for_slide(axes[0]).figure.savefig("10-filters.png")

# %% [markdown]
# ## LeNet
#
# LeNet-5 reads images of 28 × 28 pixels. Convolution and pooling take turns, so the maps get
# smaller and more numerous. Dense layers then give the class. This one is not trained yet.

# %%
large = np.kron(x_test[0, 2:10, 2:10, 0], np.ones((3, 3)))  # 24 × 24
picture = mg.draw(models.LeNet5(), np.pad(large, 2)[..., None], slide=True)
picture.save("10-lenet.png")
picture

# %% [markdown]
# ## Exercises
#
# **Try it.** Replace the pooling layer with `layers.Flatten()`. What happens on the moved digits?
#
# **By hand.** One filter (u, w) slides over three pixels. Both places add to its gradient.

# %%
exercise = mg.exercise("relu(u*a + w*b) + relu(u*b + w*c)", seed=10)
exercise.save("10-exercise.html")
exercise

# %% [markdown]
# ## Playground
#
# Train the CNN from new weights, and watch its filters form. Then draw a digit for it to read. This
# part needs llvmlite, which comes with `minigrad[fast]`.

# %%
live = models.clone_model(cnn)
live.compile(mg.optimizers.Adam(0.01), "sparse_categorical_crossentropy", metrics=["accuracy"])
page = mg.playground({"CNN": live}, x_train, y_train, validation_data=(x_test, y_test))
page.save("10-playground.html")
page
