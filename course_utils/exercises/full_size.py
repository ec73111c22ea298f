"""An exercise's launch at a size worth timing, where its budget turns into time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from course_utils.errors import KernelError
from course_utils.launch import blocks_for
from course_utils.measure.recordings import RecordingError
from course_utils.predictor import predict

LONG, SIDE = 1 << 25, 2048  # of a vector, and of the matrices of a product


class FullSize(NamedTuple):
    description: str
    grid: Any
    block: Any
    shapes: Sequence[Any]  # of its float32 arrays
    order: Any = "C"

    @classmethod
    def vectors(cls, count: int, block: int, each: int = 1) -> "FullSize":
        """For `count` vectors, and a thread for `each` so many elements."""
        return cls(f"{LONG:,} elements", blocks_for(LONG, block * each), block, [LONG] * count)

    @classmethod
    def product(cls, side: int, across: int = 1, down: int = 1) -> "FullSize":
        """For square blocks, and a thread for each `down` by `across` outputs."""
        grid = SIDE // (side * across), SIDE // (side * down)
        return cls(f"M = K = N = {SIDE}", grid, (side, side), [(SIDE, SIDE)] * 3)

    def forecast(self, kernel: Any) -> str:
        arrays = [np.zeros(shape, np.float32, self.order) for shape in self.shapes]
        try:
            guess = predict(kernel)[self.grid, self.block](*arrays)
        except (KernelError, RecordingError) as error:
            return f"On {self.description}, no time can be predicted:\n{error}"
        return f"On {self.description}: {guess.timing.brief}. Its limit: {guess.limit}."
