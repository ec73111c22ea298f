"""`math`, `cmath`, and those of NumPy's functions that a kernel may call."""

import cmath
import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from course_utils.tracer.compiler import Call, Expr, cast, elementwise, expect, floating, implements
from course_utils.tracer.model import BOOL, FLOAT64, INT32, Value, invalid
from course_utils.tracer.runtime import Machine, apply
from .whole_arrays import each_element


def numbers(call: Call, args: tuple[Expr, ...], kinds: str = "biuf") -> list[np.dtype]:
    return [expect(arg, kinds, f"Each argument of {call.name}") for arg in args]


def float_type(types: list[np.dtype]) -> np.dtype:
    common = reduce(np.promote_types, types)
    return common if common.kind in "fc" else FLOAT64


def by_element(function: Callable[[float], float]) -> Callable[[Any], Any]:
    """For what NumPy lacks. The GPU gives infinity or NaN where Python raises."""

    def one(x: float) -> float:
        try:
            return function(x)
        except (OverflowError, ValueError):
            return math.nan if function is math.gamma and x < 0 else math.inf

    def each(x: Any) -> Any:
        return np.vectorize(one, otypes=[x.dtype])(x)

    vars(each)["surcharge"] = 35  # a loop in Python
    return each


def _remainder(x: Any, y: Any) -> Any:
    return x - np.rint(x / y) * y


_ROUNDING = {"ceil": np.ceil, "floor": np.floor, "trunc": np.trunc}
_FREE = {**_ROUNDING, "fabs": np.abs, "copysign": np.copysign}  # these count as no FLOP
_ONE_ARGUMENT = (
    "sqrt exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh degrees radians"
)
_MATH: dict[str, Any] = {
    **_FREE,
    **{name: getattr(np, name) for name in f"{_ONE_ARGUMENT} hypot fmod nextafter".split()},
    **{f"a{x}": getattr(np, f"arc{x}") for x in "sin cos tan sinh cosh tanh tan2".split()},
    **{name: by_element(getattr(math, name)) for name in ("erf", "erfc", "gamma", "lgamma")},
    "remainder": _remainder,
}
_TWO_ARGUMENTS = "copysign", "hypot", "fmod", "nextafter", "atan2", "remainder"
# Each one's function, number of arguments and FLOPs.
MATH = {x: (f, 1 + (x in _TWO_ARGUMENTS), int(x not in _FREE)) for x, f in _MATH.items()}


def math_function(function: Any, arity: int, flops: int, least: np.dtype | None) -> Any:
    """`least` is the type that the arguments are widened to, at the least."""

    def compile_call(call: Call, *args: Expr) -> Expr:
        if isinstance(call.function, np.ufunc) and len(args) == arity + 1:
            return each_element(call, *args)
        if len(args) != arity:
            raise invalid(f"In a kernel {call.name} takes {arity} argument{'s' * (arity > 1)}.")
        dtype = float_type(numbers(call, args, "biuf" if least is None else "biufc"))
        dtype = dtype if least is None else np.promote_types(dtype, least)
        return call.scope.fold(floating(function, dtype, list(args), call.place, flops), *args)

    return compile_call


for _name, (_function, _arity, _flops) in MATH.items():
    implements(getattr(math, _name))(math_function(_function, _arity, _flops, None))
    if isinstance(_function, np.ufunc) and _name not in ("sqrt", "exp", "fabs", *_ROUNDING):
        implements(_function)(math_function(_function, _arity, _flops, np.dtype("f2")))
    if hasattr(cmath, _name):
        implements(getattr(cmath, _name))(math_function(_function, 1, 1, np.dtype("c8")))


def _predicate(function: Any) -> Any:
    def compile_call(call: Call, x: Expr) -> Expr:
        return elementwise(function, numbers(call, (x,), "biufc")[0], BOOL, x)

    return compile_call


for _name in "isnan", "isinf", "isfinite":
    implements(*(getattr(x, _name) for x in (math, cmath, np)))(_predicate(getattr(np, _name)))


@implements(math.pow)
def _math_pow(call: Call, x: Expr, y: Expr) -> Expr:
    base, exponent = numbers(call, (x, y))
    small = base.kind == "f" and exponent.kind in "iu" and np.can_cast(exponent, INT32)
    dtype = base if small else float_type([base, exponent])
    return call.scope.fold(floating(np.power, dtype, [x, y], call.place, 1), x, y)


@implements(math.ldexp)
def _ldexp(call: Call, x: Expr, i: Expr) -> Expr:
    dtype = float_type(numbers(call, (x,)))
    return floating(lambda a, b: np.ldexp(a, b.astype(INT32)), dtype, [x, i], call.place, 1)


def in_parts(x: Expr, dtype: np.dtype, *parts: tuple[Any, np.dtype]) -> Expr:
    """A tuple of functions of one argument."""
    run = cast(x, dtype).as_number

    def both_parts(m: Machine) -> Value:
        value = run(m)
        return tuple(apply(m, function, dtype, value) for function, _ in parts)

    return Expr(both_parts, tuple(kind for _, kind in parts))


@implements(math.modf)
def _modf(call: Call, x: Expr) -> Expr:
    dtype = float_type(numbers(call, (x,)))
    return in_parts(x, dtype, (lambda a: np.modf(a)[0], dtype), (np.trunc, dtype))


@implements(math.frexp)
def _frexp(call: Call, x: Expr) -> Expr:
    dtype = float_type(numbers(call, (x,)))
    return in_parts(x, dtype, (lambda a: np.frexp(a)[0], dtype), (lambda a: np.frexp(a)[1], INT32))


@implements(cmath.phase, cmath.polar)
def _polar(call: Call, z: Expr) -> Expr:
    dtype = np.promote_types(float_type(numbers(call, (z,), "biufc")), "c8")
    real = dtype.type().real.dtype
    parts = in_parts(z, dtype, (np.abs, real), (np.angle, real))
    return parts if call.function is cmath.polar else Expr(lambda m: parts.as_tuple(m)[1], real)


@implements(cmath.rect)
def _rect(call: Call, r: Expr, phi: Expr) -> Expr:
    real = float_type(numbers(call, (r, phi)))
    dtype = np.promote_types(real, "c8")
    return elementwise(lambda a, b: (a * np.exp(1j * b)).astype(dtype), real, dtype, r, phi)
