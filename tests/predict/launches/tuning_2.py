"""A second set of launches to develop the time model against.

CASES maps "job/variant" to a function that returns (kernel, grid, block, args). The variants of one
job do the same work, and a launch does the same work each time it is repeated on the same arrays.
"""

import math

import numpy as np
from numba import cuda, float32, float64, int32, uint8, uint32, uint64

CASES = {}
FULL_MASK = 0xFFFFFFFF


def job(name, **variants):
    """Register the decorated builder once for each variant's tuple of arguments."""

    def register(build):
        for variant, settings in variants.items():
            CASES[f"{name}/{variant}"] = lambda settings=settings: build(*settings)
        return build

    return register


def rng(seed=1):
    return np.random.default_rng(seed)


def noise(shape, dtype=np.float32, seed=1):
    return rng(seed).random(shape, dtype)


def octets(shape, low=0, high=256, seed=1):
    return rng(seed).integers(low, high, shape, np.uint8)


def launch(kernel, extent, block, *args):
    """Enough blocks to give each point of `extent` a thread."""
    if isinstance(block, int):
        return kernel, math.ceil(extent / block), block, args
    return kernel, tuple(math.ceil(e / b) for e, b in zip(extent, block, strict=True)), block, args


# Rotating an 8-bit image with bilinear sampling


@cuda.jit(device=True)
def lerp(a, b, t):
    return a + (b - a) * t


@cuda.jit
def rotate(image, angle, out):
    x, y = cuda.grid(2)
    h, w = image.shape
    if x >= w or y >= h:
        return
    c, s = math.cos(angle), math.sin(angle)
    u = c * (x - w / 2) - s * (y - h / 2) + w / 2
    v = s * (x - w / 2) + c * (y - h / 2) + h / 2
    if 0 <= u < w - 1 and 0 <= v < h - 1:
        i, j = int(v), int(u)
        top = lerp(float(image[i, j]), float(image[i, j + 1]), u - j)
        bottom = lerp(float(image[i + 1, j]), float(image[i + 1, j + 1]), u - j)
        out[y, x] = uint8(lerp(top, bottom, v - i))
    else:
        out[y, x] = 0


@job("rotate", square_blocks=((16, 16),), row_blocks=((512, 1),), column_blocks=((1, 128),))
def rotating(block):
    image = octets((3000, 4000))
    return launch(rotate, (4000, 3000), block, image, 1.1, np.zeros_like(image))


# A generation of the Game of Life on a torus


@cuda.jit
def life_modulo(board, out):
    x, y = cuda.grid(2)
    h, w = board.shape
    if x < w and y < h:
        around = 0
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                if dx != 0 or dy != 0:
                    around += board[(y + dy) % h, (x + dx) % w]
        out[y, x] = around == 3 or (around == 2 and board[y, x] == 1)


@cuda.jit
def life_edges(board, out):
    x, y = cuda.grid(2)
    h, w = board.shape
    if x < w and y < h:
        left = x - 1 if x > 0 else w - 1
        right = x + 1 if x < w - 1 else 0
        up = y - 1 if y > 0 else h - 1
        down = y + 1 if y < h - 1 else 0
        around = board[up, left] + board[up, x] + board[up, right] + board[y, left]
        around += board[y, right] + board[down, left] + board[down, x] + board[down, right]
        out[y, x] = (around | board[y, x]) == 3


@job("life", modulo=(life_modulo, (16, 16)), edge_tests=(life_edges, (128, 2)))
def living(kernel, block):
    board = octets((7000, 7000), high=2)
    return launch(kernel, board.shape, block, board, np.zeros_like(board))


# A D2Q9 lattice Boltzmann step

EX = np.array([0, 1, 0, -1, 0, 1, -1, -1, 1], np.int32)
EY = np.array([0, 0, 1, 0, -1, 1, 1, -1, -1], np.int32)
WEIGHTS = np.array([4 / 9] + [1 / 9] * 4 + [1 / 36] * 4)


@cuda.jit
def stream_collide(f, omega, out):
    ex, ey = cuda.const.array_like(EX), cuda.const.array_like(EY)
    weights = cuda.const.array_like(WEIGHTS)
    x, y = cuda.grid(2)
    if 0 < x < f.shape[2] - 1 and 0 < y < f.shape[1] - 1:
        here = cuda.local.array(9, float64)
        rho = ux = uy = 0.0
        for q in range(9):
            here[q] = f[q, y - ey[q], x - ex[q]]
            rho += here[q]
            ux += here[q] * ex[q]
            uy += here[q] * ey[q]
        ux /= rho
        uy /= rho
        for q in range(9):
            along = 3 * (ex[q] * ux + ey[q] * uy)
            rest = weights[q] * rho * (1 + along + 0.5 * along**2 - 1.5 * (ux * ux + uy * uy))
            out[q, y, x] = here[q] + omega * (rest - here[q])


@job("boltzmann", planes=("C", np.float64), fortran=("F", np.float64), singles=("C", np.float32))
def flowing(order, dtype):
    f = np.asarray(noise((9, 1200, 1200), dtype) + 0.1, order=order)
    return launch(stream_collide, (1200, 1200), (32, 4), f, 1.7, np.zeros_like(f))


# The depth of the nearest of 200 spheres along each pixel's ray


def make_caster(fastmath):
    @cuda.jit(fastmath=fastmath)
    def cast(spheres, depth):
        x, y = cuda.grid(2)
        if y < depth.shape[0] and x < depth.shape[1]:
            dx, dy = float32(x - 960) / float32(1000), float32(y - 540) / float32(1000)
            dz = float32(1) / math.sqrt(dx * dx + dy * dy + float32(1))
            dx *= dz
            dy *= dz
            nearest = float32(1e30)
            for k in range(spheres.shape[0]):
                cx, cy, cz, radius = spheres[k, 0], spheres[k, 1], spheres[k, 2], spheres[k, 3]
                b = cx * dx + cy * dy + cz * dz
                gap = b * b - (cx * cx + cy * cy + cz * cz) + radius * radius
                if gap > 0:
                    nearest = min(nearest, b - math.sqrt(gap))
            depth[y, x] = nearest

    return cast


@job("rays", plain=(False, (8, 8)), fastmath=(True, (32, 8)), tiny_blocks=(False, (4, 4)))
def casting(fastmath, block):
    spheres = (noise((200, 4)) * [24, 14, 10, 1] + [-12, -7, 10, 0.2]).astype(np.float32)
    depth = np.zeros((1080, 1920), np.float32)
    return launch(make_caster(fastmath), (1920, 1080), block, spheres, depth)


# The mean of each bag's 24 embeddings


@cuda.jit
def bag_per_thread(table, ids, out):
    bag = cuda.grid(1)
    if bag < ids.shape[0]:
        for d in range(table.shape[1]):
            total = float32(0)
            for k in range(ids.shape[1]):
                total += table[ids[bag, k], d]
            out[bag, d] = total / ids.shape[1]


@cuda.jit
def bag_per_block(table, ids, out):
    bag, d = cuda.blockIdx.x, cuda.threadIdx.x
    total = float32(0)
    for k in range(ids.shape[1]):
        total += table[ids[bag, k], d]
    out[bag, d] = total / ids.shape[1]


@job("embedding_bag", thread_a_bag=(bag_per_thread, 1), block_a_bag=(bag_per_block, 96))
def pooling_bags(kernel, team):
    ids = rng().integers(0, 600_000, (20_000, 24))
    out = np.zeros((20_000, 96), np.float32)
    return launch(kernel, 20_000 * team, 96, noise((600_000, 96)), ids, out)


# 3 x 3 max pooling with a stride of 2


@cuda.jit(device=True)
def window_max(maps, c, y, x):
    best = maps[c, 2 * y, 2 * x]
    for i in range(3):
        for j in range(3):
            best = max(best, maps[c, 2 * y + i, 2 * x + j])
    return best


@cuda.jit
def pool_x_first(maps, out):
    x, y, c = cuda.grid(3)
    if c < out.shape[0] and y < out.shape[1] and x < out.shape[2]:
        out[c, y, x] = window_max(maps, c, y, x)


@cuda.jit
def pool_channel_first(maps, out):
    c, y, x = cuda.grid(3)
    if c < out.shape[0] and y < out.shape[1] and x < out.shape[2]:
        out[c, y, x] = window_max(maps, c, y, x)


@cuda.jit
def pool_all_channels(maps, out):
    x, y = cuda.grid(2)
    if y < out.shape[1] and x < out.shape[2]:
        for c in range(out.shape[0]):
            out[c, y, x] = window_max(maps, c, y, x)


@job(
    "max_pool",
    x_first=(pool_x_first, (56, 56, 2048), (32, 4, 2)),
    channel_first=(pool_channel_first, (2048, 56, 56), (8, 8, 8)),
    channel_loop=(pool_all_channels, (56, 56), (16, 16)),
)
def pooling(kernel, extent, block):
    out = np.zeros((2048, 56, 56), np.float32)
    return launch(kernel, extent, block, noise((2048, 113, 113)), out)


# A PageRank push over a graph of eight links a page, with some very popular pages


@cuda.jit
def push_pages(links, rank, out):
    page = cuda.grid(1)
    if page < links.shape[0]:
        share = float32(0.85) * rank[page] / float32(links.shape[1])
        for k in range(links.shape[1]):
            cuda.atomic.add(out, links[page, k], share)


@cuda.jit
def push_links(links, rank, out):
    page, k = divmod(cuda.grid(1), links.shape[1])
    if page < links.shape[0]:
        cuda.atomic.add(out, links[page, k], float32(0.85) * rank[page] / float32(links.shape[1]))


@job("pagerank", thread_a_page=(push_pages, 1), thread_a_link=(push_links, 8))
def ranking(kernel, team):
    n = 1_500_000
    links = (noise((n, 8), np.float64) ** 3 * n).astype(np.int32)
    return launch(kernel, n * team, 256, links, noise(n), np.zeros(n, np.float32))


# Common neighbours of pairs of nodes, from sorted adjacency lists


@cuda.jit
def common_by_merge(lists, degree, pairs, out):
    p = cuda.grid(1)
    if p < out.size:
        a, b = pairs[p, 0], pairs[p, 1]
        i = j = found = 0
        while i < degree[a] and j < degree[b]:
            u, v = lists[a, i], lists[b, j]
            if u < v:
                i += 1
            elif v < u:
                j += 1
            else:
                found += 1
                i += 1
                j += 1
        out[p] = found


@cuda.jit
def common_by_ballot(lists, degree, pairs, out):
    p, lane = cuda.grid(1) // 32, cuda.laneid
    if p < out.size:
        a, b = pairs[p, 0], pairs[p, 1]
        mine = lists[a, lane] if lane < degree[a] else -1
        hit = False
        for j in range(degree[b]):
            hit |= lists[b, j] == mine
        votes = cuda.ballot_sync(FULL_MASK, hit)
        if lane == 0:
            out[p] = cuda.popc(votes)


@job("common_neighbours", merge=(common_by_merge, 1), ballot=(common_by_ballot, 32))
def intersecting(kernel, team):
    nodes, n = 100_000, 400_000
    lists = rng().integers(1, 3000, (nodes, 32)).cumsum(axis=1).astype(np.int32)
    degree = rng(2).integers(2, 33, nodes, np.int32)
    pairs = rng(3).integers(0, nodes, (n, 2), np.int32)
    return launch(kernel, n * team, 128, lists, degree, pairs, np.zeros(n, np.int32))


# The root of each node of a union-find forest


@cuda.jit
def find_roots(parent, roots):
    for i in range(cuda.grid(1), parent.size, cuda.gridsize(1)):
        node = i
        while parent[node] != node:
            node = parent[node]
        roots[i] = node


@job("find_roots", blocks_32=(32,), blocks_528=(528,), thread_a_node=(15_625,))
def finding(blocks):
    n = 4_000_000
    parent = (noise(n, np.float64) * np.arange(n)).astype(np.int32)
    parent[:1000] = np.arange(1000)
    return find_roots, blocks, 256, (parent, np.zeros(n, np.int32))


# Looking keys up in a hash table with linear probing


@cuda.jit(device=True)
def scramble(key):
    h = uint64(key) * uint64(0x9E3779B97F4A7C15)
    h = (h ^ (h >> uint64(31))) * uint64(0xBF58476D1CE4E5B9)
    return int32(h >> uint64(34))


@cuda.jit
def probe(slots, keys, out):
    i = cuda.grid(1)
    if i < keys.size:
        key = keys[i]
        at = scramble(key) % slots.size
        while slots[at] != key and slots[at] != -1:
            at = (at + 1) % slots.size
        out[i] = at if slots[at] == key else -1


@job("hash_misses", load_80=(0.8,), load_50=(0.5,), load_15=(0.15,))
def probing(load):
    size, n = int(3_000_000 / load), 4_000_000
    slots = np.where(noise(size) < load, rng(2).integers(0, 1 << 40, size), -1)
    keys = rng(3).integers(1 << 40, 1 << 41, n)
    return launch(probe, n, 256, slots, keys, np.zeros(n, np.int32))


# The CRC-32 of each packet


@cuda.jit
def crc_bits(packets, table, out):
    p = cuda.grid(1)
    if p < out.size:
        crc = 0xFFFFFFFF
        for k in range(packets.shape[1]):
            crc ^= packets[p, k]
            for _ in range(8):
                crc = (crc >> 1) ^ 0xEDB88320 if crc & 1 else crc >> 1
        out[p] = crc ^ 0xFFFFFFFF


@cuda.jit(device=True)
def crc_of(packet, table):
    crc = uint32(0xFFFFFFFF)
    for byte in packet:
        crc = uint32(table[uint8(crc ^ byte)] ^ (crc >> 8))
    return ~crc


@cuda.jit
def crc_global(packets, table, out):
    p = cuda.grid(1)
    if p < out.size:
        out[p] = crc_of(packets[p], table)


@cuda.jit
def crc_shared(packets, table, out):
    near = cuda.shared.array(256, uint32)
    near[cuda.threadIdx.x] = table[cuda.threadIdx.x]
    cuda.syncthreads()
    p = cuda.grid(1)
    if p < out.size:
        out[p] = crc_of(packets[p], near)


@job("crc32", bit_by_bit=(crc_bits,), global_table=(crc_global,), shared_table=(crc_shared,))
def checksumming(kernel):
    table = np.arange(256, dtype=np.uint32)
    for _ in range(8):
        table = (table >> 1) ^ ((table & 1) * np.uint32(0xEDB88320))
    n = 150_000
    return launch(kernel, n, 256, octets((n, 180)), table, np.zeros(n, np.uint32))


# A batch of 256-point Fourier transforms of real frames


@cuda.jit
def dft_direct(frames, twiddles, power):
    row, k = cuda.blockIdx.x, cuda.threadIdx.x
    re = im = float32(0)
    for n in range(256):
        turn = (k * n) & 255
        re += frames[row, n] * twiddles[turn, 0]
        im += frames[row, n] * twiddles[turn, 1]
    power[row, k] = re * re + im * im


def make_fft(tabulated):
    @cuda.jit
    def fft(frames, twiddles, power):
        re, im = cuda.shared.array(256, float32), cuda.shared.array(256, float32)
        row, t = cuda.blockIdx.x, cuda.threadIdx.x
        for k in range(t, 256, 128):
            place = cuda.brev(uint32(k)) >> 24
            re[place] = frames[row, k]
            im[place] = 0
        cuda.syncthreads()
        half = 1
        while half < 256:
            j = t % half
            a = 2 * (t - j) + j
            b = a + half
            if tabulated:
                c, s = twiddles[j * (128 // half), 0], twiddles[j * (128 // half), 1]
            else:
                c, s = math.cos(-math.pi * j / half), math.sin(-math.pi * j / half)
            x, y = c * re[b] - s * im[b], s * re[b] + c * im[b]
            re[b], im[b] = re[a] - x, im[a] - y
            re[a] += x
            im[a] += y
            cuda.syncthreads()
            half *= 2
        for k in range(t, 256, 128):
            power[row, k] = re[k] * re[k] + im[k] * im[k]

    return fft


@job(
    "spectrum",
    direct=(dft_direct, 256),
    fft_trig=(make_fft(False), 128),
    fft_table=(make_fft(True), 128),
)
def transforming(kernel, block):
    angles = -2 * np.pi * np.arange(256) / 256
    twiddles = np.stack([np.cos(angles), np.sin(angles)], axis=1).astype(np.float32)
    frames = noise((10_000, 256))
    return kernel, 10_000, block, (frames, twiddles, np.zeros_like(frames))


# A biquad filter along each of 384 audio channels


@cuda.jit
def biquad(x, coefficients, y):
    channel = cuda.grid(1)
    if channel < x.shape[0]:
        b0, b1, b2, a1, a2 = coefficients
        z1 = z2 = float32(0)
        for t in range(x.shape[1]):
            sample = x[channel, t]
            value = b0 * sample + z1
            z1 = b1 * sample - a1 * value + z2
            z2 = b2 * sample - a2 * value
            y[channel, t] = value


@job("biquad", planar=("C", 128), interleaved=("F", 128), block_a_channel=("C", 1))
def filtering(order, block):
    x = np.asarray(noise((384, 8000)), order=order)
    coefficients = np.array([0.07, 0.13, 0.07, -1.14, 0.41], np.float32)
    return launch(biquad, 384, block, x, coefficients, np.zeros_like(x))


# Cholesky factors of many 8 x 8 matrices


@cuda.jit(device=True)
def factorise(a, low):
    for i in range(8):
        for j in range(i + 1):
            rest = a[i, j]
            for k in range(j):
                rest -= low[i, k] * low[j, k]
            low[i, j] = math.sqrt(rest) if i == j else rest / low[j, j]


@cuda.jit
def cholesky_global(a, out):
    m = cuda.grid(1)
    if m < a.shape[0]:
        factorise(a[m], out[m])


@cuda.jit
def cholesky_local(a, out):
    m = cuda.grid(1)
    if m < a.shape[0]:
        low = cuda.local.array((8, 8), float64)
        factorise(a[m], low)
        for i in range(8):
            for j in range(i + 1):
                out[m, i, j] = low[i, j]


@job(
    "cholesky",
    in_output=(cholesky_global, "C"),
    local=(cholesky_local, "C"),
    local_batch_fastest=(cholesky_local, "F"),
)
def factorising(kernel, order):
    half = noise((120_000, 8, 8), np.float64)
    a = np.asarray(half + half.transpose(0, 2, 1) + 16 * np.eye(8), order=order)
    return launch(kernel, len(a), 64, a, np.zeros_like(a))


# Tridiagonal systems of 128 unknowns


@cuda.jit
def thomas(below, middle, above, right, x):
    s = cuda.grid(1)
    if s < x.shape[0]:
        c, d = cuda.local.array(128, float32), cuda.local.array(128, float32)
        n = x.shape[1]
        c[0], d[0] = above[s, 0] / middle[s, 0], right[s, 0] / middle[s, 0]
        for i in range(1, n):
            pivot = middle[s, i] - below[s, i] * c[i - 1]
            c[i] = above[s, i] / pivot
            d[i] = (right[s, i] - below[s, i] * d[i - 1]) / pivot
        value = float32(0)
        for i in range(n - 1, -1, -1):
            value = d[i] - c[i] * value
            x[s, i] = value


@cuda.jit
def cyclic_reduction(below, middle, above, right, x):
    rows = cuda.shared.array((4, 128), float32)
    s, i = cuda.blockIdx.x, cuda.threadIdx.x
    a, b, c, d = below[s, i], middle[s, i], above[s, i], right[s, i]
    for level in range(7):
        rows[0, i], rows[1, i], rows[2, i], rows[3, i] = a, b, c, d
        cuda.syncthreads()
        up, down = i - (1 << level), i + (1 << level)
        if up >= 0:
            k = a / rows[1, up]
            a, b, d = -k * rows[0, up], b - k * rows[2, up], d - k * rows[3, up]
        if down < 128:
            k = c / rows[1, down]
            c, b, d = -k * rows[2, down], b - k * rows[0, down], d - k * rows[3, down]
        cuda.syncthreads()
    x[s, i] = d / b


@job(
    "tridiagonal",
    thomas=(thomas, 1, "C"),
    thomas_interleaved=(thomas, 1, "F"),
    cyclic_reduction=(cyclic_reduction, 128, "C"),
)
def solving(kernel, team, order):
    shape = (40_000, 128)
    below, middle, above, right = (np.asarray(noise(shape, seed=s), order=order) for s in range(4))
    below, above, middle = below * 0.01 - 1, above * 0.01 - 1, middle * 0.01 + 2
    return launch(kernel, shape[0] * team, 128, below, middle, above, right, np.zeros_like(right))


# The edit distance from a query to each word of a dictionary


@cuda.jit(device=True)
def edit_distance(word, length, query, row):
    for j in range(query.size + 1):
        row[j] = j
    for i in range(length):
        diagonal = row[0]
        row[0] = i + 1
        for j in range(query.size):
            swap = diagonal + (0 if word[i] == query[j] else 1)
            diagonal = row[j + 1]
            row[j + 1] = min(swap, diagonal + 1, row[j] + 1)
    return row[query.size]


@cuda.jit
def edits_scratch(words, lengths, query, scratch, out):
    w = cuda.grid(1)
    if w < out.size:
        out[w] = edit_distance(words[w], lengths[w], query, scratch[w])


@cuda.jit
def edits_local(words, lengths, query, scratch, out):
    w = cuda.grid(1)
    row = cuda.local.array(32, int32)
    if w < out.size:
        out[w] = edit_distance(words[w], lengths[w], query, row)


@cuda.jit
def edits_shared(words, lengths, query, scratch, out):
    w = cuda.grid(1)
    rows = cuda.shared.array((32, 128), int32)
    if w < out.size:
        out[w] = edit_distance(words[w], lengths[w], query, rows[:, cuda.threadIdx.x])


@job("edit_distance", scratch=(edits_scratch,), local=(edits_local,), shared=(edits_shared,))
def spelling(kernel):
    n = 250_000
    words, query = octets((n, 24), 97, 123), octets(18, 97, 123, seed=2)
    lengths = rng(3).integers(3, 25, n, np.int32)
    scratch, out = np.ones((n, 32), np.int32), np.zeros(n, np.int32)
    return launch(kernel, n, 128, words, lengths, query, scratch, out)


# Counting a motif in a genome


@cuda.jit(device=True)
def matches(text, at, motif):
    for k in range(motif.size):
        if text[at + k] != motif[k]:
            return False
    return True


@cuda.jit
def motif_positions(text, motif, count):
    at = cuda.grid(1)
    if at <= text.size - motif.size and matches(text, at, motif):
        cuda.atomic.add(count, 0, 1)


@cuda.jit
def motif_chunks(text, motif, count):
    start, found = cuda.grid(1) * 200, 0
    for at in range(start, min(start + 200, text.size - motif.size + 1)):
        if matches(text, at, motif):
            found += 1
    if found:
        cuda.atomic.add(count, 0, found)


@job("motif", thread_a_position=(motif_positions, 1), thread_a_chunk=(motif_chunks, 200))
def scanning(kernel, chunk):
    text, motif = octets(80_000_000, 65, 69), octets(7, 65, 69, seed=2)
    return launch(kernel, text.size // chunk, 256, text, motif, np.zeros(1, np.int32))


# The bounding box of a point cloud


@cuda.jit
def box_atomics(points, low, high):
    i = cuda.grid(1)
    if i < points.shape[0]:
        for axis in range(3):
            cuda.atomic.min(low, axis, points[i, axis])
            cuda.atomic.max(high, axis, points[i, axis])


@cuda.jit
def box_shuffles(points, low, high):
    for axis in range(3):
        least = most = points[0, axis]
        for i in range(cuda.grid(1), points.shape[0], cuda.gridsize(1)):
            least, most = min(least, points[i, axis]), max(most, points[i, axis])
        for gap in (16, 8, 4, 2, 1):
            least = min(least, cuda.shfl_xor_sync(FULL_MASK, least, gap))
            most = max(most, cuda.shfl_xor_sync(FULL_MASK, most, gap))
        if cuda.laneid == 0:
            cuda.atomic.min(low, axis, least)
            cuda.atomic.max(high, axis, most)


@job(
    "bounding_box",
    atomics=(box_atomics, 2000, 512),
    shuffles=(box_shuffles, 120, 256),
    one_block=(box_shuffles, 1, 1024),
)
def bounding(kernel, grid, block):
    points = rng().integers(-50_000, 50_000, (1_024_000, 3), np.int32)
    return kernel, grid, block, (points, points[0].copy(), points[0].copy())


# A Gaussian kernel density estimate at 1,000 points


@cuda.jit
def density_threads(samples, at, width, out):
    i = cuda.grid(1)
    if i < at.size:
        total = 0.0
        for sample in samples:
            total += math.exp(-0.5 * ((at[i] - sample) / width) ** 2)
        out[i] = total / (samples.size * width * math.sqrt(2 * math.pi))


@cuda.jit
def density_blocks(samples, at, width, out):
    partial = cuda.shared.array(1, float64)
    i, t = cuda.blockIdx.x, cuda.threadIdx.x
    if t == 0:
        partial[0] = 0
    cuda.syncthreads()
    total = 0.0
    for k in range(t, samples.size, cuda.blockDim.x):
        total += math.exp(-0.5 * ((at[i] - samples[k]) / width) ** 2)
    cuda.atomic.add(partial, 0, total)
    cuda.syncthreads()
    if t == 0:
        out[i] = partial[0] / (samples.size * width * math.sqrt(2 * math.pi))


@job("density", thread_a_point=(density_threads, 1), block_a_point=(density_blocks, 128))
def smoothing(kernel, team):
    samples, at = rng().normal(size=30_000), np.linspace(-3, 3, 1000)
    return launch(kernel, 1000 * team, 128, samples, at, 0.3, np.zeros(1000))


# The Hamming distance to the nearest of 600 binary descriptors


@cuda.jit(device=True)
def bits_by_clearing(word):
    count = 0
    while word:
        word &= word - uint64(1)
        count += 1
    return count


@cuda.jit(device=True)
def bits_by_popc(word):
    return int32(cuda.popc(word))


def make_matcher(bits):
    @cuda.jit
    def nearest(queries, known, out):
        q = cuda.grid(1)
        if q < out.size:
            best = 257
            for k in range(known.shape[0]):
                distance = 0
                for w in range(4):
                    distance += bits(queries[q, w] ^ known[k, w])
                best = min(best, distance)
            out[q] = best

    return nearest


@job("hamming", clearing=(bits_by_clearing,), popc=(bits_by_popc,))
def matching(bits):
    queries, known = octets((50_000, 32)).view(np.uint64), octets((600, 32), seed=2).view(np.uint64)
    return launch(make_matcher(bits), 50_000, 128, queries, known, np.zeros(50_000, np.int32))


# An ensemble of Lorenz systems, by 400 midpoint steps


def make_lorenz(real):
    @cuda.jit(device=True)
    def slope(x, y, z):
        return real(10) * (y - x), x * (real(28) - z) - y, x * y - real(8 / 3) * z

    @cuda.jit
    def integrate(start, steps, end):
        i = cuda.grid(1)
        if i < start.shape[0]:
            x, y, z = real(start[i, 0]), real(start[i, 1]), real(start[i, 2])
            dt, half = real(0.004), real(0.002)
            for _ in range(steps):
                u, v, w = slope(x, y, z)
                u, v, w = slope(x + half * u, y + half * v, z + half * w)
                x, y, z = x + dt * u, y + dt * v, z + dt * w
            end[i, 0], end[i, 1], end[i, 2] = x, y, z

    return integrate


@job("lorenz", doubles=(float64, 128), singles=(float32, 128), blocks_of_48=(float32, 48))
def integrating(real, block):
    start = noise((300_000, 3))
    return launch(make_lorenz(real), 300_000, block, start, 400, np.zeros_like(start))


# Depositing charges on a mesh by cloud-in-cell weights


@cuda.jit
def deposit(x, y, mesh):
    p = cuda.grid(1)
    if p < x.size:
        i, j = int(y[p]), int(x[p])
        v, u = y[p] - i, x[p] - j
        cuda.atomic.add(mesh, (i, j), (1 - u) * (1 - v))
        cuda.atomic.add(mesh, (i, j + 1), u * (1 - v))
        cuda.atomic.add(mesh, (i + 1, j), (1 - u) * v)
        cuda.atomic.add(mesh, (i + 1, j + 1), u * v)


@job(
    "deposit",
    shuffled=(False, np.float32),
    sorted_by_cell=(True, np.float32),
    shuffled_doubles=(False, np.float64),
)
def depositing(by_cell, dtype):
    x, y = noise((2, 2_000_000)) * 250
    if by_cell:
        order = np.argsort(y.astype(np.uint16) * 256 + x.astype(np.uint16), kind="stable")
        x, y = x[order], y[order]
    return launch(deposit, x.size, 256, x, y, np.zeros((256, 256), dtype))


# Quantising a small layer's weights to 8 bits, with a scale for each group of 32


@cuda.jit
def quantise_groups(weights, scales, codes):
    g = cuda.grid(1)
    if g < scales.size:
        peak = float32(0)
        for k in range(32 * g, 32 * g + 32):
            peak = max(peak, abs(weights[k]))
        scales[g] = peak / 127
        for k in range(32 * g, 32 * g + 32):
            codes[k] = round(weights[k] / scales[g])


@cuda.jit
def quantise_warps(weights, scales, codes):
    k = cuda.grid(1)
    weight = weights[k]
    peak, gap = abs(weight), 16
    while gap:
        peak = max(peak, cuda.shfl_xor_sync(FULL_MASK, peak, gap))
        gap >>= 1
    scale = peak / float32(127)
    codes[k] = round(weight / scale)
    if cuda.laneid == 0:
        scales[k // 32] = scale


@job("quantise", thread_a_group=(quantise_groups, 32), warp_a_group=(quantise_warps, 1))
def quantising(kernel, each):
    n = 768 * 3072
    scales, codes = np.zeros(n // 32, np.float32), np.zeros(n, np.int8)
    return launch(kernel, n // each, 256, noise(n) - 0.5, scales, codes)
