"""Ready-made networks. Each is an ordinary model, to compile, fit, draw and save."""

from .encoder_decoder import EncoderDecoder
from .feedforward import MLP, LeNet5
from .language_model import LanguageModel
from .transformer import PositionEmbedding, Transformer

__all__ = ["MLP", "EncoderDecoder", "LanguageModel", "LeNet5", "PositionEmbedding", "Transformer"]
