"""The tracer's sectors, wavefronts and races against a count made one thread at a time."""

import itertools
import math
from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from snippets import load

from course_utils.errors import KernelError
from course_utils.tracer import trace

HEADER = """
import numpy as np
from numba import cuda

@cuda.jit
def kernel(a, out):
    x, y, z = cuda.threadIdx.x, cuda.threadIdx.y, cuda.threadIdx.z
    t = x + cuda.blockDim.x * (y + cuda.blockDim.y * z)
    b = cuda.blockIdx.x + cuda.gridDim.x * cuda.blockIdx.y
"""
DTYPES = ["int8", "int16", "float32", "int32", "float64"]


def random_launch(rng):
    block = rng.choice([(32, 1, 1), (1, 1, 1), (50, 1, 1), (16, 5, 1), (3, 7, 4), (8, 2, 6)])
    return (rng.randint(1, 3), rng.randint(1, 2)), block


def threads_of(grid, block):
    for b in range(math.prod(grid)):
        for t, (z, y, x) in enumerate(itertools.product(*map(range, block[::-1]))):
            yield {"b": b, "t": t, "x": x, "y": y, "z": z}


def random_index(rng, size):
    terms = ["x", "y", "z", "b", "t", "t // 2", "t // 4", "(t ^ 5)", "t * t"]
    parts = [f"{rng.choice([1, 1, 2, 3, 8, 32, 33])} * ({term})" for term in rng.sample(terms, 2)]
    return f"({' + '.join(parts)} + {rng.choice([0, 1, 7, 32])} * k + {rng.randint(0, 3)}) % {size}"


def random_loop(rng):
    """How often a thread goes round, and on which turns it reaches the access."""
    turns = rng.choice(["1 + a.size % 2", "t % 3", "1 + (y + b) % 4"])
    return turns, rng.choice(["True", "(x + k) % 3 != 0", "t < 20", "t % 32 > 15", "y == k"])


def requests(grid, block, a, turns, guard, address):
    """Each warp's request on each turn, as {lane: address}."""
    found = defaultdict(dict)
    for names in threads_of(grid, block):
        for k in range(eval(turns, {"a": a}, names)):
            if eval(guard, {"k": k}, names):
                lanes = found[names["b"], names["t"] // 32, k]
                lanes[names["t"] % 32] = eval(address, {"k": k}, names)
    return list(found.values())


@given(rng=st.randoms())
def test_sectors(rng):
    (grid, block), (turns, guard) = random_launch(rng), random_loop(rng)
    a = np.ones((rng.randint(3, 40), rng.randint(3, 70)), rng.choice(DTYPES), rng.choice("CF"))
    view = rng.choice(["a", "a", "a[1:, 2:]", "a[::-1, ::2]", "a.T"])
    seen = eval(view)
    row, col = (random_index(rng, size) for size in seen.shape)
    element = rng.choice([f"{view}[{row}, {col}]", f"{view}[{row}][{col}]"])
    action = rng.choice(["load", "store"])
    module = load(
        f"""{HEADER}
    for k in range({turns}):
        if {guard}:
            {f"out[b, t, k] = {element}" if action == "load" else f"{element} = 5"}
"""
    )
    report = trace(module.kernel)[grid, block](a, np.zeros((6, 96, 4)))

    start = seen.ctypes.data - a.ctypes.data
    address = f"{start} + {seen.strides[0]} * ({row}) + {seen.strides[1]} * ({col})"
    expected = requests(grid, block, a, turns, guard, address)
    sectors = [{at // 32 for at in lanes.values()} for lanes in expected]
    assert report.counters[f"global_{action}_requests"] == len(expected)
    assert report.counters[f"global_{action}_sectors"] == sum(map(len, sectors))
    assert report.total("bytes", array="a") == a.itemsize * sum(map(len, expected))
    if expected:
        use = report.arrays["a"]
        assert use.distinct_sectors_loaded + use.distinct_sectors_stored == len(
            set().union(*sectors)
        )


def wavefronts(lanes, width):
    group = 16 if width == 8 else 32
    for partner in (1, 2):
        if all(lanes.get(lane ^ partner, at) == at for lane, at in lanes.items()):
            group = 32
    total = 0
    for first in range(0, 32, group):
        served = [at for lane, at in lanes.items() if first <= lane < first + group]
        words = {byte // 4 for at in served for byte in range(at, at + width)}
        total += max(Counter(word % 32 for word in words).values(), default=0)
    return total


@given(rng=st.randoms())
def test_bank_conflicts(rng):
    (grid, block), (turns, guard) = random_launch(rng), random_loop(rng)
    a = np.ones(rng.randint(1, 2), rng.choice(DTYPES))
    rows, cols = rng.choice([(1, 300), (16, 16), (8, 33), (12, 32)])
    row, col = random_index(rng, rows), random_index(rng, cols)
    module = load(
        f"""{HEADER}
    tile = cuda.shared.array(({rows}, {cols}), np.{a.dtype})
    for at in range(t, tile.size, {math.prod(block)}):
        tile[at // {cols}, at % {cols}] = 1
    cuda.syncthreads()
    for k in range({turns}):
        if {guard}:
            out[b, t, k] = tile[{row}, {col}]
"""
    )
    report = trace(module.kernel)[grid, block](a, np.zeros((6, 96, 4)))

    address = f"{a.itemsize} * ({cols} * ({row}) + {col})"
    expected = requests(grid, block, a, turns, guard, address)
    assert report.counters["shared_load_requests"] == len(expected)
    assert report.counters["shared_load_wavefronts"] == sum(
        wavefronts(lanes, a.itemsize) for lanes in expected
    )


def has_race(steps, grid, block, shared):
    """Whether two threads reach one element with no barrier between, and one of them writes."""
    visits, phase = defaultdict(list), 0
    for step in steps:
        if step is None:
            phase += 1
            continue
        action, guard, index = step
        for names in threads_of(grid, block):
            if eval(guard, names):
                place = eval(index, names), names["b"] if shared else None
                visits[place].append((names["b"], names["t"], phase, action))
    return any(
        (b, t) != (b2, t2) and (b != b2 or p == p2) and (act != act2 or act == "store")
        for visitors in visits.values()
        for (b, t, p, act), (b2, t2, p2, act2) in itertools.combinations(visitors, 2)
    )


@pytest.mark.parametrize("shared", [True, False], ids=["shared", "global"])
@given(rng=st.randoms())
def test_races_are_found_and_not_imagined(shared, rng):
    grid, block = (rng.randint(1, 2), 1), (40, 1, 1)
    guards = ["True", "t < 20", "t >= 20", "t == 3", "t == 36", "b == 0", "t == 3 and b == 1"]
    indexes = ["40 * b + t"] * 4 + ["40 * b + 39 - t", "40 * b + t // 2", "t", "(t + 33) % 80"]
    steps, lines = [], []
    for number in range(1, rng.randint(3, 5)):
        action = rng.choice(["load", "load", "store", "store", "atomic"])
        guard, index = rng.choice(guards), rng.choice(indexes)
        line = {
            "load": f"out[b, t, {number}] = data[{index}]",
            "store": f"data[{index}] = {1000 * number} + 40 * b + t",
            "atomic": f"cuda.atomic.add(data, {index}, 10000)",
        }[action]
        steps.append((action, guard, index))
        lines += [f"    if {guard}:", f"        {line}"]
        if rng.random() < 0.4:
            steps.append(None)
            lines.append("    cuda.syncthreads()")
    start = "data = cuda.shared.array(80, np.int32); data[t] = data[t + 40] = 0; cuda.syncthreads()"
    module = load("\n".join([HEADER, f"    {start if shared else 'data = a'}", *lines, ""]))

    try:
        trace(module.kernel)[grid, block](np.zeros(80, np.int32), np.zeros((2, 40, 5), np.int32))
        found = None
    except KernelError as error:
        found = error.kind
    assert found == ("race" if has_race(steps, grid, block, shared) else None), "\n".join(lines)
