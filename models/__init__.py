"""Models, imported as `minigrad.models`."""

from .classic import *
from .functional import Functional as Functional
from .model import Model as Model
from .sequential import Sequential as Sequential
