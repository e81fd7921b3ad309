"""A model as its layers, with shapes, numbers of weights, branches and recurrent loops."""

from __future__ import annotations

import itertools
import os
from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from minigrad.engine import tree

from ..analysis.notation import symbol
from ..analysis.text import counted
from ..analysis.wiring import ObservedWiring
from ..render.boxes import KINDS, card, framed, inked, key, panel, swatch, table
from ..render.options import Options
from ..render.picture import Picture
from ..render.style import AMBER, BLUE, GREY, LILAC
from .model_slide import Row, model_slide
from .op_graph import short

if TYPE_CHECKING:
    import graphviz

MOST_CALLS = 1000
_MEANINGS = {"input": "input", "op": "layer", "gate": "recurrent layer", "group": "model"}


def _states(layer: Any) -> list[str]:
    """The names of what a recurrent layer carries from step to step; none for any other layer."""
    cell = getattr(getattr(layer, "forward_layer", layer), "cell", None)
    return [] if cell is None else list(getattr(cell, "state_names", ["state"]))


def require_built(model: Any) -> None:
    if not getattr(model, "built", False):
        raise ValueError(
            f"{getattr(model, 'name', model)!r:.60} is not a built model, so its shapes are "
            "unknown. Give it an Input as its first layer, or call it on some data first."
        )


def _shape(x: Any) -> str:
    return str(tuple(x.shape))


@dataclass
class _Drawing:
    """What to show of each layer, and what has been drawn so far."""

    shapes: bool = True
    dtypes: bool = False
    names: bool = True
    activations: bool = True
    trainable: bool = False
    expand_nested: bool = False
    options: Options = field(default_factory=Options)
    rows: dict[str, Row] = field(default_factory=dict)  # what a slide says of each box
    kinds: set[str] = field(default_factory=set)  # those drawn, for the legend
    edges: list[tuple[str, str, dict[str, str]]] = field(default_factory=list)
    numbers: itertools.count[int] = field(default_factory=itertools.count)

    def layer(self, graph: graphviz.Digraph, layer: Any, outputs: list[Any], note: str = "") -> str:
        """Add a box, and return its id."""
        if (number := next(self.numbers)) > MOST_CALLS:
            raise ValueError(f"At most {MOST_CALLS:,} layers are drawn. Use model.summary().")
        inner = getattr(layer, "forward_layer", None) or getattr(layer, "layer", None)
        inner = inner or (getattr(layer, "cell", None) if type(layer).__name__ == "RNN" else None)
        what, states = type(layer).__name__, _states(layer)
        states = [symbol(state, course=self.options.course) for state in states]
        kind = "gate" if states else "group" if hasattr(layer, "layers") else "op"
        kind = "input" if what == "InputLayer" else kind
        what += f"({type(inner).__name__})" if inner else ""
        details = [what] if self.names else []
        if size := getattr(layer, "kernel_size", None) or getattr(layer, "pool_size", None):
            details.append("×".join(map(str, tree.leaves(size))))
        activation = getattr(getattr(inner or layer, "activation", None), "__name__", "linear")
        if self.activations and activation != "linear" and not states:
            details.append(activation)
        lines = [("formula", short(", ".join(details)))]
        for x in outputs[:4]:
            text = f"{_shape(x) if self.shapes else ''} {x.dtype if self.dtypes else ''}"
            lines.append(("value", text.strip()))
        if len(outputs) > 4:
            lines.append(("note", f"and {len(outputs) - 4} more"))
        if count := sum(weight.size for weight in layer.weights):
            state = ", frozen" if not layer.trainable else ", trainable" if self.trainable else ""
            lines.append(("weight", counted(count, "parameter") + state))
        lines = [(role, text) for role, text in (*lines, ("note", note)) if text]
        name = f"n{number}"
        self.kinds.add(kind)
        graph.node(name, card(kind, short(layer.name if self.names else what), lines))
        carried = ""
        if states:
            ways = " backwards" if getattr(layer, "go_backwards", False) else ""
            ways = " both ways" if hasattr(layer, "forward_layer") else ways
            carried = short(", ".join(states)) + ways
            label = table([("", inked(carried, BLUE))])
            self.edges.append((name, name, {"label": label, "color": BLUE, "penwidth": "2"}))
        details += filter(None, [carried and f"↻ {carried}", note and "shared"] if outputs else [])
        shapes, weights = (
            " ".join(text for role, text in lines if role == wanted)
            for wanted in ("value", "weight")
        )
        self.rows[name] = Row(
            kind, layer.name if self.names else what, ", ".join(details), shapes, weights
        )
        return name

    def model(self, graph: graphviz.Digraph, model: Any, sources: list[str]) -> list[str]:
        """Add a wired model's calls after the boxes of its inputs. Returns its outputs' boxes."""
        box_of = dict(zip(model.inputs, sources, strict=True))
        calls, seen = Counter(call.layer for call in model.nodes), Counter[Any]()
        for call in model.nodes:
            layer = call.layer
            given = [x for x in tree.leaves((call.args, call.kwargs)) if hasattr(x, "node")]
            if self.expand_nested and len(getattr(layer, "inputs", ())) == len(given) > 0:
                cluster = panel(next(self.numbers), short(layer.name))
                first = call.args[0] if call.args else None
                given = [first[k] for k in layer.input_names] if isinstance(first, dict) else given
                ends = self.model(cluster, layer, [box_of[x] for x in given])
                graph.subgraph(cluster)
                box_of |= dict(zip(call.outputs, ends, strict=True))
                continue
            seen[layer] += 1
            note = f"shared: call {seen[layer]} of {calls[layer]}" if calls[layer] > 1 else ""
            name = self.layer(graph, layer, call.outputs, note)
            box_of |= dict.fromkeys(call.outputs, name)
            states = tree.leaves(call.kwargs.get("initial_state", []))
            for source, is_state in dict.fromkeys(
                (box_of[x], any(x is s for s in states)) for x in given
            ):
                label = {"label": f"<{inked(' initial state ', GREY)}>"} if is_state else {}
                self.edges.append((source, name, label))
        return [box_of[x] for x in model.outputs]

    def subclassed(self, graph: graphviz.Digraph, model: Any) -> list[str]:
        """Add the layers of a model that is wired in `call`. Returns its outputs' boxes."""
        try:
            wiring = ObservedWiring(model)
        except Exception:  # a user's `call` may need other arguments, or real data
            boxes = [self.layer(graph, layer, []) for layer in model.layers]
            self.edges += [(a, b, {"style": "invis"}) for a, b in itertools.pairwise(boxes)]
            return []
        self.kinds.add("input")
        boxes = [f"input{i}" for i in range(wiring.inputs)]
        for i, name in enumerate(boxes):
            lines = [("value", _shape(x)) for x in wiring.results[i] if self.shapes]
            heading = f"input {i + 1}" if len(boxes) > 1 else "input"
            graph.node(name, card("input", heading, lines))
            self.rows[name] = Row("input", heading, "", " ".join(text for _, text in lines), "")
        for i, layer in enumerate(model.layers, wiring.inputs):
            note = "" if i in wiring.results else "not called"
            boxes.append(self.layer(graph, layer, wiring.results.get(i, []), note))
        self.edges += [(boxes[a], boxes[b], {}) for a, b in wiring.links]
        return [boxes[i] for i in wiring.ends]

    def picture(self, model: Any, rankdir: str, title: str | None = None) -> Picture:
        import graphviz

        require_built(model)
        body = graphviz.Digraph()
        total = sum(weight.size for weight in model.weights)
        trainable = sum(weight.size for weight in model.trainable_weights)
        subtitle = f"{total:,} parameters"
        if trainable < total:
            subtitle += f", {trainable:,} of them trainable"
        if hasattr(model, "nodes"):
            inputs = [self.layer(body, x.node.layer, [x]) for x in model.inputs]
            ends = self.model(body, model, inputs)
        elif not getattr(model, "layers", ()):
            ends = [self.layer(body, model, [])]
        elif not (ends := self.subclassed(body, model)):
            subtitle += ". A trial on zeros did not show its wiring: draw(model(x), fold='layer')."
        heading, back = short(model.name) if title is None else title, not self.options.forward
        if back:
            subtitle += ". The arrows show the way that gradients go back."
        if self.options.slide:
            links = [(a, b) for a, b, look in self.edges if look.get("style") != "invis"]
            return Picture(model_slide(heading, subtitle, self.rows, links, back))
        for end in dict.fromkeys(ends):
            body.node(f"{end}_out", f"<{inked(' output ', GREY)}>")
            self.edges.append((end, f"{end}_out", {}))
        for source, target, look in self.edges:
            body.edge(source, target, **look | ({"dir": "back", "color": AMBER} if back else {}))

        entries = [swatch(KINDS[k][0], text) for k, text in _MEANINGS.items() if k in self.kinds]
        if self.shapes:
            entries.append(key("blue:", BLUE, "output shape; None is any size"))
        half = len(entries) - 1
        if total:
            entries.append(swatch(LILAC, "weights"))
        if "gate" in self.kinds:
            entries.append(key("↻", BLUE, "state carried to the next time step"))
        legend = ["".join(entries[:half]), "".join(entries[half:])] if rankdir == "LR" else entries
        layout = {"rankdir": rankdir, "ranksep": "0.35", "nodesep": "0.3"}
        return Picture(framed(heading, subtitle, legend, body, **layout))


def draw_model(
    model: Any,
    *,
    expand_nested: bool = True,
    slide: bool = False,
    show: str = "both",
    notation: str = "keras",
    title: str | None = None,
) -> Picture:
    """The layers from left to right or, if they are many or on a slide, from the top down."""
    count = len(getattr(model, "nodes", None) or getattr(model, "layers", ()))
    return _Drawing(expand_nested=expand_nested, options=Options(slide, show, notation)).picture(
        model, "LR" if count <= 12 else "TB", title
    )


def plot_model(
    model: Any,
    to_file: str | os.PathLike[str] | None = "model.png",
    show_shapes: bool = True,
    show_dtype: bool = False,
    show_layer_names: bool = True,
    rankdir: str = "TB",
    expand_nested: bool = False,
    dpi: float = 200,
    show_layer_activations: bool = True,
    show_trainable: bool = False,
    *,
    slide: bool = False,
    show: str = "both",
    notation: str = "keras",
    title: str | None = None,
) -> Picture:
    """Draw a model with Keras' options, and save it unless `to_file` is None.

    Args:
        model: A built model.
        to_file: A .png, .svg, .pdf, .dot or .html file.
        show_shapes: Whether to show the shape of each layer's output.
        show_dtype: Whether to show its type.
        show_layer_names: Whether a box is headed by the layer's name, or by its class.
        rankdir: "TB" for top to bottom, or "LR" for left to right.
        expand_nested: Whether to draw the layers of a model that is inside the model.
        dpi: The pixels per inch of a PNG.
        show_layer_activations: Whether to show each layer's activation.
        show_trainable: Whether to mark trainable layers. Frozen ones are always marked.
        slide: Draw a 16:9 slide with large text, which has a row for each layer.
        show: With "backward", the arrows show the way that gradients go.
        notation: "keras" calls a recurrent layer's state h, and "course" calls it a.
        title: Your own title.

    >>> model = mg.Sequential([mg.Input((None, 8)), layers.GRU(4), layers.Dense(1)])
    >>> "168 parameters" in mg.utils.plot_model(model, "model.svg").svg()
    True
    """
    if rankdir not in ("TB", "LR"):
        raise ValueError(
            f"rankdir is 'TB' (top to bottom) or 'LR' (left to right), not {rankdir!r}."
        )
    if slide and rankdir == "LR":
        raise ValueError("A slide's layers go from the top down. Leave out rankdir='LR'.")
    drawing = _Drawing(
        show_shapes,
        show_dtype,
        show_layer_names,
        show_layer_activations,
        show_trainable,
        expand_nested,
        Options(slide, show, notation),
    )
    picture = drawing.picture(model, rankdir, title)
    if to_file is not None:
        picture.save(to_file, dpi)
    return picture
