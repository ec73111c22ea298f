"""A launch counted and timed together: what the lessons' tables and plots compare."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

from course_utils.display import Displayed
from course_utils.errors import KernelError
from course_utils.launch import Launch, Launcher
from course_utils.measure import origin
from course_utils.measure.profiler import Profile, profile_launches
from course_utils.measure.recordings import RecordingError
from course_utils.measure.timing import Reference, Timing, time_launch
from course_utils.predictor import Prediction, predict_launch
from course_utils.tracer import Report, estimate_launch

P = ParamSpec("P")
T = TypeVar("T")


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

    @cached_property
    def prediction(self) -> Prediction:
        """What the time model says, whether or not there is a real time."""
        return _predict(self.launch, self.timing)

    @property
    def flop_rate(self) -> float:
        """FLOPs a second."""
        return self.report.flops / self.ms * 1e3

    @property
    def bandwidth(self) -> float:
        """Requested bytes a second."""
        return self.report.requested_bytes / self.ms * 1e3


Timed = Result | Timing | Prediction


def benchmark(kernel: Any, reference: Reference, name: str | None = None) -> Launcher[Result]:
    """`benchmark(kernel, np.matmul)[grid, block](a, b, c)`: count, verify and time a launch.

    The last array is the output. On a GPU it must equal `reference(*the other arrays)` before it
    is timed. With no GPU the time is recorded, or else predicted, and the output is not checked.
    The arrays passed in are left as they were.
    """

    def run(launch: Launch) -> Result:
        return Result(launch, estimate_launch(launch), _time(launch, reference, name))

    return Launcher(kernel, run)


def time_kernel(kernel: Any, reference: Reference, name: str | None = None) -> Launcher[Timing]:
    """Like `benchmark`, for the time alone."""
    return Launcher(kernel, lambda launch: _time(launch, reference, name))


def _time(launch: Launch, reference: Reference, name: str | None) -> Timing:
    timing = time_launch(launch, reference, name)

    @cache
    def as_predicted() -> Timing:
        try:
            return _predict(launch, timing).timing
        except (KernelError, RecordingError) as error:
            why = " ".join(str(error).split()).rstrip(".")
            return Timing.of(timing.name, None, f"no time can be predicted. {why}")

    return replace(timing, as_predicted=as_predicted) if timing.known else as_predicted()


def _predict(launch: Launch, like: Timing) -> Prediction:
    """For the GPU that a time is from, even if another recording has been chosen since."""
    ours = like.origin.gpu == origin.current().gpu
    return predict_launch(launch, None if ours else like.origin.gpu, like.name)


def takes_results(function: Callable[P, T]) -> Callable[P, T]:
    """For a function whose positional arguments need both counts and a time."""

    @wraps(function)
    def checked(*results: P.args, **options: P.kwargs) -> T:
        for result in results:
            if not hasattr(result, "report"):
                raise TypeError(
                    f"{function.__name__} needs counts and a time, and got a "
                    f"{type(result).__name__}. Pass it one or more of what "
                    "benchmark(kernel, reference)[grid, block](...) returns."
                )
        return function(*results, **options)

    return checked


def timing_of(timed: Timed) -> Timing:
    return timed if isinstance(timed, Timing) else timed.timing


def alike(*timed: Timed) -> list[Timing]:
    """Times that can be compared: if any is predicted, every kernel's is.

    Otherwise the model's error could pass for a gain. A library's call has only its real time.
    """
    times = [timing_of(each) for each in timed]
    if not any(time.predicted for time in times):
        return times
    return [time.as_predicted() if time.as_predicted else time for time in times]


def speed_up(before: Timed, after: Timed) -> float:
    """How many times as fast `after` is. If either is predicted, so are both."""
    slow, fast = alike(before, after)
    return slow.ms / fast.ms


@takes_results
def profile(*results: Result) -> list[Profile]:
    """Nsight Compute's counters for each result. One call for many is much faster than many."""
    return profile_launches([r.launch for r in results], [r.name for r in results])


def random_floats(*shape: int, seed: int = 0) -> np.ndarray:
    """A float32 array of values in [0, 1): the same ones every time."""
    return np.random.default_rng([seed, *shape]).random(shape, np.float32)


def matrices(m: int, k: int, n: int) -> Sequence[np.ndarray]:
    """Random A (m by k) and B (k by n), and a C (m by n) of zeros to take their product."""
    return random_floats(m, k), random_floats(k, n, seed=1), np.zeros((m, n), np.float32)
