"""The arithmetic of numba.cuda: its intrinsics, `libdevice`, `fp16` and the vector types."""

import math
from collections import namedtuple
from functools import reduce
from typing import Any

import numpy as np

from course_utils.tracer.compiler import Call, Expr, cast, elementwise, implements, pack, truth
from course_utils.tracer.model import FLOAT32, FLOAT64, INT32, INT64, invalid, unify
from course_utils.tracer.runtime import select
from .mathematics import MATH, by_element, in_parts, math_function, numbers


def _fused(a: Any, b: Any, c: Any) -> Any:
    return (a.astype(np.longdouble) * b + c).astype(a.dtype)


def _in_type(dtype: np.dtype, function: Any, arity: int, flops: int) -> Any:
    inner = math_function(function, arity, flops, None)
    return lambda call, *args: inner(call, *(cast(arg, dtype) for arg in args))


_FUNCTIONS: dict[str, tuple[Any, int, int]] = {
    **MATH,
    "cbrt": (np.cbrt, 1, 1),
    "exp10": (lambda x: 10**x, 1, 1),
    "fma": (_fused, 3, 2),
    "fmax": (np.fmax, 2, 0),
    "fmin": (np.fmin, 2, 0),
    "normcdf": (by_element(lambda x: math.erfc(-x / math.sqrt(2)) / 2), 1, 1),
    "pow": (np.power, 2, 1),
    "rint": (np.rint, 1, 0),
    "rsqrt": (lambda x: 1 / np.sqrt(x), 1, 1),
}
_HALF = {
    **{x: _FUNCTIONS[x] for x in "sin cos log log2 log10 exp exp2 exp10 sqrt rsqrt fma".split()},
    **{x: _FUNCTIONS[x] for x in ("ceil", "floor", "trunc", "rint")},
    **{x: _FUNCTIONS[f"f{x}"] for x in ("abs", "max", "min")},
    "add": (np.add, 2, 1),
    "sub": (np.subtract, 2, 1),
    "mul": (np.multiply, 2, 1),
    "div": (np.divide, 2, 1),
    "neg": (np.negative, 1, 0),
}

for _name, _entry in _FUNCTIONS.items():
    implements(f"libdevice.{_name}")(_in_type(FLOAT64, *_entry))
    implements(f"libdevice.{_name}f")(_in_type(FLOAT32, *_entry))
for _name in "exp", "exp10", "log", "log2", "log10", "sin", "cos", "tan", "pow":
    implements(f"libdevice.fast_{_name}f")(_in_type(FLOAT32, *_FUNCTIONS[_name]))
for _name, _entry in _HALF.items():
    implements(f"fp16.h{_name}")(_in_type(np.dtype("f2"), *_entry))
for _name in "cbrt", "fma":
    implements(_name)(math_function(*_FUNCTIONS[_name], None))
implements("libdevice.saturatef")(_in_type(FLOAT32, lambda x: np.fmin(np.fmax(x, 0), 1), 1, 0))


@implements("libdevice.sincos", "libdevice.sincosf")
def _sincos(call: Call, x: Expr) -> Expr:
    dtype = FLOAT32 if call.function.path.endswith("f") else FLOAT64
    return in_parts(x, dtype, (np.sin, dtype), (np.cos, dtype))


@implements("libdevice.abs", "libdevice.llabs")
def _whole_abs(call: Call, x: Expr) -> Expr:
    dtype = INT64 if call.function.path.endswith("llabs") else INT32
    return elementwise(np.abs, dtype, dtype, x)


@implements("selp")
def _selp(call: Call, test: Expr, a: Expr, b: Expr) -> Expr:
    dtype = unify(*numbers(call, (a, b)))
    which, first, second = truth(call.scope, test).as_mask, cast(a, dtype).run, cast(b, dtype).run
    return Expr(lambda m: select(m, which(m), first(m), second(m), dtype), dtype)


def _reverse_bits(x: Any) -> Any:
    return reduce(lambda r, i: r << 1 | x >> i & 1, range(8 * x.itemsize), x * 0)


def _leading_zeros(x: Any) -> Any:
    smeared = reduce(lambda r, i: r | r >> i, [1, 2, 4, 8, 16, 32], x)
    return np.bitwise_count(~smeared)


_BITS: dict[str, Any] = {
    "popc": np.bitwise_count,
    "brev": _reverse_bits,
    "clz": _leading_zeros,
    "ffs": lambda x: np.bitwise_count(x ^ x - 1) * (x != 0),
}


@implements(*_BITS)
def _bits(call: Call, x: Expr) -> Expr:
    kind, name = numbers(call, (x,), "iu")[0], call.function.path
    unsigned, count = np.dtype(f"u{kind.itemsize}"), _BITS[name]
    code = elementwise(lambda bits: count(bits).astype(unsigned), unsigned, unsigned, x)
    return cast(code, np.dtype("u4") if name == "ffs" else kind)


_VECTORS = {n: namedtuple("Vector", list("xyzw"[:n])) for n in range(1, 5)}
_ELEMENTS = "float32", "float64", *(f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64))


@implements(*(f"{element}x{n}" for element in _ELEMENTS for n in _VECTORS))
def _vector(call: Call, *items: Expr) -> Expr:
    element, count = call.function.path.split("x")
    if len(numbers(call, items)) != int(count):
        raise invalid(f"{call.name} takes {count} numbers.")
    return pack([cast(item, np.dtype(element)) for item in items], _VECTORS[len(items)])
