"""The warp explorer shows the very requests that the report counts."""

import numpy as np
import pytest
from numba import cuda, float32

from course_utils import benchmark, random_floats
from course_utils.lessons.lesson09.explorer import warp_explorer, warp_requests


@cuda.jit
def through_a_column(a, out):
    tile = cuda.shared.array((40, 32), float32)
    x = cuda.threadIdx.x
    for i in range(x, a.size, 40):
        tile[x, 0] = a[i]
        out[i] = tile[x, 0]


@pytest.fixture(scope="module")
def result():
    return benchmark(through_a_column, np.copy)[1, 40](random_floats(90), np.zeros(90, np.float32))


def test_the_requests_of_one_block_add_up_to_its_counts(result):
    assert len(result.report.accesses) == 4
    for access in result.report.accesses:
        requests = [one for turns in warp_requests(result, access).values() for one in turns]
        cost = access.wavefronts if access.space == "shared" else access.sectors
        assert (len(requests), sum(one.cost for one in requests)) == (access.requests, cost)


def test_a_warp_offers_only_the_turns_that_it_takes(result):
    explorer = warp_explorer(result)
    assert explorer.set(warp=0, turn=3).facts["Active lanes"] == "10"
    assert explorer.set(warp=1).facts["Active lanes"] == "8"
    assert explorer.settings["turn"] == 2
