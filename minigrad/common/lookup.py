"""Names that stand for objects, as "adam" does for `Adam()`."""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping
from typing import Any

from .configurable import Configurable


def snake_case(name: str) -> str:
    """`SimpleRNN` to `simple_rnn`, and `Conv2D` to `conv2d`."""
    words = re.sub(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", re.sub(r"\W", "", name))
    return words.lower()


def suggestion(name: str, known: Any) -> str:
    """The end of an error message about a name that is not among the `known` ones."""
    close = difflib.get_close_matches(name[:100].lower(), known, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(sorted(known))}."


def lookup(identifier: Any, kind: str, table: Mapping[str, Any]) -> Any:
    """What `identifier` stands for: a name in `table`, or else an object or function itself.

    A class in the table is called with its defaults. Case and underscores in a name don't matter.
    """
    if isinstance(identifier, str):
        loose = {name.replace("_", "").lower(): entry for name, entry in table.items()}
        found = table.get(identifier, loose.get(identifier.replace("_", "").lower()))
        if found is None:
            raise ValueError(f"There is no {kind} {identifier!r}. {suggestion(identifier, table)}")
        return found() if isinstance(found, type) else found
    if isinstance(identifier, type):
        name = identifier.__name__
        raise TypeError(f"The {kind} is the class {name} itself. Make one of it: {name}().")
    if not callable(identifier) and not isinstance(identifier, Configurable):
        raise TypeError(f"The {kind} is a name, an object or a function, not {identifier!r:.80}.")
    return identifier
