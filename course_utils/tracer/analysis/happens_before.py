"""The happens-before relation: whether two accesses come in a fixed order.

An access's epoch says who made it and when. From the top bit down, it holds the block, the barriers
it had passed, the warp, the syncwarps it had passed, the lane and the site. Two accesses are in no
fixed order if the first field in which their epochs differ is the block, the warp or the lane, or
is the syncwarps and those did not join the two lanes.
"""

import numpy as np

from course_utils.launch import WARP
from course_utils.tracer.model import Fault, Place, Sites
from course_utils.tracer.runtime import Batch

_LANE = Sites.MOST.bit_length()  # the lowest bit of this field
_SYNC = _LANE + 5
_EVERY_LANE = (1 << WARP) - 1


def _lanes(bits: np.ndarray) -> np.ndarray:
    return bits >> np.arange(WARP) & 1 == 1


class HappensBefore:
    """Makes and reads the epochs of one batch."""

    def __init__(self, batch: Batch, sites: Sites) -> None:
        self.selection, self.sites = batch.selection, sites
        self._first_block, self._warps = batch.rows.start, -(-batch.shape[1] // WARP)
        self._block = 63 - len(batch.selection.blocks).bit_length()
        self._warp = _SYNC + (self._block - _SYNC - 5) * 2 // 5
        self._phase = self._warp + 5
        self.who_bits = (1 << 63) - (1 << self._block) | 31 << self._warp | 31 << _LANE
        warp, lane = np.divmod(np.arange(batch.shape[1]), WARP)
        self._threads = warp << self._warp | lane << _LANE
        self._blocks = np.arange(batch.rows.start, batch.rows.stop)[:, None] << self._block
        self.phases = np.zeros((batch.shape[0], 1), np.int64)
        self._syncs = np.zeros((batch.shape[0], self._warps), np.int64)
        self._warp_of = warp
        self._now: np.ndarray | None = None
        # Once part of a warp has synchronised alone: for each thread and each lane of its warp,
        # how many syncwarps that lane had passed when the thread last heard of it.
        self._heard: np.ndarray | None = None
        self.loop: Place | None = None  # the last to take a turn

    @property
    def now(self) -> np.ndarray:
        if self._now is None:
            self._now = self._blocks | self.phases << self._phase | self._threads
            if self._syncs.any():
                self._now |= self._syncs[:, self._warp_of] << _SYNC
        return self._now

    def pass_barrier(self, blocks: np.ndarray | None) -> None:
        self.phases = self.phases + (1 if blocks is None else blocks)
        self._syncs *= 0 if blocks is None else ~blocks
        if blocks is None:
            self._heard = None
        elif self._heard is not None:
            self._heard[blocks.ravel().repeat(self._warps)] = 0
        self._tick(self.phases, self._block - self._phase)

    def pass_syncwarp(self, met: np.ndarray, gone: np.ndarray) -> None:
        warps = met.any(axis=1, keepdims=True)
        if self._heard is not None or (warps & (met | gone != _EVERY_LANE) & ~_lanes(gone)).any():
            self._hear(np.where(met, met | gone, 0))
        self._syncs = self._syncs + warps.reshape(-1, self._warps)
        self._tick(self._syncs, self._warp - _SYNC)

    def _hear(self, met: np.ndarray) -> None:
        syncs = self._syncs.reshape(-1, 1)
        if self._heard is None:
            self._heard = np.zeros((len(met), WARP, WARP), np.int32) + syncs[..., None]
        while met.any():  # one group of lanes in every warp at a time
            bits = met.max(axis=1, keepdims=True)
            group, listeners = _lanes(bits), (met == bits) & (bits != 0)
            news = np.where(group, syncs + 1, (self._heard * group[..., None]).max(axis=1))
            self._heard[listeners] = news[listeners.nonzero()[0]]
            met[listeners] = 0

    def _tick(self, counts: np.ndarray, bits: int) -> None:
        self._now = None
        if counts.max() >> bits:
            raise Fault(
                "limit",
                "There are too many barriers to trace. Check that this loop ends, or try a "
                "smaller launch.",
                *filter(None, [self.loop]),
            )

    def concurrent(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Whether two threads left these epochs with no barrier or syncwarp of theirs between."""
        differ = one ^ other
        blocks = differ >= 1 << self._block
        warps = (differ >= 1 << self._warp) & (differ < 1 << self._phase)
        lanes = (differ >= 1 << _LANE) & (differ < 1 << _SYNC)
        return blocks | warps | lanes

    def unordered(self, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        found = self.concurrent(earlier, later)
        if self._heard is not None:
            one_warp = earlier ^ later < 1 << self._warp
            found |= one_warp & self._unheard(earlier, later, self._heard)
        return found & (earlier != 0)

    def _unheard(self, earlier: np.ndarray, later: np.ndarray, heard: np.ndarray) -> np.ndarray:
        """For epochs of one warp: whether no chain of syncwarps leads from one to the other."""
        warp = ((later >> self._block) - self._first_block) * self._warps + (
            later >> self._warp & 31
        )
        mine, theirs = later >> _LANE & 31, earlier >> _LANE & 31
        syncs = (earlier & (1 << self._warp) - 1) >> _SYNC
        return (mine != theirs) & (heard[warp, mine, theirs] <= syncs)

    def in_other_warps(self, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        return (earlier ^ later) & self.who_bits >= 1 << self._warp

    def owner(self, epoch: int) -> tuple[int, int]:
        """The block and the thread that left a epoch."""
        return epoch >> self._block, (epoch >> self._warp & 31) * WARP + (epoch >> _LANE & 31)


class History:
    """Per-element race history in constant space: the latest access of two threads.

    They are the lowest and the highest. If any access is unordered with a later one, so is one of
    these two.
    """

    def __init__(self, cells: int) -> None:
        self._highest, self._lowest = np.zeros(cells, np.int64), np.zeros(cells, np.int64)

    def add(self, order: HappensBefore, cells: np.ndarray, epochs: np.ndarray) -> None:
        if cells.ndim > 1:
            cells, epochs = cells.ravel(), np.broadcast_to(epochs, cells.shape).ravel()
        np.maximum.at(self._highest, cells, epochs)
        np.maximum.at(self._lowest, cells, epochs ^ order.who_bits)

    def epochs(self, order: HappensBefore, cells: np.ndarray) -> list[np.ndarray]:
        highest = self._highest.take(cells)
        if not highest.any():
            return []
        return [(self._lowest.take(cells) ^ order.who_bits) * (highest != 0), highest]
