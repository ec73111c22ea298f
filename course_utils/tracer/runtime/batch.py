"""A batch: the blocks that go through a kernel together, and who their threads are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from course_utils.launch import WARP, Dim3, Launch
from course_utils.tracer.model import BOOL, Lanes, Mask, Number, dense, pin


@dataclass(frozen=True, eq=False)
class Selection:
    """The blocks of a launch that are run, numbered through the grid with x fastest."""

    launch: Launch
    blocks: Sequence[int]
    weights: np.ndarray | None = None  # for a sample: how many blocks each one stands for

    def who(self, block: int, thread: int) -> str:
        """A thread in words. `block` is a position in `blocks`."""
        grid, shape = self.launch.grid, self.launch.block
        return f"thread {_spell(thread, shape)} of block {_spell(self.blocks[block], grid)}"


def unflatten(number: Any, sizes: Dim3) -> tuple[Any, Any, Any]:
    return number % sizes[0], number // sizes[0] % sizes[1], number // (sizes[0] * sizes[1])


def _spell(number: int, sizes: Dim3) -> str:
    index = unflatten(int(number), sizes)
    return str(index if sizes[2] > 1 else index[:2] if sizes[1] > 1 else index[0])


class Batch:
    """The blocks `selection.blocks[rows]`. Its arrays have a row for each."""

    def __init__(self, selection: Selection, rows: range, divisible: bool = True) -> None:
        self.selection, self.rows, self.launch = selection, rows, selection.launch
        self.shape = blocks, threads = len(rows), self.launch.threads_per_block
        self.divisible = divisible and blocks > 1  # its blocks could be run one by one
        part, weights = slice(rows.start, rows.stop), selection.weights
        self.weights = np.ones(blocks, np.int64) if weights is None else weights[part]
        self._threads = int(self.weights.sum()) * threads
        numbers = np.array(selection.blocks[part])[:, None]
        self.block_idx = tuple(map(pin, unflatten(numbers, self.launch.grid)))
        self.thread_idx = tuple(map(pin, unflatten(np.arange(threads)[None], self.launch.block)))
        self.lane = pin(np.arange(threads)[None] % WARP)

    def threads_in(self, mask: Mask) -> int:
        """How many threads of the launch those of a mask stand for."""
        if type(mask) is not Lanes:
            return self._threads * mask
        if mask.pattern.threads is None:
            mask.pattern.threads = int(self.spread(mask, BOOL).sum(axis=1) @ self.weights)
        return mask.pattern.threads

    def spread(self, value: Number, dtype: np.dtype) -> np.ndarray:
        """A value with an entry for every thread."""
        return np.broadcast_to(dense(value, dtype), self.shape)

    def first(self, mask: Mask) -> int:
        """The first thread of a mask, numbered through the batch."""
        return int(self.spread(mask, BOOL).argmax())

    def who(self, thread: int) -> str:
        row, thread = divmod(int(thread), self.shape[1])
        return self.selection.who(self.rows[row], thread)

    def name(self, mask: Mask) -> str:
        """The first thread of a mask, in words."""
        return self.who(self.first(mask))

    def block_index(self, row: int) -> Dim3:
        return unflatten(int(self.selection.blocks[self.rows[row]]), self.launch.grid)
