# %% [markdown]
# # 14. A language model, and sampling from it
#
# A language model gives the probability of the next character, given those before it. The product
# of these is the probability of a whole text:
#
# P(c₁ c₂ c₃ …) = P(c₁) · P(c₂ | c₁) · P(c₃ | c₁ c₂) · …
#
# Our text comes from a toy grammar, so that we can check what the model writes. The verb agrees
# with the first noun, whatever stands between them.

# %%
import matplotlib.pyplot as plt
import numpy as np

import minigrad as mg
from minigrad import models

mg.utils.set_random_seed(0)
rng = np.random.default_rng(0)

animals = ["cat", "dog", "bird", "goat"]
language = [
    f"the {subject}{noun_ending} {place} the {other}{other_ending} {verb}{verb_ending}."
    for subject in animals
    for noun_ending, verb_ending in [("", "s"), ("s", "")]
    for place in ["near", "behind"]
    for other in animals
    for other_ending in ["", "s"]
    for verb in ["sleep", "run", "eat"]
]
shuffled = rng.permutation(language).tolist()
seen, unseen = shuffled[:300], shuffled[300:]
text = "".join(sentence.ljust(36) for sentence in seen)  # spaces make them all one length
print(*seen[:3], sep="\n")

# %% [markdown]
# ## Training
#
# The model is an embedding, an LSTM and a softmax over the characters. Its target is its own
# input, one step ahead, so the text needs no labels. The loss is the mean of −ln P(next
# character). It cannot reach 0, because the grammar makes random choices.

# %%
model = models.LanguageModel.for_text(text, units=48, embedding_dim=16, cell="lstm")
model.compile(mg.optimizers.Adam(0.01, global_clipnorm=1.0), "sparse_categorical_crossentropy")
history = model.fit(*model.examples(text, steps=36), epochs=100, verbose=0)
guessing = np.log(len(model.vocabulary))
print(f"loss {history.history['loss'][-1]:.2f}, where guessing evenly gives {guessing:.2f}")

# %% [markdown]
# The picture follows the first four characters through the model, and their losses back.

# %%
loss = model.compute_loss(*model.examples("the ", steps=4))
picture = mg.draw_bptt(loss, labels=["<start>", *"the"], slide=True)
picture.save("14-unrolled.png")
picture

# %% [markdown]
# ## Scoring
#
# Take the sentences that were held out, and spoil the ending of each verb. The model should find
# the right sentence more probable than the spoilt one.


# %%
def spoil(sentence):
    return sentence[:-2] + "." if sentence.endswith("s.") else sentence[:-1] + "s."


score = model.log_probability
agreement = np.mean([score(sentence) > score(spoil(sentence)) for sentence in unseen])
for sentence in (unseen[0], spoil(unseen[0])):
    print(f"ln P = {score(sentence):6.2f}  {sentence}")
print(f"The right verb wins in {agreement:.0%} of {len(unseen)} unseen sentences.")

# %% [markdown]
# The plot has each factor of that product for one sentence. The model is unsure where the grammar
# has a choice, such as at the start of a noun. It is sure of the spelling that follows, and of the
# verb's final "s", which depends on a word far behind.

# %%
sentence = "the cat behind the dogs sleeps."
previous, ids = model.examples(sentence, steps=len(sentence))
probabilities = model(previous).numpy()[0]  # (steps, characters)

figure, ax = plt.subplots(layout="constrained")
steps = np.arange(len(sentence))
ax.bar(steps, probabilities[steps, ids[0]], tick_label=list(sentence))
ax.set(title="The probability of each character, given those before it", ylabel="probability")
mg.plots.for_slide(ax).figure.savefig("14-probabilities.png")

# %% [markdown]
# ## Sampling
#
# To write, draw a character from the model's probabilities, feed it back in, and repeat. The
# temperature T divides the scores before the softmax. At T = 0 the likeliest character always
# wins, so every sentence is the same. A higher T brings variety, and then mistakes.

# %%
correct, different = {}, {}
for temperature in (0, 0.7, 2):
    lines = [model.sample(length=36, temperature=temperature).strip() for _ in range(40)]
    correct[temperature] = np.mean([line in language for line in lines])
    different[temperature] = len(set(lines))
    print(f"\nT = {temperature}: {different[temperature]} of 40 different, ", end="")
    print(f"{correct[temperature]:.0%} correct", *lines[:4], sep="\n    ")

# %% [markdown]
# ## Exercises
#
# **Try it.** Train for 10 epochs only. Which does the model learn first, spelling or agreement?
#
# **By hand.** Two characters have the scores a and b, and the first is the right one. Find the loss
# and its gradients.

# %%
exercise = mg.exercise("-log(exp(a) / (exp(a) + exp(b)))", seed=14)
exercise.save("14-exercise.html")
exercise

# %% [markdown]
# ## Playground
#
# Watch a new model's writing go from noise to words, and then to sentences. This part needs
# llvmlite, which comes with `minigrad[fast]`.

# %%
live = models.LanguageModel.for_text(text, units=48, embedding_dim=16, cell="lstm")
live.compile(mg.optimizers.Adam(0.01, global_clipnorm=1.0), "sparse_categorical_crossentropy")
page = mg.playground({"LSTM": live}, *live.examples(text, steps=36), steps_per_second=30)
page.save("14-playground.html")
page
