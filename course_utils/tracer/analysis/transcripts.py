"""Observers that write down what happens: the elements touched, and the lines printed."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from course_utils.tracer.model import Touch
from course_utils.tracer.runtime import Batch, Footprint, Observer, WorkBudget
from .races import RaceChecker

_PRINTED_LINES = 1000


class TouchLog(Observer):
    """Every access, block by block. It must hear each one before `checker` does."""

    def __init__(self, checker: RaceChecker) -> None:
        self._checker = checker
        self.touches: list[Touch] = []

    def begin(self, batch: Batch, budget: WorkBudget) -> None:
        self._batch = batch

    def access(self, footprint: Footprint, start: int, values: Sequence[np.ndarray]) -> None:
        array, site, size = footprint.array, footprint.site, footprint.dtype.itemsize
        rows, threads = np.divmod(footprint.threads, self._batch.shape[1])
        elements = (footprint.pick(footprint.relative) + start)[:, None] + np.arange(site.count)
        positions = array.positions(elements * size // array.dtype.itemsize)
        assert array.space != "local"
        for row in np.unique(rows).tolist():
            mine, phase = rows == row, int(self._checker.order.phases[row, 0])
            what = self._batch.block_index(row), phase, array.name, array.space, site.action
            who, where = threads[mine].repeat(site.count), positions[mine].ravel()
            addresses = footprint.address(elements[mine].ravel())
            source, in_flight = (site.place.line, site.text), self._checker.in_flight(row)
            self.touches.append(Touch(*what, who, where, addresses, *source, in_flight))


class PrintLog(Observer):
    """The kernel's output, up to a limit."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def begin(self, batch: Batch, budget: WorkBudget) -> None:
        if batch.rows.start == 0:  # the launch may be starting again
            self.lines.clear()

    def output(self, lines: Iterator[str]) -> None:
        self.lines += islice(lines, _PRINTED_LINES + 1 - len(self.lines))
        if len(self.lines) > _PRINTED_LINES:
            self.lines[-1] = "(the rest of the kernel's output is left out)"
