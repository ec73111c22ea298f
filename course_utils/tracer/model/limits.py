"""The limits that every current NVIDIA GPU puts on a launch."""

import inspect
from typing import Any

from course_utils.errors import KernelError
from course_utils.launch import Launch
from course_utils.source import python_function
from .faults import Fault

THREADS_PER_BLOCK = 1024
SHARED_BYTES = 48 << 10  # a block
COOPERATIVE_THREADS = 132 * 2048  # what an H100 holds at once
_MOST = {"block": (1024, 1024, 64), "grid": (2**31 - 1, 65535, 65535)}


def check_launch(launch: Launch) -> None:
    """Raise KernelError if a GPU would refuse this grid, block or number of arguments."""
    bind_arguments(launch)
    threads = launch.threads_per_block
    for what, sizes in ("grid", launch.grid), ("block", launch.block):
        if min(sizes) < 1:
            raise KernelError(
                "launch",
                f"The {what} {sizes} is empty: each size must be at least 1. If it came from a "
                "division, round up: (n + per_block - 1) // per_block.",
            )
    if threads > THREADS_PER_BLOCK:
        shape = " × ".join(map(str, launch.block)).removesuffix(" × 1").removesuffix(" × 1")
        raise KernelError(
            "launch",
            f"A block can have at most {THREADS_PER_BLOCK:,} threads, but this one has "
            f"{f'{shape} = ' * ('×' in shape)}{threads:,}. Use a smaller block, and more blocks. "
            "(The order is [grid, block].)",
        )
    for what, sizes in ("grid", launch.grid), ("block", launch.block):
        for axis, size, most in zip("xyz", sizes, _MOST[what], strict=True):
            if size > most:
                raise KernelError(
                    "launch",
                    f"A {what} can be at most {most:,} along {axis}, but this one is {size:,}. "
                    "Put the longest side along x, or give each thread more to do.",
                )
    bounds = getattr(launch.kernel, "targetoptions", {}).get("launch_bounds")
    promised = bounds[0] if isinstance(bounds, tuple) else bounds
    if promised and threads > promised:
        raise KernelError(
            "launch",
            f"The kernel's launch_bounds allow {promised:,} threads a block, not {threads:,}.",
        )
    check_shared(launch.shared_bytes)


def check_shared(size: int) -> None:
    if size > SHARED_BYTES:
        raise KernelError(
            "launch",
            f"A block can have at most {SHARED_BYTES:,} bytes (48 KiB) of shared memory, but this "
            f"one needs {size:,}. Use smaller tiles.",
        )


def check_cooperative(launch: Launch) -> None:
    if (threads := launch.blocks * launch.threads_per_block) > COOPERATIVE_THREADS:
        raise Fault(
            "launch",
            f"A grid-wide barrier needs all {threads:,} threads on the GPU at once, and even a "
            f"large one holds only {COOPERATIVE_THREADS:,}. Launch fewer, and give each a "
            "grid-stride loop.",
        )


def bind_arguments(launch: Launch) -> dict[str, Any]:
    """The launch's arguments by parameter name."""
    function = python_function(launch.kernel)
    if function is None or (function is launch.kernel and function.__name__ == "<lambda>"):
        name = "a lambda" if function else type(launch.kernel).__name__
        raise KernelError("launch", f"Expected a @cuda.jit function, not {name}.")
    signature = inspect.signature(function, follow_wrapped=False)
    try:
        bound = signature.bind(*launch.args)
    except TypeError:
        names = signature.parameters
        raise KernelError(
            "launch",
            f"{function.__name__} takes {len(names)} argument{'s' * (len(names) != 1)} "
            f"({', '.join(names)}), but the launch gives it {len(launch.args)}.",
        ) from None
    bound.apply_defaults()
    return dict(bound.arguments)
