"""What a GPU is, and whether there is one here."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

from numba import cuda

from course_utils.launch import WARP, blocks_for
from course_utils.patches import simulator_on


@dataclass(frozen=True)
class Occupancy:
    """How much of a multiprocessor a kernel can keep resident."""

    blocks: int
    warps: int
    fraction: float
    limited_by: str  # "threads", "blocks", "registers", "shared memory" or "the grid"


@dataclass(frozen=True)
class Gpu:
    name: str
    compute_capability: tuple[int, int]
    multiprocessors: int
    threads_per_sm: int
    blocks_per_sm: int
    registers_per_sm: int
    shared_bytes_per_sm: int
    reserved_shared_bytes: int  # what the driver takes from each block's share
    l2_bytes: int

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "Gpu":
        return cls(**{**stored, "compute_capability": tuple(stored["compute_capability"])})

    def occupancy(
        self, threads: int, shared_bytes: int = 0, registers: int = 0, blocks: int | None = None
    ) -> Occupancy:
        """For blocks of `threads` threads and `shared_bytes`, with `registers` a thread.

        If a launch has too few `blocks` to fill the GPU, the fraction is the whole GPU's.
        """
        warps = blocks_for(threads, WARP)
        limits = {"threads": self.threads_per_sm // (warps * WARP), "blocks": self.blocks_per_sm}
        if registers:  # handed out 256 at a time to a warp, from one of four equal files
            per_warp = _round_up(registers * WARP, 256)
            limits["registers"] = self.registers_per_sm // 4 // per_warp * 4 // warps
        if shared_bytes:
            unit = 128 if self.compute_capability >= (8, 0) else 256
            per_block = _round_up(shared_bytes + self.reserved_shared_bytes, unit)
            limits["shared memory"] = self.shared_bytes_per_sm // per_block
        tightest = min(limits, key=limits.__getitem__)
        if blocks is not None and blocks < limits[tightest] * self.multiprocessors:
            most, places = blocks_for(blocks, self.multiprocessors), self.threads_per_sm // WARP
            fraction = blocks * warps / (places * self.multiprocessors)
            return Occupancy(most, most * warps, fraction, "the grid")
        resident = limits[tightest] * warps
        return Occupancy(
            limits[tightest], resident, resident * WARP / self.threads_per_sm, tightest
        )


def _round_up(n: int, unit: int) -> int:
    return blocks_for(n, unit) * unit


@cache
def compiler_available() -> bool:
    """Whether kernels can be compiled to machine code here. That needs no GPU."""
    if simulator_on() or getattr(cuda, "implementation", None) != "NVIDIA":
        return False
    try:
        import_module("cuda.bindings.nvjitlink").version()
        return bool(import_module("numba.cuda.cudadrv.nvvm").is_available())
    except Exception:  # each missing library has its own kind of error
        return False


@cache
def gpu_available() -> bool:
    """Whether kernels can be compiled and launched on a real GPU. The simulator is not one."""
    try:
        return compiler_available() and bool(cuda.is_available()) and len(cuda.gpus) > 0
    except Exception:  # a driver that is present but unusable
        return False
