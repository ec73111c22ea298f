"""A fourth set of launches to develop the time model against.

CASES maps "job/variant" to a function that returns (kernel, grid, block, args). The variants of one
job do the same work on the same data, and a launch does the same work however often it is repeated.
"""

import math

import numpy as np
from numba import cuda, float32, float64, int32, uint32, uint64

CASES = {}
WARP = 0xFFFFFFFF


def case(job, variant, *settings):
    def register(build):
        CASES[f"{job}/{variant}"] = lambda: build(*settings)
        return build

    return register


def fractions(shape, seed=0, dtype=np.float32):
    return np.random.default_rng(seed).random(shape, dtype)


def below(stop, shape, seed=0, dtype=np.int32):
    return np.random.default_rng(seed).integers(0, stop, shape, dtype)


def blocks(extent, block):
    if isinstance(block, int):
        return (extent + block - 1) // block
    return tuple(blocks(n, b) for n, b in zip(extent, block, strict=True))


def terrain(side):
    """Smooth hills between 20 and 220, with a little grain."""
    t = np.arange(side, dtype=np.float32)
    hills = 120 + 100 * np.outer(np.cos(t / 53), np.sin(t / 89))
    return hills.astype(np.uint8) + below(16, (side, side), dtype=np.uint8)


@cuda.jit(device=True)
def warp_sum(value):
    for distance in (16, 8, 4, 2, 1):
        value += cuda.shfl_down_sync(WARP, value, distance)
    return value


# Images: one pass of jump flooding, towards a map of nearest seeds.


@cuda.jit(device=True)
def nearest_seed(owner, seeds, y, x, jump):
    best, best_distance = -1, 1 << 40
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            v, u = y + dy * jump, x + dx * jump
            if 0 <= v < owner.shape[0] and 0 <= u < owner.shape[1]:
                s = owner[v, u]
                if s >= 0:
                    distance = (seeds[s, 0] - y) ** 2 + (seeds[s, 1] - x) ** 2
                    if distance < best_distance:
                        best, best_distance = s, distance
    return best


@cuda.jit
def flood_xy(owner, seeds, jump, out):
    x, y = cuda.grid(2)
    if y < out.shape[0] and x < out.shape[1]:
        out[y, x] = nearest_seed(owner, seeds, y, x, jump)


@cuda.jit
def flood_yx(owner, seeds, jump, out):
    y, x = cuda.grid(2)
    if y < out.shape[0] and x < out.shape[1]:
        out[y, x] = nearest_seed(owner, seeds, y, x, jump)


@case("jump_flood", "x_across", flood_xy, (32, 8))
@case("jump_flood", "x_down", flood_yx, (32, 8))
@case("jump_flood", "blocks_4x4", flood_xy, (4, 4))
def jump_flood(kernel, block):
    side = 4096
    cell = np.arange(side, dtype=np.int32) // 64
    owner = cell[:, None] * 64 + cell
    owner[below(4, owner.shape, dtype=np.uint8) == 0] = -1
    seeds = np.stack(np.divmod(np.arange(4096, dtype=np.int32), 64), 1) * 64 + below(64, (4096, 2))
    return kernel, blocks((side, side), block), block, (owner, seeds, 32, np.empty_like(owner))


# Images: how often two grey levels lie side by side.


@cuda.jit
def pairs_global(image, table):
    x, y = cuda.grid(2)
    if y < image.shape[0] and x + 1 < image.shape[1]:
        cuda.atomic.add(table, (image[y, x] >> 3, image[y, x + 1] >> 3), 1)


@cuda.jit
def pairs_copies(image, tables):
    x, y = cuda.grid(2)
    copy = (cuda.blockIdx.x + 7 * cuda.blockIdx.y) % tables.shape[0]
    if y < image.shape[0] and x + 1 < image.shape[1]:
        cuda.atomic.add(tables, (copy, image[y, x] >> 3, image[y, x + 1] >> 3), 1)


@cuda.jit
def pairs_shared(image, table):
    mine = cuda.shared.array((32, 32), int32)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    for row in range(ty, 32, cuda.blockDim.y):
        mine[row, tx] = 0
    cuda.syncthreads()
    x0, y0 = cuda.grid(2)
    width, height = cuda.gridsize(2)
    for y in range(y0, image.shape[0], height):
        for x in range(x0, image.shape[1] - 1, width):
            cuda.atomic.add(mine, (image[y, x] >> 3, image[y, x + 1] >> 3), 1)
    cuda.syncthreads()
    for row in range(ty, 32, cuda.blockDim.y):
        if mine[row, tx]:
            cuda.atomic.add(table, (row, tx), mine[row, tx])


@case("cooccurrence", "one_table", pairs_global, (96, 384), (32, 32))
@case("cooccurrence", "many_tables", pairs_copies, (96, 384), (64, 32, 32))
@case("cooccurrence", "shared_table", pairs_shared, (24, 24), (32, 32))
def cooccurrence(kernel, grid, shape):
    return kernel, grid, (32, 8), (terrain(3072), np.ones(shape, np.int32))


# Maps: which cells can see a mast.


@cuda.jit
def line_of_sight(height, mast_y, mast_x, top, visible):
    x, y = cuda.grid(2)
    if y >= height.shape[0] or x >= height.shape[1]:
        return
    steps = max(abs(mast_x - x), abs(mast_y - y))
    eye = height[y, x] + 20.0
    seen = 1
    for k in range(1, steps):
        t = k / steps
        if height[int(y + t * (mast_y - y)), int(x + t * (mast_x - x))] > eye + t * (top - eye):
            seen = 0
            break
    visible[y, x] = seen


@case("viewshed", "square_blocks", (16, 16))
@case("viewshed", "long_blocks", (1024, 1))
def viewshed(block):
    height = terrain(1024)
    args = (height, 500, 430, 400.0, np.empty_like(height))
    return line_of_sight, blocks(height.shape, block), block, args


# Graphics: the marching cubes case of each voxel.


@cuda.jit(device=True)
def cube_case(field, i, j, k, level):
    code = 0
    for corner in range(8):
        if field[i + (corner >> 2), j + ((corner >> 1) & 1), k + (corner & 1)] < level:
            code |= 1 << corner
    return code


@cuda.jit
def cubes_kji(field, level, codes):
    k, j, i = cuda.grid(3)
    if i < codes.shape[0] and j < codes.shape[1] and k < codes.shape[2]:
        codes[i, j, k] = cube_case(field, i, j, k, level)


@cuda.jit
def cubes_ijk(field, level, codes):
    i, j, k = cuda.grid(3)
    if i < codes.shape[0] and j < codes.shape[1] and k < codes.shape[2]:
        codes[i, j, k] = cube_case(field, i, j, k, level)


@case("marching_cubes", "last_axis_first", cubes_kji, (64, 2, 2))
@case("marching_cubes", "cubic_blocks", cubes_kji, (8, 8, 8))
@case("marching_cubes", "first_axis_first", cubes_ijk, (8, 8, 8))
def marching_cubes(kernel, block):
    codes = np.empty((319, 319, 319), np.uint8)
    args = (fractions((320, 320, 320)), np.float32(0.4), codes)
    return kernel, blocks(codes.shape, block), block, args


# Graphics: vertices moved by four bones each.


@cuda.jit
def skin_in_output(rest, bones, weights, poses, out):
    v = cuda.grid(1)
    if v < rest.shape[0]:
        for r in range(3):
            out[v, r] = 0
        for n in range(4):
            for r in range(3):
                for c in range(3):
                    out[v, r] += weights[v, n] * poses[bones[v, n], r, c] * rest[v, c]
                out[v, r] += weights[v, n] * poses[bones[v, n], r, 3]


@cuda.jit
def skin_in_registers(rest, bones, weights, poses, out):
    v = cuda.grid(1)
    if v < rest.shape[0]:
        x, y, z = rest[v, 0], rest[v, 1], rest[v, 2]
        a = b = c = float32(0)
        for n in range(4):
            m, w = poses[bones[v, n]], weights[v, n]
            a += w * (m[0, 0] * x + m[0, 1] * y + m[0, 2] * z + m[0, 3])
            b += w * (m[1, 0] * x + m[1, 1] * y + m[1, 2] * z + m[1, 3])
            c += w * (m[2, 0] * x + m[2, 1] * y + m[2, 2] * z + m[2, 3])
        out[v, 0], out[v, 1], out[v, 2] = a, b, c


@case("skinning", "in_output", skin_in_output)
@case("skinning", "in_registers", skin_in_registers)
def skinning(kernel):
    n = 400_000
    bones = (np.arange(n)[:, None] // 4000 + below(6, (n, 4))).astype(np.uint8)
    rest = fractions((n, 3))
    args = (rest, bones, fractions((n, 4), 1), fractions((106, 3, 4), 2), np.empty_like(rest))
    return kernel, blocks(n, 128), 128, args


# Simulation: Lennard-Jones forces from neighbour lists.


@cuda.jit(device=True)
def pair_force(at, i, j):
    dx, dy, dz = at[i, 0] - at[j, 0], at[i, 1] - at[j, 1], at[i, 2] - at[j, 2]
    squared = dx * dx + dy * dy + dz * dz
    scale = 0.0
    if squared < 6.25:
        sixth = 1 / squared**3
        scale = 24 * sixth * (2 * sixth - 1) / squared
    return scale * dx, scale * dy, scale * dz


@cuda.jit
def forces_by_thread(at, near, force):
    i = cuda.grid(1)
    if i < at.shape[0]:
        fx = fy = fz = 0.0
        for n in range(near.shape[1]):
            x, y, z = pair_force(at, i, near[i, n])
            fx, fy, fz = fx + x, fy + y, fz + z
        force[i, 0], force[i, 1], force[i, 2] = fx, fy, fz


@cuda.jit
def forces_by_warp(at, near, force):
    i = cuda.grid(1) // 32
    if i < at.shape[0]:
        fx = fy = fz = 0.0
        for n in range(cuda.laneid, near.shape[1], 32):
            x, y, z = pair_force(at, i, near[i, n])
            fx, fy, fz = fx + x, fy + y, fz + z
        fx, fy, fz = warp_sum(fx), warp_sum(fy), warp_sum(fz)
        if cuda.laneid == 0:
            force[i, 0], force[i, 1], force[i, 2] = fx, fy, fz


@case("lennard_jones", "thread_an_atom", forces_by_thread, 1, "C")
@case("lennard_jones", "lists_in_columns", forces_by_thread, 1, "F")
@case("lennard_jones", "warp_an_atom", forces_by_warp, 32, "C")
def lennard_jones(kernel, lanes, order):
    n = 64**3
    at = np.indices((64, 64, 64)).reshape(3, n).T * 1.1 + 0.3 * fractions((n, 3))
    at = np.ascontiguousarray(at)
    steps = np.indices((5, 5, 5)).reshape(3, -1).T - 2
    steps = steps[np.argsort((steps**2).sum(1), kind="stable")[1:81]]
    offsets = np.sort(steps @ (4096, 64, 1)).astype(np.int32)
    near = np.asarray((np.arange(n, dtype=np.int32)[:, None] + offsets) & (n - 1), order=order)
    return kernel, blocks(n * lanes, 128), 128, (at, near, np.empty_like(at))


# Simulation: a Metropolis update of one colour of an Ising lattice.


@cuda.jit(device=True)
def alignment(own, other, y, x):
    rows, columns = own.shape
    beside = (x + 1) % columns if y & 1 else (x - 1) % columns
    around = other[(y - 1) % rows, x] + other[(y + 1) % rows, x] + other[y, x] + other[y, beside]
    return own[y, x] * around


@cuda.jit
def ising_exp(own, other, chance, beta, out):
    x, y = cuda.grid(2)
    if y < own.shape[0] and x < own.shape[1]:
        energy = alignment(own, other, y, x)
        if energy <= 0 or chance[y, x] < math.exp(-2 * beta * energy):
            out[y, x] = -own[y, x]
        else:
            out[y, x] = own[y, x]


@cuda.jit
def ising_table(own, other, chance, odds, out):
    x, y = cuda.grid(2)
    if y < own.shape[0] and x < own.shape[1]:
        flip = chance[y, x] < odds[alignment(own, other, y, x) + 4]
        out[y, x] = -own[y, x] if flip else own[y, x]


@case("ising", "exponential", ising_exp, (32, 16))
@case("ising", "table", ising_table, (32, 16))
@case("ising", "table_one_warp_blocks", ising_table, (32, 1))
def ising(kernel, block):
    shape = (6144, 3072)
    own, other = (below(2, shape, seed, np.int8) * 2 - 1 for seed in (1, 2))
    heat = 0.44 if kernel is ising_exp else np.exp(-0.88 * np.arange(-4, 5, dtype=np.float32))
    args = (own, other, fractions(shape), heat, np.empty_like(own))
    return kernel, blocks(shape[::-1], block), block, args


# Astronomy: Kepler's equation by Newton's method.


@cuda.jit
def kepler_until_close(mean, eccentricity, out):
    i = cuda.grid(1)
    if i < out.size:
        m, e = mean[i], eccentricity[i]
        angle = m if e < 0.8 else math.pi
        for _ in range(50):
            step = (angle - e * math.sin(angle) - m) / (1 - e * math.cos(angle))
            angle -= step
            if abs(step) < 1e-12:
                break
        out[i] = angle


@cuda.jit
def kepler_fixed(mean, eccentricity, out):
    for i in range(cuda.grid(1), out.size, cuda.gridsize(1)):
        m, e = mean[i], eccentricity[i]
        angle = m if e < 0.8 else math.pi
        for _ in range(10):
            angle -= (angle - e * math.sin(angle) - m) / (1 - e * math.cos(angle))
        out[i] = angle


@case("kepler", "until_close", kepler_until_close, 8192)
@case("kepler", "ten_steps", kepler_fixed, 8192)
@case("kepler", "ten_steps_40_blocks", kepler_fixed, 40)
def kepler(kernel, grid):
    n = 1 << 21
    mean = 2 * np.pi * fractions(n, 0, np.float64)
    return kernel, grid, 256, (mean, 0.95 * fractions(n, 1, np.float64), np.empty(n))


# Machine learning: rotary position embeddings.


@cuda.jit
def rotary_computed(q, out):
    token, head, d = cuda.blockIdx.x, cuda.blockIdx.y, cuda.threadIdx.x
    angle = token / 10000.0 ** (2 * d / q.shape[2])
    c, s = math.cos(angle), math.sin(angle)
    a, b = q[token, head, 2 * d], q[token, head, 2 * d + 1]
    out[token, head, 2 * d] = a * c - b * s
    out[token, head, 2 * d + 1] = a * s + b * c


@cuda.jit
def rotary_cached(q, cosines, sines, out):
    token, d = cuda.blockIdx.x, cuda.threadIdx.x
    c, s = cosines[token, d], sines[token, d]
    for head in range(cuda.threadIdx.y, q.shape[1], cuda.blockDim.y):
        a, b = q[token, head, 2 * d], q[token, head, 2 * d + 1]
        out[token, head, 2 * d] = a * c - b * s
        out[token, head, 2 * d + 1] = a * s + b * c


@cuda.jit
def rotary_by_head(q, cosines, sines, out):
    head, token = cuda.grid(2)
    if token < q.shape[0] and head < q.shape[1]:
        for d in range(cosines.shape[1]):
            c, s = cosines[token, d], sines[token, d]
            a, b = q[token, head, 2 * d], q[token, head, 2 * d + 1]
            out[token, head, 2 * d] = a * c - b * s
            out[token, head, 2 * d + 1] = a * s + b * c


@case("rotary", "computed", rotary_computed, (8192, 32), 64)
@case("rotary", "cached", rotary_cached, 8192, (64, 4))
@case("rotary", "thread_a_head", rotary_by_head, (1, 1024), (32, 8))
def rotary(kernel, grid, block):
    q = fractions((8192, 32, 128))
    angles = np.outer(np.arange(8192), 1e4 ** (-np.arange(64) / 64)).astype(np.float32)
    tables = () if kernel is rotary_computed else (np.cos(angles), np.sin(angles))
    return kernel, grid, block, (q, *tables, np.empty_like(q))


# Machine learning: which boxes overlap, for non-maximum suppression.


@cuda.jit(device=True)
def overlaps(a, b):
    width = max(min(a[2], b[2]) - max(a[0], b[0]), float32(0))
    height = max(min(a[3], b[3]) - max(a[1], b[1]), float32(0))
    both = width * height
    either = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - both
    return both / either > float32(0.5)


@cuda.jit
def overlap_bytes(boxes, out):
    j, i = cuda.grid(2)
    if i < boxes.shape[0] and j < boxes.shape[0]:
        out[i, j] = overlaps(boxes[i], boxes[j])


@cuda.jit
def overlap_ballot(boxes, out):
    j, i = cuda.grid(2)
    word = cuda.ballot_sync(WARP, overlaps(boxes[i], boxes[j]))
    if cuda.laneid == 0:
        out[i, j // 32] = word


@cuda.jit
def overlap_tiles(boxes, out):
    tile = cuda.shared.array((64, 4), float32)
    t = cuda.threadIdx.x
    for c in range(4):
        tile[t, c] = boxes[cuda.blockIdx.x * 64 + t, c]
    cuda.syncthreads()
    i = cuda.blockIdx.y * 64 + t
    word = uint64(0)
    for j in range(64):
        if overlaps(boxes[i], tile[j]):
            word |= uint64(1) << uint64(j)
    out[i, cuda.blockIdx.x] = word


@case("box_overlap", "bytes", overlap_bytes, (256, 256), (16, 16), 4096, np.uint8)
@case("box_overlap", "ballot", overlap_ballot, (128, 512), (32, 8), 128, np.uint32)
@case("box_overlap", "tiles", overlap_tiles, (64, 64), 64, 64, np.uint64)
def box_overlap(kernel, grid, block, words, dtype):
    corner = 500 * fractions((4096, 2))
    boxes = np.hstack([corner, corner + 30 + 150 * fractions((4096, 2), 1)])
    return kernel, grid, block, (boxes, np.empty((4096, words), dtype))


# Machine learning: the Viterbi recursion of a hidden Markov model.

STATES = 32


@cuda.jit
def viterbi_by_thread(heard, move, emit, back):
    s = cuda.grid(1)
    if s >= heard.shape[0]:
        return
    old, new = cuda.local.array(STATES, float32), cuda.local.array(STATES, float32)
    for j in range(STATES):
        old[j] = 0
    for t in range(heard.shape[1]):
        for j in range(STATES):
            best, source = float32(-1e30), 0
            for i in range(STATES):
                if old[i] + move[i, j] > best:
                    best, source = old[i] + move[i, j], i
            new[j] = best + emit[heard[s, t], j]
            back[s, t, j] = source
        for j in range(STATES):
            old[j] = new[j]


@cuda.jit
def viterbi_shared(heard, move, emit, back):
    score = cuda.shared.array(STATES, float32)
    s, j = cuda.blockIdx.x, cuda.threadIdx.x
    score[j] = 0
    for t in range(heard.shape[1]):
        cuda.syncthreads()
        best, source = float32(-1e30), 0
        for i in range(STATES):
            if score[i] + move[i, j] > best:
                best, source = score[i] + move[i, j], i
        cuda.syncthreads()
        score[j] = best + emit[heard[s, t], j]
        back[s, t, j] = source


@cuda.jit
def viterbi_shuffled(heard, move, emit, back):
    s, j = cuda.grid(1) // STATES, cuda.laneid
    score = float32(0)
    for t in range(heard.shape[1]):
        best, source = float32(-1e30), 0
        for i in range(STATES):
            candidate = cuda.shfl_sync(WARP, score, i) + move[i, j]
            if candidate > best:
                best, source = candidate, i
        score = best + emit[heard[s, t], j]
        back[s, t, j] = source


@case("viterbi", "thread_a_sequence", viterbi_by_thread, 32, 64)
@case("viterbi", "shared_scores", viterbi_shared, 2048, STATES)
@case("viterbi", "shuffled_scores", viterbi_shuffled, 256, 256)
def viterbi(kernel, grid, block):
    heard = below(200, (2048, 60), dtype=np.uint8)
    move, emit = -5 * fractions((STATES, STATES), 1), -5 * fractions((200, STATES), 2)
    return kernel, grid, block, (heard, move, emit, np.empty((2048, 60, STATES), np.uint8))


# Graphs: the lowest colour that no neighbour has.


@cuda.jit
def colour_with_flags(starts, targets, colours, out):
    v = cuda.grid(1)
    if v < out.size:
        taken = cuda.local.array(64, int32)
        for c in range(64):
            taken[c] = 0
        for e in range(starts[v], starts[v + 1]):
            taken[colours[targets[e]]] = 1
        c = 0
        while c < 63 and taken[c]:
            c += 1
        out[v] = c


@cuda.jit
def colour_with_mask(starts, targets, colours, out):
    v = cuda.grid(1)
    if v < out.size:
        taken = 0
        for e in range(starts[v], starts[v + 1]):
            taken |= 1 << colours[targets[e]]
        out[v] = cuda.ffs(~taken) - 1


@cuda.jit
def colour_by_trial(starts, targets, colours, out):
    v = cuda.grid(1)
    if v < out.size:
        c, e = 0, starts[v]
        while e < starts[v + 1]:
            if colours[targets[e]] == c:
                c, e = c + 1, starts[v]
            else:
                e += 1
        out[v] = c


@case("colouring", "local_flags", colour_with_flags)
@case("colouring", "bit_mask", colour_with_mask)
@case("colouring", "trial_and_error", colour_by_trial)
def colouring(kernel):
    n = 1_500_000
    starts = np.zeros(n + 1, np.int32)
    starts[1:] = np.cumsum(np.random.default_rng(3).geometric(1 / 12, n))
    args = (starts, below(n, starts[-1]), below(20, n, 1), np.empty(n, np.int32))
    return kernel, blocks(n, 256), 256, args


# Graphs: the lightest edge leaving each component, as in Boruvka's algorithm.


@cuda.jit
def lightest_by_edge(tails, heads, weights, component, lightest):
    e = cuda.grid(1)
    if e < tails.size:
        a = component[tails[e]]
        if a != component[heads[e]]:
            cuda.atomic.min(lightest, a, weights[e])


@cuda.jit
def lightest_by_node(heads, weights, component, degree, lightest):
    v = cuda.grid(1)
    if v < component.size:
        a, least = component[v], 1 << 30
        for e in range(v * degree, (v + 1) * degree):
            if a != component[heads[e]]:
                least = min(least, weights[e])
        cuda.atomic.min(lightest, a, least)


@case("boruvka", "atomic_an_edge", True)
@case("boruvka", "atomic_a_node", False)
def boruvka(by_edge):
    n, degree = 250_000, 8
    edges = (below(n, n * degree), below(10**6, n * degree, 1), below(3000, n, 2))
    lightest = np.full(3000, 1 << 30, np.int32)
    if by_edge:
        tails = np.repeat(np.arange(n, dtype=np.int32), degree)
        return lightest_by_edge, blocks(tails.size, 512), 512, (tails, *edges, lightest)
    return lightest_by_node, blocks(n, 512), 512, (*edges, degree, lightest)


# Signals: a delay-and-sum ultrasound image.


def make_beamformer(real, **options):
    @cuda.jit(**options)
    def beamform(echoes, positions, image):
        x, z = cuda.grid(2)
        if z < image.shape[0] and x < image.shape[1]:
            depth, total = real(z) + real(20), real(0)
            for channel in range(echoes.shape[0]):
                across = real(x) - positions[channel]
                delay = (depth + math.sqrt(depth * depth + across * across)) * real(1.6)
                n = int32(delay)
                if n + 1 < echoes.shape[1]:
                    part = delay - real(n)
                    total += (real(1) - part) * echoes[channel, n] + part * echoes[channel, n + 1]
            image[z, x] = total

    return beamform


@case("beamforming", "doubles", make_beamformer(float64), (32, 4))
@case("beamforming", "singles", make_beamformer(float32), (32, 4))
@case("beamforming", "fastmath", make_beamformer(float32, fastmath=True), (32, 4))
@case("beamforming", "singles_down_columns", make_beamformer(float32), (1, 128))
def beamforming(kernel, block):
    positions = 4 * np.arange(128, dtype=np.float32)
    args = (fractions((128, 4096)), positions, np.empty((1024, 512), np.float32))
    return kernel, blocks((512, 1024), block), block, args


# Signals: radio visibilities, the products of every pair of antennas summed over time.


@cuda.jit
def correlate_global(volts, out):
    b, a, f = cuda.grid(3)
    total = np.complex64(0)
    for t in range(volts.shape[2]):
        total += volts[f, a, t] * volts[f, b, t].conjugate()
    out[f, a, b] = total


@cuda.jit
def correlate_time_major(volts, out):
    b, a, f = cuda.grid(3)
    total = np.complex64(0)
    for t in range(volts.shape[1]):
        total += volts[f, t, a] * volts[f, t, b].conjugate()
    out[f, a, b] = total


@case("correlator", "antenna_major", correlate_global)
@case("correlator", "time_major", correlate_time_major)
def correlator(kernel):
    volts = (fractions((48, 64, 512)) - 0.5).view(np.complex64)
    if kernel is correlate_time_major:
        volts = volts.transpose(0, 2, 1).copy()
    return kernel, (4, 4, 48), (16, 16, 1), (volts, np.empty((48, 64, 64), np.complex64))


# Linear algebra: a Kronecker product.


@cuda.jit
def kron_by_element(a, b, out):
    x, y = cuda.grid(2)
    p, q = b.shape
    if y < out.shape[0] and x < out.shape[1]:
        out[y, x] = a[y // p, x // q] * b[y % p, x % q]


@cuda.jit
def kron_by_patch(a, b, out):
    j, i = cuda.grid(2)
    p, q = b.shape
    if i < a.shape[0] and j < a.shape[1]:
        for r in range(p):
            for c in range(q):
                out[i * p + r, j * q + c] = a[i, j] * b[r, c]


@cuda.jit
def kron_by_block(a, b, out):
    i, j, r, c = cuda.blockIdx.y, cuda.blockIdx.x, cuda.threadIdx.y, cuda.threadIdx.x
    out[i * b.shape[0] + r, j * b.shape[1] + c] = a[i, j] * b[r, c]


@case("kronecker", "thread_an_element", kron_by_element, (160, 640), (32, 8))
@case("kronecker", "thread_a_patch", kron_by_patch, (16, 16), (16, 16))
@case("kronecker", "block_a_patch", kron_by_block, (256, 256), (20, 20))
def kronecker(kernel, grid, block):
    a, b = fractions((256, 256), 0, np.float64), fractions((20, 20), 1, np.float64)
    return kernel, grid, block, (a, b, np.empty((5120, 5120)))


# Linear algebra: a sparse tensor times two factor matrices, as in CP decomposition.


@cuda.jit
def factors_by_entry(where, values, b, c, out):
    n = cuda.grid(1)
    if n < values.size:
        i, j, k = where[n, 0], where[n, 1], where[n, 2]
        for r in range(out.shape[1]):
            cuda.atomic.add(out, (i, r), values[n] * b[j, r] * c[k, r])


@cuda.jit
def factors_by_rank(where, values, b, c, out):
    r, n = cuda.threadIdx.x, cuda.blockIdx.x * cuda.blockDim.y + cuda.threadIdx.y
    if n < values.size:
        cuda.atomic.add(out, (where[n, 0], r), values[n] * b[where[n, 1], r] * c[where[n, 2], r])


@case("tensor_factors", "thread_an_entry", factors_by_entry, 256, 256)
@case("tensor_factors", "thread_a_rank", factors_by_rank, 16, (16, 16))
def tensor_factors(kernel, entries, block):
    n, rows = 3_000_000, 600_000
    b, c, out = (fractions((rows, 16), seed) for seed in (1, 2, 3))
    return kernel, blocks(n, entries), block, (below(rows, (n, 3)), fractions(n, 4), b, c, out)


# Statistics: means of bootstrap resamples.


@cuda.jit(device=True)
def draw(counter, stop):
    h = uint32(counter)
    h = uint32((h ^ (h >> 16)) * 0x7FEB352D)
    h = uint32((h ^ (h >> 15)) * 0x846CA68B)
    return (h ^ (h >> 16)) % stop


@cuda.jit
def resample_by_thread(sample, means):
    r, n = cuda.grid(1), sample.size
    if r < means.size:
        total = 0.0
        for k in range(n):
            total += sample[draw(r * n + k, n)]
        means[r] = total / n


@cuda.jit
def resample_by_block(sample, means):
    parts = cuda.shared.array(256, float64)
    r, t, n = cuda.blockIdx.x, cuda.threadIdx.x, sample.size
    total = 0.0
    for k in range(t, n, 256):
        total += sample[draw(r * n + k, n)]
    parts[t] = total
    half = 128
    while half:
        cuda.syncthreads()
        if t < half:
            parts[t] += parts[t + half]
        half //= 2
    if t == 0:
        means[r] = parts[0] / n


@case("bootstrap", "thread_a_resample", resample_by_thread, 8)
@case("bootstrap", "block_a_resample", resample_by_block, 2000)
def bootstrap(kernel, grid):
    return kernel, grid, 256, (fractions(6000, 0, np.float64), np.empty(2000))


# Statistics: concordant less discordant pairs, for Kendall's tau.


@cuda.jit(device=True)
def concordance(x, y, i, j):
    product = (x[i] - x[j]) * (y[i] - y[j])
    return 1 if product > 0 else -1 if product < 0 else 0


@cuda.jit
def tau_by_pair(x, y, score):
    j, i = cuda.grid(2)
    if i < j < x.size:
        cuda.atomic.add(score, 0, concordance(x, y, i, j))


@cuda.jit
def tau_by_row(x, y, score):
    i = cuda.grid(1)
    total = 0
    for j in range(i + 1, x.size):
        total += concordance(x, y, i, j)
    cuda.atomic.add(score, 0, total)


@cuda.jit
def tau_by_warp(x, y, score):
    i = cuda.grid(1) // 32
    total = 0
    for j in range(i + 1 + cuda.laneid, x.size, 32):
        total += concordance(x, y, i, j)
    total = warp_sum(total)
    if cuda.laneid == 0:
        cuda.atomic.add(score, 0, total)


@case("kendall", "atomic_a_pair", tau_by_pair, (250, 250), (16, 16))
@case("kendall", "thread_a_row", tau_by_row, 32, 128)
@case("kendall", "warp_a_row", tau_by_warp, 1000, 128)
def kendall(kernel, grid, block):
    x = fractions(4000)
    return kernel, grid, block, (x, x + fractions(4000, 1), np.ones(1, np.int64))


# Ciphers: a ChaCha20 key stream.


@cuda.jit(device=True)
def turn(word, bits):
    word = uint32(word)
    return uint32((word << bits) | (word >> (32 - bits)))


@cuda.jit(device=True)
def quarter_round(s, a, b, c, d):
    s[a] += s[b]
    s[d] = turn(s[d] ^ s[a], 16)
    s[c] += s[d]
    s[b] = turn(s[b] ^ s[c], 12)
    s[a] += s[b]
    s[d] = turn(s[d] ^ s[a], 8)
    s[c] += s[d]
    s[b] = turn(s[b] ^ s[c], 7)


@cuda.jit(device=True)
def chacha_block(s, key, counter, out):
    for w in range(16):
        s[w] = key[w]
    s[12] = counter
    for _ in range(10):
        for k in range(4):
            quarter_round(s, k, 4 + k, 8 + k, 12 + k)
        for k in range(4):
            quarter_round(s, k, 4 + (k + 1) % 4, 8 + (k + 2) % 4, 12 + (k + 3) % 4)
    for w in range(16):
        out[counter, w] = s[w] + (uint32(counter) if w == 12 else key[w])


@cuda.jit
def chacha_local(key, out):
    i = cuda.grid(1)
    if i < out.shape[0]:
        chacha_block(cuda.local.array(16, uint32), key, i, out)


@cuda.jit
def chacha_shared(key, out):
    states = cuda.shared.array((128, 16), uint32)
    i = cuda.grid(1)
    if i < out.shape[0]:
        chacha_block(states[cuda.threadIdx.x], key, i, out)


@case("chacha", "local_state", chacha_local, "C")
@case("chacha", "local_state_word_major", chacha_local, "F")
@case("chacha", "shared_state", chacha_shared, "C")
def chacha(kernel, order):
    n = 1 << 21
    args = (below(1 << 32, 16, dtype=np.uint32), np.empty((n, 16), np.uint32, order))
    return kernel, blocks(n, 128), 128, args


# Text: Base64.


@cuda.jit(device=True)
def encode_triple(raw, alphabet, text, g):
    bits = (raw[3 * g] << 16) | (raw[3 * g + 1] << 8) | raw[3 * g + 2]
    for k in range(4):
        text[4 * g + k] = alphabet[(bits >> (18 - 6 * k)) & 63]


@cuda.jit
def base64_by_triple(raw, alphabet, text):
    g = cuda.grid(1)
    if g < raw.size // 3:
        encode_triple(raw, alphabet, text, g)


@cuda.jit
def base64_by_line(raw, alphabet, text):
    first = 19 * cuda.grid(1)
    for g in range(first, min(first + 19, raw.size // 3)):
        encode_triple(raw, alphabet, text, g)


@case("base64", "thread_a_triple", base64_by_triple, 1)
@case("base64", "thread_a_line", base64_by_line, 19)
def base64(kernel, each):
    triples = 1_900_000
    alphabet = np.r_[65:91, 97:123, 48:58, 43, 47].astype(np.uint8)
    args = (below(256, 3 * triples, dtype=np.uint8), alphabet, np.empty(4 * triples, np.uint8))
    return kernel, blocks(triples // each, 256), 256, args


# Search: ways to finish a board of ten queens, given the first three rows.

BOARD = 10


@cuda.jit
def queens(openings, counts):
    n = cuda.grid(1)
    if n >= counts.size:
        return
    column = cuda.local.array(BOARD, int32)
    for row in range(3):
        column[row] = openings[n, row]
    found, row = 0, 3
    column[row] = -1
    while row >= 3:
        column[row] += 1
        if column[row] == BOARD:
            row -= 1
            continue
        safe = True
        for above in range(row):
            gap = abs(column[above] - column[row])
            if gap == 0 or gap == row - above:
                safe = False
                break
        if safe and row == BOARD - 1:
            found += 1
        elif safe:
            row += 1
            column[row] = -1
    counts[n] = found


@case("queens", "blocks_of_4", 4)
@case("queens", "blocks_of_128", 128)
def count_queens(block):
    openings = np.indices((BOARD,) * 3, np.int32).reshape(3, -1).T
    a, b, c = openings.T
    openings = openings[(abs(a - b) > 1) & (abs(b - c) > 1) & (a != c) & (abs(a - c) != 2)]
    n = len(openings)
    return queens, blocks(n, block), block, (np.ascontiguousarray(openings), np.empty(n, np.int32))
