"""What a matrix multiply spends inside an SM: shared-memory work, and registers."""

from course_utils import units
from course_utils.hardware import Occupancy
from course_utils.launch import WARP
from course_utils.measure.device import gpu
from course_utils.measure.machine_code import NEEDS_COMPILER, MachineCode, machine_code
from course_utils.results import Result, takes_results
from course_utils.tracer import Report
from course_utils.views import style
from course_utils.views.charts import draw_bars, mark_predictions
from course_utils.views.style import Picture
from course_utils.views.tables import Table, source_of, table

_FMAS = 32  # as many as a warp does in one phase of the 32 × 32 tiled kernel
_NOTE = f"Shared memory, for every {_FMAS} FMAs of a warp."


def shared_costs(report: Report) -> dict[str, float]:
    """Shared memory's work, loads and stores together, for every 32 FMAs of a warp."""
    rounds = max(report.flops / 2 / WARP / _FMAS, 1)
    counts = "requests", "wavefronts", "conflicts"
    return {count: report.total(count, "shared") / rounds for count in counts}


@takes_results
def cost_table(*results: Result) -> Table:
    """Each result's `shared_costs`, beside its time."""
    rows = (
        {"kernel": result.name}
        | {count: f"{cost:g}" for count, cost in shared_costs(result.report).items()}
        | {"time": units.duration(result.ms), "rate": units.flop_rate(result.flop_rate)}
        for result in results
    )
    return table(rows, f"{_NOTE} {source_of(results)}")


@takes_results
def cost_plot(*results: Result, title: str) -> Picture:
    """Requests, wavefronts and times side by side, to show which count the time resembles."""
    names, costs = [r.name for r in results], [shared_costs(r.report) for r in results]
    panels = {
        "requests": ([cost["requests"] for cost in costs], style.SKY, "{:g}".format),
        "wavefronts": ([cost["wavefronts"] for cost in costs], style.PURPLE, "{:g}".format),
        "time (ms)": ([result.ms for result in results], style.GREY, units.figures),
    }
    figure, axes = style.canvas(1.25 + 0.32 * len(names), len(panels), sharey=True)
    for ax, (quantity, (values, colour, label)) in zip(axes, panels.items(), strict=True):
        draw_bars(ax, names, values, label, colour)
        ax.set_xlabel(quantity)
    alt = "; ".join(
        f"{quantity} {', '.join(map(label, values))}"
        for quantity, (values, _, label) in panels.items()
    )
    marks = mark_predictions(axes[-1], {row: r.timing for row, r in enumerate(results)})
    source = f"{_NOTE} {source_of(results)}{marks}"
    return style.picture(figure, title, source, f"Bar charts for {'; '.join(names)}: {alt}.")


def code_of(result: Result) -> MachineCode:
    """The machine code of the kernel that a result launched."""
    return machine_code(result.launch.kernel, *result.launch.args, name=result.name)


def occupancy_of(result: Result) -> Occupancy:
    """How much of an SM a result's blocks can fill."""
    threads, shared_bytes = result.launch.threads_per_block, result.report.shared_bytes_per_block
    return gpu().occupancy(threads, shared_bytes, code_of(result).registers, result.launch.blocks)


@takes_results
def register_table(*results: Result) -> Table:
    """What each result's threads hold, how many of them that leaves room for, and its time."""
    rows, codes = [], [code_of(result) for result in results]
    for result, code in zip(results, codes, strict=True):
        resident = occupancy_of(result)
        held = {"registers": code.registers, "spilled": units.size(code.local_bytes)}
        room = {"blocks an SM": resident.blocks, "occupancy": units.percent(resident.fraction)}
        if not code.registers:
            held, room = dict.fromkeys(held, units.UNKNOWN), dict.fromkeys(room, units.UNKNOWN)
        block = {"threads a block": result.launch.threads_per_block}
        time = {"time": units.duration(result.ms)}
        rows.append({"kernel": result.name} | held | block | room | time)
    compiled = dict.fromkeys(code.source for code in codes if code.source)
    note = f"Registers and spills are a thread's ({'; '.join(compiled)}). " * bool(compiled)
    note += f"{NEEDS_COMPILER} " * any(not code.registers for code in codes)
    return table(rows, note + style.times_line(*results))
