"""Lesson 06's exercises."""

from collections import Counter, defaultdict
from functools import partial

import numpy as np

from course_utils.exercises import Budget, Case, Cases, FormulaExercise, KernelExercise, Questions
from course_utils.exercises import LONG, FullSize, Run, blank, ragged
from course_utils.launch import BANKS, WARP, blocks_for
from course_utils.tracer import Report

_ROWS = LONG // WARP
_FULL_SIZE = FullSize(f"{_ROWS:,} rows", _ROWS // WARP, WARP, [(_ROWS, WARP), _ROWS])


class _Room(Budget):
    """At most `limit` bytes of shared memory a block."""

    def spent(self, report: Report) -> int:
        return report.shared_bytes_per_block

    def statement(self, report: Report) -> str:
        return f"shared bytes a block: {self.spent(report):,}, with a budget of {self.limit:,}"

    def complaint(self, report: Report) -> str:
        return f"{self.statement(report)}.\n{self.advice}"


def _strides(random: np.random.Generator) -> Questions:
    odd = [ragged(random, 1, 15) for _ in range(7)]
    for stride in 1, 33, 36, *(n << power for power, n in enumerate(odd)), 0:
        words = {lane * stride for lane in range(WARP)}
        yield (stride,), max(Counter(word % BANKS for word in words).values())


def _row_sums(random: np.random.Generator, wide: bool) -> Cases:
    coalesce = "Let the warp copy one row at a time into a tile, with a lane for each column."
    spread = "Lanes that read down a column of the tile must land in different banks."
    merge = "Keep each group of four neighbours together and in order, so that their loads merge."
    queue = "Atomics on one word take turns. Let each lane sum a row in a variable."
    for n in ragged(random, 70, 200), 64, ragged(random, 3, 31):
        a, blocks = random.random((n, WARP), np.float32), blocks_for(n, WARP)
        budgets = [Budget("sectors", "global", "load", 4 * n, coalesce)]
        if wide:  # before the banks: which loads conflict depends on whether they merge
            budgets += [
                _Room("bytes", "shared", None, 4096, "There is no room for padding. Swizzle."),
                Budget("requests", "shared", "load", 8 * blocks, merge),
            ]
        budgets += [
            Budget("conflicts", "shared", None, 0, spread),
            Budget("elements", "shared", "atomic", 0, queue),
        ]
        yield Case(f"{n} rows", blocks, WARP, (a, blank(n)), a.sum(axis=1), budgets)


def _vector_loads(run: Run) -> str | None:
    """A complaint if there is no tile, or if lanes read whole fours and yet no loads merge."""
    loads = run.report.select("shared", "load")
    if not loads:
        return "nothing is loaded from shared memory.\nThis one is about vector loads from a tile."
    if any(load.width > 4 for load in loads):
        return None
    words = defaultdict(list)
    for touch in run.touches:
        if (touch.space, touch.action) == ("shared", "load"):
            for thread, address in zip(touch.threads, touch.addresses, strict=True):
                words[touch.block, thread].append(address // 4)
    fours = (read[i : i + 4] for read in words.values() for i in range(0, len(read), 4))
    if not all(len(set(four)) == 4 and min(four) // 4 == max(four) // 4 for four in fours):
        return None
    return (
        f"Line {loads[0].line} reads whole groups of four in {loads[0].text}, but a word at a "
        "time.\nLoads merge only in a loop of fixed length, with no `if` round each load. Write "
        "range(32): the compiler does not know a size such as a.shape[1]."
    )


EXERCISES = {
    "06_stride": FormulaExercise(_strides, "Count the different words in the busiest bank."),
    "06_row_sums": KernelExercise(partial(_row_sums, wide=False), full_size=_FULL_SIZE),
    "06_wide_sums": KernelExercise(
        partial(_row_sums, wide=True), rule=_vector_loads, full_size=_FULL_SIZE
    ),
}
