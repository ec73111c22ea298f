"""How long atomics queue: at one address, at one slice of L2, or at one bank of shared memory."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np

from course_utils.launch import BANK_BYTES, BANKS, SECTOR_BYTES, Launch
from course_utils.measure.rates import Rates
from course_utils.predictor.addresses import Addresses, Use
from course_utils.predictor.events import Event
from course_utils.tracer.model import IDLE, costs

_PIECE_BYTES = 256  # neighbours that one slice of L2 serves
_REQUESTS_APART = 1 << 46  # beyond any logged address


def queues(
    log: Addresses, launch: Launch, in_flight: int, combined: Collection[Event], rates: Rates
) -> dict[Event, float]:
    """Nanoseconds for each atomic in the source. A warp does a `combined` one only once."""
    found: dict[Event, float] = defaultdict(float)
    hot: dict[int, dict[Event, float]] = defaultdict(lambda: defaultdict(float))
    for number, use in enumerate(log.uses):
        lanes = np.sort(log.lanes[log.use[log.access] == number], axis=1)
        if not (use.event.kind.endswith("atomic") and len(lanes)):
            continue
        if use.event in combined:
            lanes = np.where(costs.firsts(lanes), lanes, IDLE)
        real, requests = use.array.dtype.kind == "f", use.totals.requests
        if use.array.space == "shared":
            found[use.event] += requests * _in_shared(lanes, real, launch.warps_per_block, rates)
            continue
        pieces, work = _by_piece(lanes, real, rates)
        total, hottest = work.sum() / len(lanes) * requests, pieces[work.argmax()]
        spread = total * rates.lone_atomic_ns / rates.atomic_ns  # over all the slices
        far = log.early.get(("far", use.allocation), np.zeros(0))
        if hottest in far // _PIECE_BYTES:  # every block queues there, with the slice's other work
            addresses, sums = np.unique(lanes[lanes != IDLE], return_counts=True)
            chain = np.mean(far == addresses[sums.argmax()]) * sums.sum() / len(lanes) * requests
            share = np.mean(far // _PIECE_BYTES == hottest)
            hot[use.allocation][use.event] += max(
                total * share, real * chain * rates.float_atomic_ns
            )
            found[use.event] += spread * (1 - share)
        else:
            in_use = _pieces_in_use(log, use, in_flight, launch.blocks)
            found[use.event] += max(spread, total / max(len(pieces), in_use))
    # Different arrays lie in different slices, so only the longest of their queues counts.
    for event, ns in max(hot.values(), key=lambda each: sum(each.values()), default={}).items():
        found[event] += ns
    return {event: float(ns) for event, ns in found.items()}


def _pieces_in_use(log: Addresses, use: Use, in_flight: int, blocks: int) -> float:
    """By one wave: its share of the array, or more if each block has sectors of its own."""
    own, *beside = (
        np.unique(log.early.get((role, use.allocation), np.zeros(0)) // SECTOR_BYTES)
        for role in ("self", "x-", "x+")
    )
    private = len(np.setdiff1d(own, np.concatenate(beside)))
    sectors = min(max(use.span / blocks, private) * in_flight, use.span)
    return sectors * SECTOR_BYTES / _PIECE_BYTES


def _deepest(lanes: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Each request's stretches of `size` bytes, and the most lanes at one address in each."""
    request, _ = np.nonzero(lanes != IDLE)
    keys, lanes_at = np.unique(lanes[lanes != IDLE] + request * _REQUESTS_APART, return_counts=True)
    stretches, starts = np.unique(keys // size, return_index=True)
    return stretches * size, np.maximum.reduceat(lanes_at, starts)


def _by_piece(lanes: np.ndarray, real: bool, rates: Rates) -> tuple[np.ndarray, np.ndarray]:
    """The pieces that requests reach, and a slice's time on each.

    It does the lanes of a sector at once, unless they share an address. Floats that do so also
    wait for each other's sums.
    """
    sectors, passes = _deepest(lanes, SECTOR_BYTES)
    visits, deepest = _deepest(lanes, _PIECE_BYTES)
    work = np.bincount(np.searchsorted(visits, sectors, "right") - 1, passes) * rates.atomic_ns
    if real:
        work = np.maximum(work, (deepest - 1) * rates.float_atomic_ns + rates.atomic_ns)
    pieces, where = np.unique(visits % _REQUESTS_APART // _PIECE_BYTES, return_inverse=True)
    return pieces, np.bincount(where, work)


def _in_shared(lanes: np.ndarray, real: bool, warps: int, rates: Rates) -> float:
    """A request's share of the SMs' time. A float's atomic is a loop that other warps upset."""
    request, _ = np.nonzero(lanes != IDLE)
    banks = request * BANKS + lanes[lanes != IDLE] // BANK_BYTES % BANKS
    passes = np.bincount(banks, minlength=len(lanes) * BANKS).reshape(-1, BANKS).max(axis=1).mean()
    if not real:
        return passes * rates.wavefront_ns
    # A rival is at the same point of the kernel, or has drifted to any other.
    others = [*lanes[1:33], *lanes[np.arange(32) * 7919 % len(lanes)][::-1]]
    pairs = zip([*lanes[:32], *lanes[:32]], others, strict=False)
    overlaps = [np.isin(ours[ours != IDLE], theirs).mean() for ours, theirs in pairs] or [0]
    rivals = (warps - 1) * np.mean(overlaps)
    return passes * (rates.shared_float_atomic_ns + rivals * rates.shared_retry_ns)
