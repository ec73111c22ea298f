"""The two plots that every lesson shares: memory traffic with intensity, and the roofline."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from course_utils import units
from course_utils.measure.device import Ceilings, ceilings
from course_utils.measure.profiler import Profile
from course_utils.results import Result, takes_results
from course_utils.tracer import Report
from course_utils.views import style
from course_utils.views.charts import draw_bars, needs_log
from course_utils.views.style import Picture
from course_utils.views.tables import explained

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


@takes_results
def roofline(
    *results: Result,
    title: str,
    dram: Sequence[Profile] | bool = (),
    levels: Mapping[str, float] | None = None,
) -> Picture:
    """Each result's FLOP rate against its intensity, under the GPU's measured ceilings.

    `dram` adds a hollow point for each result, at its FLOPs per byte of DRAM traffic. That comes
    from its profile among those given, or else is predicted: `dram=True` predicts it for all.
    `levels` adds lines at named FLOP rates, such as a library's.
    """
    roof = ceilings()
    figure, (ax,) = style.canvas(4.3)
    through_dram = _dram_bytes(results, dram, roof) if dram else [0] * len(results)
    points, notes = [], []
    looks = zip(cycle(style.SERIES), cycle(style.MARKERS))
    for result, moved, (colour, marker) in zip(results, through_dram, looks, strict=False):
        x, y = result.report.intensity, result.flop_rate / 1e12
        points.append((x, y))
        if not result.timing.known:
            ax.axvline(x, color=colour, linestyle=":", label=f"{result.name} (not timed)")
            continue
        look: dict[str, Any] = {"color": colour, "markersize": 8, "zorder": 3}
        guessed = result.timing.predicted
        label, fill = result.name + " (predicted)" * guessed, "left" if guessed else "full"
        ax.plot(x, y, marker, label=label, fillstyle=fill, markerfacecoloralt="white", **look)
        if moved > 0:
            points.append((far := result.report.flops / moved, y))
            ax.plot([x, far], [y, y], "--" if units.is_predicted(moved) else ":", color=colour)
            ax.plot(far, y, marker, markerfacecolor="white", **look)
        elif dram:
            notes.append(f"{result.name} stays in L2, and has no point for DRAM.")
        elif result.bandwidth > roof.bandwidth:
            notes.append("A point can lie above the roof as caches answer some of its requests.")
    for guessed in {units.is_predicted(moved) for moved in through_dram if moved > 0}:
        label = f"hollow: per byte from DRAM\n({'predicted' if guessed else 'hardware counter'})"
        hollow: dict[str, Any] = {"color": style.GREY, "markerfacecolor": "white", "label": label}
        ax.plot([], [], "o--" if guessed else "o:", **hollow)
    for name, rate in (levels or {}).items():
        if rate > 0:  # NaN if it was not timed
            ax.axhline(rate / 1e12, color=style.INK, linestyle="--", linewidth=1, label=name)
    draw_roof(ax, roof, points)
    per = "byte" if dram else "requested byte"
    ax.set(xlabel=f"arithmetic intensity (FLOP per {per})", ylabel="speed (TFLOP/s)")
    ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=9)
    counts = (result.report.label for result in results)
    source = style.times_line(
        *results, counts=counts, also=[roof.origin], what="Times and ceilings"
    )
    alt = "; ".join(
        f"{r.name} at {units.figures(r.report.intensity)} FLOP per byte"
        + (f" ({units.figures(r.report.flops / moved)} at DRAM)" if moved else "")
        + (f" and {units.flop_rate(r.flop_rate)}" if r.timing.known else "")
        for r, moved in zip(results, through_dram, strict=True)
    )
    source = explained(source, any(map(units.is_predicted, through_dram)), False)
    source = " ".join([source, *dict.fromkeys(notes)])
    return style.picture(figure, title, source, f"Roofline on logarithmic axes: {alt}.")


def _dram_bytes(
    results: Sequence[Result], dram: Sequence[Profile] | bool, roof: Ceilings
) -> list[float]:
    profiles = () if isinstance(dram, bool) else dram
    counted = {
        p.name: p["dram_read_bytes"] + p["dram_write_bytes"]
        for p in profiles
        if p.origin == roof.origin and p.metrics
    }
    return [
        counted.get(r.name) or (r.prediction.dram_bytes if r.timing.known else 0) for r in results
    ]
