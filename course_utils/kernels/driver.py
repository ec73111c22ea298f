"""Launches kernels through CUDA's driver, as a launch through Numba outlasts a small product."""

import ctypes
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from typing import Any

import numba
from numba import cuda

from course_utils.kernels.operands import Matrix

_WORDS = 9  # Numba passes a matrix as two owners, size, item size, address, shape and strides
_ADDRESS = 4


class BoundLaunch:
    """A kernel compiled and set up for matrices of fixed shapes and strides, wherever they lie."""

    def __init__(
        self,
        kernel: Any,
        grid: tuple[int, int, int],
        block: tuple[int, int],
        matrices: Iterable[tuple[Matrix, str]],
    ) -> None:
        words: list[int] = []
        types = []
        for (_, shape, strides, _), order in matrices:
            words += [0, 0, shape[0] * shape[1], 4, 0, *shape, *strides]
            types.append(numba.types.Array(numba.float32, 2, order))
        function = kernel.compile(tuple(types)).library.get_cufunc()
        self._config = _api().CUfunction(int(function.handle)), *grid, *block, 1, 0
        self._words = (ctypes.c_int64 * len(words))(*words)
        first = ctypes.addressof(self._words)
        self._pointers = (ctypes.c_void_p * len(words))(*range(first, first + 8 * len(words), 8))

    def __call__(self, stream: int, *addresses: int) -> None:
        self._words[_ADDRESS::_WORDS] = list(addresses)
        _call(_api().cuLaunchKernel, *self._config, stream, ctypes.addressof(self._pointers), 0)


def current_device() -> int:
    """The number of the GPU that this thread is using, whichever library chose it."""
    status, device = _api().cuCtxGetDevice()
    return int(cuda.get_current_device().id if status else device)


@cache
def device_count() -> int:
    return len(cuda.gpus)


def device_of(address: int) -> int:
    attribute = _api().CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
    return int(_call(_api().cuPointerGetAttribute, attribute, address))


def run_after(stream: int, earlier: int) -> None:
    """Make `stream` wait, on the GPU, for the work that is now queued on `earlier`."""
    api = _api()
    event = _call(api.cuEventCreate, int(api.CUevent_flags.CU_EVENT_DISABLE_TIMING))
    try:
        _call(api.cuEventRecord, event, earlier)
        _call(api.cuStreamWaitEvent, stream, event, 0)
    finally:
        _call(api.cuEventDestroy, event)


def stream_id(stream: int) -> int:
    """A number that no other stream has had. Handles are reused, and one stands for many."""
    return int(_call(_api().cuStreamGetId, stream))


def synchronize(stream: int) -> None:
    _call(_api().cuStreamSynchronize, stream)


@cache
def _api() -> Any:
    return import_module("cuda.bindings.driver")


def _call(function: Callable[..., Any], *args: Any) -> Any:
    status, *results = function(*args)
    if status:
        raise RuntimeError(f"CUDA's {function.__name__} failed with {status.name}.")
    return results[0] if results else None
