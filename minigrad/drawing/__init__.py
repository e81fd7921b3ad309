"""Pictures of graphs, models and backpropagation: graph -> numbers -> DOT -> file."""

from .picture import Picture as Picture
