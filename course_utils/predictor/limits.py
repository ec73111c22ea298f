"""The time model: each limit's own time, and how they combine.

A part of the GPU needs a certain time for its work, whatever else goes on, and warps need a certain
time to wait for their own results. A launch takes the longest of these, or more if two are close.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from course_utils.hardware import Gpu, Occupancy
from course_utils.launch import blocks_for
from course_utils.measure.rates import Rates
from course_utils.predictor import caches, contention
from course_utils.predictor.events import Costs, Span
from course_utils.predictor.instructions import Instructions, Latencies, Load
from course_utils.predictor.reuse import BURST_BYTES
from course_utils.predictor.workload import Workload

DRAM, L2, L1, LOCAL = "DRAM", "L2", "L1 and shared memory", "spills and local arrays"
ISSUE, INTEGER, FLOAT32, FLOAT64 = "instruction issue", "integer", "float32", "float64"
SPECIAL, ATOMICS, LATENCY = "special functions", "atomics", "latency"
IDLE, STARTING, LAUNCH = "last wave and idle SMs", "starting blocks", "launch"
LIMITS = (DRAM, L2, L1, LOCAL, ISSUE, INTEGER, FLOAT32, FLOAT64, SPECIAL, ATOMICS, LATENCY, IDLE,
          STARTING, LAUNCH)  # fmt: skip

_SCHEDULERS = 4  # of an SM: each issues an instruction a cycle
_L1_BEYOND_SHARED = 28 << 10  # they are one store, which is this much larger than shared can be

# No microbenchmark gives these. They were chosen by comparing predictions with times.
_PARTS_OVERLAP, _WAITS_OVERLAP = 3.3, 2.5  # for `_overlap`
_UNDER_LOAD = 1.15  # DRAM answers one warp alone sooner than it does a kernel
_COLD_CYCLES = 800  # a launch first fetches its code and its arguments
_TURNOVER_CYCLES = 400  # from the end of a block to the start of the next in its place


@dataclass(frozen=True)
class Outcome:
    ns: float
    limits: Mapping[str, Costs]  # nanoseconds
    dram_bytes: float
    repeated_bytes: float  # of those, what had been fetched or written before
    occupancy: Occupancy


def outcome(work: Workload, code: Instructions, gpu: Gpu, rates: Rates) -> Outcome:
    return _Model(work, code, gpu, rates).outcome()


class _Model:
    def __init__(self, work: Workload, code: Instructions, gpu: Gpu, rates: Rates) -> None:
        self.work, self.code, self.rates, self.launch = work, code, rates, work.launch
        blocks, shared = work.launch.blocks, work.report.shared_bytes_per_block
        self.sms, self.warps = gpu.multiprocessors, blocks * work.launch.warps_per_block
        self.occupancy = gpu.occupancy(work.launch.threads_per_block, shared, code.registers)
        self.places = max(self.occupancy.blocks, 1)  # for blocks, on one SM
        self.most = blocks_for(blocks, self.sms)  # that an SM is given
        self.waves = max(blocks / (self.places * self.sms), 1)
        resident = min(self.places, self.most)
        taken = resident * (shared + gpu.reserved_shared_bytes)
        l1_bytes: float = max(gpu.shared_bytes_per_sm - taken, 0) + _L1_BEYOND_SHARED
        local = code.local_bytes * resident * work.launch.threads_per_block
        self.local_misses = max(1 - l1_bytes / local, 0) if local else 0
        l1_bytes = max(l1_bytes - local, l1_bytes / 2)
        self.room = caches.Room(l1_bytes, rates.l2_held_bytes, resident, self.sms)
        self.journeys = caches.journeys(work.addresses, work.launch, self.room, code.kept)
        self.limits: dict[str, Costs] = {name: defaultdict(float) for name in LIMITS}
        self.links = self.shared_atomics = 0.0  # times that belong to each SM, like L1's

    def outcome(self) -> Outcome:
        """Each limit's time is for work that is spread evenly. IDLE is what unevenness adds."""
        for add in self.pipes, self.memory, self.local_memory, self.atomics, self.latency:
            add()
        launch = self.rates.launch_ns + _COLD_CYCLES * self.rates.cycle_ns
        self.limits[LAUNCH][None] = launch
        self.limits[STARTING][None] = self.launch.blocks * self.rates.block_ns
        crowding = max(self.most, self.work.heaviest) * self.sms / self.launch.blocks
        waves = max(math.ceil(self.most / self.places), self.work.heaviest)
        running = self.combine(crowding, waves / self.waves)
        self.limits[IDLE][None] = max(running - self.combine(1, 1), 0)
        bursts = sum(x.bursts for x in self.journeys), sum(x.repeats for x in self.journeys)
        moved, repeated = (float(n * BURST_BYTES) for n in bursts)
        return Outcome(launch + running, self.limits, moved, repeated, self.occupancy)

    def combine(self, crowding: float, lengthening: float) -> float:
        """The busiest SM has `crowding` times the mean work, and `lengthening` times the waves."""
        ns = {name: sum(costs.values()) for name, costs in self.limits.items()}
        issue = max(ns[ISSUE], ns[FLOAT32])  # where they differ, the slower holds up the other
        inside = (
            issue,
            ns[INTEGER],
            ns[FLOAT64],
            ns[SPECIAL],
            ns[L1] + self.shared_atomics,
            self.links,
        )
        parts = [*(time * crowding for time in inside), ns[DRAM], ns[L2] + ns[LOCAL]]
        busy, latency = _overlap(parts, _PARTS_OVERLAP), ns[LATENCY] * lengthening
        # A warp's own turns at its scheduler are part of its latency, but are not waiting.
        issuing = ns[ISSUE] * _SCHEDULERS * self.sms / self.warps * self.waves * lengthening
        waiting = max(latency - issuing, 0)
        # Between barriers a block's warps wait together. With none, they drift partly apart.
        groups = self.room.resident * (
            1 if self.code.barriers else self.launch.warps_per_block**0.5
        )
        return max(
            latency,
            _overlap([busy, waiting], _WAITS_OVERLAP),
            busy / _utilisation(round(groups), waiting / busy),
            ns[STARTING],
            ns[ATOMICS] - self.shared_atomics,
        )

    def issued(self, pipe: str, ns: float) -> Costs:
        return {span: n * self.warps * ns for span, n in self.code.issued.get(pipe, {}).items()}

    def pipes(self) -> None:
        rates, limits = self.rates, self.limits
        limits[ISSUE] = self.issued("all", rates.cycle_ns / _SCHEDULERS / self.sms)
        # Three units of the same speed work on whole numbers. The busiest counts.
        whole = (self.issued(pipe, rates.integer_ns) for pipe in ("integer", "multiply", "uniform"))
        limits[INTEGER] = max(whole, key=lambda costs: sum(costs.values()))
        limits[FLOAT32] = self.issued("float32", rates.float32_ns)
        limits[FLOAT64] = self.issued("float64", rates.float64_ns)
        limits[SPECIAL] = self.issued("special", rates.special_ns)
        limits[L1].update(self.issued("through L1", rates.wavefront_ns))

    def memory(self) -> None:
        rates, limits = self.rates, self.limits
        for use in self.work.addresses.uses:
            if use.event.kind in ("shared load", "shared store"):
                wavefronts = use.totals.cost * self.code.kept.get(use.event, 1)
                limits[L1][use.event.span] += wavefronts * rates.wavefront_ns
        prices = {
            "global load": (rates.l2_read_ns, rates.l2_lone_read_ns, rates.dram_read_ns, 1),
            "global store": (rates.l2_write_ns, rates.l2_lone_write_ns, rates.dram_write_ns, 2),
            "global atomic": (rates.l2_write_ns, rates.lone_atomic_ns, rates.dram_write_ns, 1),
        }
        for x in self.journeys:
            event, span = x.use.event, x.use.event.span
            a_sector, a_line, a_burst, cycles = prices[event.kind]
            limits[L1][span] += x.wavefronts * self.code.kept.get(event, 1) * rates.wavefront_ns
            limits[L2][span] += max(x.sectors * a_sector, x.lines * a_line)
            limits[DRAM][span] += (x.bursts - x.lone) * a_burst + x.lone * rates.dram_lone_ns
            # An SM's link to L2 reads two sectors of a line in a cycle, and writes half as fast.
            self.links += max(x.sectors / 2, x.lines) * cycles * rates.cycle_ns / self.sms

    def local_memory(self) -> None:
        """It lives in L1 while it fits, but its stores go through to L2 all the same."""
        rates, lines, requests = self.rates, Counter[Span | None](), Counter[Span | None]()
        missing = self.local_misses
        for event, n in self.work.by_warp.items():
            if event.kind == "lines" or event.kind.startswith("local"):
                (lines if event.kind == "lines" else requests).update({event.span: n})
        for pipe, ns in (
            ("local load", missing * rates.l2_read_ns),
            ("local store", rates.l2_write_ns),
        ):
            for span, n in self.issued(pipe, 1).items():
                spread = max(lines[span] / requests[span], 1) if requests[span] else 1
                sectors = 4 * spread * (1 - (1 - 1 / spread) ** 8)  # one holds a word of 8 lanes
                self.limits[LOCAL][span] += n * max(rates.wavefront_ns, sectors * ns)

    def atomics(self) -> None:
        log, in_flight = self.work.addresses, self.room.resident * self.sms
        queues = contention.queues(log, self.launch, in_flight, self.code.combined, self.rates)
        for event, ns in queues.items():
            self.limits[ATOMICS][event.span] += ns
            self.shared_atomics += ns * (event.kind == "shared atomic")

    def latency(self) -> None:
        """Each wave takes as long as its blocks would alone."""
        rates = self.rates
        waited = (x for x in self.journeys if x.use.event.kind != "global store")
        loads: dict[Span | None, Load] = {}
        for x in waited:
            turns = x.wavefronts / max(x.use.totals.requests, 1) * rates.wavefront_ns * self.sms
            loads[x.use.event.span] = Load(x.misses_l1, x.misses_l2, turns / rates.cycle_ns)
        levels = rates.l1_latency_ns, rates.l2_latency_ns, rates.dram_latency_ns * _UNDER_LOAD
        l1, l2, dram = (ns / rates.cycle_ns for ns in levels)
        for span, cycles in self.code.path(
            Latencies(l1, l2, dram, loads, self.local_misses)
        ).items():
            self.limits[LATENCY][span] += self.waves * cycles * rates.cycle_ns
        self.limits[LATENCY][None] += (self.waves - 1) * _TURNOVER_CYCLES * rates.cycle_ns


def _overlap(times: list[float], power: float) -> float:
    """Between their sum (a `power` of 1) and the longest (an infinite one)."""
    return sum(time**power for time in times) ** (1 / power)


def _utilisation(customers: int, away: float) -> float:
    """The share of the time that a server is busy, if its customers also go away and wait.

    `away` is how long each waits, over the time to serve them all. Erlang's loss formula gives the
    chance that all are away at once.
    """
    load, idle = customers * away, 1.0
    for n in range(1, customers + 1):
        idle = load * idle / (n + load * idle)
    return 1 - idle
