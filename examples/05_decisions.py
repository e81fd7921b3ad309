# %% [markdown]
# # 5. Decisions: the nearest prototype and the Bayes rule
#
# A classifier gives each class a score g(x), its discriminant function, and picks the highest.
# The boundary between two classes is where their scores are equal.
#
# ## The nearest prototype
#
# Let each class have a prototype p. The squared distance to it is x·x − 2 p·x + p·p. The first
# term is the same for every class, so the nearest prototype has the highest g(x) = p·x − ½ p·p.
# That is linear in x, so each boundary is a straight line, halfway between two prototypes.

# %%
import numpy as np

import minigrad as mg
from minigrad import models

rng = np.random.default_rng(0)

prototypes, names = [[10, 2], [2, -5], [-5, 5]], ["A", "B", "C"]
machine = models.MinimumDistanceClassifier().fit(prototypes, names)
for first, second in ["AB", "AC", "BC"]:
    w, c = machine.boundary(first, second)
    print(f"{first} against {second}: {w[0]:g} x1 {w[1]:+g} x2 {c:+g} = 0")

ax = mg.plots.decision_boundary(machine, prototypes, names)
ax.set(aspect="equal", title="Each point goes to its nearest prototype")
mg.plots.for_slide(ax).figure.savefig("05-prototypes.png")

# %% [markdown]
# As a network, this is one layer with a unit for each class.

# %%
picture = mg.draw(machine, [4, 1])
picture.save("05-machine.png")
picture.stepper()

# %% [markdown]
# ## The Bayes rule
#
# Where classes overlap, some mistakes cannot be avoided. The fewest are made by choosing the class
# with the highest P(class) · p(x | class): its prior times its density.
#
# Say that two fish in three are herring, about 25 cm long, and the rest are mackerel, about 31 cm.
# A fish is called a herring where p(x | herring) / p(x | mackerel) is above (1/3) / (2/3) = ½. So
# the threshold is not halfway, at 28 cm. It moves towards the rarer class.


# %%
def catch(count):
    is_herring = np.arange(count) % 3 > 0
    lengths = rng.normal(np.where(is_herring, 25, 31), 4)
    return lengths[:, None], np.where(is_herring, "herring", "mackerel")


x, y = catch(3000)
bayes = models.GaussianBayesClassifier(covariance="shared").fit(x, y)
print(f"herring where the likelihood ratio is above {bayes.threshold('herring', 'mackerel'):.2f}")

ax = mg.plots.class_densities(bayes)
ax.set(xlabel="length x, in cm", title="The threshold is where the curves cross")
mg.plots.for_slide(ax).figure.savefig("05-bayes.png")

# %% [markdown]
# The nearest prototype ignores the priors, and so makes more mistakes on a new catch.

# %%
test = catch(30000)
nearest = models.MinimumDistanceClassifier().fit(x, y)
errors = {"Bayes rule": 1 - bayes.score(*test), "nearest prototype": 1 - nearest.score(*test)}
for name, error in errors.items():
    print(f"{name}: {error:.1%} wrong")

# %% [markdown]
# ## Exercises
#
# **Try it.** Pass `priors=[0.5, 0.5]` to the Bayes classifier. Where is the threshold now, and
# which classifier does it then agree with?
#
# **By hand.** The prototypes p and q have the scores g and h. The sign of L = g − h gives the class
# of x. Why is ∂L/∂x the same at every x?


# %%
def margin(x, p, q):
    return (p * (x - p / 2)).sum().named("g") - (q * (x - q / 2)).sum().named("h")


exercise = mg.exercise(margin, values={"x": [1.0, 2.0], "p": [2.0, 5.0], "q": [-1.0, -3.0]})
exercise.save("05-exercise.html")
exercise
