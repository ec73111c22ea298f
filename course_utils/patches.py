"""Every change that the course makes to NumPy and Numba. Importing it applies the lasting ones."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numpy as np

# numba-cuda 0.30 needs this name, which NumPy 2.5 removed.
vars(np).setdefault("row_stack", np.vstack)

from numba import cuda  # noqa: E402


def simulator_on() -> bool:
    """Whether NUMBA_ENABLE_CUDASIM has replaced numba.cuda with Numba's simulator."""
    return "simulator" in cuda.synchronize.__module__


@contextmanager
def pretend_device(cc: tuple[int, int]) -> Iterator[None]:
    """Numba asks the current GPU for its compute capability to compile a device function."""
    dispatcher: Any = import_module("numba.cuda.dispatcher")
    real = dispatcher.get_current_device
    dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=cc)
    try:
        yield
    finally:
        dispatcher.get_current_device = real


def _keep_options(simulator_jit: Callable[..., Any]) -> Callable[..., Any]:
    """The simulator's @cuda.jit rejects or forgets options that the real one accepts."""

    def jit(function: Any = None, **options: Any) -> Any:
        def decorate(function: Any) -> Any:
            kernel = simulator_jit(function, device=options.get("device", False))
            kernel.targetoptions = options
            return kernel

        return decorate(function) if hasattr(function, "__code__") else decorate

    return jit


if simulator_on():
    cuda.jit = _keep_options(cuda.jit)
