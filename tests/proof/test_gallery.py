"""The tracer against a real GPU: the results and the counters of every launch in the gallery."""

import json

import numpy as np
import pytest
from gallery import CASES, RESULTS_ONLY, differences, digest, fresh_args

from course_utils import settings
from course_utils.tracer import estimate_launch, trace
from course_utils.tracer.driver import runs

RECORDS = json.loads((settings.DATA / "counters" / "gallery.json").read_text())
RESULTS = dict(np.load(settings.DATA / "counters" / "gallery_results.npz"))
FLOPS = {"fadd": 1, "fmul": 1, "ffma": 2, "dadd": 1, "dmul": 1, "dfma": 2}


def assert_same_values(got, wanted, single):
    if got.dtype.names:
        for field in got.dtype.names:
            assert_same_values(got[field], wanted[field], single)
    elif got.dtype.kind not in "fc":
        np.testing.assert_array_equal(got, wanted)
    elif single or got.dtype.char in "fF":
        np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=2e-6)
    else:
        np.testing.assert_allclose(got, wanted, rtol=1e-14)


@pytest.mark.parametrize("name", CASES)
def test_launch(name):
    launch, args, record = CASES[name], fresh_args(CASES[name]), RECORDS.get(name, {})
    assert record.get("digest") == digest(launch), "Run tools/record_counters.py on a GPU."
    report = trace(launch.kernel)[launch.grid, launch.block, 0, launch.shared_bytes](*args)

    for at, got in enumerate(args):
        if isinstance(got, np.ndarray):
            wanted = RESULTS.get(f"{name}/{at}", launch.args[at])
            rows = differences.UNDEFINED.get(f"{name}/{at}", [])
            got, wanted = (np.delete(array, rows, axis=0) for array in (got, wanted))
            assert_same_values(got, wanted, single=name in differences.ROUNDING)

    if name not in RESULTS_ONLY:
        hardware = record["counters"]
        hardware = hardware | {"flops": sum(n * hardware[op] for op, n in FLOPS.items())}
        differing = {key for key, count in report.counters.items() if count != hardware[key]}
        known = {*differences.TRAFFIC.get(name, ()), *["flops"] * (name in differences.FLOPS)}
        assert differing == known, (report.counters, hardware)
        if name.startswith("copy_async"):
            assert report.total("wavefronts") == hardware["shared_wavefronts"]


@pytest.mark.parametrize("name", CASES)
def test_a_sample_of_every_block_counts_the_same(name, monkeypatch):
    """An estimate skips the data and repeats what it has seen, which must change no count."""
    launch = CASES[name]
    exact = estimate_launch(launch)
    monkeypatch.setattr(runs, "_SMALL", runs.Size(threads=0, work=0))
    sampled = estimate_launch(launch)
    assert sampled.estimated and not exact.estimated
    assert (sampled.counters, sampled.requested_bytes) == (exact.counters, exact.requested_bytes)
