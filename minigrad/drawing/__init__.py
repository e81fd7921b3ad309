"""Pictures of graphs, models and backpropagation: graph -> numbers -> DOT -> file."""

from .analysis.flow import Flow as Flow
from .analysis.flow import time_gradients as time_gradients
from .render.picture import Picture as Picture
from .views.bptt.view import draw_bptt as draw_bptt
from .views.draw import draw as draw
from .views.draw import draw_step as draw_step
from .views.explain import explain as explain
from .views.model import plot_model as plot_model
