"""Reuse within one block: how long ago it touched each piece of memory, and what came between."""

from typing import NamedTuple

import numpy as np

from course_utils.launch import SECTOR_BYTES
from course_utils.predictor.addresses import APART, Addresses
from course_utils.tracer.model import costs

BURST_BYTES = 64  # the least that DRAM moves
LINE_BYTES = 128  # the least that a cache makes room for
_DRIFTING = 0.8  # real warps do not go in step, so their reuse distances vary widely


class Visits(NamedTuple):
    """Each access's distinct pieces of memory, with the time since the block last touched each."""

    access: np.ndarray
    allocation: np.ndarray
    age: np.ndarray  # infinite the first time in the log
    first: np.ndarray  # the chance that it is the first, counting the turns that were skipped
    after_store: np.ndarray  # the last visit was a store, and nothing has been loaded since


class Reuse:
    """The logged block's visits to global memory. Sums by use are scaled up to the whole launch."""

    def __init__(self, log: Addresses, removed: np.ndarray) -> None:
        """The compiler has `removed` the repeats of some uses, so only their first visits count."""
        self.log = log
        self.is_global = np.array([use.array.space == "global" for use in log.uses], bool)
        self.sectors = np.array([use.totals.cost for use in log.uses], float) * self.is_global
        ordered = np.sort(log.lanes, axis=1)
        distinct = costs.firsts(ordered // SECTOR_BYTES)
        request, lane = np.nonzero(distinct & self.is_global[log.use[log.access], None])
        access, address = log.access[request], ordered[request, lane]
        made = ~removed[log.use[access]]
        hoisted = np.flatnonzero(~made)
        made[hoisted[np.unique(address[hoisted], return_index=True)[1]]] = True
        self._access, self._address = access[made], address[made]
        self.request_lines = costs.firsts(ordered // LINE_BYTES).sum(axis=1)
        logged = self._sum(log.access, distinct.sum(axis=1))
        self._scale = ratio(self.sectors, logged)
        self._unlogged = self.sectors * (logged == 0)
        self._lines = self.visits(LINE_BYTES)

    def _sum(self, access: np.ndarray, amounts: np.ndarray | float) -> np.ndarray:
        log = self.log
        return np.bincount(log.use[access], amounts * log.weight[access], len(log.uses))

    def total(self, access: np.ndarray, amounts: np.ndarray, unlogged: float = 0) -> np.ndarray:
        """By use. One that this block does not make counts `unlogged` for each of its sectors."""
        return self._sum(access, amounts) * self._scale + self._unlogged * unlogged

    def chance(self, visits: Visits, missing: np.ndarray) -> np.ndarray:
        """By use, the share of its accesses in which any piece is missing."""
        every = np.arange(len(self.log.use))
        some = np.minimum(np.bincount(visits.access, missing, len(every)), 1)
        return ratio(self._sum(every, some), self._sum(every, 1), 1)

    def visits(self, size: int, uses: np.ndarray | None = None) -> Visits:
        """To pieces of `size` bytes, by all uses or by some."""
        log = self.log
        chosen = slice(None) if uses is None else uses[log.use[self._access]]
        keys = np.sort(self._address[chosen] // size * len(log.use) + self._access[chosen])
        piece, access = np.divmod(keys[np.diff(keys, prepend=-1) > 0], max(len(log.use), 1))
        age = np.where(np.diff(piece, prepend=-1), np.inf, np.diff(log.clock[access], prepend=0))
        allocation, new = piece * size // APART, np.isinf(age)
        first = new * 1.0
        for ours in (allocation == number for number in np.unique(allocation)):
            first[ours] *= min((np.ptp(piece[ours]) + 1) / (log.weight[access] @ (new & ours)), 1)
        loads = np.cumsum([log.uses[use].event.kind != "global store" for use in log.use])
        stored = np.diff(loads, prepend=0)[np.roll(access, 1)] == 0
        after_store = ~new & stored & (np.diff(loads[access], prepend=-1) == 0)
        return Visits(access, allocation, age, first, after_store)

    def evicted(self, visits: Visits, capacity: float, sharers: np.ndarray) -> np.ndarray:
        """The chance that each repeated visit misses, if the block has `capacity` bytes of a cache.

        That follows from its reuse distance: the lines touched since the last visit. In a window of
        time, the block touches each line whose own last visit lies before the window. A line takes
        less of its capacity if other blocks, the allocation's `sharers`, want it too.
        """
        lines, duration = self._lines, self.log.weight.sum() + 1
        sizes = self.log.weight[lines.access] * LINE_BYTES / sharers[lines.allocation]
        windows = np.geomspace(1, duration, 24)
        touched = [sizes @ np.minimum(lines.age, window) / duration for window in windows]
        distance = np.interp(visits.age, windows, np.minimum(touched, sizes @ lines.first))
        return (1 - visits.first) * overflow(distance, capacity, _DRIFTING)


def overflow(size: np.ndarray | float, capacity: float, doubt: float = 0.25) -> np.ndarray:
    """The share of `size` bytes that a cache has lost when they are wanted again.

    It rises from none to all within `doubt` of the capacity: no real cache fills evenly.
    """
    along = np.clip(0.5 + (size / capacity - 1) / (2 * doubt), 0, 1)
    return along * along * (3 - 2 * along)


def ratio(over: np.ndarray | float, under: np.ndarray, otherwise: float = 0) -> np.ndarray:
    return np.divide(over, under, out=np.full(len(under), otherwise, float), where=under > 0)
