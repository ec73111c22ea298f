"""How fast each part of a GPU works, from microbenchmarks: the constants of the time model."""

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from course_utils.hardware import Gpu
from course_utils.launch import WARP
from course_utils.measure import microbenchmarks as kernels
from course_utils.measure.microbenchmarks import UNROLL
from course_utils.measure.stopwatch import gpu_to_ourselves, quiet_launches, time_on_gpu
from course_utils.measure.timing import to_device

_BLOCK = 256
_DRAM_FLOATS = 1 << 27  # far more than any L2 cache holds
_FMA_CYCLES = 4  # from one multiply-add to the next that needs it, since Volta


@dataclass(frozen=True)
class Rates:
    """Nanoseconds of the whole GPU's time for one of each thing, when it does nothing else."""

    cycle_ns: float
    launch_ns: float
    block_ns: float  # to start one
    # A warp's instruction.
    float32_ns: float
    float64_ns: float
    integer_ns: float
    special_ns: float
    wavefront_ns: float  # of L1 and shared memory
    # A sector among others of its line, and one that comes alone.
    l2_read_ns: float
    l2_lone_read_ns: float
    l2_write_ns: float
    l2_lone_write_ns: float
    # The same for 64 bytes of DRAM.
    dram_read_ns: float
    dram_write_ns: float
    dram_lone_ns: float
    lone_atomic_ns: float  # one that has its line to itself
    # An atomic at the same address as the last.
    atomic_ns: float
    float_atomic_ns: float
    shared_float_atomic_ns: float
    shared_retry_ns: float  # extra, for each other warp of the block that is at that address
    # From a load to its value.
    l1_latency_ns: float
    l2_latency_ns: float
    dram_latency_ns: float
    l2_held_bytes: float  # the largest array that stays in L2 from one launch to the next

    def __post_init__(self) -> None:
        if wrong := [name for name, value in vars(self).items() if not 0 < value < math.inf]:
            raise ValueError(f"{wrong[0]} is not above zero")


@cache
def measure_rates(gpu: Gpu) -> Rates:
    """It takes a few seconds, and 0.6 GB of the GPU's memory."""
    with gpu_to_ourselves(), quiet_launches():
        found = dict(_Bench(gpu).rates())
    return Rates(**{name: float(f"{value:.4g}") for name, value in found.items()})


class _Bench:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu, self._random = gpu, np.random.default_rng(0)
        self._blocks = gpu.multiprocessors * gpu.threads_per_sm // _BLOCK
        self._threads = np.arange(self._blocks * _BLOCK)
        self._warps = len(self._threads) // WARP
        (self._floats,) = to_device([self._random.random(_DRAM_FLOATS, np.float32)])
        self._launch = 0.0
        self._launch = self._ns(kernels.nothing, 1, WARP, self._floats)

    def _ns(self, kernel: Any, blocks: int, threads: int, *args: Any) -> float:
        run, on_gpu = kernel[blocks, threads], to_device(args)
        return statistics.median(time_on_gpu(lambda: run(*on_gpu))) * 1e6 - self._launch

    def _request(self, kernel: Any, a: Any, starts: np.ndarray, jump: int, turns: int) -> float:
        args = a, starts.astype(np.uint32), jump, turns
        return self._ns(kernel, self._blocks, _BLOCK, *args) / (self._warps * turns * UNROLL)

    def rates(self) -> Iterator[tuple[str, float]]:
        yield "launch_ns", self._launch
        many = 100 * self._blocks
        yield "block_ns", self._ns(kernels.nothing, many, WARP, self._floats) / many
        yield from self._arithmetic()
        yield from self._memory()
        yield from self._atomics()
        yield from self._latencies()

    def _arithmetic(self) -> Iterator[tuple[str, float]]:
        turns, values = np.int32(256), self._random.random(128) / 8
        chain = self._ns(kernels.dependent_fmas, 1, 1, values.astype(np.float32), turns)
        yield "cycle_ns", chain / (256 * 16 * UNROLL * _FMA_CYCLES)
        for name, operation, numbers in (
            ("float32_ns", kernels.multiply_add, values.astype(np.float32)),
            ("float64_ns", kernels.multiply_add, values),
            ("integer_ns", kernels.bit_logic, values.view(np.uint32)),
            ("special_ns", kernels.inverse_root, values.astype(np.float32)),
        ):
            ns = self._ns(kernels.arithmetic(operation), self._blocks, _BLOCK, numbers, turns)
            yield name, ns / (self._warps * 256 * 4 * UNROLL)

    def _memory(self) -> Iterator[tuple[str, float]]:
        threads, large = self._threads, self._floats
        one_bank = threads % WARP * WARP
        yield "wavefront_ns", self._request(kernels.loads, large[:2048], one_bank, WARP, 8) / WARP
        in_l2 = large[: 1 << (self._gpu.l2_bytes // 16).bit_length() - 1]
        anywhere, leap = self._random.integers(_DRAM_FLOATS, size=len(threads)), 1237 * 256
        lines = anywhere[threads // WARP] // WARP * WARP + threads % WARP
        for way, kernel in ("read", kernels.loads), ("write", kernels.stores):
            yield f"l2_{way}_ns", self._request(kernel, in_l2, lines, leap, 32) / 4
            yield f"l2_lone_{way}_ns", self._request(kernel, in_l2, anywhere, leap, 4) / WARP
            turns = _DRAM_FLOATS // len(threads) // UNROLL
            yield f"dram_{way}_ns", self._request(kernel, large, threads, len(threads), turns) / 2
        yield "lone_atomic_ns", self._request(kernels.atomics, in_l2, anywhere, leap, 4) / WARP
        yield "dram_lone_ns", self._request(kernels.loads, large, anywhere, leap, 4) / WARP
        yield "l2_held_bytes", self._l2_held()

    def _l2_held(self) -> float:
        """The largest array of which a sweep is nearer to L2's speed than to DRAM's."""
        chunk = _BLOCK * UNROLL
        sizes = np.linspace(0.3, 1.3, 21) * self._gpu.l2_bytes // (4 * chunk)
        paces = []
        for blocks in sizes.astype(int).tolist():
            paces.append(self._ns(kernels.sweep, blocks, _BLOCK, self._floats) / blocks)
        quick = np.array(paces) < (min(paces) + paces[-1]) / 2
        return float(sizes[quick].max() * 4 * chunk)

    def _atomics(self) -> Iterator[tuple[str, float]]:
        one, own = self._threads * 0, self._threads % _BLOCK // WARP
        for name, dtype in ("atomic_ns", np.int32), ("float_atomic_ns", np.float32):
            yield name, self._request(kernels.atomics, np.ones(WARP, dtype), one, 0, 1) / WARP
        add, ones = kernels.shared_atomics, np.ones(128, np.float32)
        alone, together = (self._request(add, ones, at, 0, 2) / WARP for at in (own, one))
        yield "shared_float_atomic_ns", alone
        yield "shared_retry_ns", max(together - alone, alone / 100) / (_BLOCK // WARP - 1)

    def _latencies(self) -> Iterator[tuple[str, float]]:
        """L2's ring is walked whole in each launch. DRAM's is so long that no line comes twice."""
        jump = 33 * WARP
        in_l2 = self._gpu.l2_bytes // 32 // jump * jump + WARP
        for level, size in ("l1", 1024), ("l2", min(in_l2, 1 << 19)), ("dram", 1 << 26):
            ring = (np.arange(size, dtype=np.uint32) + jump) % size
            turns = 64 if level == "dram" else max(size // WARP // UNROLL, 256)
            ns = self._ns(kernels.chase, 1, WARP, ring, np.arange(WARP, dtype=np.uint32), turns)
            yield f"{level}_latency_ns", ns / (turns * UNROLL)
