"""A line that shows how far a long trace has got."""

import os
import sys
import time

from course_utils import settings
from course_utils.tracer.model import Mask, Place
from course_utils.tracer.runtime import Batch, Observer, WorkBudget

QUIET_SECONDS = 3.0
_EVERY_SECONDS = 0.5


class Progress(Observer):
    def __init__(self, name: str) -> None:
        self._name = name
        self._wanted = os.environ.get(settings.PROGRESS, "").strip() != "0"
        self._started = time.monotonic()
        self._next = self._started + QUIET_SECONDS
        self._width = 0

    def begin(self, batch: Batch, budget: WorkBudget) -> None:
        self._rows, self._blocks = batch.rows, len(batch.selection.blocks)

    def end(self) -> None:
        self.show(self._rows.stop / self._blocks)

    def turn(self, loop: Place, mask: Mask) -> None:
        self.show(self._rows.start / self._blocks)

    def show(self, fraction: float) -> None:
        if self._wanted and (now := time.monotonic()) >= self._next:
            self._next = now + _EVERY_SECONDS
            line = (
                f"Tracing {self._name}: {fraction:.0%} of the blocks in {now - self._started:.0f} s"
            )
            self._width = max(self._width, len(line))
            print(f"\r{line}", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._width:
            print(f"\r{' ' * self._width}\r", end="", file=sys.stderr, flush=True)
