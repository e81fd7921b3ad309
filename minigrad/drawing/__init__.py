"""Pictures of graphs, models and backpropagation: graph -> numbers -> DOT -> file."""

from .flow import Flow as Flow
from .flow import time_gradients as time_gradients
from .picture import Picture as Picture
from .explain import explain as explain
