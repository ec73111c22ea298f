"""The ladder of every matrix multiply beside cuBLAS, and which lane computes which outputs."""

import re
import sys
from collections.abc import Sequence

import numpy as np

from course_utils import units
from course_utils.launch import WARP
from course_utils.measure.profiler import Profile
from course_utils.measure.timing import Timing
from course_utils.results import Result, matrices, speed_up, takes_results
from course_utils.tracer import watch
from course_utils.views import Picture, Table, counter_table, draw_bars, mark_predictions
from course_utils.views import style, table

_SIDE, _ROWS_SHOWN, _SQUARE = 128, 32, 4
_COMPARED = {
    "global_load_requests": "global loads",
    "global_load_sectors": "their sectors",
    "global_store_sectors": "sectors stored",
    "shared_load_requests": "shared loads",
    "shared_wavefronts": "all wavefronts",
    "flops": "FLOPs",
}


def ladder_plot(earlier: Sequence[Result], rungs: Sequence[Result], cublas: Timing) -> Picture:
    """Speeds as bars: the `earlier` lessons' kernels, this one's `rungs`, and the library.

    Rungs are put in the order of the numbers that their names begin with.
    """
    rungs = sorted(rungs, key=lambda rung: int(re.sub(r"\D.*", "", rung.name) or sys.maxsize))
    results, first, last = [*earlier, *rungs], earlier[0], rungs[-1]
    times = [*(result.timing for result in results), cublas]
    *rates, library = (rungs[0].report.flops / time.ms / 1e9 for time in times)
    colours = [style.GREY] * len(earlier) + [style.SKY] * len(rungs) + [style.INK]

    def label(rate: float) -> str:
        return units.figures(rate) + f"  ({units.percent(rate / library)})" * cublas.known

    figure, (ax,) = style.canvas(1.25 + 0.29 * len(times))
    draw_bars(ax, [time.name for time in times], [*rates, library], label, colours)
    ax.set_xlabel("speed (TFLOP/s)" + ", and in brackets as a share of cuBLAS's" * cublas.known)
    flops = rungs[0].report.flops
    marks = mark_predictions(ax, dict(enumerate(times)), lambda ms: flops / ms / 1e9)
    gain = speed_up(first, last)
    title = f"Rung “{last.name}” is {units.show(gain, '.1f')} times as fast as {first.name}"
    if cublas.known and not last.timing.predicted:  # the model's error could decide that race
        title += f", at {cublas.ms / last.ms:.0%} of cuBLAS's speed"
    pairs = zip(times, rates, strict=False)
    listed = "; ".join(f"{time.name} {label(rate)}" for time, rate in pairs if time.known)
    title = title if gain > 0 else "The rungs"
    return style.picture(
        figure, title, style.times_line(*times) + marks, f"Bar chart of TFLOP/s: {listed}."
    )


def agreement_table(results: Sequence[Result], profiles: Sequence[Profile]) -> Table:
    """A row for each result: Nsight Compute's counters, each divided by the tracer's."""
    rows = []
    for result, hardware in zip(results, profiles, strict=True):
        counted = {**result.report.counters}
        counted["shared_wavefronts"] = result.report.total("wavefronts", "shared")
        ratios = {
            label: hardware[x] / counted[x] if counted[x] else "none"
            for x, label in _COMPARED.items()
        }
        rows.append({"kernel": result.name, **ratios})
    return table(rows, counter_table(profiles, (), results).note)


def _owners(result: Result) -> np.ndarray:
    """The thread that stores each 4 × 4 square at the top of one block's tile."""
    launch, owners = result.launch, np.zeros((_SIDE, _SIDE), int)
    for touch in watch(launch.kernel, [0])[1, launch.block](*matrices(_SIDE, 8, _SIDE)):
        if touch.space == "global" and touch.action == "store":
            owners.flat[touch.elements] = touch.threads
    return owners[:_ROWS_SHOWN:_SQUARE, ::_SQUARE]


@takes_results
def ownership_picture(*results: Result, title: str) -> Picture:
    """The outputs of warp 0, and of its lane 0, for kernels whose block computes 128 × 128."""
    figure, axes = style.canvas(0.9 + 2.3 * len(results), rows=len(results))
    shades = np.array([style.tint(style.C, 1), style.tint(style.C, 0.3), style.tint(style.PALE, 1)])
    edges = np.arange(0, _SIDE + 1, _SQUARE), np.arange(0, _ROWS_SHOWN + 1, _SQUARE)
    captions = []
    for ax, result in zip(axes, results, strict=True):
        owners = _owners(result)
        ax.pcolormesh(*edges, shades[np.digitize(owners, [1, WARP])], edgecolors="white")
        ours = np.argwhere(owners < WARP)
        for row, column in ours:
            lane, at = owners[row, column], ((column + 0.5) * _SQUARE, (row + 0.5) * _SQUARE)
            colour = style.INK if lane else "white"
            ax.text(*at, str(lane), ha="center", va="center", fontsize=8.5, color=colour)
        height, width = (ours.max(axis=0) + 1) * _SQUARE
        captions.append(f"{result.name}: warp 0 computes {height} × {width}")
        ax.set_title(captions[-1], loc="left", fontsize=10)
        ax.set(xticks=edges[0][::8], yticks=edges[1][::4], ylim=(_ROWS_SHOWN, 0), ylabel="row")
    axes[-1].set_xlabel("column of the block's tile of C")
    source = "From the tracer. Each box is 4 × 4 outputs, and names its lane. Grey: other warps."
    return style.picture(figure, title, source, f"Outputs by lane. {'; '.join(captions)}.")
