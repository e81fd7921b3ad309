"""Each pass, on a program that is small enough to work out by hand. None needs llvmlite."""

import functools
import itertools

import numpy as np
import pytest

import minigrad as mg
from minigrad.compiler import pipeline
from minigrad.compiler.backends.numpy_source import NumPyRunner
from minigrad.compiler.jit.rolling import Roller
from minigrad.compiler.kernels import memory
from minigrad.compiler.program import Value, guard
from minigrad.compiler.target import Target
from minigrad.compiler.trace import trace


def arrays_of(shapes):
    rng = np.random.default_rng(0)
    return [rng.normal(size=shape).astype("float32") for shape in shapes]


def after(stage, function, *shapes, tape=None, **target):
    program = trace(function, arrays_of(shapes), ["x"] * len(shapes), tape).program
    return pipeline.run(program, Target(**target), stage)


def ops(program):
    return [step.op.name for step in program.steps]


def bodies(plan):
    return [[s.op for s in kernel.body] for kernel in plan.work]


def dense(x, w, b):
    return mg.relu(x @ w + b)


def weight_gradients(x, w, b):
    def loss(w, b):
        h = mg.Tensor(np.ones(x.shape[1:], "float32"))
        for row in x:
            h = mg.tanh(h @ w + b + row)
        return h.sum()

    return mg.grad(loss, (0, 1))(w, b)


RECURRENT = (6, 4, 3), (3, 3), (3,)


def test_every_pass_has_a_test_here():
    tests = [name for name in globals() if name.startswith("test_")]
    assert all(any(x.startswith(f"test_{name}_") for x in tests) for name in pipeline.PASSES)


def test_trace_folds_constants_and_drops_repeated_and_dead_work():
    def function(x):
        mg.exp(x)
        return mg.tanh(x) * 1 + mg.tanh(x) * mg.sqrt(mg.Tensor(np.float32(4)))

    assert ops(after("trace", function, (3,))) == ["tanh", "multiply", "add"]


def test_a_branch_is_a_guard_that_outlasts_pruning():
    program = after("prune", lambda x: x if (x > 9).any() else -x, (3,))
    (check,) = [step for step in program.steps if step.op is guard]
    assert check.params == {"expected": False} and check.inputs[0].op.name == "greater"


def scanned_gradient(x, w):
    def loss(w):
        return mg.scan(lambda h, row: (mg.tanh(h @ w + row), None), x[0], x)[0].sum()

    return mg.grad(loss)(w)


def test_hoist_makes_one_product_after_the_loop():
    program = after("prune", scanned_gradient, *RECURRENT[:2], tape=Roller(np.inf))
    (product,) = program.results
    assert product.op.name == "contract" and product.loop is None
    assert [x.op.name for x in product.inputs] == ["stacked", "stacked"]
    arrays = arrays_of(RECURRENT[:2])
    ((got,), _), want = (
        NumPyRunner(program).run(arrays, []),
        scanned_gradient(*map(mg.Tensor, arrays)),
    )
    np.testing.assert_allclose(got, want.numpy(), rtol=1e-4, atol=1e-6)


def test_gather_loops_leaves_as_many_calls_for_a_long_loop_as_for_a_short_one():
    plans = [
        after("gather_loops", scanned_gradient, (n, 4, 3), (3, 3), tape=Roller(np.inf))
        for n in (6, 600)
    ]
    assert [call.loop.length for call in plans[1].work if call.body] == [600, 600]
    short, long = ([len(call.body) for call in plan.work] for plan in plans)
    assert short == long


def multiplications(program):
    total = 0
    for step in program.steps:
        if step.op.name == "contract":
            (a, b, _), (x, y) = step.params["spec"], step.inputs
            total += np.prod(list(dict(zip(a + b, x.shape + y.shape, strict=True)).values()))
    return total


def test_winograd_takes_under_half_the_multiplications_and_leaves_few_channels_alone():
    def counts(channels):
        shapes = (8, 18, 18, channels), (3, 3, channels, channels)
        return [multiplications(after(x, convolve, *shapes)) for x in ("prune", "winograd")]

    def convolve(x, w):
        return mg.tensordot(mg.windows(x, (3, 3)), w, 3)

    plain, fewer = counts(64)
    assert plain == 8 * 16 * 16 * 9 * 64 * 64 and fewer < plain / 2
    assert len(set(counts(3))) == 1


def test_recompute_keeps_one_array_across_the_sums_of_a_batch():
    def normalised(x):
        deviation = mg.tanh(x) - mg.tanh(x).mean(0)
        return mg.relu(deviation / mg.square(deviation).mean(0))

    def stored(stage):
        return ops(after(stage, normalised, (512, 512))).count("subtract")

    assert (stored("winograd"), stored("recompute")) == (1, 2)
    assert ops(after("recompute", normalised, (512, 512))).count("tanh") == 1  # which is not cheap
    assert ops(after("recompute", normalised, (8, 8))).count("subtract") == 1


def test_stack_makes_one_product_and_one_sum_of_all_the_time_steps():
    program = after("prune", weight_gradients, *RECURRENT)
    product, total = program.results
    assert (product.op.name, total.op.name) == ("contract", "sum")
    assert [x.shape for x in (*product.inputs, *total.inputs)] == [(4, 6, 3)] * 3
    arrays = arrays_of(RECURRENT)
    results, _ = NumPyRunner(program).run(arrays, [])
    for got, want in zip(results, weight_gradients(*map(mg.Tensor, arrays)), strict=True):
        np.testing.assert_allclose(got, want.numpy(), rtol=1e-4, atol=1e-6)


def test_stack_leaves_its_input_alone_and_gives_each_value_its_own_number():
    program = after("trace", weight_gradients, *RECURRENT)
    text = NumPyRunner.source(program, "f")
    stacked = pipeline.PASSES["stack"](program, Target())
    assert NumPyRunner.source(program, "f") == text != NumPyRunner.source(stacked, "f")
    values = {x for s in stacked.steps for x in (s, *s.inputs) if isinstance(x, Value)}
    numbers = {x.number for x in values}
    assert len(numbers) == len(values) and max(numbers) < stacked.next_number


def test_prune_drops_the_products_that_were_stacked():
    counts = [
        ops(after(x, weight_gradients, *RECURRENT)).count("matmul") for x in ("stack", "prune")
    ]
    assert counts == [6 + 5 + 6, 6 + 5]  # forward, back to each state, and back to the weight


def test_lower_makes_views_of_rearrangements_and_a_multiply_and_a_sum_of_a_product():
    plan = after("lower", lambda x, w: x.T[1:] @ w, (5, 4), (5, 2))
    assert [s.op for s in plan.work] == ["multiply", "sum", "copy"]
    x = plan.work[0].sources[0]
    assert x.buffer is plan.arguments[0].buffer
    assert (x.offset, x.shape, x.strides) == (1, (3, 2, 5), (1, 0, 4))


def test_lower_leaves_to_numpy_what_the_target_lacks():
    assert after("lower", mg.sin, (3,)).work[0].op == "sin"
    assert after("lower", mg.sin, (3,), missing=frozenset({"sin"})).work[0].op == "host"


def test_drop_unread_builds_a_returned_stack_only_in_the_result():
    for stage, copies in (("lower", 4), ("drop_unread", 2)):
        plan = after(stage, lambda x, y: mg.stack([x, y]), (3,), (3,))
        assert [s.op for s in plan.work] == ["copy"] * copies


def test_epilogues_put_the_bias_and_the_relu_after_the_sum():
    plan = after("epilogues", dense, (8, 5), (5, 4), (4,))
    assert bodies(plan) == [["multiply"], ["sum"]]
    assert [s.op for s in plan.work[1].after] == ["add", "maximum", "copy"]


def test_epilogues_leave_out_costly_work():
    assert not any(k.after for k in after("epilogues", lambda x: mg.exp(x.sum(0)), (8, 5)).work)


def test_fuse_joins_elementwise_work_but_not_across_a_transpose():
    assert bodies(after("fuse", lambda x: mg.exp(x) * x, (4, 4))) == [["exp", "multiply", "copy"]]
    plan = after("fuse", lambda x: mg.exp(x).T * x, (4, 4))
    assert bodies(plan) == [["exp"], ["multiply", "copy"]]


@pytest.mark.parametrize(
    ("function", "is_product"),
    [
        (lambda a, b: a @ b, True),
        (lambda a, b: mg.einsum("ij,ij->i", a, b), True),
        (lambda a, b: (a[:, :, None] * b).sum(1), True),
        (lambda a, b: (a * b).max(1), False),
        (lambda a, b: (a * a).sum(1), False),  # one array
        (lambda a, b: mg.exp(a * b).sum(1), False),
        (lambda a, b: [(a * b).sum(1), a * b], False),  # the terms are needed too
    ],
)
def test_products_are_found_however_they_were_written(function, is_product):
    assert any(k.is_product for k in after("products", function, (6, 6), (6, 6)).work) == is_product
    calls = after("encode", function, (6, 6), (6, 6)).work
    assert any(call.routine.is_product for call in calls) == is_product


@pytest.mark.parametrize(("width", "stride"), [(256, 272), (250, 250)])
def test_pad_adds_a_cache_line_to_rows_of_a_kilobyte(width, stride):
    w = mg.Variable(np.ones((8, width), "float32"))
    plan = after("pad", lambda x: x @ w, (4, 8))
    assert plan.state[0].strides == (stride, 1) and plan.state[0].buffer.size == 8 * stride
    assert plan.work[0].body[0].sources[1].strides == (0, 1, stride)
    assert plan.results[0].strides == (width, 1)


def test_pad_leaves_alone_a_matrix_that_is_also_read_as_one_long_row():
    w = mg.Variable(np.ones((8, 256), "float32"))
    plan = after("pad", lambda x: (x @ w, mg.exp(w.reshape(-1))), (4, 8))
    assert plan.state[0].strides == (256, 1)


@pytest.mark.parametrize(("width", "slices"), [(100, 2), (2**14, 16)])
def test_slice_batch_keeps_a_slice_within_half_a_megabyte(width, slices):
    batch = after("slice_batch", mg.tanh, (64, width), threads=2).batch  # 4 MB in, and 4 MB out
    assert (batch.rows, batch.slices) == (64, slices)


def test_split_sums_gives_each_thread_a_partial_sum():
    first, last = after("split_sums", lambda x: x.sum(0), (3000, 16), threads=3).work
    assert first.partial.cuts == (0, 1000, 2000, 3000)
    assert last.shape == (3, 16) and last.body[0].sources[0].buffer is first.partial.buffer
    assert len(after("split_sums", lambda x: x.sum(0), (30, 16), threads=3).work) == 1


def test_split_sums_gives_each_thread_the_rows_that_it_had_in_a_loop():
    def function(x, w):
        return scanned_gradient(x.swapaxes(0, 1), w)

    plan = after("distribute", function, (7, 90, 64), (64, 64), tape=Roller(np.inf), threads=2)
    (phase,) = [x for x in plan.work if any(call.partial for call in x.calls)]
    for rows, parts in zip((4, 3), phase.lists, strict=True):
        shapes = [part.routine.shape for part in parts if part.call.partial]
        assert {shape[3] for shape in shapes} == {rows} and sum(x[2] for x in shapes) == 90


def test_split_sums_never_leaves_a_thread_a_long_sum_of_parts():
    x = np.broadcast_to(np.float32(1), (30_000_000,))
    plan = pipeline.run(trace(mg.sum, [x], ["x"]).program, Target(), "split_sums")
    assert 2 < len(plan.work[1].partial.cuts) <= 257


def test_encode_gives_all_time_steps_one_routine_and_stores_only_what_is_read():
    def function(h, w):
        for _ in range(9):
            h = mg.relu(h @ w)
        return h

    calls = after("encode", function, (8, 5), (5, 5)).work
    assert len(calls) == 9 and len({call.routine for call in calls}) == 1
    assert [x.op for x in calls[0].routine.code].count("store") == 1


@pytest.mark.parametrize(("width", "cuts"), [(4, ()), (300, (0, 32, 64))])
def test_cut_shares_out_the_rows_of_large_work_only(width, cuts):
    plan = after("cut", dense, (64, width), (width, width), (width,), threads=2)
    assert [call.cuts for call in plan.work] == [cuts]
    assert plan.threads == (2 if cuts else 1)


def test_schedule_makes_threads_wait_only_for_each_others_rows():
    shapes = (300, 300), (300, 300)
    own_rows = after("schedule", lambda x, w: x @ w @ w, *shapes, threads=2)
    all_rows = after("schedule", lambda x, w: w @ (x @ w), *shapes, threads=2)
    assert [len(phase.calls) for phase in own_rows.work] == [2]
    assert [len(phase.calls) for phase in all_rows.work] == [1, 1]


def test_allocate_reuses_dead_buffers_and_keeps_live_ones_apart():
    def function(h, w):
        for _ in range(20):
            h = h @ w
        return h

    plan = after("allocate", function, (50, 50), (50, 50))
    assert 4 * 10_000 < plan.arena_bytes < 6 * 10_000
    for call in plan.work[0].calls:
        buffers = sorted({x.buffer for x in call.views}, key=lambda x: x.start)
        assert buffers[0].start >= 0
        assert all(a.start + a.nbytes <= b.start for a, b in itertools.pairwise(buffers))


def test_allocate_joins_the_places_of_small_buffers_for_a_large_one():
    space = memory._Space(0)
    assert [space.take(n) for n in (64, 128, 64, 64)] == [0, 64, 192, 256]
    space.give([(0, 64), (256, 64)])
    space.give([(64, 128)])
    assert [space.take(n) for n in (64, 192, 64)] == [256, 0, 320]


def test_allocate_lets_a_threads_slices_of_any_size_share_one_space():
    def function(x, *weights):
        return functools.reduce(mg.matmul, weights, x)

    widths = [96, 88, 80, 72, 64, 56, 48, 40]
    plan = after("allocate", function, (64, 400, 96), *itertools.pairwise(widths), threads=2)
    (space,) = {x.buffer.scratch for call in plan.work[0].calls for x in call.views} - {0}
    assert space < 1.5 * 4 * 400 * (88 + 80) * 64 // plan.batch.slices


def test_distribute_gives_each_thread_its_rows_and_all_of_the_weights():
    plan = after("distribute", lambda x, w: x @ w, (64, 300), (300, 300), threads=2)
    (first,), (second,) = plan.work[0].lists
    assert first.routine.shape == second.routine.shape == (32, 300, 300)
    half = 32 * 300 * 4
    assert np.subtract(second.offsets, first.offsets).tolist() == [half, 0, half]


@pytest.mark.parametrize(("width", "registers"), [(16, 16), (16, 32), (32, 16), (64, 32)])
def test_tile_keeps_most_of_the_registers_full_of_sums(width, registers):
    shapes = (96, 50), (50, 384)
    plan = after("tile", lambda x, w: x @ w, *shapes, vector_bytes=width, registers=registers)
    (tiling,) = plan.tilings.values()
    assert (tiling.vector, tiling.lanes) == (1, width // 4)
    sums = np.prod([step for _, step in tiling.outer]) // tiling.lanes
    assert registers // 2 < sums < registers


def test_tile_adds_long_sums_in_blocks_but_not_matrix_products():
    def blocks(function, *shapes):
        return [x.blocks for x in after("tile", function, *shapes).tilings.values()]

    assert blocks(lambda x: x.sum(0), (640, 8)) == [((1, 64),)]
    assert blocks(lambda x: x.sum(0), (200, 8)) == [()]
    assert blocks(lambda x, w: x @ w, (8, 640), (640, 8)) == [()]


def test_prune_drops_a_check_for_nan_that_a_later_one_implies():
    def checks(between, later):
        def function(x):
            assert mg.all_finite([x])
            y = between(x)
            assert mg.all_finite([later(x)])
            return y

        return ops(after("prune", function, (3,))).count("isfinite")

    assert checks(mg.sin, lambda x: 2 * x + 1) == 1
    assert checks(mg.sin, mg.tanh) == 2  # which is finite at infinity
    assert checks(lambda x: x[(0 * x).astype(int)], lambda x: 2 * x) == 2
