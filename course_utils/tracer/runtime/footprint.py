"""The addresses that one access reaches in a batch, up to a common offset."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from course_utils.launch import WARP
from course_utils.tracer.model import IDLE, Lanes, Mask, Pattern, Site, View, pad
from .batch import Batch

_SPARE_BYTES = 16 << 10  # more than one takes, so that no long backlog waits to be priced


class Footprint:
    """Each thread's element, counted from the lowest one that an active thread reaches.

    An access is a footprint and a `start`, the position of that lowest element. The turns of a
    loop mostly differ only in `start`, so all that is costly is worked out once, here.
    """

    def __init__(
        self, batch: Batch, mask: Mask, site: Site, view: View, pattern: Pattern | None
    ) -> None:
        self.site, self.array, self.dtype = site, view.array, view.dtype
        self.allocation, self.shared = view.array.allocation, view.array.space == "shared"
        self.batch, self.weight = batch.shape, batch.threads_in(mask)
        self.active = mask.pattern.array if type(mask) is Lanes else None
        self.nbytes = 24 * math.prod(batch.shape) + _SPARE_BYTES
        self._pattern = pattern.array if pattern else np.zeros((1, 1), np.int64)
        if self.active is None:
            self.low, high = (pattern.low, pattern.high) if pattern else (0, 0)
            self.relative = self._pattern - self.low
        else:
            everyone, active = np.broadcast_arrays(self._pattern, self.active)
            chosen = everyone[active]
            self.low, high = int(chosen.min()), int(chosen.max())
            self.relative = np.where(active, everyone - self.low, 0) if pattern else self._pattern
        self.reach = high - self.low
        # In global memory the compiler moves the halves of a complex number one by one.
        self.parts = 2 if self.dtype.kind == "c" and not self.shared else 1
        self.width = self.dtype.itemsize * site.count // self.parts
        # The widest instruction into which the compiler can see any part of this access to fit.
        self.provable = 16 if view.array.aligned else 0
        if not self.provable and not site.dynamic:
            self.provable = math.gcd(16, *(n * self.dtype.itemsize for n in view.strides[:-1]))
        self.distinct: bool | None = None  # whether no two threads share an element, once known

    @cached_property
    def index(self) -> np.ndarray:
        """Every thread's element in the allocation. An inactive thread gets a harmless one."""
        if not self.shared:
            return self.relative
        pitch = self.allocation.pitch // self.dtype.itemsize
        return self.relative + np.arange(self.batch[0])[:, None] * pitch

    @cached_property
    def threads(self) -> np.ndarray:
        """The active threads, numbered through the batch."""
        return np.flatnonzero(
            np.broadcast_to(True if self.active is None else self.active, self.batch)
        )

    @property
    def blocks(self) -> np.ndarray:
        """Whether each block of the batch has an active thread."""
        some = True if self.active is None else self.active.any(axis=1)
        return np.broadcast_to(some, self.batch[0])

    @cached_property
    def elements(self) -> np.ndarray:
        """The element of each active thread."""
        return self.pick(self.index)

    def pick(self, array: Any) -> np.ndarray:
        """What each active thread holds."""
        if array.shape != self.batch:
            whole = np.empty(self.batch, array.dtype)
            whole[...] = array
            array = whole
        return array.reshape(-1) if self.active is None else array.take(self.threads)

    def cells(self, start: int) -> np.ndarray:
        """The active threads' cells. If an element is several cells, there is a row for each."""
        each = self.dtype.itemsize // self.allocation.unit
        elements = self.elements + start
        return elements if each == 1 else elements * each + np.arange(each)[:, None]

    def address(self, start: Any) -> Any:
        return self.allocation.base + start * self.dtype.itemsize

    @cached_property
    def spacing(self) -> int:
        """The bits in which the active threads' byte addresses differ from the lowest."""
        return int(np.bitwise_or.reduce(self.relative, axis=None)) * self.dtype.itemsize

    @cached_property
    def spacing_of_all(self) -> int:
        """The same for all threads: the compiler does not know which will be active."""
        return int(np.bitwise_or.reduce(self._pattern - self.low, axis=None)) * self.dtype.itemsize

    @cached_property
    def layout(self) -> tuple[int, ...]:
        """Equal for footprints that differ only by a common offset."""
        active = 0 if self.active is None else hash((self.active.shape, self.active.tobytes()))
        return self.width, self.dtype.itemsize, active, hash(self.relative.tobytes())

    def by_warp(self, address: int) -> np.ndarray:
        """Byte addresses as (blocks, warps, lanes). One block stands for all if they are alike."""
        addresses = self.relative * self.dtype.itemsize + address
        if self.active is not None:
            addresses = np.where(self.active, addresses, IDLE)
        blocks, threads = len(addresses), self.batch[1]
        addresses = np.broadcast_to(addresses, (blocks, threads))
        if threads < WARP:
            return addresses.reshape(blocks, 1, threads)
        return pad(addresses).reshape(blocks, -1, WARP)
