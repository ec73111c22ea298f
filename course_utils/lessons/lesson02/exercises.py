"""Lesson 02's exercises."""

import numpy as np

from course_utils.exercises import Budget, Case, Cases, FormulaExercise, KernelExercise, Questions
from course_utils.exercises import LONG, FullSize, blank, ragged
from course_utils.launch import SECTOR_BYTES, WARP, blocks_for

_FLOATS_A_SECTOR = SECTOR_BYTES // 4
_BLOCK = 128


def _sectors(random: np.random.Generator) -> Questions:
    for stride in 1, 0, 2, *map(int, random.integers(3, 8, 2)), ragged(random, 9, 99):
        for offset in 0, ragged(random, 1, 23):
            elements = offset + stride * np.arange(WARP)
            yield (stride, offset), len(np.unique(elements // _FLOATS_A_SECTOR))


def _column_major(random: np.random.Generator) -> Cases:
    advice = "In these arrays the neighbour of [row, col] in memory is [row + 1, col]."
    few, more = (33, 63), (65, 95)
    for sizes in (few, more), (more, few), ((3, 31), (3, 31)):
        rows, columns = (ragged(random, *size) for size in sizes)
        a, b = (random.random((columns, rows), np.float32).T for _ in "ab")
        side = blocks_for(max(rows, columns), WARP)
        warps = columns * blocks_for(rows, WARP)
        most = columns * blocks_for(rows, _FLOATS_A_SECTOR) + warps  # a column starts anywhere
        budgets = [
            Budget("sectors", "global", "load", 2 * most, advice),
            Budget("sectors", "global", "store", most, advice),
        ]
        arrays = a, b, blank(columns, rows).T
        yield Case(f"{rows} × {columns}", (side, side), (WARP, WARP), arrays, a + b, budgets)


def _tint(random: np.random.Generator) -> Cases:
    advice = "In memory the floats run red, green, blue, red... Let thread i take float i."
    for sizes in (500, 900), (130, 250), (3, 40):
        pixels = ragged(random, *sizes)
        image, gains = random.random((pixels, 3), np.float32), random.random(3, np.float32)
        sectors, warps = blocks_for(image.size, _FLOATS_A_SECTOR), blocks_for(image.size, WARP)
        budgets = [  # a warp may fetch the three gains one by one
            Budget("sectors", "global", "load", sectors + 3 * warps, advice),
            Budget("sectors", "global", "store", sectors, advice),
        ]
        arrays, blocks = (image, gains, blank(pixels, 3)), blocks_for(image.size, _BLOCK)
        yield Case(f"{pixels} pixels", blocks, _BLOCK, arrays, image * gains, budgets)


EXERCISES = {
    "02_sectors": FormulaExercise(
        _sectors, "Find the sector of each lane's element, and count the different ones."
    ),
    "02_column_major": KernelExercise(
        _column_major,
        full_size=FullSize("8192 × 8192", (256, 256), (WARP, WARP), [(8192, 8192)] * 3, "F"),
    ),
    "02_tint": KernelExercise(
        _tint,
        full_size=FullSize(
            f"{LONG:,} pixels", 3 * LONG // _BLOCK, _BLOCK, [(LONG, 3), 3, (LONG, 3)]
        ),
    ),
}
