# %% [markdown]
# # 16. Attention and the transformer
#
# An RNN carries a word to a later step through every step between. Attention fetches it directly.
# Each step has a query, which says what it looks for; a key, which says what it has; and a value,
# which it hands over. With these as the rows of Q, K and V, and keys of length d:
#
# output = softmax(Q Kᵀ / √d) V
#
# ## Attention by hand
#
# We choose the query of "it" to match the key of "cat". So the output at "it" is mostly the value
# of "cat". A query of zeros matches every key equally.

# %%
import numpy as np

import minigrad as mg
from minigrad import layers, models

mg.utils.set_random_seed(0)
rng = np.random.default_rng(0)

words = ["cat", "saw", "it"]
Q = np.array([[0.0, 2.0], [0.0, 0.0], [2.0, 0.0]])
K = np.array([[2.0, 0.0], [0.0, 2.0], [0.0, 0.0]])
V = np.array([[10.0, 0.0], [0.0, 10.0], [0.0, 0.0]])

powers = np.exp(Q @ K.T / np.sqrt(2))
weights = powers / powers.sum(1, keepdims=True)
by_hand = weights @ V
by_layer = layers.Attention()([Q[None] / np.sqrt(2), V[None], K[None]]).numpy()[0]
print("output at 'it', by hand:", by_hand[2].round(3), " layer:", by_layer[2].round(3))

ax = mg.plots.attention_map(weights, words)
ax.set_title("Each row adds up to 1")
mg.plots.for_slide(ax).figure.savefig("16-by-hand.png")

# %% [markdown]
# ## Learning where to look
#
# In self-attention, Q, K and V are three learnt projections of the same sequence. We train one
# head to write eight digits backwards.
#
# Attention by itself does not know the order of its inputs: shuffle them, and the outputs are only
# shuffled likewise. So we add a learnt vector for each position. Without those, the task cannot
# be learnt.

# %%
x = rng.integers(0, 10, (1200, 8))
y = x[:, ::-1]

accuracy = {}
for name in ("without positions", "with positions"):
    digits = mg.Input((8,), dtype="int32")
    h = layers.Embedding(10, 16)(digits)
    if name == "with positions":
        h = models.PositionEmbedding(8)(h)
    h = layers.MultiHeadAttention(1, 16, name="attention")(h, h)
    model = mg.Model(digits, layers.Dense(10, "softmax")(h))
    model.compile(mg.optimizers.Adam(0.01), "sparse_categorical_crossentropy")
    model.fit(x[200:], y[200:], epochs=8, verbose=0)
    accuracy[name] = np.mean(model.predict(x[:200], verbose=0).argmax(-1) == y[:200])
    print(f"{name}: {accuracy[name]:.0%} of the digits of unseen sequences are right")

# %% [markdown]
# Nobody told the head where to look. It has found that the first step needs the last, the second
# needs the last but one, and so on.

# %%
looks = mg.plots.attention_map(model.compute_loss(x[:1], y[:1]))
looks.set_title("Each position looks at its mirror image")
mg.plots.for_slide(looks).figure.savefig("16-learnt.png")

# %% [markdown]
# ## The transformer
#
# A transformer repeats one block: attention with several heads, and then two dense layers. Each of
# the two parts has a normalisation before it, and a skip connection around it.
#
# To predict the next token, a step must not see the later ones. A causal mask sets their weights
# to 0. So changing the last token changes only the last output, even before any training.

# %%
transformer = models.Transformer(10, max_length=6, width=16, heads=2, depth=1)
first, second = transformer([[3, 1, 4, 1, 5, 9], [3, 1, 4, 1, 5, 2]]).numpy()
changed = np.abs(first - second).max(1) > 1e-5
print("outputs that changed:", changed)

masked = mg.plots.attention_map(transformer([[3, 1, 4, 1, 5, 9]]).sum())
masked.set_title("A causal mask hides the later steps")
mg.plots.for_slide(masked).figure.savefig("16-causal.png")

# %% [markdown]
# ## Exercises
#
# **Try it.** Change the target to `np.roll(x, 1, axis=1)`. Draw the map that you expect, and then
# train.
#
# **By hand.** One query q looks at two keys k, whose values are v. Find the output, and its
# gradients.


# %%
def attend(q, k, v):
    return (mg.softmax((q * k).named("s")).named("a") * v).sum()


exercise = mg.exercise(attend, values={"q": 0.5, "k": [2.0, -1.0], "v": [3.0, 1.0]})
exercise.save("16-exercise.html")
exercise
