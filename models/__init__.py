"""Models, imported as `minigrad.models`."""

from .classic import *
from .functional import Functional as Functional
from .model import Model as Model
from .model import clone_model as clone_model
from .networks import *
from .saving import load_model as load_model
from .saving import save_model as save_model
from .sequential import Sequential as Sequential
