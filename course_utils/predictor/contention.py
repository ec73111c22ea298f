"""How long atomics queue: at one address, at one slice of L2, or at one bank of shared memory."""

import math
from collections.abc import Collection

import numpy as np

from course_utils.launch import BANK_BYTES, BANKS, SECTOR_BYTES, Launch
from course_utils.measure.rates import Rates
from course_utils.predictor.addresses import Addresses
from course_utils.predictor.events import Event
from course_utils.tracer.model import IDLE, costs

_SLICE_BYTES = 256  # neighbours that one slice of L2 serves


def queues(
    log: Addresses, launch: Launch, in_flight: int, combined: Collection[Event], rates: Rates
) -> dict[Event, float]:
    """Nanoseconds for each atomic in the source. A warp does a `combined` one only once."""
    found: dict[Event, float] = {}
    for number, use in enumerate(log.uses):
        lanes = log.lanes[log.use[log.access] == number]
        if use.event.kind.endswith("atomic") and len(lanes):
            lanes = np.sort(lanes, axis=1)
            if use.event in combined:
                lanes = np.where(costs.firsts(lanes), lanes, IDLE)
            real = use.array.dtype.kind == "f"
            if use.array.space == "shared":
                each = _in_shared(lanes, real, launch.warps_per_block, rates)
            else:
                far = log.early.get(("far", use.allocation))
                spread = use.span * SECTOR_BYTES / _SLICE_BYTES * in_flight / launch.blocks
                each = _in_global(lanes, real, far, spread, rates)
            found[use.event] = found.get(use.event, 0) + each * use.totals.requests
    return found


def _deepest(lanes: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Each request's pieces of `size` bytes, and the most lanes at one address in each."""
    request, _ = np.nonzero(lanes != IDLE)
    keys, lanes_at = np.unique(lanes[lanes != IDLE] + (request << 44), return_counts=True)
    pieces, starts = np.unique(keys // size, return_index=True)
    return pieces * size % (1 << 44), np.maximum.reduceat(lanes_at, starts)


def _in_global(
    lanes: np.ndarray, real: bool, far: np.ndarray | None, spread: float, rates: Rates
) -> float:
    """A request's share of the busiest slice's time. A slice does a sector's lanes at once, unless
    they share an address. `spread` is how many slices' worth of the array a wave of blocks uses."""
    addresses, passes = _deepest(lanes, SECTOR_BYTES)
    work = passes.sum() * rates.atomic_ns
    if real:
        work = max(work, _deepest(lanes, _SLICE_BYTES)[1].sum() * rates.float_atomic_ns)
    slices, where = np.unique(addresses // _SLICE_BYTES, return_inverse=True)
    hottest = slices[np.bincount(where, passes).argmax()]
    share = 1 / max(len(slices), spread)
    if far is not None and hottest in far // _SLICE_BYTES:  # then it is hot for every block
        share = float(np.mean(far // _SLICE_BYTES == hottest))
    return work / len(lanes) * share * max(1, -math.log2(share) / 2)  # some share a slice


def _in_shared(lanes: np.ndarray, real: bool, warps: int, rates: Rates) -> float:
    """A request's share of the SMs' time. A float's atomic is a loop that other warps upset."""
    request, _ = np.nonzero(lanes != IDLE)
    banks = request * BANKS + lanes[lanes != IDLE] // BANK_BYTES % BANKS
    passes = np.bincount(banks, minlength=len(lanes) * BANKS).reshape(-1, BANKS).max(axis=1).mean()
    if not real:
        return passes * rates.wavefront_ns
    pairs = zip(lanes[:64], lanes[1:65], strict=False)
    overlaps = [np.isin(ours[ours != IDLE], theirs).mean() for ours, theirs in pairs] or [0]
    rivals = (warps - 1) * np.mean(overlaps)
    return passes * (rates.shared_float_atomic_ns + rivals * rates.shared_retry_ns)
