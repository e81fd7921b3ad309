"""Models, imported as `minigrad.models`."""

from .classic import *
