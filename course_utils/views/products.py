"""Which elements of A, B and C a kernel touches, and how often."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from course_utils.source import read
from course_utils.tracer import Report, Touch
from course_utils.views import style
from course_utils.views.style import Picture

MATRIX_COLOURS = style.A, style.B, style.C


def load_map(report: Report, title: str) -> Picture:
    """How many times each element of each input was loaded."""
    loaded = [use for use in report.arrays.values() if use.loads is not None and use.loads.any()]
    if not loaded:
        raise ValueError("This picture needs a whole trace of a small launch that loads something.")
    counts = [np.atleast_2d(use.loads).reshape(-1, use.shape[-1]) for use in loaded]  # type: ignore[arg-type]
    figure, axes = style.canvas(3.6, len(loaded))
    captions = []
    for ax, use, loads in zip(axes, loaded, counts, strict=True):
        shades = LinearSegmentedColormap.from_list("", ["white", style.colour_of(use.name)])
        small = loads.size <= 200
        mesh = ax.pcolormesh(
            loads, cmap=shades, vmin=0, vmax=max(c.max() for c in counts) * (1.6 if small else 1),
            edgecolors="white" if small else "none",
        )  # fmt: skip
        for (row, column), times in np.ndenumerate(loads) if small else ():
            ax.text(column + 0.5, row + 0.5, str(times), ha="center", va="center", fontsize=9)
        if not small:
            figure.colorbar(mesh, label="loads of each element")
        captions.append(f"{use.name}: {loads.size:,} elements, {loads.sum():,} loads")
        ax.set_title(captions[-1], fontsize=10)
        ax.set(xlabel="column", ylabel="row", aspect="equal" if small else "auto")
        ax.invert_yaxis()
        for axis, n in (ax.xaxis, loads.shape[1]), (ax.yaxis, loads.shape[0]):
            axis.set_ticks([0.5, n - 0.5], ["0", str(n - 1)])
    alt = f"Each input as a grid, with the number of loads of each element. {'; '.join(captions)}."
    return style.picture(figure, title, style.source_line([report.label]), alt)


def parameter_names(kernel: Any) -> list[str]:
    return [parameter.arg for parameter in read(kernel).tree.args.args]


def times_touched(touches: Iterable[Touch], array: str, shape: tuple[int, ...]) -> np.ndarray:
    """How often these touches reach each element of one global array."""
    counts = np.zeros(shape, int)
    for touch in touches:
        if touch.space == "global" and touch.array == array:
            np.add.at(counts.reshape(-1), touch.elements, 1)
    return counts


def draw_product(ax: Axes, strengths: Sequence[np.ndarray], rule_every: int) -> None:
    """A left of C and B above it, each element tinted from 0 (untouched) to 1."""
    (m, k), n = strengths[0].shape, strengths[1].shape[1]
    gap = 0.07 * max(m + k, n + k)
    corners = (0, k + gap), (k + gap, 0), (k + gap, k + gap)
    for name, strength, colour, (x, y) in zip(
        "ABC", strengths, MATRIX_COLOURS, corners, strict=True
    ):
        rows, columns = strength.shape
        pixels = 1 - np.maximum(strength, 0.07)[..., None] * (1 - np.array(style.tint(colour, 1)))
        ax.imshow(pixels, extent=(x, x + columns, y + rows, y), interpolation="nearest")
        thin: dict[str, Any] = {"colors": style.GREY, "linewidths": 0.5}
        ax.vlines([*(x + np.arange(0, columns, rule_every)), x + columns], y, y + rows, **thin)
        ax.hlines([*(y + np.arange(0, rows, rule_every)), y + rows], x, x + columns, **thin)
        at = (x - gap / 2, y + rows / 2) if name == "B" else (x + columns / 2, y - gap / 2)
        ax.text(*at, name, ha="center", va="center", fontsize=10, fontweight="bold")
    ax.set(xlim=(-gap / 2, k + n + gap * 1.5), ylim=(k + m + gap * 1.5, -gap / 2))
    ax.set_axis_off()
