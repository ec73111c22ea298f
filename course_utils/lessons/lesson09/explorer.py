"""An explorer that steps through any launch, one warp's request at a time."""

from collections import defaultdict
from functools import cache

import numpy as np

from course_utils import units
from course_utils.launch import SECTOR_BYTES, WARP
from course_utils.results import Result, takes_results
from course_utils.tracer import Access, Request, watch_launch
from course_utils.tracer.model import costs
from course_utils.views import Control, Explorer, Picture, Settings, describe_banks
from course_utils.views import describe_sectors, draw_banks, draw_sectors, style

_MOST_TURNS = 100


def warp_requests(result: Result, access: Access) -> dict[int, list[Request]]:
    """Each warp's first requests at one access, in the block that made the costliest."""
    if access.merged:  # a watch shows the accesses as written, not the instruction that they became
        return {access.worst.warp: [access.worst]}
    block = access.worst.block
    found: dict[int, list[Request]] = defaultdict(list)
    wanted = access.line, access.text, access.action, access.array
    touches = (
        touch
        for touch in watch_launch(result.launch, [block])
        if (touch.line, touch.text, touch.action, touch.array) == wanted
    )
    for touch, _ in zip(touches, range(_MOST_TURNS), strict=False):
        threads, firsts = np.unique(touch.threads, return_index=True)
        rows = np.full((threads[-1] // WARP + 1, WARP), costs.IDLE)
        rows.flat[threads] = touch.addresses[firsts]
        if access.space == "shared":
            cost, _ = costs.wavefronts(rows, access.width, access.action)
        else:
            cost, _ = costs.sectors(rows, access.width)
        for warp in np.flatnonzero(cost).tolist():
            lanes = tuple(None if at == costs.IDLE else at for at in rows[warp].tolist())
            found[warp].append(Request(block, warp, lanes, access.width, int(cost[warp])))
    return dict(sorted(found.items()))


@takes_results
def warp_explorer(*results: Result) -> Explorer:
    """Pick one of `benchmark`'s results, an access in its source, a warp and a loop's turn."""
    kernels = {f"{result.report.kernel} ({result.name})": result for result in results}
    if not results or not all(result.report.accesses for result in results):
        raise ValueError("This explorer needs results of kernels that load or store something.")

    @cache
    def accesses(kernel: str) -> dict[str, Access]:
        return {f"line {a.line}: {a.action} {a.text}": a for a in kernels[kernel].report.accesses}

    @cache
    def requests(kernel: str, access: str) -> dict[int, list[Request]]:
        return warp_requests(kernels[kernel], accesses(kernel)[access])

    def warps(chosen: Settings) -> list[int]:
        return list(requests(chosen["kernel"], chosen["access"]))

    def turns(chosen: Settings) -> range:
        return range(1, len(requests(chosen["kernel"], chosen["access"])[chosen["warp"]]) + 1)

    def draw(kernel: str, access: str, warp: int, turn: int) -> Picture:
        return _picture(accesses(kernel)[access], requests(kernel, access)[warp][turn - 1])

    first = next(iter(kernels))
    last_access = list(accesses(first))[-1]
    return Explorer(
        draw,
        kernel=Control("kernel", list(kernels), first),
        access=Control("access", lambda chosen: list(accesses(chosen["kernel"])), last_access),
        warp=Control("warp", warps, min(requests(first, last_access))),
        turn=Control("turn of the loop", turns, 1),
    )


def _picture(access: Access, request: Request) -> Picture:
    shared = access.space == "shared"
    height = min(0.3 * request.cost, 1.9) if shared else 1.7
    box = (0.7, 0.75, 7.9, height) if shared else (0.1, 0.7, 8.6, height)
    figure, (ax,) = style.quick_canvas(height + 1.45, box)
    if shared:
        draw_banks(ax, access, request, labels=request.cost <= 12)
        ax.set(xlabel="bank", ylabel="wavefront")
        finding, spent, least = describe_banks(request), access.wavefronts, access.ideal_wavefronts
    else:
        draw_sectors(ax, request, style.colour_of(access.array))
        finding, spent, least = describe_sectors(request), access.sectors, access.ideal_sectors
    ax.set_title(f"{access.action} {access.text}", loc="left", fontsize=10, family="monospace")
    unit = "Wavefronts" if shared else "Sectors"
    facts = {
        "Active lanes": str(WARP - request.addresses.count(None)),
        "Requests in the whole launch": units.count(access.requests),
        f"{unit} a request, on average": units.figures(spent / max(access.requests, 1)),
        "At best": units.figures(least / max(access.requests, 1)),
    }
    if not shared:  # the picture numbers sectors from this one
        lowest = min(at for at in request.addresses if at is not None)
        facts["First sector's place in the array"] = units.count(lowest // SECTOR_BYTES)
    if access.merged:
        facts["Merged with its neighbours"] = "only the costliest request is shown"
    title = f"Warp {request.warp} of block {request.block}: {finding}"
    alt = f"The lanes of one warp at {access.text}, over the {unit.lower()} that serve them."
    return style.picture(figure, title, "One warp's request, counted by the tracer.", alt, facts)
