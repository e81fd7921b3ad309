"""Layers that turn text and categories into numbers.

Read encoding.py first (from ids to vectors), and then lookup.py, the base of every layer that has a
vocabulary. integers.py, strings.py and vectorization.py have one such layer each.
bins.py has the two layers that need no vocabulary.

text.py says how strings pass through a model. tokens.py splits many strings at once and gives each
token a number, which finder.py looks up. fingerprint.py spreads unknown strings over ids.
"""

from .bins import Discretization as Discretization
from .bins import Hashing as Hashing
from .encoding import CategoryEncoding as CategoryEncoding
from .integers import IntegerLookup as IntegerLookup
from .lookup import Lookup as Lookup
from .strings import StringLookup as StringLookup
from .text import Text as Text
from .text import TextLayer as TextLayer
from .vectorization import TextVectorization as TextVectorization
