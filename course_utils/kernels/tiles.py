"""The shapes of tile that `matmul` has, and the rule that picks one for a product."""

import math
from dataclasses import dataclass

from course_utils.launch import WARP, blocks_for

KERNEL_SOURCE = True  # its code is part of the keys of recordings


@dataclass(frozen=True)
class Tile:
    """The part of C that a block computes, and how its threads share the work."""

    height: int
    width: int
    rows: int  # of one thread's outputs
    cols: int
    depth: int = 8  # steps along K in a phase
    stages: int = 3  # phases whose tiles of A and B shared memory holds at once
    resident: int = 1  # blocks that must fit on a multiprocessor: this limits their registers
    down: int = 4  # a warp's lanes stand `down` by `across`
    check_every: int = 1  # steps between tests for the end of K

    @property
    def across(self) -> int:
        return WARP // self.down

    @property
    def threads(self) -> int:
        return self.height * self.width // (self.rows * self.cols)

    @property
    def shared_shapes(self) -> tuple[tuple[int, int, int], tuple[int, int, int]]:
        """The stages of A, transposed, and of B. The padding avoids bank conflicts."""
        return (self.stages, self.depth, self.height + 4), (self.stages, self.depth, self.width + 4)

    def blocks(self, m: int, n: int) -> int:
        return blocks_for(m, self.height) * blocks_for(n, self.width)

    def __str__(self) -> str:
        return f"{self.height}×{self.width}×{self.depth}, {self.rows}×{self.cols} a thread"


@dataclass(frozen=True)
class Plan:
    """How to cut up a product, and how long that should take."""

    tile: Tile
    slices: int  # K is cut into this many parts, whose products a second kernel adds up
    microseconds: float  # by the model below


# Each tile, and the cycles that a multiply-add costs in its main loop.
TILES = {
    Tile(128, 256, 8, 16): 1.09,
    Tile(64, 256, 8, 16, resident=2): 1.18,
    Tile(128, 128, 8, 16, resident=2): 1.18,
    Tile(64, 128, 8, 8, depth=16, stages=2, resident=3): 1.27,
    Tile(64, 128, 8, 4, depth=16, resident=2, check_every=4): 1.32,
    Tile(64, 64, 8, 4, depth=16, resident=4, check_every=4): 1.37,
    Tile(32, 128, 4, 8, depth=16, resident=4, check_every=4): 1.36,
    Tile(32, 64, 4, 4, depth=16, resident=6, check_every=16): 1.51,
    Tile(16, 128, 4, 4, depth=16, stages=4, resident=6, check_every=8): 1.64,
    Tile(64, 32, 4, 4, depth=16, stages=4, resident=6): 1.85,
    Tile(64, 16, 4, 4, depth=16, stages=4, resident=8, down=8): 2.5,
}
TRACED_TILE = Tile(64, 64, 8, 4, depth=16, resident=4, check_every=4)
LONGEST_SLICE = 1 << 15  # a float32 sum of more terms than this loses too much to rounding
MOST_WORKSPACE = 1 << 24  # floats, unless the slices are needed for accuracy


def choose(m: int, k: int, n: int, multiprocessors: int) -> Plan:
    """The plan that the model expects to finish first."""
    plans = (best_plan(tile, m, k, n, multiprocessors) for tile in TILES)
    return min(plans, key=lambda plan: plan.microseconds)


def best_plan(tile: Tile, m: int, k: int, n: int, multiprocessors: int) -> Plan:
    """Try a few slices, and the numbers of slices that give each multiprocessor equal work."""
    phases, fewest = max(blocks_for(k, tile.depth), 1), max(blocks_for(k, LONGEST_SLICE), 1)
    most = max(min(k // 32, MOST_WORKSPACE // (m * n)), fewest)
    filling = (each * multiprocessors // tile.blocks(m, n) for each in (1, 2, 3, 4, 6, 8))
    tries = {min(max(slices, fewest), most) for slices in (1, 2, 3, 4, 5, *filling)}
    none_empty = sorted({blocks_for(phases, blocks_for(phases, slices)) for slices in tries})
    plans = (Plan(tile, s, predict(tile, s, m, k, n, multiprocessors)) for s in none_empty)
    return min(plans, key=lambda plan: plan.microseconds)


def predict(tile: Tile, slices: int, m: int, k: int, n: int, multiprocessors: int) -> float:
    """Microseconds, by a model of the busiest multiprocessor whose constants fit an H100."""
    ragged = n % 4 != 0  # B and C then move a float at a time
    steps = blocks_for(blocks_for(k, tile.depth), slices) * tile.depth
    outputs = tile.rows * tile.cols
    cost = TILES[tile] + ragged * 3.5 / tile.height

    def side_by_side(blocks: int) -> float:
        warps = blocks_for(blocks * tile.threads, 4 * WARP)  # for each of four schedulers
        multiplying = steps * cost * (1 + 2.26 / warps / math.sqrt(outputs))
        storing = (7.7 + 33 * ragged) * (1 + 0.9 / blocks)
        return warps * outputs * (multiplying + storing) / 1980 + 0.87

    rounds, rest = divmod(blocks_for(tile.blocks(m, n) * slices, multiprocessors), tile.resident)
    if rounds and rest and tile.resident == 2:  # a pair ends together, and is replaced by a pair
        rest = 2
    computing = rounds * side_by_side(tile.resident) + (side_by_side(rest) if rest else 0)
    streaming = (m * k + k * n + m * n * slices) / 1e6
    adding = 2.4 + 1.7 * slices * m * n / 1e6 if slices > 1 else 0
    return 3.5 + math.hypot(computing, streaming) + adding
