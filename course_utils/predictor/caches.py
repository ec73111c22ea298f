"""How far each global access goes: to L1, to L2 or to DRAM.

Both caches are taken to drop the line that was least recently used. One block's addresses show its
own reuse. For reuse between blocks, its neighbours show how far apart the sharers start.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from course_utils.launch import BANK_BYTES, SECTOR_BYTES, Launch
from course_utils.predictor.addresses import Addresses, Use
from course_utils.predictor.events import Event
from course_utils.predictor.reuse import BURST_BYTES, LINE_BYTES, Reuse, overflow, ratio
from course_utils.tracer.model import costs

_TAGS_A_CYCLE = 3.3  # lines that L1 looks up: four, less their conflicts
_L1_FOR_TABLES = 0.5  # the share of L1 in which data outlives its block
_L2_FOR_TABLES = 0.75  # what every SM reads may be kept twice, once in each half of L2
_MOSTLY_REMOVED = 0.25
_MERGED, _QUICK_LINES = 0.6, 6  # of repeated stores, if a request has no more lines than this
_PARTLY = 0.6  # a sector that is less written than this must be read first


class Room(NamedTuple):
    """The caches, and the blocks that share them."""

    l1_bytes: float
    l2_bytes: float
    resident: int  # blocks on an SM
    multiprocessors: int


class Journey(NamedTuple):
    """Where one use's requests go, over the whole launch."""

    use: Use
    wavefronts: float  # of L1
    sectors: float  # to or from L2
    lines: float  # that those sectors lie in, request by request
    misses_l1: float  # the chance that a request has to wait for L2
    misses_l2: float  # and for DRAM
    bursts: float  # to or from DRAM
    lone: float  # bursts that do not come with the rest of their line
    repeats: float  # bursts that have been moved before


def journeys(
    log: Addresses, launch: Launch, room: Room, kept: Mapping[Event, float]
) -> list[Journey]:
    """One for each use of global memory. The compiler has `kept` only a share of some loads."""
    reuse = Reuse(
        log, np.array([kept.get(use.event, 1) < _MOSTLY_REMOVED for use in log.uses], bool)
    )
    return list(_Caches(reuse, launch, room).journeys()) if log.uses else []


class _Caches:
    """Its arrays have an entry for each use, or for each allocation where it says so."""

    def __init__(self, reuse: Reuse, launch: Launch, room: Room) -> None:
        self.reuse, self.launch, self.room = reuse, launch, room
        self.log = log = reuse.log
        self.in_flight = min(room.resident * room.multiprocessors, launch.blocks)
        self.allocation = np.array([use.allocation for use in log.uses])
        self.reads = np.array([use.event.kind != "global store" for use in log.uses])
        self.writes = np.array([use.event.kind != "global load" for use in log.uses])
        self.requests = np.array([use.totals.requests for use in log.uses], float)
        # By allocation: the bursts that it spans, those that are new to a block, those that are
        # new to the launch, and so how many blocks want each.
        self.span = np.zeros(self.allocation.max() + 1)
        np.maximum.at(self.span, self.allocation, [use.span / 2 + 1 for use in log.uses])
        bursts = self.reuse.visits(BURST_BYTES)
        self.firsts = self.by_allocation(self.reuse.total(bursts.access, bursts.first, 0.5))
        self.distinct = np.minimum(self.firsts, self.span)
        self.sharers = ratio(self.firsts, self.distinct, 1)

    def by_allocation(self, by_use: np.ndarray) -> np.ndarray:
        return np.bincount(self.allocation, by_use, len(self.span))

    def journeys(self) -> Iterator[Journey]:
        """Launches repeat, so arrays that fit in L2 together are there from the start."""
        reuse, (sectors, misses_l1) = self.reuse, self.l1()
        lines = sectors * ratio(reuse.total(self.log.access, reuse.request_lines, 1), reuse.sectors)
        cold = overflow(self.distinct.sum() * BURST_BYTES, self.room.l2_bytes)
        lost, lone = self.between_blocks()
        read, misses_l2 = self.l2(self.reads, lost, lone, lines)
        written, _ = self.l2(self.writes, lost, lone, lines)
        bursts = cold * (read + written * (1 + self.must_fill(written[0])))
        misses = misses_l1, np.minimum(cold * misses_l2, misses_l1)
        table = np.array([self.wavefronts(), sectors, lines, *misses, *bursts]).T.tolist()
        for use, row in zip(self.log.uses, table, strict=True):
            if use.array.space == "global":
                yield Journey(use, *row)

    def wavefronts(self) -> np.ndarray:
        """L1 has banks as shared memory has, and looks up only a few lines at a time."""
        log, turns = self.log, self.reuse.request_lines / _TAGS_A_CYCLE
        widths = np.array([max(use.totals.width, BANK_BYTES) for use in log.uses])
        for width in set(widths[log.use].tolist()):
            rows = widths[log.use[log.access]] == width
            banked, _ = costs.wavefronts(log.lanes[rows], width, "load")
            turns[rows] = np.maximum(turns[rows], banked)
        return self.reuse.total(log.access, turns, 0.25)

    def l1(self) -> tuple[np.ndarray, np.ndarray]:
        """The sectors that reach L2, and the chance that any does. Writes go through, but some
        stores to one sector are merged if they come close together."""
        reuse, room, blocks = self.reuse, self.room, self.launch.blocks
        visits = reuse.visits(SECTOR_BYTES)
        together = np.clip(self.sharers * room.resident / blocks, 1, room.resident)
        missing = visits.first + reuse.evicted(visits, room.l1_bytes / room.resident, together)
        # An earlier block on this SM may have left it there.
        fits = np.minimum(ratio(_L1_FOR_TABLES * room.l1_bytes / BURST_BYTES, self.distinct), 1)
        gone = 1 - fits * np.maximum(1 - min(room.multiprocessors, blocks) / self.sharers, 0)
        loaded = reuse.total(visits.access, missing, 1) * gone[self.allocation]
        chance = reuse.chance(visits, missing) * gone[self.allocation]
        quick = reuse.total(self.log.access, reuse.request_lines) <= _QUICK_LINES * self.requests
        written = reuse.sectors - _MERGED * quick * reuse.total(visits.access, visits.after_store)
        return np.where(self.writes, written, loaded), np.where(self.writes, 1, chance)

    def l2(
        self, uses: np.ndarray, lost: np.ndarray, lone: np.ndarray, lines: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For reads or for writes: rows of bursts, lone ones and repeats; and the chance of any."""
        reuse, ours = self.reuse, self.allocation
        visits, together = reuse.visits(BURST_BYTES, uses), np.minimum(self.sharers, self.in_flight)
        evicted = reuse.evicted(visits, self.room.l2_bytes / self.in_flight, together)
        evicted /= together[visits.allocation]  # one of the sharers fetches it for all
        again = np.minimum(reuse.total(visits.access, evicted), lines)  # only those that L1 missed
        firsts = reuse.total(visits.access, visits.first, 0.5) * uses
        new = np.minimum(ratio(self.span, self.by_allocation(firsts)), 1)[ours]
        missed = new + (1 - new) * lost[ours]
        bursts = firsts * np.array([missed, missed * lone[ours], missed - new]) + again
        unlucky = 1 - (1 - missed) ** np.maximum(ratio(lines, self.requests), 1)
        return bursts, reuse.chance(visits, visits.first + evicted) * unlucky

    def must_fill(self, bursts: np.ndarray) -> np.ndarray:
        """Whether L2 has to read the rest of a sector before it can write it to DRAM."""
        stored = np.array([use.totals.bytes for use in self.log.uses]) * self.writes
        in_all, moved = self.by_allocation(stored), self.by_allocation(bursts) * BURST_BYTES
        sparse = (in_all < _PARTLY * moved) & (self.by_allocation(self.reads * 1.0) == 0)
        return sparse[self.allocation] & (stored < _PARTLY * SECTOR_BYTES * self.reuse.sectors)

    def between_blocks(self) -> tuple[np.ndarray, np.ndarray]:
        """By allocation: the chance that L2 has lost what another block fetched, and the share of
        its bursts that come alone. Sharing that no neighbour explains is taken to be at random."""
        grid, capacity = self.launch.grid, self.room.l2_bytes
        *shares, unpaired = np.array([self.overlaps(n) for n in range(len(self.span))]).T
        fresh = self.firsts / self.launch.blocks * (1 - shares[0] / 2)
        near, lost = np.sum(shares, axis=0), np.zeros(len(self.span))
        for share, apart in zip(shares, (1, grid[0], grid[0] * grid[1]), strict=True):
            between = np.minimum(apart * fresh, self.distinct).sum() * BURST_BYTES
            lost += share * overflow(between, capacity) * min(apart / self.in_flight, 1)
        held = np.minimum(ratio(_L2_FOR_TABLES * capacity / BURST_BYTES, self.distinct), 1)
        explained = np.minimum(ratio(near, 1 - 1 / self.sharers), 1)
        return explained * ratio(lost, near) + (1 - explained) * (1 - held), unpaired * (1 - near)

    def overlaps(self, allocation: int) -> list[float]:
        """The shares of the block's lines that a neighbour along x, or else y, or else z touches
        too; and the share of which it uses only half."""
        own = self.log.early.get(("self", allocation), np.zeros(0, int))
        left, shares = np.unique(own // LINE_BYTES), []
        if not (lines := len(left)):
            return [0] * 4
        for axis in "xyz":
            beside = [self.log.early.get((axis + side, allocation), own[:0]) for side in "-+"]
            shared = np.isin(left, np.concatenate(beside) // LINE_BYTES)
            shares.append(shared.sum() / lines)
            left = left[~shared]
        return [*shares, 2 - len(np.unique(own // BURST_BYTES)) / lines]
