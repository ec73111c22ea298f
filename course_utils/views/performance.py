"""The two plots that every lesson shares: memory traffic with intensity, and the roofline."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from course_utils import units
from course_utils.measure.device import Ceilings, ceilings
from course_utils.measure.profiler import Profile
from course_utils.results import Result
from course_utils.tracer import Report
from course_utils.views import style
from course_utils.views.charts import draw_bars, needs_log
from course_utils.views.style import Picture

Counted = Result | Report | Mapping[str, Report]

_TRAFFIC = {
    "requested by threads": (style.INK, lambda report: report.requested_bytes),
    "moved in sectors": (style.SKY, lambda report: report.sector_bytes),
    "compulsory": (style.GREY, lambda report: report.compulsory_bytes),
    "shared memory": (style.PURPLE, lambda report: report.total("bytes", "shared")),
}


def named_reports(items: Sequence[Counted]) -> list[tuple[str, Report]]:
    named: list[tuple[str, Report]] = []
    for item in items:
        if isinstance(item, Result):
            named.append((item.name, item.report))
        else:
            named += [(item.kernel, item)] if isinstance(item, Report) else item.items()
    return named


def traffic_plot(*counted: Counted, title: str, shared: bool = False) -> Picture:
    """Global traffic (and shared, if asked) beside arithmetic intensity.

    Takes results, reports, or a mapping from names to reports.
    """
    names, reports = zip(*named_reports(counted), strict=True)
    kinds = list(_TRAFFIC.items())[: 3 + shared]
    figure, (left, right) = style.canvas(
        1.6 + 0.19 * (len(kinds) + 0.8) * len(names), 2, width_ratios=(2.2, 1), sharey=True
    )
    everything = [count(report) for _, (_, count) in kinds for report in reports]
    log, most = needs_log([r.sector_bytes for r in reports], beyond=60), max(*everything, 1)
    floor = min(n for n in everything if n) / 4 if log else 0
    thickness = 0.82 / len(kinds)
    for place, (kind, (colour, count)) in enumerate(kinds):
        rows = np.arange(len(names)) + (place - (len(kinds) - 1) / 2) * thickness
        sizes = [count(report) for report in reports]
        left.barh(rows, sizes, thickness * 0.9, color=colour, label=kind)
        for row, size in zip(rows, sizes, strict=True):
            left.text(max(size, floor), row, f" {units.size(size)}", va="center", fontsize=8.5)
    if log:
        style.log_axis(left.xaxis, everything, units.round_size)
    else:
        left.xaxis.set_major_formatter(lambda size, _: units.round_size(size))
        left.locator_params("x", nbins=5)
    left.set_xlim(floor, most * ((most / floor) ** 0.17 if log else 1.2))
    left.set_xlabel("memory traffic (bytes)" + ", logarithmic" * log)
    left.tick_params(axis="y", length=0)
    legend = left.legend(
        loc="lower left", bbox_to_anchor=(0, 1), ncols=4, frameon=False, fontsize=8.5,
        handlelength=1, columnspacing=1.2, borderaxespad=0,
    )  # fmt: skip
    legend.set_in_layout(False)
    left.set_title(" ")  # keeps room for the legend
    draw_bars(right, names, [report.intensity for report in reports], colours=style.INK)
    right.set_xlabel("intensity (FLOP per byte)")
    alt = "; ".join(
        f"{name} requests {units.size(report.requested_bytes)}, moves "
        f"{units.size(report.sector_bytes)} in sectors and does "
        f"{units.figures(report.intensity)} FLOP per byte"
        for name, report in zip(names, reports, strict=True)
    )
    source = style.source_line(report.label for report in reports)
    return style.picture(figure, title, source, f"Bar charts: {alt}.")


def draw_roof(ax: Axes, roof: Ceilings, points: Sequence[tuple[float, float]]) -> None:
    """The two ceilings, on axes in FLOP per byte and TFLOP/s that take in all of `points`."""
    if not roof.flop_rate > 0:  # neither measured nor recorded
        return
    xs = [x for x, _ in points if x > 0]
    left, right = min([*xs, 0.25]) / 2.5, max([roof.ridge * 3, *xs]) * 2
    peak, slope = roof.flop_rate / 1e12, roof.bandwidth / 1e12
    low = min([left * slope, *(y / 2 for _, y in points if y > 0)])
    edge = [left, roof.ridge, right], [left * slope, peak, peak]
    ax.plot(*edge, color=style.GREY, linewidth=2)
    ax.fill_between(*edge, low, color="#f3f3f3")
    style.log_axis(ax.xaxis, [left, right])
    style.log_axis(ax.yaxis, [low, peak])
    ax.set(xlim=(left, right), ylim=(low, peak * 2.2))
    words: dict[str, Any] = {"fontsize": 8.5, "color": "#595959"}
    ax.text(right, peak * 1.12, f"float32: {units.flop_rate(roof.flop_rate)} ", ha="right", **words)
    x = roof.ridge / 2.2
    ax.text(x, x * slope * 1.15, f"DRAM: {units.bandwidth(roof.bandwidth)} ", ha="right", **words)


def roofline(
    *results: Result,
    title: str,
    dram: Sequence[Profile] = (),
    levels: Mapping[str, float] | None = None,
) -> Picture:
    """Each result's FLOP rate against its intensity, under the GPU's measured ceilings.

    `dram` adds a hollow point for each profiled result, at its FLOPs per byte of DRAM traffic.
    `levels` adds lines at named FLOP rates, such as a library's.
    """
    roof = ceilings()
    figure, (ax,) = style.canvas(4.3)
    through_dram = {
        p.name: p["dram_read_bytes"] + p["dram_write_bytes"]
        for p in dram
        if p.origin == roof.origin
    }
    points = []
    looks = zip(cycle(style.SERIES), cycle(style.MARKERS))
    for result, (colour, marker) in zip(results, looks, strict=False):
        x, y = result.report.intensity, result.flop_rate / 1e12
        points.append((x, y))
        if not result.timing.known:
            ax.axvline(x, color=colour, linestyle=":", label=f"{result.name} (not timed)")
            continue
        ax.plot(x, y, marker, color=colour, markersize=8, label=result.name, zorder=3)
        if through_dram.get(result.name, 0) > 0:
            far = result.report.flops / through_dram[result.name]
            points.append((far, y))
            ax.plot([x, far], [y, y], ":", color=colour)
            ax.plot(far, y, marker, color=colour, markersize=8, markerfacecolor="white")
    if through_dram:
        hollow: dict[str, Any] = {"color": style.GREY, "markerfacecolor": "white"}
        ax.plot([], [], "o", label="hollow: per byte from DRAM\n(hardware counter)", **hollow)
    for name, rate in (levels or {}).items():
        if rate > 0:  # NaN if it was not timed
            ax.axhline(rate / 1e12, color=style.INK, linestyle="--", linewidth=1, label=name)
    draw_roof(ax, roof, points)
    per = "byte" if through_dram else "requested byte"
    ax.set(xlabel=f"arithmetic intensity (FLOP per {per})", ylabel="speed (TFLOP/s)")
    ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=9)
    source = style.source_line(
        (result.report.label for result in results),
        [roof.origin, *(result.timing.origin for result in results)],
        "Times and ceilings",
    )
    if dram and not through_dram:
        title = "The points for DRAM are left out: they need counters from this GPU"
    alt = "; ".join(
        f"{r.name} at {units.figures(r.report.intensity)} FLOP per byte and "
        f"{units.flop_rate(r.flop_rate)}"
        for r in results
    )
    return style.picture(figure, title, source, f"Roofline on logarithmic axes: {alt}.")
