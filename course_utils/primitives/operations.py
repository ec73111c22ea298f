"""The meaning of each primitive: unrolled loops, 16-byte accesses and asynchronous copies.

Each function's body says what it means, and is what Numba's simulator runs. On a GPU the compiler
puts the instructions of `lowering` in its place. An index is a whole number, or a tuple with one
for each dimension. It counts from the start: a negative index does not wrap round.
"""

from typing import Any

import numpy as np

Index = int | tuple[int, ...]


def unrolled(*bounds: int) -> range:
    """`range`, for a `for` loop that the compiler is to write out in full.

    The number of turns must be known when the kernel is compiled: a constant, or the size of a
    local or shared array. Otherwise the loop stays a loop.
    """
    return range(*bounds)


def load4(array: Any, index: Index) -> tuple[Any, ...]:
    """Four float32s, from `index` along the last axis, in one 16-byte load.

    They must be adjacent in memory, and the first one's address a multiple of 16.
    """
    return tuple(array[_along(index, i)] for i in range(4))


def store4(array: Any, index: Index, values: tuple[Any, ...]) -> None:
    """Store four float32s where `load4` would read them, in one 16-byte store."""
    for i in range(4):
        array[_along(index, i)] = values[i]


def copy_async(
    shared: Any, shared_index: Index, source: Any, source_index: Index, count: int, valid: bool
) -> None:
    """Start copying `count` float32s (a constant, 1 or 4) from global to shared memory.

    Where `valid` is false nothing is read, and zeros arrive. A copy of 4 is aligned like `load4` at
    both ends. GPUs before Ampere have no such instruction, and get a load and a store instead.
    """
    for i in range(count):
        shared[_along(shared_index, i)] = source[_along(source_index, i)] if valid else np.float32()


def commit_copies() -> None:
    """Close a group: the copies that this thread has started since its last group."""


def wait_copies(pending: int) -> None:
    """Wait until all but this thread's `pending` (a constant) newest groups have arrived.

    Other threads may read what arrived only after a `cuda.syncthreads()`.
    """


def _along(index: Index, step: int) -> Index:
    return (*index[:-1], index[-1] + step) if isinstance(index, tuple) else index + step
