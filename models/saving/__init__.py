"""Models in Keras' own files: `.keras` for a whole model, `.weights.h5` for its numbers."""

from .files import load_model as load_model
from .files import load_weights as load_weights
from .files import save_model as save_model
from .files import save_weights as save_weights
from .reading import deserialize_keras_object as deserialize_keras_object
from .writing import serialize_keras_object as serialize_keras_object
