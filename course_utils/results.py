"""A launch counted and timed together: what the lessons' tables and plots compare."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from course_utils.display import Displayed
from course_utils.launch import Launch, Launcher
from course_utils.measure.profiler import Profile, profile_launches
from course_utils.measure.timing import Reference, Timing, time_launch
from course_utils.tracer import Report, estimate_launch


@dataclass(frozen=True, eq=False, repr=False)
class Result(Displayed):
    """A launch with its counts and its time."""

    launch: Launch
    report: Report  # estimated from sampled blocks if the launch is large
    timing: Timing

    @property
    def name(self) -> str:
        return self.timing.name

    @property
    def ms(self) -> float:
        return self.timing.ms

    @property
    def flop_rate(self) -> float:
        """FLOPs a second."""
        return self.report.flops / self.ms * 1e3

    @property
    def bandwidth(self) -> float:
        """Requested bytes a second."""
        return self.report.requested_bytes / self.ms * 1e3


def benchmark(kernel: Any, reference: Reference, name: str | None = None) -> Launcher[Result]:
    """`benchmark(kernel, np.matmul)[grid, block](a, b, c)`: count, verify and time a launch.

    The last array is the output. On a GPU it must equal `reference(*the other arrays)` before it
    is timed. The arrays passed in are left as they were.
    """

    def run(launch: Launch) -> Result:
        return Result(launch, estimate_launch(launch), time_launch(launch, reference, name))

    return Launcher(kernel, run)


def profile(*results: Result) -> list[Profile]:
    """Nsight Compute's counters for each result. One call for many is much faster than many."""
    return profile_launches([r.launch for r in results], [r.name for r in results])


def random_floats(*shape: int, seed: int = 0) -> np.ndarray:
    """A float32 array of values in [0, 1): the same ones every time."""
    return np.random.default_rng([seed, *shape]).random(shape, np.float32)


def matrices(m: int, k: int, n: int) -> Sequence[np.ndarray]:
    """Random A (m by k) and B (k by n), and a C (m by n) of zeros to take their product."""
    return random_floats(m, k), random_floats(k, n, seed=1), np.zeros((m, n), np.float32)
