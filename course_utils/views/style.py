"""The course's palette and figure frame, and `Picture`, which shows a figure with its alt text."""

import base64
import io
import math
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from html import escape
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator
from PIL import Image

from course_utils.measure.origin import Origin
from course_utils.results import Timed, timing_of
from course_utils.units import ABOUT

# Okabe and Ito's colour-blind-safe palette. The first three belong to the matrices.
A, B, C = "#0072B2", "#E69F00", "#009E73"
BAD, PURPLE, SKY = "#D55E00", "#CC79A7", "#56B4E9"
INK, GREY, PALE = "#262626", "#8c8c8c", "#e6e6e6"
SERIES = (INK, BAD, SKY, PURPLE, GREY)  # for kernels, with MARKERS to tell more of them apart
MARKERS = "osD^vPX<>*h"

HATCH = "////"  # of a bar that is predicted

WIDTH = 8.8  # inches; a hundred pixels each on the page


def colour_of(array: str) -> str:
    """A, B and C keep their colours, under names like `a`, `tile_a` and `a_tile`."""
    words = set(array.lower().split("_"))
    for colour, names in (A, {"a", "src"}), (B, {"b"}), (C, {"c", "out", "dst"}):
        if words & names:
            return colour
    return PURPLE


def tint(colour: str, strength: float) -> tuple[float, float, float]:
    """A colour thinned with white: 0 is white and 1 the colour itself."""
    red, green, blue = (1 - strength * (1 - channel) for channel in to_rgb(colour))
    return red, green, blue


@dataclass(frozen=True)
class Picture:
    """A finished figure. `facts` are label-value pairs shown as text under it."""

    png: bytes = field(repr=False)
    alt: str
    facts: Mapping[str, str] = field(default_factory=dict)

    @property
    def html(self) -> str:
        if not self.png:
            return f'<pre style="white-space: pre-wrap; line-height: 1.4">{escape(self.alt)}</pre>'
        facts = "".join(
            '<span style="display: inline-block; margin-right: 2em">'
            f"{escape(label)}: <b>{escape(value)}</b></span> "
            for label, value in self.facts.items()
        )
        return (
            f'<img alt="{escape(self.alt)}" width="{WIDTH * 100:.0f}" '
            f'style="max-width: 100%; height: auto" src="data:image/png;base64,{self._base64}">'
            + (f'<div style="line-height: 1.6; max-width: 880px">{facts}</div>' if facts else "")
        )

    @property
    def _base64(self) -> str:
        return base64.b64encode(self.png).decode()

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        # JupyterLab gives a bare PNG no alt text, so it gets HTML; other viewers take the PNG.
        text = "\n".join([self.alt, *(f"{label}: {fact}" for label, fact in self.facts.items())])
        bundle = {"text/plain": text, "text/html": self.html}
        return bundle | ({"image/png": self._base64} if self.png else {})


def canvas(
    height: float, columns: int = 1, rows: int = 1, **grid: Any
) -> tuple[Figure, list[Axes]]:
    """A figure of the course's width, laid out automatically. `grid` goes to `subplots`."""
    figure = Figure((WIDTH, height), dpi=130, facecolor="white", layout="constrained")
    return figure, [_plain(ax) for ax in figure.subplots(rows, columns, squeeze=False, **grid).flat]


def quick_canvas(height: float, *boxes: tuple[float, ...]) -> tuple[Figure, list[Axes]]:
    """A figure for an explorer, which has no time for automatic layout.

    Each box is a panel's (left, bottom, width, height) in inches. Keep the top 0.4 inch free for
    the title, and the bottom 0.25 for the source line.
    """
    figure = Figure((WIDTH, height), dpi=100, facecolor="white")
    return figure, [
        _plain(figure.add_axes((x / WIDTH, y / height, w / WIDTH, h / height)))
        for x, y, w, h in boxes
    ]


def picture(
    figure: Figure, title: str, source: str, alt: str, facts: Mapping[str, str] | None = None
) -> Picture:
    """Finish a figure: `title` states the finding, `source` the kind of number and the GPU."""
    if re.search(r"(?<![\w.])nan(?![\w(])", title):
        title = "There is no finding here: a number that it needs is missing"
    heading = {"x": 0.01, "ha": "left", "fontsize": 11.5, "fontweight": "bold", "color": INK}
    footing = {"x": 0.99, "ha": "right", "fontsize": 8.5, "color": "#595959"}
    if figure.get_layout_engine() is None:
        heading["y"], footing["y"] = (
            1 - 0.08 / figure.get_figheight(),
            0.05 / figure.get_figheight(),
        )
    figure.suptitle(textwrap.fill(title, 86), **heading)
    figure.supxlabel(textwrap.fill(source, 135), **footing)
    surface = FigureCanvasAgg(figure)
    surface.draw()
    image = Image.frombuffer("RGBA", surface.get_width_height(), surface.buffer_rgba())
    png = io.BytesIO()
    if figure.get_layout_engine() is None:
        image.convert("RGB").save(png, "png", compress_level=2)
    else:  # there is time to make it a third of the size
        image.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(png, "png")
    return Picture(png.getvalue(), f"{title}. {alt} ({source})", facts or {})


def source_line(
    counts: Iterable[str] = (), origins: Iterable[Origin] = (), what: str = "Times"
) -> str:
    """Such as "Traffic estimated. Times recorded on NVIDIA H200." It refuses to mix GPUs."""
    labels, places = sorted(set(counts)), set(origins)
    real = {place for place in places if place.label != "predicted"}
    if len({place.gpu for place in places}) > 1 or len({place.label for place in real}) > 1:
        raise ValueError(
            f"These numbers come from different places ({'; '.join(sorted(map(str, places)))}). "
            "Run the notebook again from the top, so that they all come from one."
        )
    parts = [f"Traffic {' and '.join(labels)} by the tracer."] if labels else []
    sources = []
    if real:
        sources.append(str(replace(next(iter(real)), on_host=any(x.on_host for x in real))))
    if guessed := places - real:
        marked = "where marked " * bool(real) + ABOUT
        sources.append(f"{max(guessed, key=lambda place: place.rougher)} ({marked})")
    if sources:
        parts.append(f"{what} {', or '.join(sources)}.")
    return " ".join(parts)


def times_line(
    *timed: Timed, counts: Iterable[str] = (), also: Iterable[Origin] = (), what: str = "Times"
) -> str:
    """The source line for some times. It says why any is missing."""
    times = [timing_of(each) for each in timed]
    line = source_line(counts, [*also, *(time.origin for time in times if time.known)], what)
    missing: dict[str, list[str]] = {}
    for time in times:
        if not time.known:
            missing.setdefault(time.why_missing, []).append(time.name)
    whys = (f"{', '.join(dict.fromkeys(names))}: {why}." for why, names in missing.items())
    return " ".join([line, *whys]).strip()


def log_axis(axis: Axis, values: Sequence[float], label: Any = "{:,g}".format) -> None:
    """Make an axis logarithmic, with plain labels and as many as its range deserves."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    positive = [value for value in values if value > 0] or [1]
    if not any(value > 0 for value in values):  # nothing was timed, so there is nothing to fit
        axis.axes.set(**{f"{axis.axis_name}lim": (1, 10)})  # type: ignore[attr-defined]
    narrow = math.log10(max(positive) / min(positive)) < 2
    axis.set_major_locator(LogLocator(subs=(1, 3) if narrow else (1,), numticks=9))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: label(value)))


def _plain(ax: Axes) -> Axes:
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=9)
    return ax
