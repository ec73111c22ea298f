"""The 16-byte accesses and asynchronous copies of `course_utils.primitives`."""

import ast
from dataclasses import replace

import numpy as np

from course_utils.primitives import operations
from course_utils.tracer.compiler import Call, Effect, Element, Expr, element, expect, implements
from course_utils.tracer.compiler import indexes, procedure, truth
from course_utils.tracer.model import FLOAT32, Number, Value, View, Whole, describe, invalid, pin
from course_utils.tracer.model import same
from course_utils.tracer.runtime import Axis, Machine, access, add, both, choose, in_bounds
from course_utils.tracer.runtime import position

_FOUR_FLOATS = (FLOAT32,) * 4
_ZERO = np.float32(0)


def _stretch(call: Call, array: Expr, index: Expr, count: int, argument: int = 0) -> Element:
    """`count` adjacent float32s. `argument` is the array's position among the call's."""
    node, parts = call.place.node, indexes(index)
    assert isinstance(node, ast.Call)
    text = call.place.text
    if call.function is not operations.load4 and len(node.args) >= argument + 2:
        text = f"{call.name}({', '.join(map(ast.unparse, node.args[argument : argument + 2]))})"
    first = element(call.scope, call.place, array, parts, text, wraps=False)
    if first.kind.dtype != FLOAT32:
        raise invalid(f"{call.name} moves float32s, but this array holds {first.kind.dtype}.")
    get, runs = array.as_view, [part.as_number for part in parts]
    axes = [Axis(call.place, wraps=False, deliberate=False)] * len(parts)

    def find(m: Machine) -> tuple[View, Whole]:
        view, at = get(m), [pin(run(m)) for run in runs]
        if view.strides[-1] != 1:
            raise invalid(f"{call.name} needs the elements of a row to be adjacent, in C order.")
        start = position(m, view, at, axes)
        in_bounds(m, view, [*at[:-1], add(m, at[-1], count - 1)], len(at) - 1, axes[-1])
        return view, start

    return first if count == 1 else replace(first, find=find)


@implements(operations.load4)
def _load4(call: Call, array: Expr, index: Expr) -> Expr:
    source = _stretch(call, array, index, 4)
    site = source.site("load", count=4)

    def run(m: Machine) -> Value:
        view, at = source.find(m)
        if view.local:
            return tuple([access.load(m, site, view, add(m, at, i)) for i in range(4)])
        return access.read(m, site, view, at)

    return Expr(run, _FOUR_FLOATS)


@implements(operations.store4)
def _store4(call: Call, array: Expr, index: Expr, values: Expr) -> Expr:
    target = _stretch(call, array, index, 4)
    if isinstance(values.type, tuple) and (length := len(values.type)) != 4:
        joined = " `+` joins tuples end to end. To add them, write (x[0] + y[0], x[1] + y[1], ...)."
        raise invalid(
            f"store4 takes four values, but this tuple has {length} item{'s' * (length != 1)}."
            + joined * (length > 4)
        )
    if not isinstance(values.type, tuple):
        raise invalid(f"store4 takes a tuple of four float32s, not {describe(values.type)}.")
    if not same(values.type, _FOUR_FLOATS):
        raise invalid("store4 takes a tuple of four float32s. Write float32(0), not 0 or 0.0.")
    site, give = target.site("store", count=4), values.as_tuple

    def run(m: Machine) -> None:
        (view, at), items = target.find(m), give(m)
        if view.local:
            for i, item in enumerate(items):
                access.store(m, site, view, add(m, at, i), item)
        else:
            access.write(m, site, view, at, items)

    return procedure(run)


@implements(operations.copy_async)
def _copy_async(
    call: Call,
    shared: Expr,
    shared_index: Expr,
    source: Expr,
    source_index: Expr,
    count: Expr,
    valid: Expr,
) -> Expr:
    if not count.is_constant or count.const not in (1, 4):
        raise invalid("The count of copy_async must be the constant 1 or 4.")
    n, wanted = count.const, truth(call.scope, valid).as_mask
    target = _stretch(call, shared, shared_index, n)
    origin = _stretch(call, source, source_index, n, 2)
    spaces = [{array.space for array in end.kind.origins} for end in (origin, target)]
    if spaces != [{"global"}, {"shared"}]:
        raise invalid("copy_async copies from global memory to shared memory.")
    load = origin.site("load", count=n)
    store = target.site("store", count=n, mergeable=False, asynchronous=True)

    def run(m: Machine) -> None:
        mask, condition = m.state.mask, wanted(m)
        values: list[Number] = [_ZERO] * n
        m.state.mask = both(m, mask, condition)
        if m.state.mask is not False:
            loaded = access.read(m, load, *origin.find(m))
            values = [choose(m, condition, value, _ZERO, FLOAT32) for value in loaded]
        m.state.mask = mask
        access.write(m, store, *target.find(m), values)

    return procedure(run)


@implements(operations.commit_copies)
def _commit_copies(call: Call) -> Expr:
    call.scope.effects.add(Effect.SYNC)
    return procedure(lambda m: m.observers.commit_copies(m.state.mask))


@implements(operations.wait_copies)
def _wait_copies(call: Call, pending: Expr) -> Expr:
    expect(pending, "iu", "The argument of wait_copies")
    if not pending.literal:
        raise invalid("wait_copies takes a constant. Do any arithmetic on it outside the kernel.")
    call.scope.effects.add(Effect.SYNC)
    return procedure(lambda m: m.observers.wait_copies(m.state.mask, pending.const))
