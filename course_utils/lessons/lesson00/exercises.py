"""Lesson 00's exercises."""

from typing import Any

import numpy as np
from numba import cuda

from course_utils.exercises import Budget, Case, Cases, FormulaExercise, KernelExercise, Questions
from course_utils.exercises import FullSize, blank, ragged
from course_utils.launch import blocks_for
from course_utils.tracer import trace


def _reverse(random: np.random.Generator) -> Cases:
    advice = "Each thread should move one element, with no loop."
    for n in ragged(random, 130, 400), ragged(random, 5, 60), 128:
        a = random.random(n, np.float32)
        budgets = [Budget("elements", "global", action, n, advice) for action in ("load", "store")]
        yield Case(f"{n} elements", blocks_for(n, 64), 64, (a, blank(n)), a[::-1], budgets)


@cuda.jit
def _every_thread_stores(out: Any) -> None:
    out[cuda.grid(1)] = 1


def _warps(random: np.random.Generator) -> Questions:
    for block in 64, 48, 20, ragged(random, 33, 300), 256:
        n = ragged(random, 600, 3000)
        blocks = blocks_for(n, block)
        report = trace(_every_thread_stores)[blocks, block](np.zeros(blocks * block, np.int32))
        yield (n, block), report.total("requests")


EXERCISES = {
    "00_reverse": KernelExercise(_reverse, full_size=FullSize.vectors(2, 64)),
    "00_warps": FormulaExercise(_warps, "Round up to whole blocks, and each block to whole warps."),
}
