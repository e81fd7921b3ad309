"""Small tasks that are made on the spot. Each function returns `(x, y)`."""

from __future__ import annotations

import itertools
from collections.abc import Callable

import numpy as np

from minigrad import config, random
from minigrad.common.lookup import lookup
from minigrad.engine import Array, Operand

GATES: dict[str, Callable[[Array], Operand]] = {
    "and": lambda x: x.all(1),
    "or": lambda x: x.any(1),
    "xor": lambda x: x.sum(1) % 2 == 1,
    "nand": lambda x: ~x.all(1),
    "nor": lambda x: ~x.any(1),
    "xnor": lambda x: x.sum(1) % 2 == 0,
}


def logic_gate(name: str = "xor", inputs: int = 2, bipolar: bool = False) -> tuple[Array, Array]:
    """The truth table of and, or, xor, nand, nor or xnor: `(2**inputs, inputs)` and `(2**inputs,)`.

    Args:
        name: The gate. With more than two inputs, xor is true if an odd number of them are.
        inputs: How many inputs it has, from 1 to 20.
        bipolar: Whether false is -1, instead of 0. True is always 1.

    >>> x, y = mg.datasets.logic_gate("xor")
    >>> x.tolist(), y.tolist()
    ([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]], [0, 1, 1, 0])
    """
    if inputs not in range(1, 21):
        raise ValueError(f"A truth table has 1 to 20 inputs, but got {inputs!r}.")
    x = np.array(list(itertools.product([False, True], repeat=inputs)))
    y = lookup(name, "gate", GATES)(x)
    false = -1 if bipolar else 0
    return np.where(x, 1, false).astype(config.floatx()), np.where(y, 1, false)


def spirals(
    samples: int = 300,
    classes: int = 3,
    noise: float = 0.03,
    turns: float = 1.0,
    seed: int | None = None,
) -> tuple[Array, Array]:
    """Points `(samples, 2)` on interleaved arms of radius 1, and their arms, in random order.

    Args:
        samples: The number of points.
        classes: The number of arms.
        noise: The standard deviation of what is added to each coordinate.
        turns: How many times an arm goes round the centre.
        seed: A number that fixes the result. By default, it follows `mg.random.seed`.

    >>> x, y = mg.datasets.spirals(90)
    >>> x.shape, np.bincount(y).tolist()
    ((90, 2), [30, 30, 30])
    """
    _require(1, samples=samples, classes=classes)
    generator = random.stream(seed).numpy()
    y = generator.permutation(samples) % classes
    radius = generator.uniform(0.1, 1, samples)  # at the very centre the arms would touch
    angle = 2 * np.pi * (turns * radius + y / classes)
    x = radius[:, None] * np.stack([np.cos(angle), np.sin(angle)], axis=1)
    return (x + generator.normal(0, noise, x.shape)).astype(config.floatx()), y


def adding_task(
    samples: int = 1000, steps: int = 50, seed: int | None = None
) -> tuple[Array, Array]:
    """Add the two marked numbers of a sequence: `(samples, steps, 2)` and `(samples, 1)`.

    Each step has a number from 0 to 1 and a marker, which is 1 once in each half. Always
    answering 1 has a mean squared error of 1/6; doing better takes a long memory.

    Args:
        samples: The number of sequences.
        steps: Their length, at least 2.
        seed: A number that fixes the result. By default, it follows `mg.random.seed`.

    >>> x, y = mg.datasets.adding_task(4, steps=10)
    >>> np.allclose((x[..., 0] * x[..., 1]).sum(1), y[:, 0])
    True
    """
    _require(1, samples=samples)
    _require(2, steps=steps)
    generator = random.stream(seed).numpy()
    x = np.zeros((samples, steps, 2), config.floatx())
    x[..., 0] = generator.random((samples, steps))
    marked = generator.integers([0, steps // 2], [steps // 2, steps], (samples, 2))
    np.put_along_axis(x[..., 1], marked, 1, axis=1)
    return x, x.prod(axis=2).sum(axis=1, keepdims=True)


def copy_task(
    samples: int = 1000, length: int = 5, delay: int = 10, symbols: int = 8, seed: int | None = None
) -> tuple[Array, Array]:
    """Repeat a message after a wait: ids `(samples, 2 * length + delay)`, both in and out.

    0 is a blank, the message uses 1 to `symbols`, and `symbols + 1` is the signal to answer.

    Args:
        samples: The number of sequences.
        length: The length of the message.
        delay: The number of steps between the message and the answer.
        symbols: How many different ids a message can use.
        seed: A number that fixes the result. By default, it follows `mg.random.seed`.

    >>> x, y = mg.datasets.copy_task(1, length=2, delay=3, symbols=1)
    >>> x.tolist(), y.tolist()
    ([[1, 1, 0, 0, 2, 0, 0]], [[0, 0, 0, 0, 0, 1, 1]])
    """
    _require(1, samples=samples, length=length, delay=delay, symbols=symbols)
    message = random.stream(seed).numpy().integers(1, symbols + 1, (samples, length))
    x, y = np.zeros((2, samples, 2 * length + delay), int)
    x[:, :length] = y[:, -length:] = message
    x[:, -length - 1] = symbols + 1
    return x, y


def _require(least: int, **counts: int) -> None:
    for name, count in counts.items():
        if not isinstance(count, (int, np.integer)) or count < least:
            raise ValueError(f"`{name}` is a whole number from {least} up, but got {count!r}.")
