"""The compiler's passes, in order. Each takes one form of the program and returns the next.

The first passes rewrite a `Program`, and NumPy can run what they leave. From `lower` on, the form
is a `Plan` of loops over memory, which is what machine code is made from.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from minigrad import config

from .backends import Backend, native_runner
from .backends.numpy_source import NumPyRunner
from .kernels import batch, cutting, fuse, lower, memory, padding, parts, routines, schedule, tiling
from .kernels.printing import listing
from .passes import hoisting, pruning, recomputing, stacking, winograd
from .program import Program
from .target import Target

PASSES: dict[str, Callable[[Any, Target], Any]] = {
    "hoist": hoisting.hoist,  # a product that a loop adds up is done after it, for all turns
    "stack": stacking.stack,  # a sum of many products becomes one long product
    "prune": pruning.prune,  # steps that nothing needs are dropped
    "winograd": winograd.winograd,  # a product with 3×3 windows takes fewer multiplications
    "recompute": recomputing.recompute,  # a large, cheap array is made again and not kept
    "lower": lower.lower,  # ops become statements over views of buffers
    "drop_unread": lower.drop_unread,  # statements that nothing reads are dropped
    "epilogues": fuse.attach_epilogues,  # a sum takes along the cheap work that follows it
    "fuse": fuse.fuse,  # statements that can share a loop become one kernel
    "products": fuse.find_products,  # a multiply and then a sum become one statement
    "pad": padding.pad,  # rows that would collide in the cache get a gap
    "slice_batch": batch.slice_batch,  # a large batch is taken in slices that fit the cache
    "split_sums": batch.split_sums,  # a long sum becomes one partial sum for each thread
    "encode": routines.encode,  # kernels that differ only in addresses share a routine
    "gather_loops": routines.gather_loops,  # the calls of a loop become one call
    "cut": cutting.cut,  # each call is cut along one axis, for the threads
    "schedule": schedule.schedule,  # calls go into phases, between which the threads wait
    "allocate": memory.allocate,  # each buffer gets a place in one block of memory
    "distribute": parts.distribute,  # each thread gets its list of parts, with their addresses
    "tile": tiling.tile,  # each routine gets an order of loops, vectors and a tile
}
STAGES = ("trace", *PASSES, "numpy", "llvm")


def run(program: Program, target: Target, until: str) -> Any:
    """What `program` has become after the pass named `until`. The program itself is not changed."""
    form: Any = program
    for name in STAGES[1 : STAGES.index(until) + 1]:
        form = PASSES[name](form, target)
    return form


def compile(
    program: Program,
    backend: type[Backend],
    sibling: Backend | None = None,
    threads: int | None = None,
) -> Backend:
    """Put a program through the passes that a back end needs, and make it ready to run."""
    target = backend.target(threads or config.threads())
    return backend(run(program, target, backend.last_pass), sibling)


def printed(program: Program, name: str, stage: str | None = None) -> str:
    """The text of a program at one of the `STAGES`, by default as a NumPy function called `name`.

    "numpy" and "llvm" are the very texts that those back ends run.
    """
    stage = "numpy" if stage is None else stage
    if stage not in STAGES:
        raise ValueError(f"There is no stage {stage!r}. The stages are {', '.join(STAGES)}.")
    backend = NumPyRunner if stage == "numpy" else native_runner()
    target = backend.target(config.threads()) if backend else Target(config.threads())
    if stage == "trace" or stage in PASSES:
        form = run(program, target, stage)
        return NumPyRunner.source(form, name) if isinstance(form, Program) else listing(form, name)
    if backend is None:
        raise ImportError('The stage "llvm" needs a working llvmlite: pip install llvmlite.')
    return backend.source(run(program, target, backend.last_pass), name)
