"""Random matrix products, for the exercises of several lessons."""

from collections.abc import Iterator

import numpy as np

from course_utils.exercises.checker import blank, ragged

Arrays = tuple[np.ndarray, np.ndarray, np.ndarray]


def ragged_shapes(random: np.random.Generator, side: int) -> Iterator[tuple[int, int, int]]:
    """M, K and N: tall, wide, and smaller than one block of `side`. None is a multiple of it."""
    few, more = (side + 1, 2 * side - 1), (2 * side + 1, 3 * side - 1)
    yield ragged(random, *more), ragged(random, 33, 47), ragged(random, *few)
    yield ragged(random, *few), ragged(random, 17, 31), ragged(random, *more)
    yield ragged(random, 3, side - 1), ragged(random, 3, 7), ragged(random, 3, side - 1)


def operands(random: np.random.Generator, m: int, k: int, n: int) -> Arrays:
    """A, B and a blank C."""
    return random.random((m, k), np.float32), random.random((k, n), np.float32), blank(m, n)


def describe(m: int, k: int, n: int) -> str:
    return f"M = {m}, K = {k}, N = {n}"
