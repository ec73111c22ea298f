"""Lesson 04's exercises."""

import numpy as np

from course_utils.exercises import Budget, Case, Cases, FormulaExercise, KernelExercise, Questions
from course_utils.exercises import LONG, FullSize, blank, ragged
from course_utils.exercises.products import describe, operands, ragged_shapes
from course_utils.launch import blocks_for

_TILE, _WINDOW, _BLOCK = 16, 16, 128


def _tiled_loads(m: int, k: int, n: int, tile: int) -> int:
    return m * k * blocks_for(n, tile) + k * n * blocks_for(m, tile)


def _loads(random: np.random.Generator) -> Questions:
    for tile in 8, 16, 32:
        for shape in ragged_shapes(random, tile):
            yield (*shape, tile), _tiled_loads(*shape, tile)


def _transposed(random: np.random.Generator) -> Cases:
    share = "Load each tile into shared memory once, and let the whole block read it from there."
    coalesce = "Let threadIdx.x run along a row of each matrix as you load it."
    for m, k, n in ragged_shapes(random, _TILE):
        a, b, c = operands(random, m, k, n)
        grid = blocks_for(n, _TILE), blocks_for(m, _TILE)
        rows = 2 * k * grid[0] * grid[1]  # 16 floats that start anywhere lie in at most 3 sectors
        budgets = [
            Budget("elements", "global", "load", _tiled_loads(m, k, n, _TILE), share),
            Budget("sectors", "global", "load", 3 * rows, coalesce),
        ]
        yield Case(describe(m, k, n), grid, (_TILE, _TILE), (a.T.copy(), b, c), a @ b, budgets)


def _window(random: np.random.Generator) -> Cases:
    advice = "Load the block's 143 inputs into shared memory, wait, and sum from there."
    for n in ragged(random, 400, 900), ragged(random, 243, 255), 256, ragged(random, 3, 60):
        a, blocks = random.random(n + _WINDOW - 1, np.float32), blocks_for(n, _BLOCK)
        budgets = [Budget("elements", "global", "load", blocks * (_BLOCK + _WINDOW - 1), advice)]
        sums = np.convolve(a, np.ones(_WINDOW), "valid")
        yield Case(f"{n} outputs", blocks, _BLOCK, (a, blank(n)), sums, budgets)


EXERCISES = {
    "04_loads": FormulaExercise(_loads, "A partly empty block still loads its rows and columns."),
    "04_transposed": KernelExercise(_transposed, full_size=FullSize.product(_TILE)),
    "04_window": KernelExercise(
        _window,
        full_size=FullSize(f"{LONG:,} outputs", LONG // _BLOCK, _BLOCK, [LONG + _WINDOW - 1, LONG]),
    ),
}
