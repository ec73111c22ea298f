"""GEMV: `matmul`'s kernels for a matrix and a vector, which only stream and add."""

from typing import Any

from numba import cuda, float32, int64, uint32, uint64

from course_utils.launch import WARP, blocks_for
from course_utils.primitives import unrolled

KERNEL_SOURCE = True  # its code is part of the keys of recordings
THREADS = 256
IN_FLIGHT = 8  # loads that a thread starts before it waits for the first

Grid = tuple[tuple[int, int, int], tuple[int, int]]


@cuda.jit(device=True)
def partial_dot(a: Any, b: Any, row: int, col: int, first: int) -> Any:
    """The sum of every 32nd term of C[row, col], starting at `first`."""
    total, k, end = float32(0), int64(first), a.shape[1]
    while k + (2 * IN_FLIGHT - 1) * WARP < end:
        for _ in unrolled(2 * IN_FLIGHT):
            total += a[row, uint64(k)] * b[uint64(k), col]
            k += WARP
    while k < end:
        for _ in unrolled(IN_FLIGHT // 2):  # a load past the end repeats the last, with no branch
            at = uint64(min(k, end - 1))
            term = a[row, at] * b[at, col]
            total += term if k < end else float32(0)
            k += WARP
    return total


@cuda.jit
def row_dots(a: Any, b: Any, c: Any) -> None:
    """C = A B where B is one column. A warp takes each row of A."""
    row = uint32(cuda.blockIdx.x * cuda.blockDim.y + cuda.threadIdx.y)
    if row >= uint32(a.shape[0]):
        return
    total = partial_dot(a, b, row, uint32(0), cuda.threadIdx.x)
    for distance in 16, 8, 4, 2, 1:
        total += cuda.shfl_down_sync(0xFFFFFFFF, total, distance)
    if cuda.threadIdx.x == 0:
        c[row, 0] = total


@cuda.jit(launch_bounds=(WARP * WARP, 1))
def column_dots(a: Any, b: Any, c: Any) -> None:
    """C = A B where A is one row. Threads along y share a column of B."""
    totals = cuda.shared.array((WARP, WARP), float32)
    x, y = uint32(cuda.threadIdx.x), uint32(cuda.threadIdx.y)
    col = uint64(min(cuda.blockIdx.x * WARP + x, b.shape[1] - 1))  # spare threads repeat the last
    total = partial_dot(a, b, uint32(0), col, y)
    totals[y, x] = total
    cuda.syncthreads()
    if y == 0 and cuda.blockIdx.x * WARP + x < b.shape[1]:
        for other in unrolled(1, WARP):
            total += totals[other, x]
        c[0, col] = total


def dots_for(m: int, k: int, n: int, multiprocessors: int) -> tuple[Any, Grid] | None:
    """The kernel and launch for a matrix and a vector, if they make enough work for the GPU."""
    if n == 1 and 64 <= k <= 4 * m and m >= 2 * multiprocessors:
        return row_dots, ((blocks_for(m, THREADS // WARP), 1, 1), (WARP, THREADS // WARP))
    if m == 1 and 512 <= k <= 4 * n and (k <= 2048 or n >= 24 * multiprocessors):
        return column_dots, ((blocks_for(n, WARP), 1, 1), (WARP, WARP))
    return None
