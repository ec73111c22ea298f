"""Lesson 01's exercises."""

from itertools import count

import numpy as np

from course_utils.exercises import Budget, Case, Cases, FormulaExercise, KernelExercise, Questions
from course_utils.exercises import FullSize, blank, ragged
from course_utils.launch import SECTOR_BYTES, blocks_for

_BLOCK, _FEW_BLOCKS = 64, 4


def _break_even(random: np.random.Generator) -> Questions:
    for spare in ragged(random, 3, 19), 0, ragged(random, 3, 19):  # 0 makes a tie on the way
        gpu, saving = ragged(random, 30, 90), ragged(random, 21, 80)
        trip, cpu = saving * ragged(random, 7, 40) + spare, gpu + saving
        yield (trip, gpu, cpu), next(k for k in count(1) if trip + k * gpu < k * cpu)


def _fuse(random: np.random.Generator) -> Cases:
    advice = "Load each input once, keep what lies between in variables, and store once."
    for n in ragged(random, 130, 400), ragged(random, 5, 60), 128:
        a, b = random.random((2, n), np.float32)
        budgets = [
            Budget("elements", "global", "load", 2 * n, advice),
            Budget("elements", "global", "store", n, advice),
        ]
        args = a.copy(), b.copy(), blank(n)
        expected = (a * a + b * b) * 0.3
        yield Case(f"{n} elements", blocks_for(n, _BLOCK), _BLOCK, args, expected, budgets)


def _any_size(random: np.random.Generator) -> Cases:
    advice = "On each turn of the loop, neighbouring threads should take neighbouring elements."
    for n in ragged(random, 1100, 3000), ragged(random, 5, 200), 512:
        a, b = random.random(n, np.float32), random.random(n, np.float32)
        sectors = blocks_for(a.nbytes, SECTOR_BYTES)
        budgets = [
            Budget("sectors", "global", "load", 2 * sectors, advice),
            Budget("sectors", "global", "store", sectors, advice),
        ]
        yield Case(f"{n} elements", _FEW_BLOCKS, _BLOCK, (a, b, blank(n)), a + b, budgets)


EXERCISES = {
    "01_break_even": FormulaExercise(
        _break_even, "Each operation saves only the difference, and a tie is not a win."
    ),
    "01_fuse": KernelExercise(_fuse, full_size=FullSize.vectors(3, _BLOCK)),
    "01_any_size": KernelExercise(_any_size, full_size=FullSize.vectors(3, 256, each=128)),
}
