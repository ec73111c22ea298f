"""The types of a kernel's expressions, by Numba's rules."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Final, TypeAlias, TypeGuard

import numpy as np

from .faults import invalid
from .memory import Array
from .values import BOOL, COMPLEX128, FLOAT64, INT64, UINT64, Number


class Special(StrEnum):
    OBJECT = "a Python object"  # a module, function, type, string or None: always a constant
    CLASH = "values of types that cannot be mixed"


OBJECT: Final = Special.OBJECT
CLASH: Final = Special.CLASH


@dataclass(frozen=True)
class ArrayType:
    dtype: np.dtype
    ndim: int
    origins: frozenset[Array]  # the arrays that this may be a view of
    shape: tuple[int, ...] | None = None  # if the compiler knows it


@dataclass(frozen=True)
class RangeType:
    """Its value is (start, step, number of turns)."""

    dtype: np.dtype

    def __str__(self) -> str:
        return "a range"


Type: TypeAlias = "np.dtype | ArrayType | RangeType | Special | tuple[Type, ...]"


def number(value: Any) -> tuple[Number, np.dtype] | None:
    """A Python or NumPy number as a value, with the type that Numba gives it."""
    if isinstance(value, np.generic):
        kind = value.dtype.kind
        if value.dtype.char in "gG":
            raise invalid(f"{value} is a long double, which a GPU does not have.")
        return (value.item() if kind in "biu" else value, value.dtype) if kind in "biufc" else None
    if isinstance(value, bool):
        return value, BOOL
    if isinstance(value, int):
        if not -(1 << 63) <= value < 1 << 64:
            raise invalid(f"{value} does not fit in 64 bits.")
        return int(value), INT64 if value < 1 << 63 else UINT64
    if isinstance(value, float):
        return np.float64(value), FLOAT64
    return (np.complex128(value), COMPLEX128) if isinstance(value, complex) else None


def is_number(kind: Type, kinds: str = "biufc") -> TypeGuard[np.dtype]:
    return isinstance(kind, np.dtype) and kind.kind in kinds


def same(a: Type, b: Type) -> bool:
    return type(a) is type(b) and a == b  # a dtype would try to read the other as a dtype


def describe(kind: Type) -> str:
    if isinstance(kind, ArrayType):
        return "a record" if kind.dtype.names and not kind.ndim else f"a {kind.ndim}-D array"
    return f"a tuple of {len(kind)}" if isinstance(kind, tuple) else str(kind)


def unify(a: Type, b: Type) -> Type:
    """The type of a variable that is `a` on one path and `b` on another."""
    if is_number(a) and is_number(b):
        return np.promote_types(a, b)
    if isinstance(a, tuple) and isinstance(b, tuple) and len(a) == len(b):
        items = tuple(map(unify, a, b))
        return CLASH if any(item is CLASH for item in items) else getattr(a, "_make", tuple)(items)
    if type(a) is ArrayType and type(b) is ArrayType and (a.dtype, a.ndim) == (b.dtype, b.ndim):
        shape = a.shape if a.shape == b.shape else None
        return replace(a, origins=a.origins | b.origins, shape=shape)
    return OBJECT if a is OBJECT and b is OBJECT else CLASH
