"""Plan a program as loops over memory, for any processor. No code is generated here.

The data comes first, and then the passes in the order of ../pipeline.py:

- views.py: buffers, views of them, statements over views, and the `Plan` that holds them.
- lower.py: each op becomes statements (written by writer.py; elementwise.py has their types).
  rows.py has the few ops that go along a row in order, such as sorting.
- fuse.py: statements that can share a loop become one kernel, and products are recognised.
- padding.py: matrices whose rows would collide in the cache get a gap after each row.
- batch.py: a large batch is taken in slices, and long sums are split among the threads.
- routines.py: a kernel without its addresses is a routine, which all time steps can call.
- cutting.py: each call is cut along one axis, for the threads and for the cache.
- schedule.py: the calls are put in phases, between which the threads wait for each other.
- memory.py: the buffers get their places in one block of memory, the arena.
- parts.py: each thread gets its list of parts of calls.
- tiling.py: each routine gets an order of loops, an axis for its vectors, and a tile.
- printing.py: a Plan as text, after any of these passes.
"""
