"""Operations on a whole array, such as `row.sum()`. Each is a loop in the kernel's own language."""

import operator
from typing import Any

import numpy as np

from course_utils.tracer.compiler import Call, Cuda, Expr, cast, constant, implements, inline
from course_utils.tracer.compiler import widened, written_in_kernel_language
from course_utils.tracer.model import BOOL, INT64, OBJECT, ArrayType, describe, unsupported


@written_in_kernel_language
def _fold(array: Any, combine: Any, total: Any) -> Any:
    for item in array:
        total = combine(total, item) if array.ndim == 1 else _fold(item, combine, total)
    return total


@written_in_kernel_language
def _add_items(items: Any, total: Any) -> Any:
    for item in items:
        total += item
    return total


@written_in_kernel_language
def _average(array: Any, zero: Any) -> Any:
    return _fold(array, operator.add, zero) / array.size


@written_in_kernel_language
def _best(items: Any, pick: Any) -> Any:
    best = items[0]
    for i in range(1, len(items)):
        best = pick(best, items[i])
    return best


@written_in_kernel_language
def _fill(array: Any, value: Any, is_tuple: Any) -> None:
    for i in range(len(array)):
        if array.ndim == 1:
            array[i] = value[i] if is_tuple else value
        else:
            _fill(array[i], value, is_tuple)


@written_in_kernel_language
def _position_of_best(row: Any, sign: Any) -> int:
    best, at = row[0], 0
    for i in range(1, len(row)):
        item = row[i]
        if item > best if sign > 0 else item < best:
            best, at = item, i
    return at


@written_in_kernel_language
def _holds(array: Any, truth: Any) -> bool:
    for item in array:
        if bool(item) == truth if array.ndim == 1 else _holds(item, truth):
            return True
    return False


@written_in_kernel_language
def _any_or_all(array: Any, decisive: Any) -> bool:
    return _holds(array, decisive) == decisive


@written_in_kernel_language
def _map(function: Any, out: Any, x: Any, y: Any = None) -> None:
    for i in range(len(out)):
        if out.ndim > 1:
            _map(function, out[i], x[i], None if y is None else y[i])
        else:
            out[i] = function(x[i]) if y is None else function(x[i], y[i])


def _start(call: Call, array: Expr, value: int, exact: bool = True) -> Expr:
    if not isinstance(array.type, ArrayType):
        raise unsupported(f"{call.name} of {describe(array.type)}")
    dtype = array.type.dtype
    if dtype.kind in "biu":
        dtype = widened(dtype) if exact else np.dtype(float)
    return cast(constant(value, INT64), dtype)


@implements(np.sum, ".sum")
def _sum(call: Call, array: Expr) -> Expr:
    return inline(call, _fold, array, constant(operator.add, OBJECT), _start(call, array, 0))


@implements(np.prod, ".prod")
def _prod(call: Call, array: Expr) -> Expr:
    return inline(call, _fold, array, constant(operator.mul, OBJECT), _start(call, array, 1))


@implements(np.mean, ".mean")
def _mean(call: Call, array: Expr) -> Expr:
    zero = _start(call, array, 0, exact=False)
    return cast(inline(call, _average, array, zero), zero.type)


@implements(sum)
def _builtin_sum(call: Call, items: Expr, start: Expr | None = None) -> Expr:
    return inline(call, _add_items, items, start or constant(0, INT64))


@implements(np.argmax, ".argmax", np.argmin, ".argmin")
def _argmax(call: Call, row: Expr) -> Expr:
    if not isinstance(row.type, ArrayType) or row.type.ndim != 1:
        raise unsupported(f"{call.name} of {describe(row.type)}", "Write it out with a loop.")
    sign = 1 if call.function in (np.argmax, Cuda(".argmax")) else -1
    return inline(call, _position_of_best, row, constant(sign, INT64))


@implements(np.any, ".any", np.all, ".all")
def _any(call: Call, array: Expr) -> Expr:
    return inline(call, _any_or_all, array, constant(call.function in (np.any, Cuda(".any")), BOOL))


def each_element(call: Call, *arrays: Expr) -> Expr:
    """One of NumPy's functions, given the array for its results, as in `np.sin(x, out)`."""
    ranks = {x.type.ndim if isinstance(x.type, ArrayType) else 0 for x in arrays}
    if len(ranks) > 1 or 0 in ranks:
        raise unsupported(f"{call.name} with an output, unless all its arguments are like arrays")
    return inline(call, _map, constant(call.function, OBJECT), arrays[-1], *arrays[:-1])


def best(call: Call, array: Expr, pick: Expr) -> Expr:
    return inline(call, _best, array, pick)


@implements(".fill")
def _fill_method(call: Call, array: Expr, value: Expr) -> Expr:
    """Also `array[:] = value`."""
    if isinstance(value.type, ArrayType):
        raise unsupported("copying a whole array or slice", "Copy its elements in a loop.")
    return inline(call, _fill, array, value, constant(isinstance(value.type, tuple), BOOL))
