"""An observer that counts the warps, and the blocks, that take part in each event."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from course_utils.launch import WARP
from course_utils.predictor.events import Event
from course_utils.tracer.model import BOOL, IDLE, INT64, Arithmetic, Lanes, Mask, OverBudget, Place
from course_utils.tracer.model import Site, Whole, costs, pad
from course_utils.tracer.runtime import Batch, Footprint, Observer, Recap, WorkBudget
from course_utils.tracer.runtime import recap_of_counts

_TURN_EFFORT, _TALLY_EFFORT = 1200, 12_000  # of this counting
Key = tuple[str, Place]  # an event, as it is quickest to count


class Active(NamedTuple):
    """How many of the launch's warps and blocks have an active thread, and which of the batch's."""

    warps: int
    blocks: int
    rows: np.ndarray


class EventCounter(Observer):
    """It gives up when the run has taken more than its `effort`."""

    def __init__(self, effort: float) -> None:
        self.warps: dict[Key, int] = defaultdict(int)
        self.blocks: dict[Key, int] = defaultdict(int)
        self.most_turns = self.turns = 0.0  # of one block, and of all
        self._effort, self._weight = effort, 1

    def begin(self, batch: Batch, budget: WorkBudget) -> None:
        self._batch, self._budget, self._turns = batch, budget, np.ones(batch.shape[0])
        self._active = lru_cache(maxsize=64)(self._find_active)
        self._footprints: dict[Footprint, tuple[Key, Active]] = {}

    def _find_active(self, mask: Mask) -> Active:
        return self._tally(mask.pattern.array if type(mask) is Lanes else mask)

    def _tally(self, active: Any) -> Active:
        self._budget.surcharge += _TALLY_EFFORT
        batch, threads = self._batch, np.broadcast_to(active, self._batch.shape)
        warps = np.logical_or.reduceat(threads, range(0, batch.shape[1], WARP), 1, BOOL).sum(axis=1)
        return Active(int(warps @ batch.weights), int((warps > 0) @ batch.weights), warps > 0)

    def _count(self, key: Key, active: Active, times: int = 1) -> None:
        self.warps[key] += active.warps * self._weight * times
        self.blocks[key] += active.blocks * self._weight * times

    def statement(self, place: Place, mask: Mask) -> None:
        self._count(("statement", place), self._active(mask))

    def arithmetic(self, operation: Arithmetic, mask: Mask) -> None:
        key = "float64" if operation.double else "float32", operation.place
        self._count(key, self._active(mask), operation.flops)

    def access(self, footprint: Footprint, start: int, values: Sequence[np.ndarray]) -> None:
        if footprint not in self._footprints:
            site, some = footprint.site, footprint.active
            key = Event.of(site, footprint.array).kind, site.place
            active = self._active(True) if some is None else self._tally(some)
            self._footprints[footprint] = key, active
        self._count(*self._footprints[footprint], footprint.parts)

    def local(self, site: Site, at: Whole, mask: Mask) -> None:
        """The "lines" are the different elements that a warp reaches, going by one block."""
        self._count((f"local {site.action}", site.place), active := self._active(mask))
        spread, row = 1, active.rows.argmax()
        if type(at) is Lanes:
            self._budget.surcharge += 2 * _TALLY_EFFORT
            taking_part, elements = self._batch.spread(mask, BOOL), self._batch.spread(at, INT64)
            lanes = pad(np.where(taking_part[row], elements[row], IDLE)[None]).reshape(-1, WARP)
            lines = costs.firsts(np.sort(lanes)).sum(axis=1)
            spread = round(lines[lines > 0].mean())
        self._count(("lines", site.place), active, spread)

    def turn(self, loop: Place, mask: Mask) -> None:
        self._count(("turn", loop), active := self._active(mask))
        self._turns += active.rows * self._weight
        self._budget.surcharge += _TURN_EFFORT
        if self._budget.effort > self._effort:
            raise OverBudget(loop)

    def stretch(self, weight: int, entering: bool) -> None:
        self._weight = weight

    def flush(self) -> None:
        self._footprints.clear()

    def end(self) -> None:
        self.most_turns = max(self.most_turns, float(self._turns.max()))
        self.turns += float(self._turns @ self._batch.weights)
        self._effort -= self._budget.effort
        self._active.cache_clear()
        self.flush()

    def record(self) -> Callable[[], Recap]:
        ends, turns = (
            [recap_of_counts(self.warps), recap_of_counts(self.blocks)],
            self._turns.copy(),
        )

        def recap() -> Recap:
            parts, gain = [end() for end in ends], self._turns - turns

            def repeat() -> None:
                self._turns += gain
                for part in parts:
                    part.repeat()

            return Recap(repeat, gain.nbytes)

        return recap


def shared_out(counts: Mapping[Key, int], among: int) -> dict[Event, float]:
    found: dict[Event, float] = defaultdict(float)
    for (kind, place), count in counts.items():
        found[Event(kind, place.source, place.node)] += count / among
    return dict(found)
