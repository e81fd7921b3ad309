"""Kohonen's self-organising map. Read the files in this order:

1. competition.py: distances, the winner, and Kohonen's rule.
2. lattice.py: where the units sit, and their neighbourhoods.
3. layer.py: the SOM layer, and its online and batch training. training.py has the parts of that:
   the starting units, the schedules and the batch step. settings.py checks the arguments.
4. readings.py: winners, errors and the U-matrix of a trained map. plots.py draws them.
"""

from .layer import SOM as SOM
