"""Loads and stores. Each is announced to the observers, and then carried out."""

import operator
from collections.abc import Iterator, Sequence

import numpy as np

from course_utils.tracer.model import BOOL, INT64, UNKNOWN, Fault, Lanes, Number, Partial, Site
from course_utils.tracer.model import LocalArray, Value, View, Whole, dense, plain
from .divergence import require, select
from .footprint import Footprint
from .machine import Machine
from .vectors import both, compare

_FOOTPRINT_STEPS = 12  # the work of making a footprint and pricing it
_ACCESS_EFFORT = 800  # even in a dry run


def announce(
    m: Machine, site: Site, view: View, at: Whole, values: Sequence[Number] = ()
) -> tuple[Footprint, int, list[np.ndarray]]:
    """The door to memory: the access's footprint and start, and each active thread's `values`."""
    pattern, start = at if type(at) is Lanes else (None, at)
    key = site, view.array, view.dtype, pattern, m.state.mask
    if (footprint := m.memo.get(key)) is None:
        m.budget.work += _FOOTPRINT_STEPS * m.budget.step
        footprint = Footprint(m.batch, m.state.mask, site, view, pattern)
        m.memo.remember(key, footprint, footprint.nbytes)
    start += footprint.low
    m.budget.surcharge += _ACCESS_EFFORT
    if site.count > 1:
        _check_aligned(m, footprint, start)
    picked = []
    if not m.dry:
        m.budget.work += 2 * m.budget.step * site.count
        if values:
            picked = [footprint.pick(dense(value, view.dtype)) for value in values]
        if footprint.allocation.partial:
            for step in range(site.count):
                footprint.allocation.bring(footprint.cells(start + step))
    m.observers.access(footprint, start, picked)
    return footprint, start, picked


def _check_aligned(m: Machine, footprint: Footprint, start: int) -> None:
    if (footprint.address(start) | footprint.spacing) % footprint.width:
        elements = footprint.pick(footprint.relative) + start
        lane = int((footprint.address(elements) % footprint.width != 0).argmax())
        who = m.batch.who(footprint.threads[lane])
        element = footprint.array.spell(int(elements[lane]) * footprint.dtype.itemsize)
        raise Fault(
            "out-of-bounds",
            f"A misaligned address: {who} moves 16 bytes at {element}, "
            f"which is {footprint.address(elements[lane]) % 16} bytes past a multiple of 16. A GPU "
            "would stop the kernel.\nThe last index, and the length of a row, must be multiples of "
            "4. Otherwise move the elements one by one.",
            footprint.site.place,
        )


def read(m: Machine, site: Site, view: View, at: Whole) -> tuple[Number, ...]:
    """The site's adjacent elements, from global, shared or constant memory."""
    footprint, start, _ = announce(m, site, view, at)
    if m.dry:
        return (UNKNOWN,) * site.count
    data = footprint.allocation.data(view.dtype)
    if site.count == 1:
        return (plain(data[start:].take(footprint.index)),)
    return tuple([plain(data[start + i :].take(footprint.index)) for i in range(site.count)])


def write(m: Machine, site: Site, view: View, at: Whole, values: Sequence[Number]) -> None:
    """Store adjacent elements. An output that nothing will read is left alone."""
    footprint, start, picked = announce(m, site, view, at, values)
    if footprint.allocation.is_copy:
        for first, column in enumerate(picked, start):
            footprint.allocation.data(view.dtype)[first:][footprint.elements] = column


def load(m: Machine, site: Site, view: View, at: Whole) -> Value:
    """One element, from any kind of memory."""
    if view.local is None:
        return read(m, site, view, at)[0]
    if site.dynamic:
        m.observers.local(site, at, m.state.mask)
    return _load_local(m, view, view.local, at)


def _load_local(m: Machine, view: View, local: LocalArray, at: Whole) -> Value:
    if type(at) is not Lanes:
        value = local.cells[at]
        if value is None or type(value) is Partial:
            name = view.array.spell(at * view.dtype.itemsize)
            return require(m, value, name, "A local array does not start at zero: fill it first.")
        return value
    value = None
    for element in _each_element(m, at):
        found = _load_local(m, view, local, element)
        value = found if value is None else select(m, m.state.mask, found, value, view.dtype)
    return value


def store(m: Machine, site: Site, view: View, at: Whole, value: Number) -> None:
    if view.local is None:
        return write(m, site, view, at, (value,))
    if site.dynamic:
        m.observers.local(site, at, m.state.mask)
    _store_local(m, view, view.local, at, value)


def _store_local(m: Machine, view: View, local: LocalArray, at: Whole, value: Number) -> None:
    if type(at) is not Lanes:
        cells, mask = local.cells, m.state.mask
        cells[at] = (
            value if mask is m.state.alive else select(m, mask, value, cells[at], view.dtype)
        )
    else:
        for element in _each_element(m, at):
            _store_local(m, view, local, element, value)


def _each_element(m: Machine, at: Lanes) -> Iterator[int]:
    """The elements that the threads reach. While each is in hand, only its threads are active."""
    mask = m.state.mask
    for element in np.unique(m.batch.spread(at, INT64)[m.batch.spread(mask, BOOL)]).tolist():
        m.state.mask = both(m, mask, compare(m, operator.eq, at, element))
        yield element
    m.state.mask = mask
