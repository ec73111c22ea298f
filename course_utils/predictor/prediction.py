"""A launch's predicted time, with what limits it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from numba import cuda

from course_utils.display import Displayed
from course_utils.launch import Launch, Launcher
from course_utils.measure.origin import Origin
from course_utils.measure.timing import Timing
from course_utils.predictor import limits, targets
from course_utils.predictor.advice import Advice, advise
from course_utils.predictor.guess import from_source
from course_utils.predictor.instructions import from_sass
from course_utils.predictor.sass import listing_of
from course_utils.predictor.workload import Workload, survey
from course_utils.source import python_function
from course_utils.units import Predicted

GUESSED = "instructions guessed from the source"


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Displayed):
    """`bounds` holds the milliseconds that each limit needs. `ms` is at least the largest."""

    name: str
    ms: float
    bounds: Mapping[str, float]
    advice: Advice  # on the limit
    origin: Origin
    dram_bytes: float
    registers: int = 0  # a thread's, if the kernel was compiled
    parts: tuple[Prediction, ...] = ()  # of a sum

    @property
    def limit(self) -> str:
        return max(self.bounds, key=self.bounds.__getitem__)

    @property
    def gpu(self) -> str:
        return self.origin.gpu

    @property
    def timing(self) -> Timing:
        return Timing(self.name, self.ms, self.ms, self.ms, 0, self.origin)

    def __repr__(self) -> str:
        return f"{self.timing}. Its limit: {self.limit}.\n{self.advice}"

    def __add__(self, other: Prediction) -> Prediction:
        """Launches one after the other."""
        if not isinstance(other, Prediction):
            return NotImplemented
        if other.gpu != self.gpu:
            raise ValueError(
                f"These predictions are for different GPUs: {self.gpu} and {other.gpu}."
            )
        parts = (*(self.parts or [self]), *(other.parts or [other]))
        bounds = {name: ms + other.bounds[name] for name, ms in self.bounds.items()}
        limit = max(bounds, key=bounds.__getitem__)
        blamed = max(parts, key=lambda part: (part.limit == limit, part.ms))
        names = Counter(part.name for part in parts)
        name = " + ".join(f"{n} × {name}" if n > 1 else name for name, n in names.items())
        origin = self.origin if self.origin.rougher else other.origin
        moved = self.dram_bytes + other.dram_bytes
        advice = blamed.advice._replace(launch=blamed.name)
        return Prediction(name, self.ms + other.ms, bounds, advice, origin, moved, 0, parts)

    def __mul__(self, times: int) -> Prediction:
        """The launch, so many times over."""
        if not isinstance(times, Integral) or times < 1:
            raise ValueError(f"A launch can be repeated 1 or more whole times, not {times!r}.")
        if times == 1:
            return self
        return (self + self) * (times // 2) if times % 2 == 0 else self * (times - 1) + self

    __rmul__ = __mul__

    def __lt__(self, other: Prediction) -> bool:
        """For `min` and `sorted`."""
        return self.ms < other.ms

    def __radd__(self, other: int) -> Prediction:
        """For `sum`, which starts from 0."""
        return self if other == 0 else NotImplemented


def predict(kernel: Any, gpu: str | None = None, name: str | None = None) -> Launcher[Prediction]:
    """`predict(kernel)[grid, block](*args)`: how long a launch would take, and why, with no GPU.

    `gpu` is part of a recording's name, such as "H200". The arrays are left as they are, and the
    results are not checked. Add predictions up for several launches.
    """
    return Launcher(kernel, lambda launch: predict_launch(launch, gpu, name))


def predict_launch(launch: Launch, gpu: str | None = None, name: str | None = None) -> Prediction:
    target = targets.target(gpu)
    if python_function(launch.kernel) is launch.kernel:
        launch = replace(launch, kernel=cuda.jit(launch.kernel))
    return predict_workload(survey(launch), target, name)


def predict_workload(
    work: Workload, target: targets.Target, name: str | None = None, compiling: bool = True
) -> Prediction:
    listing = listing_of(work, target.gpu.compute_capability) if compiling else None
    code = from_sass(listing, work) if listing else from_source(work)
    found = limits.outcome(work, code, target.gpu, target.rates)
    bounds = {limit: Predicted(sum(ns.values()) / 1e6) for limit, ns in found.limits.items()}
    advice = advise(max(bounds, key=bounds.__getitem__), found, work, code, target)
    doubts = [GUESSED] * (not listing) + [targets.BORROWED] * target.borrowed
    origin = Origin("predicted", target.gpu.name, rougher="; ".join(doubts))
    registers = listing.registers if listing else 0
    ms, moved = Predicted(found.ns / 1e6), Predicted(found.dram_bytes)
    return Prediction(name or work.report.kernel, ms, bounds, advice, origin, moved, registers)
