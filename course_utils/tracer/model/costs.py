"""What one warp's request costs: sectors in global memory, and wavefronts in shared memory.

Addresses are in bytes, a row for each warp, with IDLE for a lane that takes no part.
"""

import numpy as np

from course_utils.launch import BANK_BYTES, BANKS, SECTOR_BYTES, WARP
from .report import Action, Request

IDLE = -1
_LANE = np.arange(WARP)


def pad(addresses: np.ndarray) -> np.ndarray:
    """Fill each row up to whole warps with idle lanes."""
    rows, lanes = addresses.shape
    if lanes % WARP == 0:
        return addresses
    return np.concatenate([addresses, np.full((rows, -lanes % WARP), IDLE)], axis=1)


def sectors(addresses: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The sectors that each warp touches, and the fewest that could hold the same bytes."""
    ordered = np.sort(addresses, axis=1)
    distinct_bytes = firsts(ordered).sum(axis=1) * width
    return firsts(ordered // SECTOR_BYTES).sum(axis=1), -(-distinct_bytes // SECTOR_BYTES)


def wavefronts(addresses: np.ndarray, width: int, action: Action) -> tuple[np.ndarray, np.ndarray]:
    """The wavefronts that each warp needs, and how many it would need with no bank conflict."""
    addresses = pad(addresses)
    unit = max(width, BANK_BYTES)
    size = _group_size(width)
    cost, ideal = _serve(addresses // unit, size, size)
    if size < WARP and action == "load" and (paired := _paired(addresses)).any():
        cost[paired], ideal[paired] = _serve(addresses[paired] // unit, 2 * size, size)
    return cost, ideal


def lane_groups(request: Request, action: Action) -> list[range]:
    """The groups in which shared memory serves a request's lanes, one group after another."""
    addresses = np.array([[IDLE if at is None else at for at in request.addresses]])
    size = _group_size(request.width)
    if size < WARP and action == "load" and _paired(addresses)[0]:
        size *= 2
    return [range(first, first + size) for first in range(0, WARP, size)]


def _group_size(width: int) -> int:
    return BANKS * BANK_BYTES // max(width, BANK_BYTES)


def firsts(ordered: np.ndarray) -> np.ndarray:
    """Marks the first of each run of equal values in sorted rows, leaving out idle lanes."""
    first = ordered != IDLE
    first[:, 1:] &= ordered[:, 1:] != ordered[:, :-1]
    return first


def _paired(addresses: np.ndarray) -> np.ndarray:
    """The warps in which every lane reads what lane XOR 1 does, or every lane what XOR 2 does."""
    idle = addresses == IDLE
    by_one, by_two = (
        ((addresses == addresses[:, other]) | idle | idle[:, other]).all(axis=1)
        for other in (_LANE ^ 1, _LANE ^ 2)
    )
    return by_one | by_two


def _serve(words: np.ndarray, lanes: int, banks: int) -> tuple[np.ndarray, np.ndarray]:
    """Each group of `lanes` costs the largest number of distinct words in one of `banks`."""
    groups = np.sort(words.reshape(-1, lanes), axis=1)
    slots = groups % banks + banks * np.arange(len(groups))[:, None]
    depths = np.bincount(slots[firsts(groups)], minlength=len(groups) * banks)
    deepest = depths.reshape(len(words), -1, banks).max(axis=2)
    return deepest.sum(axis=1), (deepest > 0).sum(axis=1)
