"""Plots, with matplotlib. Each draws on the axes `ax`, or on new ones, and returns them.

common.py has what they share. The other files can be read in any order.

- training.py: the loss or a metric, epoch by epoch.
- gradients.py: the size of the gradient, by time step and by layer.
- states.py: the states and gates of a recurrent layer.
- boundary.py: the regions that a classifier gives to each class.
- convolution.py: filters and feature maps.
- functions.py: activation functions with their slopes, and an error surface with a path down it.
- densities.py: the densities of the classes, with the Bayes threshold.
- tables.py: a confusion matrix, and a map of attention.
"""

from .boundary import decision_boundary as decision_boundary
from .common import COLOURS as COLOURS
from .common import axes as axes
from .common import for_slide as for_slide
from .convolution import feature_maps as feature_maps
from .convolution import filters as filters
from .densities import class_densities as class_densities
from .functions import activation_functions as activation_functions
from .functions import error_surface as error_surface
from .gradients import gradient_by_depth as gradient_by_depth
from .gradients import gradient_by_step as gradient_by_step
from .states import heat_map as heat_map
from .tables import attention_map as attention_map
from .tables import confusion_matrix as confusion_matrix
from .training import training_curves as training_curves
