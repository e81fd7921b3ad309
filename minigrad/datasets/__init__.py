"""Data to learn from: two sets of images to download, and small tasks that need no network.

Read generated.py for the small tasks. mnist.py and fashion_mnist.py get their files by download.py.
"""

from . import fashion_mnist as fashion_mnist
from . import mnist as mnist
from .generated import adding_task as adding_task
from .generated import copy_task as copy_task
from .generated import logic_gate as logic_gate
from .generated import spirals as spirals
