"""Recognises Python objects from outside a kernel by value, whatever they are called."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numba import cuda

from course_utils.tracer.model import INT32, OBJECT, Allocation, Array, ArrayType, Place, View
from course_utils.tracer.model import c_strides, invalid, number, unsupported
from course_utils.tracer.runtime import Machine
from .scope import Scope
from .typed import Expr, constant

F = TypeVar("F", bound=Callable[..., Expr])
NOTHING = constant(None, OBJECT)


@dataclass(frozen=True)
class Cuda:
    """Something in numba.cuda, such as "atomic.add". The simulator's module lacks most of them."""

    path: str


@dataclass(frozen=True)
class Call:
    """Where a function that the tracer implements is being called."""

    scope: Scope
    place: Place
    function: Any
    name: str  # as it is spelt there


_FUNCTIONS: dict[Any, Callable[..., Expr]] = {}
_REGISTERS: dict[str, Callable[[Machine], Any]] = {
    "threadIdx": lambda m: m.batch.thread_idx,
    "blockIdx": lambda m: m.batch.block_idx,
    "blockDim": lambda m: m.batch.launch.block,
    "gridDim": lambda m: m.batch.launch.grid,
}
_NAMESPACES = "", "atomic", "shared", "local", "const", "libdevice", "fp16"


def implements(*functions: Any) -> Callable[[F], F]:
    """Register the compiler of calls to these functions.

    A string is a name in numba.cuda or, after a dot, a method of arrays and numbers.
    """

    def register(compiler: F) -> F:
        for function in functions:
            _FUNCTIONS[Cuda(function) if isinstance(function, str) else function] = compiler
        return compiler

    return register


def written_in_kernel_language(function: Any) -> Any:
    """Marks a loop of the tracer's own. Its accesses are put down to the line that needs it."""
    function.py_func, function.built_in = function, True
    return function


def procedure(run: Callable[[Machine], Any]) -> Expr:
    """A call that is made for its effect, and whose value is None."""
    return Expr(run, OBJECT, None)


def implementation(function: Any) -> Callable[..., Expr] | None:
    return _FUNCTIONS.get(function) if callable(function) or isinstance(function, Cuda) else None


def _cuda_paths() -> list[str]:
    paths = [key.path for key in _FUNCTIONS if isinstance(key, Cuda) and key.path[0] != "."]
    return [*_NAMESPACES, *_REGISTERS, "laneid", "warpsize", *paths]


@cache
def _cuda_names() -> set[str]:
    return {path.partition(".")[0] for path in _cuda_paths()}


@cache
def _cuda_objects() -> dict[int, tuple[Any, Cuda]]:
    """For names imported from numba.cuda. Each object is kept so that its id stays its own."""
    found = {}
    for path in _cuda_paths():
        value = cuda
        for part in filter(None, path.split(".")):
            value = getattr(value, part, None)
        if callable(value) or inspect.ismodule(value):
            found[id(value)] = value, Cuda(path)
    return found


def as_dtype(value: Any) -> np.dtype | None:
    """The type that a Numba type, or a NumPy scalar type or dtype, stands for."""
    if type(value).__module__.startswith("numba"):
        if type(value).__name__ in ("Integer", "Float", "Complex", "Boolean"):
            return np.dtype(value.name)
    elif isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return np.dtype(value) if np.dtype(value).kind in "biufc" else None
    return None


def admit(scope: Scope, value: Any, name: str) -> Expr:
    """A global, a closure variable or an attribute of one. Numba freezes these as constants."""
    if scalar := number(value):
        return constant(*scalar, literal=type(value) in (int, bool))
    if isinstance(value, tuple):
        items = [admit(scope, item, f"{name}[{i}]") for i, item in enumerate(value)]
        return pack(items, type(value))
    if isinstance(value, np.ndarray):
        return _constant_array(scope, value, name)
    if isinstance(value, list | dict | set):
        raise invalid(
            f"{name} is a {type(value).__name__}, which a kernel cannot use. "
            "Make it a tuple or a NumPy array."
        )
    if hasattr(type(value), "__cuda_array_interface__"):
        raise unsupported(f"the device array {name} as a global", "Pass it as an argument.")
    value = _cuda_objects().get(id(value), (None, value))[1]
    if isinstance(value, Cuda):
        return _cuda_value(value)
    return constant(value, OBJECT, literal=True)


def pack(items: list[Expr], cls: Any = tuple) -> Expr:
    """A tuple. The type of a named one is an instance of its class."""
    kind = getattr(cls, "_make", tuple)(item.type for item in items)
    if all(item.is_constant for item in items):
        return constant(tuple(x.const for x in items), kind, all(x.literal for x in items))
    runs = [item.run for item in items]
    fixed = all(item.fixed for item in items)
    return Expr(lambda m: tuple([run(m) for run in runs]), kind, fixed=fixed, items=tuple(items))


def attribute(scope: Scope, owner: Any, name: str, text: str) -> Expr:
    if isinstance(owner, Cuda):
        if not owner.path and as_dtype(getattr(cuda, name, None)) is not None:
            return constant(getattr(cuda, name), OBJECT)
        if not owner.path and not hasattr(cuda, name) and name not in (known := _cuda_names()):
            likely = "".join(f" Did you mean {x}?" for x in get_close_matches(name, known, 1))
            raise invalid(f"There is no {text}.{likely or ' Check its spelling.'}")
        return _cuda_value(Cuda(f"{owner.path}.{name}".lstrip(".")))
    if not hasattr(owner, name):
        raise invalid(f"There is no {text}. Check its spelling.")
    return admit(scope, getattr(owner, name), text)


def _cuda_value(name: Cuda) -> Expr:
    register, _, axis = name.path.partition(".")
    if register in _REGISTERS and axis:
        if axis not in ("x", "y", "z"):
            raise invalid(f"cuda.{register} has only .x, .y and .z.")
        read, position = _REGISTERS[register], "xyz".index(axis)
        return Expr(lambda m: read(m)[position], INT32)
    if name.path == "laneid":
        return Expr(lambda m: m.batch.lane, INT32)
    if name.path == "warpsize":
        return constant(32, INT32)
    return constant(name, OBJECT)


def _constant_array(scope: Scope, value: np.ndarray, name: str) -> Expr:
    if value.dtype.kind not in "biufc":
        raise unsupported(f"the array {name}, of dtype {value.dtype}")
    declared = scope.program.declared
    if id(value) not in declared:
        memory = Allocation(value.nbytes, value.itemsize, lambda: value.flatten().view(np.uint8))
        strides = c_strides(value.shape)
        declared[id(value)] = Array(name, "constant", value.dtype, value.shape, strides, memory)
    array = declared[id(value)]
    view = View.of(array)
    return Expr(lambda m: view, ArrayType(value.dtype, value.ndim, frozenset({array}), value.shape))
