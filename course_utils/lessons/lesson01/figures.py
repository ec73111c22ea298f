"""What surrounds a kernel: times split into steps, and the size at which the GPU overtakes."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from course_utils import units
from course_utils.measure.host import Steps
from course_utils.measure.timing import NEEDS_GPU
from course_utils.views import Control, Explorer, Picture, Table, draw_bars, draw_lines, style
from course_utils.views import table

BySize = Mapping[int, Steps]
_PARTS = style.BAD, style.SKY, style.INK


def _source(experiments: Iterable[Steps]) -> str:
    """The source line for a table or figure of these experiments."""
    experiments = list(experiments)
    line = style.source_line(origins=(timing.origin for steps in experiments for timing in steps))
    missing = not all(steps.timings for steps in experiments)
    return (line + f" Where a time is missing, {NEEDS_GPU}." * missing).strip()


def _in_words(times: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {units.duration(ms)}" for name, ms in times.items())


def _winner(gpu: Steps, cpu: Steps) -> str:
    if math.isnan(ratio := cpu.ms / gpu.ms):
        return units.UNKNOWN
    return f"{'GPU' if ratio > 1 else 'NumPy'} by {units.figures(max(ratio, 1 / ratio))}×"


def steps_table(
    experiments: Mapping[int, Steps], setting: str, against: Mapping[int, Steps] | None = None
) -> Table:
    """A row of steps for each value of `setting`. `against` adds NumPy's time for the same job."""
    rows = []
    for value, steps in experiments.items():
        row = {setting: value} | {step.name: units.duration(step.ms) for step in steps}
        if against:
            row["GPU in all"] = units.duration(steps.ms)
            row["NumPy"] = units.duration(against[value].ms)
            row["winner"] = _winner(steps, against[value])
        rows.append(row)
    return table(rows, _source([*experiments.values(), *(against or {}).values()]))


def split_plot(*programs: Steps) -> Picture:
    """A stacked bar for each operation of each program, from steps named "operation: part"."""
    bars: dict[str, dict[str, float]] = {}
    first_is_slower = True
    for number, program in enumerate(programs, 1):
        operations: dict[str, dict[str, float]] = defaultdict(dict)
        for step in program:
            operation, part = step.name.split(": ")
            operations[f"process {number}: {operation}"][part] = step.ms
        totals = [sum(parts.values()) for parts in operations.values()]
        first_is_slower &= totals[:1] > totals[1:]
        bars |= operations
    figure, (ax,) = style.canvas(3.1)
    ends = np.zeros(len(bars))
    for part, colour in zip(next(iter(bars.values()), {}), cycle(_PARTS), strict=False):
        lengths = [parts[part] for parts in bars.values()]
        ax.barh(list(bars), lengths, 0.66, left=ends, color=colour, label=part)
        ends += lengths
    for row, end in enumerate(ends):
        ax.text(end, row, f" {units.duration(end)}", va="center", fontsize=9)
    ax.invert_yaxis()
    ax.set(xlabel="time (ms)", xlim=(0, 1.12 * max(ends, default=1)))
    ax.tick_params(axis="y", length=0)
    title = "These programs are not timed"
    if bars:
        ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=9)
        title = f"Whichever goes first {'is' if first_is_slower else 'is not always'} the slow one"
    alt = "; ".join(f"{name}: {_in_words(parts)}" for name, parts in bars.items())
    return style.picture(figure, title, _source(programs), f"Stacked bars. {alt}.")


def crossover(gpu: BySize, cpu: BySize) -> float:
    """The smallest size from which `gpu` is always the faster. NaN if it loses at the largest."""
    found = math.nan
    for n in sorted(gpu, reverse=True):
        if not gpu[n].ms < cpu[n].ms:
            break
        found = n
    return found


def _outcome(gpu: BySize, cpu: BySize) -> str:
    if any(math.isnan(gpu[n].ms + cpu[n].ms) for n in gpu):
        return "is not timed"
    if not math.isnan(size := crossover(gpu, cpu)):
        return f"wins from {size:,} elements"
    return "does not stay ahead" if any(gpu[n].ms < cpu[n].ms for n in gpu) else "never pulls ahead"


def _draw_sizes(ax: Axes, series: Mapping[str, BySize]) -> None:
    sizes = sorted(next(iter(series.values())))
    times = {name: [by_size[n].ms for n in sizes] for name, by_size in series.items()}
    if any(ms > 0 for line in times.values() for ms in line):
        draw_lines(ax, sizes, times, "xy")
        ax.legend(loc="upper left", frameon=False, fontsize=9)
    else:
        style.log_axis(ax.xaxis, sizes)
        ax.set(xlim=(sizes[0], sizes[-1]), yticks=[])
    ax.xaxis.set_major_formatter(lambda n, _: f"{n:,.0f}" if n < 1e6 else f"{n / 1e6:g} million")
    ax.set(xlabel="elements", ylabel="time (ms)")


def crossover_plot(cpu: BySize, gpu: Mapping[str, BySize]) -> Picture:
    """Time against size for NumPy, and for each named way to use the GPU."""
    figure, (ax,) = style.canvas(4.4)
    series = {"NumPy, one core": cpu} | {f"GPU {way}": times for way, times in gpu.items()}
    _draw_sizes(ax, series)
    outcomes = ", and ".join(f"{_outcome(times, cpu)} {way}" for way, times in gpu.items())
    source = _source(steps for times in series.values() for steps in times.values())
    alt = "Time against the number of elements, on logarithmic axes."
    return style.picture(figure, f"The GPU {outcomes}", source, alt)


def _draw_race(ax: Axes, gpu: Steps, cpu: Steps) -> tuple[str, str]:
    """Draw the GPU's steps and total beside NumPy's time. Gives a title and alt text."""
    times = {step.name: step.ms for step in gpu} | {"GPU in all": gpu.ms, "NumPy": cpu.ms}
    colours = [*[style.tint(style.BAD, 0.45)] * len(gpu.timings), style.BAD, style.INK]
    draw_bars(ax, list(times), list(times.values()), units.duration, colours)
    ax.set_xlabel("time (ms)")
    ax.locator_params("x", nbins=4)
    finding = "This race is not timed"
    if gpu.timings and cpu.timings:
        longest = max(gpu, key=lambda step: step.ms).name
        finding = f"Winner: {_winner(gpu, cpu)}. The GPU's longest step: {longest}"
    return finding, f"Bar chart: {_in_words(times)}."


def race_plot(gpu: Steps, cpu: Steps) -> Picture:
    """The steps of one job on the GPU, and their total, beside NumPy's time for it."""
    figure, (ax,) = style.canvas(3.6)
    title, alt = _draw_race(ax, gpu, cpu)
    return style.picture(figure, title, _source([gpu, cpu]), alt)


def _race_picture(gpu: BySize, cpu: BySize, n: int) -> Picture:
    figure, (left, right) = style.quick_canvas(3.7, (1.0, 0.8, 2.9, 2.4), (4.8, 0.8, 3.6, 2.4))
    title, alt = _draw_race(left, gpu[n], cpu[n])
    _draw_sizes(right, {"NumPy, one core": cpu, "GPU in all": gpu})
    right.axvline(n, color=style.GREY, linestyle=":")
    alt += f" That is at {n:,} elements; beside it, the totals at every size."
    facts = {"With these blocks and operations": f"the GPU {_outcome(gpu, cpu)}"}
    return style.picture(figure, title, _source([*gpu.values(), *cpu.values()]), alt, facts)


def overhead_explorer(
    gpu: Mapping[tuple[int, int, int], Steps], cpu: Mapping[tuple[int, int], Steps]
) -> Explorer:
    """Browse times taken for every (size, block, operations), and NumPy's (size, operations)."""
    options: Sequence[list[int]] = [sorted(set(values)) for values in zip(*gpu, strict=True)]
    sizes, blocks, counts = options

    def draw(n: int, block: int, operations: int) -> Picture:
        on_gpu = {size: gpu[size, block, operations] for size in sizes}
        return _race_picture(on_gpu, {size: cpu[size, operations] for size in sizes}, n)

    return Explorer(
        draw,
        n=Control("elements", sizes, sizes[len(sizes) // 2]),
        block=Control("threads a block", blocks, blocks[0]),
        operations=Control("operations", counts, counts[0]),
    )
