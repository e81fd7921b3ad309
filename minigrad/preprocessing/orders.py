"""The orders in which a shuffled Dataset gives its elements.

Usually each pass has a new one. But `take` and `skip` must part the *same* order, or else a test
set would leak into training. So a pass can also be asked for by the number of its order.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from minigrad.random import SeedGenerator

Order = int | None  # None stands for a new one
Pass = Callable[[Order], Iterable[Any]]  # starts a pass


def chosen_seed(seed: int | None) -> int:
    """The seed that was given, or else one from the stream that `set_random_seed` restarts."""
    return int(SeedGenerator(seed).state.numpy()[0])


class Shuffling:
    """One source of orders, which all the Datasets that are made from it share.

    Once it `is_parted`, each of their `take`s keeps to the first order, as `skip` always does.
    """

    def __init__(self, seed: int | None, is_parted: bool = False) -> None:
        self.seed, self.is_parted, self.passes = chosen_seed(seed), is_parted, itertools.count()

    def generator(self, order: Order) -> np.random.Generator:
        return np.random.default_rng([self.seed, next(self.passes) if order is None else order])

    def mixed(self, given: Iterable[Any], size: int, order: Order) -> Iterator[Any]:
        """Give each time a random one of the next `size` elements."""
        generator, elements = self.generator(order), iter(given)
        waiting = list(itertools.islice(elements, size))
        draws = (generator.integers(size, size=1024).tolist() for _ in itertools.count())
        for element, i in zip(elements, itertools.chain.from_iterable(draws), strict=False):
            yield waiting[i]
            waiting[i] = element
        yield from map(waiting.__getitem__, generator.permutation(len(waiting)).tolist())
