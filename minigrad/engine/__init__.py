"""Automatic differentiation. Three files hold all of reverse mode; read them in this order.

1. op.py: an op computes a value, and links it to its inputs.
2. tensor.py: the Tensor is that value, and a node of the graph.
3. backward.py: one loop takes the gradient from the result back to the leaves.

Each of the other files adds one thing, and can be read alone.

- operators.py: `x * y` and `x.sum()` call the ops of those names.
- conversion.py: lists and arrays become Tensors.
- interop.py, dispatch.py: Tensors in Python's and NumPy's own functions.
- variable.py: weights, whose values are replaced. undo.py puts the old values back.
- sparse.py: the gradient of a slice, which is mostly zeros.
- nonfinite.py: what was not selected adds nothing, even if its slope is NaN.
- release.py: the graphs of past training steps are freed.
- dropping.py: so are large values that no rule reads. folding.py: the gradient of large windows.
- modes.py: `no_grad` and `scope`. tracing.py: how the compiler listens to the engine.
- derivatives.py: `grad` and its relatives, on the nested arguments of tree.py.
- gradient_tape.py: TensorFlow's way to ask for the same gradients.
- primitive.py, gradcheck.py: add an op of your own, and check it.
- aliases.py: the names of the types in signatures.

The ops are built on the engine, so the engine names them only when it calls them, as `mg.ops`.
"""

from . import backward as backward
from . import conversion as conversion
from . import derivatives as derivatives
from . import dispatch as dispatch
from . import release as release
from . import variable as variable
from .aliases import Array, Axis, Operand, Rule
from .conversion import lift, numbers, operand
from .modes import Ambient, Frame, mode, no_grad, scope, untraced
from .op import Op
from .tensor import Tensor, wrap
from .variable import Variable

# fmt: off
__all__ = [
    "Ambient", "Array", "Axis", "Frame", "Op", "Operand", "Rule", "Tensor", "Variable", "lift",
    "mode", "no_grad", "numbers", "operand", "scope", "untraced", "wrap",
]
# fmt: on
