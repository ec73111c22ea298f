"""The time model against times that real GPUs gave."""

import math
import runpy
from functools import cache

import pytest

from course_utils import predict
from course_utils.predictor.instructions import from_sass
from course_utils.predictor.sass import listing_of
from course_utils.predictor.workload import survey
from tools import accuracy
from tools.accuracy import GPUS, LAUNCHES, Score, Trial
from tools.runner import ROOT

pytestmark = pytest.mark.compiler
trials = cache(accuracy.trials)


@pytest.mark.parametrize("gpu", GPUS)
@pytest.mark.parametrize(
    ("name", "compiling", "least"),
    [
        ("reference", True, (0.85, 1, 0.95)),
        ("reference", False, (0, 0.8, 0.85)),
        ("lessons", True, (0.8, 0.98, 0)),
        ("lessons", False, (0, 0.8, 0)),
    ],
)
def test_the_model_meets_its_targets(name, compiling, least, gpu):
    score = Score.of(trials(name)[gpu, compiling])
    assert all(got >= wanted for got, wanted in zip(score, least, strict=False)), score


@pytest.mark.parametrize("name", ["reference", "lessons", "unseen"])
@pytest.mark.parametrize("compiling", [True, False])
def test_the_manual_gives_the_true_figures(name, compiling):
    scores = [Score.of(trials(name)[gpu, compiling]) for gpu in GPUS]
    columns = [" / ".join(f"{score[n]:.0%}" for score in scores) for n in range(3)]
    row = " | ".join(columns if scores[0].pairs else columns[:2])
    assert f"| {row} |" in (ROOT / "docs" / "prediction.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("case", "limit"),
    [
        ("saxpy/block_256", "DRAM"),
        ("transpose/strided_stores", "L2"),
        ("gather/random_in_4_mb", "L2"),
        ("matmul/down_rows", "L1 and shared memory"),
        ("matmul/tile_32_conflicts", "L1 and shared memory"),
        ("waves/exact", "instruction issue"),
        ("polynomial/float32", "integer"),
        ("waves/fastmath", "special functions"),
        ("saxpy/loop_16_blocks", "latency"),
        ("matvec/thread_a_row_fortran", "latency"),
        ("saxpy/block_32", "starting blocks"),
        ("sum/tree", "atomics"),
        ("saxpy_tiny/block_256", "launch"),
    ],
)
def test_it_names_the_limit_that_the_hardware_shows(case, limit):
    assert trials("reference")["H100", True][case].limit == limit


def test_it_counts_the_instructions_that_the_hardware_does():
    counted = accuracy.stored("reference", "H100")
    ratios = {}
    for case, launch in accuracy.launches("reference"):
        work = survey(launch)
        issued = sum(from_sass(listing_of(work, (9, 0)), work).issued["all"].values())
        warps = launch.blocks * launch.warps_per_block
        ratios[case] = issued * warps / counted[case]["warp_instructions"]
    # Its blocks take 43 ± 77 turns, so a sample of 121 has a standard error of 16%.
    assert ratios.pop("mandelbrot/block_16x16") == pytest.approx(1, abs=0.2)
    assert ratios == pytest.approx(dict.fromkeys(ratios, 1), abs=0.05)


@pytest.mark.parametrize(
    ("name", "case"),
    [
        ("tuning", "collatz/dividing"),  # a loop with no access and no FLOP
        ("tuning", "channel_bias/divide_and_modulo"),  # the short cut round a division
        ("tuning", "layer_norm/block_a_row"),  # too few turns for the unrolled loop
        ("tuning", "grey/integers"),  # loads that bear each other's line numbers
        ("tuning", "median/insertion_sort"),  # a local array in memory
        ("tuning_2", "pagerank/thread_a_page"),  # atomics, some of them at a hot address
        ("tuning_2", "bounding_box/atomics"),  # hot addresses in two arrays
        ("tuning_3", "primality/odd_divisors"),  # a loop whose end is not where its pace points
        ("tuning_3", "knapsack/thread_a_problem"),  # reuse across skipped turns
        ("tuning_4", "chacha/shared_state"),  # shared memory that the compiler keeps in registers
        ("tuning_4", "correlator/time_major"),  # complex numbers, loaded in halves
        ("tuning_4", "viterbi/thread_a_sequence"),  # nested loops over local arrays
    ],
)
def test_a_hard_case_is_within_twice_its_time(name, case):
    kernel, grid, block, args = runpy.run_path(str(LAUNCHES / f"{name}.py"))["CASES"][case]()
    ms = predict(kernel)[grid, block](*args).ms
    assert 0.52 < ms / accuracy.stored(name, "H100")[case]["ms"] < 1.9


def test_a_refusal_is_scored_as_a_miss():
    score = Score.of({"job/slow": Trial(2, math.nan), "job/fast": Trial(1, 1.1)})
    assert score == (0.5, 0.5, 0, 1)
