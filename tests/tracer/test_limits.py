"""Endless loops, launches that are too large, interruptions, and how time and memory grow."""

import itertools
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import textbook
from numba import cuda
from textbook import noise, operands, square_blocks

from course_utils import KernelError, estimate, settings, trace
from course_utils.tracer.compiler import loops
from course_utils.tracer.driver import progress
from course_utils.tracer.runtime import budget


@cuda.jit
def walks_the_wrong_way(values):
    left = 10
    while left > 0:
        values[cuda.grid(1)] += left
        left += 1


@cuda.jit
def steps_by_nothing(values):
    at, step = cuda.grid(1), cuda.blockDim.y // 2
    while at < values.size:
        for k in range(4):
            values[at] = k
        at += step


@cuda.jit
def counts_for_ever(values):
    for k in range(1 << 60):
        values[cuda.grid(1)] = k


@pytest.mark.parametrize(
    ("kernel", "loop"),
    [(walks_the_wrong_way, "while left"), (steps_by_nothing, "while at"), (counts_for_ever, "for")],
)
def test_an_endless_loop_is_named_within_ten_seconds(kernel, loop):
    values, started = noise(128), time.monotonic()
    with pytest.raises(KernelError, match=f":  {loop} ") as caught:
        trace(kernel)[2, 64](values)
    assert caught.value.kind == "limit" and time.monotonic() - started < 10
    np.testing.assert_array_equal(values, noise(128))


@pytest.mark.parametrize(
    ("kernel", "side"),
    [
        (textbook.sum_of_matrices, 8000),
        (textbook.plain_product(), 4096),
        (textbook.staged_product(16), 4096),
    ],
)
def test_a_launch_too_large_is_refused_at_once(kernel, side):
    args, started = [np.zeros((side, side), np.float32) for _ in range(3)], time.process_time()
    with pytest.raises(KernelError, match=r"estimate\(kernel\)") as caught:
        trace(kernel)[square_blocks(16, side, side)](*args)
    assert caught.value.kind == "limit" and time.process_time() - started < 1


def test_a_mistake_in_a_late_block_leaves_the_arrays_alone():
    total = np.zeros(100_000, np.float32)
    with pytest.raises(KernelError, match="y.99999."):
        trace(textbook.sum_of_vectors)[391, 256](noise(100_000), noise(99_999), total)
    assert not total.any()


def test_an_interruption_leaves_the_arrays_alone(monkeypatch):
    def interrupt(self, fraction):
        if fraction > 0.5:
            raise KeyboardInterrupt

    args = noise(200_000), noise(200_000), np.zeros(200_000, np.float32)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(progress.Progress, "show", interrupt)
        trace(textbook.sum_of_vectors)[782, 256](*args)
    assert not args[2].any()
    trace(textbook.sum_of_vectors)[782, 256](*args)
    assert args[2].all()


@pytest.mark.parametrize(("quiet_seconds", "shown"), [(0, True), (60, False)])
def test_only_a_long_trace_shows_progress(monkeypatch, capsys, quiet_seconds, shown):
    monkeypatch.delenv(settings.PROGRESS, raising=False)
    monkeypatch.setattr(progress, "QUIET_SECONDS", quiet_seconds)
    trace(textbook.sum_of_vectors)[512, 256](noise(9), noise(9), noise(9))
    assert ("Tracing sum_of_vectors: 25%" in capsys.readouterr().err) == shown


def seconds(m, k, n):
    launch, args = trace(textbook.staged_product(16))[square_blocks(16, n, m)], operands(m, k, n)
    times = []
    for _ in range(2):
        started = time.process_time()
        launch(*args)
        times.append(time.process_time() - started)
    return min(times)


@pytest.mark.parametrize("larger", [(2560, 128, 256), (256, 1280, 256)], ids=["blocks", "turns"])
def test_ten_times_the_work_takes_about_ten_times_as_long(larger):
    assert seconds(*larger) < 16 * seconds(256, 128, 256)


LARGE_LAUNCHES = """
import resource, sys
import numpy as np, textbook
from course_utils import KernelError, estimate, trace

def arrays(*shape):
    return [np.zeros(shape, np.float32) for _ in range(3)]

trace(textbook.sum_of_matrices)[(250, 250), (16, 16)](*arrays(4000, 4000))
trace(textbook.sum_of_vectors)[1_000_000, 1](*arrays(1_000_000))
estimate(textbook.sum_of_vectors)[2**31 - 1, 1024](*arrays(1000))
for side in 8, 16, 32:
    launch = textbook.square_blocks(side, 4096, 4096)
    estimate(textbook.staged_product(side))[launch](*arrays(4096, 4096))
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << (0 if sys.platform == "darwin" else 10))
"""


def test_memory_stays_under_a_gigabyte():
    code = f"import sys; sys.path.append({str(Path(__file__).parent)!r})\n{LARGE_LAUNCHES}"
    assert int(subprocess.check_output([sys.executable, "-c", code], text=True)) < 1e9


@cuda.jit
def strides_to_the_end(values):
    at = cuda.grid(1)
    while at < values.size and values[at] >= 0:
        values[at] = 1
        at += cuda.gridsize(1)


@cuda.jit
def fills_from_both_ends(values):
    low, high, middle = 0, values.size, values.size // 2
    while low < middle and high > middle - 1:
        if (low + high) % 2:
            low = low + 1
        else:
            high -= 1
    values[:] = 1


@cuda.jit
def searches_in_vain(values):
    for at in range(values.size):
        if values[at] < 0:
            break
        values[at] = 1


@cuda.jit
def starts_over(values):
    at = 0
    while at < values.size:
        at += 1
        if at == values.size:
            at = 0


@pytest.mark.parametrize("kernel", [strides_to_the_end, fills_from_both_ends, searches_in_vain])
def test_a_loop_whose_end_is_in_sight_may_take_long(kernel, monkeypatch):
    monkeypatch.setattr(budget, "ALLOWANCE", 0)
    values = np.zeros(100)
    trace(kernel)[1, 1](values)
    assert values.all()


@pytest.mark.parametrize("kernel", [starts_over, walks_the_wrong_way, steps_by_nothing])
def test_a_loop_with_no_end_in_sight_may_not(kernel, monkeypatch):
    monkeypatch.setattr(budget, "ALLOWANCE", 0)
    with pytest.raises(KernelError, match="(?s):  while .*may never end"):
        trace(kernel)[1, 1](np.zeros(100))


def test_a_slow_turn_that_would_end_too_late_is_not_begun():
    meter = budget.Meter(spending := budget.WorkBudget(threads=1))
    spending.work += 0.9 * budget.ALLOWANCE
    assert meter.expired(turns=1) and not meter.expired(turns=100)


@pytest.mark.parametrize("pace", [0, 1000], ids=["stopped clock", "racing clock"])
def test_an_endless_loop_is_stopped_at_the_same_turn_on_any_machine(pace, monkeypatch, capsys):
    @cuda.jit
    def prints_for_ever(values):
        left = 1
        while left > 0:
            left += 1
            print(left)

    def turns():
        with pytest.raises(KernelError, match="may never end"):
            trace(prints_for_ever)[1, 1](np.zeros(1))
        return len(capsys.readouterr().out.splitlines())

    monkeypatch.setattr(budget, "ALLOWANCE", 1e6)
    usual, ticks = turns(), itertools.count()
    for clock in "monotonic", "process_time", "perf_counter":
        monkeypatch.setattr(time, clock, lambda: pace * next(ticks))
    assert turns() == usual > 10


@cuda.jit
def doubles_nothing(values):
    size = 0
    while size < 8:
        for k in range(1000):
            values[k] = 1
        size *= 2


def test_an_endless_loop_is_stopped_in_the_middle_of_a_turn(monkeypatch):
    monkeypatch.setattr(budget, "ALLOWANCE", 0)
    with pytest.raises(KernelError, match=":  while size"):
        trace(doubles_nothing)[1, 1](np.zeros(100))  # a whole turn would go out of bounds


def test_the_attempts_of_an_estimate_share_one_allowance(monkeypatch):
    timers = []
    monkeypatch.setattr(
        loops, "Meter", lambda of, spent: timers.append(spent) or budget.Meter(of, spent)
    )
    monkeypatch.setattr(budget, "ALLOWANCE", budget.ALLOWANCE * 0.6)
    with pytest.raises(KernelError, match=":  while left"):
        estimate(walks_the_wrong_way)[128, 256](np.zeros(128 * 256))
    assert 0 == timers[0] < timers[1] and timers == sorted(timers)


@cuda.jit
def halves_past_zero(values):
    size = 8
    while size:
        step = size
        while step >= 0:
            step //= 2
        size //= 2


def test_of_two_loops_the_endless_one_is_named(monkeypatch):
    monkeypatch.setattr(budget, "ALLOWANCE", budget.ALLOWANCE / 16)
    with pytest.raises(KernelError, match=":  while step"):
        trace(halves_past_zero)[1, 1](np.zeros(1))
