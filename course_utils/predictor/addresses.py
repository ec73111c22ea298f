"""The addresses that one typical block reaches, in order, and some that its neighbours reach."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from course_utils.launch import Dim3
from course_utils.predictor.events import Event
from course_utils.tracer.analysis import Totals, TrafficCounter
from course_utils.tracer.model import IDLE, Allocation, Array, Mask, OverBudget, Place, Site, pad
from course_utils.tracer.runtime import Batch, Footprint, Observer, Recap, WorkBudget, unflatten

APART = 1 << 40  # bytes from one allocation's addresses to the next's
_MOST_LANES = 1 << 20
_COMPARED = 24  # accesses of each site, between the block and the others


class Use(NamedTuple):
    """One site's use of one array, over the whole launch."""

    event: Event
    array: Array
    totals: Totals
    allocation: int
    span: int  # sectors, from the lowest that the array's loads or stores reach to the highest
    asynchronous: bool


@dataclass(frozen=True, eq=False)
class Addresses:
    """A block makes an access with one request from each warp, and its warps go in step."""

    uses: Sequence[Use]
    lanes: np.ndarray  # for each request, 32 byte addresses or IDLE
    access: np.ndarray  # for each request
    use: np.ndarray  # for each access
    weight: np.ndarray  # for each access, how many it stands for
    clock: np.ndarray  # for each access, how many came before it, skipped ones included
    # The first addresses of each allocation in the block ("self"), in the blocks "x-" to "z+"
    # beside it, and in one that is "far" away.
    early: Mapping[tuple[str, int], np.ndarray]


def neighbourhood(grid: Dim3, working: Collection[int]) -> dict[str, int]:
    """The block in the middle of those that are `working`, and the others by their roles."""
    numbers = np.array(sorted(working) or [0])
    places = np.array(unflatten(numbers, grid))

    def nearest(point: np.ndarray) -> int:
        return int(numbers[(abs(places - point) / np.c_[list(grid)]).sum(axis=0).argmin()])

    centre = places.mean(axis=1, keepdims=True)
    middle, far = nearest(centre), nearest(centre * 0.37)
    blocks, stride = {"self": middle}, 1
    for axis, size, at in zip("xyz", grid, unflatten(middle, grid), strict=True):
        for side, step in ("-", -1), ("+", 1):
            if 0 <= at + step < size:
                blocks[axis + side] = middle + step * stride
        stride *= size
    return blocks | ({"far": far} if far != middle else {})


class AddressLog(Observer):
    """Hears the blocks of a `neighbourhood`. If it cannot `truncate` a long log, it gives up."""

    def __init__(self, effort: float, truncate: bool) -> None:
        self._effort, self._truncate = effort, truncate
        self._log: list[tuple[tuple[Site, Array], np.ndarray, int, float]] = []
        self._early: list[tuple[int, Allocation, np.ndarray]] = []
        self._weight, self._clock, self._lanes = 1, 0.0, 0
        self._stretches: list[float] = []

    def begin(self, batch: Batch, budget: WorkBudget) -> None:
        self._batch, self._budget, self._heard = batch, budget, Counter[tuple[Site, Array]]()

    def access(self, footprint: Footprint, start: int, values: Sequence[np.ndarray]) -> None:
        key, rows = (footprint.site, footprint.array), self._batch.rows
        if footprint.array.space != "global" and footprint.site.action != "atomic":
            return
        self._heard[key] += 1
        blocks = len(rows) if self._heard[key] <= _COMPARED else 1
        lanes = footprint.relative[:blocks] * footprint.dtype.itemsize + footprint.address(start)
        if footprint.active is not None:
            lanes = np.where(footprint.active[:blocks], lanes, IDLE)
        lanes = np.broadcast_to(lanes, (blocks, self._batch.shape[1]))
        if self._heard[key] <= _COMPARED:
            self._early += [(n, footprint.allocation, x) for n, x in zip(rows, lanes, strict=False)]
        if rows[0] == 0 and self._lanes < _MOST_LANES and lanes[0].max() > IDLE:
            self._log.append((key, lanes[0].copy(), self._weight, self._clock))
            self._clock += 1
            self._lanes += max(lanes.shape[1], 32)

    def turn(self, loop: Place, mask: Mask) -> None:
        full = self._lanes >= _MOST_LANES and not self._truncate
        if full or self._budget.effort > self._effort:
            raise OverBudget(loop)

    def stretch(self, weight: int, entering: bool) -> None:
        if entering:
            self._stretches.append(self._clock)
        else:
            self._clock += (self._clock - self._stretches.pop()) * (self._weight / weight - 1)
        self._weight = weight

    def record(self) -> Callable[[], Recap]:
        return lambda: Recap(lambda: None)  # what can be skipped holds nothing that is logged

    def addresses(self, blocks: Mapping[str, int], traffic: TrafficCounter) -> Addresses:
        """The log of these `blocks`, beside the whole launch's `traffic`."""
        numbers = {key: number for number, key in enumerate(traffic.totals)}
        allocations = list(dict.fromkeys(array.allocation for _, array in numbers))
        uses = []
        for (site, array), totals in traffic.totals.items():
            way = "load" if site.action == "load" else "store"
            span = traffic.covering(array, way).span if array.space == "global" else 0
            place = allocations.index(array.allocation)
            uses.append(Use(Event.of(site, array), array, totals, place, span, site.asynchronous))
        log = [(numbers[x[0]], *x[1:]) for x in self._log if x[0] in numbers]
        use, weight, clock = (np.array([x[column] for x in log], float) for column in (0, 2, 3))
        threads = np.array([x[1] for x in log], np.int64).reshape(-1, self._batch.shape[1])
        bases = np.array([uses[x[0]].allocation * APART for x in log], np.int64)[:, None]
        lanes = pad(np.where(threads == IDLE, IDLE, threads + bases)).reshape(-1, 32)
        access = np.arange(len(log)).repeat(self._batch.launch.warps_per_block)
        made = lanes.max(axis=1) > IDLE
        early = defaultdict(list)
        for row, allocation, reached in self._early:
            if allocation in allocations:
                place = allocations.index(allocation)
                for role, block in blocks.items():
                    if block == self._batch.selection.blocks[row]:
                        early[role, place].append(reached[reached != IDLE] + place * APART)
        joined = {key: np.concatenate(parts) for key, parts in early.items()}
        return Addresses(uses, lanes[made], access[made], use.astype(int), weight, clock, joined)
