"""Predictions where a time is missing: always marked, and compared only with their like."""

import re

import numpy as np
import pytest
from numba import cuda

from course_utils import benchmark, check, matrices, speed_up, time_call, time_kernel, units
from course_utils.lessons.lesson07.figures import thread_tile_explorer
from course_utils.lessons.lesson08 import earlier
from course_utils.lessons.lesson08.figures import ladder_plot
from course_utils.lessons.lesson09.figures import floor_plot
from course_utils.views import compare, line_plot, roofline, table, time_plot
from course_utils.views.costs import occupancy_of


@cuda.jit
def add(a, b, c):  # as in lesson 00
    i = cuda.grid(1)
    if i < c.size:
        c[i] = a[i] + b[i]


@cuda.jit
def add_backwards(a, b, c):
    i = cuda.grid(1)
    if i < c.size:
        c[i] = b[i] + a[i]


def as_in_lesson_00(kernel, tool=benchmark):
    return tool(kernel, np.add)[2**17, 256](*(np.zeros(2**25, np.float32) for _ in range(3)))


def naive(side, name="naive"):
    a, b, c = matrices(side, side, side)
    return benchmark(earlier.naive, np.matmul, name)[earlier.one_thread_each(c, 32)](a, b, c)


def test_an_edit_that_changes_nothing_is_no_gain():
    recorded, edited = as_in_lesson_00(add), as_in_lesson_00(add_backwards)
    assert edited.ms != recorded.ms and speed_up(recorded, edited) == pytest.approx(1)
    text = repr(compare(recorded, edited))
    assert "≈1.00×" in text and "recorded on" in text and "one prediction by another" in text
    assert "diamonds" in time_plot(recorded, edited, title="Both").alt
    assert "diamonds" in floor_plot(recorded, edited).alt


def test_a_prediction_keeps_its_mark_in_a_learners_own_table_and_plot():
    ms = as_in_lesson_00(add_backwards, time_kernel).ms
    assert re.search(r"≈\d.*predicted", repr(table([{"rate": 1 / (ms * 2)}], "Mine.")), re.S)
    assert "predicted" in line_plot([1, 2], {"mine": [ms, ms]}, ("x", "y"), "T", "Mine.").alt
    assert units.duration(float(ms))[0] != "≈"


def test_a_missing_number_says_why_and_makes_no_finding():
    missing = time_call(np.add, np.add, "a library")(*np.zeros((3, 7)))
    assert "needs a GPU" in repr(table([{"time": missing.ms}]))
    alt = time_plot(missing, title=f"It is {1 / missing.ms:.0f} times as fast").alt
    assert "nan" not in alt and "a library: timing needs a GPU" in alt


def test_the_floor_of_a_multiply_is_set_by_its_flops():
    alt = floor_plot(naive(4096)).alt
    assert 40 < float(re.search(r"floor: naive (\d+)", alt)[1]) < 50  # 2% of the ceiling


def test_the_roofline_can_predict_intensity_at_dram():
    result = naive(3000)
    at_dram = float(re.search(r"≈([\d.]+) at DRAM", roofline(result, title="T", dram=True).alt)[1])
    assert at_dram > 20 * result.report.intensity
    assert "caches answer" in roofline(result, title="T").alt
    assert "stays in L2" in roofline(naive(512), title="T", dram=True).alt


def test_one_block_does_not_fill_a_gpu():
    occupancy = occupancy_of(naive(32))
    assert (occupancy.blocks, occupancy.limited_by) == (1, "the grid") and occupancy.fraction < 0.01


def test_the_ladder_names_its_top_rung_in_any_order():
    rungs = [naive(256, name) for name in ("10. last", "2. early")]
    cublas = time_call(np.matmul, np.matmul, "cuBLAS")(*matrices(256, 256, 256))
    assert ladder_plot([naive(256)], rungs, cublas).alt.startswith("Rung “10. last” is ≈1.0 times")


@pytest.mark.compiler
def test_the_thread_tile_explorer_never_shows_another_kernels_registers():
    shape, (a, b, c) = (32, 32, 2, 2), matrices(256, 256, 256)
    run = benchmark(earlier.make_blocked(*shape), np.matmul)[earlier.one_block_each(c, *shape)]
    mislabelled = thread_tile_explorer(earlier.make_blocked, {(64, 64, 4, 4): run(a, b, c)})
    honest = thread_tile_explorer(earlier.make_blocked, [run(a, b, c)])
    assert mislabelled.picture.facts == honest.picture.facts
    assert (
        honest.picture.facts["Time"]
        != honest.set(height=32, width=32, rows=2, cols=2).facts["Time"]
    )


def test_a_right_answer_gets_a_predicted_time_even_over_budget():
    @cuda.jit
    def twice(a, out):
        i = cuda.grid(1)
        if i < out.size:
            out[i] = max(a[out.size - 1 - i], a[out.size - 1 - i])

    verdict = check("00_reverse", twice)
    assert verdict.status == "over budget"
    assert re.search(r"elements: ≈[\d.]+ µs, predicted for .* Its limit: ", repr(verdict))
