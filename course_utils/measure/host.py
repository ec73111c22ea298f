"""Wall-clock times on the host: start-up, allocation, copies, launches and CPU loops."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from course_utils.measure import origin
from course_utils.measure.child import call_in_child
from course_utils.measure.keys import key
from course_utils.measure.stopwatch import gpu_to_ourselves, quiet_launches
from course_utils.measure.timing import NEEDS_GPU, Timing, summarise
from course_utils.source import read

FEWEST_RUNS, MOST_RUNS = 3, 25
ENOUGH_SECONDS = 0.1


class Clock:
    """`with clock("copy in"): ...` adds the block's wall-clock time to that step.

    It never waits for the GPU: call `cuda.synchronize()` inside the block to include a kernel.
    """

    def __init__(self) -> None:
        self.ms: dict[str, float] = {}

    @contextmanager
    def __call__(self, step: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.ms[step] = self.ms.get(step, 0) + (time.perf_counter() - start) * 1e3


@dataclass(frozen=True)
class Steps:
    """The timed steps of an experiment, in order. `steps["copy in"]` is a Timing."""

    name: str
    timings: Mapping[str, Timing]

    def __getitem__(self, step: str) -> Timing:
        return self.timings[step] if self.timings else Timing.of(step, None)

    def __iter__(self) -> Iterator[Timing]:
        return iter(self.timings.values())

    @property
    def ms(self) -> float:
        """The sum of the steps' medians."""
        return sum(timing.ms for timing in self) if self.timings else float("nan")

    def __repr__(self) -> str:
        return "\n".join(map(repr, self)) or f"{self.name}: {NEEDS_GPU}"


def time_steps(
    experiment: Callable[..., Any],
    *args: Any,
    name: str | None = None,
    runs: int | None = None,
    fresh_process: bool = False,
) -> Steps:
    """Run `experiment(clock, *args)` several times and give the time of each step that it clocks.

    Unless told how many `runs` to make, it makes more of a short experiment than of a long one.
    One unclocked run comes first, unless `fresh_process` gives every run a new Python process.
    With no GPU nothing runs: CPU steps too come from the recording, so that they are only ever
    compared with GPU times from the same machine.
    """
    name = name or read(experiment).name
    fewest, most = (runs, runs) if runs else (FEWEST_RUNS, MOST_RUNS)
    once = partial(call_in_child, _run) if fresh_process else _run

    def measure() -> dict[str, Any]:
        clocked: list[dict[str, float]] = []
        with gpu_to_ourselves():
            if not fresh_process:
                _run(experiment, args)
            enough = time.perf_counter() + ENOUGH_SECONDS
            while len(clocked) < (most if time.perf_counter() < enough else fewest):
                clocked.append(once(experiment, args))
        return {"steps": [[step, summarise([ms[step] for ms in clocked])] for step in clocked[0]]}

    found = origin.obtain("host", key("host", experiment, args, fresh_process), name, measure)
    host = replace(origin.current(), on_host=True)
    steps = found["steps"] if found else []
    return Steps(name, {step: replace(Timing.of(step, ms), origin=host) for step, ms in steps})


def _run(experiment: Callable[..., Any], args: tuple[Any, ...]) -> dict[str, float]:
    clock = Clock()
    with quiet_launches():
        experiment(clock, *args)
    return clock.ms
