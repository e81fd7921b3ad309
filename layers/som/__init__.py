"""Kohonen's self-organising map."""

from .layer import SOM as SOM
