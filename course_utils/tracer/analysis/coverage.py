"""Which parts of a global array a launch loads, or stores: the compulsory traffic."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from course_utils.launch import SECTOR_BYTES
from course_utils.tracer.model import Array
from course_utils.tracer.runtime import Footprint

MAPPED_UP_TO = 1 << 20  # elements; a larger array gets no count for each one
_CHUNK = 1 << 18  # addresses handled at once
_SAMPLED_ADDRESSES = 1 << 19  # an estimate looks for repeats among at most this many


class Coverage:
    """Exact for a whole launch. From a sample, the smaller of two upper bounds.

    One is every sector from the lowest touched to the highest, which is right for a kernel that
    leaves no gaps. The other is the sectors moved, less the repeats within the sample, which is
    right for a kernel whose blocks share nothing.
    """

    def __init__(self, array: Array, sampled: bool) -> None:
        self._array, self._sampled = array, sampled
        memory = array.allocation
        self._seen = np.zeros((memory.base + memory.size) // SECTOR_BYTES + 1, bool)
        elements = memory.size // array.dtype.itemsize
        self._times = None if sampled or elements > MAPPED_UP_TO else np.zeros(elements, np.int64)
        self._low, self._high = len(self._seen), -1
        self._moved = self._addresses = 0
        self._scale = 0.0

    def add(self, footprint: Footprint, starts: Mapping[int, int], moved: int) -> None:
        """Take in how often a footprint was at each start, which `moved` this many sectors."""
        if self._sampled:
            self._low = min(self._low, footprint.address(min(starts)) // SECTOR_BYTES)
            last = footprint.address(max(starts) + footprint.reach)
            self._high = max(self._high, last // SECTOR_BYTES)
            self._moved += moved
            self._scale = max(self._scale, footprint.weight / len(footprint.threads))
            self._addresses += len(starts) * len(footprint.threads)
            if self._addresses > _SAMPLED_ADDRESSES:
                return
        if footprint.dtype.itemsize != self._array.dtype.itemsize:
            self._times = None
        for elements, times in _chunks(footprint, starts):
            if self._times is None or footprint.allocation.base:
                self._seen[footprint.address(elements) // SECTOR_BYTES] = True
            if self._times is not None:
                for step in range(footprint.site.count):
                    np.add.at(self._times[step:], elements, times)

    @property
    def span(self) -> int:
        """In a sample, the sectors from the lowest touched to the highest."""
        return max(self._high - self._low + 1, 0)

    def distinct_sectors(self) -> int:
        if self._times is not None:
            bytes_in = np.flatnonzero(self._times) * self._array.dtype.itemsize
            self._seen[(bytes_in + self._array.allocation.base) // SECTOR_BYTES] = True
        seen = int(np.count_nonzero(self._seen))
        if not self._sampled:
            return seen
        bounds = [self.span, self._moved]
        if self._addresses <= _SAMPLED_ADDRESSES:
            bounds.append(round(seen * self._scale))
        return max(min(bounds), 0)

    def times(self) -> np.ndarray | None:
        """How often each element was reached, in the array's shape."""
        if self._times is None:
            return None
        array = self._array
        strides = [stride * self._times.itemsize for stride in array.strides]
        return as_strided(self._times[array.offset :], array.shape, strides).copy()


def _chunks(footprint: Footprint, counts: Mapping[int, int]) -> Iterator[tuple[Any, Any]]:
    """The elements that a footprint reached, beside how often each was reached."""
    starts, times = np.array(list(counts.items())).T
    elements, repeats = footprint.elements, np.ones(len(footprint.elements), np.int64)
    if len(starts) > 8:
        elements, repeats = np.unique(elements, return_counts=True)
    step = max(_CHUNK // len(elements), 1)
    for at in range(0, len(starts), step):
        part = slice(at, at + step)
        yield (starts[part, None] + elements).ravel(), (times[part, None] * repeats).ravel()
