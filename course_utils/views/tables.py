"""Tables of results and hardware counters, as HTML in a notebook and as text elsewhere."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from numbers import Integral, Real
from typing import Any, cast

from course_utils import units
from course_utils.measure.origin import Origin
from course_utils.measure.profiler import Profile
from course_utils.results import Result, speed_up, takes_results
from course_utils.views.style import source_line, times_line

LEFT = 'style="text-align: left"'


@dataclass(frozen=True, repr=False)
class Table:
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    note: str

    def __repr__(self) -> str:
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        text = [
            "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])])
            for line in lines
        ]
        return "\n".join([*text, self.note]).rstrip()

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        def row(cells: Sequence[str], tag: str) -> str:
            first, *rest = map(escape, cells)
            others = "".join(f"<{tag}>{cell}</{tag}>" for cell in rest)
            return f"<tr><{tag} {LEFT}>{first}</{tag}>{others}</tr>"

        body = "\n".join(row(cells, "td") for cells in self.rows)
        html = (
            f'<table style="margin-left: 0; margin-bottom: 0.3em"><thead>{row(self.header, "th")}'
            f"</thead><tbody>\n{body}</tbody></table><small>{escape(self.note)}</small>"
        )
        return {"text/plain": repr(self), "text/html": html}


def table(rows: Iterable[Mapping[str, Any]], note: str = "") -> Table:
    """A row for each mapping of column names to values. `note` gives the numbers' source."""
    rows = list(rows)
    header = tuple(dict.fromkeys(name for row in rows for name in row))
    cells = tuple(tuple(_cell(row.get(name, "")) for name in header) for row in rows)
    every = [cell for row in cells for cell in row]
    guessed = any(cell.startswith(units.ABOUT) for cell in every)
    return Table(header, cells, explained(note, guessed, units.UNKNOWN in every))


def explained(note: str, predicted: bool, missing: bool) -> str:
    """A source line that accounts for predicted and missing numbers, if it does not already."""
    if predicted and "predicted" not in note:
        note += f" Those marked {units.ABOUT} are predicted."
    if missing and not re.search(r"needs? (a GPU|the CUDA)|not installed|be predicted", note):
        note += " A missing number needs a GPU, as this code and size are not in the recording."
    return note.strip()


def _cell(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value)
    return (
        units.count(int(value))
        if isinstance(value, Integral)
        else units.figures(cast(float, value))
    )


def _per_request(result: Result, cost: str, space: Any) -> float | str:
    requests = result.report.total("requests", space)
    return result.report.total(cost, space) / requests if requests else "none"


def _speed_up(result: Result, first: Result) -> str:
    gain = speed_up(first, result)
    return units.figures(gain) + "×" * (gain > 0)


# Each column of `compare`, from a result and the first result.
COLUMNS: dict[str, Callable[[Result, Result], Any]] = {
    "threads": lambda r, _: r.launch.blocks * r.launch.threads_per_block,
    "requested": lambda r, _: units.size(r.report.requested_bytes),
    "in sectors": lambda r, _: units.size(r.report.sector_bytes),
    "compulsory": lambda r, _: units.size(r.report.compulsory_bytes),
    "global requests": lambda r, _: r.report.total("requests", "global"),
    "sectors a request": lambda r, _: _per_request(r, "sectors", "global"),
    "shared bytes": lambda r, _: units.size(r.report.total("bytes", "shared")),
    "shared requests": lambda r, _: r.report.total("requests", "shared"),
    "wavefronts": lambda r, _: r.report.total("wavefronts", "shared"),
    "conflicts": lambda r, _: r.report.total("conflicts", "shared"),
    "FLOP per byte": lambda r, _: r.report.intensity,
    "time": lambda r, _: units.duration(r.ms),
    "spread": lambda r, _: r.timing.spread,
    "rate": lambda r, _: units.flop_rate(r.flop_rate),
    "bandwidth": lambda r, _: units.bandwidth(r.bandwidth),
    "speed-up": _speed_up,
    "predicted": lambda r, _: units.duration(r.prediction.ms),
    "predicted ÷ time": lambda r, _: r.prediction.ms / r.ms,
    "limit": lambda r, _: r.prediction.limit,
}
USUAL = "requested", "sectors a request", "FLOP per byte", "time", "spread", "rate"


@takes_results
def compare(*results: Result, columns: Sequence[str] | None = None) -> Table:
    """Results side by side. `columns` are names from `COLUMNS`."""
    columns = columns or (*USUAL, *["speed-up"] * (len(results) > 1))
    rows = [
        {"kernel": _label(result, results)} | {x: COLUMNS[x](result, results[0]) for x in columns}
        for result in results
    ]
    modelled = {"predicted", "predicted ÷ time", "limit"} & set(columns)
    note = source_of(results, [result.prediction.origin for result in results if modelled])
    guessed = [result.timing.predicted for result in results]
    if "speed-up" in columns and any(guessed) and not all(guessed):
        note += f" A speed-up marked {units.ABOUT} divides one prediction by another."
    return table(rows, note)


def _label(result: Result, results: Sequence[Result]) -> str:
    """Its name, and its kernel's too if that tells it from a namesake."""
    kernels = {other.report.kernel for other in results if other.name == result.name}
    return f"{result.name} ({result.report.kernel})" if len(kernels) > 1 else result.name


def source_of(results: Sequence[Result], also: Iterable[Origin] = ()) -> str:
    """The source line for a table or figure of these results."""
    return times_line(*results, counts=(result.report.label for result in results), also=also)


def counter_table(
    profiles: Sequence[Profile], metrics: Sequence[str], beside: Sequence[Result] = ()
) -> Table:
    """Hardware counters, a column for each launch. `beside` adds the tracer's count of each."""
    rows = []
    for metric in metrics:
        label = metric.removesuffix("_percent").replace("_", " ")
        for word in "dram", "l1", "l2", "fma", "sm":
            label = label.replace(f"{word} ", f"{word.upper()} ")
        counted = bool(beside) and metric in beside[0].report.counters
        if counted:
            counts = (_cell(result.report.counters[metric]) for result in beside)
            rows.append((f"{label}: tracer", *counts))
        values = (_counter(metric, profile[metric]) for profile in profiles)
        rows.append((label + ": hardware" * counted, *values))
    origins = (profile.origin for profile in profiles if profile.metrics)
    source = source_line((r.report.label for r in beside), origins, "Nsight Compute's counters")
    note = " ".join([source, *dict.fromkeys(profile.note for profile in profiles)]).strip()
    note = explained(note, False, any(units.UNKNOWN in row for row in rows))
    return Table(("counter", *(profile.name for profile in profiles)), tuple(rows), note)


def _counter(metric: str, value: float) -> str:
    if metric.endswith("_bytes"):
        return units.size(value)
    if metric.endswith("_percent") and not math.isnan(value):
        return f"{value:.1f}%"
    return units.figures(value) if metric.startswith("wait_") else units.count(value)
