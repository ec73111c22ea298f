"""Arithmetic and comparisons, with Numba's result types, and the counting of FLOPs."""

import ast
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from course_utils.tracer.model import BOOL, FLOAT64, INT64, REGULAR, ROOMY, UINT64, UNKNOWN
from course_utils.tracer.model import Arithmetic, Lanes, Number, Place, Value, Whole, integer_range
from course_utils.tracer.model import invalid, unsupported, within
from course_utils.tracer.runtime import Machine, add, apply, compare, scale
from .typed import Expr, cast, expect, promotes


def _whole_power(base: Any, exponent: Any) -> Any:
    power = np.power(base, np.where(exponent < 0, exponent & 1, exponent))
    return np.where((exponent < 0) & (abs(base) != 1), 0, power).astype(power.dtype)


Operand = Callable[[Machine], Number]
_BINARY: dict[type, tuple[Any, Any]] = {  # for Python's numbers, and for NumPy's
    ast.Add: (operator.add, np.add),
    ast.Sub: (operator.sub, np.subtract),
    ast.Mult: (operator.mul, np.multiply),
    ast.Div: (None, np.true_divide),
    ast.FloorDiv: (lambda a, b: b and a // b, np.floor_divide),
    ast.Mod: (lambda a, b: b and a % b, np.remainder),
    ast.Pow: (None, _whole_power),
    ast.LShift: (lambda a, b: a << b if 0 <= b < 64 else 0, np.left_shift),
    ast.RShift: (lambda a, b: a >> (b if b >= 0 else 64), np.right_shift),
    ast.BitAnd: (operator.and_, np.bitwise_and),
    ast.BitOr: (operator.or_, np.bitwise_or),
    ast.BitXor: (operator.xor, np.bitwise_xor),
}
_QUICK = np.add, np.subtract, np.multiply, np.true_divide
_UNARY: dict[type, Any] = {ast.USub: np.negative, ast.UAdd: np.positive, ast.Invert: np.invert}
_BITWISE, _SHIFTS = (ast.BitAnd, ast.BitOr, ast.BitXor), (ast.LShift, ast.RShift)
_COMPLEX_FLOPS: dict[type, int] = {ast.Add: 2, ast.Sub: 2, ast.Mult: 6, ast.Div: 11, ast.Pow: 6}
COMPARISONS: dict[type, Any] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


def widened(*types: np.dtype) -> np.dtype:
    """Numba does all whole-number arithmetic in 64 bits."""
    return UINT64 if all(kind.kind == "u" for kind in types) else INT64


def _result_type(op: type, a: np.dtype, b: np.dtype) -> np.dtype:
    if a.kind in "biu" and b.kind in "biu":
        if op in _BITWISE and a == b == BOOL:
            return BOOL
        return FLOAT64 if op is ast.Div else widened(a) if op in _SHIFTS else widened(a, b)
    if op is ast.Pow and a.kind == "f" and b.kind in "iu":
        return a
    return np.promote_types(a, b)


def binary(op: type, a: Expr, b: Expr, place: Place) -> Expr:
    if op not in _BINARY:
        raise unsupported("the @ operator", "Write the product out with loops.")
    kinds = "biu" if op in _BITWISE + _SHIFTS else "biufc" if op in _COMPLEX_FLOPS else "biuf"
    dtype = _result_type(op, *(expect(x, kinds, f"Each side of `{place.text}`") for x in (a, b)))
    if dtype.kind in "fc":
        flops = _COMPLEX_FLOPS[op] if dtype.kind == "c" else 1
        return floating(np.power if op is ast.Pow else _BINARY[op][1], dtype, [a, b], place, flops)
    run = _whole(op, dtype, cast(a, dtype).as_number, cast(b, dtype).as_number)
    return Expr(run, dtype, fixed=a.fixed and b.fixed)


def floating(
    function: Callable[..., Any], dtype: np.dtype, operands: list[Expr], place: Place, flops: int
) -> Expr:
    """A floating-point operation in `dtype`, which costs each active thread `flops`."""
    double = dtype.char in "dD"
    promoted = promotes(dtype, *operands)
    fixed = all(operand.fixed for operand in operands)
    operation = Arithmetic(place, flops, double, promoted)
    runs = [cast(operand, dtype).as_number for operand in operands]
    first, last = runs[0], runs[-1]
    quick = function in _QUICK and dtype.char in "fd" or dtype.char == "f" and len(runs) == 1
    surcharge = getattr(function, "surcharge", -0.85 if quick else 0)  # for each unit of work

    def run_two(m: Machine) -> Value:
        a, b = first(m), last(m)
        m.observers.arithmetic(operation, m.state.mask)
        if a is UNKNOWN or b is UNKNOWN:
            return UNKNOWN
        m.budget.work += m.budget.step
        m.budget.surcharge += m.budget.step * surcharge
        return function(a, b)

    def run(m: Machine) -> Value:
        values = [operand(m) for operand in runs]
        m.observers.arithmetic(operation, m.state.mask)
        before, result = m.budget.work, apply(m, function, dtype, *values)
        m.budget.surcharge += (m.budget.work - before) * surcharge
        return result

    return Expr(run_two if len(runs) == 2 else run, dtype, fixed=fixed)


def _multiply(m: Machine, a: Whole, b: Whole) -> Whole | None:
    a, b = (a, b) if type(a) is Lanes else (b, a)
    if type(a) is not Lanes or type(b) is Lanes:
        return None
    largest = (max(a.pattern.high, -a.pattern.low) + abs(a.offset)) * abs(b)
    return None if largest > ROOMY else scale(m, a, b)


_AFFINE: dict[type, Callable[[Machine, Whole, Whole], Whole | None]] = {
    ast.Add: add,
    ast.Sub: lambda m, a, b: add(m, a, scale(m, b, -1)),
    ast.Mult: _multiply,
    ast.LShift: lambda m, a, b: _multiply(m, a, 1 << b) if type(b) is int and 0 <= b < 60 else None,
}


def _whole(op: type, dtype: np.dtype, left: Operand, right: Operand) -> Operand:
    scalar, vector = _BINARY[op]
    affine = _AFFINE.get(op)
    low, high = integer_range(dtype)
    floor = max(low, -ROOMY)

    def run(m: Machine) -> Number:
        a, b = left(m), right(m)
        if type(a) is int and type(b) is int:
            if scalar:
                result = scalar(a, b)
                return result if low <= result <= high else (result - low) % (1 << 64) + low
        elif affine and isinstance(a, REGULAR) and isinstance(b, REGULAR):
            result = affine(m, a, b)
            if result is not None and within(result, floor, ROOMY):
                return result
        return apply(m, vector, dtype, a, b)

    return run


def unary(op: type, a: Expr, place: Place) -> Expr:
    kind = expect(a, "biu" if op is ast.Invert else "biufc", f"The operand of `{place.text}`")
    keeps_type = kind.kind in "fc" or (kind == BOOL and op is ast.Invert)
    dtype = kind if keeps_type else widened(kind)
    function = _UNARY[op]
    if kind.kind in "iu":  # Numba widens the result, not the operand
        return cast(elementwise(function, kind, kind, a), dtype)
    return elementwise(function, dtype, dtype, a)


def elementwise(function: Any, dtype: np.dtype, result: np.dtype, *operands: Expr) -> Expr:
    """A function that costs no FLOPs, of operands cast to `dtype`."""
    runs = [cast(operand, dtype).as_number for operand in operands]
    fixed = all(operand.fixed for operand in operands)
    return Expr(lambda m: apply(m, function, dtype, *[run(m) for run in runs]), result, fixed=fixed)


def comparison(op: type, a: Expr, b: Expr, place: Place) -> Expr:
    test = COMPARISONS[op]
    types = [expect(x, "biufc", f"Each side of `{place.text}`") for x in (a, b)]
    dtype = np.promote_types(*types)
    if dtype.kind == "c" and op not in (ast.Eq, ast.NotEq):
        raise invalid("Complex numbers have no order. Compare their abs().")
    exact = all(kind.kind in "iu" for kind in types)
    left, right = cast(a, dtype).as_number, cast(b, dtype).as_number
    if exact and dtype == FLOAT64:  # uint64 against a signed number
        left, right = a.as_number, b.as_number

    def run(m: Machine) -> Number:
        x, y = left(m), right(m)
        if isinstance(x, REGULAR) and isinstance(y, REGULAR):
            return compare(m, test, x, y, dtype)
        return apply(m, test, dtype, x, y)

    return Expr(run, BOOL, fixed=a.fixed and b.fixed)
