"""Pictures of graphs, models and backpropagation: graph -> numbers -> DOT -> file."""

from .bptt import draw_bptt as draw_bptt
from .explain import explain as explain
from .flow import Flow as Flow
from .flow import time_gradients as time_gradients
from .model_view import plot_model as plot_model
from .picture import Picture as Picture
from .views import draw as draw
from .views import draw_step as draw_step
