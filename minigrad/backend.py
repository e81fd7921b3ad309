"""The settings that Keras scripts look for under `backend`."""

from minigrad.config import backend as backend
from minigrad.config import epsilon as epsilon
from minigrad.config import floatx as floatx
from minigrad.config import image_data_format as image_data_format
from minigrad.config import set_floatx as set_floatx
from minigrad.config import set_image_data_format as set_image_data_format
from minigrad.utils import clear_session as clear_session
