"""What the tracer can tell of a launch's work: how often each thing happens, and where."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from course_utils.errors import KernelError
from course_utils.launch import Launch
from course_utils.predictor.addresses import Addresses, AddressLog, neighbourhood
from course_utils.predictor.counting import EventCounter, shared_out
from course_utils.predictor.events import Event
from course_utils.tracer import Report
from course_utils.tracer.analysis import ArithmeticCounter, TrafficCounter
from course_utils.tracer.driver.execution import Execution, Mode
from course_utils.tracer.driver.runs import too_large
from course_utils.tracer.driver.sampling import run_sample
from course_utils.tracer.driver.summary import Counts, summarise
from course_utils.tracer.model import NeedsData, OverBudget
from course_utils.tracer.runtime import Selection, Thinning

T = TypeVar("T")


class Attempt(NamedTuple):
    """How much of a launch to run. The first attempt that stays within its effort is used."""

    threads: int
    thinning: Thinning | None
    effort: float  # about 3 ns a unit


_ATTEMPTS = (
    Attempt(1 << 15, Thinning(32, 3), 1.5e8),
    Attempt(1 << 13, Thinning(16, 2), 1.5e8),
    Attempt(1 << 11, Thinning(8, 1), 3e8),
    Attempt(1 << 12, Thinning(64, 2, heedless=True), 1.5e8),
    Attempt(1 << 10, Thinning(4, 1, heedless=True), 7e8),
)
_UNTHINNED = Attempt(1 << 10, None, 5e8)
_MOST_EFFORT = 1.5e9  # of all the attempts together
_MOST_BLOCKS = 512


@dataclass(frozen=True, eq=False)
class Workload:
    launch: Launch
    report: Report
    by_warp: Mapping[Event, float]  # how often the average warp does it
    by_block: Mapping[Event, float]  # and a block, whose warps are taken to go in step
    heaviest: float  # the longest block's loop turns over the average block's
    addresses: Addresses
    local_bytes: int  # of a thread's local arrays


def survey(launch: Launch) -> Workload:
    """Run a sample of the blocks for the counts, and a few neighbours for their addresses."""
    with Execution(launch) as execution:
        (counts, events), hopeful = _persist(execution, _count, _ATTEMPTS)
        blocks = neighbourhood(launch.grid, counts.traffic.storing)

        def log(execution: Execution, attempt: Attempt, mode: Mode) -> AddressLog:
            def observe() -> list[AddressLog]:
                return [AddressLog(attempt.effort, truncate=attempt not in _ATTEMPTS[:-1])]

            distinct = list(dict.fromkeys(blocks.values()))
            return execution.run(Selection(launch, distinct), mode, observe)[0]

        addresses = _persist(execution, log, hopeful)[0].addresses(blocks, counts.traffic)
        report = summarise(execution, counts)
    by_warp = shared_out(events.warps, launch.blocks * launch.warps_per_block)
    heaviest = events.most_turns / events.turns * launch.blocks
    by_block = shared_out(events.blocks, launch.blocks)
    local_bytes = sum(memory.size for memory in execution.program.allocations("local"))
    return Workload(launch, report, by_warp, by_block, heaviest, addresses, local_bytes)


def _count(execution: Execution, attempt: Attempt, mode: Mode) -> tuple[Counts, EventCounter]:
    launch, heard = execution.launch, []

    def observe() -> tuple[TrafficCounter, ArithmeticCounter, EventCounter]:
        return TrafficCounter(sampled=True), ArithmeticCounter(), EventCounter(attempt.effort)

    def run(blocks: list[int], weights: np.ndarray) -> Counts:
        selection = Selection(launch, blocks, weights)
        traffic, arithmetic, events = execution.run(selection, mode, observe)
        heard.append((selection, events))
        return Counts(selection, traffic, arithmetic)

    most = min(attempt.threads // launch.threads_per_block, _MOST_BLOCKS)
    counts = run_sample(launch.grid, most, run)
    return counts, dict(heard)[counts.selection]


def _persist(
    execution: Execution, run: Callable[[Execution, Attempt, Mode], T], attempts: Sequence[Attempt]
) -> tuple[T, Sequence[Attempt]]:
    """Run less and less until it is quick enough. Also gives the attempts that fewer blocks might
    pass: a dry run's time does not depend on how many there are."""
    dry, tried = True, set[Attempt]()

    def once(attempt: Attempt) -> T:
        nonlocal dry
        tried.add(attempt)
        with suppress(NeedsData):
            return run(execution, attempt, Mode(attempt.effort, dry, False, 0, attempt.thinning))
        dry = False
        return once(attempt)

    try:
        with suppress(KernelError):  # skipping turns may have caused it
            for number, attempt in enumerate(attempts[:-1]):
                with suppress(OverBudget):
                    return once(attempt), attempts[number * dry :]
            return once(attempts[-1]), attempts[-1:]
        left = _MOST_EFFORT - sum(attempt.effort for attempt in tried)
        last = _UNTHINNED._replace(effort=min(_UNTHINNED.effort, left))
        return once(last), [last]
    except OverBudget as excess:
        advice = "None of its turns can be skipped. Try a smaller problem."
        raise too_large(execution.launch, excess, "to predict", advice) from None
