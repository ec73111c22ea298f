"""Launches as learners write them, at sizes worth timing.

CASES maps "job/variant" to a function that returns (kernel, grid, block, args). The variants of one
job do the same work, so their order by time is what a learner wants to know.
"""

import math

import numpy as np
from numba import cuda, float32, int32, uint64

CASES = {}
M = 1 << 20


def floats(*shape):
    return np.random.default_rng(shape).random(shape, np.float32)


def zeros(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


def over(n, block):
    return -(-n // block)


def line(kernel, n, block, *args):
    return kernel, over(n, block), block, args


def plane(kernel, nx, ny, block, *args):
    return kernel, (over(nx, block[0]), over(ny, block[1])), block, args


@cuda.jit
def saxpy(x, y, out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = float32(2) * x[i] + y[i]


@cuda.jit
def saxpy_loop(x, y, out):
    for i in range(cuda.grid(1), out.size, cuda.gridsize(1)):
        out[i] = float32(2) * x[i] + y[i]


def vectors(n):
    return floats(n), floats(n + 1)[:n], zeros(n)


for b in (1, 32, 64, 256, 1024):
    CASES[f"saxpy/block_{b}"] = lambda b=b: line(saxpy, 32 * M, b, *vectors(32 * M))
for g in (16, 132, 2112):
    CASES[f"saxpy/loop_{g}_blocks"] = lambda g=g: (saxpy_loop, g, 256, vectors(32 * M))
CASES["saxpy_tiny/block_256"] = lambda: line(saxpy, 10_000, 256, *vectors(10_000))
CASES["saxpy_in_l2/block_256"] = lambda: line(saxpy, M, 256, *vectors(M))


@cuda.jit
def gather(x, index, out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = x[index[i]]


def gathering(index):
    return line(gather, 16 * M, 256, floats(64 * M), index.astype(np.int32), zeros(16 * M))


CASES["gather/in_order"] = lambda: gathering(np.arange(16 * M))
CASES["gather/stride_4"] = lambda: gathering(np.arange(16 * M) * 4)
CASES["gather/random_in_4_mb"] = lambda: gathering(
    np.random.default_rng(0).integers(M, size=16 * M)
)
CASES["gather/random"] = lambda: gathering(np.random.default_rng(0).integers(64 * M, size=16 * M))


def make_polynomial(kind):
    @cuda.jit
    def polynomial(x, out):
        i = cuda.grid(1)
        value, total = x[i], kind(0)
        for _ in range(256):
            total = total * value + kind(0.5)
        out[i] = total

    return polynomial


for t in (np.float32, np.float64):
    CASES[f"polynomial/{t.__name__}"] = lambda t=t: line(
        make_polynomial(t), 8 * M, 256, floats(8 * M), zeros(8 * M)
    )


def make_waves(fastmath):
    @cuda.jit(fastmath=fastmath)
    def waves(x, out):
        i = cuda.grid(1)
        value = x[i]
        for _ in range(16):
            value = math.sin(value) + math.exp(-value)
        out[i] = value

    return waves


for f, name in ((False, "exact"), (True, "fastmath")):
    CASES[f"waves/{name}"] = lambda f=f: line(
        make_waves(f), 8 * M, 256, floats(8 * M), zeros(8 * M)
    )


@cuda.jit
def transpose_strided_stores(a, out):
    x, y = cuda.grid(2)
    out[x, y] = a[y, x]


@cuda.jit
def transpose_strided_loads(a, out):
    x, y = cuda.grid(2)
    out[y, x] = a[x, y]


def make_transpose(width, rows):
    @cuda.jit
    def transpose(a, out):
        tile = cuda.shared.array((32, width), float32)
        x, y = cuda.threadIdx.x, cuda.threadIdx.y
        left, top = cuda.blockIdx.x * 32, cuda.blockIdx.y * 32
        for j in range(0, 32, rows):
            tile[y + j, x] = a[top + y + j, left + x]
        cuda.syncthreads()
        for j in range(0, 32, rows):
            out[left + y + j, top + x] = tile[x, y + j]

    return transpose


def squares(n):
    return floats(n, n), zeros(n, n)


CASES["transpose/strided_stores"] = lambda: plane(
    transpose_strided_stores, 8192, 8192, (32, 8), *squares(8192)
)
CASES["transpose/strided_loads"] = lambda: plane(
    transpose_strided_loads, 8192, 8192, (32, 8), *squares(8192)
)
for w, r in ((32, 32), (33, 32), (32, 8), (33, 8)):
    CASES[f"transpose/tile_{w}_block_32x{r}"] = lambda w=w, r=r: (
        make_transpose(w, r),
        (256, 256),
        (32, r),
        squares(8192),
    )


@cuda.jit
def matvec_thread(a, x, out):
    row = cuda.grid(1)
    total = float32(0)
    for k in range(x.size):
        total += a[row, k] * x[k]
    out[row] = total


@cuda.jit
def matvec_warp(a, x, out):
    row, total = cuda.grid(1) // 32, float32(0)
    for k in range(cuda.laneid, x.size, 32):
        total += a[row, k] * x[k]
    for step in (16, 8, 4, 2, 1):
        total += cuda.shfl_down_sync(0xFFFFFFFF, total, step)
    if cuda.laneid == 0:
        out[row] = total


def matvec_args(order="C"):
    return np.asarray(floats(8192, 4096), order=order), floats(4096), zeros(8192)


CASES["matvec/thread_a_row"] = lambda: line(matvec_thread, 8192, 128, *matvec_args())
CASES["matvec/thread_a_row_fortran"] = lambda: line(matvec_thread, 8192, 128, *matvec_args("F"))
CASES["matvec/warp_a_row"] = lambda: line(matvec_warp, 8192 * 32, 256, *matvec_args())


@cuda.jit
def sum_atomic(x, out):
    cuda.atomic.add(out, 0, x[cuda.grid(1)])


@cuda.jit
def sum_interleaved(x, out):
    part, t = cuda.shared.array(256, float32), cuda.threadIdx.x
    part[t] = x[cuda.grid(1)]
    step = 1
    while step < 256:
        cuda.syncthreads()
        if t % (2 * step) == 0:
            part[t] += part[t + step]
        step *= 2
    if t == 0:
        cuda.atomic.add(out, 0, part[0])


@cuda.jit
def sum_tree(x, out):
    part, t = cuda.shared.array(256, float32), cuda.threadIdx.x
    part[t] = x[cuda.grid(1)]
    step = 128
    while step > 0:
        cuda.syncthreads()
        if t < step:
            part[t] += part[t + step]
        step //= 2
    if t == 0:
        cuda.atomic.add(out, 0, part[0])


@cuda.jit
def sum_shuffle(x, out):
    total = float32(0)
    for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
        total += x[i]
    for step in (16, 8, 4, 2, 1):
        total += cuda.shfl_down_sync(0xFFFFFFFF, total, step)
    if cuda.laneid == 0:
        cuda.atomic.add(out, 0, total)


for k in (sum_atomic, sum_interleaved, sum_tree):
    CASES[f"sum/{k.__name__[4:]}"] = lambda k=k: line(k, 32 * M, 256, floats(32 * M), zeros(1))
CASES["sum/shuffle"] = lambda: (sum_shuffle, 1056, 256, (floats(32 * M), zeros(1)))


@cuda.jit
def matmul_naive(a, b, c):
    col, row = cuda.grid(2)
    total = float32(0)
    for k in range(a.shape[1]):
        total += a[row, k] * b[k, col]
    c[row, col] = total


@cuda.jit
def matmul_down_rows(a, b, c):
    row, col = cuda.grid(2)
    total = float32(0)
    for k in range(a.shape[1]):
        total += a[row, k] * b[k, col]
    c[row, col] = total


@cuda.jit
def matmul_unrolled(a, b, c):
    col, row = cuda.grid(2)
    total = float32(0)
    for start in range(0, a.shape[1], 16):
        for step in range(16):
            k = uint64(start + step)
            total += a[row, k] * b[k, col]
    c[row, col] = total


def make_tiled(tile, flip):
    @cuda.jit
    def tiled(a, b, c):
        sa = cuda.shared.array((tile, tile), float32, alignment=16)
        sb = cuda.shared.array((tile, tile), float32, alignment=16)
        x, y = cuda.threadIdx.x, cuda.threadIdx.y
        col, row = cuda.grid(2)
        total = float32(0)
        for start in range(0, a.shape[1], tile):
            sa[y, x] = a[row, start + x]
            sb[(x, y) if flip else (y, x)] = b[start + y, col]
            cuda.syncthreads()
            for k in range(tile):
                total += sa[y, k] * sb[(x, k) if flip else (k, x)]
            cuda.syncthreads()
        c[row, col] = total

    return tiled


@cuda.jit
def matmul_patches(a, b, c):
    sa = cuda.shared.array((16, 68), float32, alignment=16)
    sb = cuda.shared.array((16, 64), float32, alignment=16)
    totals = cuda.local.array((4, 4), float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    left, top = cuda.blockIdx.x * 64, cuda.blockIdx.y * 64
    for i in range(4):
        for j in range(4):
            totals[i, j] = 0
    for start in range(0, a.shape[1], 16):
        for i in range(4):
            sa[x, y + 16 * i] = a[top + y + 16 * i, start + x]
            sb[y, x + 16 * i] = b[start + y, left + x + 16 * i]
        cuda.syncthreads()
        for k in range(16):
            for i in range(4):
                for j in range(4):
                    totals[i, j] += sa[k, 4 * y + i] * sb[k, 4 * x + j]
        cuda.syncthreads()
    for i in range(4):
        for j in range(4):
            c[top + 4 * y + i, left + 4 * x + j] = totals[i, j]


def product(kernel, block, patch=1):
    return plane(kernel, 2048 // patch, 2048 // patch, block, floats(2048, 2048), *squares(2048))


for k in (matmul_naive, matmul_down_rows, matmul_unrolled):
    CASES[f"matmul/{k.__name__[7:]}"] = lambda k=k: product(k, (32, 8))
for t in (4, 8, 16, 32):
    CASES[f"matmul/tile_{t}"] = lambda t=t: product(make_tiled(t, False), (t, t))
CASES["matmul/tile_32_conflicts"] = lambda: product(make_tiled(32, True), (32, 32))
CASES["matmul/patches_4x4"] = lambda: product(matmul_patches, (16, 16), 4)


@cuda.jit
def heat(a, out):
    x, y = cuda.grid(2)
    if 0 < x < a.shape[1] - 1 and 0 < y < a.shape[0] - 1:
        out[y, x] = float32(0.25) * (a[y - 1, x] + a[y + 1, x] + a[y, x - 1] + a[y, x + 1])


for b in ((32, 8), (8, 8), (2, 64), (256, 1)):
    CASES[f"heat/block_{b[0]}x{b[1]}"] = lambda b=b: plane(heat, 6000, 6000, b, *squares(6000))


@cuda.jit
def histogram_global(x, bins):
    for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
        cuda.atomic.add(bins, x[i], 1)


@cuda.jit
def histogram_shared(x, bins):
    mine, t = cuda.shared.array(256, int32), cuda.threadIdx.x
    mine[t] = 0
    cuda.syncthreads()
    for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
        cuda.atomic.add(mine, x[i], 1)
    cuda.syncthreads()
    cuda.atomic.add(bins, t, mine[t])


for k in (histogram_global, histogram_shared):
    CASES[f"histogram/{k.__name__[10:]}"] = lambda k=k: (
        k,
        1056,
        256,
        ((floats(32 * M) * 256).astype(np.uint8), zeros(256, dtype=np.int32)),
    )


@cuda.jit
def softmax_thread(x, out):
    row, n = cuda.grid(1), x.shape[1]
    top, total = float32(-1e30), float32(0)
    for k in range(n):
        top = max(top, x[row, k])
    for k in range(n):
        total += math.exp(x[row, k] - top)
    for k in range(n):
        out[row, k] = math.exp(x[row, k] - top) / total


@cuda.jit
def softmax_warp(x, out):
    row, n = cuda.grid(1) // 32, x.shape[1]
    top, total = float32(-1e30), float32(0)
    for k in range(cuda.laneid, n, 32):
        top = max(top, x[row, k])
    for step in (16, 8, 4, 2, 1):
        top = max(top, cuda.shfl_xor_sync(0xFFFFFFFF, top, step))
    for k in range(cuda.laneid, n, 32):
        total += math.exp(x[row, k] - top)
    for step in (16, 8, 4, 2, 1):
        total += cuda.shfl_xor_sync(0xFFFFFFFF, total, step)
    for k in range(cuda.laneid, n, 32):
        out[row, k] = math.exp(x[row, k] - top) / total


CASES["softmax/thread_a_row"] = lambda: line(softmax_thread, 4096, 128, *squares(4096))
CASES["softmax/warp_a_row"] = lambda: line(softmax_warp, 4096 * 32, 128, *squares(4096))


@cuda.jit
def mandelbrot(out):
    x, y = cuda.grid(2)
    cr, ci = float32(x) / float32(700) - float32(2), float32(y) / float32(700) - float32(1.46)
    zr, zi, turns = float32(0), float32(0), 0
    while turns < 200 and zr * zr + zi * zi < float32(4):
        zr, zi = zr * zr - zi * zi + cr, float32(2) * zr * zi + ci
        turns += 1
    out[y, x] = turns


CASES["mandelbrot/block_16x16"] = lambda: plane(
    mandelbrot, 2048, 2048, (16, 16), zeros(2048, 2048, dtype=np.int32)
)
