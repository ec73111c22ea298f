"""The time model's predictions beside the stored times of a set of launches.

Usage: python -m tools.accuracy [SET ...]. A set is in tests/predict/launches, or is `lessons`.
"""

from __future__ import annotations

import io
import json
import linecache
import math
import os
import runpy
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import redirect_stdout
from itertools import permutations, product
from typing import Any, NamedTuple
from unittest.mock import patch

import nbformat

from course_utils import KernelError, results, settings
from course_utils.launch import Launch, Launcher
from course_utils.measure import recordings
from course_utils.measure.keys import key
from course_utils.measure.timing import Timing, time_launch
from course_utils.predictor.prediction import predict_workload
from course_utils.predictor.targets import target
from course_utils.predictor.workload import survey
from tools.runner import recorded_mode

SETS, GPUS = (
    ("reference", "lessons", "tuning", "tuning_2", "tuning_3", "tuning_4", "unseen"),
    ("H100", "H200"),
)
LAUNCHES = settings.NOTEBOOKS.parent / "tests" / "predict" / "launches"


class Trial(NamedTuple):
    real: float
    predicted: float  # NaN if the model refused, which counts as a miss
    limit: str = ""
    seconds: float = 0  # that the prediction took, compiling included

    @property
    def error(self) -> float:
        ratio = self.predicted / self.real
        return max(ratio, 1 / ratio) if ratio > 0 else math.inf


class Score(NamedTuple):
    """Shares. A pair is two variants of a job whose real times differ by over 1.3 times."""

    close: float  # within 1.25 times
    near: float  # within 2 times
    ranked: float  # pairs whose slower is predicted over 1.05 times slower
    pairs: int

    @classmethod
    def of(cls, trials: Mapping[str, Trial]) -> Score:
        pairs = [
            slow.predicted > 1.05 * fast.predicted
            for (one, slow), (other, fast) in permutations(trials.items(), 2)
            if one.split("/")[0] == other.split("/")[0] and slow.real > 1.3 * fast.real
        ]
        close, near = (sum(x.error <= most for x in trials.values()) for most in (1.25, 2))
        ranked = sum(pairs) / len(pairs) if pairs else 1
        return cls(close / len(trials), near / len(trials), ranked, len(pairs))


def launches(name: str) -> Iterator[tuple[str, Launch]]:
    for case, build in runpy.run_path(str(LAUNCHES / f"{name}.py"))["CASES"].items():
        kernel, grid, block, args = build()
        yield case, Launcher(kernel, lambda launch: launch)[grid, block](*args)


def stored(name: str, gpu: str) -> dict[str, dict[str, float]]:
    return json.loads((settings.DATA / "timed" / name / f"{gpu.lower()}.json").read_bytes())


def lesson_launches() -> Iterator[tuple[str, Launch, dict[str, float]]]:
    """Every launch that the lessons time, once, with its recorded time on each GPU."""
    found: dict[str, tuple[str, Launch]] = {}
    recorded = {gpu: recordings.chosen(wanted=gpu) for gpu in GPUS}
    seen: set[str] = set()

    def noting(launch: Launch, *rest: Any) -> Timing:
        timing = time_launch(launch, *rest)
        found.setdefault(key("kernel", launch), (timing.name, launch))
        return timing

    for path in settings.lessons():
        names = {"__name__": "__main__", "display": repr}
        with patch.object(results, "time_launch", noting), patch.dict(os.environ, recorded_mode()):
            for number, cell in enumerate(nbformat.read(path, 4).cells):
                if cell.cell_type == "code":
                    file = f"<{path.stem} {number}>"
                    linecache.cache[file] = 0, None, f"{cell.source}\n".splitlines(True), file
                    with redirect_stdout(io.StringIO()):
                        exec(compile(cell.source, file, "exec"), names)
        for at in [at for at in found if at not in seen]:
            seen.add(at)
            times = {gpu: each.values[at]["ms"] for gpu, each in recorded.items() if each}
            yield f"{path.name[:2]}, {len(seen)}: {found[at][0]}", found[at][1], times
        found.clear()


def timed_launches(name: str) -> Iterator[tuple[str, Launch, dict[str, float]]]:
    if name == "lessons":
        return lesson_launches()
    real = {gpu: stored(name, gpu) for gpu in GPUS}
    return ((case, x, {gpu: real[gpu][case]["ms"] for gpu in GPUS}) for case, x in launches(name))


def trials(name: str) -> dict[tuple[str, bool], dict[str, Trial]]:
    """For each GPU, with the compiler and without."""
    found: dict[tuple[str, bool], dict[str, Trial]] = defaultdict(dict)
    for case, launch, real in timed_launches(name):
        start = time.perf_counter()
        try:
            work = survey(launch)
        except KernelError:
            work = None
        for compiling, gpu in product((True, False), GPUS):
            guess = work and predict_workload(work, target(gpu), compiling=compiling)
            ms, limit = (float(guess.ms), guess.limit) if guess else (math.nan, "refused")
            seconds = time.perf_counter() - start
            found[gpu, compiling][case] = Trial(real[gpu], ms, limit, seconds)
    return found


if __name__ == "__main__":
    for name in sys.argv[1:] or SETS:
        for (gpu, compiling), each in trials(name).items():
            close, near, ranked, pairs = Score.of(each)
            seconds = sorted(trial.seconds for trial in each.values())
            print(
                f"{name}, {gpu}, {'compiled' if compiling else 'guessed'}: {len(each)} launches, "
                f"{close:.0%} within 1.25×, {near:.0%} within 2×, {ranked:.0%} of {pairs} pairs; "
                f"median {seconds[len(seconds) // 2]:.1f} s, longest {seconds[-1]:.1f} s"
            )
            for case, trial in sorted(each.items(), key=lambda item: -item[1].error):
                if trial.error > (1.25 if compiling else 2):
                    print(f"    {case}: {trial.predicted / trial.real:.2f} ({trial.limit})")
