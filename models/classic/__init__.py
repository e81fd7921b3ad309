"""The networks that a first course teaches before and beside backpropagation.

Read them in this order:

1. neurons.py, mcculloch_pitts.py: neurons whose weights are given.
2. perceptron.py, delta_rule.py: one layer that learns.
3. decisions.py: the minimum-distance and the Bayes classifier.
4. fixed_competition.py, learned_competition.py: units that compete for each input.
5. feedback.py: the Hopfield network and the Boltzmann machine.

base.py gives them all scikit-learn's conventions, and checks.py says what each setting may be.
"""

from .checks import ConvergenceWarning, NotFittedError
from .decisions import GaussianBayesClassifier, MinimumDistanceClassifier, bayes_rule
from .delta_rule import Adaline, ContinuousPerceptron
from .feedback import BoltzmannMachine, Hopfield
from .fixed_competition import HammingNet, Maxnet, MexicanHat
from .learned_competition import ART1, LVQ, Counterpropagation
from .mcculloch_pitts import McCullochPitts, McCullochPittsCell, RecurrentMcCullochPitts
from .neurons import Neuron, StochasticNeuron
from .perceptron import Hebb, Perceptron

# fmt: off
__all__ = [
    "ART1", "LVQ", "Adaline", "BoltzmannMachine", "ContinuousPerceptron", "ConvergenceWarning",
    "Counterpropagation", "GaussianBayesClassifier", "HammingNet", "Hebb", "Hopfield", "Maxnet",
    "McCullochPitts", "McCullochPittsCell", "MexicanHat", "MinimumDistanceClassifier", "Neuron",
    "NotFittedError", "Perceptron", "RecurrentMcCullochPitts", "StochasticNeuron", "bayes_rule",
]
# fmt: on
