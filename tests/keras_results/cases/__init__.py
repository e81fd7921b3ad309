"""The cases. Each file has a few scripts, and a function `cases` that lists the calls of them."""

from . import fits, layers, losses, metrics, optimizers, random_numbers, sequences, weights

FAMILIES = {
    module.__name__.rpartition(".")[2]: list(module.cases())
    for module in (layers, sequences, losses, metrics, optimizers, weights, random_numbers, fits)
}
