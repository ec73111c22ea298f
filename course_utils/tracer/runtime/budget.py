"""The budget of work. Work is counted, not timed, so every machine refuses or samples alike."""

import math
from collections.abc import Callable
from typing import Any

from course_utils.tracer.model import OverBudget, Place

NUMPY_CALL_OVERHEAD = 2000  # in the unit of work: one NumPy operation on one thread
# Effort is work corrected to follow the CPU's time more closely: about 3 ns a unit.
ALLOWANCE = 1.4e9  # the effort that a loop with no end in sight is given
NODE_EFFORT, TURN_EFFORT = 110, 1100  # of running a node of the syntax tree, and of a turn


class WorkBudget:
    """What one batch has spent, and may spend."""

    def __init__(self, threads: int, most: float = math.inf, turn_work: float = 0) -> None:
        self.step = threads + NUMPY_CALL_OVERHEAD  # the work of one operation
        self.turn_work, self._most = turn_work or NUMPY_CALL_OVERHEAD, most
        self.work = self.surcharge = 0.0  # the second counts only as effort
        self.turns = 0
        self.watchdog: Callable[[], None] | None = None  # of the outermost loop that may not end
        self.meters: dict[Any, Meter] = {}  # of the running `while` loops, outermost first

    @property
    def effort(self) -> float:
        return self.work + self.surcharge + self.turns * (TURN_EFFORT - self.turn_work)

    def foresee(self, work: float, loop: Place | None) -> None:
        """Give up now if this much more work would be too much."""
        if self.work + work > self._most:
            raise OverBudget(loop)


class Meter:
    """The effort that one loop has taken, with what was `spent` on runs that were given up."""

    def __init__(self, budget: WorkBudget, spent: float = 0) -> None:
        self._budget, self._start, self._before = budget, budget.effort, spent

    @property
    def spent(self) -> float:
        return self._before + self._budget.effort - self._start

    def expired(self, turns: float = math.inf) -> bool:
        """Whether the allowance is gone after this many turns, or would be during the next."""
        return self.spent + (self._budget.effort - self._start) / turns >= ALLOWANCE
