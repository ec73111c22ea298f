"""The race checker: an observer that holds every access against shadow memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from course_utils.tracer.model import BOOL, Allocation, Mask, Place, Sites, dense
from course_utils.tracer.runtime import Batch, Footprint, Observer, Recap, WorkBudget
from .happens_before import HappensBefore
from .shadow import Shadow


@dataclass(eq=False)
class _Copy:
    """One element a thread of an asynchronous copy."""

    footprint: Footprint
    start: int
    groups: np.ndarray  # for each of its threads, the group that it belongs to
    flying: np.ndarray  # and whether it has yet to arrive


class RaceChecker(Observer):
    """Raises a Fault at a race in `shared` or `outputs`, or at a load of unset shared memory."""

    def __init__(
        self, sites: Sites, shared: Sequence[Allocation], outputs: Sequence[Allocation] = ()
    ) -> None:
        self._sites, self._shared, self._outputs = sites, shared, outputs
        self._shadows = {x: Shadow(x.size // x.unit, shared=False) for x in outputs}
        self._checked = 0  # accesses

    def begin(self, batch: Batch, budget: WorkBudget) -> None:
        self._batch, self._budget, self.order = batch, budget, HappensBefore(batch, self._sites)
        self._copies: list[_Copy] = []
        self._groups = np.zeros((1, 1), np.int64)  # of copies that each thread has committed
        for x in self._shared:
            self._shadows[x] = Shadow(batch.shape[0] * x.pitch // x.unit, shared=True)
        for x in self._outputs:
            self._shadows[x].next_batch()

    def access(self, footprint: Footprint, start: int, values: Sequence[np.ndarray]) -> None:
        if (shadow := self._shadows.get(footprint.allocation)) is None:
            return
        site, order, budget = footprint.site, self.order, self._budget
        self._checked += 1
        for at in range(start, start + site.count):
            if site.action == "load":
                budget.work += budget.step
                shadow.load(order, footprint, at)
            elif site.action == "atomic":
                shadow.atomic(order, footprint, at)
            else:
                budget.work += 4 * budget.step
                shadow.store(order, footprint, at, values[at - start] if values else None)
            if site.asynchronous:
                shadow.start_copy(order, footprint, at)
                groups = footprint.pick(self._groups)
                self._copies.append(_Copy(footprint, at, groups, np.ones(len(groups), bool)))

    def turn(self, loop: Place, mask: Mask) -> None:
        self.order.loop = loop

    def barrier(self, blocks: np.ndarray | None) -> None:
        self.order.pass_barrier(blocks)
        for allocation in self._shared if blocks is None else ():
            self._shadows[allocation].pass_barrier()

    def grid_barrier(self) -> None:
        for x in self._outputs:
            self._budget.work += x.size // x.unit
            self._shadows[x] = Shadow(x.size // x.unit, shared=False)

    def syncwarp(self, met: np.ndarray, gone: np.ndarray) -> None:
        self.order.pass_syncwarp(met, gone)

    def commit_copies(self, mask: Mask) -> None:
        self._groups = self._groups + dense(mask, BOOL)

    def wait_copies(self, mask: Mask, pending: int) -> None:
        due = np.where(self._batch.spread(mask, BOOL), self._groups - pending, 0)
        for copy in self._copies:
            if (arriving := copy.flying & (copy.groups < copy.footprint.pick(due))).any():
                shadow = self._shadows[copy.footprint.allocation]
                shadow.finish_copy(self.order, copy.footprint, copy.start, arriving)
                copy.flying &= ~arriving
        self._copies = [copy for copy in self._copies if copy.flying.any()]

    def in_flight(self, row: int) -> int:
        """The elements that one block of the batch has begun to copy, and not yet waited for."""
        rows = (x.footprint.threads[x.flying] // self._batch.shape[1] for x in self._copies)
        return sum(int((each == row).sum()) for each in rows)

    def record(self) -> Callable[[], Recap | None]:
        before = self._checked
        return lambda: Recap(lambda: None) if self._checked == before else None
