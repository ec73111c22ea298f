"""Lesson 08's exercises."""

import numpy as np

from course_utils.exercises import Budget, Case, Cases, FormulaExercise, KernelExercise, Questions
from course_utils.exercises import FullSize, Run, blank, ragged
from course_utils.launch import WARP, blocks_for

_BLOCK = 64


def _wide(random: np.random.Generator) -> Cases:
    advice = (
        "Move whole fours with load4 and store4, and only the last one to three elements singly. "
        "A four is whole if i + 4 <= out.size."
    )
    for n in ragged(random, 1500, 2500), 4 * ragged(random, 150, 250) + 2, 512, 3:
        a, b = random.random((2, n), np.float32)
        requests = blocks_for(n // 4, WARP) + n % 4
        budgets = [
            Budget("requests", "global", "load", 2 * requests, advice),
            Budget("requests", "global", "store", requests, advice),
        ]
        arrays = a.copy(), b.copy(), blank(n)
        yield Case(f"{n} elements", blocks_for(n, 4 * _BLOCK), _BLOCK, arrays, a + b, budgets)


def _ring(random: np.random.Generator) -> Cases:
    advice = "Let the block copy each element of x once, and read it from shared memory."
    for k, n in (ragged(random, 200, 250), ragged(random, 70, 120)), (128, 64), (5, 3):
        x, b = random.random(k, np.float32), random.random((k, n), np.float32)
        blocks = blocks_for(n, _BLOCK)
        budgets = [Budget("elements", "global", "load", k * n + blocks * k, advice)]
        yield Case(f"K = {k}, N = {n}", blocks, _BLOCK, (x, b, blank(n)), x @ b, budgets)


def _overlap(run: Run) -> str | None:
    """A complaint unless the next piece of x travels during each multiply, one barrier apart."""
    x_name, b_name, _ = run.report.arrays
    length, columns = run.case.args[1].shape
    asked = 0
    barriers: dict[int, int] = {}  # how many come before each piece is used
    for touch in run.touches:
        if touch.block != (0, 0, 0) or touch.space != "global":
            continue
        if touch.array == x_name:
            asked += len(touch.elements)
        elif touch.array == b_name:
            piece = int(touch.elements[0]) // columns // _BLOCK
            barriers.setdefault(piece, touch.phase)
            start = (piece + 1) * _BLOCK
            end = min(start + _BLOCK, length)
            if asked < end or touch.in_flight < end - start:
                return (
                    f"the next piece of x is not on its way while line {touch.line} multiplies.\n"
                    "Wait for this piece first. Then start the next with copy_async, and do not "
                    "wait for it until the next phase."
                )
    if (most := max(np.diff(list(barriers.values())), default=0)) > 1:
        return (
            f"barriers a phase: {most}, with a budget of 1.\nOne barrier, between the wait and "
            "the next copy, shows that this stage has arrived and everyone has left the other."
        )
    return None


def _busiest(random: np.random.Generator) -> Questions:
    for slices, multiprocessors in (1, 132), (4, 132), (3, 40), (7, 84):
        tiles, k = ragged(random, 21, 300), 8 * slices * ragged(random, 5, 60)
        steps = blocks_for(tiles * slices, multiprocessors) * (k // slices)
        yield (tiles, k, slices, multiprocessors), steps


EXERCISES = {
    "08_wide": KernelExercise(_wide, full_size=FullSize.vectors(3, _BLOCK, each=4)),
    "08_ring": KernelExercise(
        _ring,
        rule=_overlap,
        full_size=FullSize("K = 1024, N = 65,536", 1024, _BLOCK, [1024, (1024, 65536), 65536]),
    ),
    "08_busiest": FormulaExercise(_busiest, "An SM runs whole blocks, so the busiest rounds up."),
}
