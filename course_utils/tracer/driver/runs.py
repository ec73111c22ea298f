"""The three ways to run a launch: whole, from a sample of its blocks, and watching a few."""

from collections.abc import Iterable
from contextlib import suppress
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from course_utils.errors import KernelError
from course_utils.launch import Launch, Launcher
from course_utils.tracer.analysis import ArithmeticCounter, PrintLog, RaceChecker, TouchLog
from course_utils.tracer.analysis import TrafficCounter
from course_utils.tracer.model import NeedsData, OverBudget, Report, Touch
from course_utils.tracer.runtime import Observer, Selection
from .execution import Execution, Mode
from .progress import Progress
from .sampling import run_sample
from .summary import Counts, summarise


class Size(NamedTuple):
    """The most that a way of running takes on."""

    threads: int
    work: float  # as `WorkBudget` counts it
    bytes: int = 0  # for copies of the outputs, and for checking them


_WHOLE = Size(1 << 25, 6e10, 480 << 20)
_SMALL = Size(1 << 20, 1e8, 32 << 20)  # an estimate runs such a launch whole
_SAMPLES = Size(1 << 16, 5e8), Size(1 << 13, 5e8), Size(1, _WHOLE.work)  # or the first that will do
_SAMPLED_BLOCKS, _SAMPLED_TURNS = 2048, 4e6
_GLANCE = 2e7  # the work that an estimate spends on looking for races in one block
_WATCH = 5e9


def trace(kernel: Any) -> Launcher[Report]:
    """`trace(kernel)[grid, block](*args)` runs a launch on the CPU, checks it, and counts."""
    return Launcher(kernel, trace_launch)


def estimate(kernel: Any) -> Launcher[Report]:
    """Like `trace`, for a launch of any size, but it leaves the arrays as they are.

    The counts are exact if the launch is small, and otherwise come from a sample of its blocks.
    """
    return Launcher(kernel, estimate_launch)


def watch(kernel: Any, blocks: Iterable[Any]) -> Launcher[list[Touch]]:
    """What some blocks of a launch touch, in order. It leaves the arrays as they are."""
    chosen = list(blocks)
    return Launcher(kernel, lambda launch: watch_launch(launch, chosen))


def trace_launch(launch: Launch) -> Report:
    with Execution(launch) as execution:
        execution.arguments.check_writable()
        progress, printed = Progress(next(iter(execution.program.sources)).name), PrintLog()
        try:
            report = _run_whole(execution, _WHOLE, progress, printed)
        except OverBudget as excess:
            printed.lines.clear()
            advice = (
                "estimate(kernel)[grid, block](...) counts it from a sample of its blocks. To "
                "check its results, trace a smaller problem."
            )
            raise too_large(launch, excess, "to trace whole", advice) from None
        finally:
            progress.clear()
            for line in printed.lines:
                print(line)
        execution.arguments.write_back()
        return report


def estimate_launch(launch: Launch) -> Report:
    with Execution(launch) as execution:
        with suppress(OverBudget):
            return _run_whole(execution, _SMALL)
        if execution.shared_bytes:
            with suppress(OverBudget, NeedsData):
                first, glance = Selection(launch, [0]), Mode(_GLANCE, dry=True)
                execution.run(first, glance, lambda: [execution.race_checker()])
        with suppress(NeedsData):
            return _run_sample(execution, dry=True)
        return _run_sample(execution, dry=False)


def watch_launch(launch: Launch, blocks: Iterable[Any]) -> list[Touch]:
    def observe() -> tuple[TouchLog, RaceChecker]:
        return TouchLog(checker := execution.race_checker()), checker

    with Execution(launch) as execution:
        numbers = list(dict.fromkeys(_block_number(launch, block) for block in blocks))
        try:
            return execution.run(Selection(launch, numbers), Mode(_WATCH), observe)[0].touches
        except OverBudget as excess:
            advice = "Watch fewer blocks, or a smaller problem."
            raise too_large(launch, excess, "to watch", advice) from None


def _run_whole(execution: Execution, most: Size, *others: Observer) -> Report:
    launch = execution.launch
    threads = launch.blocks * launch.threads_per_block
    if threads > most.threads or execution.bytes_to_run_whole() > most.bytes:
        raise OverBudget(memory=threads <= most.threads)

    def observe() -> tuple[Any, ...]:
        checker = execution.race_checker(whole=True)
        return TrafficCounter(sampled=False), ArithmeticCounter(), checker, *others

    selection = Selection(launch, range(launch.blocks))
    traffic, arithmetic, *_ = execution.run(selection, Mode(most.work), observe, whole=True)
    return summarise(execution, Counts(selection, traffic, arithmetic))


def _run_sample(execution: Execution, dry: bool) -> Report:
    launch, excess = execution.launch, OverBudget()

    def observe() -> tuple[TrafficCounter, ArithmeticCounter]:
        return TrafficCounter(sampled=True), ArithmeticCounter()

    def run(blocks: list[int], weights: np.ndarray) -> Counts:
        turn_work = size.work / _SAMPLED_TURNS  # a smaller sample would take no fewer turns
        selection, mode = Selection(launch, blocks, weights), Mode(size.work, dry, False, turn_work)
        return Counts(selection, *execution.run(selection, mode, observe))

    for size in _SAMPLES:
        most = min(size.threads // launch.threads_per_block, _SAMPLED_BLOCKS)
        try:
            return summarise(execution, run_sample(launch.grid, most, run))
        except OverBudget as error:
            excess = OverBudget(error.loop)
    advice = "Give each thread less to do, or try a smaller problem."
    raise too_large(launch, excess, "even to estimate", advice)


def too_large(launch: Launch, excess: OverBudget, purpose: str, advice: str) -> KernelError:
    loop, threads = excess.loop, launch.blocks * launch.threads_per_block
    message = f"This launch is too large {purpose}: it has {threads:,} thread{'s' * (threads > 1)}"
    if loop is None:
        arrays = ", and checking what they store would take too much memory" * excess.allocation
        return KernelError("limit", f"{message}{arrays}.\n{advice}")
    message += ", and this loop takes too many turns (or never ends)."
    return KernelError("limit", f"{loop.quote()}\n{message}\n{advice}", loop.line)


def _block_number(launch: Launch, block: Any) -> int:
    index = (block,) if isinstance(block, Integral) else tuple(block)
    x, y, z = (*index, 0, 0)[:3]
    if len(index) > 3 or not all(0 <= i < n for i, n in zip((x, y, z), launch.grid, strict=True)):
        raise KernelError("launch", f"There is no block {block} in the grid {launch.grid}.")
    return int(x + launch.grid[0] * (y + launch.grid[1] * z))
