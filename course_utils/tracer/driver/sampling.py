"""Chooses the blocks that stand for a whole grid."""

import math
from collections.abc import Callable

import numpy as np

from course_utils.launch import Dim3
from course_utils.tracer.runtime import unflatten
from .summary import Counts

_SEED = 0
Runner = Callable[[list[int], np.ndarray], Counts]


def run_sample(grid: Dim3, most: int, run: Runner) -> Counts:
    """Run about `most` blocks. Where the grid reaches beyond its data, the edge is the data's."""
    counts = run(*_sample(grid, grid, most))
    x, y, z = (_working_length(counts, axis, most, run) for axis in range(3))
    return counts if (x, y, z) == grid else run(*_sample(grid, (x, y, z), most))


def _working_length(counts: Counts, axis: int, most: int, run: Runner) -> int:
    """How far along an axis the blocks store anything."""
    grid = counts.selection.launch.grid
    stride = math.prod(grid[:axis])

    def along(block: int) -> int:
        return unflatten(block, grid)[axis]

    if not counts.traffic.storing:
        return grid[axis]
    last = max(counts.traffic.storing, key=along)
    beyond = (at for at in map(along, counts.selection.blocks) if at > along(last))
    idle = min(beyond, default=grid[axis])
    while gap := idle - along(last) - 1:
        probes = [last + stride * step for step in range(1, gap + 1, -(-gap // max(most, 8)))]
        last = max(run(probes, np.ones(len(probes), np.int64)).traffic.storing, default=last)
        idle = min((along(block) for block in probes if block > last), default=idle)
    return idle


def _sample(grid: Dim3, working: Dim3, most: int) -> tuple[list[int], np.ndarray]:
    """Blocks, numbered through the grid, and how many each one stands for."""
    counts = [min(size, 3) for size in working]
    while True:  # widen the axis with the fewest, for as long as that fits
        growing = [axis for axis in range(3) if counts[axis] < working[axis]]
        if not growing:
            break
        axis = min(growing, key=counts.__getitem__)
        room = most // (math.prod(counts) // counts[axis])
        if room <= counts[axis]:
            break
        counts[axis] = min(room, working[axis]) if len(growing) == 1 else counts[axis] + 1
    (x, along_x), (y, along_y), (z, along_z) = map(_along_axis, grid, working, counts)
    blocks = x + grid[0] * (y[:, None] + grid[1] * z[:, None, None])
    weights = along_x * along_y[:, None] * along_z[:, None, None]
    return blocks.ravel().tolist(), weights.ravel()


def _along_axis(size: int, working: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    (near, weights), (far, more) = _stretch(working, count), _stretch(size - working, 3)
    return np.append(near, working + far), np.append(weights, more)


def _stretch(size: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The two edge blocks stand for themselves. The rest are one from each equal stretch."""
    if count >= size:
        return np.arange(size), np.ones(size, np.int64)
    inner = 1 + np.arange(count - 1) * (size - 2) // (count - 2)
    weights = np.diff([0, *inner, size])
    # Chance spreads the picks over every alignment. The seed makes it the same chance each time.
    picks = np.cumsum(weights) - weights + np.random.RandomState(_SEED).random(count) * weights
    return picks.astype(np.int64), weights
