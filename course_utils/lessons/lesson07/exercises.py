"""Lesson 07's exercises."""

import numpy as np

from course_utils.exercises import Budget, Case, Cases, FormulaExercise, KernelExercise, Questions
from course_utils.exercises import LONG, FullSize, blank, ragged
from course_utils.exercises.products import describe, operands, ragged_shapes
from course_utils.launch import blocks_for

_SIDE, _BLOCK_SIDE = 4, 8
_WINDOW, _OUTPUTS, _BLOCK = 16, 8, 32
_NO_SHARED = Budget("elements", "shared", None, 0, "This one is to be done in registers alone.")


def _fetches(random: np.random.Generator) -> Questions:
    for rows, cols in (1, 1), (8, 8), (8, 1), (4, 16), (2, 4):
        n = 128 * int(random.integers(1, 9))
        yield (n, rows, cols), (n // rows) * (n // cols) * n * (rows + cols)


def _patch(random: np.random.Generator) -> Cases:
    advice = "For each k, fetch four of A and four of B into local arrays, and use them 16 times."
    tile = _SIDE * _BLOCK_SIDE
    nearly_full = ragged(random, 57, 63), ragged(random, 9, 15), ragged(random, 27, 31)
    for m, k, n in nearly_full, *ragged_shapes(random, tile):
        a, b, c = operands(random, m, k, n)
        grid = blocks_for(n, tile), blocks_for(m, tile)
        threads = grid[0] * grid[1] * _BLOCK_SIDE**2
        budgets = [
            Budget("elements", "global", "load", threads * k * 2 * _SIDE, advice),
            _NO_SHARED,
        ]
        yield Case(describe(m, k, n), grid, (_BLOCK_SIDE,) * 2, (a, b, c), a @ b, budgets)


def _filter(random: np.random.Generator) -> Cases:
    advice = "Fetch a thread's 23 inputs and each weight once, and keep them in registers."
    for n in ragged(random, 490, 511), 256, ragged(random, 3, 60):
        a, weights = random.random(n + _WINDOW - 1, np.float32), random.random(_WINDOW, np.float32)
        blocks = blocks_for(n, _OUTPUTS * _BLOCK)
        budgets = [
            Budget("elements", "global", "load", blocks * _BLOCK * (2 * _WINDOW + 7), advice),
            _NO_SHARED,
        ]
        expected = np.correlate(a, weights, "valid")
        yield Case(f"{n} outputs", blocks, _BLOCK, (a, weights, blank(n)), expected, budgets)


EXERCISES = {
    "07_fetches": FormulaExercise(_fetches, "Count the threads, then one thread's fetches a k."),
    "07_patch": KernelExercise(_patch, full_size=FullSize.product(_BLOCK_SIDE, _SIDE, _SIDE)),
    "07_filter": KernelExercise(
        _filter,
        full_size=FullSize(
            f"{LONG:,} outputs",
            LONG // (_OUTPUTS * _BLOCK),
            _BLOCK,
            [LONG + _WINDOW - 1, _WINDOW, LONG],
        ),
    ),
}
