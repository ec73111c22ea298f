"""General bar and line charts in the course's style."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from typing import Any

from matplotlib.axes import Axes

from course_utils import units
from course_utils.measure.reported import ReportedTime
from course_utils.measure.timing import Timing
from course_utils.results import Timed, alike, timing_of
from course_utils.views import style
from course_utils.views.style import Picture
from course_utils.views.tables import explained

Format = Callable[[float], str]


def draw_bars(
    ax: Axes,
    names: Sequence[str],
    values: Sequence[float],
    label: Format = units.figures,
    colours: str | Sequence[Any] = style.GREY,
    log: bool = False,
) -> None:
    """Bars from the top down, with their values at their ends. Predicted is hatched."""
    known = [value for value in values if value > 0] or [1]
    floor = min(known) / 4 if log else 0
    lengths = [value if value > 0 else floor for value in values]
    bars = ax.barh(range(len(names)), lengths, 0.66, color=colours)
    for row, (value, length) in enumerate(zip(values, lengths, strict=True)):
        if units.is_predicted(value):
            bars[row].set(edgecolor=bars[row].get_facecolor(), facecolor="white", hatch=style.HATCH)
        text = "not timed" if math.isnan(value) else label(value)
        ax.text(length, row, f" {text}", va="center", fontsize=9)
    if log:
        style.log_axis(ax.xaxis, known)
    ax.set_xlim(floor, max(known) * ((max(known) / floor) ** 0.2 if log else 1.25))
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def mark_predictions(
    ax: Axes, times: Mapping[int, Timing], length: Callable[[float], float] = lambda ms: ms
) -> str:
    """Where some rows' bars are predicted, mark the others' own predictions, to compare them by.

    `length` is a bar's for a time. It gives words for the source line.
    """
    fair = zip(times, alike(*times.values()), strict=True)
    marks = {row: length(t.ms) for row, t in fair if t.predicted and t is not times[row]}
    if not marks:
        return ""
    ax.plot(list(marks.values()), [row - 0.4 for row in marks], "D", color=style.BAD, markersize=4)
    ax.set_xlim(right=max(ax.get_xlim()[1], 1.05 * max(marks.values())))
    return " Compare hatched bars with the diamonds, which are the solid bars' own predictions."


def needs_log(values: Sequence[float], beyond: float = 300) -> bool:
    """Whether bars differ by too large a factor for a linear axis."""
    known = [value for value in values if value > 0]
    return bool(known) and max(known) / min(known) > beyond


def time_plot(*timed: Timed | ReportedTime, title: str) -> Picture:
    """Times as bars. Reported ones are drawn in another colour and name their hardware."""
    times = [item if isinstance(item, ReportedTime) else timing_of(item) for item in timed]
    theirs = [isinstance(time, ReportedTime) for time in times]
    names = [f"{t.name} (reported)" if r else t.name for t, r in zip(times, theirs, strict=True)]
    ours = {row: time for row, time in enumerate(times) if isinstance(time, Timing)}
    source = style.times_line(*ours.values())
    if hardware := dict.fromkeys(t.hardware for t in times if isinstance(t, ReportedTime)):
        source += f" Reported times: {'; '.join(hardware)}."
    colours = [style.PURPLE if reported else style.GREY for reported in theirs]
    ms = [time.ms for time in times]
    figure, (ax,) = style.canvas(1.25 + 0.32 * len(names))
    log = needs_log(ms)
    draw_bars(ax, names, ms, units.duration, colours, log)
    source += mark_predictions(ax, ours)
    ax.set_xlabel("time (ms)" + ", logarithmic" * log)
    listed = "; ".join(f"{name} {units.duration(t)}" for name, t in zip(names, ms, strict=True))
    return style.picture(figure, title, source.strip(), f"Bar chart of time (ms): {listed}.")


def draw_lines(
    ax: Axes, x: Sequence[float], series: Mapping[str, Sequence[float]], log: str = ""
) -> None:
    """A marked line for each series. `log` names the logarithmic axes: "x", "y" or "xy"."""
    looks = zip(cycle(style.SERIES), cycle(style.MARKERS))
    for (name, y), (colour, marker) in zip(series.items(), looks, strict=False):
        guessed = any(map(units.is_predicted, y))
        look: dict[str, Any] = {"linestyle": "--", "markerfacecolor": "white"} if guessed else {}
        label = name + " (predicted)" * guessed
        ax.plot(x, y, color=colour, marker=marker, markersize=5, label=label, **look)
    if "x" in log:
        style.log_axis(ax.xaxis, x, lambda value: f"{value:,.10g}")
    if "y" in log:
        style.log_axis(ax.yaxis, [value for y in series.values() for value in y])
    else:
        ax.set_ylim(bottom=0)
    ax.grid(color=style.PALE)


def line_plot(
    x: Sequence[float],
    series: Mapping[str, Sequence[float]],
    axes: tuple[str, str],
    title: str,
    source: str,
    log: str = "",
) -> Picture:
    """Series over a common `x`. `axes` names the two quantities and their units."""
    figure, (ax,) = style.canvas(3.8)
    draw_lines(ax, x, series, log)
    if len(x) <= 8:
        ax.set_xticks(x, [f"{value:,.10g}" for value in x])
    ax.set(xlabel=axes[0], ylabel=axes[1])
    ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=9)
    ends = "; ".join(
        f"{name} from {units.figures(y[0])} to {units.figures(y[-1])}" for name, y in series.items()
    )
    values = [value for y in series.values() for value in y]
    source = explained(source, any(map(units.is_predicted, values)), any(map(math.isnan, values)))
    return style.picture(figure, title, source, f"{axes[1]} against {axes[0]}: {ends}.")
