"""The kernels of lessons 03, 04 and 07, for lesson 08's ladder. A test keeps them the same."""

from typing import Any

from numba import cuda, float32, uint32, uint64

from course_utils.launch import blocks_for
from course_utils.primitives import unrolled

KERNEL_SOURCE = True  # its code is part of the keys of recordings
Grid = tuple[tuple[int, int], tuple[int, int]]


@cuda.jit
def naive(a: Any, b: Any, c: Any) -> None:
    col, row = cuda.grid(2)
    if row < c.shape[0] and col < c.shape[1]:
        total = float32(0)
        for k in range(a.shape[1]):
            total += a[row, k] * b[k, col]
        c[row, col] = total


@cuda.jit
def naive_fair(a: Any, b: Any, c: Any) -> None:
    col, row = cuda.grid(2)
    if row < c.shape[0] and col < c.shape[1]:
        total = float32(0)
        whole = a.shape[1] // 16 * 16
        for start in range(0, whole, 16):
            for step in range(16):
                k = uint64(start + step)
                total += a[row, k] * b[k, col]
        for rest in range(whole, a.shape[1]):
            total += a[row, rest] * b[rest, col]
        c[row, col] = total


def make_tiled(tile: int) -> Any:
    @cuda.jit
    def tiled(a: Any, b: Any, c: Any) -> None:
        tile_a = cuda.shared.array((tile, tile), float32, alignment=16)
        tile_b = cuda.shared.array((tile, tile), float32, alignment=16)
        x, y = cuda.threadIdx.x, cuda.threadIdx.y
        col, row = cuda.grid(2)
        m, depth, n = a.shape[0], a.shape[1], b.shape[1]
        total = float32(0)
        for start in range(0, depth, tile):
            # Load together.
            tile_a[y, x] = a[row, start + x] if row < m and start + x < depth else float32(0)
            tile_b[y, x] = b[start + y, col] if start + y < depth and col < n else float32(0)
            cuda.syncthreads()  # Wait.
            for k in range(tile):  # Reuse.
                total += tile_a[y, k] * tile_b[k, x]
            cuda.syncthreads()  # Wait.
        if row < m and col < n:
            c[row, col] = total

    return tiled


def one_thread_each(c: Any, side: int) -> Grid:
    """The grid and block that give each element of c a thread, in square blocks."""
    return (blocks_for(c.shape[1], side), blocks_for(c.shape[0], side)), (side, side)


@cuda.jit
def element(matrix: Any, row: int, col: int) -> Any:
    """One element, or zero beyond the edge."""
    return matrix[row, col] if row < matrix.shape[0] and col < matrix.shape[1] else float32(0)


def make_blocked(height: int, width: int, rows: int, cols: int, depth: int = 8) -> Any:
    """Each block computes height × width of C, and each thread rows × cols."""
    across = width // cols
    threads = across * (height // rows)
    padded = height + 4

    @cuda.jit
    def blocked(a: Any, b: Any, c: Any) -> None:
        tile_a = cuda.shared.array((depth, padded), float32, alignment=16)  # transposed
        tile_b = cuda.shared.array((depth, width), float32, alignment=16)
        from_a = cuda.local.array(rows, float32)
        from_b = cuda.local.array(cols, float32)
        totals = cuda.local.array((rows, cols), float32)
        top, left = cuda.blockIdx.y * height, cuda.blockIdx.x * width
        ty, tx = uint32(cuda.threadIdx.y), uint32(cuda.threadIdx.x)
        y, x, me = ty * rows, tx * cols, ty * across + tx
        for i in range(rows):
            for j in range(cols):
                totals[i, j] = 0

        for start in range(0, a.shape[1], depth):
            for turn in range(height * depth // threads):
                i, k = divmod(turn * threads + me, depth)
                tile_a[k, i] = element(a, top + i, start + k)
            for turn in range(depth * width // threads):
                k, j = divmod(turn * threads + me, width)
                tile_b[k, j] = element(b, start + k, left + j)
            cuda.syncthreads()
            for k in unrolled(depth):
                for i in range(rows):
                    from_a[i] = tile_a[k, y + i]
                for j in range(cols):
                    from_b[j] = tile_b[k, x + j]
                for i in range(rows):
                    for j in range(cols):
                        totals[i, j] += from_a[i] * from_b[j]
            cuda.syncthreads()

        for i in range(rows):
            for j in range(cols):
                if top + y + i < c.shape[0] and left + x + j < c.shape[1]:
                    c[top + y + i, left + x + j] = totals[i, j]

    return blocked


def one_block_each(c: Any, height: int, width: int, rows: int, cols: int) -> Grid:
    """The grid and block that give each height × width tile of c a block."""
    grid = blocks_for(c.shape[1], width), blocks_for(c.shape[0], height)
    return grid, (width // cols, height // rows)
