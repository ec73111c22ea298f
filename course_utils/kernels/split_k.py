"""Split-K: the kernel that adds up the products of the slices of K."""

from typing import Any

from numba import cuda, float32, uint32, uint64

from course_utils.kernels.gemv import IN_FLIGHT, THREADS, Grid
from course_utils.launch import blocks_for
from course_utils.primitives import unrolled

KERNEL_SOURCE = True  # its code is part of the keys of recordings


@cuda.jit
def add_slices(products: Any, c: Any) -> None:
    """C = the sum of the matrices stacked in `products`. Threads along y share an element."""
    totals = cuda.shared.array(THREADS, float32)
    x, y, width = cuda.threadIdx.x, cuda.threadIdx.y, cuda.blockDim.x
    element, n = uint64(cuda.blockIdx.x * width + x), uint64(c.shape[1])
    row, col = uint32(element // n), uint32(element % n)
    total, at = float32(0), uint32(y * c.shape[0] + row)
    while at < uint32(products.shape[0]):
        for _ in unrolled(IN_FLIGHT):
            total += products[at, col] if at < uint32(products.shape[0]) else float32(0)
            at = uint32(at + cuda.blockDim.y * c.shape[0])
    totals[y * width + x] = total
    cuda.syncthreads()
    if y == 0 and row < c.shape[0]:
        for other in range(1, cuda.blockDim.y):
            total += totals[other * width + x]
        c[row, col] = total


def adding_launch(elements: int, slices: int) -> Grid:
    sharing = 1 if slices <= 16 else 8 if slices <= 128 else 32
    return (blocks_for(elements, THREADS // sharing), 1, 1), (THREADS // sharing, sharing)
