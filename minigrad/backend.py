"""The settings that Keras scripts look for under `backend`."""

from minigrad.config import epsilon, floatx, set_floatx
from minigrad.utils import clear_session

__all__ = ["clear_session", "epsilon", "floatx", "set_floatx"]
