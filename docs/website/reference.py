"""The API reference, read from the package. `python -m docs.website.reference` writes api.md."""

import inspect
import pkgutil
import re
import sys
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

import minigrad as mg
from minigrad.engine.op import Op

from . import ROOT, fenced

MODULES = {
    "mg": "Tensors, pictures and teaching",
    "mg.ops": "Ops",
    "mg.ops.image": "Image ops",
    **{
        f"mg.{name}": name.rpartition(".")[2].capitalize()
        for name in (
            *("layers", "models", "activations", "initializers", "regularizers", "constraints"),
            *("losses", "metrics", "optimizers", "optimizers.schedules", "callbacks", "plots"),
            *("datasets", "utils", "saving", "random", "config"),
        )
    },
}
# A module's public names are those defined in it or below it, and its second addresses. These
# tables hold the exceptions: names that it has from elsewhere, and names only for minigrad's use.
BORROWED = {
    "mg.layers": ["mask_of"],
    "mg.ops": [f"{kind}_crossentropy" for kind in ("binary", "categorical", "sparse_categorical")],
    "mg.saving": ["register_keras_serializable", "custom_object_scope", "get_custom_objects"],
}
INTERNAL = {
    *("CallbackGroup", "Lookup", "Node", "Symbolic", "Text", "TextLayer", "as_tensor", "axes"),
    *("deserialize", "deserializer", "get", "getitem", "kept", "map_shapes", "neighbours"),
    *("blended", "cropped_size"),
    *("middle", "parameters", "serialize", "shape_of", "stream", "symbols"),
}
INTRODUCTION = """\
# The API

<!-- Written by `python -m docs.website.reference`. Edit the docstrings, and not this page. -->

The public names after `import minigrad as mg`, by the file that defines them, with other spellings
in brackets. `help(mg.layers.LSTM)` gives the arguments, the methods and an example. On the site,
each name links to that text. Ops need no `ops.`: write `mg.tanh(x)`. `mg.backend` and
`mg.preprocessing.sequence` repeat a few names where older Keras scripts look for them.
"""


@dataclass
class Entry:
    """A public function or class, under its own name and any other spellings."""

    module: str
    name: str
    value: object
    others: list[str] = field(default_factory=list)

    @property
    def file(self) -> str:
        """The file that defines it, from the root of the repository."""
        home = self.value.__module__
        if isinstance(self.value, Op):  # an instance, whose __module__ is that of its class
            families = (m for name, m in sys.modules.items() if name.startswith("minigrad.ops."))
            offering = [m for m in families if self.name in getattr(m, "__all__", ())]
            home = offering[0].__name__ if offering else "minigrad.ops.elementwise"
        return Path(sys.modules[home].__file__).resolve().relative_to(ROOT).as_posix()


def offered(address: str) -> dict[str, object]:
    """A module's public functions and classes, without the tools that it imports for itself."""
    module = pkgutil.resolve_name("minigrad" + address.removeprefix("mg"))
    own = module.__name__
    declared = [*BORROWED.get(address, ()), *" ".join(mg._ADDRESSES.get(own, {}).values()).split()]
    found = {name: getattr(module, name) for name in declared}
    for name, value in vars(module).items():
        if inspect.ismodule(value) and "load_data" in vars(value):
            inner = offered(f"{address}.{name}")
            found |= {f"{name}.{key}": function for key, function in inner.items()}
        elif callable(value) and name[0] != "_" and name not in INTERNAL:
            home = getattr(value, "__module__", None) or ""
            if home.startswith(own) or (module is mg.ops and isinstance(value, Op)):
                found[name] = value
    return found


def entries() -> dict[str, list[Entry]]:
    """Each module's entries. What `mg` takes from a module that has a page is on that page."""
    result, first = {address: [] for address in MODULES}, {}
    for address in sorted(MODULES, key=lambda address: address == "mg"):
        here = dict(first) if address == "mg" else {}
        names = offered(address)
        for name in sorted(names, key=lambda n: (n != getattr(names[n], "__name__", n), -len(n))):
            value = names[name]
            if id(value) in here:
                here[id(value)].others.append(f"{address}.{name}")
            else:
                here[id(value)] = entry = Entry(address, name, value)
                first.setdefault(id(value), entry)
                result[address].append(entry)
        result[address].sort(key=lambda entry: entry.name.lower())
    return result


def listed(entry: Entry, linked: bool) -> str:
    name, start = f"`{entry.name}`", f"{entry.module}."
    name = f"[{name}](api/{entry.module}.md#{entry.name})" if linked else name
    others = [f"`{other.removeprefix(start)}`" for other in entry.others if other.startswith(start)]
    return f"{name} ({', '.join(others)})" if others else name


def index(linked: bool = False) -> str:
    """docs/api.md. With `linked`, each name leads to its entry in the reference."""
    lines = [INTRODUCTION]
    for address, found in entries().items():
        lines += [f"## {MODULES[address]}", "", f"| Source | In `{address}` |", "| --- | --- |"]
        for file in sorted({entry.file for entry in found}):
            shown = [listed(entry, linked) for entry in found if entry.file == file]
            label = file.removeprefix("minigrad/")
            lines.append(f"| [{label}](../{file}) | {', '.join(shown)} |")
        lines.append("")
    return "\n".join(lines)


def plain(text: str) -> str:
    """Keep a docstring's signs from being read as Markdown or HTML, outside its `code`."""
    parts = re.split(r"(`[^`]*`)", text)
    parts[::2] = [re.sub(r"[\\*_\[\]]", r"\\\g<0>", p).replace("<", "&lt;") for p in parts[::2]]
    return "".join(parts)


def described(value: object) -> str:
    """A docstring as Markdown: its prose, equations, arguments and examples."""
    blocks = []
    for block in re.split(r"\n\s*\n|\n(?=Args:)", inspect.getdoc(value) or ""):
        heading, _, rest = block.partition("\n")
        if block.startswith(">>>"):
            blocks.append(fenced(block, "pycon"))
        elif heading == "Args:":
            items = [item.partition(": ") for item in re.split(r"\n(?=\S)", textwrap.dedent(rest))]
            rows = [f"- `{name}`: {plain(' '.join(text.split()))}" for name, _, text in items]
            blocks.append("\n".join(rows))
        elif block.startswith(" "):
            blocks.append(fenced(textwrap.dedent(block)))
        else:
            blocks.append(plain(block))
    return "\n\n".join(blocks)


def signature(name: str, value: object) -> str:
    """How it is called, without the types. An op's docstring starts with that itself."""
    if isinstance(value, (Op, property)) or not callable(value):
        return ""
    if inspect.isclass(value) and issubclass(value, Exception):
        return ""
    given = [p for p in inspect.signature(value).parameters.values() if p.name != "self"]
    bare = inspect.Signature([p.replace(annotation=p.empty) for p in given])
    return fenced(name + re.sub(r"<function (\S+) at \w+>", r"\1", str(bare)), "python")


def members(cls: type, public: set[type]) -> dict[str, object]:
    """A class's documented methods and properties, but for those of its public bases."""
    bases = [base for base in cls.__mro__[1:] if base in public]
    found = {}
    for owner in reversed(cls.__mro__):
        if owner.__module__.startswith("minigrad") and not any(issubclass(b, owner) for b in bases):
            for name in vars(owner):
                value = getattr(owner, name, None)
                is_member = inspect.isroutine(value) or isinstance(value, property)
                if name[0] != "_" and is_member and value.__doc__:
                    found[name] = value
    return dict(sorted(found.items()))


def source_link(entry: Entry) -> str:
    text = (ROOT / entry.file).read_text("utf-8")
    name = entry.name.rpartition(".")[2]
    start = re.search(rf"^(?:def |class )?{name}\b", text, re.MULTILINE)
    line = f"#L{text.count(chr(10), 0, start.start()) + 1}" if start else ""
    return f"[Source](../../{entry.file}{line})"


def pages() -> dict[str, str]:
    """A page for each module, by its path."""
    everything = entries()
    classes = {
        e.value: e for found in everything.values() for e in found if inspect.isclass(e.value)
    }
    result = {}
    for address, found in everything.items():
        parts = [f"# {address}"]
        for entry in found:
            name, value, notes = entry.name, entry.value, [source_link(entry)]
            if entry.others:
                notes.append("Also " + ", ".join(f"`{other}`" for other in entry.others))
            bases = [classes[b] for b in getattr(value, "__mro__", ())[1:] if b in classes]
            notes += [f"Derives from [{b.name}]({b.module}.md#{b.name})" for b in bases[:1]]
            parts += [f"## {plain(name)} {{#{name}}}", signature(f"{address}.{name}", value)]
            parts += [described(value), " · ".join(notes)]
            if inspect.isclass(value):
                for key, member in members(value, set(classes)).items():
                    parts.append(f"### {plain(f'{name}.{key}')} {{#{name}.{key}}}")
                    parts += [signature(key, member), described(member)]
        result[f"docs/api/{address}.md"] = "\n\n".join(filter(None, parts)) + "\n"
    return result


if __name__ == "__main__":
    (ROOT / "docs" / "api.md").write_text(index(), "utf-8", newline="\n")
