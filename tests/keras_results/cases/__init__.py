"""The cases. Each file has a few scripts, and a function `cases` that lists the calls of them."""

from . import (
    fits,
    images,
    layers,
    losses,
    metrics,
    optimizers,
    random_numbers,
    sequences,
    small_ops,
    tensorboard,
    weights,
)

FAMILIES = {
    module.__name__.rpartition(".")[2]: list(module.cases())
    for module in (
        *(layers, images, sequences, small_ops, losses, metrics, optimizers),
        *(weights, random_numbers, fits, tensorboard),
    )
}
