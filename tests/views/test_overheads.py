"""Lesson 01's views, on made-up times: they name the right winner, or none."""

import math

import pytest

from course_utils.lessons.lesson01.figures import (
    crossover,
    crossover_plot,
    race_plot,
    split_plot,
    steps_table,
)
from course_utils.measure.host import Steps
from course_utils.measure.timing import Timing

UNTIMED = Steps("edited", {})


def steps(times):
    found = {name: {"ms": ms, "low": ms, "high": ms, "runs": 1} for name, ms in times.items()}
    return Steps("made up", {name: Timing.of(name, one) for name, one in found.items()})


def by_size(*times):
    return {10**power: steps({"all": ms}) for power, ms in enumerate(times)}


@pytest.mark.parametrize(
    ("gpu", "expected"),
    [((1, 1, 1, 1), 1), ((1, 3, 1, 1), 100), ((3, 3, 2, 1), 1000), ((1, 1, 1, 3), math.nan)],
)
def test_the_crossover_is_where_the_gpu_wins_for_good(gpu, expected):
    found = crossover(by_size(*gpu), by_size(2, 2, 2, 2))
    assert found == pytest.approx(expected, nan_ok=True)


def test_a_race_is_decided_on_the_sum_of_the_steps():
    trip = steps({"copy": 3, "wait": 1})
    race = steps_table({1: trip, 10: trip, 100: UNTIMED}, "n", against=by_size(2, 12, 1))
    column = race.header.index("winner")
    assert [row[column] for row in race.rows] == ["NumPy by 2.00×", "GPU by 3.00×", "–"]


def test_a_split_compares_whole_operations():
    program = steps({"add: start": 7, "add: run": 1, "multiply: start": 1, "multiply: run": 1})
    assert "goes first is the slow one" in split_plot(program).alt


def test_an_edited_experiment_gets_no_verdict():
    assert "not timed" in race_plot(UNTIMED, steps({"NumPy": 1})).alt
    assert "not timed" in split_plot(UNTIMED).alt
    assert "not timed" in crossover_plot(by_size(1, 2), {"edited": {1: UNTIMED, 10: UNTIMED}}).alt


def test_a_gpu_that_wins_at_one_size_is_not_said_never_to():
    plot = crossover_plot(by_size(2, 2, 2), {"with copies": by_size(3, 1, 3)})
    assert plot.alt.startswith("The GPU does not stay ahead with copies")
