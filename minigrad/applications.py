"""Where Keras has pretrained networks. Using anything here is an error that says what to do."""

from minigrad.common.out_of_scope import refusing

__getattr__ = refusing(
    __name__,
    "It has no pretrained networks. Train a small one from layers, or use Keras itself.",
)
