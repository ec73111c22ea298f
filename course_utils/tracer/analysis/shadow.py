"""Shadow memory: who has reached each cell, from which races and unset loads are found."""

from collections import deque
from typing import Any

import numpy as np

from course_utils.tracer.model import OverBudget
from course_utils.tracer.runtime import Footprint
from .happens_before import HappensBefore, History
from .hazards import CheckedAccess

_WAITING_LOADS = 256
_HISTORY_CELLS = 20 << 20  # of one allocation, at 16 bytes each


class Shadow:
    """The shadow of one allocation."""

    def __init__(self, cells: int, shared: bool) -> None:
        self._size, self._shared = cells, shared
        self._stores = np.zeros(cells, np.int64)
        self._histories: dict[str, History] = {}  # loads, atomics, and stores of an equal value
        self.in_flight: np.ndarray | None = None  # epochs of copies that have not been waited for
        self._changed = (np.inf, -np.inf)  # the addresses that may hold an unordered change
        self._recent: deque[tuple[Footprint, int, np.ndarray]] = deque(maxlen=8)  # stores, and when
        # Most loads of shared memory meet no store before the next barrier, so they wait here.
        self._loads: dict[tuple[Footprint, int], np.ndarray] = {}
        self._filled = False

    def pass_barrier(self) -> None:
        """Every block has passed a barrier, so nothing before it can race with what follows."""
        if self._recent and not self._filled:
            self._filled = bool(self._stores.all())
        self._changed = (np.inf, -np.inf)
        self._loads.clear()
        self._recent.clear()

    def load(self, order: HappensBefore, footprint: Footprint, start: int) -> None:
        low, high = _addresses(footprint, start)
        self._check_ready(order, footprint, start)
        if low <= self._changed[1] and high >= self._changed[0]:
            access = CheckedAccess(order, footprint, start)
            stores = self._stores.take(access.cells)
            if (unordered := access.unordered(stores)).any():
                access.forbid(stores, unordered & ~self._stored_by_itself(access, stores))
            for epochs in self._earlier("atomic", access):
                access.forbid(epochs, access.unordered(epochs) & ~access.peeks(epochs))
        self._loads[footprint, start] = order.now
        if not self._shared or len(self._loads) > _WAITING_LOADS:
            self._record_loads(order, -np.inf, np.inf)

    def store(
        self, order: HappensBefore, footprint: Footprint, start: int, values: np.ndarray | None
    ) -> None:
        """Check a store that is about to happen. `values` is None in a dry run."""
        access = self._change(order, footprint, start)
        cells = access.cells

        def differs(winners: np.ndarray | None = None) -> Any:
            """Where the value is not the one held, or not that of the thread in `winners`."""
            if values is None:
                return np.False_
            if winners is None:
                held = footprint.allocation.data(footprint.dtype)[start:].take(footprint.elements)
            else:
                held = values[np.searchsorted(access.epochs, winners)]
            return (held != values) & ((held == held) | (values == values))

        repeated = np.False_
        for epochs in self._stores.take(cells), *self._earlier("store", access):
            if epochs.any() and (unordered := access.unordered(epochs)).any():
                access.forbid(epochs, unordered & differs())
                self._history("store").add(order, cells[unordered], epochs[unordered])
                repeated = repeated | unordered
        for epochs in *self._earlier("load", access), *self._earlier("atomic", access):
            access.forbid(epochs, access.unordered(epochs) & ~repeated)
        self._stores[cells] = access.epochs
        if not footprint.distinct:
            winners = self._stores.take(cells)
            lost = winners != access.epochs
            footprint.distinct = not lost.any()
            if not footprint.distinct:
                access.forbid(winners, lost & differs(winners))
                self._history("store").add(order, cells, access.epochs)
        self._recent.append((footprint, start, order.now))

    def atomic(self, order: HappensBefore, footprint: Footprint, start: int) -> None:
        self._check_ready(order, footprint, start)
        access = self._change(order, footprint, start)
        for epochs in self._stores.take(access.cells), *self._earlier("store", access):
            if epochs.any():
                access.forbid(epochs, access.unordered(epochs))
        for epochs in self._earlier("load", access):
            access.forbid(epochs, access.unordered(epochs) & ~access.peeks(epochs))
        self._history("atomic").add(order, access.cells, access.epochs)

    def start_copy(self, order: HappensBefore, footprint: Footprint, start: int) -> None:
        """Mark a store as an asynchronous copy, whose data may not be used yet."""
        if self.in_flight is None:
            self.in_flight = np.zeros(self._size, np.int64)
        access = CheckedAccess(order, footprint, start)
        self.in_flight[access.cells] = access.epochs

    def finish_copy(
        self, order: HappensBefore, footprint: Footprint, start: int, which: np.ndarray
    ) -> None:
        """Some threads' copies have arrived. To other threads they are stores made just now."""
        assert self.in_flight is not None
        access = CheckedAccess(order, footprint, start)
        self.in_flight[access.cells[..., which]] = 0
        self._stores[access.cells[..., which]] = access.epochs[which]
        self._widen(footprint, start)

    def _widen(self, footprint: Footprint, start: int) -> None:
        low, high = _addresses(footprint, start)
        self._changed = min(low, self._changed[0]), max(high, self._changed[1])

    def _change(self, order: HappensBefore, footprint: Footprint, start: int) -> CheckedAccess:
        self._widen(footprint, start)
        self._record_loads(order, *_addresses(footprint, start))
        access = CheckedAccess(order, footprint, start)
        if self.in_flight is not None:
            access.forbid_in_flight(self.in_flight.take(access.cells))
        return access

    def _check_ready(self, order: HappensBefore, footprint: Footprint, start: int) -> None:
        if self.in_flight is not None:
            if (flying := self.in_flight.take(footprint.cells(start))).any():
                CheckedAccess(order, footprint, start).forbid_in_flight(flying)
        if self._shared and not self._filled:
            if not (stores := self._stores.take(footprint.cells(start))).all():
                CheckedAccess(order, footprint, start).report_unset(stores == 0)

    def _record_loads(self, order: HappensBefore, low: float, high: float) -> None:
        for footprint, start in list(self._loads):
            first, last = _addresses(footprint, start)
            if first <= high and last >= low:
                epochs = footprint.pick(self._loads.pop((footprint, start))) | footprint.site.number
                self._history("load").add(order, footprint.cells(start), epochs)

    def _history(self, action: str) -> History:
        if action not in self._histories:
            if self._size * (1 + len(self._histories)) > _HISTORY_CELLS:
                raise OverBudget(memory=True)
            self._histories[action] = History(self._size)
        return self._histories[action]

    def _earlier(self, action: str, access: CheckedAccess) -> list[np.ndarray]:
        history = self._histories.get(action)
        return history.epochs(access.order, access.cells) if history else []

    def _stored_by_itself(self, access: CheckedAccess, rivals: np.ndarray) -> np.ndarray:
        """The loading threads that stored along with their rival, and so stored an equal value."""
        mine = access.footprint
        found = np.zeros(rivals.shape, bool)
        for footprint, start, then in self._recent:
            if footprint.batch == mine.batch and footprint.dtype == mine.dtype:
                same = mine.pick(footprint.index) + start == mine.elements + access.start
                same = same & access.order.concurrent(rivals, mine.pick(then))
                found |= same if footprint.active is None else same & mine.pick(footprint.active)
        return found

    def next_batch(self) -> None:
        self._recent.clear()


def _addresses(footprint: Footprint, start: int) -> tuple[int, int]:
    size = footprint.dtype.itemsize
    return start * size, (start + footprint.reach + 1) * size - 1
