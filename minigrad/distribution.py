"""Where Keras has training on several devices. Any use is an error that says what to do."""

from minigrad.common.out_of_scope import refusing

__getattr__ = refusing(
    __name__,
    "It runs on the CPU of one computer. A saved model opens in Keras, which can use more.",
)
