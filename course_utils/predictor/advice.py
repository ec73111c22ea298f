"""What to try: a sentence for each limit, which points to the costliest line and to a lesson."""

import ast
from collections import Counter
from typing import NamedTuple

from course_utils import units
from course_utils.predictor import limits
from course_utils.predictor.events import Event
from course_utils.predictor.instructions import Instructions
from course_utils.predictor.limits import Outcome
from course_utils.predictor.targets import Target
from course_utils.predictor.workload import Workload
from course_utils.source import Source

_COALESCE = "Its warps scatter over memory: let neighbouring threads take neighbouring elements"
_FEWER_BYTES = "fuse it with the kernel before or after it, or use a smaller type"


class Advice(NamedTuple):
    sentence: str
    lesson: str  # such as "04"
    line: int | None = None
    function: str | None = None
    quote: str = ""

    def __str__(self) -> str:
        where = f"Line {self.line} of {self.function}, `{self.quote}`, costs the most. " * bool(
            self.line
        )
        return f"{where}{self.sentence} (lesson {self.lesson})."


def advise(
    limit: str, found: Outcome, work: Workload, code: Instructions, target: Target
) -> Advice:
    lines: Counter[tuple[Source, int]] = Counter()
    for span, ns in found.limits[limit].items():
        if span and 0 <= span.start[0] - span.source.first_line < len(span.source.lines):
            lines.update({(span.source, span.start[0]): ns})
    if not any(lines.values()):
        return Advice(*_for_launch(limit, found, work, target))
    (source, line), _ = lines.most_common(1)[0]
    here = [e for e in work.by_warp if e.source is source and e.span.start[0] == line]
    warned = {w.kind for w in work.report.warnings if (w.function, w.line) == (source.name, line)}
    if limit in (limits.DRAM, limits.L2, limits.L1):
        cure = _for_memory(limit, found, warned, {event.kind for event in here})
    elif limit == limits.LATENCY:
        cure = _for_latency(found, work, target, any(e.kind == "global load" for e in here))
    else:
        cure = _for_instructions(limit, work, code, here)
    return Advice(*cure, line, source.name, source.line(line).strip())


def _for_launch(limit: str, found: Outcome, work: Workload, target: Target) -> tuple[str, str]:
    blocks, sms = work.launch.blocks, target.gpu.multiprocessors
    if limit == limits.STARTING:
        return f"Starting {blocks:,} blocks takes longer than their work: make blocks larger", "01"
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


def _for_memory(limit: str, found: Outcome, warned: set[str], kinds: set[str]) -> tuple[str, str]:
    if limit == limits.L1 and "bank-conflict" in warned:
        return "Its lanes queue at the banks of shared memory: pad or swizzle the rows", "06"
    if "uncoalesced" in warned:
        return _COALESCE, "02"
    if limit == limits.DRAM and found.repeated_bytes < found.dram_bytes / 3:
        moved = units.size(found.dram_bytes)
        return f"Its {moved} cross DRAM about once, so it must move fewer: {_FEWER_BYTES}", "09"
    if limit == limits.L1 and "shared load" in kinds:
        return "Fetch less from shared memory: use each value for several outputs of a thread", "07"
    if limit == limits.L1 and not kinds & {"global load", "global store", "shared store"}:
        return "Shuffles pass through L1 too: let each thread combine more before it shuffles", "09"
    if limit == limits.L1:
        return "Make fewer requests: keep values that a thread uses again in registers", "07"
    if limit == limits.L2 and found.dram_bytes < 1:
        return "The arrays stay in L2: only sharing loads through a tile can cut its traffic", "04"
    return "The same data is fetched again and again: let a block share it through a tile", "04"


def _for_latency(found: Outcome, work: Workload, target: Target, load: bool) -> tuple[str, str]:
    launch, sms, room = work.launch, target.gpu.multiprocessors, found.occupancy
    wait = "Warps wait for its loads" if load else "Warps wait for their own results"
    if launch.blocks < sms * room.blocks / 2:
        warps = launch.blocks * launch.warps_per_block
        return f"{wait}, and the launch has only {warps:,} for {sms} SMs: use more threads", "02"
    if room.fraction <= 0.5:
        small = room.limited_by in ("blocks", "threads")
        cure = "change the size of the blocks" if small else f"cut each block's {room.limited_by}"
        return f"{wait}, and an SM has room for only {room.warps} of them: {cure}", "07"
    if load:
        return f"{wait}: let each thread start several loads before it uses any", "02"
    return f"{wait}: share this work among more of a block's threads, with fewer barriers", "09"


def _for_instructions(
    limit: str, work: Workload, code: Instructions, here: list[Event]
) -> tuple[str, str]:
    if limit == limits.ATOMICS:
        return "Its atomics queue: add up within a thread, a warp and a block first", "09"
    if limit == limits.LOCAL:
        return (
            f"A thread keeps {units.size(code.local_bytes)} in memory and not in registers: index "
            "local arrays only in loops that unroll, and hold fewer values at once"
        ), "07"
    if limit == limits.SPECIAL:
        return "Roots, exponentials, divisions and conversions share one slow unit: do fewer", "09"
    promoted = any(warning.kind == "float64" for warning in work.report.warnings)
    doubles = any(event.kind == "float64" for event in here)
    if limit == limits.FLOAT64 or promoted and doubles:
        return "It works in float64: if float32 will do, wrap each constant in float32()", "03"
    total = {pipe: sum(costs.values()) for pipe, costs in code.issued.items()}
    if limit == limits.FLOAT32 or total.get("float32", 0) > 0.7 * total["all"]:
        return "Most of its instructions are float32 arithmetic, so it is near the ceiling", "08"
    nodes = [node for event in here if event.kind == "statement" for node in ast.walk(event.node)]
    nodes = [node for node in nodes if getattr(node, "lineno", 0) == here[0].span.start[0]]
    if any(isinstance(getattr(node, "op", None), ast.FloorDiv | ast.Mod) for node in nodes):
        return "// and % are slow unless they divide by a constant: try a grid of more axes", "03"
    if any(e.kind == "float32" and not isinstance(e.node, ast.BinOp | ast.AugAssign) for e in here):
        return "Math functions take many instructions: try @cuda.jit(fastmath=True)", "09"
    return (
        "Indexes and loop counters take most of the instructions: use unsigned indexes and short "
        "loops of fixed length, or give each thread several outputs"
    ), "03"
