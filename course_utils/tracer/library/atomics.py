"""Atomic operations. Threads take their turns in order, which is one of the orders a GPU allows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from course_utils.tracer.compiler import Call, Effect, Expr, constant, element, implements, indexes
from course_utils.tracer.model import INT64, UNKNOWN, Value, invalid, plain
from course_utils.tracer.runtime import Footprint, Machine, access


class Atomic(NamedTuple):
    update: Callable[..., Any]  # the new value, from the old one and the operands
    kinds: str  # of the arrays that it works on
    retries: bool = False


_ATOMICS = {
    "add": Atomic(np.add, "iuf"),
    "sub": Atomic(np.subtract, "iuf"),
    "and_": Atomic(np.bitwise_and, "iu"),
    "or_": Atomic(np.bitwise_or, "iu"),
    "xor": Atomic(np.bitwise_xor, "iu"),
    "max": Atomic(lambda old, new: np.where(old < new, new, old), "iuf", retries=True),
    "min": Atomic(lambda old, new: np.where(old > new, new, old), "iuf", retries=True),
    "nanmax": Atomic(np.fmax, "iuf", retries=True),
    "nanmin": Atomic(np.fmin, "iuf", retries=True),
    "inc": Atomic(lambda old, top: np.where(old >= top, 0, old + 1), "u"),
    "dec": Atomic(lambda old, top: np.where((old == 0) | (old > top), top, old - 1), "u"),
    "exch": Atomic(lambda old, new: new, "iu"),
    "cas": Atomic(lambda old, wanted, new: np.where(old == wanted, new, old), "iu", retries=True),
}


@implements(*(f"atomic.{name}" for name in _ATOMICS if name != "cas"))
def _atomic(call: Call, ary: Expr, idx: Expr, val: Expr) -> Expr:
    return _compile(call, call.function.path.removeprefix("atomic."), ary, idx, [val])


@implements("atomic.cas")
def _cas(call: Call, ary: Expr, idx: Expr, old: Expr, val: Expr) -> Expr:
    return _compile(call, "cas", ary, idx, [old, val])


@implements("atomic.compare_and_swap")
def _compare_and_swap(call: Call, ary: Expr, old: Expr, val: Expr) -> Expr:
    return _compile(call, "cas", ary, constant(0, INT64), [old, val])


def _compile(call: Call, name: str, array: Expr, index: Expr, operands: list[Expr]) -> Expr:
    atomic, target = _ATOMICS[name], element(call.scope, call.place, array, indexes(index))
    dtype = target.kind.dtype
    if dtype.kind not in atomic.kinds or (dtype.itemsize < 4 and name != "cas"):
        raise invalid(f"A GPU has no {call.name} for arrays of {dtype}.")
    if any(origin.space == "local" for origin in target.kind.origins):
        raise invalid("Atomics work on global and shared arrays. A local array needs none.")
    site = target.site("atomic", mergeable=False, retries=atomic.retries)
    call.scope.effects |= (
        {Effect.ATOMIC, Effect.SWAP} if name in ("cas", "exch") else {Effect.ATOMIC}
    )
    gives = [target.accept(operand) for operand in operands]
    wanted = call.scope.discarded is not call.place.node
    if wanted:
        call.scope.program.sites.observed_atomics.append(site.number)

    def run(m: Machine) -> Value:
        (view, at), values = target.find(m), [give(m) for give in gives]
        footprint, start, columns = access.announce(m, site, view, at, values)
        if m.dry:
            return UNKNOWN
        m.budget.work += 8 * m.budget.step
        data = footprint.allocation.data(dtype)[start:]
        if not wanted and isinstance(atomic.update, np.ufunc):
            atomic.update.at(data, footprint.elements, *columns)
            return None
        olds = np.zeros(m.batch.shape, dtype)
        olds.flat[footprint.threads] = _in_turn(atomic.update, data, footprint, columns)
        return plain(olds)

    return Expr(run, dtype)


def _in_turn(update: Any, data: np.ndarray, footprint: Footprint, columns: list[Any]) -> np.ndarray:
    """Apply every thread's update, and return what each one found."""
    order = np.argsort(footprint.elements, kind="stable")
    elements, columns = footprint.elements[order], [column[order] for column in columns]
    firsts = np.flatnonzero(np.diff(elements, prepend=-1))
    queues = np.diff(firsts, append=len(elements))
    found = np.empty(len(elements), data.dtype)
    if isinstance(update, np.ufunc) and len(firsts) < queues.max():
        for first, last in zip(firsts, firsts + queues, strict=True):  # a few long queues
            steps = np.append(data[elements[first]], columns[0][first:last])
            running = update.accumulate(steps, dtype=data.dtype)
            found[first:last], data[elements[first]] = running[:-1], running[-1]
    else:
        for place in range(queues.max()):  # the front of every queue at once
            turn = firsts[queues > place] + place
            found[turn] = data[elements[turn]]
            data[elements[turn]] = update(found[turn], *(column[turn] for column in columns))
    result = np.empty_like(found)
    result[order] = found
    return result
