"""`predict` as a learner uses it: its answers, its refusals and its GPUs."""

import gzip
import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from numba import cuda, float32

from course_utils import KernelError, estimate, predict, random_floats
from course_utils.launch import Launch
from course_utils.measure import recordings
from course_utils.measure.recordings import RecordingError
from course_utils.predictor import sass
from course_utils.predictor.workload import survey
from tools.runner import ROOT

N = 1 << 24
RELEASED = json.loads(gzip.decompress((ROOT / "tests/release/recording.json.gz").read_bytes()))


def zeros(*shape):
    return np.zeros(shape, np.float32)


@cuda.jit
def double(a, out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = a[i] + a[i]


def doubling(**options):
    return predict(double, **options)[N // 256, 256](zeros(N), zeros(N))


def test_a_prediction_has_a_time_a_limit_and_every_bound():
    guess = doubling()
    assert guess.limit == max(guess.bounds, key=guess.bounds.get) and len(guess.bounds) == 14
    assert guess.bounds[guess.limit] <= guess.ms <= sum(guess.bounds.values())
    assert guess.dram_bytes == pytest.approx(8 * N, rel=0.01)
    assert "predicted for NVIDIA H100" in repr(guess) and "(lesson 0" in repr(guess)
    shown = guess._repr_mimebundle_()
    assert "image/png" in shown and "out[i] = a[i] + a[i]" in shown["text/plain"]


def test_the_arrays_are_left_alone():
    @cuda.jit
    def count_up(a):
        if a[cuda.grid(1)] < 1:
            a[cuda.grid(1)] += 1

    a = random_floats(1024)
    predict(count_up)[4, 256](a)
    np.testing.assert_array_equal(a, random_floats(1024))


def test_a_gpu_is_picked_by_part_of_its_name():
    h100, h200 = doubling(), doubling(gpu="h200")
    assert "H200" in h200.gpu and h200.bounds["DRAM"] < 0.8 * h100.bounds["DRAM"]
    with pytest.raises(ValueError, match="different GPUs"):
        h100 + h200


@pytest.mark.parametrize("gpu", ["A100", "", 200])
def test_an_unknown_gpu_is_refused_with_an_example(gpu):
    with pytest.raises(RecordingError, match="(?i)h200"):
        doubling(gpu=gpu)


def test_launches_add_up():
    one = doubling()
    three = sum([one] * 3)
    assert three.ms == pytest.approx(3 * one.ms) and three.name == "3 × double"
    assert three.bounds["launch"] == pytest.approx(3 * one.bounds["launch"])


def test_a_kernels_name_does_not_matter():
    @cuda.jit
    def matmul(a, out):
        i = cuda.grid(1)
        if i < out.size:
            out[i] = a[i] + a[i]

    assert predict(matmul)[N // 256, 256](zeros(N), zeros(N)).ms == doubling().ms


def test_with_no_compiler_it_guesses_and_says_so(monkeypatch):
    monkeypatch.setattr(sass, "compiler_available", lambda: False)
    assert "rougher: instructions guessed from the source" in repr(doubling())


def test_a_released_recording_of_a_known_gpu_uses_the_shipped_rates():
    usual = doubling()
    recordings.save_lessons(Path("recordings"), RELEASED["gpu"], RELEASED["lessons"])
    assert doubling().ms == usual.ms and doubling().origin == usual.origin


def test_a_released_recording_of_another_gpu_borrows_rates_and_says_so():
    usual, lessons = doubling(), json.loads(json.dumps(RELEASED["lessons"]))
    for lesson in lessons.values():
        if "ceilings" in lesson["entries"]:
            lesson["entries"]["ceilings"]["value"]["bandwidth"] /= 10
    recordings.save_lessons(Path("recordings"), "Slow GPU", lessons)
    guess = doubling()
    assert "for Slow GPU (rougher" in repr(guess) and "no microbenchmarks" in repr(guess)
    assert guess.bounds["DRAM"] == pytest.approx(10 * usual.bounds["DRAM"], rel=0.05)


def test_a_recording_with_nothing_to_go_on_says_what_to_run():
    recordings.save_lessons(Path("recordings"), "Bare GPU", {"00": {"entries": {}}})
    with pytest.raises(RecordingError, match="count-the-loads record"):
        doubling()


@pytest.mark.parametrize("change", [{"cycle_ns": 0}, {"cycle_ns": "quick"}, {"warp_factor": 9}])
def test_damaged_rates_name_their_file(change):
    rates = dict(recordings.chosen().rates)
    rates["value"] = rates["value"] | change
    recordings.save_lessons(Path("recordings"), "My GPU", {}, rates)
    with pytest.raises(RecordingError, match="my-gpu.json"):
        doubling()


@cuda.jit
def strides(a, out):
    i, total = cuda.grid(1), float32(0)
    while i < a.size:
        total += a[i]
        i += cuda.gridsize(1)
    out[cuda.grid(1)] = total


@cuda.jit
def triangle(a, out):
    at = 0
    for _ in range(8 * cuda.grid(1)):
        out[cuda.grid(1)] += a[at]
        at += 3


@cuda.jit
def toggles(a, out):
    tile, stage = cuda.shared.array((2, 64), float32), 0
    for start in range(0, a.size, 64):
        tile[stage, cuda.threadIdx.x] = a[start + cuda.threadIdx.x]
        stage = 1 - stage
    out[cuda.grid(1)] = tile[0, cuda.threadIdx.x]


@cuda.jit
def squares(a, out):
    d = 1
    while d * d < a.size:
        out[cuda.grid(1)] += a[d]
        d += 1


@pytest.mark.parametrize("kernel", [strides, triangle, toggles, squares])
def test_skipping_turns_keeps_the_counts(kernel):
    args = zeros(1 << 18), zeros(128)
    thinned = survey(Launch(kernel, (2, 1, 1), (64, 1, 1), 0, args)).report
    assert thinned.counters == pytest.approx(estimate(kernel)[2, 64](*args).counters, rel=0.06)


def test_a_mistake_late_in_a_long_loop_is_named():
    with pytest.raises(KernelError, match="a.at.") as caught:
        predict(triangle)[2, 64](zeros(3000), zeros(128))
    assert caught.value.kind == "out-of-bounds"


@pytest.mark.compiler
def test_what_numba_would_refuse_gets_no_time():
    @cuda.jit
    def unbound(a):
        a[0] = a.itemsize.bit_length()

    with pytest.raises(KernelError, match="Numba cannot compile"):
        sass.compile_listing(unbound, (zeros(1),), (9, 0))


def test_an_endless_loop_is_refused_within_ten_seconds():
    @cuda.jit
    def waits(a):
        while a[0] >= 0:
            a[1] += 1

    started = time.process_time()
    with pytest.raises(KernelError, match="while a") as caught:
        predict(waits)[4, 64](zeros(2))
    assert caught.value.kind == "limit" and time.process_time() - started < 10


HUGE = """
import resource, sys, time, numpy as np
from numba import cuda
from course_utils import predict
from course_utils.lessons.lesson08 import earlier

@cuda.jit
def serial(a, b, c):
    for i in range(c.shape[0]):
        for j in range(c.shape[1]):
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]

arrays, longest = [np.zeros((16384, 16384), np.float32) for _ in range(3)], 0
for kernel, launch in (serial, (1, 1)), (earlier.make_tiled(32), ((512, 512), (32, 32))):
    start = time.process_time()
    predict(kernel)[launch](*arrays)
    longest = max(longest, time.process_time() - start)
print(longest, resource.getrusage(0).ru_maxrss << (0 if sys.platform == "darwin" else 10))
"""


def test_a_huge_launch_takes_under_ten_seconds_and_a_gigabyte():
    seconds, memory = subprocess.check_output([sys.executable, "-c", HUGE], text=True).split()
    assert float(seconds) < 10 and int(memory) < 1e9
