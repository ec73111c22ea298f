"""The counters: observers that add up a launch's traffic and arithmetic."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from course_utils.launch import BANK_BYTES, SECTOR_BYTES, WARP
from course_utils.tracer.model import Arithmetic, Array, Mask, Place, Request, Site, costs
from course_utils.tracer.runtime import MEMO_BYTES, Batch, Footprint, Observer, Recap, WorkBudget
from course_utils.tracer.runtime import recap_of_counts
from .coverage import Coverage
from .vectorisation import Entry, instructions

_JOURNAL_ENTRIES = 1 << 16


@dataclass
class Totals:
    """The counts of one site on one array. `cost` is sectors or wavefronts."""

    itemsize: int
    width: int = 0
    merged: bool = False
    requests: int = 0
    bytes: int = 0
    cost: int = 0
    ideal: int = 0
    first: Request | None = None
    worst: Request | None = None


class ArithmeticCounter(Observer):
    """How many threads do each floating-point operation, and the first index to wrap round."""

    def __init__(self) -> None:
        self.threads: dict[Arithmetic, int] = defaultdict(int)
        self.wraps: dict[Place, str] = {}
        self._weight = 1

    def begin(self, batch: Batch, budget: WorkBudget) -> None:
        self._threads_in = batch.threads_in

    def arithmetic(self, operation: Arithmetic, mask: Mask) -> None:
        self.threads[operation] += self._threads_in(mask) * self._weight

    def stretch(self, weight: int, entering: bool) -> None:
        self._weight = weight

    def negative_index(self, place: Place, describe: Callable[[], str]) -> None:
        if place not in self.wraps:
            self.wraps[place] = describe()

    def record(self) -> Callable[[], Recap]:
        return recap_of_counts(self.threads)


class TrafficCounter(Observer):
    """Requests, sectors and wavefronts. Accesses wait to be priced, as most of them recur."""

    def __init__(self, sampled: bool) -> None:
        self.sampled = sampled
        self.totals: dict[tuple[Site, Array], Totals] = {}
        self.storing: set[int] = set()  # in a sample, the blocks that changed global memory
        self._coverage: dict[tuple[Array, str], Coverage] = {}
        self._starts: dict[Footprint, dict[int, int]] = {}  # how often from each, unless shared
        self._prices: dict[tuple[Footprint, int, int], tuple[int, int, int]] = {}
        self._journal: list[Entry] = []  # of shared memory, since the last barrier
        self._journals: Counter[tuple[Entry, ...]] = Counter()
        self._journal_bytes = self._backlog_bytes = 0
        self._weight = 1

    def begin(self, batch: Batch, budget: WorkBudget) -> None:
        self._batch, self._budget = batch, budget

    def access(self, footprint: Footprint, start: int, values: Sequence[np.ndarray]) -> None:
        if (starts := self._starts.get(footprint)) is None:
            starts = self._starts[footprint] = {}
            self._journal_bytes += footprint.nbytes * footprint.shared
        if footprint.shared:
            self._journal.append((footprint, start))
        else:
            starts[start] = starts.get(start, 0) + self._weight

    def stretch(self, weight: int, entering: bool) -> None:
        self._close_journal()
        self._weight = weight

    def region(self, entering: bool) -> None:
        self._journal.append(entering)

    def turn(self, loop: Place, mask: Mask) -> None:
        if self._budget.turns & 15 == 0:
            if self._journal_bytes > MEMO_BYTES or len(self._journal) > _JOURNAL_ENTRIES:
                self._close_journal()

    def _close_journal(self, *_: Any, **__: Any) -> None:
        if self._journal:
            known = len(self._journals)
            self._journals[tuple(self._journal)] += self._weight
            self._backlog_bytes += (len(self._journals) - known) * 100 * len(self._journal)
            self._journal, self._journal_bytes = [], 0
            if self._backlog_bytes > MEMO_BYTES // 2:
                self.flush()

    barrier = syncwarp = wait_copies = _close_journal

    def flush(self) -> None:
        for footprint, starts in self._starts.items():
            if starts:
                self._add_global(footprint, starts)
        for journal, times in self._journals.items():
            self._add_shared(journal, times)
        self._starts, self._prices, self._journals, self._backlog_bytes = {}, {}, Counter(), 0

    def end(self) -> None:
        self._close_journal()
        self.flush()

    def record(self) -> Callable[[], Recap | None]:
        journal, length = self._journal, len(self._journal)

        def recap() -> Recap | None:
            entries = journal[length:]
            repeat = Recap(lambda: self._journal.extend(entries), 80 * len(entries))
            return repeat if self._journal is journal else None

        return recap

    def _add_global(self, footprint: Footprint, starts: Mapping[int, int]) -> None:
        """Count a footprint's accesses to global or constant memory."""
        phases: dict[int, list[int]] = {}
        for start, times in starts.items():
            address = footprint.address(start)
            phases.setdefault(address % SECTOR_BYTES, [address, 0])[1] += times
        moved = 0
        for address, times in phases.values():
            for part in range(footprint.parts):
                at = address + part * footprint.width
                moved += self._charge(footprint, at, footprint.width, times)
                self._totals(footprint).bytes += footprint.weight * footprint.width * times
        if footprint.array.space == "global":
            action, batch = footprint.site.action, self._batch
            if self.sampled and action != "load":
                rows = np.flatnonzero(footprint.blocks).tolist()
                self.storing.update(batch.selection.blocks[batch.rows[row]] for row in rows)
            for way in ("load", "store") if action == "atomic" else (action,):
                self.covering(footprint.array, way).add(footprint, starts, moved)

    def covering(self, array: Array, action: str) -> Coverage:
        if (array, action) not in self._coverage:
            self._coverage[array, action] = Coverage(array, self.sampled)
        return self._coverage[array, action]

    def _add_shared(self, journal: Iterable[Entry], times: int) -> None:
        """Count a journal of accesses to shared memory that happened `times` times."""
        for address, width, serves in instructions(journal):
            first = serves[0]
            self._charge(first, address, width, times)
            for footprint in serves:
                totals = self._totals(footprint)
                totals.bytes += footprint.weight * footprint.width * times
                if width > footprint.width:
                    totals.merged, totals.width = True, max(totals.width, width)
                    if totals.first is None:
                        self._charge(footprint, address, width, 0)

    def _totals(self, footprint: Footprint) -> Totals:
        key = footprint.site, footprint.array
        if key not in self.totals:
            self.totals[key] = Totals(footprint.dtype.itemsize)
        return self.totals[key]

    def _charge(self, footprint: Footprint, address: int, width: int, times: int) -> int:
        totals = self._totals(footprint)
        key = footprint, width, address % (BANK_BYTES if footprint.shared else SECTOR_BYTES)
        if key not in self._prices:
            self._prices[key] = _price(self._batch, footprint, address, width, totals)
        requests, cost, ideal = self._prices[key]
        totals.width = max(totals.width, width)
        totals.requests += requests * times
        totals.cost += cost * times
        totals.ideal += ideal * times
        return cost * times


def _price(
    batch: Batch, footprint: Footprint, address: int, width: int, totals: Totals
) -> tuple[int, int, int]:
    """The requests, cost and ideal cost of one access. It notes the first and worst request."""
    addresses = footprint.by_warp(address)
    blocks, warps, lanes = addresses.shape
    rows = addresses.reshape(-1, lanes)
    if footprint.shared:
        cost, ideal = costs.wavefronts(rows, width, footprint.site.action)
    else:
        cost, ideal = costs.sectors(rows, width)

    def request(row: int) -> Request:
        lanes = [None if at == costs.IDLE else at for at in rows[row].tolist()]
        padded = (*lanes, *[None] * (WARP - len(lanes)))
        return Request(batch.block_index(row // warps), row % warps, padded, width, int(cost[row]))

    def weighted(by_warp: np.ndarray) -> int:
        return int((by_warp.reshape(blocks, warps).sum(axis=1) * batch.weights).sum())

    if totals.first is None:
        totals.first = totals.worst = request(int((cost > 0).argmax()))
    if totals.worst is None or cost.max() > totals.worst.cost:
        totals.worst = request(int(cost.argmax()))
    return weighted(cost > 0), weighted(cost), weighted(ideal)
