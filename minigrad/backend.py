"""The settings that Keras scripts look for under `backend`."""

from .config import epsilon, floatx, set_floatx
from .utils import clear_session

__all__ = ["clear_session", "epsilon", "floatx", "set_floatx"]
