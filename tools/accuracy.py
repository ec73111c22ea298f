"""The time model's predictions beside the stored times of a set of launches.

Usage: python -m tools.accuracy [SET ...]. The sets are in tests/predict/launches.
"""

from __future__ import annotations

import json
import math
import runpy
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import permutations, product
from typing import NamedTuple

from course_utils import KernelError, settings
from course_utils.launch import Launch, Launcher
from course_utils.predictor.prediction import predict_workload
from course_utils.predictor.targets import target
from course_utils.predictor.workload import survey

SETS, GPUS = ("reference", "tuning", "tuning_2", "tuning_3", "unseen"), ("H100", "H200")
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


def trials(name: str) -> dict[tuple[str, bool], dict[str, Trial]]:
    """For each GPU, with the compiler and without."""
    found: dict[tuple[str, bool], dict[str, Trial]] = defaultdict(dict)
    real = {gpu: stored(name, gpu) for gpu in GPUS}
    for case, launch in launches(name):
        start = time.perf_counter()
        try:
            work = survey(launch)
        except KernelError:
            work = None
        for compiling, gpu in product((True, False), GPUS):
            guess = work and predict_workload(work, target(gpu), compiling=compiling)
            ms, limit = (float(guess.ms), guess.limit) if guess else (math.nan, "refused")
            seconds = time.perf_counter() - start
            found[gpu, compiling][case] = Trial(real[gpu][case]["ms"], ms, limit, seconds)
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
