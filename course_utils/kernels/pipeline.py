"""The main loop of `matmul`'s kernel. Lesson 08 builds the same functions, a step at a time."""

from typing import Any

from numba import cuda, float32, int32, uint32

from course_utils.kernels.tiles import Tile
from course_utils.primitives import commit_copies, load4, unrolled, wait_copies

KERNEL_SOURCE = True  # its code is part of the keys of recordings


@cuda.jit(device=True)
def clear(totals: Any) -> None:
    for i in unrolled(totals.shape[0]):
        for j in unrolled(totals.shape[1]):
            totals[i, j] = 0


@cuda.jit(device=True)
def fetch(values: Any, tiles: Any, stage: int, k: int, first: int, lanes: int) -> None:
    """Fill `values` from row k of a tile, where `lanes` threads take turns at four floats."""
    for i in unrolled(0, len(values), 4):
        four = load4(tiles, (stage, k, first + i * lanes))
        values[i], values[i + 1], values[i + 2], values[i + 3] = four


@cuda.jit(device=True)
def snake_product(totals: Any, from_a: Any, from_b: Any) -> None:
    """An outer product that turns round at the end of each row."""
    for i in unrolled(len(from_a)):
        for step in unrolled(len(from_b)):
            j = len(from_b) - 1 - step if i % 2 else step
            totals[i, j] += from_a[i] * from_b[j]


@cuda.jit(device=True)
def paired(lane: int, down: int, across: int) -> tuple[int, int]:
    """Each four lanes make a square: two share a row, and two a column."""
    return lane // (2 * across) * 2 + lane % 2, lane // 2 % across


@cuda.jit(device=True)
def skewed(lane: int, down: int, across: int) -> tuple[int, int]:
    """Lanes run along diagonals, so that neighbours share nothing."""
    return (lane // across + lane) % down, lane % across


def make_place(tile: Tile, arrange: Any) -> Any:
    """A function that gives a thread its first row and column in the block's tile."""
    down, across = tile.down, tile.across
    warp_height, warp_width = down * tile.rows, across * tile.cols
    warps_across = tile.width // warp_width

    @cuda.jit(device=True)
    def place() -> tuple[int, int]:
        warp, lane = uint32(cuda.threadIdx.x) // 32, uint32(cuda.threadIdx.x) % 32
        y, x = arrange(lane, down, across)
        return warp // warps_across * warp_height + 4 * y, warp % warps_across * warp_width + 4 * x

    return place


def make_pipelined(
    tile: Tile, place: Any, locate: Any, copy_a: Any, copy_b: Any, write: Any
) -> Any:
    """The kernel that copies tiles some phases ahead, and fetches operands one step ahead."""
    rows, cols, down, across = tile.rows, tile.cols, tile.down, tile.across
    depth, stages, check_every = tile.depth, tile.stages, tile.check_every
    (shape_a, shape_b), still_coming = tile.shared_shapes, stages - 2

    @cuda.jit(launch_bounds=(tile.threads, tile.resident))
    def pipelined(a: Any, b: Any, c: Any) -> None:
        tiles_a = cuda.shared.array(shape_a, float32, alignment=16)
        tiles_b = cuda.shared.array(shape_b, float32, alignment=16)
        from_a, from_b = cuda.local.array((2, rows), float32), cuda.local.array((2, cols), float32)
        totals = cuda.local.array((rows, cols), float32)
        (top, left, start, end), (y, x) = locate(a, b), place()
        for ahead in unrolled(stages - 1):
            copy_a(tiles_a, ahead, a, top, start + ahead * depth, end)
            copy_b(tiles_b, ahead, b, left, start + ahead * depth, end)
            commit_copies()
        clear(totals)
        wait_copies(still_coming)
        cuda.syncthreads()
        stage, free = int32(0), int32(stages - 1)
        fetch(from_a[0], tiles_a, stage, 0, y, down)
        fetch(from_b[0], tiles_b, stage, 0, x, across)

        while start < end:
            following = int32(0 if stage == stages - 1 else stage + 1)
            for k in unrolled(depth):
                if k > 0 and k % check_every == 0 and int32(end - start) <= k:
                    break
                if k == depth - 1:  # the next fetch is the first of the next phase
                    wait_copies(still_coming)
                    cuda.syncthreads()
                source, step = (following, 0) if k == depth - 1 else (stage, k + 1)
                fetch(from_a[step % 2], tiles_a, source, step, y, down)
                fetch(from_b[step % 2], tiles_b, source, step, x, across)
                if k == 0:
                    copy_a(tiles_a, free, a, top, start + (stages - 1) * depth, end)
                    copy_b(tiles_b, free, b, left, start + (stages - 1) * depth, end)
                    commit_copies()
                snake_product(totals, from_a[k % 2], from_b[k % 2])
            start, stage, free = int32(start + depth), following, stage

        wait_copies(0)
        write(c, totals, top + y, left + x)

    return pipelined
