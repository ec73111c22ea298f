"""The sentence on what to try fits the kernel."""

import math

import numpy as np
import pytest
from numba import cuda, float32, uint64

from course_utils import benchmark, predict, profile, time_kernel, trace, views
from course_utils.lessons.lesson09.figures import floor_plot

pytestmark = pytest.mark.compiler
N = 1 << 22
WHOLE = N // 256, 256


def zeros(n=N, dtype=np.float32):
    return np.zeros(n, dtype)


@cuda.jit
def double(a, c):
    i = cuda.grid(1)
    if i < c.size:
        c[i] = a[i] * float32(2)


@cuda.jit
def strided(a, c):
    for i in range(cuda.grid(1), c.size, cuda.gridsize(1)):
        c[i] = a[i]


@cuda.jit
def in_memory(a, c):
    i = cuda.grid(1)
    for j in range(200):
        c[i] += a[j]


@cuda.jit
def one_field(a, c):
    c[cuda.grid(1)] = a[cuda.grid(1)]["x"]


@cuda.jit
def gather(a, at, c):
    c[cuda.grid(1)] = a[at[cuda.grid(1)]]


@cuda.jit
def scatter(at, c):
    cuda.atomic.add(c, at[cuda.grid(1)], 1)


@cuda.jit
def lehmer(c):
    x = c[cuda.grid(1)]
    for _ in range(50):
        x = x * 48271 % 2147483647
    c[cuda.grid(1)] = x


@cuda.jit
def window(c):
    row = cuda.shared.array(320, float32)
    t = cuda.threadIdx.x
    row[t] = c[cuda.grid(1)]
    cuda.syncthreads()
    total = float32(0)
    for step in range(32):
        x = row[uint64(t // 2 + step)]
        total = (total + x) * x - (total * total + x) * total
    c[cuda.grid(1)] = total


def repeating(function, **options):
    @cuda.jit(**options)
    def repeat(c, turns):
        x = c[cuda.grid(1)]
        for _ in range(turns):
            x = function(x)
        c[cuda.grid(1)] = x

    return repeat


def shuffled():
    return np.random.default_rng(0).permutation(N).astype(np.int32)


RECORD = np.dtype([(name, np.float32) for name in "xyzuvwrs"], align=True)
CASES = [
    (strided, (1056, 256), lambda: (zeros(), zeros()), "about once"),
    (in_memory, WHOLE, lambda: (zeros(), zeros()), "store once"),
    (one_field, WHOLE, lambda: (zeros(N, RECORD), zeros()), "an array for each field"),
    (double, WHOLE, lambda: (zeros(8 * N)[::8], zeros()), "ascontiguousarray(a)"),
    (gather, WHOLE, lambda: (zeros(), shuffled(), zeros()), "jump about in a"),
    (scatter, WHOLE, lambda: (shuffled(), zeros()), "atomic"),
    (window, WHOLE, lambda: (zeros(),), "share their loads"),
    (lehmer, WHOLE, lambda: (zeros(N, np.int64),), "64 bits"),
    (repeating(math.sin), WHOLE, lambda: (zeros(N, np.float64), 50), "dtype of c"),
    (repeating(math.erf), WHOLE, lambda: (zeros(), 50), "fastmath=True"),
    (repeating(math.erf, fastmath=True), WHOLE, lambda: (zeros(), 50), "call fewer"),
    (double, (20000, 1024), lambda: (zeros(1000), zeros(1000)), "fewer blocks"),
    (double, (N, 256), lambda: (zeros(1000), zeros(1000)), "fewer blocks"),
    (strided, (1, 32), lambda: (zeros(), zeros()), "only 1 warp for"),
]


@pytest.mark.parametrize(("kernel", "launch", "args", "words"), CASES, ids=[x[3] for x in CASES])
def test_the_advice_fits(kernel, launch, args, words):
    assert words in str(predict(kernel)[launch](*args()).advice)


@pytest.mark.parametrize("function", [math.sin, math.exp, math.tanh, math.log1p, math.erf])
def test_a_loop_of_math_takes_time_in_step_with_its_turns(function):
    kernel = repeating(function)
    each = [predict(kernel)[WHOLE](zeros(), n).ms / n for n in (32, 50, 100, 500)]
    assert max(each) < 1.25 * min(each)


def test_predictions_repeat_sort_and_name_the_costliest_launch():
    slow = predict(double, name="too many")[N, 256](zeros(1000), zeros(1000))
    quick = predict(double)[4, 256](zeros(1000), zeros(1000))
    assert str((quick + slow).advice).startswith("too many costs the most. ")
    assert min(slow, quick) is quick and (7 * quick).ms == pytest.approx(7 * quick.ms)
    with pytest.raises(ValueError, match="whole times"):
        quick * 0.5


@pytest.mark.parametrize("tool", [trace, predict, lambda kernel: time_kernel(kernel, abs)])
@pytest.mark.parametrize(
    "use", [views.compare, profile, floor_plot, lambda x: views.roofline(x, title="t")]
)
def test_what_needs_counts_and_a_time_names_benchmark(tool, use):
    with pytest.raises(TypeError, match="benchmark"):
        use(tool(double)[1, 32](zeros(32), zeros(32)))


def test_a_table_tells_namesakes_apart():
    both = [benchmark(x, abs, "mine")[WHOLE](zeros(), zeros()) for x in (double, strided)]
    assert [row[0] for row in views.compare(*both).rows] == ["mine (double)", "mine (strided)"]
