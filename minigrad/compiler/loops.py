"""How a Program holds a loop. The steps of one turn stand in it once, each marked with its Loop.

Six ops join them to the steps outside. They have no NumPy function: each back end spells them.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from minigrad.engine import Op

from .program import Loop, Program, Value


def _spelled_out(*_: object) -> None:
    raise NotImplementedError


# Inside the loop:
item = Op("item", _spelled_out)  # item(xs) is xs[t]
carry = Op("carry", _spelled_out)  # carry(first) is `first`, and later what was handed on
hand_on = Op("hand_on", _spelled_out)  # hand_on(carry, x) makes x the next turn's carry
# After it, of a value x inside it:
stacked = Op("stacked", _spelled_out)  # every turn's x, with that of position t in row t
total = Op("total", _spelled_out)  # the sum of those
last = Op("last", _spelled_out)  # the x of the turn that ran last


@dataclass
class Body:
    """All the steps of one loop, sorted by their part in it."""

    loop: Loop
    carries: list[Value] = field(default_factory=list)
    steps: list[Value] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)
    hand_ons: list[Value] = field(default_factory=list)


def blocks(program: Program) -> list[Value | Body]:
    """The program's steps, with those of each loop gathered just before its results are used."""
    bodies: dict[Loop, Body] = {}
    order: dict[Value | Loop, None] = {}
    for step in program.steps:
        if step.op in (stacked, total, last):
            bodies[step.inputs[0].loop].outputs.append(step)
        elif step.loop:
            body = bodies.setdefault(step.loop, Body(step.loop))
            roles: dict[Op | None, list[Value]] = {carry: body.carries, hand_on: body.hand_ons}
            roles.get(step.op, body.steps).append(step)
            if not body.outputs:
                order[step.loop] = order.pop(step.loop, None)
        else:
            order[step] = None
    return [bodies[x] if isinstance(x, Loop) else x for x in order]
