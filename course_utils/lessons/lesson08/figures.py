"""The ladder of every matrix multiply beside cuBLAS, and which lane computes which outputs."""

from collections.abc import Sequence

import numpy as np

from course_utils import units
from course_utils.launch import WARP
from course_utils.measure.profiler import Profile
from course_utils.measure.timing import Timing
from course_utils.results import Result, matrices
from course_utils.tracer import watch
from course_utils.views import Picture, Table, counter_table, draw_bars, style, table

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
    """Speeds as bars: the `earlier` lessons' kernels, this one's `rungs`, and the library."""
    times = [*(result.timing for result in (*earlier, *rungs)), cublas]
    *rates, library = (rungs[0].report.flops / time.ms / 1e9 for time in times)
    colours = [style.GREY] * len(earlier) + [style.SKY] * len(rungs) + [style.INK]

    def label(rate: float) -> str:
        return units.figures(rate) + (f"  ({rate / library:.0%})" if cublas.known else "")

    figure, (ax,) = style.canvas(1.25 + 0.29 * len(times))
    draw_bars(ax, [time.name for time in times], [*rates, library], label, colours)
    ax.set_xlabel("speed (TFLOP/s), and in brackets as a share of cuBLAS's")
    first, last = earlier[0], rungs[-1]
    title = f"The top rung is {units.figures(first.ms / last.ms)} times as fast as the naive kernel"
    if cublas.known:
        title += f", at {cublas.ms / last.ms:.0%} of cuBLAS's speed"
    listed = "; ".join(f"{t.name} {label(r)}" for t, r in zip(times, rates, strict=False))
    source = style.source_line(origins=(time.origin for time in times if time.known))
    return style.picture(figure, title, source, f"Bar chart of TFLOP/s: {listed}.")


def agreement_table(results: Sequence[Result], profiles: Sequence[Profile]) -> Table:
    """A row for each result: Nsight Compute's counters, each divided by the tracer's."""
    rows = []
    for result, hardware in zip(results, profiles, strict=True):
        counted = {**result.report.counters}
        counted["shared_wavefronts"] = result.report.total("wavefronts", "shared")
        ratios = {label: hardware[name] / counted[name] for name, label in _COMPARED.items()}
        rows.append({"kernel": result.name, **ratios})
    return table(rows, counter_table(profiles, (), results).note)


def _owners(result: Result) -> np.ndarray:
    """The thread that stores each 4 × 4 square at the top of one block's tile."""
    launch, owners = result.launch, np.zeros((_SIDE, _SIDE), int)
    for touch in watch(launch.kernel, [0])[1, launch.block](*matrices(_SIDE, 8, _SIDE)):
        if touch.space == "global" and touch.action == "store":
            owners.flat[touch.elements] = touch.threads
    return owners[:_ROWS_SHOWN:_SQUARE, ::_SQUARE]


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
