"""Declaring shared, local and constant arrays, and the methods of any array."""

import ast
import math
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Literal

import numpy as np

from course_utils.tracer.compiler import Call, Expr, array_attribute, as_dtype, contiguous_shape
from course_utils.tracer.compiler import elementwise, implements, reshape, see_as, transpose
from course_utils.tracer.model import INT64, OBJECT, Allocation, Array, ArrayType, LocalArray, View
from course_utils.tracer.model import c_strides, invalid, is_number, pin
from course_utils.tracer.runtime import Machine, active_extent, apply, scale

_LOCAL_BYTES = 512 << 10  # the most that a GPU gives one thread


def _dtype(code: Expr) -> np.dtype:
    value = code.const if code.type is OBJECT else None
    with suppress(TypeError):
        value = np.dtype(value) if isinstance(value, str) else value
    if (dtype := as_dtype(value)) is None:
        raise invalid("The dtype must be a type of number from Numba or NumPy, such as float32.")
    return dtype


def _declare(
    call: Call, space: Literal["shared", "local"], shape: Expr, dtype: Expr
) -> tuple[Array, ArrayType]:
    sizes, kinds = (shape.const, shape.type)
    if not isinstance(kinds, tuple):
        sizes, kinds = (sizes,), (kinds,)
    if not (shape.literal and kinds and all(is_number(x, "iu") for x in kinds)) or min(sizes) < 0:
        dynamic = " To size it at launch, give the shape 0 and launch with shared_bytes."
        raise invalid(
            f"The shape of a {space} array must be a constant: whole numbers, or names that were "
            "given them outside the kernel. Even TILE + 1 must be worked out outside."
            + (dynamic if space == "shared" else "")
        )
    program, element, node = call.scope.program, _dtype(dtype), call.place.node
    dynamic_size = space == "shared" and sizes == (0,)
    key = node, sizes, element
    if key not in program.declared:
        memory = Allocation(math.prod(sizes) * element.itemsize, element.itemsize)
        if dynamic_size:
            memory, sizes = program.dynamic, (program.dynamic.size // element.itemsize,)
            memory.unit = min(memory.unit, element.itemsize)
        name = _name_given(call.scope.source.tree, node) or space
        program.declared[key] = Array(name, space, element, sizes, c_strides(sizes), memory)
    array = program.declared[key]
    return array, ArrayType(
        element, len(sizes), frozenset({array}), None if dynamic_size else sizes
    )


@lru_cache(maxsize=256)
def _name_given(function: ast.FunctionDef, value: ast.AST) -> str | None:
    for node in ast.walk(function):
        if isinstance(node, ast.Assign) and value in ast.walk(node.value):
            target = node.targets[0]
            if isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple):
                pairs = zip(target.elts, node.value.elts, strict=False)
                target = next((name for name, item in pairs if value in ast.walk(item)), target)
            return ast.unparse(target)
    return None


@implements("shared.array")
def _shared(call: Call, shape: Expr, dtype: Expr, alignment: Expr | None = None) -> Expr:
    array, kind = _declare(call, "shared", shape, dtype)
    array.aligned = bool(alignment and type(alignment.const) is int and alignment.const >= 16)
    view = View.of(array)
    return Expr(lambda m: view, kind)


@implements("local.array")
def _local(call: Call, shape: Expr, dtype: Expr, alignment: Expr | None = None) -> Expr:
    array, kind = _declare(call, "local", shape, dtype)
    if array.allocation.size > _LOCAL_BYTES:
        raise invalid(f"A thread's local arrays can hold at most {_LOCAL_BYTES:,} bytes.")
    size = math.prod(array.shape)

    def run(m: Machine) -> View:
        if array not in m.state.local_arrays:  # like the GPU, a thread has one for each declaration
            m.state.local_arrays[array] = LocalArray([None] * size)
        return View.of(array, m.state.local_arrays[array])

    return Expr(run, kind)


@implements("const.array_like")
def _const(call: Call, ndarray: Expr) -> Expr:
    kind = ndarray.type
    if not isinstance(kind, ArrayType) or any(a.space != "constant" for a in kind.origins):
        raise invalid("cuda.const.array_like needs a NumPy array defined outside the kernel.")
    return ndarray


@implements(".transpose")
def _transpose_method(call: Call, array: Expr) -> Expr:
    return transpose(array)


@implements(".reshape")
def _reshape_method(call: Call, array: Expr, *sizes: Expr) -> Expr:
    return reshape(array, *sizes)


@implements(".ravel")
def _ravel(call: Call, array: Expr) -> Expr:
    return array_attribute(array, "flat")


@implements(".view")
def _view(call: Call, array: Expr, dtype: Expr) -> Expr:
    if is_number(array.type):
        target = _dtype(dtype)
        if target.itemsize != array.type.itemsize:
            raise invalid(f"{array.type} cannot be viewed as {target}: their sizes differ.")
        return elementwise(lambda x: x.view(target), array.type, target, array)
    old, new = array.array.dtype, _dtype(dtype)
    see_as(array.array, new)

    def run(m: Machine) -> View:
        view = array.as_view(m)
        *outer, last = contiguous_shape(m, view, "viewing")
        start = scale(m, view.offset, old.itemsize)
        ragged = active_extent(m, pin(apply(m, np.remainder, INT64, start, new.itemsize)))[1]
        if ragged or last * old.itemsize % new.itemsize:
            raise invalid(f"This array does not start and end on a whole {new}.")
        shape = *outer, last * old.itemsize // new.itemsize
        offset = pin(apply(m, np.floor_divide, INT64, start, new.itemsize))
        return View(view.array, new, offset, shape, c_strides(shape), None)

    return Expr(run, replace(array.array, dtype=new, shape=None))
