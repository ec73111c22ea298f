"""Lesson 05's exercises."""

import numpy as np

from course_utils.exercises import Budget, Case, Cases, FormulaExercise, KernelExercise, Questions
from course_utils.exercises import FullSize, ragged
from course_utils.exercises.products import describe, operands, ragged_shapes
from course_utils.launch import blocks_for

_TILE, _BLOCK, _WIDE = 16, 128, 1 << 16


def _useful(random: np.random.Generator) -> Questions:
    for tile in 8, 16, 32:
        for shape in *ragged_shapes(random, tile), (2 * tile, tile, 3 * tile):
            covered = [blocks_for(size, tile) * tile for size in shape]
            yield (*shape, tile), float(np.prod(shape) / np.prod(covered))


def _mend(random: np.random.Generator) -> Cases:
    share = "Keep the tiles: a block should load each element once."
    coalesce = "Let threadIdx.x run along a row of each matrix, as you load and as you store."
    spread = "Lanes that read down a column of a 16-wide tile collide. Make that tile 17 wide."
    for m, k, n in ragged_shapes(random, _TILE):
        a, b, c = operands(random, m, k, n)
        across, down = grid = blocks_for(n, _TILE), blocks_for(m, _TILE)
        rows = m * across + n * down  # of A and B, summed over blocks
        warp_phases = across * down * blocks_for(k, _TILE) * _TILE // 2
        budgets = [  # 16 floats that start anywhere lie in at most 3 sectors
            Budget("elements", "global", "load", rows * k, share),
            Budget("sectors", "global", "load", 3 * rows * blocks_for(k, _TILE), coalesce),
            Budget("sectors", "global", "store", 3 * m * across, coalesce),
            Budget("conflicts", "shared", None, 2 * warp_phases, spread),
        ]
        yield Case(describe(m, k, n), grid, (_TILE, _TILE), (a, b.T.copy(), c), a @ b, budgets)


def _one_row(random: np.random.Generator) -> Cases:
    advice = "Give each thread one column of B, and let it walk down that column."
    for sizes in (300, 500), (129, 255), (3, 100):
        k, n = ragged(random, 9, 41), ragged(random, *sizes)
        a, b, _ = arrays = operands(random, 1, k, n)
        warps = blocks_for(n, 32)  # a broadcast, and 32 floats in at most 5 sectors
        budgets = [
            Budget("sectors", "global", "load", warps * k * (1 + 5), advice),
            Budget("elements", "global", "store", n, "Keep the total in a variable until the end."),
        ]
        yield Case(describe(1, k, n), blocks_for(n, _BLOCK), _BLOCK, arrays, a @ b, budgets)


EXERCISES = {
    "05_useful": FormulaExercise(_useful, "All three sizes are rounded up to whole tiles."),
    "05_mend": KernelExercise(_mend, full_size=FullSize.product(_TILE)),
    "05_one_row": KernelExercise(
        _one_row,
        full_size=FullSize(
            describe(1, 1024, _WIDE),
            _WIDE // _BLOCK,
            _BLOCK,
            [(1, 1024), (1024, _WIDE), (1, _WIDE)],
        ),
    ),
}
