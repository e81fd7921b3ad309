"""Models in Keras' own files: `.keras` for a whole model, `.weights.h5` for its numbers.

Read files.py first: it has the public functions, and calls the rest.

- writing.py, reading.py: a model's layers as JSON, and back. They use names.py for classes and
  functions, and operations.py for the ops between layers.
- paths.py: where each layer's numbers are in a file. order.py sees that none are swapped.
- state.py: the weights and the optimizer's state. extras.py: the state that Keras leaves out.
- configs.py: a model from its JSON or its config alone. vocabularies.py: those of lookup layers.
- archive.py, hdf5.py: the two kinds of file, as bytes. limits.py bounds what a file may ask for.
- migration.py, keras2.py: files from earlier versions of minigrad, and from Keras 2.
"""

from .configs import model_from_config as model_from_config
from .configs import model_from_json as model_from_json
from .configs import rebuilt_with as rebuilt_with
from .files import load_model as load_model
from .files import load_weights as load_weights
from .files import save_model as save_model
from .files import save_weights as save_weights
from .reading import deserialize_keras_object as deserialize_keras_object
from .writing import serialize_keras_object as serialize_keras_object
