"""The networks that a first course teaches before and beside backpropagation."""

from .base import ConvergenceWarning, NotFittedError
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
