"""What a warp issues, and how long it takes when nothing else runs, from the kernel's SASS."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from course_utils.predictor.events import Costs, Event, Span
from course_utils.predictor.flow import Graph
from course_utils.predictor.sass import Instruction, Listing
from course_utils.predictor.workload import Workload

# The unit that each instruction keeps busy. The first match counts.
_PIPES = {
    "float32": r"F(FMA|ADD|MUL)|H(FMA|ADD|MUL)2",
    "multiply": r"IMAD|IMUL|IDP|VIADD\b",
    "float64": r"D(FMA|ADD|MUL|SETP|MNMX)",
    "special": r"MUFU|F2[FI]\b|I2F\b|FRND|POPC|FLO|BREV",
    "uniform": r"U[A-Z]",
    "through L1": r"SHFL",
    "global load": r"LDG(STS)?\b|LD\b",
    "shared load": r"LDS",
    "shared store": r"STS",
    "local load": r"LDL",
    "local store": r"STL",
    "integer": r"I[A-Z2]|P?LOP|SHF|SEL|LEA|MOV|PRMT|SGXT|BMSK|F(SET|SEL|MNMX|2FP)|VI|P2R|R2P",
}
# Cycles until a result arrives, where the compiler's schedule cannot say.
_CYCLES = {"LDS": 24, "SHFL": 24, "ATOMS": 40, "LDC": 26, "S2R": 26, "S2UR": 26}
_USUAL_CYCLES, _BARRIER_CYCLES, _JUMP_CYCLES, _SPECIAL_CYCLES = 18, 24, 6, 8
_GLOBAL = "LDG", "LDGSTS", "ATOMG", "LD", "ATOM"


class Load(NamedTuple):
    misses_l1: float = 0  # chances
    misses_l2: float = 0
    cycles: float = 1  # that L1 is busy with it


class Latencies(NamedTuple):
    """Cycles for a load that L1, L2 or DRAM serves, and what to expect of each of the kernel's."""

    l1: float
    l2: float
    dram: float
    loads: Mapping[Span | None, Load]
    local_misses: float

    @property
    def local(self) -> float:
        return self.l1 + self.local_misses * (self.l2 - self.l1)

    def of(self, spans: Iterable[Span | None]) -> float:
        """Cycles until loads that are in flight together have all arrived."""
        loads = (self.loads.get(span, Load()) for span in spans)
        past_l1, past_l2, cycles = map(sum, zip(*loads, strict=True))
        beyond = min(past_l1, 1) * (self.l2 - self.l1) + min(past_l2, 1) * (self.dram - self.l2)
        return self.l1 + beyond + cycles - 1


@dataclass(frozen=True, eq=False)
class Instructions:
    issued: Mapping[str, Costs]  # by the average warp: under "all", and under each pipe
    path: Callable[[Latencies], Costs]  # the cycles of a block's slowest warp, running alone
    registers: int
    local_bytes: int
    barriers: bool
    kept: Mapping[Event, float]  # the share of each access that the compiler did not remove
    combined: Collection[Event]  # atomics that a warp does once for all its lanes


def from_sass(listing: Listing, work: Workload) -> Instructions:
    graph = Graph(listing)
    by_warp = graph.runs(work.by_warp)
    in_step = all(np.isclose(n, work.by_warp[event]) for event, n in work.by_block.items())
    by_block = by_warp if in_step else graph.runs(work.by_block)
    issued: dict[str, Costs] = defaultdict(lambda: defaultdict(float))
    combining, loads = set(), {event.span for event in work.by_warp if " " in event.kind}
    real = {event.span for event in work.by_warp if event.kind == "float64"} - loads
    for block, runs in zip(listing.blocks, by_warp, strict=True):
        for x in block if runs else ():
            issued["all"][x.span] += runs
            if x.opcode == "LDG" and x.span in real:  # a math function reads its coefficients
                issued["through L1"][x.span] += runs * x.words
            else:
                issued[_pipe(x.name)][x.span] += runs * _slots(x)
            if x.opcode in ("VOTEU", "REDUX") or ".POPC" in x.name:
                combining.add(x.span)
    return Instructions(
        issued,
        lambda latencies: _Warp(graph, by_block, latencies).cycles(),
        listing.registers,
        listing.local_bytes,
        barriers=any(x.opcode == "BAR" for block in listing.blocks for x in block),
        kept=_kept(work.by_warp, issued["global load"]) | _kept_shared(work, issued),
        combined={e for e in work.by_warp if e.kind.endswith("atomic") and e.span in combining},
    )


def _kept(counts: Mapping[Event, float], issued: Costs) -> dict[Event, float]:
    """Loads that bear another's line number go to those that are short of theirs."""
    loads = {event: n for event, n in counts.items() if event.kind == "global load" and n}
    own = {event: min(issued.get(event.span, 0), n) for event, n in loads.items()}
    strays, short = (sum(each.values()) - sum(own.values()) for each in (issued, loads))
    made_up = min(strays / short, 1) if short > 0 else 0
    return {event: made_up + (1 - made_up) * own[event] / n for event, n in loads.items()}


def _kept_shared(work: Workload, issued: Mapping[str, Costs]) -> dict[Event, float]:
    """Merged accesses lose their line numbers, so this goes by words, for all loads or stores."""
    found: dict[Event, float] = {}
    for kind in "shared load", "shared store":
        uses = [use for use in work.addresses.uses if use.event.kind == kind]
        copied = any(use.asynchronous for use in uses)  # by an instruction that is a global load
        words = sum(n for event, n in work.by_warp.items() if event.kind == kind)
        share = 1 if copied or not words else min(sum(issued[kind].values()) / words, 1)
        found |= {use.event: share for use in uses}
    return found


@cache
def _pipe(name: str) -> str:
    return next((pipe for pipe, pattern in _PIPES.items() if re.match(pattern, name)), "other")


def _slots(x: Instruction) -> int:
    """Some instructions keep their pipe busy for longer than the rest."""
    if x.opcode in ("LDL", "STL", "LDS", "STS"):
        return x.words
    return 2 if x.name.startswith(("IMAD.WIDE", "IMAD.HI")) else 1


class _Warp:
    """Follows the compiler's schedule through each basic block, and twice round each loop."""

    def __init__(self, graph: Graph, runs: np.ndarray, latencies: Latencies) -> None:
        self._graph, self._runs, self._latencies = graph, runs, latencies
        self._now = self._copied = self._special = 0.0
        self._pending: dict[int, tuple[float, Instruction]] = {}  # by scoreboard
        self._in_flight: list[Span | None] = []
        self._spent: dict[int, Costs] = {}

    def cycles(self) -> Costs:
        for block in range(len(self._graph.blocks)):
            self._run(block)
            for loop in self._graph.loops:
                if loop[-1] == block and self._runs[loop[0]] > 2:
                    for again in loop:
                        self._run(again)
        total: Costs = defaultdict(float)
        for block, spent in self._spent.items():
            for span, cycles in spent.items():
                total[span] += cycles * self._runs[block]
        return total

    def _run(self, block: int) -> None:
        if self._runs[block] < 1e-3:
            return
        spent = self._spent[block] = defaultdict(float)

        def wait(until: float, cause: Span | None) -> None:
            spent[cause] += max(until - self._now, 0)
            self._now = max(until, self._now)

        for x in self._graph.blocks[block]:
            for scoreboard in [n for n in self._pending if x.waits >> n & 1]:
                until, cause = self._pending.pop(scoreboard)
                if cause.opcode in _GLOBAL and until > self._now:
                    self._in_flight = []
                wait(until, cause.span)
            if x.opcode == "DEPBAR" and x.operands.strip().endswith("0x0"):
                wait(self._copied, x.span)
            delay: float = _CYCLES.get(x.opcode, _USUAL_CYCLES)
            if _pipe(x.name) == "special":  # they queue at one narrow unit
                self._special = max(self._special + _SPECIAL_CYCLES, self._now)
                delay += self._special - self._now
            elif x.opcode == "LDL":
                delay = self._latencies.local
            elif x.opcode in _GLOBAL:
                self._in_flight.append(x.span)
                delay = self._latencies.of(self._in_flight)
                self._copied = self._now + delay
            if x.sets is not None:
                self._pending[x.sets] = max(
                    (self._now + delay, x), self._pending.get(x.sets, (0, x)), key=lambda p: p[0]
                )
            extra = {"BAR": _BARRIER_CYCLES, "BRA": _JUMP_CYCLES}.get(x.opcode, 0)
            wait(self._now + max(x.stall, 1) + extra, x.span)
