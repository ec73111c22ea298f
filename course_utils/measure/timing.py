"""The time of a kernel or a library call on the GPU: verified, then measured; or recorded."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

import numpy as np
from numba import cuda

from course_utils.launch import Launch, Launcher
from course_utils.measure import origin
from course_utils.measure.keys import key
from course_utils.measure.origin import Origin
from course_utils.measure.stopwatch import gpu_to_ourselves, quiet_launches, time_on_gpu
from course_utils.measure.toolchain import precompile
from course_utils.source import read
from course_utils.tracer import check_launch
from course_utils.units import UNKNOWN, duration

Reference = Callable[..., Any]
NEEDS_GPU = "timing needs a GPU, as this code and size are not in the recording"
TOLERANCE = 2e-4  # of the largest expected value


class WrongResultError(Exception):
    """A kernel's output differs from its reference, so its time would mean nothing."""


@dataclass(frozen=True)
class Timing:
    """Milliseconds: the median of `runs`, and their quartiles. NaN where there is no time.

    A predicted time has no runs, and its origin says that it is predicted.
    """

    name: str
    ms: float
    low: float
    high: float
    runs: int
    origin: Origin
    why_missing: str = ""
    # The same launch's predicted time, for a fair comparison with one that has no other.
    as_predicted: Callable[[], Timing] | None = field(default=None, compare=False)

    @classmethod
    def of(cls, name: str, found: Mapping[str, Any] | None, why: str = NEEDS_GPU) -> Timing:
        if found is None:
            return cls(name, math.nan, math.nan, math.nan, 0, origin.current(), why)
        return cls(name, found["ms"], found["low"], found["high"], found["runs"], origin.current())

    @property
    def known(self) -> bool:
        return not math.isnan(self.ms)

    @property
    def predicted(self) -> bool:
        return self.origin.label == "predicted"

    @property
    def spread(self) -> str:
        """The range that holds the middle half of the runs."""
        if not self.runs:
            return "predicted" if self.predicted else UNKNOWN
        return f"±{(self.high - self.low) / 2 / self.ms:.1%}"

    @property
    def brief(self) -> str:
        """The time and its source, or why there is none."""
        return f"{duration(self.ms)}, {self.origin}" if self.known else self.why_missing

    def __repr__(self) -> str:
        if not self.known:
            return f"{self.name}: {self.why_missing}"
        spread = f" (median of {self.runs}, {self.spread})" if self.runs else ""
        return f"{self.name}: {duration(self.ms)} {self.origin}{spread}"


def summarise(times: Sequence[float]) -> dict[str, Any]:
    low, ms, high = (float(f"{t:.6g}") for t in np.percentile(times, [25, 50, 75]))
    return {"ms": ms, "low": low, "high": high, "runs": len(times)}


def time_kernel(kernel: Any, reference: Reference, name: str | None = None) -> Launcher[Timing]:
    """Like `course_utils.time_kernel`, but a time that is not on record is never predicted."""
    return Launcher(kernel, lambda launch: time_launch(launch, reference, name))


def time_launch(launch: Launch, reference: Reference, name: str | None = None) -> Timing:
    name = name or read(launch.kernel).name
    check_launch(launch)

    def measure() -> dict[str, Any]:
        precompile(launch.kernel, launch.args)
        with quiet_launches():
            run = launch.kernel[launch.grid, launch.block, 0, launch.shared_bytes]
        return _verify_and_time(name, run, launch.args, reference)

    return Timing.of(name, origin.obtain("kernel", key("kernel", launch), name, measure))


def time_call(
    function: Callable[..., Any], reference: Reference, name: str, needs: str | None = None
) -> Callable[..., Timing]:
    """Like `time_kernel`, for a function that launches its own kernels on device arrays.

    `needs` names a package without which the function cannot run, such as "cupy".
    """

    def timed(*args: Any) -> Timing:
        if origin.live() and needs and not find_spec(needs):
            return Timing.of(
                name, None, f"{needs} is not installed; `count-the-loads doctor` says how to add it"
            )

        def measure() -> dict[str, Any]:
            with quiet_launches():  # let it compile and load libraries before it takes its turn
                function(*to_device(_on_host(args)))
            cuda.synchronize()
            return _verify_and_time(name, function, args, reference)

        return Timing.of(name, origin.obtain("kernel", key("call", function, args), name, measure))

    return timed


def to_device(args: Sequence[Any]) -> list[Any]:
    return [cuda.to_device(arg) if isinstance(arg, np.ndarray) else arg for arg in args]


def _on_host(args: Sequence[Any]) -> list[Any]:
    return [arg.copy_to_host() if hasattr(arg, "copy_to_host") else arg for arg in args]


def _verify_and_time(
    name: str, run: Callable[..., Any], args: Sequence[Any], reference: Reference
) -> dict[str, Any]:
    host = _on_host(args)
    *inputs, output = (i for i, arg in enumerate(host) if isinstance(arg, np.ndarray))
    expected = np.asarray(reference(*(host[i] for i in inputs)))
    if agrees(host[output], expected):  # left by an earlier run: it would hide a missing store
        host[output] = np.where(expected == 0, 1, 0).astype(host[output].dtype)
    with gpu_to_ourselves(), quiet_launches():
        on_gpu = to_device(host)
        run(*on_gpu)
        result = on_gpu[output].copy_to_host()
    if not agrees(result, expected):
        raise WrongResultError(
            f"{name} gives a wrong result, so it was not timed. Trace it on a small input."
        )
    with gpu_to_ourselves():
        return summarise(time_on_gpu(lambda: run(*on_gpu)))


def agrees(result: np.ndarray, expected: np.ndarray) -> bool:
    """Equal for integers; for floats, equal but for the order of rounding. NaN never agrees."""
    if result.shape != expected.shape or result.dtype.kind not in "fc" or not result.size:
        return np.array_equal(result, expected)
    return bool(np.abs(result - expected).max() <= TOLERANCE * np.abs(expected).max())
