"""Held-out launches: everyday kernels, written without sight of the model, to measure its error.

CASES maps "job/variant" to a function that returns (kernel, grid, block, args). The variants of one
job do the same work on the same data.
"""

import math

import numpy as np
from numba import cuda, float32, float64, int32

CASES = {}
M = 1 << 20
WARP = 0xFFFFFFFF


def reals(seed, *shape, dtype=np.float32):
    return np.random.default_rng(seed).random(shape, dtype)


def whole(seed, top, *shape, dtype=np.int32):
    return np.random.default_rng(seed).integers(0, top, shape, dtype)


def result(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


def job(name, data, **variants):
    """Register variants given as (kernel, threads wanted along each axis, block)."""
    for variant, (kernel, threads, block) in variants.items():
        if isinstance(block, int):
            grid = math.ceil(threads / block)
        else:
            grid = tuple(math.ceil(t / b) for t, b in zip(threads, block, strict=True))
        CASES[f"{name}/{variant}"] = lambda k=kernel, g=grid, b=block: (k, g, b, data())


@cuda.jit(device=True)
def warp_total(value):
    gap = 16
    while gap > 0:
        value += cuda.shfl_down_sync(WARP, value, gap)
        gap //= 2
    return value


@cuda.jit
def squared_error_atomic(a, b, out):
    i = cuda.grid(1)
    if i < a.size:
        cuda.atomic.add(out, 0, (a[i] - b[i]) ** 2)


@cuda.jit
def squared_error_tree(a, b, out):
    part = cuda.shared.array(256, float64)
    i, t = cuda.grid(1), cuda.threadIdx.x
    part[t] = (a[i] - b[i]) ** 2 if i < a.size else 0.0
    cuda.syncthreads()
    half = cuda.blockDim.x // 2
    while half > 0:
        if t < half:
            part[t] += part[t + half]
        cuda.syncthreads()
        half //= 2
    if t == 0:
        cuda.atomic.add(out, 0, part[0])


@cuda.jit
def squared_error_shuffle(a, b, out):
    total = 0.0
    for i in range(cuda.grid(1), a.size, cuda.gridsize(1)):
        total += (a[i] - b[i]) ** 2
    total = warp_total(total)
    if cuda.laneid == 0:
        cuda.atomic.add(out, 0, total)


job(
    "squared_error",
    lambda: (
        reals(1, 8 * M, dtype=np.float64),
        reals(2, 8 * M, dtype=np.float64),
        result(1, dtype=np.float64),
    ),
    atomic_each=(squared_error_atomic, 8 * M, 256),
    shared_tree=(squared_error_tree, 8 * M, 256),
    loop_and_shuffle=(squared_error_shuffle, 1024 * 256, 256),
)


@cuda.jit(device=True)
def edge_strength(p, r, c):
    right = p[r - 1, c + 1] + 2 * p[r, c + 1] + p[r + 1, c + 1]
    left = p[r - 1, c - 1] + 2 * p[r, c - 1] + p[r + 1, c - 1]
    below = p[r + 1, c - 1] + 2 * p[r + 1, c] + p[r + 1, c + 1]
    above = p[r - 1, c - 1] + 2 * p[r - 1, c] + p[r - 1, c + 1]
    return math.sqrt((right - left) ** 2 + (below - above) ** 2)


@cuda.jit
def sobel_row_first(image, out):
    r, c = cuda.grid(2)
    if r < out.shape[0] and c < out.shape[1]:
        out[r, c] = edge_strength(image, r + 1, c + 1)


@cuda.jit
def sobel_column_first(image, out):
    c, r = cuda.grid(2)
    if r < out.shape[0] and c < out.shape[1]:
        out[r, c] = edge_strength(image, r + 1, c + 1)


@cuda.jit
def sobel_tiled(image, out):
    tile = cuda.shared.array((18, 18), float32)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    left, top = cuda.blockIdx.x * 16, cuda.blockIdx.y * 16
    for r in range(ty, 18, 16):
        for c in range(tx, 18, 16):
            tile[r, c] = image[top + r, left + c]
    cuda.syncthreads()
    out[top + ty, left + tx] = edge_strength(tile, ty + 1, tx + 1)


job(
    "sobel",
    lambda: (reals(3, 2162, 3842), result(2160, 3840)),
    row_first=(sobel_row_first, (2160, 3840), (32, 32)),
    column_first=(sobel_column_first, (3840, 2160), (32, 8)),
    tiled=(sobel_tiled, (3840, 2160), (16, 16)),
)


@cuda.jit
def manhattan(a, b, out):
    i, j = cuda.grid(2)
    if i < a.shape[0] and j < b.shape[0]:
        total = float32(0)
        for k in range(a.shape[1]):
            total += abs(a[i, k] - b[j, k])
        out[i, j] = total


@cuda.jit
def manhattan_in_output(a, b, out):
    j, i = cuda.grid(2)
    if i < a.shape[0] and j < b.shape[0]:
        out[i, j] = 0
        for k in range(a.shape[1]):
            out[i, j] += abs(a[i, k] - b[j, k])


@cuda.jit
def manhattan_tiled(a, b, out):
    some_a = cuda.shared.array((16, 17), float32)
    some_b = cuda.shared.array((16, 17), float32)
    j, i = cuda.grid(2)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    total = float32(0)
    for start in range(0, a.shape[1], 16):
        some_a[ty, tx] = a[i, start + tx]
        some_b[ty, tx] = b[cuda.blockIdx.x * 16 + ty, start + tx]
        cuda.syncthreads()
        for k in range(16):
            total += abs(some_a[ty, k] - some_b[tx, k])
        cuda.syncthreads()
    out[i, j] = total


job(
    "distance_matrix",
    lambda: (reals(4, 2000, 48), reals(5, 2000, 48), result(2000, 2000)),
    plain=(manhattan, (2000, 2000), (16, 16)),
    adds_into_output=(manhattan_in_output, (2000, 2000), (16, 16)),
    tiled=(manhattan_tiled, (2000, 2000), (16, 16)),
)


@cuda.jit
def argmax_thread(scores, out):
    row = cuda.grid(1)
    if row < out.size:
        best = 0
        for k in range(1, scores.shape[1]):
            if scores[row, k] > scores[row, best]:
                best = k
        out[row] = best


@cuda.jit
def argmax_warp(scores, out):
    row = cuda.grid(1) // 32
    top, best = float32(-1), 0
    for k in range(cuda.laneid, scores.shape[1], 32):
        if scores[row, k] > top:
            top, best = scores[row, k], k
    for gap in (16, 8, 4, 2, 1):
        other_top = cuda.shfl_down_sync(WARP, top, gap)
        other_best = cuda.shfl_down_sync(WARP, best, gap)
        if other_top > top:
            top, best = other_top, other_best
    if cuda.laneid == 0:
        out[row] = best


job(
    "argmax",
    lambda: (reals(6, 50_000, 1000), result(50_000, dtype=np.int32)),
    thread_a_row=(argmax_thread, 50_000, 256),
    warp_a_row=(argmax_warp, 50_000 * 32, 256),
)


@cuda.jit
def gelu_literals(x, out):
    i = cuda.grid(1)
    if i < x.size:
        v = x[i]
        out[i] = 0.5 * v * (1.0 + math.tanh(0.7978845608 * (v + 0.044715 * v**3)))


@cuda.jit(device=True)
def gelu(v):
    inner = float32(0.7978845608) * (v + float32(0.044715) * v * v * v)
    return float32(0.5) * v * (float32(1) + math.tanh(inner))


@cuda.jit
def gelu_single(x, out):
    i = cuda.grid(1)
    if i < x.size:
        out[i] = gelu(x[i])


@cuda.jit
def gelu_chunks(x, out):
    start = cuda.grid(1) * 64
    for i in range(start, min(start + 64, x.size)):
        out[i] = gelu(x[i])


job(
    "gelu",
    lambda: (reals(7, 25_000_000) * 6 - 3, result(25_000_000)),
    double_literals=(gelu_literals, 25_000_000, 256),
    single=(gelu_single, 25_000_000, 256),
    chunk_a_thread=(gelu_chunks, 25_000_000 // 64, 128),
)


@cuda.jit(device=True)
def resampled(image, out, x, y, channel):
    u = x * (image.shape[1] - 1) / out.shape[1]
    v = y * (image.shape[0] - 1) / out.shape[0]
    c, r = int(u), int(v)
    u, v = u - c, v - r
    upper = (1 - u) * image[r, c, channel] + u * image[r, c + 1, channel]
    lower = (1 - u) * image[r + 1, c, channel] + u * image[r + 1, c + 1, channel]
    return (1 - v) * upper + v * lower


@cuda.jit
def resize_pixel(image, out):
    x, y = cuda.grid(2)
    if y < out.shape[0] and x < out.shape[1]:
        for channel in range(3):
            out[y, x, channel] = resampled(image, out, x, y, channel)


@cuda.jit
def resize_channel(image, out):
    y, x, channel = cuda.grid(3)
    if y < out.shape[0] and x < out.shape[1]:
        out[y, x, channel] = resampled(image, out, x, y, channel)


job(
    "resize",
    lambda: (whole(8, 256, 720, 1280, 3, dtype=np.uint8), result(1080, 1920, 3, dtype=np.uint8)),
    thread_a_pixel=(resize_pixel, (1920, 1080), (32, 8)),
    thread_a_channel=(resize_channel, (1080, 1920, 3), (16, 16, 1)),
)


@cuda.jit
def midpoint_rule(low, high, steps, out):
    width = (high - low) / steps
    total = 0.0
    for i in range(cuda.grid(1), steps, cuda.gridsize(1)):
        x = low + (i + 0.5) * width
        total += math.exp(-x * x) * math.cos(3 * x)
    cuda.atomic.add(out, 0, total * width)


job(
    "quadrature",
    lambda: (-4.0, 4.0, 20_000_000, result(1, dtype=np.float64)),
    blocks_8=(midpoint_rule, 8 * 256, 256),
    blocks_512=(midpoint_rule, 512 * 256, 256),
    blocks_16384=(midpoint_rule, 16384 * 256, 256),
)


@cuda.jit
def group_totals_global(group, value, totals, counts):
    i = cuda.grid(1)
    if i < group.size:
        cuda.atomic.add(totals, group[i], value[i])
        cuda.atomic.add(counts, group[i], 1)


@cuda.jit
def group_totals_shared(group, value, totals, counts):
    my_totals = cuda.shared.array(50, float32)
    my_counts = cuda.shared.array(50, int32)
    t = cuda.threadIdx.x
    if t < 50:
        my_totals[t] = 0
        my_counts[t] = 0
    cuda.syncthreads()
    for i in range(cuda.grid(1), group.size, cuda.gridsize(1)):
        cuda.atomic.add(my_totals, group[i], value[i])
        cuda.atomic.add(my_counts, group[i], 1)
    cuda.syncthreads()
    if t < 50:
        cuda.atomic.add(totals, t, my_totals[t])
        cuda.atomic.add(counts, t, my_counts[t])


job(
    "group_means",
    lambda: (whole(9, 50, 10**7), reals(10, 10**7), result(50), result(50, dtype=np.int32)),
    global_atomics=(group_totals_global, 10**7, 256),
    shared_atomics=(group_totals_shared, 10**7, 256),
    shared_atomics_loop=(group_totals_shared, 528 * 256, 256),
)


@cuda.jit(device=True)
def insert_all(source, target):
    for k in range(32):
        value, place = source[k], k
        while place > 0 and target[place - 1] > value:
            target[place] = target[place - 1]
            place -= 1
        target[place] = value


@cuda.jit
def sort_rows_global(rows, out):
    i = cuda.grid(1)
    if i < rows.shape[0]:
        insert_all(rows[i], out[i])


@cuda.jit
def sort_rows_local(rows, out):
    mine = cuda.local.array(32, float32)
    i = cuda.grid(1)
    if i < rows.shape[0]:
        insert_all(rows[i], mine)
        for k in range(32):
            out[i, k] = mine[k]


@cuda.jit
def sort_rows_by_rank(rows, out):
    i, lane = cuda.grid(1) // 32, cuda.laneid
    value, rank = rows[i, lane], 0
    for k in range(32):
        other = cuda.shfl_sync(WARP, value, k)
        if other < value or (other == value and k < lane):
            rank += 1
    out[i, rank] = value


job(
    "sort_rows",
    lambda: (reals(11, 100_000, 32), result(100_000, 32)),
    insertion_global=(sort_rows_global, 100_000, 128),
    insertion_local=(sort_rows_local, 100_000, 128),
    warp_ranks=(sort_rows_by_rank, 100_000 * 32, 128),
)


@cuda.jit
def gcd_remainders(a, b, out):
    i = cuda.grid(1)
    if i < out.size:
        p, q = a[i], b[i]
        while q != 0:
            p, q = q, p % q
        out[i] = p


@cuda.jit
def gcd_binary(a, b, out):
    i = cuda.grid(1)
    if i < out.size:
        p, q, twos = a[i], b[i], 0
        while (p | q) & 1 == 0:
            p, q, twos = p >> 1, q >> 1, twos + 1
        while q != 0:
            while p & 1 == 0:
                p >>= 1
            while q & 1 == 0:
                q >>= 1
            p, q = min(p, q), abs(p - q)
        out[i] = p << twos


job(
    "gcd",
    lambda: (
        whole(12, 10**9, 2 * M) + 1,
        whole(13, 10**9, 2 * M) + 1,
        result(2 * M, dtype=np.int32),
    ),
    remainders=(gcd_remainders, 2 * M, 256),
    binary=(gcd_binary, 2 * M, 256),
)


@cuda.jit
def normalise_pixel(images, mean, spread, out):
    x, y, n = cuda.grid(3)
    if x < images.shape[2] and y < images.shape[1]:
        for c in range(3):
            out[n, c, y, x] = (images[n, y, x, c] - mean[c]) / spread[c]


@cuda.jit
def normalise_flat(images, mean, spread, out):
    i = cuda.grid(1)
    if i < images.size:
        _, height, width, channels = images.shape
        c = i % channels
        x = i // channels % width
        y = i // (channels * width) % height
        n = i // (channels * width * height)
        out[n, c, y, x] = (images[n, y, x, c] - mean[c]) / spread[c]


job(
    "image_batch",
    lambda: (
        whole(14, 256, 128, 224, 224, 3, dtype=np.uint8),
        reals(15, 3) + 120,
        reals(16, 3) + 58,
        result(128, 3, 224, 224),
    ),
    grid_3d=(normalise_pixel, (224, 224, 128), (32, 8, 1)),
    cube_blocks=(normalise_pixel, (224, 224, 128), (4, 4, 4)),
    flat_index=(normalise_flat, 128 * 224 * 224 * 3, 256),
)


@cuda.jit
def reverse_in_place(x):
    for i in range(cuda.grid(1), x.size // 2, cuda.gridsize(1)):
        j = x.size - 1 - i
        x[i], x[j] = x[j], x[i]


job(
    "reverse",
    lambda: (whole(17, 1000, 4_000_000),),
    one_block=(reverse_in_place, 1024, 1024),
    thread_a_pair=(reverse_in_place, 2_000_000, 128),
)


@cuda.jit
def covariance_thread(x, mean, out):
    i, j = cuda.grid(2)
    if i < out.shape[0] and j < out.shape[1]:
        total = 0.0
        for k in range(x.shape[0]):
            total += (x[k, i] - mean[i]) * (x[k, j] - mean[j])
        out[j, i] = total / (x.shape[0] - 1)


@cuda.jit
def covariance_warp(x, mean, out):
    i, j = cuda.blockIdx.x, cuda.blockIdx.y
    total = 0.0
    for k in range(cuda.threadIdx.x, x.shape[0], 32):
        total += (x[k, i] - mean[i]) * (x[k, j] - mean[j])
    total = warp_total(total)
    if cuda.threadIdx.x == 0:
        out[j, i] = total / (x.shape[0] - 1)


def observations():
    x = reals(18, 10_000, 100, dtype=np.float64)
    return x, x.mean(axis=0), result(100, 100, dtype=np.float64)


job(
    "covariance",
    observations,
    thread_an_entry=(covariance_thread, (100, 100), (16, 16)),
    warp_an_entry=(covariance_warp, (100 * 32, 100), (32, 1)),
)


@cuda.jit
def pendulum_registers(start, steps, dt, angle, speed):
    i = cuda.grid(1)
    if i < start.size:
        a, w = start[i], float32(0)
        for _ in range(steps):
            w -= dt * float32(9.81) * math.sin(a)
            a += dt * w
        angle[i], speed[i] = a, w


@cuda.jit
def pendulum_arrays(start, steps, dt, angle, speed):
    i = cuda.grid(1)
    if i < start.size:
        angle[i], speed[i] = start[i], 0
        for _ in range(steps):
            speed[i] -= dt * 9.81 * math.sin(angle[i])
            angle[i] += dt * speed[i]


job(
    "pendulums",
    lambda: (reals(19, 10_000) * 3, 1000, np.float32(0.01), result(10_000), result(10_000)),
    registers=(pendulum_registers, 10_000, 64),
    registers_block_1024=(pendulum_registers, 10_000, 1024),
    state_in_arrays=(pendulum_arrays, 10_000, 64),
)


@cuda.jit
def solve_small(matrices, sides, out):
    m = cuda.local.array((6, 7), float64)
    i = cuda.grid(1)
    if i < out.shape[0]:
        for r in range(6):
            for c in range(6):
                m[r, c] = matrices[i, r, c]
            m[r, 6] = sides[i, r]
        for p in range(6):
            for r in range(6):
                if r != p:
                    factor = m[r, p] / m[p, p]
                    for c in range(p, 7):
                        m[r, c] -= factor * m[p, c]
        for r in range(6):
            out[i, r] = m[r, 6] / m[r, r]


@cuda.jit
def solve_small_shared(matrices, sides, out):
    m = cuda.shared.array((6, 7), float64)
    i, c, r = cuda.blockIdx.x, cuda.threadIdx.x, cuda.threadIdx.y
    m[r, c] = matrices[i, r, c] if c < 6 else sides[i, r]
    cuda.syncthreads()
    for p in range(6):
        change = m[r, p] / m[p, p] * m[p, c]
        cuda.syncthreads()
        if r != p:
            m[r, c] -= change
        cuda.syncthreads()
    if c == 6:
        out[i, r] = m[r, 6] / m[r, r]


job(
    "small_systems",
    lambda: (
        reals(20, 300_000, 6, 6, dtype=np.float64) + 6 * np.eye(6),
        reals(21, 300_000, 6, dtype=np.float64),
        result(300_000, 6, dtype=np.float64),
    ),
    thread_a_system=(solve_small, 300_000, 128),
    block_a_system=(solve_small_shared, (300_000 * 7, 6), (7, 6)),
)


@cuda.jit(device=True)
def potential_at(charges, x, y, z):
    total = float32(0)
    for k in range(charges.shape[0]):
        dx, dy, dz = x - charges[k, 0], y - charges[k, 1], z - charges[k, 2]
        total += charges[k, 3] / math.sqrt(dx * dx + dy * dy + dz * dz + float32(1e-6))
    return total


@cuda.jit
def potential(charges, h, out):
    x, y, z = cuda.grid(3)
    out[z, y, x] = potential_at(charges, float32(x) * h, float32(y) * h, float32(z) * h)


@cuda.jit(fastmath=True)
def potential_shared(charges, h, out):
    copy = cuda.shared.array((256, 4), float32)
    x, y, z = cuda.grid(3)
    t = cuda.threadIdx.x + 8 * cuda.threadIdx.y + 64 * cuda.threadIdx.z
    for k in range(4):
        copy[t, k] = charges[t, k]
    cuda.syncthreads()
    out[z, y, x] = potential_at(copy, float32(x) * h, float32(y) * h, float32(z) * h)


@cuda.jit
def potential_scatter(charges, h, out):
    k = cuda.threadIdx.x
    y, z = cuda.blockIdx.x, cuda.blockIdx.y
    for x in range(out.shape[2]):
        part = potential_at(charges[k : k + 1], float32(x) * h, float32(y) * h, float32(z) * h)
        cuda.atomic.add(out, (z, y, x), part)


job(
    "electric_potential",
    lambda: (reals(22, 256, 4), np.float32(1 / 64), result(64, 64, 64)),
    thread_a_point=(potential, (64, 64, 64), (8, 8, 4)),
    shared_fastmath=(potential_shared, (64, 64, 64), (8, 8, 4)),
    thread_a_charge=(potential_scatter, (64 * 256, 64), (256, 1)),
)


@cuda.jit
def follow_links(link, weight, hops, out):
    for i in range(cuda.grid(1), out.size, cuda.gridsize(1)):
        node, total = i, float32(0)
        for _ in range(hops):
            total += weight[node]
            node = link[node]
        out[i] = total


job(
    "linked_lists",
    lambda: (whole(23, 24 * M, 24 * M), reals(24, 24 * M), 100, result(16_384)),
    thread_a_list=(follow_links, 16_384, 128),
    four_blocks=(follow_links, 4 * 256, 256),
)


@cuda.jit
def blend_pixels(front, back, alpha, out):
    x, y = cuda.grid(2)
    if y < out.shape[0] and x < out.shape[1]:
        a = alpha[y, x]
        for c in range(3):
            out[y, x, c] = (a * front[y, x, c] + (255 - a) * back[y, x, c]) // 255


@cuda.jit
def blend_rows(front, back, alpha, out):
    y = cuda.grid(1)
    if y < out.shape[0]:
        for x in range(out.shape[1]):
            a = alpha[y, x]
            for c in range(3):
                out[y, x, c] = (a * front[y, x, c] + (255 - a) * back[y, x, c]) // 255


job(
    "alpha_blend",
    lambda: (
        whole(25, 256, 1080, 1920, 3, dtype=np.uint8),
        whole(26, 256, 1080, 1920, 3, dtype=np.uint8),
        whole(27, 256, 1080, 1920, dtype=np.uint8),
        result(1080, 1920, 3, dtype=np.uint8),
    ),
    thread_a_pixel=(blend_pixels, (1920, 1080), (16, 16)),
    thread_a_row=(blend_rows, 1080, 64),
)


@cuda.jit
def count_words_atomic(text, out):
    i = cuda.grid(1)
    if i < text.size and text[i] != 32 and (i == 0 or text[i - 1] == 32):
        cuda.atomic.add(out, 0, 1)


@cuda.jit
def count_words_block(text, out):
    i = cuda.grid(1)
    starts = i < text.size and text[i] != 32 and (i == 0 or text[i - 1] == 32)
    count = cuda.syncthreads_count(int32(starts))
    if cuda.threadIdx.x == 0:
        cuda.atomic.add(out, 0, count)


@cuda.jit
def count_words_chunks(text, out):
    first, count = cuda.grid(1) * 1000, 0
    for i in range(first, min(first + 1000, text.size)):
        if text[i] != 32 and (i == 0 or text[i - 1] == 32):
            count += 1
    cuda.atomic.add(out, 0, count)


def prose():
    text = whole(28, 32, 30_000_000, dtype=np.uint8) + 97
    text[text > 122] = 32
    return text, result(1, dtype=np.int32)


job(
    "word_count",
    prose,
    atomic_each=(count_words_atomic, 30_000_000, 256),
    block_count=(count_words_block, 30_000_000, 512),
    chunk_a_thread=(count_words_chunks, 30_000, 128),
)


@cuda.jit
def drawdown(prices, out):
    i = cuda.grid(1)
    if i < out.size:
        peak, worst = prices[i, 0], float32(0)
        for day in range(prices.shape[1]):
            peak = max(peak, prices[i, day])
            worst = max(worst, (peak - prices[i, day]) / peak)
        out[i] = worst


def price_paths(order):
    by_day = (100 + np.cumsum(reals(29, 750, 40_000) - 0.5, axis=0)).T
    return np.array(by_day, order=order), result(40_000)


job("drawdown", lambda: price_paths("C"), row_major=(drawdown, 40_000, 128))
job("drawdown", lambda: price_paths("F"), column_major=(drawdown, 40_000, 128))


@cuda.jit
def dilate_all(mask, radius, out):
    x, y = cuda.grid(2)
    height, width = mask.shape
    if x < width and y < height:
        found = 0
        for r in range(y - radius, y + radius + 1):
            for c in range(x - radius, x + radius + 1):
                if 0 <= r < height and 0 <= c < width:
                    found |= mask[r, c]
        out[y, x] = found


@cuda.jit
def dilate_early_exit(mask, radius, out):
    x, y = cuda.grid(2)
    height, width = mask.shape
    if x < width and y < height:
        for r in range(max(y - radius, 0), min(y + radius + 1, height)):
            for c in range(max(x - radius, 0), min(x + radius + 1, width)):
                if mask[r, c]:
                    out[y, x] = 1
                    return
        out[y, x] = 0


@cuda.jit
def dilate_stamp(mask, radius, out):
    x, y = cuda.grid(2)
    height, width = mask.shape
    if x < width and y < height and mask[y, x]:
        for r in range(max(y - radius, 0), min(y + radius + 1, height)):
            for c in range(max(x - radius, 0), min(x + radius + 1, width)):
                out[r, c] = 1


job(
    "dilation",
    lambda: (
        (reals(30, 2048, 2048) < 0.03).astype(np.uint8),
        3,
        result(2048, 2048, dtype=np.uint8),
    ),
    whole_window=(dilate_all, (2048, 2048), (16, 16)),
    early_exit=(dilate_early_exit, (2048, 2048), (16, 16)),
    stamp=(dilate_stamp, (2048, 2048), (16, 16)),
)
