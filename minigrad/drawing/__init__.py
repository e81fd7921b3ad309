"""Pictures of graphs, of models and of backpropagation. Each folder uses only those before it.

1. analysis/: from a graph to numbers.
2. render/: from boxes, arrows and text to files.
3. pages/: the stepper, a web page that goes through a picture.
4. documents/: text, formulas and tables, as Markdown, LaTeX and HTML.
5. worked/: a calculation written out entry by entry.
6. views/: what users call. Each view chooses some numbers and lays them out.
"""

from .analysis.flow import Flow as Flow
from .analysis.through_time import time_gradients as time_gradients
from .render.picture import Picture as Picture
from .views.bptt.view import draw_bptt as draw_bptt
from .views.conv.view import draw_conv as draw_conv
from .views.draw import draw as draw
from .views.explain import explain as explain
from .views.model import plot_model as plot_model
from .views.step import draw_step as draw_step
