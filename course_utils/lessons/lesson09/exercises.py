"""Lesson 09's exercises."""

from collections.abc import Iterator

import numpy as np

from course_utils.exercises import Budget, Case, Cases, KernelExercise, blank, ragged
from course_utils.exercises import LONG, FullSize
from course_utils.launch import WARP, blocks_for

_PATCH, _PATCH_BLOCK = 32, (32, 8)
_SUM_BLOCK = 256
_REACH = 2  # of the blur, on each side
_IMAGE = FullSize("an 8000 × 8000 array", (250, 250), _PATCH_BLOCK, [(8000, 8000)] * 2)


def _images(random: np.random.Generator) -> Iterator[tuple[np.ndarray, tuple[int, int], str]]:
    """Tall, wide and smaller than a patch; each with its grid and its description."""
    few, more = (41, 63), (73, 95)
    for sides in (more, few), (few, more), ((3, 15), (17, 31)):
        rows, columns = (ragged(random, *side) for side in sides)
        grid = blocks_for(columns, _PATCH), blocks_for(rows, _PATCH)
        yield random.random((rows, columns), np.float32), grid, f"a {rows} × {columns} array"


def _transpose(random: np.random.Generator) -> Cases:
    loads = "The lanes of a warp should read along a row of a."
    stores = "The lanes of a warp should write along a row of out."
    banks = "Which banks does one column of the tile lie in?"
    for a, grid, description in _images(random):
        rows, columns = a.shape  # 32 floats that start anywhere lie in at most 5 sectors
        budgets = [
            Budget("sectors", "global", "load", 5 * rows * grid[0], loads),
            Budget("sectors", "global", "store", 5 * columns * grid[1], stores),
            Budget("conflicts", "shared", None, 0, banks),
        ]
        yield Case(description, grid, _PATCH_BLOCK, (a, blank(*a.T.shape)), a.T, budgets)


def _sum(random: np.random.Generator) -> Cases:
    atomics = "Add up within each thread, then within each warp, before touching out."
    shared = "Keep each thread's running total in a plain variable."
    coalesce = "Load each element once, with neighbouring lanes on neighbouring elements."
    for blocks, low, high in (3, 2000, 2600), (2, 600, 1000), (2, 3, 200):
        n, threads = ragged(random, low, high), blocks * _SUM_BLOCK
        a = 1 + random.random(n, np.float32)  # so that no element is too small to be missed
        budgets = [
            Budget("elements", "global", "atomic", threads // WARP, atomics),
            Budget("elements", "shared", "atomic", threads, shared),
            Budget("sectors", "global", "load", blocks_for(n, 8), coalesce),
        ]
        args = a, np.zeros(1, np.float32)
        total = a.sum(keepdims=True)
        yield Case(f"{n:,} elements", blocks, _SUM_BLOCK, args, total, budgets, workers=threads)


def _sum_lead(case: Case, result: np.ndarray) -> str:
    if result[0] > case.expected[0]:
        return (
            "Some elements are counted more than once. After the shuffles, lane 0 holds its warp's "
            "total, and only it should add to out: `if cuda.laneid == 0:`."
        )
    return (
        "Some elements are left out. Does the loop reach them all, and does every warp's total "
        "reach out? Shuffles add within a warp, so `cuda.threadIdx.x == 0` picks only the first "
        "warp of a block. `cuda.laneid == 0` picks a lane of each."
    )


def _blur(random: np.random.Generator) -> Cases:
    share = "Load the patch and its halo into shared memory once, and blur from there."
    coalesce = "Let threadIdx.x run along a row of a as you load it."
    side, window = _PATCH + 2 * _REACH, (2 * _REACH + 1,) * 2
    for a, grid, description in _images(random):
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(a, _REACH, "edge"), window)
        rows = side * grid[0] * grid[1]
        budgets = [
            Budget("elements", "global", "load", side * rows, share),
            Budget("sectors", "global", "load", 10 * rows, coalesce),
        ]
        blurred = windows.mean(axis=(2, 3))
        yield Case(description, grid, _PATCH_BLOCK, (a, blank(*a.shape)), blurred, budgets)


EXERCISES = {
    "09_transpose": KernelExercise(_transpose, full_size=_IMAGE),
    "09_sum": KernelExercise(
        _sum, lead=_sum_lead, full_size=FullSize(f"{LONG:,} elements", 1024, _SUM_BLOCK, [LONG, 1])
    ),
    "09_blur": KernelExercise(_blur, full_size=_IMAGE),
}
