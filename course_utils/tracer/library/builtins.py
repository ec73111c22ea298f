"""Python's built-in functions."""

import ast
import operator
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from typing import Any

import numba
import numpy as np

from course_utils.primitives.operations import unrolled
from course_utils.tracer.compiler import Call, Effect, Expr, Slot, array_attribute, as_dtype, binary
from course_utils.tracer.compiler import cast, constant, count_turns, elementwise, expect
from course_utils.tracer.compiler import implements, pack, procedure, promotes, truth, unpack
from course_utils.tracer.model import BOOL, COMPLEX128, FLOAT32, FLOAT64, INT32, INT64, OBJECT
from course_utils.tracer.model import REGULAR, UINT64, ArrayType, Number, RangeType, Value, describe
from course_utils.tracer.model import extent, invalid, is_number, pin, unsupported
from course_utils.tracer.runtime import Machine, apply, both, compare
from .mathematics import float_type, numbers
from .whole_arrays import best


@implements(range, numba.prange, unrolled)
def _range(call: Call, *bounds: Expr) -> Expr:
    if not 1 <= len(bounds) <= 3:
        raise invalid(f"{call.name} takes one to three numbers.")
    types = [expect(bound, "biuf", "Each bound of a range") for bound in bounds]
    dtype = INT64
    if call.function is not unrolled and all(np.can_cast(kind, INT32) for kind in types):
        dtype = INT32 if any(kind.kind != "u" for kind in types) else UINT64
    elif call.function is not unrolled and all(kind.kind == "u" for kind in types):
        dtype = UINT64
    padded = [*[constant(0, INT64)] * (len(bounds) == 1), *bounds, constant(1, INT64)][:3]
    first, last, stride = (cast(bound, INT64).as_number for bound in padded)

    def run(m: Machine) -> Value:
        start, stop, step = pin(first(m)), pin(last(m)), pin(stride(m))
        if step != 1 and both(m, m.state.mask, compare(m, operator.eq, step, 0)) is not False:
            raise invalid("The step of this range is 0.")
        return start, step, count_turns(m, start, stop, step)

    code = Expr(run, RangeType(dtype), fixed=all(bound.fixed for bound in bounds))
    return call.scope.fold(code, *bounds)


@implements(complex)
def _complex(call: Call, real: Expr, imag: Expr | None = None) -> Expr:
    if imag is None:
        kind = numbers(call, (real,), "biufc")[0]
        return cast(real, np.promote_types(kind, "c8") if kind.kind in "fc" else COMPLEX128)
    single = numbers(call, (real, imag)) == [FLOAT32, FLOAT32]
    part, dtype = (FLOAT32, np.dtype("c8")) if single else (FLOAT64, COMPLEX128)

    def build(a: Any, b: Any) -> Any:
        z = np.empty(np.broadcast(a, b).shape, dtype)
        z.real, z.imag = a, b
        return z

    return elementwise(build, part, dtype, real, imag)


@implements(int)
def _int(call: Call, x: Expr) -> Expr:
    kind = numbers(call, (x,))[0]
    return replace(call.scope.fold(cast(x, kind if kind.kind in "iu" else INT64), x), literal=False)


@implements(float)
def _float(call: Call, x: Expr) -> Expr:
    if isinstance(x.const, str):
        with suppress(ValueError):
            return constant(np.float64(x.const), FLOAT64)
    return call.scope.fold(cast(x, float_type(numbers(call, (x,)))), x)


@implements(bool)
def _bool(call: Call, x: Expr) -> Expr:
    return truth(call.scope, x)


@implements(abs)
def _abs(call: Call, x: Expr) -> Expr:
    dtype = numbers(call, (x,), "biufc")[0]
    return call.scope.fold(elementwise(np.abs, dtype, dtype.type().real.dtype, x), x)


@implements(".conjugate")
def _conjugate(call: Call, x: Expr) -> Expr:
    dtype = numbers(call, (x,), "biufc")[0]
    return elementwise(np.conjugate, dtype, dtype, x)


_OPERATORS: dict[Any, type] = {
    pow: ast.Pow,
    operator.add: ast.Add,
    operator.sub: ast.Sub,
    operator.mul: ast.Mult,
    operator.truediv: ast.Div,
    operator.floordiv: ast.FloorDiv,
    operator.mod: ast.Mod,
    operator.pow: ast.Pow,
}


@implements(*_OPERATORS)
def _operator(call: Call, a: Expr, b: Expr) -> Expr:
    return call.scope.fold(binary(_OPERATORS[call.function], a, b, call.place), a, b)


@implements(divmod)
def _divmod(call: Call, a: Expr, b: Expr) -> Expr:
    common = reduce(np.promote_types, numbers(call, (a, b)))
    left, right = Slot(a), Slot(b)
    parts = [binary(op, left.code, right.code, call.place) for op in (ast.FloorDiv, ast.Mod)]
    if common.kind in "iu":  # unlike the operators, divmod does not widen to 64 bits
        parts = [cast(part, common) for part in parts]
    pair = pack(parts)

    def run(m: Machine) -> Value:
        left.value, right.value = a.run(m), b.run(m)
        return pair.run(m)

    return call.scope.fold(replace(pair, run=run), a, b)


@implements(round)
def _round(call: Call, number: Expr, ndigits: Expr | None = None) -> Expr:
    dtype = float_type(numbers(call, (number,)))
    if ndigits is None:
        return cast(elementwise(np.rint, dtype, dtype, number), INT64)
    expect(ndigits, "iu", "The number of digits")

    def to_digits(x: Any, n: Any) -> Any:
        power = 10.0 ** abs(n)
        rounded = np.where(n < 0, np.rint(x / power) * power, np.rint(x * power) / power)
        return np.where(np.isfinite(rounded), rounded, x)

    return cast(elementwise(to_digits, FLOAT64, FLOAT64, number, ndigits), dtype)


@implements(min, max, np.minimum, np.maximum, np.fmin, np.fmax)
def _extreme(call: Call, first: Expr, *rest: Expr) -> Expr:
    if not rest and isinstance(first.type, ArrayType):
        return best(call, first, constant(call.function, OBJECT))
    if not rest and not isinstance(first.type, tuple):
        raise unsupported(f"{call.name} of {describe(first.type)}", "Write it out with a loop.")
    args = (first, *rest) if rest else tuple(unpack(first))
    dtype = reduce(np.promote_types, numbers(call, args))
    function = {min: np.fmin, max: np.fmax}.get(call.function, call.function)
    least = function in (np.fmin, np.minimum)
    runs = [cast(arg, dtype).as_number for arg in args]

    def pick(m: Machine, a: Number, b: Number) -> Number:
        if isinstance(a, REGULAR) and isinstance(b, REGULAR):
            for low, high in (a, b), (b, a):
                if extent(low)[1] <= extent(high)[0]:
                    return low if least else high
        return apply(m, function, dtype, a, b)

    def run(m: Machine) -> Value:
        return reduce(lambda a, b: pick(m, a, b), [run(m) for run in runs])

    fixed = all(arg.fixed for arg in args)
    return call.scope.fold(Expr(run, dtype, fixed=fixed, was_single=promotes(dtype, *args)), *args)


@implements(len)
def _len(call: Call, x: Expr) -> Expr:
    if isinstance(x.type, tuple):
        return constant(len(x.type), INT64)
    if isinstance(x.type, RangeType):
        return Expr(lambda m: x.as_tuple(m)[2], INT64, fixed=x.fixed)
    if not isinstance(x.type, ArrayType) or not x.type.ndim:
        raise invalid(f"The argument of len is {describe(x.type)}, which has no length.")
    return unpack(array_attribute(x, "shape"))[0]


@implements(np.finfo, np.iinfo)
def _limits(call: Call, kind: Expr) -> Expr:
    dtype = as_dtype(kind.const)
    if dtype is None or dtype.kind not in ("fc" if call.function is np.finfo else "iu"):
        raise invalid("np.finfo takes a type of floats, and np.iinfo a type of whole numbers.")
    return constant(call.function(dtype), OBJECT)


@implements(print)
def _print(call: Call, *args: Expr) -> Expr:
    items = [
        item for arg in args for item in (unpack(arg) if isinstance(arg.type, tuple) else [arg])
    ]
    for item in items:
        if not isinstance(item.const, str) and not is_number(item.type, "biuf"):
            raise invalid(
                f"A kernel can print strings and real numbers, not {describe(item.type)}."
            )
    call.scope.effects.add(Effect.PRINT)
    values = pack(items).as_tuple

    def column(m: Machine, item: Expr, value: Any, threads: np.ndarray) -> list[str]:
        if isinstance(value, str):
            return [value] * len(threads)
        form = "{:f}" if item.dtype.kind == "f" else "{}"
        return [form.format(x) for x in m.batch.spread(value, item.dtype).flat[threads].tolist()]

    def lines(m: Machine, held: tuple[Value, ...]) -> Iterator[str]:
        threads = np.flatnonzero(m.batch.spread(m.state.mask, BOOL))
        columns = [column(m, *pair, threads) for pair in zip(items, held, strict=True)]
        for i in range(len(threads)):
            yield " ".join(words[i] for words in columns)

    return procedure(lambda m: m.observers.output(lines(m, values(m))))
