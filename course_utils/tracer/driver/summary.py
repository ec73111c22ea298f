"""Turns what the counters heard into its Report, warnings included."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from course_utils.launch import SECTOR_BYTES, WARP
from course_utils.tracer.analysis import ArithmeticCounter, Totals, TrafficCounter
from course_utils.tracer.model import Access, Array, ArrayUse, KernelWarning, Listing, Place, Report
from course_utils.tracer.model import Site, own_bugs
from course_utils.tracer.runtime import Selection
from .execution import Execution

_UNCOALESCED = 1.9  # times the sectors needed; a misaligned request stays well below it
_FLOAT64_CYCLES = 2  # extra for one warp's operation. An excess sector or wavefront counts as 1
Costed = tuple[float, KernelWarning]


class Counts(NamedTuple):
    """The blocks that ran, and the counters that heard them."""

    selection: Selection
    traffic: TrafficCounter
    arithmetic: ArithmeticCounter


@own_bugs()
def summarise(execution: Execution, counts: Counts) -> Report:
    (selection, traffic, arithmetic), sources = counts, list(execution.program.sources)

    def in_source(key: tuple[Site, Array]) -> tuple[Any, ...]:
        place, writes = key[0].place, key[0].action != "load"
        return sources.index(place.source), place.line, writes, place.node.col_offset

    accesses = [_access(*key, traffic.totals[key]) for key in sorted(traffic.totals, key=in_source)]
    costs: dict[KernelWarning, float] = defaultdict(float)
    for found in (
        _memory_warnings(accesses),
        _float64_warnings(arithmetic),
        _wrap_warnings(arithmetic),
    ):
        for cost, warning in found:
            costs[warning] += cost
    return Report(
        kernel=sources[0].name,
        grid=selection.launch.grid,
        block=selection.launch.block,
        listings=tuple(Listing(source.name, source.first_line, source.lines) for source in sources),
        accesses=tuple(accesses),
        arrays={array.name: _use(array, traffic) for array in execution.arguments.arrays},
        warnings=tuple(sorted(costs, key=lambda warning: -costs[warning])),
        flops=sum(operation.flops * n for operation, n in arithmetic.threads.items()),
        shared_bytes_per_block=execution.shared_bytes,
        blocks_run=len(selection.blocks),
        estimated=selection.weights is not None,
    )


def _access(site: Site, array: Array, totals: Totals) -> Access:
    space = array.space
    assert totals.first and totals.worst and space != "local"
    return Access(
        function=site.place.source.name,
        line=site.place.line,
        text=site.text,
        array=array.name,
        space=space,
        action=site.action,
        width=totals.width,
        merged=totals.merged,
        requests=totals.requests,
        elements=totals.bytes // totals.itemsize,
        bytes=totals.bytes,
        sectors=totals.cost * (space == "global"),
        ideal_sectors=totals.ideal * (space == "global"),
        wavefronts=totals.cost * (space == "shared"),
        ideal_wavefronts=totals.ideal * (space == "shared"),
        first=totals.first,
        worst=totals.worst,
    )


def _use(array: Array, traffic: TrafficCounter) -> ArrayUse:
    loads, stores = (traffic.covering(array, action) for action in ("load", "store"))
    sectors = loads.distinct_sectors(), stores.distinct_sectors()
    return ArrayUse(array.name, array.shape, *sectors, loads.times(), stores.times())


def _memory_warnings(accesses: list[Access]) -> Iterator[Costed]:
    for access in accesses:
        if access.action == "atomic" or not access.requests:
            continue
        what = f"Line {access.line}: each warp's {access.action} {access.text}"
        halves = 2 if access.width * access.elements < access.bytes else 1  # of complex numbers
        needed = max(access.bytes * halves / SECTOR_BYTES, access.ideal_sectors)
        if access.sectors >= _UNCOALESCED * needed:
            message = (
                f"{what} touches {access.sectors / access.requests:.3g} sectors, where "
                f"{access.ideal_sectors / access.requests:.3g} could hold its data. Let "
                "neighbouring threads (threadIdx.x) take neighbouring elements."
            )
            warning = KernelWarning("uncoalesced", access.function, access.line, message)
            yield access.sectors - access.ideal_sectors, warning
        if access.conflicts:
            message = (
                f"{what} takes {access.wavefronts / access.requests:.3g} wavefronts instead of "
                f"{access.ideal_wavefronts / access.requests:.3g}, as its lanes ask one bank for "
                "different words. Let threadIdx.x run along a row, or pad the rows."
            )
            warning = KernelWarning("bank-conflict", access.function, access.line, message)
            yield access.conflicts, warning


def _float64_warnings(arithmetic: ArithmeticCounter) -> Iterator[Costed]:
    """One for each line that promotes. All the double precision on that line is its cost."""
    flops: Counter[tuple[Any, int]] = Counter()
    promotions: dict[tuple[Any, int], Place] = {}
    for operation, threads in arithmetic.threads.items():
        line = operation.place.source, operation.place.line
        flops[line] += threads * operation.flops * operation.double
        if operation.promoted:
            promotions.setdefault(line, operation.place)
    for line, place in promotions.items():
        message = (
            f"Line {place.line}: `{place.text}` turns a float32 into a float64, which is slower. "
            "Python's numbers (0, 2, 0.5) and whole-number variables do that: wrap them in "
            "float32()."
        )
        warning = KernelWarning("float64", place.source.name, place.line, message)
        yield flops[line] / WARP * _FLOAT64_CYCLES, warning


def _wrap_warnings(arithmetic: ArithmeticCounter) -> Iterator[Costed]:
    for place, what in arithmetic.wraps.items():
        cure = "If the far end is not what you want, test that the index is 0 or more."
        message = f"Line {place.line}: {what}. {cure}"
        yield 0, KernelWarning("negative-index", place.source.name, place.line, message)
