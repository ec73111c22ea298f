"""Arrays as a kernel sees them: allocations, and the arrays in them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np

from .report import Space


class Allocation:
    """One allocation. A shared one holds a copy for each block of the batch, end to end.

    A cell is `unit` bytes: the narrowest element through which the kernel sees the allocation.
    """

    def __init__(
        self, size: int, unit: int, fetch: Callable[[], np.ndarray] | None = None, base: int = 0
    ) -> None:
        self.size, self.unit = size, unit
        self.base = base  # the address of its first byte
        self.loaded = self.stored = False  # whether any line of the kernel could do so
        self.is_copy = False  # it holds bytes of its own, which a run may change
        self._fetch = fetch and cache(fetch)
        self._bytes: np.ndarray | None = None
        self._typed: dict[np.dtype, np.ndarray] = {}
        self._original: np.ndarray | None = None
        self._present: np.ndarray | None = None

    @property
    def pitch(self) -> int:
        """Bytes from one block's copy to the next."""
        return -(-self.size // 16) * 16

    def hold(self, contents: np.ndarray) -> None:
        self._bytes, self._typed, self.is_copy = contents, {}, True

    def data(self, dtype: np.dtype) -> np.ndarray:
        if (typed := self._typed.get(dtype)) is None:
            if self._bytes is None:
                assert self._fetch
                self._bytes = self._fetch()
            whole = len(self._bytes) // dtype.itemsize * dtype.itemsize
            typed = self._typed[dtype] = self._bytes[:whole].view(dtype)
        return typed

    def reset(self) -> None:
        """Forget what an earlier run did."""
        self._bytes = self._original = self._present = None
        self._typed, self.is_copy = {}, False

    def copy_whole(self) -> None:
        """Work on a copy, so that the caller's array changes only if the trace succeeds."""
        self.hold(self.data(np.dtype(np.uint8)).copy())

    def copy_on_demand(self) -> None:
        """Work on a copy that holds only the cells given to `bring`."""
        self._original = self.data(np.dtype(f"V{self.unit}"))
        self._present = np.zeros(len(self._original), bool)
        self.hold(np.zeros(self.size, np.uint8))

    @property
    def partial(self) -> bool:
        return self._present is not None

    def bring(self, cells: np.ndarray) -> None:
        assert self._present is not None and self._original is not None
        missing = cells[~self._present[cells]]
        self.data(self._original.dtype)[missing] = self._original[missing]
        self._present[missing] = True


@dataclass(eq=False)
class Array:
    """A kernel's parameter, or an array that it declares. Strides and offset count elements."""

    name: str
    space: Space | Literal["local"]
    dtype: np.dtype
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    allocation: Allocation
    offset: int = 0
    aligned: bool = False  # it was declared with alignment=16
    stored: bool = False  # whether any line of the kernel could store through this name

    def positions(self, elements: Any) -> Any:
        """Where elements of the allocation come in this array, flattened in C order."""
        axes = list(zip(self.strides, self.shape, c_strides(self.shape), strict=True))
        rest = elements - self.offset - sum(min(0, stride * (n - 1)) for stride, n, _ in axes)
        position = rest * 0
        for stride, n, weight in sorted(axes, key=lambda axis: -abs(axis[0])):
            if stride and n > 1:
                index, rest = divmod(rest, abs(stride))
                position = position + (index if stride > 0 else n - 1 - index) * weight
        return position

    def spell(self, byte: int) -> str:
        """The element at a byte of the allocation, as the learner would write it."""
        position = min(self.positions(byte // self.dtype.itemsize), math.prod(self.shape) - 1)
        index = np.unravel_index(max(position, 0), self.shape)
        return f"{self.name}[{', '.join(map(str, index)) or '()'}]"


def c_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def cell_bytes(dtype: np.dtype) -> int:
    """The size of the narrowest number in a type, or 0 if the tracer cannot hold the type."""
    if dtype.fields is None:
        return dtype.itemsize * (
            dtype.kind in "biufc" and dtype.isnative and dtype.char not in "gG"
        )
    sizes = []
    for field, offset, *_ in dtype.fields.values():
        size = 0 if field.base.names else cell_bytes(field.base)
        sizes.append(size if size and offset % size == dtype.itemsize % size == 0 else 0)
    return min(sizes, default=0)
