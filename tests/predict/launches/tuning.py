"""Launches to develop the time model against, good and bad alike, as learners write them.

CASES maps "job/variant" to a function that returns (kernel, grid, block, args). The variants of one
job do the same work, and a launch can be repeated on the same arrays without changing what it does.
"""

import math

import numpy as np
from numba import cuda, float32, float64, int32, uint8, uint32
from numba.cuda import libdevice

CASES = {}
K, M = 1 << 10, 1 << 20
ALL_LANES = 0xFFFFFFFF


def add(job, build, **variants):
    """Register `build(variant)` under each variant's name."""
    for name, variant in variants.items():
        CASES[f"{job}/{name}"] = lambda variant=variant: build(variant)


def reals(*shape, seed=0):
    """Uniform between 0.5 and 1.5."""
    values = np.random.default_rng(seed).random(shape, np.float32)
    values += 0.5
    return values


def integers(low, high, shape, dtype=np.int32):
    return np.random.default_rng(1).integers(low, high, shape, dtype)


def output(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


def cover(kernel, threads, block, *args):
    """A launch with at least `threads` threads: a number, or one for each axis."""
    if isinstance(block, int):
        return kernel, math.ceil(threads / block), block, args
    return kernel, tuple(math.ceil(n / b) for n, b in zip(threads, block, strict=True)), block, args


@cuda.jit(device=True)
def warp_sum(value):
    for distance in (16, 8, 4, 2, 1):
        value += cuda.shfl_xor_sync(ALL_LANES, value, distance)
    return value


# N-body forces


@cuda.jit(device=True)
def pull_by_division(mass, squared):
    return mass / (squared * math.sqrt(squared))


@cuda.jit(device=True)
def pull_by_rsqrt(mass, squared):
    inverse = libdevice.rsqrtf(squared)
    return mass * inverse * inverse * inverse


@cuda.jit
def nbody_direct(bodies, forces):
    i = cuda.grid(1)
    if i >= bodies.shape[0]:
        return
    fx = fy = fz = float32(0)
    for j in range(bodies.shape[0]):
        dx = bodies[j, 0] - bodies[i, 0]
        dy = bodies[j, 1] - bodies[i, 1]
        dz = bodies[j, 2] - bodies[i, 2]
        scale = pull_by_division(bodies[j, 3], dx * dx + dy * dy + dz * dz + float32(0.01))
        fx, fy, fz = fx + dx * scale, fy + dy * scale, fz + dz * scale
    forces[i, 0], forces[i, 1], forces[i, 2] = fx, fy, fz


def nbody_tiled(pull, fastmath):
    @cuda.jit(fastmath=fastmath)
    def nbody(bodies, forces):
        tile = cuda.shared.array((128, 4), float32)
        i, t = cuda.grid(1), cuda.threadIdx.x
        x, y, z = bodies[i, 0], bodies[i, 1], bodies[i, 2]
        fx = fy = fz = float32(0)
        for first in range(0, bodies.shape[0], 128):
            for field in range(4):
                tile[t, field] = bodies[first + t, field]
            cuda.syncthreads()
            for j in range(128):
                dx, dy, dz = tile[j, 0] - x, tile[j, 1] - y, tile[j, 2] - z
                scale = pull(tile[j, 3], dx * dx + dy * dy + dz * dz + float32(0.01))
                fx, fy, fz = fx + dx * scale, fy + dy * scale, fz + dz * scale
            cuda.syncthreads()
        forces[i, 0], forces[i, 1], forces[i, 2] = fx, fy, fz

    return nbody


add(
    "nbody",
    lambda kernel: cover(kernel, 8 * K, 128, reals(8 * K, 4), output(8 * K, 3)),
    direct=nbody_direct,
    tiled=nbody_tiled(pull_by_division, False),
    tiled_rsqrt_fastmath=nbody_tiled(pull_by_rsqrt, True),
)


# Convolutions and a stencil


@cuda.jit
def conv1d_in_output(signal, taps, out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = 0
        for k in range(taps.size):
            out[i] += signal[i + k] * taps[k]


@cuda.jit
def conv1d_in_register(signal, taps, out):
    i = cuda.grid(1)
    if i < out.size:
        acc = float32(0)
        for k in range(taps.size):
            acc += signal[i + k] * taps[k]
        out[i] = acc


@cuda.jit
def conv1d_shared(signal, taps, out):
    window = cuda.shared.array(256 + 30, float32)
    weights = cuda.shared.array(31, float32)
    i, t = cuda.grid(1), cuda.threadIdx.x
    window[t] = signal[i]
    if t < 30:
        window[256 + t] = signal[i + 256]
    if t < 31:
        weights[t] = taps[t]
    cuda.syncthreads()
    acc = float32(0)
    for k in range(31):
        acc += window[t + k] * weights[k]
    out[i] = acc


add(
    "conv1d",
    lambda kernel: cover(kernel, 16 * M, 256, reals(16 * M + 30), reals(31), output(16 * M)),
    sum_in_output=conv1d_in_output,
    sum_in_register=conv1d_in_register,
    shared=conv1d_shared,
)


@cuda.jit(device=True)
def clamp(i, size):
    return min(max(i, 0), size - 1)


def conv2d_direct(x_is_row):
    @cuda.jit
    def conv2d(image, mask, out):
        x, y = cuda.grid(2)
        row, col = (x, y) if x_is_row else (y, x)
        height, width = image.shape
        if row >= height or col >= width:
            return
        reach, acc = mask.shape[0] // 2, float32(0)
        for i in range(mask.shape[0]):
            for j in range(mask.shape[1]):
                r, c = clamp(row + i - reach, height), clamp(col + j - reach, width)
                acc += image[r, c] * mask[i, j]
        out[row, col] = acc

    return conv2d


@cuda.jit
def conv2d_halo(image, mask, out):
    tile = cuda.shared.array((20, 20), float32)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    top, left = cuda.blockIdx.y * 16, cuda.blockIdx.x * 16
    height, width = image.shape
    for i in range(ty, 20, 16):
        for j in range(tx, 20, 16):
            tile[i, j] = image[clamp(top + i - 2, height), clamp(left + j - 2, width)]
    cuda.syncthreads()
    if top + ty < height and left + tx < width:
        acc = float32(0)
        for i in range(5):
            for j in range(5):
                acc += tile[ty + i, tx + j] * mask[i, j]
        out[top + ty, left + tx] = acc


add(
    "conv2d",
    lambda kernel: cover(
        kernel, (1500, 1500), (16, 16), reals(1500, 1500), reals(5, 5), output(1500, 1500)
    ),
    x_is_row=conv2d_direct(True),
    x_is_column=conv2d_direct(False),
    shared_halo=conv2d_halo,
)


def laplacian_points(x_is_slowest):
    @cuda.jit
    def laplacian(u, out):
        x, j, z = cuda.grid(3)
        i, k = (x, z) if x_is_slowest else (z, x)
        last = u.shape[0] - 1
        if 0 < i < last and 0 < j < last and 0 < k < last:
            around = u[i - 1, j, k] + u[i + 1, j, k] + u[i, j - 1, k] + u[i, j + 1, k]
            out[i, j, k] = around + u[i, j, k - 1] + u[i, j, k + 1] - float32(6) * u[i, j, k]

    return laplacian


@cuda.jit
def laplacian_marching(u, out):
    k, j = cuda.grid(2)
    last = u.shape[0] - 1
    if not (0 < j < last and 0 < k < last):
        return
    below, here = u[0, j, k], u[1, j, k]
    for i in range(1, last):
        above = u[i + 1, j, k]
        around = u[i, j - 1, k] + u[i, j + 1, k] + u[i, j, k - 1] + u[i, j, k + 1]
        out[i, j, k] = around + below + above - float32(6) * here
        below, here = here, above


def cube(variant):
    kernel, block = variant
    return cover(kernel, (320,) * len(block), block, reals(320, 320, 320), output(320, 320, 320))


add(
    "stencil3d",
    cube,
    x_is_slowest=(laplacian_points(True), (8, 8, 8)),
    x_is_fastest=(laplacian_points(False), (32, 4, 2)),
    marching=(laplacian_marching, (32, 8)),
)


# Particles of eight fields, of which a step uses six


@cuda.jit
def drift_structs(particles, dt):
    i = cuda.grid(1)
    if i < particles.shape[0]:
        for axis in range(3):
            particles[i, axis] += dt * particles[i, 3 + axis]


@cuda.jit
def drift_arrays(x, y, z, vx, vy, vz, dt):
    i = cuda.grid(1)
    if i < x.size:
        x[i] += dt * vx[i]
        y[i] += dt * vy[i]
        z[i] += dt * vz[i]


def drifting(kernel, n):
    fields = [reals(n, 8)] if kernel is drift_structs else [reals(n, seed=s) for s in range(6)]
    return cover(kernel, n, 256, *fields, np.float32(0.001))


LAYOUTS = {"array_of_structs": drift_structs, "struct_of_arrays": drift_arrays}
add("particles", lambda kernel: drifting(kernel, 8 * M), **LAYOUTS)
add("particles_in_l2", lambda kernel: drifting(kernel, 400_000), **LAYOUTS)


# Layer norm


@cuda.jit
def norm_thread(x, gain, out):
    row, width = cuda.grid(1), x.shape[1]
    if row >= x.shape[0]:
        return
    mean = variance = float32(0)
    for c in range(width):
        mean += x[row, c]
    mean /= float32(width)
    for c in range(width):
        variance += (x[row, c] - mean) ** 2
    deviation = math.sqrt(variance / float32(width) + float32(1e-5))
    for c in range(width):
        out[row, c] = (x[row, c] - mean) / deviation * gain[c]


@cuda.jit(device=True)
def block_sum(value):
    partial = cuda.shared.array(256, float32)
    t = cuda.threadIdx.x
    partial[t] = value
    cuda.syncthreads()
    half = cuda.blockDim.x // 2
    while half:
        if t < half:
            partial[t] += partial[t + half]
        cuda.syncthreads()
        half >>= 1
    total = partial[0]
    cuda.syncthreads()
    return total


def norm_team(team, team_sum):
    @cuda.jit
    def norm(x, gain, out):
        row, member, width = cuda.grid(1) // team, cuda.threadIdx.x % team, x.shape[1]
        total = squares = float32(0)
        for c in range(member, width, team):
            total += x[row, c]
            squares += x[row, c] * x[row, c]
        mean = team_sum(total) / float32(width)
        variance = team_sum(squares) / float32(width) - mean * mean
        scale = float32(1) / math.sqrt(variance + float32(1e-5))
        for c in range(member, width, team):
            out[row, c] = (x[row, c] - mean) * scale * gain[c]

    return norm


def normalising(variant):
    kernel, team = variant
    return cover(kernel, 24 * K * team, 256, reals(24 * K, 768), reals(768), output(24 * K, 768))


add(
    "layer_norm",
    normalising,
    thread_a_row=(norm_thread, 1),
    warp_a_row=(norm_team(32, warp_sum), 32),
    block_a_row=(norm_team(256, block_sum), 256),
)


# A prefix sum of each block of 512


@cuda.jit
def scan_serial(x, out):
    running = cuda.shared.array(512, float32)
    i, t = cuda.grid(1), cuda.threadIdx.x
    running[t] = x[i]
    cuda.syncthreads()
    if t == 0:
        for j in range(1, 512):
            running[j] += running[j - 1]
    cuda.syncthreads()
    out[i] = running[t]


@cuda.jit
def scan_doubling(x, out):
    running = cuda.shared.array(512, float32)
    i, t = cuda.grid(1), cuda.threadIdx.x
    running[t] = x[i]
    offset = 1
    while offset < cuda.blockDim.x:
        cuda.syncthreads()
        earlier = running[t - offset] if t >= offset else float32(0)
        cuda.syncthreads()
        running[t] += earlier
        offset *= 2
    out[i] = running[t]


@cuda.jit(device=True)
def warp_scan(value):
    for offset in (1, 2, 4, 8, 16):
        earlier = cuda.shfl_up_sync(ALL_LANES, value, offset)
        if cuda.laneid >= offset:
            value += earlier
    return value


@cuda.jit
def scan_shuffles(x, out):
    totals = cuda.shared.array(16, float32)
    i, warp, lane = cuda.grid(1), cuda.threadIdx.x // 32, cuda.laneid
    value = warp_scan(x[i])
    if lane == 31:
        totals[warp] = value
    cuda.syncthreads()
    out[i] = value + warp_sum(totals[lane] if lane < warp else float32(0))


add(
    "block_scan",
    lambda kernel: cover(kernel, 16 * M, 512, reals(16 * M), output(16 * M)),
    by_thread_0=scan_serial,
    doubling=scan_doubling,
    shuffles=scan_shuffles,
)


# A sparse matrix in CSR form times a vector


@cuda.jit
def csr_thread(starts, columns, values, x, y):
    row = cuda.grid(1)
    if row < y.size:
        dot = float32(0)
        for at in range(starts[row], starts[row + 1]):
            dot += values[at] * x[columns[at]]
        y[row] = dot


@cuda.jit
def csr_warp(starts, columns, values, x, y):
    row = cuda.grid(1) // 32
    if row >= y.size:
        return
    dot = float32(0)
    for at in range(starts[row] + cuda.laneid, starts[row + 1], 32):
        dot += values[at] * x[columns[at]]
    dot = warp_sum(dot)
    if cuda.laneid == 0:
        y[row] = dot


def sparse(kernel, rows, longest):
    starts = np.append(0, integers(1, longest + 1, rows)).cumsum().astype(np.int32)
    matrix = starts, integers(0, rows, starts[-1]), reals(starts[-1])
    threads = rows * 32 if kernel is csr_warp else rows
    return cover(kernel, threads, 128, *matrix, reals(rows), output(rows))


CSR = {"thread_a_row": csr_thread, "warp_a_row": csr_warp}
add("csr_long_rows", lambda kernel: sparse(kernel, 100_000, 300), **CSR)
add("csr_short_rows", lambda kernel: sparse(kernel, 300_000, 7), **CSR)


# The nearest of 32 centres in 16 dimensions


@cuda.jit(device=True)
def squared_distance(a, b):
    total = float32(0)
    for d in range(a.size):
        total += (a[d] - b[d]) * (a[d] - b[d])
    return total


@cuda.jit
def assign_slices(points, centres, labels):
    i = cuda.grid(1)
    if i >= labels.size:
        return
    best, nearest = float32(math.inf), 0
    for c in range(centres.shape[0]):
        distance = squared_distance(points[i], centres[c])
        if distance < best:
            best, nearest = distance, c
    labels[i] = nearest


@cuda.jit
def assign_cached(points, centres, labels):
    cached = cuda.shared.array((32, 16), float32)
    point = cuda.local.array(16, float32)
    for at in range(cuda.threadIdx.x, 32 * 16, cuda.blockDim.x):
        cached[at // 16, at % 16] = centres[at // 16, at % 16]
    cuda.syncthreads()
    i = cuda.grid(1)
    if i >= labels.size:
        return
    for d in range(16):
        point[d] = points[i, d]
    best, nearest = float32(math.inf), 0
    for c in range(32):
        distance = float32(0)
        for d in range(16):
            distance += (point[d] - cached[c, d]) ** 2
        if distance < best:
            best, nearest = distance, c
    labels[i] = nearest


add(
    "kmeans",
    lambda kernel: cover(
        kernel, M, 256, reals(M, 16), reals(32, 16, seed=1), output(M, dtype=np.int32)
    ),
    row_slices=assign_slices,
    shared_centres=assign_cached,
)


# Attention over 512 keys of 32 features, a thread for each query


@cuda.jit
def attention_in_output(q, k, v, out):
    i, features = cuda.grid(1), q.shape[1]
    if i >= q.shape[0]:
        return
    for d in range(features):
        out[i, d] = 0
    total = 0.0
    for j in range(k.shape[0]):
        score = 0.0
        for d in range(features):
            score += q[i, d] * k[j, d]
        weight = math.exp(score / math.sqrt(features))
        total += weight
        for d in range(features):
            out[i, d] += weight * v[j, d]
    for d in range(features):
        out[i, d] /= total


@cuda.jit
def attention_local(q, k, v, out):
    query, mixed = cuda.local.array(32, float32), cuda.local.array(32, float32)
    i = cuda.grid(1)
    if i >= q.shape[0]:
        return
    for d in range(32):
        query[d], mixed[d] = q[i, d] * float32(32**-0.5), 0
    total = float32(0)
    for j in range(k.shape[0]):
        score = float32(0)
        for d in range(32):
            score += query[d] * k[j, d]
        weight = math.exp(score)
        total += weight
        for d in range(32):
            mixed[d] += weight * v[j, d]
    for d in range(32):
        out[i, d] = mixed[d] / total


def attending(kernel):
    keys, values = reals(512, 32, seed=1), reals(512, 32, seed=2)
    return cover(kernel, 4096, 64, reals(4096, 32), keys, values, output(4096, 32))


add("attention", attending, sum_in_output=attention_in_output, local_arrays=attention_local)


# Collatz sequences


@cuda.jit
def collatz_dividing(steps):
    i = cuda.grid(1)
    if i < steps.size:
        n, count = i + 1, 0
        while n != 1:
            if n % 2 == 0:
                n //= 2
            else:
                n = 3 * n + 1
            count += 1
        steps[i] = count


@cuda.jit
def collatz_shifting(steps):
    i = cuda.grid(1)
    if i < steps.size:
        n, count = i + 1, 0
        while n != 1:
            odd = n & 1
            n = (3 * n + 1 if odd else n) >> 1
            count += 1 + odd
        steps[i] = count


add(
    "collatz",
    lambda kernel: cover(kernel, M, 128, output(M, dtype=np.int32)),
    dividing=collatz_dividing,
    shifting=collatz_shifting,
)


# Monte Carlo estimates of pi


@cuda.jit(device=True)
def lcg(state):
    state = (state * 48271) % 2147483647
    return state, state / 2147483647


@cuda.jit(device=True)
def xorshift(state):
    state = uint32(state ^ uint32(state << uint32(13)))
    state = uint32(state ^ uint32(state >> uint32(17)))
    state = uint32(state ^ uint32(state << uint32(5)))
    return state, float32(state) * float32(2**-32)


def darts(draw):
    @cuda.jit
    def throw(seeds, throws, hits):
        i = cuda.grid(1)
        state, inside = seeds[i], 0
        for _ in range(throws):
            state, x = draw(state)
            state, y = draw(state)
            if x * x + y * y < float32(1):
                inside += 1
        hits[i] = inside

    return throw


def throwing(variant):
    draw, dtype, threads = variant
    seeds, hits = integers(1, 2**31 - 1, threads, dtype), output(threads, dtype=np.int32)
    return cover(darts(draw), threads, 256, seeds, 32 * M // threads, hits)


add(
    "monte_carlo",
    throwing,
    lcg=(lcg, np.int64, 256 * K),
    xorshift=(xorshift, np.uint32, 256 * K),
    xorshift_32_blocks=(xorshift, np.uint32, 8 * K),
)


# Black-Scholes prices. With float64 for `real`, the constants are what bare literals would be.


def black_scholes(real, fastmath=False):
    @cuda.jit(device=True, fastmath=fastmath)
    def normal_cdf(d):
        return real(0.5) * (real(1) + math.erf(d * real(0.70710678)))

    @cuda.jit(fastmath=fastmath)
    def price(spot, strike, years, call):
        i = cuda.grid(1)
        if i >= call.size:
            return
        rate, volatility = real(0.02), real(0.3)
        spread = volatility * math.sqrt(years[i])
        growth = (rate + real(0.5) * volatility * volatility) * years[i]
        d = (math.log(spot[i] / strike[i]) + growth) / spread
        discounted = strike[i] * math.exp(-rate * years[i])
        call[i] = spot[i] * normal_cdf(d) - discounted * normal_cdf(d - spread)

    return price


def pricing(kernel, n):
    return cover(kernel, n, 256, *(reals(n, seed=s) for s in range(3)), output(n))


add(
    "black_scholes",
    lambda kernel: pricing(kernel, 12 * M),
    float32=black_scholes(float32),
    fastmath=black_scholes(float32, fastmath=True),
    accidental_float64=black_scholes(float64),
)
add("black_scholes_small", lambda kernel: pricing(kernel, 30_000), float32=black_scholes(float32))


# Colour to grey


@cuda.jit
def grey_floats(rgb, grey):
    row, col = cuda.grid(2)
    if row < grey.shape[0] and col < grey.shape[1]:
        level = 0.299 * rgb[row, col, 0] + 0.587 * rgb[row, col, 1] + 0.114 * rgb[row, col, 2]
        grey[row, col] = uint8(level)


@cuda.jit
def grey_integers(rgb, grey):
    col, row = cuda.grid(2)
    if row < grey.shape[0] and col < grey.shape[1]:
        pixel = rgb[row, col]
        grey[row, col] = (77 * pixel[0] + 150 * pixel[1] + 29 * pixel[2]) >> 8


def picture(height, width):
    return integers(1, 256, (height, width, 3), np.uint8), output(height, width, dtype=np.uint8)


CASES["grey/x_is_row"] = lambda: cover(grey_floats, (4320, 7680), (16, 16), *picture(4320, 7680))
CASES["grey/integers"] = lambda: cover(grey_integers, (7680, 4320), (64, 4), *picture(4320, 7680))
CASES["grey_small/integers"] = lambda: cover(grey_integers, (640, 480), (32, 8), *picture(480, 640))


# Column sums


@cuda.jit
def columns_thread(table, sums):
    col = cuda.grid(1)
    if col < sums.size:
        acc = float32(0)
        for row in range(table.shape[0]):
            acc += table[row, col]
        sums[col] = acc


@cuda.jit
def columns_block(table, sums):
    col, acc = cuda.blockIdx.x, float32(0)
    for row in range(cuda.threadIdx.x, table.shape[0], cuda.blockDim.x):
        acc += table[row, col]
    acc = block_sum(acc)
    if cuda.threadIdx.x == 0:
        sums[col] = acc


@cuda.jit
def columns_bands(table, sums):
    col, band = cuda.grid(2)
    acc = float32(0)
    for row in range(band * 64, band * 64 + 64):
        acc += table[row, col]
    cuda.atomic.add(sums, col, acc)


add(
    "column_sums",
    lambda launch: (*launch, (reals(8192, 3072), output(3072))),
    thread_a_column=(columns_thread, 24, 128),
    block_a_column=(columns_block, 3072, 256),
    bands_and_atomics=(columns_bands, (24, 128), (128, 1)),
)


# Scatter-add


@cuda.jit
def scatter_global(keys, amounts, totals):
    i = cuda.grid(1)
    if i < keys.size:
        cuda.atomic.add(totals, keys[i], amounts[i])


@cuda.jit
def scatter_shared(keys, amounts, totals):
    subtotals = cuda.shared.array(16, float32)
    i, t = cuda.grid(1), cuda.threadIdx.x
    if t < 16:
        subtotals[t] = 0
    cuda.syncthreads()
    if i < keys.size:
        cuda.atomic.add(subtotals, keys[i], amounts[i])
    cuda.syncthreads()
    if t < 16:
        cuda.atomic.add(totals, t, subtotals[t])


def scattering(kernel, dtype, bins):
    keys, amounts = integers(0, bins, 4 * M), integers(1, 5, 4 * M).astype(dtype)
    return cover(kernel, 4 * M, 256, keys, amounts, output(bins, dtype=dtype))


add(
    "scatter_few_bins",
    lambda variant: scattering(*variant, 16),
    float32=(scatter_global, np.float32),
    int32=(scatter_global, np.int32),
    shared_float32=(scatter_shared, np.float32),
)
add(
    "scatter_many_bins",
    lambda dtype: scattering(scatter_global, dtype, 2 * M),
    float32=np.float32,
    int32=np.int32,
)


# Stream compaction. The counter is never reset, so its slots wrap round.


@cuda.jit
def compact_global(x, limit, count, kept):
    i = cuda.grid(1)
    if i < x.size and x[i] > limit:
        kept[cuda.atomic.add(count, 0, 1) % kept.size] = x[i]


@cuda.jit
def compact_by_block(x, limit, count, kept):
    found, base = cuda.shared.array(1, int32), cuda.shared.array(1, int32)
    i, leader = cuda.grid(1), cuda.threadIdx.x == 0
    if leader:
        found[0] = 0
    cuda.syncthreads()
    keep, place = x[i] > limit, 0
    if keep:
        place = cuda.atomic.add(found, 0, 1)
    cuda.syncthreads()
    if leader:
        base[0] = cuda.atomic.add(count, 0, found[0])
    cuda.syncthreads()
    if keep:
        kept[(base[0] + place) % kept.size] = x[i]


add(
    "compaction",
    lambda kernel: cover(
        kernel, 8 * M, 256, reals(8 * M), np.float32(1.2), output(1, dtype=np.int32), output(4 * M)
    ),
    one_counter=compact_global,
    counter_a_block=compact_by_block,
)


# Binary search


@cuda.jit
def bisect(table, queries, places):
    i = cuda.grid(1)
    if i >= queries.size:
        return
    low, high, wanted = 0, table.size, queries[i]
    while low < high:
        middle = (low + high) // 2
        if table[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    places[i] = low


def searching(entries, arrange):
    table, queries = np.arange(1, 3 * entries, 3, np.int32), integers(1, 3 * entries, 2 * M)
    return cover(bisect, 2 * M, 256, table, arrange(queries), output(2 * M, dtype=np.int32))


add("search", lambda arrange: searching(48 * M, arrange), shuffled=np.asarray, in_order=np.sort)
add("search_in_l2", lambda arrange: searching(M, arrange), shuffled=np.asarray)


# A running median of 15


@cuda.jit
def median_insertion(signal, out):
    window, i = cuda.local.array(15, float32), cuda.grid(1)
    if i >= out.size:
        return
    for k in range(15):
        value, j = signal[i + k], k
        while j > 0 and window[j - 1] > value:
            window[j] = window[j - 1]
            j -= 1
        window[j] = value
    out[i] = window[7]


@cuda.jit
def median_min_max(signal, out):
    window, i = cuda.local.array(15, float32), cuda.grid(1)
    if i >= out.size:
        return
    for k in range(15):
        window[k] = signal[i + k]
    for _ in range(8):
        for j in range(14):
            a, b = window[j], window[j + 1]
            window[j], window[j + 1] = min(a, b), max(a, b)
    out[i] = window[7]


add(
    "median",
    lambda kernel: cover(kernel, 4 * M, 128, reals(4 * M + 14), output(4 * M)),
    insertion_sort=median_insertion,
    min_max_passes=median_min_max,
)


# Four branches, chosen by lane or by warp


@cuda.jit
def branches(x, shift, turns, out):
    i = cuda.grid(1)
    value, kind = x[i], (i >> shift) & 3
    if kind == 0:
        for _ in range(turns):
            value = value * float32(0.99) + float32(0.01)
    elif kind == 1:
        for _ in range(turns):
            value = math.sqrt(value + float32(1))
    elif kind == 2:
        for _ in range(turns):
            value = float32(1) / (value + float32(1))
    else:
        for _ in range(turns):
            value = value * (float32(2) - value)
    out[i] = value


add(
    "branches",
    lambda shift: cover(branches, 2 * M, 256, reals(2 * M), shift, 60, output(2 * M)),
    by_lane=0,
    by_warp=5,
)


# A bias for each channel of a batch of images


@cuda.jit
def bias_unravelled(x, bias, out):
    i = cuda.grid(1)
    if i < x.size:
        _, channels, height, width = x.shape
        col, row = i % width, i // width % height
        channel, image = i // (width * height) % channels, i // (width * height * channels)
        out[image, channel, row, col] = x[image, channel, row, col] + bias[channel]


@cuda.jit
def bias_from_grid(x, bias, out):
    image, channel = cuda.blockIdx.z, cuda.blockIdx.y
    col, row = cuda.threadIdx.x, cuda.blockIdx.x * cuda.blockDim.y + cuda.threadIdx.y
    out[image, channel, row, col] = x[image, channel, row, col] + bias[channel]


add(
    "channel_bias",
    lambda launch: (*launch, (reals(64, 96, 56, 56), reals(96), output(64, 96, 56, 56))),
    divide_and_modulo=(bias_unravelled, 64 * 96 * 56 * 56 // 256, 256),
    from_the_grid=(bias_from_grid, (14, 96, 64), (56, 4)),
)


# A leaky ReLU, on anything from one thread to a full grid


@cuda.jit
def leaky_relu(x, out):
    i, stride = cuda.grid(1), cuda.gridsize(1)
    while i < x.size:
        value = x[i] - float32(1)
        out[i] = value if value > 0 else float32(0.01) * value
        i += stride


add(
    "while_stride",
    lambda blocks: (leaky_relu, blocks, 256, (reals(24 * M), output(24 * M))),
    grid_of_80=80,
    grid_of_1024=1024,
)
add(
    "small_job",
    lambda shape: (leaky_relu, *shape, (reals(40_000), output(40_000))),
    one_thread=(1, 1),
    one_block=(1, 512),
    thread_an_element=(157, 256),
)


# One step of a bitonic sort


@cuda.jit
def bitonic_elements(keys, run, distance, out):
    i = cuda.grid(1)
    partner = i ^ distance
    if partner > i:
        a, b = keys[i], keys[partner]
        if (a > b) == (i & run == 0):
            a, b = b, a
        out[i], out[partner] = a, b


@cuda.jit
def bitonic_pairs(keys, run, distance, out):
    pair = cuda.grid(1)
    i = 2 * pair - (pair & (distance - 1))
    a, b = keys[i], keys[i + distance]
    if (a > b) == (i & run == 0):
        a, b = b, a
    out[i], out[i + distance] = a, b


def exchanging(variant):
    kernel, threads = variant
    return cover(kernel, threads, 256, reals(2 * M), 1024, 4, output(2 * M))


add(
    "bitonic_step",
    exchanging,
    thread_an_element=(bitonic_elements, 2 * M),
    thread_a_pair=(bitonic_pairs, M),
)


# How many earlier elements are larger: a triangle of comparisons


@cuda.jit
def inversions_thread(x, counts):
    i = cuda.grid(1)
    if i < x.size:
        larger = 0
        for j in range(i):
            if x[j] > x[i]:
                larger += 1
        counts[i] = larger


@cuda.jit
def inversions_warp(x, counts):
    i, larger = cuda.grid(1) // 32, 0
    for j in range(cuda.laneid, i, 32):
        if x[j] > x[i]:
            larger += 1
    larger = warp_sum(larger)
    if cuda.laneid == 0:
        counts[i] = larger


def comparing(variant):
    kernel, team = variant
    return cover(kernel, 12_000 * team, 128, reals(12_000), output(12_000, dtype=np.int32))


add(
    "triangle",
    comparing,
    thread_an_element=(inversions_thread, 1),
    warp_an_element=(inversions_warp, 32),
)
