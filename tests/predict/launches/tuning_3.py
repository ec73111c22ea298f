"""A third set of launches to develop the time model against.

CASES maps "job/variant" to a function that returns (kernel, grid, block, args). The variants of one
job do the same work on the same data, and a launch can be repeated on the same arrays.
"""

import math

import numpy as np
from numba import cuda, float32, float64, int32, uint32

CASES = {}
ALL_LANES = 0xFFFFFFFF


def variants(name, **choices):
    def register(build):
        for label, choice in choices.items():
            CASES[f"{name}/{label}"] = lambda choice=choice: build(*choice)
        return build

    return register


def uniform(seed, *shape, dtype=np.float32):
    return np.random.default_rng(seed).random(shape, dtype)


def whole(seed, stop, *shape, dtype=np.int32):
    return np.random.default_rng(seed).integers(0, stop, shape, dtype)


def photo(seed, height, width):
    shading = 100 + 80 * np.outer(np.sin(np.arange(height) / 70), np.cos(np.arange(width) / 110))
    return shading.astype(np.uint8) + whole(seed, 40, height, width, dtype=np.uint8)


def spread(kernel, extent, block, *args):
    if isinstance(block, int):
        return kernel, math.ceil(extent / block), block, args
    return kernel, tuple(math.ceil(n / b) for n, b in zip(extent, block, strict=True)), block, args


@cuda.jit(device=True)
def lanes_total(value):
    for offset in (16, 8, 4, 2, 1):
        value += cuda.shfl_down_sync(ALL_LANES, value, offset)
    return value


# Edge-preserving smoothing of an 8-bit photograph


@cuda.jit
def bilateral_textbook(image, sigma_space, sigma_tone, out):
    row, col = cuda.grid(2)
    if 3 <= row < image.shape[0] - 3 and 3 <= col < image.shape[1] - 3:
        total = 0.0
        weights = 0.0
        for dy in range(-3, 4):
            for dx in range(-3, 4):
                value = float(image[row + dy, col + dx])
                near = math.exp(-(dx**2 + dy**2) / (2 * sigma_space**2))
                alike = math.exp(-((value - image[row, col]) ** 2) / (2 * sigma_tone**2))
                total += near * alike * value
                weights += near * alike
        out[row, col] = total / weights


@cuda.jit(fastmath=True)
def bilateral_fast(image, sigma_space, sigma_tone, out):
    col, row = cuda.grid(2)
    if 3 <= row < image.shape[0] - 3 and 3 <= col < image.shape[1] - 3:
        a = float32(-0.5 / sigma_space**2)
        b = float32(-0.5 / sigma_tone**2)
        centre = float32(image[row, col])
        total = weights = float32(0)
        for dy in range(-3, 4):
            for dx in range(-3, 4):
                value = float32(image[row + dy, col + dx])
                gap = value - centre
                w = math.exp(a * float32(dx * dx + dy * dy) + b * gap * gap)
                total += w * value
                weights += w
        out[row, col] = total / weights


@cuda.jit
def bilateral_tables(image, sigma_space, sigma_tone, out):
    alike = cuda.shared.array(256, float32)
    near = cuda.shared.array((7, 7), float32)
    t = cuda.threadIdx.y * cuda.blockDim.x + cuda.threadIdx.x
    alike[t] = math.exp(-0.5 * (t / sigma_tone) ** 2)
    if t < 49:
        near[t // 7, t % 7] = math.exp(-((t // 7 - 3) ** 2 + (t % 7 - 3) ** 2) / 2 / sigma_space**2)
    cuda.syncthreads()
    col, row = cuda.grid(2)
    if 3 <= row < image.shape[0] - 3 and 3 <= col < image.shape[1] - 3:
        centre = int32(image[row, col])
        total = weights = float32(0)
        for j in range(7):
            for i in range(7):
                value = int32(image[row + j - 3, col + i - 3])
                w = near[j, i] * alike[abs(value - centre)]
                total += w * float32(value)
                weights += w
        out[row, col] = total / weights


@variants(
    "bilateral",
    textbook=(bilateral_textbook, (1080, 1920), (16, 16)),
    fastmath=(bilateral_fast, (1920, 1080), (32, 8)),
    tables=(bilateral_tables, (1920, 1080), (32, 8)),
)
def bilateral(kernel, extent, block):
    image = photo(1, 1080, 1920)
    return spread(kernel, extent, block, image, 2.0, 25.0, np.empty_like(image))


# Decoding an NV12 video frame to RGB


@cuda.jit(device=True)
def put_rgb(rgb, y, x, luma, u, v):
    c = 298 * (int32(luma) - 16) + 128
    rgb[y, x, 0] = min(max((c + 409 * v) >> 8, 0), 255)
    rgb[y, x, 1] = min(max((c - 100 * u - 208 * v) >> 8, 0), 255)
    rgb[y, x, 2] = min(max((c + 516 * u) >> 8, 0), 255)


@cuda.jit
def nv12_pixels(luma, chroma, rgb):
    x, y = cuda.grid(2)
    if y < luma.shape[0] and x < luma.shape[1]:
        u = int32(chroma[y // 2, x // 2, 0]) - 128
        v = int32(chroma[y // 2, x // 2, 1]) - 128
        put_rgb(rgb, y, x, luma[y, x], u, v)


@cuda.jit
def nv12_quads(luma, chroma, rgb):
    i, j = cuda.grid(2)
    if j < chroma.shape[0] and i < chroma.shape[1]:
        u = int32(chroma[j, i, 0]) - 128
        v = int32(chroma[j, i, 1]) - 128
        for y in range(2 * j, 2 * j + 2):
            for x in range(2 * i, 2 * i + 2):
                put_rgb(rgb, y, x, luma[y, x], u, v)


@variants(
    "nv12",
    pixels=(nv12_pixels, 1, (32, 8)),
    pixels_tall_blocks=(nv12_pixels, 1, (2, 128)),
    quads=(nv12_quads, 2, (16, 16)),
)
def nv12(kernel, side, block):
    h, w = 2160, 3840
    chroma = whole(3, 256, h // 2, w // 2, 2, dtype=np.uint8)
    rgb = np.empty((h, w, 3), np.uint8)
    return spread(kernel, (w // side, h // side), block, photo(2, h, w), chroma, rgb)


# Depth from a stereo pair, by the best of 32 shifts of a 5 x 5 window


@cuda.jit
def disparity_global(left, right, out):
    x, y = cuda.grid(2)
    if x >= out.shape[1] or y >= out.shape[0]:
        return
    best, best_shift = 1 << 30, 0
    for shift in range(32):
        cost = 0
        for j in range(5):
            for i in range(5):
                cost += abs(int32(left[y + j, x + i]) - int32(right[y + j, x + i + shift]))
        if cost < best:
            best, best_shift = cost, shift
    out[y, x] = best_shift


@cuda.jit
def disparity_tiles(left, right, out):
    a = cuda.shared.array((12, 36), int32)
    b = cuda.shared.array((12, 68), int32)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    x0, y0 = cuda.blockIdx.x * 32, cuda.blockIdx.y * 8
    for j in range(ty, 12, 8):
        for i in range(tx, 68, 32):
            b[j, i] = right[y0 + j, x0 + i]
            if i < 36:
                a[j, i] = left[y0 + j, x0 + i]
    cuda.syncthreads()
    best, best_shift = 1 << 30, 0
    for shift in range(32):
        cost = int32(0)
        for j in range(5):
            for i in range(5):
                cost = int32(cost + abs(a[ty + j, tx + i] - b[ty + j, tx + i + shift]))
        if cost < best:
            best, best_shift = cost, shift
    out[y0 + ty, x0 + tx] = best_shift


@variants("stereo", from_global=(disparity_global,), from_tiles=(disparity_tiles,))
def stereo(kernel):
    h, w = 720, 1280
    left = photo(4, h + 4, w + 36)
    right = np.roll(left, 11, axis=1) + whole(5, 6, *left.shape, dtype=np.uint8)
    return spread(kernel, (w, h), (32, 8), left, right, np.empty((h, w), np.uint8))


# Voting for straight lines through the edge pixels of a picture


@cuda.jit
def hough_pixels(edges, cosines, sines, votes):
    x, y = cuda.grid(2)
    if y < edges.shape[0] and x < edges.shape[1] and edges[y, x]:
        for t in range(cosines.size):
            cuda.atomic.add(votes, (t, int(x * cosines[t] + y * sines[t]) + 1500), 1)


@cuda.jit
def hough_points(xs, ys, cosines, sines, votes):
    p, t = cuda.grid(2)
    if p < xs.size and t < cosines.size:
        cuda.atomic.add(votes, (t, int(xs[p] * cosines[t] + ys[p] * sines[t]) + 1500), 1)


@cuda.jit
def hough_angles(xs, ys, cosines, sines, votes):
    tally = cuda.shared.array(3000, int32)
    t = cuda.blockIdx.x
    for r in range(cuda.threadIdx.x, 3000, cuda.blockDim.x):
        tally[r] = 0
    cuda.syncthreads()
    c, s = cosines[t], sines[t]
    for p in range(cuda.threadIdx.x, xs.size, cuda.blockDim.x):
        cuda.atomic.add(tally, int(xs[p] * c + ys[p] * s) + 1500, 1)
    cuda.syncthreads()
    for r in range(cuda.threadIdx.x, 3000, cuda.blockDim.x):
        votes[t, r] += tally[r]


@variants("hough", pixels=(hough_pixels,), points=(hough_points,), block_an_angle=(hough_angles,))
def hough(kernel):
    edges = uniform(6, 1024, 1024) < 0.04
    edges[100::128] = edges[:, 60::200] = True
    angles = np.radians(np.arange(180, dtype=np.float32))
    rest = np.cos(angles), np.sin(angles), np.zeros((180, 3000), np.int32)
    if kernel is hough_pixels:
        return spread(kernel, edges.shape, (16, 16), edges, *rest)
    ys, xs = (axis.astype(np.float32) for axis in np.nonzero(edges))
    if kernel is hough_points:
        return spread(kernel, (xs.size, 180), (128, 1), xs, ys, *rest)
    return kernel, 180, 512, (xs, ys, *rest)


# The 8 x 8 cosine transform of JPEG


@cuda.jit
def dct_formula(image, basis, out):
    x, y = cuda.grid(2)
    u, v = x % 8, y % 8
    total = 0.0
    for j in range(8):
        for i in range(8):
            wave = math.cos((2 * i + 1) * u * math.pi / 16)
            wave *= math.cos((2 * j + 1) * v * math.pi / 16)
            total += image[y - v + j, x - u + i] * wave
    out[y, x] = total * basis[u, 0] * basis[v, 0]


@cuda.jit
def dct_separable(image, basis, out):
    tile = cuda.shared.array((8, 8), float32)
    half = cuda.shared.array((8, 8), float32)
    x, y = cuda.grid(2)
    u, v = cuda.threadIdx.x, cuda.threadIdx.y
    tile[v, u] = image[y, x]
    cuda.syncthreads()
    total = float32(0)
    for i in range(8):
        total += tile[v, i] * basis[u, i + 1]
    half[v, u] = total
    cuda.syncthreads()
    total = float32(0)
    for j in range(8):
        total += half[j, u] * basis[v, j + 1]
    out[y, x] = total * basis[u, 0] * basis[v, 0]


@variants("dct", formula=(dct_formula,), separable=(dct_separable,))
def dct(kernel):
    basis = np.full((8, 9), 0.5, np.float32)  # a scale, then eight cosines
    basis[0, 0] = math.sqrt(1 / 8)
    basis[:, 1:] = np.cos(np.outer(np.arange(8), 2 * np.arange(8) + 1) * np.pi / 16)
    image = photo(7, 1536, 2048)
    return spread(kernel, (2048, 1536), (8, 8), image, basis, np.empty(image.shape, np.float32))


# Back-projecting a CT scan


@cuda.jit(device=True)
def sample_detector(sinogram, view, position):
    k = int32(position)
    part = position - float32(k)
    return sinogram[view, k] + part * (sinogram[view, k + 1] - sinogram[view, k])


@cuda.jit
def backproject_trig(sinogram, angles, out):
    x, y = cuda.grid(2)
    total = float32(0)
    for view in range(angles.size):
        s = float32(x - 256) * math.cos(angles[view]) + float32(y - 256) * math.sin(angles[view])
        total += sample_detector(sinogram, view, s + float32(384))
    out[y, x] = total


@cuda.jit
def backproject_table(sinogram, directions, out):
    x, y = cuda.grid(2)
    total = float32(0)
    for view in range(directions.shape[0]):
        s = float32(x - 256) * directions[view, 0] + float32(y - 256) * directions[view, 1]
        total += sample_detector(sinogram, view, s + float32(384))
    out[y, x] = total


@cuda.jit
def backproject_atomic(sinogram, directions, out):
    x, y, view = cuda.grid(3)
    s = float32(x - 256) * directions[view, 0] + float32(y - 256) * directions[view, 1]
    cuda.atomic.add(out, (y, x), sample_detector(sinogram, view, s + float32(384)))


@variants(
    "backprojection",
    trig_in_loop=(backproject_trig, (512, 512), (16, 16)),
    table=(backproject_table, (512, 512), (16, 16)),
    atomic_a_view=(backproject_atomic, (512, 512, 360), (8, 8, 4)),
)
def backprojection(kernel, extent, block):
    views = np.linspace(0, np.pi, 360, endpoint=False, dtype=np.float32)
    if kernel is not backproject_trig:
        views = np.column_stack([np.cos(views), np.sin(views)])
    out = np.zeros((512, 512), np.float32)
    return spread(kernel, extent, block, uniform(8, 360, 768), views, out)


# Fusing a depth image into a volume of signed distances


@cuda.jit(device=True)
def fuse_voxel(depth, old, new, i, j, k):
    z = float32(1) + float32(i) * float32(0.01)
    u = int(float32(k - 160) * float32(5) / z + float32(320))
    v = int(float32(j - 160) * float32(5) / z + float32(240))
    value = old[i, j, k]
    if 0 <= u < depth.shape[1] and 0 <= v < depth.shape[0]:
        gap = (depth[v, u] - z) * float32(20)
        if gap > -1:
            value = float32(0.9) * value + float32(0.1) * min(gap, float32(1))
    new[i, j, k] = value


@cuda.jit
def fuse_in_index_order(depth, old, new):
    i, j, k = cuda.grid(3)
    if i < old.shape[0] and j < old.shape[1] and k < old.shape[2]:
        fuse_voxel(depth, old, new, i, j, k)


@cuda.jit
def fuse_reversed(depth, old, new):
    k, j, i = cuda.grid(3)
    if i < old.shape[0] and j < old.shape[1] and k < old.shape[2]:
        fuse_voxel(depth, old, new, i, j, k)


@cuda.jit
def fuse_columns(depth, old, new):
    k, j = cuda.grid(2)
    if j < old.shape[1] and k < old.shape[2]:
        for i in range(old.shape[0]):
            fuse_voxel(depth, old, new, i, j, k)


@variants(
    "depth_fusion",
    index_order=(fuse_in_index_order, (8, 8, 8)),
    reversed_order=(fuse_reversed, (32, 4, 2)),
    columns=(fuse_columns, (32, 4)),
)
def depth_fusion(kernel, block):
    depth = 2 + photo(9, 480, 640).astype(np.float32) / 128
    old = uniform(10, 320, 320, 320)
    return spread(kernel, old.shape[: len(block)], block, depth, old, np.empty_like(old))


# One step of the Adam optimiser


@cuda.jit
def adam_plain(weights, grads, m, v, rate, beta1, beta2, step):
    i = cuda.grid(1)
    if i < weights.size:
        m[i] = beta1 * m[i] + (1 - beta1) * grads[i]
        v[i] = beta2 * v[i] + (1 - beta2) * grads[i] ** 2
        m_hat = m[i] / (1 - beta1**step)
        v_hat = v[i] / (1 - beta2**step)
        weights[i] -= rate * m_hat / (math.sqrt(v_hat) + 1e-8)


@cuda.jit
def adam_single(weights, grads, m, v, rate, beta1, beta2, step):
    one = float32(1)
    b1, b2 = float32(beta1), float32(beta2)
    fix1, fix2 = one / (one - b1 ** float32(step)), one / (one - b2 ** float32(step))
    for i in range(cuda.grid(1), weights.size, cuda.gridsize(1)):
        g = grads[i]
        mean = b1 * m[i] + (one - b1) * g
        square = b2 * v[i] + (one - b2) * g * g
        weights[i] -= float32(rate) * mean * fix1 / (math.sqrt(square * fix2) + float32(1e-8))
        m[i], v[i] = mean, square


@variants(
    "adam",
    plain=(adam_plain, 78_125),
    single_precision=(adam_single, 1056),
    single_precision_64_blocks=(adam_single, 64),
)
def adam(kernel, blocks):
    arrays = [uniform(seed, 20_000_000) for seed in range(11, 15)]
    return kernel, blocks, 256, (*arrays, 1e-3, 0.9, 0.999, 100)


# The gradient of a logistic regression


@cuda.jit(device=True)
def residual(x, labels, w, row):
    z = float32(0)
    for f in range(w.size):
        z += x[row, f] * w[f]
    return float32(1) / (float32(1) + math.exp(-z)) - labels[row]


@cuda.jit
def gradient_atomics(x, labels, w, grad):
    row = cuda.grid(1)
    if row < labels.size:
        error = residual(x, labels, w, row)
        for f in range(w.size):
            cuda.atomic.add(grad, f, error * x[row, f])


@cuda.jit
def gradient_shared(x, labels, w, grad):
    partial = cuda.shared.array(32, float32)
    t, row = cuda.threadIdx.x, cuda.grid(1)
    if t < 32:
        partial[t] = 0
    cuda.syncthreads()
    if row < labels.size:
        error = residual(x, labels, w, row)
        for f in range(32):
            cuda.atomic.add(partial, f, error * x[row, f])
    cuda.syncthreads()
    if t < 32:
        cuda.atomic.add(grad, t, partial[t])


@cuda.jit
def gradient_lanes(x, labels, w, grad):
    f = cuda.laneid
    weight, total = w[f], float32(0)
    for row in range(cuda.grid(1) // 32, labels.size, cuda.gridsize(1) // 32):
        value = x[row, f]
        z = cuda.shfl_sync(ALL_LANES, lanes_total(value * weight), 0)
        total += value * (float32(1) / (float32(1) + math.exp(-z)) - labels[row])
    cuda.atomic.add(grad, f, total)


@variants(
    "logistic_gradient",
    global_atomics=(gradient_atomics, 782),
    shared_atomics=(gradient_shared, 782),
    lane_a_feature=(gradient_lanes, 528),
)
def logistic_gradient(kernel, blocks):
    x, labels = uniform(15, 200_000, 32) - 0.5, whole(16, 2, 200_000).astype(np.float32)
    return kernel, blocks, 256, (x, labels, uniform(17, 32), np.zeros(32, np.float32))


# Prediction by a random forest whose trees are stored as heaps; a feature of -1 marks a leaf


@cuda.jit(device=True)
def descend(x, feature, value, row, tree):
    node = 0
    while feature[tree, node] >= 0:
        if x[row, feature[tree, node]] < value[tree, node]:
            node = 2 * node + 1
        else:
            node = 2 * node + 2
    return value[tree, node]


@cuda.jit
def forest_rows(x, feature, value, out):
    row = cuda.grid(1)
    if row < out.size:
        total = 0.0
        for tree in range(feature.shape[0]):
            total += descend(x, feature, value, row, tree)
        out[row] = total


@cuda.jit
def forest_pairs(x, feature, value, out):
    tree, row = cuda.grid(2)
    if row < out.size and tree < feature.shape[0]:
        cuda.atomic.add(out, row, descend(x, feature, value, row, tree))


@variants(
    "forest",
    thread_a_row=(forest_rows, 20_000, 128),
    thread_a_tree=(forest_pairs, (100, 20_000), (32, 4)),
)
def forest(kernel, extent, block):
    feature = whole(18, 40, 100, 8191)
    feature[:, 15:][uniform(19, 100, 8176) < 0.1] = -1
    feature[:, 4095:] = -1
    x, value = uniform(20, 20_000, 40), uniform(21, 100, 8191)
    return spread(kernel, extent, block, x, feature, value, np.zeros(20_000, np.float32))


# The eight highest scores of each row


@cuda.jit(device=True)
def keep_best(best, scores, row, start, step):
    for k in range(8):
        best[k] = -1
    for col in range(start, scores.shape[1], step):
        score = scores[row, col]
        if score > best[7]:
            k = 7
            while k > 0 and best[k - 1] < score:
                best[k] = best[k - 1]
                k -= 1
            best[k] = score


@cuda.jit
def top_by_insertion(scores, out):
    row = cuda.grid(1)
    best = cuda.local.array(8, float32)
    if row < out.shape[0]:
        keep_best(best, scores, row, 0, 1)
        for k in range(8):
            out[row, k] = best[k]


@cuda.jit
def top_by_passes(scores, out):
    row = cuda.grid(1)
    if row < out.shape[0]:
        ceiling = math.inf
        for k in range(8):
            best = -1.0
            for col in range(scores.shape[1]):
                if best < scores[row, col] < ceiling:
                    best = scores[row, col]
            out[row, k] = ceiling = best


@cuda.jit
def top_by_warp(scores, out):
    row = cuda.grid(1) // 32
    best = cuda.local.array(8, float32)
    keep_best(best, scores, row, cuda.laneid, 32)
    head = 0
    for k in range(8):
        mine = best[head]
        top = mine
        for mask in (16, 8, 4, 2, 1):
            top = max(top, cuda.shfl_xor_sync(ALL_LANES, top, mask))
        if mine == top:
            out[row, k] = top
            head += 1


@variants(
    "top_k", insertion=(top_by_insertion, 1), passes=(top_by_passes, 1), warp=(top_by_warp, 32)
)
def top_k(kernel, team):
    out = np.empty((16_384, 8), np.float32)
    return spread(kernel, 16_384 * team, 128, uniform(22, 16_384, 2000), out)


# Unfolding 3 x 3 patches into the columns of a matrix


@cuda.jit
def unfold_elements(x, out):
    n = cuda.grid(1)
    channels, height, width = x.shape
    if n < out.size:
        row, col = n // out.shape[1], n % out.shape[1]
        j = col // width + row // 3 % 3 - 1
        i = col % width + row % 3 - 1
        out[row, col] = x[row // 9, j, i] if 0 <= j < height and 0 <= i < width else float32(0)


@cuda.jit
def unfold_patches(x, out):
    i, j, c = cuda.grid(3)
    channels, height, width = x.shape
    if c < channels and j < height and i < width:
        for dj in range(3):
            for di in range(3):
                value = float32(0)
                if 0 < j + dj <= height and 0 < i + di <= width:
                    value = x[c, j + dj - 1, i + di - 1]
                out[9 * c + 3 * dj + di, j * width + i] = value


@variants(
    "im2col",
    elements=(unfold_elements, 128 * 9 * 56 * 56, 512),
    patches=(unfold_patches, (56, 56, 128), (32, 8, 1)),
)
def im2col(kernel, extent, block):
    out = np.empty((128 * 9, 56 * 56), np.float32)
    return spread(kernel, extent, block, uniform(23, 128, 56, 56), out)


# One level of a breadth-first search in an undirected graph


@cuda.jit
def expand_frontier(starts, targets, sources, level, reached):
    node = cuda.grid(1)
    if node < level.size and level[node] == 3:
        for e in range(starts[node], starts[node + 1]):
            if level[targets[e]] < 0:
                reached[targets[e]] = 1


@cuda.jit
def look_for_parent(starts, targets, sources, level, reached):
    node = cuda.grid(1)
    if node < level.size and level[node] < 0:
        for e in range(starts[node], starts[node + 1]):
            if level[targets[e]] == 3:
                reached[node] = 1
                break


@cuda.jit
def expand_edges(starts, targets, sources, level, reached):
    e = cuda.grid(1)
    if e < targets.size and level[sources[e]] == 3 and level[targets[e]] < 0:
        reached[targets[e]] = 1


@variants("bfs", top_down=(expand_frontier,), bottom_up=(look_for_parent,), edges=(expand_edges,))
def bfs(kernel):
    n, m = 1 << 19, 3_000_000
    a, b = (uniform(24, m, dtype=np.float64) ** 1.5 * n).astype(np.int64), whole(25, n, m)
    keys = np.sort(np.concatenate([a << 19 | b, b.astype(np.int64) << 19 | a]))
    sources, targets = (keys >> 19).astype(np.int32), (keys & (n - 1)).astype(np.int32)
    starts = np.searchsorted(sources, np.arange(n + 1, dtype=np.int32)).astype(np.int32)
    level = np.array([2, 3, 3] + [-1] * 9, np.int32)[whole(26, 12, n)]
    threads = 2 * m if kernel is expand_edges else n
    return spread(kernel, threads, 256, starts, targets, sources, level, np.zeros(n, np.uint8))


# Random walks through a large graph, as samples for node embeddings


@cuda.jit
def walk_rows(neighbours, seeds, paths):
    w = cuda.grid(1)
    if w < seeds.size:
        state = uint32(seeds[w])
        node = seeds[w]
        for step in range(paths.shape[1]):
            state = uint32(state * 1664525 + 1013904223)
            node = neighbours[node, state >> 29]
            paths[w, step] = node


@cuda.jit
def walk_columns(neighbours, seeds, paths):
    for w in range(cuda.grid(1), seeds.size, cuda.gridsize(1)):
        state = uint32(seeds[w])
        node = seeds[w]
        for step in range(paths.shape[0]):
            state = uint32(state * 1664525 + 1013904223)
            node = neighbours[node, state >> 29]
            paths[step, w] = node


@variants(
    "random_walks",
    walk_major=(walk_rows, 512, (65_536, 80)),
    step_major=(walk_columns, 512, (80, 65_536)),
    step_major_16_blocks=(walk_columns, 16, (80, 65_536)),
)
def random_walks(kernel, blocks, shape):
    n = 8_000_000
    return kernel, blocks, 128, (whole(27, n, n, 8), whole(28, n, 65_536), np.empty(shape, "i4"))


# One pivot of Floyd and Warshall's shortest paths


@cuda.jit
def relax_cells(dist, k, out):
    i, j = cuda.grid(2)
    if i < dist.shape[0] and j < dist.shape[1]:
        out[i, j] = min(dist[i, j], dist[i, k] + dist[k, j])


@cuda.jit
def relax_rows(dist, k, out):
    i = cuda.blockIdx.x
    to_pivot = dist[i, k]
    for j in range(cuda.threadIdx.x, dist.shape[1], cuda.blockDim.x):
        out[i, j] = min(dist[i, j], to_pivot + dist[k, j])


@variants(
    "floyd_warshall",
    cells_32_by_32=(relax_cells, (47, 47), (32, 32)),
    cells_8_by_8=(relax_cells, (188, 188), (8, 8)),
    block_a_row=(relax_rows, 1500, 256),
)
def floyd_warshall(kernel, grid, block):
    dist = whole(29, 1000, 1500, 1500) + 1
    return kernel, grid, block, (dist, 700, np.empty_like(dist))


# Assembling the loads of a triangle mesh on its nodes


@cuda.jit(device=True)
def third_of_area(points, a, b, c):
    ux, uy = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1]
    vx, vy = points[c, 0] - points[a, 0], points[c, 1] - points[a, 1]
    return abs(ux * vy - uy * vx) / 6


@cuda.jit
def assemble(points, triangles, pressure, loads):
    e = cuda.grid(1)
    if e < triangles.shape[0]:
        share = third_of_area(points, triangles[e, 0], triangles[e, 1], triangles[e, 2])
        for node in triangles[e]:
            cuda.atomic.add(loads, node, share * pressure[e])


@variants("assembly", mesh_order=(False,), any_order=(True,))
def assembly(shuffle):
    side = 1400
    ids = np.arange(side * side, dtype=np.int32)
    points = np.column_stack(divmod(ids, side)) + 0.3 * uniform(30, ids.size, 2, dtype=np.float64)
    corners = ids.reshape(side, side)[:-1, :-1].reshape(-1, 1)
    triangles = (corners + np.array([0, 1, side, 1, side + 1, side], np.int32)).reshape(-1, 3)
    pressure = uniform(31, len(triangles), dtype=np.float64)
    if shuffle:
        order = np.random.default_rng(32).permutation(len(triangles))
        triangles, pressure = triangles.take(order, axis=0), pressure[order]
    return spread(assemble, len(triangles), 128, points, triangles, pressure, np.zeros(ids.size))


# Which points lie inside a polygon


@cuda.jit(device=True)
def crosses(x, y, x0, y0, x1, y1):
    return (y0 > y) != (y1 > y) and x < (x1 - x0) * (y - y0) / (y1 - y0) + x0


@cuda.jit
def inside_modulo(points, polygon, out):
    p = cuda.grid(1)
    if p < out.size:
        n = len(polygon)
        inside = False
        for i in range(n):
            a, b = polygon[i], polygon[(i + 1) % n]
            if crosses(points[p, 0], points[p, 1], a[0], a[1], b[0], b[1]):
                inside = not inside
        out[p] = inside


@cuda.jit
def inside_shared(points, polygon, out):
    ring = cuda.shared.array((300, 2), float64)
    for i in range(cuda.threadIdx.x, 300, cuda.blockDim.x):
        ring[i, 0], ring[i, 1] = polygon[i, 0], polygon[i, 1]
    cuda.syncthreads()
    p = cuda.grid(1)
    if p < out.size:
        x, y = points[p, 0], points[p, 1]
        x0, y0 = ring[299, 0], ring[299, 1]
        inside = False
        for i in range(300):
            x1, y1 = ring[i, 0], ring[i, 1]
            inside ^= crosses(x, y, x0, y0, x1, y1)
            x0, y0 = x1, y1
        out[p] = inside


@variants("point_in_polygon", modulo=(inside_modulo,), shared_ring=(inside_shared,))
def point_in_polygon(kernel):
    turn = np.linspace(0, 2 * np.pi, 300, endpoint=False)
    radius = 0.3 + 0.1 * np.sin(7 * turn) + 0.03 * uniform(33, 300)
    polygon = 0.5 + np.column_stack([radius * np.cos(turn), radius * np.sin(turn)])
    points = uniform(34, 1_000_000, 2, dtype=np.float64)
    return spread(kernel, len(points), 256, points, polygon, np.empty(len(points), np.bool_))


# American puts on a binomial tree of 255 steps

RISE = 1.0125
ODDS = 0.5047
DISCOUNT = 0.9998


@cuda.jit
def tree_local(spots, strikes, out):
    o = cuda.grid(1)
    values = cuda.local.array(256, float64)
    if o < out.size:
        for j in range(256):
            values[j] = max(strikes[o] - spots[o] * RISE ** (2 * j - 255), 0.0)
        for step in range(254, -1, -1):
            price = spots[o] * RISE**-step
            for j in range(step + 1):
                held = DISCOUNT * (ODDS * values[j + 1] + (1 - ODDS) * values[j])
                values[j] = max(held, strikes[o] - price)
                price *= RISE * RISE
        out[o] = values[0]


@cuda.jit
def tree_shared(spots, strikes, out):
    values = cuda.shared.array((2, 256), float64)
    o, j = cuda.blockIdx.x, cuda.threadIdx.x
    strike = strikes[o]
    price = spots[o] * RISE ** (2 * j - 255)
    values[1, j] = max(strike - price, 0.0)
    for step in range(254, -1, -1):
        cuda.syncthreads()
        price *= RISE
        now = step & 1
        if j <= step:
            held = DISCOUNT * (ODDS * values[1 - now, j + 1] + (1 - ODDS) * values[1 - now, j])
            values[now, j] = max(held, strike - price)
    if j == 0:
        out[o] = values[0, 0]


@variants("binomial_tree", thread_an_option=(tree_local, 32, 64), block=(tree_shared, 2048, 256))
def binomial_tree(kernel, grid, block):
    spots, strikes = 80 + 40 * uniform(35, 2, 2048, dtype=np.float64)
    return kernel, grid, block, (spots, strikes, np.empty(2048))


# The standard deviation in a moving window of 64 samples


@cuda.jit
def rolling_two_passes(series, window, out):
    i = cuda.grid(1)
    if i < out.size:
        mean = 0.0
        for value in series[i : i + window]:
            mean += value
        mean /= window
        squares = 0.0
        for value in series[i : i + window]:
            squares += (value - mean) ** 2
        out[i] = math.sqrt(squares / window)


@cuda.jit
def rolling_welford(series, window, out):
    i = cuda.grid(1)
    if i < out.size:
        mean = squares = 0.0
        for k in range(window):
            gap = series[i + k] - mean
            mean += gap / (k + 1)
            squares += gap * (series[i + k] - mean)
        out[i] = math.sqrt(squares / window)


@cuda.jit
def rolling_sliding(series, window, out):
    first = cuda.grid(1) * 200
    if first < out.size:
        total = squares = 0.0
        for k in range(first, first + window - 1):
            total += series[k]
            squares += series[k] ** 2
        for i in range(first, min(first + 200, out.size)):
            new, old = series[i + window - 1], series[i]
            total += new
            squares += new * new
            out[i] = math.sqrt(max(squares / window - (total / window) ** 2, 0.0))
            total -= old
            squares -= old * old


@variants(
    "rolling_deviation",
    two_passes=(rolling_two_passes, 1),
    welford=(rolling_welford, 1),
    sliding=(rolling_sliding, 200),
)
def rolling_deviation(kernel, run):
    n = 10_000_000
    return spread(kernel, n // run, 128, uniform(36, n + 63, dtype=np.float64), 64, np.empty(n))


# Testing odd numbers for primality by trial division


@cuda.jit
def prime_by_odds(numbers, primes, out):
    i = cuda.grid(1)
    if i < numbers.size:
        n, d = numbers[i], 3
        while d * d <= n and n % d != 0:
            d += 2
        out[i] = d * d > n


@cuda.jit
def prime_by_table(numbers, primes, out):
    i = cuda.grid(1)
    if i < numbers.size:
        n = numbers[i]
        prime = True
        for p in primes:
            if p * p > n:
                break
            if n % p == 0:
                prime = False
                break
        out[i] = prime


@cuda.jit
def prime_by_warp(numbers, primes, out):
    i = cuda.grid(1) // 32
    n = numbers[i]
    found = False
    for first in range(0, primes.size, 32):
        k = first + cuda.laneid
        if cuda.any_sync(ALL_LANES, k < primes.size and n % primes[k] == 0):
            found = True
            break
    if cuda.laneid == 0:
        out[i] = not found


@variants(
    "primality",
    odd_divisors=(prime_by_odds, 1, np.int64),
    prime_table=(prime_by_table, 1, np.uint32),
    warp_a_number=(prime_by_warp, 32, np.uint32),
)
def primality(kernel, team, dtype):
    odd = np.arange(3, 3240, 2)
    primes = odd[(odd[:, None] % odd == 0).sum(axis=1) == 1].astype(dtype)
    numbers = np.arange(10_000_001, 10_480_000, 2, dtype=dtype)
    return spread(kernel, numbers.size * team, 256, numbers, primes, np.empty(240_000, np.bool_))


# A few dozen knapsack problems, each with 200 items and a capacity of 1023


@cuda.jit
def knapsack_thread(sizes, values, table):
    p = cuda.grid(1)
    if p < table.shape[0]:
        for room in range(1024):
            table[p, room] = 0
        for item in range(sizes.shape[1]):
            size, value = sizes[p, item], values[p, item]
            for room in range(1023, size - 1, -1):
                table[p, room] = max(table[p, room], table[p, room - size] + value)


@cuda.jit
def knapsack_block(sizes, values, table):
    best = cuda.shared.array((2, 1024), int32)
    p, t = cuda.blockIdx.x, cuda.threadIdx.x
    for room in range(t, 1024, cuda.blockDim.x):
        best[0, room] = 0
    now = 0
    for item in range(sizes.shape[1]):
        size, value = sizes[p, item], values[p, item]
        cuda.syncthreads()
        for room in range(t, 1024, cuda.blockDim.x):
            worth = best[now, room]
            if room >= size:
                worth = max(worth, best[now, room - size] + value)
            best[1 - now, room] = worth
        now = 1 - now
    for room in range(t, 1024, cuda.blockDim.x):
        table[p, room] = best[now, room]


@variants(
    "knapsack",
    thread_a_problem=(knapsack_thread, 6, 8),
    block_of_64=(knapsack_block, 48, 64),
    block_of_1024=(knapsack_block, 48, 1024),
)
def knapsack(kernel, grid, block):
    sizes, values = whole(37, 100, 2, 48, 200) + 1
    return kernel, grid, block, (sizes, values, np.empty((48, 1024), np.int32))


# Turning a small batch of vectors by unit quaternions


@cuda.jit(device=True)
def cross(a, b):
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@cuda.jit
def turn_with_tuples(quaternions, vectors, out):
    i = cuda.grid(1)
    if i < len(out):
        w, x, y, z = quaternions[i]
        v = vectors[i, 0], vectors[i, 1], vectors[i, 2]
        t = cross((x + x, y + y, z + z), v)
        u = cross((x, y, z), t)
        for k in range(3):
            out[i, k] = v[k] + w * t[k] + u[k]


@cuda.jit
def turn_with_matrix(quaternions, vectors, out):
    i = cuda.grid(1)
    r = cuda.local.array((3, 3), float32)
    if i < len(out):
        q = quaternions[i]
        for a in range(3):
            b, c = (a + 1) % 3, (a + 2) % 3
            r[a, a] = 1 - 2 * (q[b + 1] ** 2 + q[c + 1] ** 2)
            r[a, b] = 2 * (q[a + 1] * q[b + 1] - q[0] * q[c + 1])
            r[a, c] = 2 * (q[a + 1] * q[c + 1] + q[0] * q[b + 1])
        for a in range(3):
            out[i, a] = 0
            for b in range(3):
                out[i, a] += r[a, b] * vectors[i, b]


@variants("quaternions", tuples=(turn_with_tuples,), local_matrix=(turn_with_matrix,))
def quaternion_turns(kernel):
    n = 600_000
    quaternions = uniform(38, n, 4) - 0.5
    quaternions /= np.linalg.norm(quaternions, axis=1, keepdims=True)
    return spread(kernel, n, 256, quaternions, uniform(39, n, 3), np.empty((n, 3), np.float32))
