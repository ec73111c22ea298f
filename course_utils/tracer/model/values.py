"""The value of one expression in every thread of a batch of blocks.

Arrays broadcast to (blocks, threads a block). What inactive threads hold is arbitrary.

- A Python int or bool, or a NumPy float, is the same in every thread.
- `Lanes` is a whole number or a truth that follows from the threads' positions. It is a pattern
  plus an offset, so `start + x` costs no array work, and whatever is worked out from a pattern
  is remembered. That is what makes long loops cheap.
- An ndarray is anything else: the data.
- `UNKNOWN` stands for data in a dry run, which follows only addresses and branches.
"""

from __future__ import annotations

import typing
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any, Final, NamedTuple, NoReturn, TypeAlias, final

import numpy as np

from .faults import BlocksDiffer, NeedsData, unsupported
from .memory import Array

BOOL, INT32, INT64, UINT32, UINT64 = map(np.dtype, ("?", "i4", "i8", "u4", "u8"))
FLOAT32, FLOAT64, COMPLEX128 = map(np.dtype, ("f4", "f8", "c16"))
ROOMY = 1 << 60  # sums of numbers below this cannot overflow a pattern


@dataclass(eq=False, slots=True)
class Pattern:
    """An int64 or bool array that is never changed, and is compared by identity."""

    array: np.ndarray
    low: int
    high: int
    threads: int | None = None  # of a mask: how many of the launch's it stands for, once known


@final
class Lanes(NamedTuple):
    pattern: Pattern
    offset: int


class Unknown(Enum):
    UNKNOWN = "data that a dry run leaves out"


UNKNOWN: Final = Unknown.UNKNOWN
REGULAR: Final = int, Lanes  # the classes of a `Whole`
Mask = bool | Lanes  # which threads are active
Whole = int | Lanes  # fit to steer or to index with
Number = Whole | np.ndarray | np.generic | Unknown


@dataclass(eq=False)
class LocalArray:
    """The contents of a local array: a value for each element, or None if it has none yet."""

    cells: list[Value]


@final
class View(NamedTuple):
    """The value of an array expression. Its offset and shape may differ between threads."""

    array: Array
    dtype: np.dtype
    offset: Whole
    shape: tuple[Whole, ...]
    strides: tuple[int, ...]
    local: LocalArray | None

    @classmethod
    def of(cls, array: Array, local: LocalArray | None = None) -> View:
        return cls(array, array.dtype, array.offset, array.shape, array.strides, local)


class Mixed:
    """An array variable that stands for different arrays in different threads. Any use fails."""

    def __init__(self, retry: bool) -> None:
        self._retry = retry

    def __getattr__(self, name: str) -> NoReturn:
        if self._retry:
            raise BlocksDiffer
        raise unsupported(
            "a variable that stands for different arrays in different threads",
            "Index each array inside its own branch.",
        )


@final
class Partial(NamedTuple):
    """A value that only some threads have been given. None is one that no thread has."""

    value: Value
    given: Mask


Value: TypeAlias = "Number | View | Mixed | Partial | tuple[Value, ...] | None"


def pin(value: Number) -> Whole:
    """A whole number or a truth in the form that can steer or index."""
    if isinstance(value, REGULAR):
        return value
    if value is UNKNOWN:
        raise NeedsData
    if value.dtype == BOOL:
        true = np.count_nonzero(value)
        return Lanes(Pattern(np.asarray(value), 0, 1), 0) if 0 < true < value.size else bool(true)
    array = np.asarray(value, INT64)
    low, high = int(array.min()), int(array.max())
    return low if low == high else Lanes(Pattern(array, low, high), 0)


pin_mask = typing.cast(Callable[[Number], Mask], pin)  # for a value that is a truth


def dense(value: Number, dtype: np.dtype = INT64) -> Any:
    """The value as a NumPy array or scalar."""
    if type(value) is Lanes:
        array = value.pattern.array
        return (array + value.offset if value.offset else array).astype(dtype, copy=False)
    if isinstance(value, int):
        return dtype.type(value)
    if value is UNKNOWN:
        raise NeedsData
    return value.astype(dtype, copy=False)


def plain(result: Any) -> Number:
    """What NumPy returned, as a value."""
    if result.size > 1:
        return result
    return result.item() if result.dtype.kind in "biu" else result.reshape(())[()]


def extent(value: Whole) -> tuple[int, int]:
    """The least and greatest of a whole number, inactive threads included."""
    if type(value) is Lanes:
        pattern, offset = value
        return pattern.low + offset, pattern.high + offset
    return value, value


def within(value: Whole, low: int, high: int) -> bool:
    least, greatest = extent(value)
    return low <= least and greatest <= high


def integer_range(dtype: np.dtype) -> tuple[int, int]:
    bits = 8 * dtype.itemsize
    return (0, (1 << bits) - 1) if dtype.kind == "u" else (-1 << bits - 1, (1 << bits - 1) - 1)
