"""What to try: a sentence for each limit, which points to the costliest line and to a lesson."""

import ast
from collections import Counter
from typing import NamedTuple

import numpy as np

from course_utils import units
from course_utils.measure.toolchain import code_options
from course_utils.predictor import limits
from course_utils.predictor.events import Event
from course_utils.predictor.instructions import Instructions
from course_utils.predictor.limits import Outcome
from course_utils.predictor.targets import Target
from course_utils.predictor.workload import Workload
from course_utils.source import Source
from course_utils.tracer.model import Access, Array

_FEWER_BYTES = "fuse it with the kernel before or after it, or use a smaller type"
_IRREGULAR = 8  # different steps from one lane's address to the next's
Cure = tuple[str, str]  # a sentence and a lesson


class Advice(NamedTuple):
    sentence: str
    lesson: str  # such as "04"
    line: int | None = None
    function: str | None = None
    quote: str = ""
    launch: str = ""  # in a sum, the one that it is about

    def __str__(self) -> str:
        where = f"{self.launch} costs the most. " if self.launch else ""
        if self.line:
            where = f"Line {self.line} of {self.function}, `{self.quote}`, costs the most. "
        return f"{where}{self.sentence} (lesson {self.lesson})."


def advise(
    limit: str, found: Outcome, work: Workload, code: Instructions, target: Target
) -> Advice:
    if limit != limits.LAUNCH and _mostly_idle(work):
        return Advice("Most of its threads find nothing to do: launch fewer blocks", "01")
    lines: Counter[tuple[Source, int]] = Counter()
    for span, ns in found.limits[limit].items():
        if span and 0 <= span.start[0] - span.source.first_line < len(span.source.lines):
            lines.update({(span.source, span.start[0]): ns})
    if not any(lines.values()):
        return Advice(*_for_launch(limit, work, target))
    (source, line), _ = lines.most_common(1)[0]
    here = [e for e in work.by_warp if e.source is source and e.span.start[0] == line]
    if limit in (limits.DRAM, limits.L2, limits.L1):
        cure = _for_accesses(limit, work, source.name, line) or _for_memory(
            limit, found, work, here
        )
    elif limit == limits.LATENCY:
        cure = _for_latency(found, work, code, target, here)
    else:
        cure = _for_instructions(limit, work, code, here)
    return Advice(*cure, line, source.name, source.line(line).strip())


def _mostly_idle(work: Workload) -> bool:
    """Few of its warps reach memory or go round a loop."""
    busy = (n for event, n in work.by_warp.items() if " " in event.kind or event.kind == "turn")
    return max(busy, default=0) < 0.25 and work.launch.blocks > 1


def _for_launch(limit: str, work: Workload, target: Target) -> Cure:
    blocks, sms = work.launch.blocks, target.gpu.multiprocessors
    if limit == limits.STARTING:
        small = work.launch.threads_per_block < 256
        cure = "make blocks larger" if small else "give each thread several elements"
        return f"Starting {blocks:,} blocks takes longer than their work: {cure}", "01"
    if limit == limits.LAUNCH:
        return "There is so little work that only fewer, larger launches can save time", "01"
    if limit != limits.IDLE:
        return "Its threads do little more than start and stop: give each one more work", "01"
    if work.heaviest > max(1.5, blocks / sms):
        return "A few blocks have far more work than the rest: share it out evenly", "05"
    return f"{_too_few(blocks, sms)}: cut the work into more and smaller blocks", "05"


def _too_few(blocks: int, sms: int) -> str:
    if blocks < sms:
        return f"Only {blocks} of the {sms} SMs {'has' if blocks == 1 else 'have'} a block"
    return f"{blocks:,} blocks do not share out evenly over {sms} SMs"


def _for_accesses(limit: str, work: Workload, function: str, line: int) -> Cure | None:
    """What is wrong with the line's own loads and stores, if anything is."""
    report = work.report
    warned = {w.kind for w in report.warnings if (w.function, w.line) == (function, line)}
    ours = [x for x in report.select("global") if (x.function, x.line) == (function, line)]
    if limit == limits.L1 and "bank-conflict" in warned:
        return "Its lanes queue at the banks of shared memory: pad or swizzle the rows", "06"
    if "uncoalesced" in warned and ours:
        worst = max(ours, key=lambda access: access.sectors - access.ideal_sectors)
        array = next(use.array for use in work.addresses.uses if use.array.name == worst.array)
        return _for_scatter(worst, array), "02"
    for x in ours:
        if x.action == "store" and x.sectors > 3 * report.arrays[x.array].distinct_sectors_stored:
            return (
                f"It stores to {x.text} again and again: work in a variable, and store once",
                "03",
            )
    return None


def _for_scatter(access: Access, array: Array) -> str:
    name, lanes = array.name, [at for at in access.worst.addresses if at is not None]
    if len(set(np.diff(lanes))) > _IRREGULAR:
        return f"Its lanes jump about in {name}: sort the work so that neighbours stay close"
    if array.dtype.names:
        return f"Each lane takes one field from a record of {name}: keep an array for each field"
    if min(map(abs, array.strides), default=1) > 1:
        return f"{name} is a view with gaps in it: pass np.ascontiguousarray({name})"
    return "Its warps scatter over memory: let neighbouring threads take neighbouring elements"


def _for_memory(limit: str, found: Outcome, work: Workload, here: list[Event]) -> Cure:
    kinds, report = {event.kind for event in here}, work.report
    if limit == limits.DRAM and found.repeated_bytes < found.dram_bytes / 3:
        moved = units.size(found.dram_bytes)
        return f"Its {moved} cross DRAM about once, so it must move fewer: {_FEWER_BYTES}", "09"
    if limit == limits.L1 and "shared load" in kinds:
        return "Fetch less from shared memory: use each value for several outputs of a thread", "07"
    if limit == limits.L1 and not kinds & {"global load", "global store", "shared store"}:
        if "float64" in kinds:  # its math functions read their coefficients from memory
            return _for_float64(work), "03"
        return "Shuffles pass through L1 too: let each thread combine more before it shuffles", "09"
    if "global atomic" in kinds:
        return (
            "Each atomic goes to L2: store plainly if no other thread does, or add up first",
            "09",
        )
    if report.sector_bytes < 1.5 * report.compulsory_bytes and "shared store" not in kinds:
        return f"It moves each byte about once, so it must move fewer: {_FEWER_BYTES}", "09"
    if limit == limits.L1:
        return "Make fewer requests: keep values that a thread uses again in registers", "07"
    if limit == limits.L2 and found.dram_bytes < 1:
        return "The arrays stay in L2: only sharing loads through a tile can cut its traffic", "04"
    return "The same data is fetched again and again: let a block share it through a tile", "04"


def _for_latency(
    found: Outcome, work: Workload, code: Instructions, target: Target, here: list[Event]
) -> Cure:
    launch, sms, room = work.launch, target.gpu.multiprocessors, found.occupancy
    load = any(event.kind == "global load" for event in here)
    wait = "Warps wait for its loads" if load else "Warps wait for their own results"
    if launch.blocks < sms * room.blocks / 2:
        warps = launch.blocks * launch.warps_per_block
        few = f"{warps:,} warp{'s' * (warps > 1)} for {sms} SMs"
        return f"{wait}, and the launch has only {few}: use more threads", "02"
    if room.fraction <= 0.5:
        small = room.limited_by in ("blocks", "threads")
        cure = "change the size of the blocks" if small else f"cut each block's {room.limited_by}"
        return f"{wait}, and an SM has room for only {room.warps} of them: {cure}", "07"
    if load:
        return f"{wait}: let each thread start several loads before it uses any", "02"
    if code.barriers:
        return f"{wait}: share this work among more of a block's threads, with fewer barriers", "09"
    return f"{wait}: give each thread several elements, which it can work on side by side", "07"


def _for_instructions(limit: str, work: Workload, code: Instructions, here: list[Event]) -> Cure:
    if limit == limits.ATOMICS:
        return "Its atomics queue: add up within a thread, a warp and a block first", "09"
    if limit == limits.LOCAL:
        return (
            f"A thread keeps {units.size(code.local_bytes)} in memory and not in registers: index "
            "local arrays only in loops that unroll, and hold fewer values at once"
        ), "07"
    total = Counter({pipe: sum(costs.values()) for pipe, costs in code.issued.items()})
    doubles = any(event.kind == "float64" for event in here) or total["float64"] > total["all"] / 4
    if limit == limits.FLOAT64 or doubles:
        return _for_float64(work), "03"
    if limit == limits.SPECIAL:
        return "Roots, exponentials, divisions and conversions share one slow unit: do fewer", "09"
    if limit == limits.FLOAT32 or total["float32"] > 0.7 * total["all"]:
        return "Most of its instructions are float32 arithmetic, so it is near the ceiling", "08"
    nodes = [node for event in here if event.kind == "statement" for node in ast.walk(event.node)]
    nodes = [node for node in nodes if getattr(node, "lineno", 0) == here[0].span.start[0]]
    if any(isinstance(getattr(node, "op", None), ast.FloorDiv | ast.Mod) for node in nodes):
        return (
            "// and % take many instructions, and most in 64 bits: use uint32, a constant power of "
            "two, or a grid of more axes"
        ), "03"
    if any(e.kind == "float32" and not isinstance(e.node, ast.BinOp | ast.AugAssign) for e in here):
        fast = code_options(work.launch.kernel).get("fastmath")
        cure = "call fewer, or cheaper ones" if fast else "try @cuda.jit(fastmath=True)"
        return f"Math functions take many instructions: {cure}", "09"
    if total["integer"] + total["multiply"] + total["uniform"] < total["all"] / 2:
        return (
            "Loads, arithmetic and indexes all take their turn: give each thread several outputs, "
            "which share their loads and indexes"
        ), "07"
    return (
        "Whole-number arithmetic, as on indexes and loop counters, takes most of the instructions: "
        "use uint32 and short loops of fixed length, or give each thread several outputs"
    ), "03"


def _for_float64(work: Workload) -> str:
    arrays = (use.array for use in work.addresses.uses)
    wide = next((x for x in arrays if x.dtype in (np.float64, np.complex128)), None)
    cure = f"change the dtype of {wide.name}, and " if wide else ""
    return f"It works in float64: if float32 will do, {cure}wrap each constant in float32()"
