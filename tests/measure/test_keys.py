import functools
import inspect
import runpy

import numpy as np
import pytest

from course_utils import time_call
from course_utils.kernels import multiply, tiles
from course_utils.launch import Launcher
from course_utils.lessons.lesson08 import earlier
from course_utils.measure import recordings
from course_utils.measure.keys import key

SOURCE = """
from numba import cuda, float32
SCALE = 2

@cuda.jit(device=True)
def helper(x):
    return x * float32(SCALE)

def make(offset):
    @cuda.jit
    def kernel(a, out):
        i = cuda.grid(1)
        if i < out.size:
            out[i] = helper(a[i]) + offset
    return kernel

kernel = make(1)
"""


@pytest.fixture
def key_of(tmp_path):
    def key_of(source=SOURCE, config=(2, 32), a=None):
        path = tmp_path / f"version{len(list(tmp_path.iterdir()))}.py"
        path.write_text(source)
        a = np.zeros(64, np.float32) if a is None else a
        return Launcher(runpy.run_path(str(path))["kernel"], key)[config](a, a)

    return key_of


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("cuda.grid(1)", "cuda.grid( 1 )  # a comment"),
        ("(a, out):", '(a, out):\n        """A docstring."""\n'),
        ("SCALE = 2", "\n\nUNUSED = 5\nSCALE = 1 + 1"),
    ],
)
def test_what_does_not_change_the_code_keeps_the_key(key_of, old, new):
    assert key_of(SOURCE.replace(old, new)) == key_of()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("+ offset", "- offset"),
        ("SCALE = 2", "SCALE = 3"),
        ("SCALE = 2", "SCALE = 2.0"),
        ("make(1)", "make(2)"),
        ("x * float32", "x + float32"),
        ("cuda, float32", "cuda, float64 as float32"),
        ("    @cuda.jit\n", "    @cuda.jit(fastmath=True)\n"),
    ],
)
def test_any_edit_to_code_constants_or_helpers_changes_the_key(key_of, old, new):
    assert key_of(SOURCE.replace(old, new)) != key_of()


def test_launch_and_layout_count_but_contents_do_not(key_of):
    floats = np.ones(128, np.float32)
    others = [key_of(config=(1, 64)), key_of(config=(2, 32, 0, 8))]
    others += [key_of(a=a) for a in (floats, floats[::2], np.zeros(64))]
    assert len({key_of(), *others}) == 6
    assert key_of(a=floats[:64]) == key_of()


def test_a_comprehensions_variable_is_not_mistaken_for_a_global(monkeypatch):
    def experiment(clock):
        return [step for step in range(3)]

    before = key(experiment)
    monkeypatch.setitem(globals(), "step", 7)
    assert key(experiment) == before


COSTS = {"small": 1}


def test_a_constant_table_is_part_of_the_key(monkeypatch):
    def experiment(clock):
        return COSTS["small"]

    before = key(experiment)
    monkeypatch.setitem(COSTS, "small", 2)
    assert key(experiment) != before


def copy_of(module, tmp_path, name, old="", new=""):
    """One of the package's modules, edited, and under another name."""
    path = tmp_path / f"{name}.py"
    path.write_text(inspect.getsource(module).replace(old, new), encoding="utf-8")
    return runpy.run_path(str(path), run_name=name)


@pytest.mark.parametrize("name", ["course_utils.elsewhere.moved", "mine", "profile"])
def test_code_keeps_its_key_in_any_module(tmp_path, name):
    moved = copy_of(earlier, tmp_path, name)
    assert key(moved["make_tiled"](16)) == key(earlier.make_tiled(16))
    assert key(moved["make_tiled"](32)) != key(earlier.make_tiled(16))
    assert key(moved["make_tiled"]) == key(earlier.make_tiled)


RELEASED_MATMUL = "a5e969f90260c02d5e9b"


@pytest.mark.parametrize("private", ["_launches", "_workspace", "leading", "_queue"])
def test_matmul_keeps_its_released_key_whatever_its_variables_are_called(tmp_path, private):
    renamed = copy_of(multiply, tmp_path, "course_utils.kernels.other", private, f"{private}2")
    assert key(renamed["matmul"]) == key(multiply.matmul) == RELEASED_MATMUL


@pytest.mark.parametrize("name", ["choose", "make_kernel", "row_dots"])
def test_matmul_with_other_kernels_or_another_rule_has_another_key(tmp_path, name):
    others = {"choose": lambda *shape: tiles.Plan(tiles.TRACED_TILE, 1, 0)}
    edited = copy_of(multiply, tmp_path, "course_utils.kernels.other")["matmul"]
    edited.fingerprint.__wrapped__.__globals__[name] = others.get(name, earlier.naive)
    assert key(edited) != RELEASED_MATMUL


def launch_in(block, a=None):
    return block


class Runner:
    def __init__(self, block):
        self.block = block

    def __call__(self):
        return self.block

    def run(self):
        return self.block


def with_default(size):
    def run(*, block=size):
        return block

    return run


WRAPPERS = {
    "partial": lambda n: functools.partial(launch_in, n),
    "keyword": lambda n: functools.partial(launch_in, block=n),
    "function": lambda n: functools.partial(earlier.make_tiled(n)),
    "object": Runner,
    "method": lambda n: Runner(n).run,
    "cache": lambda n: functools.cache(with_default(n)),
    "default": with_default,
}


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_a_wrapper_counts_by_what_it_wraps(wrap):
    assert key(wrap(16)) == key(wrap(16)) != key(wrap(32))


def test_a_partial_that_release_one_recorded_is_found_under_its_own_title(own_folder):
    value = {"ms": 2.0, "low": 2.0, "high": 2.0, "runs": 5}
    entry = {"kind": "kernel", "title": "16", "value": value}
    recordings.save_lessons(
        own_folder, "Old", {"mine": {"entries": {"bcb486e18aed3eaae302": entry}}}
    )
    timings = [time_call(WRAPPERS["partial"](n), np.copy, str(n))(np.zeros(4)) for n in (16, 32)]
    assert timings[0].ms == 2 and not timings[1].known
