"""A kernel launch as a value, and the `tool(kernel)[grid, block](*args)` syntax that builds one."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Generic, TypeVar

from course_utils.errors import KernelError

WARP = 32
SECTOR_BYTES = 32
BANKS = 32
BANK_BYTES = 4

Dim3 = tuple[int, int, int]
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Launch:
    """Everything in `kernel[grid, block, stream, shared_bytes](*args)` but the stream."""

    kernel: Any
    grid: Dim3
    block: Dim3
    shared_bytes: int
    args: tuple[Any, ...]

    @property
    def blocks(self) -> int:
        return math.prod(self.grid)

    @property
    def threads_per_block(self) -> int:
        return math.prod(self.block)

    @property
    def warps_per_block(self) -> int:
        return blocks_for(self.threads_per_block, WARP)


class Launcher(Generic[T]):
    """Takes a launch in Numba's syntax and hands it to `action`."""

    def __init__(self, kernel: Any, action: Callable[[Launch], T]) -> None:
        self._kernel = kernel
        self._action = action

    def __getitem__(self, config: Any) -> Callable[..., T]:
        if not isinstance(config, tuple) or not 2 <= len(config) <= 4:
            raise KernelError(
                "launch", "A launch needs [grid, block] or [grid, block, stream, shared_bytes]."
            )
        grid, block = _dim3(config[0], "grid"), _dim3(config[1], "block")
        shared = config[3] if len(config) == 4 else 0
        if not isinstance(shared, Integral) or int(shared) < 0:
            raise KernelError("launch", f"shared_bytes must be 0 or more, not {shared!r}.")

        def launch(*args: Any, **named: Any) -> T:
            if named:
                raise KernelError("launch", "A launch takes its arguments in order, not by name.")
            try:
                return self._action(Launch(self._kernel, grid, block, int(shared), args))
            except KernelError as error:  # it says where the mistake is; our frames would not
                error.__context__ = None  # its frames hold the tracer's memory
                raise error.with_traceback(None) from None

        return launch

    def forall(
        self, ntasks: int, tpb: int = 0, stream: Any = 0, sharedmem: int = 0
    ) -> Callable[..., T]:
        """A thread for each task. Where Numba would ask the driver for a block size, it is 256."""
        tpb = tpb or 256
        return self[blocks_for(ntasks, tpb), tpb, stream, sharedmem]

    def __call__(self, *args: Any, **named: Any) -> T:
        raise KernelError(
            "launch",
            "The launch has no [grid, block]. Put it between the kernel's parentheses and the "
            "arguments', as in trace(kernel)[grid, block](a, b). So for predict and the rest.",
        )


def _dim3(size: Any, what: str) -> Dim3:
    sizes = tuple(size) if isinstance(size, tuple | list) else (size,)
    if not 1 <= len(sizes) <= 3 or not all(isinstance(n, Integral) for n in sizes):
        raise KernelError(
            "launch",
            f"The {what} must be one to three whole numbers, not {size!r}. "
            "To divide and round up, write (n + per_block - 1) // per_block.",
        )
    x, y, z = (*map(int, sizes), 1, 1)[:3]
    return x, y, z


def blocks_for(n: int, per_block: int) -> int:
    """How many blocks cover `n` items at `per_block` each: a division, rounded up."""
    return -(-n // per_block)
