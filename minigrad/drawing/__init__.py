"""Pictures of graphs, models and backpropagation: graph -> numbers -> DOT -> file."""

from .bptt import draw_bptt as draw_bptt
from .flow import Flow as Flow
from .flow import time_gradients as time_gradients
from .picture import Picture as Picture
from .explain import explain as explain
from .views import draw as draw
from .views import draw_step as draw_step
from .model_view import plot_model as plot_model
