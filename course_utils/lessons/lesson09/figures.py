"""Pictures for finding a kernel's fault: where it is wrong, and how far it is from the floor."""

import numpy as np
from matplotlib.colors import ListedColormap

from course_utils import units
from course_utils.measure.device import ceilings
from course_utils.results import Result, takes_results
from course_utils.views import Picture, draw_bars, mark_predictions, needs_log, style


def mistake_map(result: np.ndarray, expected: np.ndarray) -> Picture:
    """Which elements of a two-dimensional result differ from what was expected."""
    wrong = ~np.isclose(result, expected)
    figure, (ax,) = style.canvas(3.6)
    colours = ListedColormap([style.PALE, style.BAD])
    ax.imshow(wrong, cmap=colours, vmin=0, vmax=1, interpolation="nearest")
    ax.set(xlabel="column", ylabel="row")
    title = f"{wrong.sum():,} of {wrong.size:,} outputs are wrong"
    source = "Computed by the tracer, and compared with NumPy. Wrong outputs are orange."
    return style.picture(figure, title, source, "The output as a grid, with its mistakes marked.")


@takes_results
def floor_plot(*results: Result) -> Picture:
    """Kernels that do one job: traffic beside the compulsory, and time beside its floor.

    The floor is the longer of the times that the least traffic and the fewest FLOPs need.
    """
    roof, compulsory = ceilings(), min(result.report.compulsory_bytes for result in results)
    flops = min(result.report.flops for result in results)
    by_bytes, by_flops = compulsory / roof.bandwidth * 1e3, flops / roof.flop_rate * 1e3
    floor, cause = (by_flops, "FLOPs") if by_flops > by_bytes else (by_bytes, "bytes")
    names = [result.name for result in results]
    moved, times = [r.report.sector_bytes for r in results], [r.ms for r in results]
    figure, (left, right) = style.canvas(1.6 + 0.32 * len(results), 2)
    panels = (
        (left, "compulsory", [*moved, compulsory], units.size, style.SKY, "moved in sectors"),
        (right, f"floor ({cause})", [*times, floor], units.duration, style.INK, "time"),
    )
    for ax, least, values, label, colour, axis in panels:
        log = needs_log(values)
        draw_bars(ax, [*names, least], values, label, [*[colour] * len(names), style.GREY], log)
        ax.set_xlabel(axis + (" (bytes)" if ax is left else " (ms)") + ", logarithmic" * log)
        if not log:
            ax.locator_params("x", nbins=4)
    left.xaxis.set_major_formatter(lambda size, _: units.round_size(size))
    timed = [result for result in results if result.timing.known and floor > 0]
    multiples = ", ".join(f"{r.name} {units.figures(r.ms / floor)}" for r in timed)
    title = f"Time, in multiples of the floor: {multiples}" if timed else "Traffic, with no floor"
    counts = (result.report.label for result in results)
    source = style.times_line(
        *results, counts=counts, also=[roof.origin], what="Times and ceilings"
    )
    source += mark_predictions(right, {row: r.timing for row, r in enumerate(results)})
    alt = "; ".join(
        f"{name} moves {units.size(size)}" + f" in {units.duration(ms)}" * (ms > 0)
        for name, size, ms in zip([*names, "the ideal"], panels[0][2], panels[1][2], strict=True)
    )
    guessed = (result for result in results if result.timing.predicted)
    limits = {f"Predicted limit of {r.name}": r.prediction.limit for r in guessed}
    return style.picture(figure, title, source, f"Bar charts: {alt}.", limits)
