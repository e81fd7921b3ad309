"""Getting raw data into shape. All of these functions are in `minigrad.utils` too, as in Keras.

Read dataset.py first: the loaders all return its Dataset.

- elements.py: what a Dataset holds. orders.py: its shuffling. binding.py: the functions that it
  is given.
- series.py: windows of a time series, and splitting. sequence.py: padding.
- image.py: image files. image_folders.py, text.py: folders of files, which folders.py labels.
- fitting.py: resizing a folder's images.
- ahead.py: loading in parallel. arguments.py: the loaders' checks.
"""

from . import image as image
from . import sequence as sequence
from .dataset import Dataset as Dataset
from .image import array_to_img as array_to_img
from .image import img_to_array as img_to_array
from .image import load_img as load_img
from .image import save_img as save_img
from .image_folders import image_dataset_from_directory as image_dataset_from_directory
from .series import split_dataset as split_dataset
from .series import timeseries_dataset_from_array as timeseries_dataset_from_array
from .text import text_dataset_from_directory as text_dataset_from_directory
