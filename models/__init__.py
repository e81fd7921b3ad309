"""Models, imported as `minigrad.models`. A model is a layer that can be trained and saved.

Read model.py first, then functional.py (with wiring/) and sequential.py. training/ has `compile`
and `fit`, summary.py the table of layers, and saving/ the files. networks/ has ready-made models,
and classic/ the networks that learn by rules of their own.
"""

from . import saving
from .classic import *
from .functional import Functional as Functional
from .model import Model as Model
from .model import clone_model as clone_model
from .networks import *
from .saving import load_model as load_model
from .saving import model_from_json as model_from_json
from .saving import save_model as save_model
from .sequential import Sequential as Sequential

# Both of these are built on Model, which therefore cannot import them.
Model._functional, Model._saving = Functional, saving
