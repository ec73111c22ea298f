"""What fits the pipelined kernel to any size and layout: its place, its copies and its stores.

Lesson 08 defines these functions, and a test keeps them the same.

A layout is "rows" or "columns", whichever way memory runs, or "aligned" for rows that 16-byte
accesses can cover.
"""

from typing import Any

from numba import cuda, float32, int32, uint32, uint64

from course_utils.kernels.pipeline import make_pipelined, make_place, paired, skewed
from course_utils.kernels.tiles import Tile
from course_utils.primitives import copy_async, store4, unrolled

KERNEL_SOURCE = True  # its code is part of the keys of recordings


def make_locate(tile: Tile) -> Any:
    """A function that gives a block its first row and column of C, and its slice of K."""
    height, width, depth = tile.height, tile.width, tile.depth

    @cuda.jit(device=True)
    def locate(a: Any, b: Any) -> tuple[int, int, int, int]:
        block, across = uint32(cuda.blockIdx.x), uint32((b.shape[1] + width - 1) // width)
        phases, slices = (a.shape[1] + depth - 1) // depth, uint32(cuda.gridDim.z)
        length = uint32(phases + slices - 1) // slices * depth
        start = int32(cuda.blockIdx.z * length)
        end = min(int32(start + length), int32(a.shape[1]))
        return int32(block // across * height), int32(block % across * width), start, end

    return locate


def make_copy(tile: Tile, k_axis: int, layout: str, spacing: int = 1) -> Any:
    """A function that starts copying a tile of A (`k_axis` 1) or B (0), with zeros past the edges.

    Columns that lie `spacing` apart in the matrix become neighbours, in fours, in shared memory.
    """
    depth, size = tile.depth, tile.height if k_axis else tile.width
    count = 4 if layout == "aligned" else 1
    # The threads stand threads_k by threads_x over the tile, and neighbours follow memory.
    along_k = layout == ("rows" if k_axis else "columns")
    wide = min(size // count, max(32 // count, tile.threads // depth))
    threads_x = tile.threads // 8 if along_k else wide
    threads_x = max(threads_x, 4 * spacing)
    threads_k = tile.threads // threads_x

    @cuda.jit(device=True)
    def copy(tiles: Any, stage: int, matrix: Any, first: int, start: int, end: int) -> None:
        me = uint32(cuda.threadIdx.x)
        my_k = me % threads_k if along_k else me // threads_x
        my_x = me // threads_k if along_k else me % threads_x * count
        # Where my_x goes in shared memory. With a spacing of 1, that is my_x itself.
        slot = my_x - my_x % (4 * spacing) + my_x % spacing * 4 + my_x // spacing % 4
        for i in unrolled(0, depth, threads_k):
            for j in unrolled(0, size, threads_x * count):
                k, x = start + my_k + i, first + my_x + j
                inside = (int32(k) < end) & (int32(x) < int32(matrix.shape[1 - k_axis]))
                target = stage, my_k + i, slot + j
                copy_async(tiles, target, matrix, (x, k) if k_axis else (k, x), count, inside)

    return copy


def make_guarded_write(tile: Tile, layout: str, spacing: int) -> Any:
    """A function that stores the totals that lie inside C. Slices of K lie one below another."""
    down, across, aligned = tile.down, tile.across, layout == "aligned"

    @cuda.jit(device=True)
    def write(c: Any, totals: Any, top: int, left: int) -> None:
        m, n, zero = uint32(c.shape[0]) // uint32(cuda.gridDim.z), uint32(c.shape[1]), float32(0)
        first = left - 3 * (left // 4 % spacing)  # with spacing, lanes start 1 apart and not 4
        for i in unrolled(totals.shape[0]):
            row = uint32(top + i // 4 * 4 * down + i % 4)
            stacked = uint32(cuda.blockIdx.z * m + row)
            for j in unrolled(0, totals.shape[1], 4):
                w, x, y, z = totals[i, j], totals[i, j + 1], totals[i, j + 2], totals[i, j + 3]
                if aligned:
                    if row < m and uint32(first + j * across) < n:
                        four = w + zero, x + zero, y + zero, z + zero
                        store4(c, (stacked, first + j * across), four)
                else:
                    for step in unrolled(4):
                        col = first + j * across + step * spacing
                        if (row < m) & (uint32(col) < n):
                            c[stacked, uint64(col)] = totals[i, j + step]

    return write


def make_kernel(
    tile: Tile, a_layout: str = "rows", b_layout: str = "rows", c_layout: str = "rows"
) -> Any:
    """C = A B for any M, K and N. Launch it as [(tile.blocks(m, n), 1, slices), tile.threads]."""
    # Where C is stored a float at a time, neighbouring lanes should hold neighbouring columns.
    spacing = tile.across if b_layout == c_layout == "rows" else 1
    return make_pipelined(
        tile,
        make_place(tile, skewed if tile.rows * tile.cols >= 128 else paired),
        make_locate(tile),
        make_copy(tile, 1, a_layout),
        make_copy(tile, 0, b_layout, spacing),
        make_guarded_write(tile, c_layout, spacing),
    )
