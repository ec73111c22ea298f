"""The GPU in use or on record: its limits and its measured ceilings."""

import math
import statistics
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from numba import cuda, float32

from course_utils import units
from course_utils.hardware import Gpu
from course_utils.hardware import Occupancy as Occupancy
from course_utils.measure import origin
from course_utils.measure.origin import Origin
from course_utils.measure.recordings import RecordingError
from course_utils.measure.stopwatch import gpu_to_ourselves, time_on_gpu
from course_utils.measure.toolchain import precompile

_ATTRIBUTES = {
    "multiprocessors": "MULTIPROCESSOR_COUNT",
    "threads_per_sm": "MAX_THREADS_PER_MULTIPROCESSOR",
    "blocks_per_sm": "MAX_BLOCKS_PER_MULTIPROCESSOR",
    "registers_per_sm": "MAX_REGISTERS_PER_MULTIPROCESSOR",
    "shared_bytes_per_sm": "MAX_SHARED_MEMORY_PER_MULTIPROCESSOR",
    "reserved_shared_bytes": "RESERVED_SHARED_MEMORY_PER_BLOCK",
    "l2_bytes": "L2_CACHE_SIZE",
}
_COPY_BYTES = 512 << 20  # far more than any L2 cache; two such arrays fit a 4 GB card
_FMA_STEPS, _FMAS_A_STEP = 512, 128


@dataclass(frozen=True)
class Ceilings:
    """The most that the GPU was seen to do."""

    bandwidth: float  # bytes a second through DRAM, read plus written
    flop_rate: float  # float32 FLOPs a second
    origin: Origin

    @property
    def ridge(self) -> float:
        """The intensity, in FLOP per byte, at which the two ceilings meet."""
        return self.flop_rate / self.bandwidth

    def __repr__(self) -> str:
        rates = f"DRAM {units.bandwidth(self.bandwidth)}, float32 {units.flop_rate(self.flop_rate)}"
        return f"Ceilings {self.origin}: {rates}"


def gpu() -> Gpu:
    """This machine's GPU, or else the recorded one."""
    found = origin.obtain("gpu", "gpu", "the GPU's limits", _query)
    if found is None:
        raise RecordingError("There is no GPU here, and no recording describes one.")
    return Gpu.of(found)


def ceilings() -> Ceilings:
    """Bandwidth from a large device-to-device copy; FLOP rate from a kernel of nothing but FMAs."""
    found = origin.obtain("ceilings", "ceilings", "the ceilings", _measure_ceilings)
    found = found or {"bandwidth": math.nan, "flop_rate": math.nan}
    return Ceilings(found["bandwidth"], found["flop_rate"], origin.current())


@cache
def _query() -> dict[str, Any]:
    driver = import_module("cuda.bindings.driver")
    device = cuda.get_current_device()
    found = {"name": origin.current().gpu, "compute_capability": device.compute_capability[:2]}
    for field, name in _ATTRIBUTES.items():
        attribute = getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        status, found[field] = driver.cuDeviceGetAttribute(attribute, int(device.id))
        if int(status):
            raise RuntimeError(f"The CUDA driver would not report {name}: {status}.")
    return found


@cuda.jit
def _only_fmas(out: Any, scale: float, steps: int) -> None:
    i = cuda.grid(1)
    w, x, y, z = out[i], out[i] + float32(1), out[i] + float32(2), out[i] + float32(3)
    half = float32(0.5)
    while steps > 0:
        for _ in range(_FMAS_A_STEP // 4):
            w, x, y, z = w * scale + half, x * scale + half, y * scale + half, z * scale + half
        steps -= 1
    out[i] = (w + x + y + z) * float32(0.125)


@cache
def _measure_ceilings() -> dict[str, float]:
    random = np.random.default_rng(0).random(_COPY_BYTES // 4, np.float32)
    blocks, threads = _query()["multiprocessors"] * 32, 256
    precompile(_only_fmas, (random, np.float32(0), _FMA_STEPS))
    with gpu_to_ourselves():
        source, target = cuda.to_device(random), cuda.device_array_like(random)
        copy_ms = statistics.median(time_on_gpu(lambda: target.copy_to_device(source)))
        fmas = _only_fmas[blocks, threads]
        fma_ms = statistics.median(time_on_gpu(lambda: fmas(target, np.float32(0.75), _FMA_STEPS)))
    return {
        "bandwidth": 2 * _COPY_BYTES / copy_ms * 1e3,
        "flop_rate": 2 * blocks * threads * _FMA_STEPS * _FMAS_A_STEP / fma_ms * 1e3,
    }
