"""A compiled expression: its closure, and what is known of it before the kernel runs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from course_utils.tracer.model import CLASH, OBJECT, ArrayType, Mask, Number, RangeType, Type, Value
from course_utils.tracer.model import View, describe, invalid, is_number, same, unify
from course_utils.tracer.runtime import Machine, converter

Step = Callable[[Machine], object]  # a compiled statement
Cast = Callable[[Machine, Any], Value]
VARIES: Any = object()


@dataclass(frozen=True)
class Expr:
    """A compiled expression, or what is known of a variable.

    `as_number` and its like are `run`, for a caller that needs one kind of value. They refuse an
    expression of another type, as `dtype`, `array` and `item_types` do.
    """

    run: Callable[[Machine], Value] = field(compare=False)
    type: Type
    const: Any = VARIES
    fixed: bool = False  # a constant, at least once loops of constant length are unrolled
    literal: bool = False  # a constant that Numba can see while it is working out types
    maybe_unset: bool = False
    was_single: bool = False  # a float64 that is, on some path, a float32 widened unasked
    items: tuple[Expr, ...] = ()  # of a tuple that is written out

    @property
    def is_constant(self) -> bool:
        return self.const is not VARIES

    @property
    def dtype(self) -> np.dtype:
        return self._type_as(np.dtype, "a number")

    @property
    def array(self) -> ArrayType:
        return self._type_as(ArrayType, "an array")

    @property
    def item_types(self) -> tuple[Type, ...]:
        return self._type_as(tuple, "a tuple")

    @property
    def as_number(self) -> Callable[[Machine], Number]:
        return self._run_for(self.dtype)

    @property
    def as_mask(self) -> Callable[[Machine], Mask]:
        """For a condition that `truth` made."""
        return self._run_for(self.dtype)

    @property
    def as_view(self) -> Callable[[Machine], View]:
        return self._run_for(self.array)

    @property
    def as_tuple(self) -> Callable[[Machine], tuple[Any, ...]]:
        """Also for a range."""
        return self._run_for(isinstance(self.type, RangeType) or self.item_types)

    def _type_as(self, kind: Any, wanted: str) -> Any:
        if not isinstance(self.type, kind):
            raise invalid(f"This needs {wanted}, but is given {describe(self.type)}.")
        return self.type

    def _run_for(self, _checked: object) -> Any:
        return self.run


class Slot:
    """A value that the tracer holds for a moment, between working it out and using it."""

    def __init__(self, like: Expr) -> None:
        self.value: Any = None
        self.code = like if like.is_constant else replace(like, run=lambda m: self.value)


def constant(value: Any, kind: Type, literal: bool = False) -> Expr:
    return Expr(lambda m: value, kind, value, fixed=True, literal=literal)


def meet(a: Expr, b: Expr, fixed: bool) -> Expr:
    """What is known where two paths join. `fixed`: the compiler knows which one is taken."""
    kind = unify(a.type, b.type)
    unset = a.maybe_unset or b.maybe_unset
    if a.is_constant and b.is_constant and same(a.type, b.type):
        if a.const is b.const or a.const == b.const:
            return replace(a, literal=a.literal and b.literal, maybe_unset=unset)
    kind = CLASH if kind is OBJECT else kind
    fixed = fixed and a.fixed and b.fixed
    return Expr(a.run, kind, fixed=fixed, maybe_unset=unset, was_single=promotes(kind, a, b))


def promotes(kind: Type, *operands: Expr) -> bool:
    """Whether `kind` is double precision although one of the operands is single."""
    if not is_number(kind) or kind.char not in "dD":
        return False
    return any(operand.was_single or operand.dtype.char in "efF" for operand in operands)


def caster(source: Type, target: Type) -> Cast | None:
    """How to turn a value of one type into another, or None if there is nothing to do."""
    if isinstance(source, tuple) and isinstance(target, tuple):
        casts = list(map(caster, source, target))
        if not any(casts):
            return None
        return lambda m, items: tuple(
            cast(m, item) if cast else item for cast, item in zip(casts, items, strict=True)
        )
    if not is_number(source) or not is_number(target) or source == target:
        return None
    return converter(source, target)


def cast(code: Expr, target: Type) -> Expr:
    convert, run = caster(code.type, target), code.run
    if convert is None:
        return code
    return Expr(lambda m: convert(m, run(m)), target, fixed=code.fixed)


def expect(code: Expr, kinds: str, role: str) -> np.dtype:
    """The type of `code`, which must be a number of one of NumPy's `kinds`."""
    if is_number(code.type, kinds):
        return code.type
    wanted = "a number" if "c" in kinds else "a real number" if "f" in kinds else "a whole number"
    cure = ""
    if is_number(code.type, "f"):
        cure = " Divide with //, not /, or convert it with int()."
    elif isinstance(code.type, ArrayType):
        cure = " A thread works on one element at a time: index the array, in a loop if need be."
    raise invalid(f"{role} must be {wanted}, but it is {describe(code.type)}.{cure}")
