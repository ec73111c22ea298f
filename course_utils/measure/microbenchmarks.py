"""Kernels that each keep one part of a GPU busy. `rates` launches and times them.

Each does `turns` turns of `UNROLL` operations. Those that reach memory start where `starts` says,
and move `jump` elements at a time round an array whose length is a power of two.
"""

import math
from typing import Any

from numba import cuda, float32, int32, uint32

from course_utils.primitives import unrolled

UNROLL = 16
SHARED_WORDS = 32


@cuda.jit
def nothing(a: Any) -> None:
    pass


@cuda.jit(device=True)
def multiply_add(x: Any, y: Any, z: Any) -> Any:
    return x * x + z  # three different registers would wait for their banks


@cuda.jit(device=True)
def bit_logic(x: Any, y: Any, z: Any) -> Any:
    return uint32(x & y ^ z)


@cuda.jit(device=True, fastmath=True)
def inverse_root(x: Any, y: Any, z: Any) -> Any:
    return cuda.libdevice.rsqrtf(x)


def arithmetic(operation: Any) -> Any:
    """Four chains of `operation`, one instruction each: 4 × UNROLL instructions a turn."""

    @cuda.jit(fastmath=True)
    def chains(a: Any, turns: int) -> None:
        w, x, y, z = a[cuda.laneid], a[32], a[33], a[34]
        while turns > 0:
            for _ in unrolled(UNROLL):
                w = operation(w, x, y)
                x = operation(x, y, z)
                y = operation(y, z, w)
                z = operation(z, w, x)
            turns = int32(turns - 1)
        a[64 + cuda.laneid] = w + x + y + z

    return chains


@cuda.jit
def dependent_fmas(a: Any, turns: int) -> None:
    """16 × UNROLL multiply-adds a turn, each of which waits for the last."""
    x, y = a[0], a[1]
    while turns > 0:
        for _ in unrolled(16 * UNROLL):
            x = x * y + y
        turns = int32(turns - 1)
    a[2] = x


@cuda.jit
def chase(a: Any, starts: Any, turns: int) -> None:
    """Each load gives the next one's index. The next launch goes on where this one stops."""
    at = starts[cuda.grid(1)]
    for _ in range(turns):
        for _ in unrolled(UNROLL):
            at = a[at]
    starts[cuda.grid(1)] = at


@cuda.jit
def loads(a: Any, starts: Any, jump: int, turns: int) -> None:
    at, last, total = starts[cuda.grid(1)], uint32(a.size - 1), a[0]
    for _ in range(turns):
        for step in unrolled(UNROLL):
            total += a[uint32(at + step * jump) & last]
        at = uint32(at + UNROLL * jump)
    if math.isnan(total):  # never, but the compiler cannot know
        a[0] = total


@cuda.jit
def sweep(a: Any) -> None:
    """Each block reads its own piece of the array, once."""
    first, total = uint32(cuda.blockIdx.x * cuda.blockDim.x * UNROLL + cuda.threadIdx.x), a[0]
    for step in unrolled(UNROLL):
        total += a[uint32(first + step * cuda.blockDim.x)]
    if math.isnan(total):
        a[0] = total


@cuda.jit
def stores(a: Any, starts: Any, jump: int, turns: int) -> None:
    at, last, value = starts[cuda.grid(1)], uint32(a.size - 1), a[cuda.laneid]
    for _ in range(turns):
        for step in unrolled(UNROLL):
            a[uint32(at + step * jump) & last] = value
        at = uint32(at + UNROLL * jump)


@cuda.jit
def atomics(a: Any, starts: Any, jump: int, turns: int) -> None:
    at, last, value = starts[cuda.grid(1)], uint32(a.size - 1), a[cuda.laneid]
    for _ in range(turns):
        for step in unrolled(UNROLL):
            cuda.atomic.add(a, uint32(at + step * jump) & last, value)
        at = uint32(at + UNROLL * jump)


@cuda.jit
def shared_atomics(a: Any, starts: Any, jump: int, turns: int) -> None:
    words, me = cuda.shared.array(SHARED_WORDS, float32), cuda.threadIdx.x
    at, value = starts[cuda.grid(1)], a[cuda.laneid]
    words[me % SHARED_WORDS] = 0
    cuda.syncthreads()
    for step in range(turns * UNROLL):
        cuda.atomic.add(words, uint32(at + step * jump) % SHARED_WORDS, value)
    cuda.syncthreads()
    a[64 + cuda.laneid] = words[cuda.laneid]
