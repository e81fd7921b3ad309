"""Names for the types that the engine's signatures use."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Operand: TypeAlias = Any  # a Tensor, an array, a number or a nested list of those
Axis: TypeAlias = int | tuple[int, ...] | list[int] | None
Rule: TypeAlias = Callable[..., Any]  # (g, out, *inputs) to the gradient of one input

NUMBER = (float, int, np.generic)
