"""A thread's place in the grid, barriers, and the shuffles and votes of a warp."""

from collections.abc import Callable
from typing import Any

import numpy as np

from course_utils.launch import WARP
from course_utils.tracer.compiler import Call, Cuda, Effect, Expr, cast, constant, expect
from course_utils.tracer.compiler import implements, pack, procedure, truth
from course_utils.tracer.model import BOOL, INT32, INT64, OBJECT, UINT32, UNKNOWN, Fault, Number
from course_utils.tracer.model import Value, check_cooperative, invalid, pin, pin_mask, plain
from course_utils.tracer.runtime import Machine, add, barrier, scale, without

_LANE = np.arange(WARP)
_BIT = 1 << _LANE


@implements("grid", "gridsize")
def _grid(call: Call, ndim: Expr) -> Expr:
    if not ndim.is_constant or ndim.const not in (1, 2, 3):
        raise invalid(f"{call.name} takes the constant 1, 2 or 3.")
    launch = call.scope.program.launch

    def along(axis: int) -> Expr:
        size = launch.block[axis]
        if call.function.path == "gridsize":
            return Expr(lambda m: size * launch.grid[axis], INT64)
        return Expr(
            lambda m: add(m, scale(m, m.batch.block_idx[axis], size), m.batch.thread_idx[axis]),
            INT64,
        )

    return along(0) if ndim.const == 1 else pack([along(axis) for axis in range(ndim.const)])


@implements("syncthreads")
def _syncthreads(call: Call) -> Expr:
    call.scope.effects.add(Effect.SYNC)
    return procedure(barrier)


@implements("syncthreads_count", "syncthreads_and", "syncthreads_or")
def _counting_barrier(call: Call, predicate: Expr) -> Expr:
    call.scope.effects.add(Effect.SYNC)
    test, kind = (
        truth(call.scope, predicate).as_mask,
        call.function.path.removeprefix("syncthreads_"),
    )

    def run(m: Machine) -> Value:
        active = m.batch.spread(m.state.mask, BOOL)
        count = (m.batch.spread(test(m), BOOL) & active).sum(axis=1, keepdims=True)
        barrier(m)
        results = {"count": count, "or": count > 0, "and": count == active.sum(1, keepdims=True)}
        return pin(results[kind].astype(INT64))

    return Expr(run, INT32)


@implements("cg.this_grid")
def _this_grid(call: Call) -> Expr:
    return constant(Cuda("cg.this_grid()"), OBJECT)


@implements("cg.this_grid().sync")
def _grid_barrier(call: Call) -> Expr:
    program = call.scope.program
    check_cooperative(program.launch)
    program.cooperative = True
    call.scope.effects.add(Effect.SYNC)

    def run(m: Machine) -> None:
        if (absent := without(m, m.state.alive, m.state.mask)) is not False:
            raise Fault(
                "barrier",
                f"{m.batch.name(m.state.mask).capitalize()} waits here for the whole grid, but "
                f"{m.batch.name(absent)} goes another way. On a GPU the kernel hangs.\nMove the "
                "call out of the `if`.",
            )
        barrier(m)
        m.observers.grid_barrier()

    return procedure(run)


@implements("threadfence", "threadfence_block", "threadfence_system")
def _fence(call: Call) -> Expr:
    sites = call.scope.program.sites
    sites.fences.append(len(sites.all()))
    return procedure(lambda m: None)


@implements("nanosleep")
def _sleep(call: Call, ns: Expr) -> Expr:
    return procedure(ns.run)


def _by_warp(m: Machine, value: Number, dtype: np.dtype) -> np.ndarray:
    """A row for each warp. The missing lanes of a partial warp hold zeros."""
    blocks, threads = m.batch.shape
    rows = np.zeros((blocks, -(-threads // WARP) * WARP), dtype)
    rows[:, :threads] = m.batch.spread(value, dtype)
    m.budget.work += m.budget.step
    m.budget.surcharge += m.budget.step
    return rows.reshape(-1, WARP)


def _by_block(m: Machine, rows: np.ndarray) -> Number:
    lanes = np.broadcast_to(rows, (len(rows), WARP))
    return plain(lanes.reshape(m.batch.shape[0], -1)[:, : m.batch.shape[1]])


def _bits(rows: np.ndarray) -> np.ndarray:
    return (rows @ _BIT)[:, None]


def _members(call: Call, mask: Expr | None) -> Callable[[Machine], np.ndarray]:
    """For each thread, the bits of the lanes that meet it here. All that it names must come."""
    call.scope.effects.add(Effect.SYNC)
    if mask:
        expect(mask, "iu", f"The mask of {call.name}")
    named_by = cast(mask, UINT32).as_number if mask else lambda m: (1 << WARP) - 1

    def members(m: Machine) -> np.ndarray:
        named, active = _by_warp(m, named_by(m), INT64), _by_warp(m, m.state.mask, BOOL)
        here = _bits(active)
        absent = named & _bits(_by_warp(m, m.state.alive, BOOL)) & ~here
        if (wrong := active & ((absent != 0) | (named & _BIT == 0))).any():
            lanes = int(absent.flat[wrong.argmax()])
            who, problem = m.batch.name(pin_mask(_by_block(m, wrong))), "leaves out its own lane"
            if lanes:
                problem = f"names lane {(lanes & -lanes).bit_length() - 1}, which goes another way"
            raise Fault(
                "barrier",
                f"In {call.name}, the mask of {who} {problem}. On a GPU the warp may hang, or get "
                "wrong values.\nThe mask must name exactly the lanes that make the call. Move the "
                "call out of the `if`, so that the whole warp does.",
            )
        return named & here

    return members


@implements("syncwarp")
def _syncwarp(call: Call, mask: Expr | None = None) -> Expr:
    members = _members(call, mask)

    def run(m: Machine) -> None:
        met = members(m) * _by_warp(m, m.state.mask, BOOL)
        m.observers.syncwarp(met, _bits(~_by_warp(m, m.state.alive, BOOL)))

    return procedure(run)


_SOURCE_LANE: dict[str, Callable[[Any], Any]] = {
    "shfl_sync": lambda n: n,
    "shfl_up_sync": lambda n: _LANE - n,
    "shfl_down_sync": lambda n: _LANE + n,
    "shfl_xor_sync": lambda n: _LANE ^ n,
}


@implements(*_SOURCE_LANE)
def _shuffle(call: Call, mask: Expr, value: Expr, *last: Expr, **named: Expr) -> Expr:
    if len(last) + len(named) != 1:  # each shuffle has its own name for it
        raise invalid(f"{call.name} takes a mask, a value, and a lane or a distance.")
    (lane,) = *last, *named.values()
    members, source_of = _members(call, mask), _SOURCE_LANE[call.function.path]
    dtype = expect(value, "iuf", f"The value in {call.name}")
    expect(lane, "iu", f"The lane in {call.name}")

    def run(m: Machine) -> Value:
        present, held = members(m), value.as_number(m)
        source = source_of(_by_warp(m, lane.as_number(m), INT64) % WARP)
        if held is UNKNOWN:
            return UNKNOWN
        source = np.where((source >= 0) & (source < WARP), source, _LANE)
        fetched = np.take_along_axis(_by_warp(m, held, dtype), source, axis=1)
        return _by_block(m, np.where(present >> source & 1, fetched, dtype.type(0)))

    return Expr(run, dtype)


_VOTES: dict[str, Callable[[Any, Any], Any]] = {
    "ballot_sync": lambda ayes, voters: ayes.astype(INT32),
    "any_sync": lambda ayes, voters: ayes != 0,
    "all_sync": lambda ayes, voters: ayes == voters,
    "eq_sync": lambda ayes, voters: (ayes == 0) | (ayes == voters),
}


@implements(*_VOTES)
def _vote(call: Call, mask: Expr, predicate: Expr) -> Expr:
    members, test = _members(call, mask), truth(call.scope, predicate).as_mask
    name = call.function.path

    def run(m: Machine) -> Value:
        voters = members(m)
        return _by_block(m, _VOTES[name](_bits(_by_warp(m, test(m), BOOL)) & voters, voters))

    return Expr(run, INT32 if name == "ballot_sync" else BOOL)


@implements("match_any_sync", "match_all_sync")
def _match(call: Call, mask: Expr, value: Expr) -> Expr:
    members, dtype = _members(call, mask), expect(value, "iuf", f"The value in {call.name}")
    everyone = call.function.path == "match_all_sync"

    def run(m: Machine) -> Value:
        present = members(m)
        rows = _by_warp(m, value.as_number(m), dtype).view(f"u{dtype.itemsize}")
        alike = (rows[:, :, None] == rows[:, None, :]) @ _BIT & present
        if not everyone:
            return _by_block(m, alike.astype(INT32))
        agreed = alike == present
        return _by_block(m, (present * agreed).astype(INT32)), _by_block(m, agreed)

    return Expr(run, (INT32, BOOL) if everyone else INT32)


@implements("activemask")
def _activemask(call: Call) -> Expr:
    return Expr(
        lambda m: _by_block(m, _bits(_by_warp(m, m.state.mask, BOOL)).astype(UINT32)), UINT32
    )


@implements("lanemask_lt")
def _lanemask(call: Call) -> Expr:
    return Expr(lambda m: pin((1 << m.batch.spread(m.batch.lane, INT64)) - 1), UINT32)
