"""Arithmetic on the numbers and masks of a batch. What follows from patterns is remembered."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from course_utils.tracer.model import BOOL, FLOAT64, INT64, REGULAR, ROOMY, UNKNOWN, Lanes, Mask
from course_utils.tracer.model import Number, Pattern, Whole, dense, extent, integer_range, pin
from course_utils.tracer.model import pin_mask, plain, within
from .machine import Machine


def apply(m: Machine, function: Callable[..., Any], dtype: np.dtype, *operands: Number) -> Number:
    """A NumPy function of operands that all have type `dtype`."""
    regular = True
    for operand in operands:
        if operand is UNKNOWN:
            return UNKNOWN
        regular = regular and isinstance(operand, REGULAR)
    key = function, dtype, operands
    if regular and (known := m.memo.get(key)) is not None:
        return known
    m.budget.work += m.budget.step
    result = plain(function(*[dense(operand, dtype) for operand in operands]))
    if not regular:
        return result
    size = getattr(result, "nbytes", 0)
    if type(result) is np.ndarray and result.dtype.kind in "biu":
        pinned = pin(result)
        if result.dtype == BOOL or within(pinned, 0 if result.dtype.kind == "u" else -ROOMY, ROOMY):
            result = pinned
    return m.memo.remember(key, result, size)


def active_extent(m: Machine, value: Whole) -> tuple[int, int]:
    """The least and greatest of an int or `Lanes` among the active threads."""
    if type(value) is not Lanes or type(mask := m.state.mask) is not Lanes:
        return extent(value)
    key = active_extent, value.pattern, mask
    if (known := m.memo.get(key)) is None:
        array, active = np.broadcast_arrays(value.pattern.array, mask.pattern.array)
        chosen = array[active]
        known = m.memo.remember(key, (int(chosen.min()), int(chosen.max())), 0)
    return known[0] + value.offset, known[1] + value.offset


def add(m: Machine, a: Whole, b: Whole) -> Whole:
    """The sum of two ints or `Lanes`, with no thought of overflow."""
    if type(b) is not Lanes:
        return Lanes(a.pattern, a.offset + b) if type(a) is Lanes else a + b
    if type(a) is not Lanes:
        return Lanes(b.pattern, b.offset + a)
    key = add, a.pattern, b.pattern
    if (known := m.memo.get(key)) is None:
        m.budget.work += m.budget.step
        total = a.pattern.array + b.pattern.array
        known = m.memo.remember(key, pin(total), total.nbytes)
    return add(m, known, a.offset + b.offset)


def scale(m: Machine, a: Whole, factor: int) -> Whole:
    """An int or `Lanes` times an int, with no thought of overflow."""
    if type(a) is not Lanes:
        return a * factor
    if factor in (0, 1):
        return a if factor else 0
    pattern = a.pattern
    key = scale, pattern, factor
    if (known := m.memo.get(key)) is None:
        m.budget.work += m.budget.step
        low, high = sorted((pattern.low * factor, pattern.high * factor))
        known = m.memo.remember(
            key, Pattern(pattern.array * factor, low, high), pattern.array.nbytes
        )
    return Lanes(known, a.offset * factor)


def compare(m: Machine, test: Any, a: Whole, b: Whole, dtype: np.dtype = INT64) -> Mask:
    (a_low, a_high), (b_low, b_high) = extent(a), extent(b)
    if a_high < b_low or b_high < a_low or (a_low == a_high and b_low == b_high):
        return test(a_low, b_low)
    ordering = test is not operator.eq and test is not operator.ne
    if ordering and test(a_low, b_high) == test(a_high, b_low):
        return test(a_low, b_high)
    return pin_mask(apply(m, test, dtype, a, b))


def both(m: Machine, a: Mask, b: Mask) -> Mask:
    """The threads in both masks. If that is all of `a`, the result is `a` itself."""
    if a is True or b is False:
        return b
    if b is True or a is False or a is b:
        return a
    key = both, a, b
    if (known := m.memo.get(key)) is None:
        m.budget.work += m.budget.step
        common = a.pattern.array & b.pattern.array
        known = True if (common == a.pattern.array).all() else pin_mask(common)
        m.memo.remember(key, known, common.nbytes)
    return a if known is True else known


def negate(m: Machine, a: Mask) -> Mask:
    return not a if isinstance(a, bool) else pin_mask(apply(m, np.logical_not, BOOL, a))


def without(m: Machine, a: Mask, b: Mask) -> Mask:
    return False if a is b else both(m, a, negate(m, b))


def either(m: Machine, a: Mask, b: Mask) -> Mask:
    if a is True or b is False:
        return a
    return b if b is True or a is False else pin_mask(apply(m, np.logical_or, BOOL, a, b))


def choose(m: Machine, mask: Mask, a: Number, b: Number, dtype: np.dtype) -> Number:
    """The number `a` in the threads of `mask`, and `b` in the others."""
    if isinstance(mask, bool):
        return a if mask else b
    if a is UNKNOWN or b is UNKNOWN:
        return UNKNOWN
    if isinstance(a, REGULAR) and isinstance(b, REGULAR):
        return a if a == b else apply(m, np.where, dtype, mask, a, b)
    m.budget.work += m.budget.step
    return np.where(mask.pattern.array, dense(a, dtype), dense(b, dtype))


def converter(source: np.dtype, target: np.dtype) -> Callable[[Machine, Number], Number]:
    """A cast as the GPU does it: whole numbers wrap round, and floats stop at the ends."""
    low, high = integer_range(target)

    def to_float(m: Machine, value: Number) -> Number:
        if m.dry and type(value) is Lanes or value is UNKNOWN:
            return UNKNOWN
        return dense(value, source).astype(target)

    def change(array: Any) -> Any:
        if source.kind == "f" and target != BOOL:
            array = _truncate(array, np.dtype(f"{target.kind}{max(target.itemsize, 2)}"))
        return array.astype(target)

    def to_whole(m: Machine, value: Number) -> Number:
        if isinstance(value, REGULAR) and within(value, low, high):
            return value
        return apply(m, change, source, value)

    if target.kind in "fc":
        return to_float
    if source.kind in "iu" and target != BOOL:
        return to_whole
    return lambda m, value: apply(m, change, source, value)


def _truncate(array: Any, dtype: np.dtype) -> Any:
    low, high = integer_range(dtype)
    wide = np.nan_to_num(array.astype(FLOAT64), nan=low if dtype == INT64 else 0)
    whole = np.maximum(wide, float(low)).astype(dtype)
    return np.where(wide >= float(high), dtype.type(high), whole)
