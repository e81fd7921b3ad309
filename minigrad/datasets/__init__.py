"""Data to learn from: Keras' sets to download, and small tasks that need no network.

Read generated.py for the small tasks. The sets to download have a file each:

- images: mnist.py, fashion_mnist.py, cifar10.py, cifar100.py
- text: imdb.py, reuters.py
- tables: boston_housing.py, california_housing.py

They get their files by download.py, which also has `utils.get_file`, and share the steps in
preparing.py. archives.py and pickles.py read those kinds of file without trusting them.
"""

from . import boston_housing as boston_housing
from . import california_housing as california_housing
from . import cifar10 as cifar10
from . import cifar100 as cifar100
from . import fashion_mnist as fashion_mnist
from . import imdb as imdb
from . import mnist as mnist
from . import reuters as reuters
from .generated import adding_task as adding_task
from .generated import copy_task as copy_task
from .generated import logic_gate as logic_gate
from .generated import spirals as spirals
