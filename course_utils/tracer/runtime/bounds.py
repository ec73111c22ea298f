"""Indexes: checked against their bounds, and turned into a position in an allocation."""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

from course_utils.tracer.model import INT64, Fault, Mask, Number, Place, View, Whole, pin
from .machine import Machine
from .vectors import active_extent, add, both, choose, compare, either, scale


class Axis(NamedTuple):
    """How one index was written."""

    place: Place
    wraps: bool  # a negative index counts from the end
    deliberate: bool  # it is a constant, such as -1


def position(m: Machine, view: View, index: Sequence[Number], axes: Sequence[Axis]) -> Whole:
    """Where an element is in its allocation. Every index must be in bounds."""
    at = view.offset
    for axis, i in enumerate(index):
        size = view.shape[axis]
        if type(i) is int and type(size) is int and 0 <= i < size and type(at) is int:
            at += i * view.strides[axis]
        else:
            checked = in_bounds(m, view, index, axis, axes[axis])
            at = add(m, at, scale(m, checked, view.strides[axis]))
    return at


def in_bounds(m: Machine, view: View, index: Sequence[Any], axis: int, how: Axis) -> Whole:
    """One index, checked, and counted from the start if negative. A slice in `index` is None."""
    i, size = pin(index[axis]), view.shape[axis]
    low, high = active_extent(m, i)
    if low >= 0 and type(size) is int and high < size:
        return i
    least = scale(m, size, -1) if how.wraps else 0
    outside = either(m, compare(m, operator.lt, i, least), compare(m, operator.ge, i, size))
    if (outside := both(m, m.state.mask, outside)) is not False:
        _report_outside(m, view, index, axis, how, outside)
    if low >= 0:
        return i
    negative = compare(m, operator.lt, i, 0)

    def describe() -> str:
        thread = m.batch.first(both(m, m.state.mask, negative))
        value = _held(m, i, thread)
        return (
            f"{m.batch.who(thread)} has the index {value} in {how.place.text}, which wraps round "
            f"to {value + _held(m, size, thread)}"
        )

    if not how.deliberate:
        m.observers.negative_index(how.place, describe)
    return pin(choose(m, negative, add(m, i, size), i, INT64))


def _held(m: Machine, value: Number, thread: int) -> int:
    return value if type(value) is int else int(m.batch.spread(value, INT64).flat[thread])


def _report_outside(
    m: Machine, view: View, index: Sequence[Any], axis: int, how: Axis, outside: Mask
) -> NoReturn:
    thread = m.batch.first(outside)
    shape = tuple(_held(m, n, thread) for n in view.shape)
    value, name = _held(m, index[axis], thread), view.array.name
    spelt = ", ".join(":" if i is None else str(_held(m, i, thread)) for i in index)
    whole = view == View.of(view.array, view.local)
    what = f"{name}[{spelt}], but {name}" if whole else f"[{spelt}] in a part of {name} that"
    along = f" along axis {axis}" * (len(shape) > 1)
    allowed = (
        f"its indexes{along} run from 0 to {shape[axis] - 1}" if shape[axis] else "it is empty"
    )
    cure = _cure(m, view, thread, value, name if whole else "a")
    raise Fault(
        "out-of-bounds",
        f"In {how.place.text}, {m.batch.who(thread)} asks for {what} has shape {shape}: {allowed}. "
        f"A GPU would not notice, and would use whatever lies there.\n{cure}",
        how.place,
    )


def _cure(m: Machine, view: View, thread: int, value: int, name: str) -> str:
    """Advice for a thread whose index, `value`, is outside the view called `name`."""
    look = "Check the index, and the range of any loop that it comes from"
    if view.array.space == "local":
        return f"{look}, against the array's size."
    if view.array.space == "shared":
        if not view.array.allocation.size:
            return "Give dynamic shared memory a size at launch: [grid, block, 0, shared_bytes]."
        return (
            f"{look}, against the array's size. Index a shared array by position in the block "
            "(threadIdx), not in the grid."
        )
    if value < 0:
        return "Test that the index is 0 or more before using it."
    if thread == m.batch.first(m.state.mask) and not any(
        m.batch.block_index(thread // m.batch.shape[1])
    ):
        return f"This is the first thread to get here, not a spare one at the grid's end. {look}."
    guard = "row < a.shape[0] and col < a.shape[1]" if len(view.shape) > 1 else f"i < {name}.size"
    return (
        "A grid usually has more threads than there are elements, so test every index against "
        f"its own size first, as in `if {guard}:`."
    )
