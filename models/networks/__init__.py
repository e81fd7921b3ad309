"""Ready-made networks. Each is an ordinary model, to compile, fit, draw and save.

Read them in this order:

1. feedforward.py: the multilayer perceptron and LeNet-5.
2. language_model.py: a recurrent network that predicts the next token. cells.py finds its
   recurrent layer by name, text.py splits its text, and sampler.py draws new text from it.
3. encoder_decoder.py: from one sequence to another.
4. transformer.py: attention in place of recurrence.
"""

from .encoder_decoder import EncoderDecoder
from .feedforward import MLP, LeNet5
from .language_model import LanguageModel
from .transformer import PositionEmbedding, Transformer

__all__ = ["MLP", "EncoderDecoder", "LanguageModel", "LeNet5", "PositionEmbedding", "Transformer"]
