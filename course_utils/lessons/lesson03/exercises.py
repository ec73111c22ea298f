"""Lesson 03's exercises."""

import numpy as np

from course_utils.exercises import Budget, Case, Cases, FormulaExercise, KernelExercise, Questions
from course_utils.exercises import FullSize
from course_utils.exercises.products import describe, operands, ragged_shapes
from course_utils.launch import blocks_for


def _bytes(random: np.random.Generator) -> Questions:
    for m, k, n in ragged_shapes(random, 32):
        yield (m, k, n), 4 * (2 * m * k * n + m * n)


def _transposed(random: np.random.Generator) -> Cases:
    advice = "Let the lanes of a warp run along a row of C."
    for m, k, n in ragged_shapes(random, 32):
        a, b, c = operands(random, m, k, n)
        side = blocks_for(max(m, n), 32)
        warps = m * blocks_for(n, 32)  # 32 floats that start anywhere lie in at most 5 sectors
        budgets = [
            Budget("sectors", "global", "load", warps * k * (1 + 5), advice),
            Budget("sectors", "global", "store", warps * 5, f"Store each output once. {advice}"),
        ]
        yield Case(describe(m, k, n), (side, side), (32, 32), (a.T.copy(), b, c), a @ b, budgets)


def _two_rows(random: np.random.Generator) -> Cases:
    advice = "Load b[k, col] once, into a variable, and use it for both rows."
    once = "Keep the two totals in variables, and store them after the loop."
    for m, k, n in *ragged_shapes(random, 16), (34, 9, 20):
        a, b, _ = arrays = operands(random, m, k, n)
        pairs = blocks_for(m, 2)
        budgets = [
            Budget("elements", "global", "load", 3 * pairs * n * k, advice),
            Budget("elements", "global", "store", 2 * pairs * n, once),
        ]
        grid = blocks_for(n, 16), blocks_for(pairs, 16)
        yield Case(describe(m, k, n), grid, (16, 16), arrays, a @ b, budgets)


EXERCISES = {
    "03_bytes": FormulaExercise(_bytes, "Count one thread's loads and its store, at 4 bytes each."),
    "03_transposed": KernelExercise(_transposed, full_size=FullSize.product(32)),
    "03_two_rows": KernelExercise(_two_rows, full_size=FullSize.product(16, down=2)),
}
