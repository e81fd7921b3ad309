# %% [markdown]
# # 15. Reading ahead: bidirectional tagging and an encoder-decoder
#
# An RNN's output at step t depends only on the inputs up to t. When the answer depends on what
# comes later, the network has to be wired differently. Here are two ways.
#
# ## Read in both directions
#
# The task is to tag each word that is part of a person's name. In "he said teddy roosevelt came",
# "teddy" is a name. In "he said teddy bears came" it is not. Only the next word tells.

# %%
import numpy as np

import minigrad as mg
from minigrad import layers, models

mg.utils.set_random_seed(0)
rng = np.random.default_rng(0)

people = ["teddy roosevelt", "rose parker", "bill evans", "mark twain"]
things = ["teddy bears", "rose bushes", "bill payments", "mark sheets"]
sentences, tags = [], []
for opening in ["he said", "she thinks", "we heard", "they know"]:
    for ending in ["came today", "arrived late", "went missing"]:
        for phrase in people + things:
            sentences.append(f"{opening} {phrase} {ending}")
            tags.append([0, 0, 1, 1, 0, 0] if phrase in people else [0] * 6)

to_ids = layers.TextVectorization()
to_ids.adapt(sentences)
x = np.array(to_ids(sentences))  # an id for each word
y = np.array(tags)[..., None]
held_out = np.array([row.startswith("he said") and "late" not in row for row in sentences])

# %% [markdown]
# `Bidirectional` runs one GRU from the left and another from the right, and joins their states at
# each word. We score the third word of the held-out sentences, which is the doubtful one.

# %%
readers = {
    "one way": layers.GRU(16, return_sequences=True),
    "both ways": layers.Bidirectional(layers.GRU(8, return_sequences=True, name="GRU")),
}
accuracy = {}
for name, reader in readers.items():
    head = layers.Dense(1, "sigmoid", name="tag")
    tagger = mg.Sequential([layers.Embedding(to_ids.vocabulary_size(), 8), reader, head])
    tagger.compile(mg.optimizers.Adam(0.02), "binary_crossentropy")
    tagger.fit(x[~held_out], y[~held_out], epochs=30, verbose=0)
    p = tagger.predict(x[held_out], verbose=0)[:, 2]
    accuracy[name] = np.mean((p > 0.5) == y[held_out, 2])
    print(f"{name}: {accuracy[name]:.0%} right. P(name) for 'teddy' is ", end="")
    print(f"{p[0, 0]:.2f} before 'roosevelt' and {p[4, 0]:.2f} before 'bears'.")

# %% [markdown]
# The picture follows the loss at "teddy" alone. Its gradient goes to the earlier words through the
# forward GRU, and to the later words through the backward one.

# %%
picture = mg.draw_bptt(tagger.compute_loss(x[:1], y[:1]), labels=sentences[0], follow=2, slide=True)
picture.save("15-bidirectional.png")
picture

# %% [markdown]
# ## Read everything, then write
#
# A translation need not have the length or the order of its source. So one RNN, the encoder, reads
# the whole source. Its last state starts another, the decoder, which writes until it gives an end
# mark. Ours spells out numbers: 342 has four words, and 317 has three.

# %%
small = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
small = ["", *small.split(), "sixteen", "seventeen", "eighteen", "nineteen"]
tens = ["", "", "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
vocabulary = ["<end>", "hundred", *small[1:], *tens[2:]]


def spell(number):
    hundreds, rest = divmod(number, 100)
    tail = small[rest] if rest < 20 else f"{tens[rest // 10]} {small[rest % 10]}"
    return f"{small[hundreds]} hundred {tail}".split()


numbers = rng.permutation(np.arange(100, 1000))
sources = [[int(digit) + 1 for digit in str(number)] for number in numbers]  # id 0 is padding
targets = [[vocabulary.index(word) for word in spell(number)] for number in numbers]

# %% [markdown]
# In training, the decoder is given the true previous word at each step. This is called teacher
# forcing. In use, it is given the word that it has just written. We test it on 100 unseen numbers.

# %%
translator = models.EncoderDecoder(11, len(vocabulary), units=48, cell="gru")
translator.compile(mg.optimizers.Adam(0.01), "sparse_categorical_crossentropy")
translator.fit(*translator.examples(sources[100:], targets[100:]), epochs=30, verbose=0)

answers = translator.decode(sources[:100])
exact = np.mean([answer == target for answer, target in zip(answers, targets[:100], strict=True)])
for number, answer in zip(numbers[:5], answers[:5], strict=True):
    print(number, "->", *(vocabulary[i] for i in answer))
print(f"{exact:.0%} of the unseen numbers are exactly right.")

# %% [markdown]
# The encoder has no loss of its own. All that it learns comes back through the state that it hands
# to the decoder.

# %%
row = numbers.tolist().index(300)
(source, previous), target = translator.examples([sources[row]], [targets[row]])
loss = translator.compute_loss([source[:, :3], previous], target)  # without the source's padding
labels = {"encoder": "300", "decoder": "<start> three hundred"}
picture = mg.draw_bptt(loss, labels=labels, slide=True)
picture.save("15-encoder-decoder.png")
picture

# %% [markdown]
# ## Exercises
#
# **Try it.** Give the translator 4 units. The whole number must pass through that state. What does
# it get wrong, and what does it still get right?
#
# **By hand.** An encoder reads x, and a decoder with the weight u takes over its state. Follow the
# gradient back to the encoder's weight w.


# %%
def handover(w, x, u):
    state = mg.tanh(w * x).named("h")
    return 0.5 * (mg.tanh(u * state).named("y") - 1) ** 2


exercise = mg.exercise(handover, seed=15)
exercise.save("15-exercise.html")
exercise
