"""Where Keras has mixed precision. Using anything here is an error that says what to do."""

from minigrad.common.out_of_scope import refusing

__getattr__ = refusing(
    __name__,
    "Its layers compute in float32 or float64, without mixed precision. Remove this line.",
)
