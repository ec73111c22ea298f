"""`matmul`: checks its arguments, picks a kernel, and runs it on the GPU or through the tracer."""

import sys
import threading
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from numba import cuda

from course_utils.hardware import gpu_available
from course_utils.kernels import driver
from course_utils.kernels.edges import make_kernel
from course_utils.kernels.gemv import column_dots, dots_for, row_dots
from course_utils.kernels.operands import (
    DEFAULT_STREAM,
    Matrix,
    check_product,
    describe,
    layout,
    order,
)
from course_utils.kernels.split_k import add_slices, adding_launch
from course_utils.kernels.tiles import TRACED_TILE, choose
from course_utils.launch import blocks_for
from course_utils.tracer import trace

LARGEST_TRACED = 512  # the side of a cube that takes the tracer a few seconds
TRACED_SLICE = 256  # the tracer runs many short blocks much faster than a few long ones
MOST_SHAPES, MOST_STREAMS = 1024, 8  # whose launches and workspaces are kept

_lock = threading.Lock()
_kernels: dict[Any, Any] = {}
_launches: dict[Any, tuple[driver.BoundLaunch, driver.BoundLaunch | None, int]] = {}
_workspaces: dict[int, tuple[int, int, Any]] = {}  # by stream: floats, address and owner


def matmul(a: Any, b: Any, out: Any = None) -> Any:
    """The product of two float32 matrices, written into `out` if that is given.

    Each may be a NumPy array or a device array (Numba, CuPy, PyTorch), with any strides. Device
    arrays are used where they lie: the work is queued on their stream, and not waited for. A new
    result is of the same kind as the first device array, or else a NumPy array.

    With no GPU, a small product runs through the tracer and a large one raises RuntimeError.
    """
    left, right = describe(a, "a"), describe(b, "b")
    result = None if out is None else describe(out, "out")
    check_product(left, right, result)
    if not (left.stream or right.stream or gpu_available()):
        _check_traceable(*left.shape, right.shape[1])
    if result is None:
        like = (a, left) if left.stream else (b, right)
        out = _new_array((left.shape[0], right.shape[1]), *like)
        result = describe(out, "out")
    if 0 in result.shape:
        return out
    if left.stream and right.stream and result.stream:
        _queue(left, right, result)
    elif gpu_available():
        _copy_and_run((a, b, out), (left, right, result))
    else:
        _trace(np.asarray(a), np.asarray(b), out)
    return out


@cache
def _fingerprint() -> list[Any]:
    """What sets matmul's time, and so keys its recordings: its kernels, and which it picks."""
    picks = []
    for m, k, n in product((1, 50, 1023, 4096, 30_000), repeat=3):
        plan, dots = choose(m, k, n, 132), dots_for(m, k, n, 132)
        picks.append(
            dots[1] if dots else (plan.tile, plan.slices, adding_launch(m * n, plan.slices))
        )
    return [make_kernel, add_slices, row_dots, column_dots, picks]


vars(matmul)["fingerprint"] = _fingerprint


def _new_array(shape: tuple[int, int], like: Any, matrix: Matrix) -> Any:
    if matrix.stream is None:
        return np.empty(shape, np.float32)
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and isinstance(like, torch.Tensor):
        return like.new_empty(shape)
    if cupy and isinstance(like, cupy.ndarray):
        return cupy.empty(shape, np.float32)
    stream = 0 if matrix.stream == DEFAULT_STREAM else cuda.external_stream(matrix.stream)
    return cuda.device_array(shape, np.float32, stream=stream)


def _copy_and_run(arrays: tuple[Any, Any, Any], matrices: tuple[Matrix, Matrix, Matrix]) -> None:
    """Give each NumPy array a stand-in on the GPU, and wait for the result."""
    a, b = (
        array if matrix.stream else cuda.to_device(np.require(array, requirements="CAE"))  # type: ignore[arg-type]
        for array, matrix in zip(arrays[:2], matrices, strict=False)
    )
    out, on_host = arrays[2], matrices[2].stream is None
    c = cuda.device_array(out.shape, np.float32) if on_host else out
    driver.synchronize(_queue(describe(a, "a"), describe(b, "b"), describe(c, "out")))
    if on_host and out.flags.c_contiguous:
        c.copy_to_host(np.asarray(out))
    elif on_host:
        out[...] = c.copy_to_host()


def _queue(a: Matrix, b: Matrix, c: Matrix) -> int:
    """Launch on the stream of C, in order with the streams of A and B. Returns that stream."""
    device, stream = driver.current_device(), c.stream or DEFAULT_STREAM
    if driver.device_count() > 1:
        for name, matrix in ("a", a), ("b", b), ("out", c):
            if 0 not in matrix.shape and (owner := driver.device_of(matrix.address)) != device:
                raise ValueError(f"{name} is on GPU {owner}, but the GPU in use is {device}.")
    others = {a.stream or stream, b.stream or stream} - {stream}
    leading = b if c.shape[0] == 1 else a if c.shape[1] == 1 else c
    if layout(leading) == "columns":  # the transposed product runs along rows
        a, b, c = b.transposed(), a.transposed(), c.transposed()
    case = device, a.shape, b.shape, a.strides, b.strides, c.strides, b.address % 16, c.address % 16
    with _lock:
        if case not in _launches:
            if len(_launches) == MOST_SHAPES:
                _launches.clear()
            _launches[case] = _bind(a, b, c)
        multiply, add, floats = _launches[case]
        for other in others:
            driver.run_after(stream, other)
        if add is None:
            multiply(stream, a.address, b.address, c.address)
        else:
            workspace = _workspace(stream, floats)
            multiply(stream, a.address, b.address, workspace)
            add(stream, workspace, c.address)
        for other in others:  # so that nothing overwrites A or B while they are being read
            driver.run_after(other, stream)
    return stream


def _bind(
    a: Matrix, b: Matrix, c: Matrix
) -> tuple[driver.BoundLaunch, driver.BoundLaunch | None, int]:
    """The launch that multiplies, any that adds up the slices, and the floats between the two."""
    (m, k), n = a.shape, b.shape[1]
    multiprocessors = cuda.get_current_device().MULTIPROCESSOR_COUNT
    if dots := dots_for(m, k, n, multiprocessors):
        kernel, launch = dots
        matrices = [(matrix, order(matrix)) for matrix in (a, b, c)]
        return driver.BoundLaunch(kernel, *launch, matrices), None, 0
    plan = choose(m, k, n, multiprocessors)
    products = c if plan.slices == 1 else Matrix(0, (plan.slices * m, n), (4 * n, 4), c.stream)
    a_layout = "columns" if layout(a) == "columns" else "rows"  # A is copied a float at a time
    multiply = driver.BoundLaunch(
        _kernel(plan.tile, a_layout, layout(b), layout(products)),
        (plan.tile.blocks(m, n), 1, plan.slices),
        (plan.tile.threads, 1),
        [(matrix, order(matrix)) for matrix in (a, b, products)],
    )
    if plan.slices == 1:
        return multiply, None, 0
    grid, block = adding_launch(m * n, plan.slices)
    add = driver.BoundLaunch(add_slices, grid, block, [(products, "C"), (c, order(c))])
    return multiply, add, plan.slices * m * n


def _kernel(*recipe: Any) -> Any:
    if recipe not in _kernels:
        _kernels[recipe] = make_kernel(*recipe)
    return _kernels[recipe]


def _workspace(stream: int, floats: int) -> int:
    """The address of room for `floats`, which only work on `stream` uses."""
    owner = driver.stream_id(stream)
    if owner not in _workspaces or _workspaces[owner][0] < floats:
        if len(_workspaces) == MOST_STREAMS:
            _workspaces.clear()  # CUDA frees memory only when the work that was queued is done
        size = 1 << (floats - 1).bit_length()
        array = cuda.device_array(size, np.float32)
        _workspaces[owner] = size, array.__cuda_array_interface__["data"][0], array
    return _workspaces[owner][1]


def _check_traceable(m: int, k: int, n: int) -> None:
    tile, side = TRACED_TILE, LARGEST_TRACED
    if k and tile.blocks(m, n) * tile.height * tile.width * max(k, 2 * tile.depth) > side**3:
        raise RuntimeError(
            "There is no GPU here, so matmul runs its kernel through the tracer, on the CPU. A "
            f"{m}×{k}×{n} product would take too long that way: the limit is the work of "
            f"{side}×{side}×{side}, in whole {tile.height}×{tile.width} tiles. "
            "Use a GPU, or NumPy's a @ b."
        )


def _trace(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    (m, k), n = a.shape, b.shape[1]
    tile, slices = TRACED_TILE, blocks_for(k, TRACED_SLICE)
    c, products = np.zeros((m, n), np.float32), np.zeros((slices * m, n), np.float32)
    if k:
        inputs = np.require(a, requirements="CA"), np.require(b, requirements="CA")  # type: ignore[arg-type]
        kernel, grid = _kernel(tile, "rows", "rows", "rows"), (tile.blocks(m, n), 1, slices)
        trace(kernel)[grid, tile.threads](*inputs, products if slices > 1 else c)
    if slices > 1:
        trace(add_slices)[adding_launch(m * n, slices)](products, c)
    out[...] = c
