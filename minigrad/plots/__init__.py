"""Plots, with matplotlib. Each draws on the axes `ax`, or on new ones, and returns them.

common.py has what they share. The other files can be read in any order.

- training.py: the loss or a metric, epoch by epoch.
- gradients.py: the size of the gradient, by time step and by layer.
- states.py: the states and gates of a recurrent layer.
- boundary.py: the regions that a classifier gives to each class.
- convolution.py: filters and feature maps.
"""

from .boundary import decision_boundary as decision_boundary
from .common import COLOURS as COLOURS
from .common import axes as axes
from .convolution import feature_maps as feature_maps
from .convolution import filters as filters
from .gradients import gradient_by_depth as gradient_by_depth
from .gradients import gradient_by_step as gradient_by_step
from .states import heat_map as heat_map
from .training import training_curves as training_curves
