"""The windows, kernels and maps of convolution and pooling, for one example.

A layer is recognised by what it computes: `ops.windows`, and then a product with a kernel, a
maximum or a mean. So a user's own layer is found too.
"""

from __future__ import annotations

import math
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from minigrad import ops
from minigrad.engine import Array, Tensor
from minigrad.engine.backward import backpropagate, chain_rule, topological
from minigrad.ops.sliding import Sliding, overlap_add

from .links import op_name, sources
from .text import unique
from .walk import Walk, require_loss
from .windowed import Map, Windowed

ACTIVATIONS = {*ops.activations.__all__, "tanh"}


class Found(NamedTuple):
    """Where a layer is in the graph."""

    kind: str
    windows: Tensor
    reader: Tensor  # the node that takes the windows in
    result: Tensor


class Convolutions:
    """One backward pass from `loss`, and the convolutions and poolings in it, by name."""

    def __init__(self, loss: Tensor, example: int = 0) -> None:
        require_loss(loss)
        self.order, self.grads, _ = Walk.of(loss, np.ones(loss.shape))
        self.example = example
        self.users: dict[Tensor, list[Tensor]] = defaultdict(list)
        for node in self.order:
            for x in dict.fromkeys(sources(node)):
                self.users[x].append(node)
        self.found: dict[str, Found] = {}
        for node in self.order:
            if found := self._recognised(node):
                name = node.scope[-1].name if node.scope else found.kind
                self.found[unique(name, self.found)] = found

    def _recognised(self, node: Tensor) -> Found | None:
        windows = next((x for x in map(_unreshaped, node.inputs) if _is_windows(x)), None)
        if windows is None or windows.ndim not in (4, 6):
            return None
        rank, op = windows.ndim // 2 - 1, op_name(node)
        within, after = tuple(range(rank + 1, 2 * rank + 1)), self._only_user(node)
        if op in ("max", "mean", "sum") and node.inputs[0] is windows:
            if tuple(sorted(node.params["axis"])) != within:
                return None
            if op != "sum":
                return Found("max" if op == "max" else "average", windows, node, node)
            is_mean = (
                after is not None and op_name(after) == "divide" and set(sources(after)) == {node}
            )
            return Found("average", windows, node, after) if after is not None and is_mean else None
        if op == "multiply" and node.shape == windows.shape and after is not None:
            summed = sorted(after.params["axis"]) if op_name(after) == "sum" else []
            fits = summed == [*within, 2 * rank + 1]
            fits = fits and np.size(_kernel_of(node)[1]) == math.prod(windows.shape[rank + 1 :])
            return Found("convolution", windows, node, after) if fits else None
        if op in ("contract", "matmul") and _kernel_axes(node, windows) is not None:
            return Found("convolution", windows, node, node)
        return None

    def _only_user(self, node: Tensor) -> Tensor | None:
        return self.users[node][0] if len(self.users[node]) == 1 else None

    def gradient(self, node: Tensor) -> Array:
        return np.asarray(self.grads[node]) if node in self.grads else np.zeros(node.shape)

    def layer(self, name: str) -> Windowed:
        """The numbers of one layer, and of the activation and pooling that follow it."""
        kind, windows, reader, result = self.found[name]
        source, border, how = windows.layout
        rank, batch = len(how["size"]), len(source)
        if not isinstance(self.example, (int, np.integer)) or not -batch <= self.example < batch:
            raise ValueError(f"example is from 0 to {batch - 1}, but got {self.example!r}.")

        def maps(value: Array, gradient: Array) -> Map:
            shape = (batch, *(1,) * (2 - rank), *windows.shape[1 : rank + 1], -1)
            return Map(*(x.reshape(shape)[self.example] for x in (value, gradient)))

        # Data gets no gradient in the backward pass, so send this one by the ops' own rules.
        i = next(i for i, x in enumerate(reader.inputs) if _unreshaped(x) is windows)
        back = self._sent(reader, i).reshape(windows.shape)
        gradient = np.asarray(overlap_add(back, shape=source.shape, **how))
        padded = [source[self.example], gradient[self.example]]
        widths = (border or [[0, 0]] * source.ndim)[1:-1]
        inside = [slice(a, n - b) for (a, b), n in zip(widths, source.shape[1:], strict=False)]
        geometry = [how["size"], how["strides"], how["dilation"]]
        folded = rank == 1 and kind == "convolution" and _groups(reader) == 1
        if rank == 1:
            padded = [x.T[..., None] if folded else x[None] for x in padded]
            rows = len(padded[0])
            inside = [slice(0, rows), *inside]
            geometry = [(n, *x) for n, x in zip((rows, 1, 1), geometry, strict=True)]
        size, strides, dilation = geometry
        output = maps(result._value, self.gradient(result))
        layer = Windowed(
            name, kind, how, Map(*padded), (inside[0], inside[1]), size, strides, dilation, output
        )
        if kind != "convolution":
            between = topological(result, since=windows.serial)
            shares = backpropagate(between, np.ones(result.shape, result.dtype))[windows]
            layer.shares = shares[self.example].reshape(*output.value.shape[:2], *layer.size, -1)
            return layer

        layer.folded = folded
        end = self._add_weights(layer, self.found[name])
        layer.output = maps(end._value, self.gradient(end))
        end, layer.activation = self._activation(end)
        if layer.activation:
            layer.activated = maps(end._value, self.gradient(end))
        for other, found in self.found.items():
            if found.kind != "convolution" and _unpadded(found.windows) is end:
                layer.pool = self.layer(other)
        return layer

    def _sent(self, node: Tensor, i: int) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(chain_rule(node, i, self.gradient(node), node._value, node.saved))

    def _add_weights(self, layer: Windowed, found: Found) -> Tensor:
        """Give a convolution its kernel and bias, and return the node of their sum."""
        _, windows, reader, result = found

        def weight(node: Tensor, i: int) -> Map:
            x = node.inputs[i]
            if len(self.users[x]) > 1:
                layer.elsewhere = "other uses"
            return Map(node.saved[i], self.grads[x] if x in self.grads else self._sent(node, i))

        layer.elsewhere = "other examples" if len(windows) > 1 else ""
        axes, filters = _kernel_axes(reader, windows), layer.output.value.shape[2]
        shape = (*layer.how["size"], windows.shape[-1] // _groups(reader), filters)
        kernel = [x.transpose(axes).reshape(shape) for x in weight(reader, _kernel_of(reader)[0])]
        if len(shape) == 3:
            kernel = [x.swapaxes(0, 1)[:, :, None] if layer.folded else x[None] for x in kernel]
        layer.kernel = Map(*kernel)

        while (after := self._only_user(result)) is not None and op_name(after) == "reshape":
            if after.shape[:-1] != windows.shape[: len(shape) - 1]:
                break
            result = after
        if after is not None and op_name(after) == "add" and after.scope == result.scope:
            i = int(after.inputs[0] is result)
            bias = after.inputs[i]
            if (
                isinstance(bias, Tensor)
                and bias.size == filters
                and bias.shape[-1:] in ((), (filters,))
            ):
                layer.bias, result = Map(*(x.ravel() for x in weight(after, i))), after
        return result

    def _activation(self, start: Tensor) -> tuple[Tensor, str]:
        """The end of the activations that follow `start`, and their name; "" if there is none.

        A loss also works cell by cell, so an op counts only in a layer, or if it is an activation.
        """
        chain = {start: None}
        for node in self.order:
            maps = [x for x in sources(node) if x.shape == start.shape]
            if maps and node.op and node.op.elementwise and all(x in chain for x in maps):
                in_layer = bool(node.scope and node.scope[-1].kind)
                if node.shape == start.shape and (in_layer or op_name(node) in ACTIVATIONS):
                    chain[node] = None
        _, *nodes = chain
        if len(nodes) != 1 or nodes[0].op is None:
            return (nodes[-1], "activated") if nodes else (start, "")
        return nodes[0], {"relu": "ReLU"}.get(nodes[0].op.name, nodes[0].op.name)


def _is_windows(x: object) -> bool:
    return isinstance(x, Tensor) and isinstance(x.layout, Sliding)


def _unreshaped(x: Any) -> Any:
    """What `x` was before any reshapes, by which windows become the rows of a matrix."""
    while isinstance(x, Tensor) and (op_name(x) == "reshape" or isinstance(x.layout, Tensor)):
        x = x.inputs[0] if x.op else x.layout
    return x


def _unpadded(windows: Tensor) -> Tensor | None:
    """The node that `windows` were cut from, before its padding. None for plain data."""
    if not windows.inputs:
        return None
    x: Tensor = windows.inputs[0]
    if windows.layout.border:
        x = sources(x)[0] if op_name(x) == "where" else x
        x = sources(x)[0]
    return x


def _kernel_of(product: Tensor) -> tuple[int, Array]:
    """Which input of a product is not the windows, and its value."""
    i = int(_is_windows(_unreshaped(product.inputs[0])))
    return i, product.saved[i]


def _kernel_axes(product: Tensor, windows: Tensor) -> list[int] | None:
    """The order that makes the kernel's axes (*size, channels, filters).

    None if the product does not sum over each whole window.
    """
    (i, kernel), outer = _kernel_of(product), windows.ndim // 2
    mine, depth = product.saved[1 - i], math.prod(windows.shape[outer:])
    if op_name(product) != "contract":
        fits = op_name(product) == "multiply" or (i == 1 and mine.shape[-1] == depth)
        return list(range(kernel.ndim)) if fits else None
    *letters, out = product.params["spec"]
    summed = [letter for letter in letters[1 - i] if letter not in out]
    places = "".join(letter for letter in letters[1 - i] if letter not in letters[i])
    filters = [letter for letter in letters[i] if letter not in summed]  # a group's letter first
    in_order = letters[1 - i].startswith(places) and out == places + "".join(filters)
    if not in_order or math.prod(mine.shape[len(places) :]) != depth:
        return None
    return [letters[i].index(letter) for letter in summed + filters]


def _groups(product: Tensor) -> int:
    """Into how many groups a product splits the channels: the axes that all three arrays share."""
    if op_name(product) != "contract":
        return 1
    left, right, out = product.params["spec"]
    return math.prod(n for n, x in zip(product.shape, out, strict=True) if x in left and x in right)
