"""Brings a launch's arguments, from the host or a device, into the tracer and back."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
from numba import cuda
from numpy.lib.stride_tricks import as_strided

from course_utils.errors import KernelError
from course_utils.tracer.compiler import Expr, constant, pack
from course_utils.tracer.model import OBJECT, Allocation, Array, ArrayType, Fault, View, c_strides
from course_utils.tracer.model import cell_bytes, number

_ALIGNMENT = 256  # of every allocation on a GPU
_BYTE = np.dtype(np.uint8)


@dataclass(eq=False)
class _Given:
    """An array argument, and the stretch of addresses that it covers."""

    value: Any
    host: np.ndarray | None  # None on a device
    array: Array
    low: int
    high: int
    comes_back: bool = True  # not if it was wrapped in cuda.In

    @property
    def copies_itself(self) -> bool:
        """Whether it is a device array whose own methods move exactly these addresses."""
        shape, strides = self.array.shape, self.array.strides
        packed = strides in (c_strides(shape), c_strides(shape[::-1])[::-1])
        return packed and hasattr(self.value, "copy_to_host")


class Arguments:
    """What each parameter stands for. Arrays that overlap share one `Allocation`."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._given: list[_Given] = []
        self.codes = {name: self._admit(name, value) for name, value in values.items()}
        self.arrays = [given.array for given in self._given]
        self._groups = list(self._overlapping())
        for group in self._groups:
            _allocate(group)

    def check_writable(self) -> None:
        for given in self._given:
            if given.array.stored and given.host is not None:
                if not given.host.flags.writeable:
                    name = given.array.name
                    raise KernelError("launch", f"The kernel stores to {name}, which is read-only.")

    def write_back(self) -> None:
        for group in self._groups:
            memory = group[0].array.allocation
            changed = [given for given in group if given.array.stored and given.comes_back]
            if not changed or not memory.size:
                continue
            if group[0].host is None and not (len(group) == 1 and group[0].copies_itself):
                _device_bytes(group[0], memory.size).copy_to_device(memory.data(_BYTE))
                continue
            for given in changed:
                array = given.array
                strides = [stride * array.dtype.itemsize for stride in array.strides]
                result = as_strided(memory.data(array.dtype)[array.offset :], array.shape, strides)
                if isinstance(given.value, np.ndarray):
                    given.value[...] = result
                else:
                    given.value.copy_to_device(result)

    def _admit(self, name: str, value: Any) -> Expr:
        try:
            if scalar := number(value):
                return Expr(lambda m: scalar[0], scalar[1])
        except Fault as fault:
            raise KernelError("launch", f"In the argument {name}, {fault.message}") from None
        if value is None or isinstance(value, Enum):
            return constant(value, OBJECT)
        if isinstance(value, tuple):
            items = [self._admit(f"{name}[{i}]", item) for i, item in enumerate(value)]
            return pack(items, type(value))
        hint = type(value).__name__ if type(value).__module__.endswith("cuda.args") else None
        self._given.append(_describe(name, value.value if hint else value))
        self._given[-1].comes_back = hint != "In"
        array = self._given[-1].array
        kind = ArrayType(array.dtype, len(array.shape), frozenset({array}))
        return Expr(lambda m: View.of(array), kind)

    def _overlapping(self) -> Iterator[list[_Given]]:
        group: list[_Given] = []
        for given in sorted(self._given, key=lambda given: (given.host is None, given.low)):
            if group:
                same_side = (given.host is None) == (group[0].host is None)
                if not same_side or given.low >= max(other.high for other in group):
                    yield group
                    group = []
            group.append(given)
        if group:
            yield group


def _describe(name: str, value: Any) -> _Given:
    host = value if isinstance(value, np.ndarray) else None
    face = host.__array_interface__ if host is not None else None
    face = face or getattr(value, "__cuda_array_interface__", None)
    if face is None and hasattr(value, "copy_to_host"):  # the simulator's device array
        host = value.copy_to_host()
        face = host.__array_interface__
    if face is None:
        raise KernelError(
            "launch",
            f"The argument {name} is a {type(value).__name__}. A kernel takes arrays, numbers and "
            "tuples of them. To make an array, use np.array().",
        )
    dtype, shape = np.dtype(face["typestr"]), tuple(face["shape"])
    if dtype.kind == "V":
        dtype = np.dtype(value.dtype)
    steps = face.get("strides") or [n * dtype.itemsize for n in c_strides(shape)]
    if not cell_bytes(dtype) or any(step % dtype.itemsize for step in steps):
        raise KernelError(
            "unsupported",
            f"The tracer does not support the array {name}, of dtype {dtype}. It takes arrays of "
            "numbers, and of records of numbers made with np.dtype(..., align=True).",
        )
    strides = tuple(step // dtype.itemsize for step in steps)
    reaches = [stride * (n - 1) for stride, n in zip(strides, shape, strict=True)]
    before = -sum(reach for reach in reaches if reach < 0) if all(shape) else 0
    elements = sum(map(abs, reaches)) + 1 if all(shape) else 0
    low = (face["data"][0] or 0) - before * dtype.itemsize
    array = Array(name, "global", dtype, shape, strides, Allocation(0, 1), before)
    return _Given(value, host, array, low, low + elements * dtype.itemsize)


def _allocate(group: list[_Given]) -> None:
    first = group[0]
    size = max(given.high for given in group) - first.low

    def fetch() -> np.ndarray:
        if not size:
            return np.zeros(0, _BYTE)
        if first.host is not None:
            corner = [slice(-1, None) if step < 0 else slice(1) for step in first.host.strides]
            start = np.asarray(first.host)[(*corner, None)].reshape(1).view(_BYTE)
            return as_strided(start, (size,), (1,), writeable=False)
        if len(group) == 1 and first.copies_itself:
            return first.value.copy_to_host().ravel("K").view(_BYTE)
        return _device_bytes(first, size).copy_to_host()

    unit = min(cell_bytes(given.array.dtype) for given in group)
    memory = Allocation(size, unit, fetch, first.low % _ALIGNMENT if first.host is None else 0)
    for given in group:
        given.array.allocation = memory
        given.array.offset += (given.low - first.low) // given.array.dtype.itemsize


def _device_bytes(first: _Given, size: int) -> Any:
    face = first.value.__cuda_array_interface__
    flat = {"shape": (size,), "typestr": "|u1", "data": (first.low, False), "version": 3}
    return cuda.from_cuda_array_interface(flat | {"stream": face.get("stream")}, first.value)
