import json
import os

import numpy as np
import pytest
from numba import cuda

from course_utils import (
    benchmark,
    ceilings,
    gpu,
    random_floats,
    settings,
    time_steps,
    use_recording,
)
from course_utils.measure import origin, record, recordings
from course_utils.measure.recordings import RecordingError
from course_utils.views import compare, roofline, time_plot

SHIPPED = sorted(settings.SHIPPED_RECORDINGS.glob("*.json"))


@cuda.jit
def add(a, b, c):  # as in lesson 00
    i = cuda.grid(1)
    if i < c.size:
        c[i] = a[i] + b[i]


@cuda.jit
def subtract(a, b, c):
    i = cuda.grid(1)
    if i < c.size:
        c[i] = a[i] - b[i]


def as_in_lesson_00(kernel):
    array = np.zeros(2**25, np.float32)
    return benchmark(kernel, np.add)[2**17, 256](array, array, array)


def test_a_lessons_kernel_gets_its_recorded_time(own_folder):
    timing = as_in_lesson_00(add).timing
    assert timing.low <= timing.ms <= timing.high and timing.runs >= 5
    assert "recorded on NVIDIA H100" in repr(timing)


def test_an_edited_kernel_gets_counts_and_a_prediction_but_no_recorded_time(own_folder):
    result = as_in_lesson_00(subtract)
    assert result.report.flops == 2**25 and result.timing.predicted and not result.timing.runs
    assert "predicted for NVIDIA H100" in repr(compare(result))
    assert "recorded" not in repr(compare(result))
    assert roofline(result, title="Untimed").png


def test_the_learner_chooses_the_recording_and_a_figure_never_mixes_two(own_folder):
    first = as_in_lesson_00(add)
    use_recording("h200")
    second = as_in_lesson_00(add)
    assert "H200" in second.timing.origin.gpu and second.ms != first.ms
    with pytest.raises(ValueError, match="different places"):
        time_plot(first, second, title="Mixed")


def test_with_no_gpu_host_steps_are_not_run_here(own_folder):
    def experiment(clock):
        raise AssertionError("a CPU time from this machine must not meet a recorded GPU time")

    assert "needs a GPU" in repr(time_steps(experiment))


def test_a_learners_own_recording_comes_first(own_folder):
    lessons = recordings.load(SHIPPED[0]).lessons
    recordings.save_lessons(own_folder, "My GPU", lessons)
    assert ceilings().origin.gpu == "My GPU"


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_a_shipped_recording_is_complete_and_says_what_made_it(path):
    recording, default = recordings.load(path), recordings.load(SHIPPED[0])
    assert list(recording.lessons) == [lesson.stem for lesson in settings.lessons()]
    assert recording.values.keys() == default.values.keys()
    for lesson in recording.lessons.values():
        assert all(lesson["software"][part] for part in ("driver", "compiler", "numba-cuda"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "Expecting value"),
        (b'{"format": 1, "gpu": "x", "less', "Unterminated string"),
        (b"\xff\xfe\xfd", "cannot be read"),
        (b"[]", "not a JSON object"),
        (b'{"format": 2}', "format 2, which is newer"),
        (b'{"format": 1, "gpu": "x"}', '"lessons"'),
        (
            b'{"format": 1, "gpu": "x", "lessons": {"00": {"entries": '
            b'{"k": {"kind": "kernel", "value": {"ms": "fast"}}}}}}',
            '"ms"',
        ),
    ],
)
def test_a_damaged_recording_is_named_with_the_cause(own_folder, content, cause):
    (own_folder / "mine.json").write_bytes(content)
    with pytest.raises(RecordingError, match="mine.json") as caught:
        gpu()
    assert cause in str(caught.value)


def test_an_interrupted_save_leaves_the_old_file_whole(own_folder, monkeypatch):
    path = recordings.save_lessons(own_folder, "GPU", {"00": {"entries": {}}})
    before = path.read_bytes()

    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        recordings.save_lessons(own_folder, "GPU", {"01": {"entries": {}}})
    assert path.read_bytes() == before and list(own_folder.iterdir()) == [path]


def test_recording_replaces_the_lessons_that_pass_and_keeps_the_rest(own_folder, monkeypatch):
    import nbformat

    def lesson(name, *cells):
        notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
        nbformat.write(notebook, name)
        return own_folder.parent / name

    noting = "from course_utils.measure.origin import note; note('other', 'k', 't', {'new': 1})"
    notebooks = lesson("00_good.ipynb", noting), lesson("01_bad.ipynb", noting, "1 / 0")
    old = {"entries": {"old": {"kind": "other", "value": {}}}}
    path = recordings.save_lessons(own_folder, "GPU", {"00_good": old, "01_bad": old})
    monkeypatch.setattr(record, "gpu_available", lambda: True)
    monkeypatch.setattr(record, "compiler_version", lambda: "none")
    monkeypatch.setattr(origin, "current", lambda: origin.Origin("measured", "GPU"))
    assert not record.record(notebooks, own_folder)
    saved = json.loads(path.read_text())["lessons"]
    assert list(saved["00_good"]["entries"]) == ["k"] and saved["01_bad"] == old


def test_an_entry_that_its_lesson_drops_is_retired_and_still_found(own_folder):
    def lesson(**entries):
        found = {key: {"kind": "other", "value": {"n": n}} for key, n in entries.items()}
        return {"00": {"date": "2026-01-01", "entries": found}}

    for entries in {"a": 1, "b": 2}, {"b": 3}, {"c": 4}, {"a": 5}:
        path = recordings.save_lessons(own_folder, "GPU", lesson(**entries))
    recording = recordings.load(path)
    assert recording.values == {"a": {"n": 5}, "b": {"n": 3}, "c": {"n": 4}}
    assert sorted(recording.retired) == ["b", "c"]


@pytest.mark.parametrize(
    ("threads", "shared", "registers", "blocks", "limit"),
    [
        (1024, 0, 32, 2, "threads"),
        (16, 0, 32, 32, "blocks"),
        (256, 0, 128, 2, "registers"),
        (256, 0, 129, 1, "registers"),
        (128, 48 * 1024, 32, 4, "shared memory"),
    ],
)
def test_occupancy_on_the_h100(own_folder, threads, shared, registers, blocks, limit):
    occupancy = gpu().occupancy(threads, shared, registers)
    assert (occupancy.blocks, occupancy.limited_by) == (blocks, limit)


@pytest.mark.gpu
def test_a_gpu_times_a_right_kernel_and_refuses_a_wrong_one(monkeypatch):
    from course_utils.measure.timing import WrongResultError

    monkeypatch.setenv(settings.RECORDED, "0")
    a, c = random_floats(1024), np.zeros(1024, np.float32)
    timing = benchmark(add, np.add)[4, 256](a, a, c).timing
    assert timing.origin.label == "measured" and not c.any()
    assert timing.ms < 0.02  # Python takes several times this to launch it
    with pytest.raises(WrongResultError):
        benchmark(subtract, np.add)[4, 256](a, a, c)


def test_a_recording_with_no_counters_leaves_them_to_a_shipped_one(own_folder):
    shipped = recordings.chosen()
    entries = shipped.lessons["03_naive_matmul"]["entries"]
    key = next(key for key, entry in entries.items() if entry["kind"] == "counters")
    recordings.save_lessons(own_folder, "My GPU", {"03_naive_matmul": {"entries": {}}})
    assert origin.recorded().gpu == "My GPU"
    assert origin.recorded(holding=key).gpu == shipped.gpu
