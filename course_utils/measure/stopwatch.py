"""Times work on the GPU with CUDA events, keeping Python's launch cost outside."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numba import cuda, float32

from course_utils import settings
from course_utils.measure.toolchain import precompile

FEWEST_RUNS, MOST_RUNS = 5, 25
ENOUGH_MS = 100
LONGEST_SPIN = 1 << 24


@cuda.jit
def _spin(sink: Any, steps: int) -> None:
    x = sink[0]
    for _ in range(steps):
        x = x * x + float32(0.25)
    sink[0] = x


def time_on_gpu(enqueue: Callable[[], object]) -> list[float]:
    """Milliseconds of GPU time for several runs of what `enqueue` puts on the default stream.

    Each run waits in the queue behind a spinning kernel. The spin grows until it outlasts
    `enqueue`, so the GPU never idles between the two events while Python prepares a launch.
    """
    sink = cuda.to_device(np.zeros(1, np.float32))
    start, end = cuda.event(), cuda.event()
    steps = 1 << 17
    times: list[float] = []
    with quiet_launches():
        _spin[1, 1](sink, 1)
        enqueue()
        enqueue()
        cuda.synchronize()
        while len(times) < FEWEST_RUNS or (len(times) < MOST_RUNS and sum(times) < ENOUGH_MS):
            _spin[1, 1](sink, steps)
            start.record()
            enqueue()
            end.record()
            spin_ran_out = start.query()
            end.synchronize()
            if spin_ran_out and steps < LONGEST_SPIN:
                steps *= 2
            else:
                times.append(float(cuda.event_elapsed_time(start, end)))
    return times


@contextmanager
def quiet_launches() -> Iterator[None]:
    """Silence Numba's advice about small grids and host arrays: lessons use both on purpose."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*(under-utilization|Host array used)")
        yield


@contextmanager
def gpu_to_ourselves() -> Iterator[None]:
    """Take turns on the GPU with the other lessons of a recording that runs several at once."""
    if not (path := os.environ.get(settings.LOCK)):
        yield
        return
    precompile(_spin, (np.zeros(1, np.float32), 1))  # so that the others do not wait for that
    import fcntl  # not on Windows, where lessons are recorded one at a time

    with open(path, "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
