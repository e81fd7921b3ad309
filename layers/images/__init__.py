"""Layers that prepare images, and layers that vary them at random while a model trains.

- base.py: what they share. They take one image or a batch, and the random ones act in training.
- sizes.py: resizing and cropping.
- moves.py: flips, rotations, zooms and shifts. sampling.py reads an image between its pixels.
- colours.py: contrast and brightness.
"""
