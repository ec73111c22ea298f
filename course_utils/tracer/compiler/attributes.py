"""The attributes of an array, and the views that reshape it or pick a part of each element."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from course_utils.tracer.model import INT64, OBJECT, ArrayType, Number, View, Whole, c_strides
from course_utils.tracer.model import invalid, is_number, pin, unsupported
from course_utils.tracer.runtime import Machine, active_extent, add, apply, scale
from .names import pack
from .typed import Expr, constant


def array_attribute(array: Expr, name: str) -> Expr:
    kind, run = array.array, array.as_view
    known: dict[str, object] = {"ndim": kind.ndim, "itemsize": kind.dtype.itemsize}
    if kind.shape is not None:
        known |= {"shape": kind.shape, "size": math.prod(kind.shape)}
    wholes = (INT64,) * kind.ndim
    if name in known:
        return constant(known[name], wholes if name == "shape" else INT64)
    if name == "dtype":
        return constant(kind.dtype, OBJECT)
    if name == "shape":
        return Expr(lambda m: run(m).shape, wholes)
    if name == "size":
        return Expr(lambda m: _size(m, run(m)), INT64)
    if name == "nbytes":
        return Expr(lambda m: scale(m, _size(m, run(m)), kind.dtype.itemsize), INT64)
    if name == "strides":
        return Expr(lambda m: tuple(n * kind.dtype.itemsize for n in run(m).strides), wholes)
    if name == "flat":
        return array if kind.ndim == 1 else reshape(array, constant(-1, INT64))
    if name in ("real", "imag") and kind.dtype.kind == "c":
        part = kind.dtype.type().real.dtype
        return _part(array, part, part.itemsize * (name == "imag"))
    if name == "T":
        return transpose(array)
    raise unsupported(f"the array attribute .{name}", "Work on one element at a time.")


def _size(m: Machine, view: View) -> Whole:
    size: Whole = 1
    for n in view.shape:
        size = scale(m, size, n) if type(n) is int else pin(apply(m, np.multiply, INT64, size, n))
    return size


def uniform(m: Machine, value: Number, what: str) -> int:
    low, high = active_extent(m, pin(value))
    if low != high:
        raise unsupported(f"{what} that differs from thread to thread")
    return low


def transpose(array: Expr) -> Expr:
    def run(m: Machine) -> View:
        view = array.as_view(m)
        return view._replace(shape=view.shape[::-1], strides=view.strides[::-1])

    return Expr(run, replace(array.array, shape=array.array.shape and array.array.shape[::-1]))


def record_field(records: Expr, name: str) -> Expr:
    """One field of every record of an array. A single record is an array with no axes."""
    fields: Mapping[str, Any] = records.array.dtype.fields or {}
    if name not in fields:
        raise invalid(f"There is no field {name!r} in {records.array.dtype}.")
    return _part(records, *fields[name][:2])


def _part(array: Expr, part: np.dtype, byte: int) -> Expr:
    """What lies `byte` bytes into each element. A part that has a shape adds its axes."""
    dtype, inner = part.base, part.shape
    each = array.array.dtype.itemsize // dtype.itemsize
    see_as(array.array, dtype)

    def run(m: Machine) -> View:
        view = array.as_view(m)
        offset = add(m, scale(m, view.offset, each), byte // dtype.itemsize)
        strides = *(each * n for n in view.strides), *c_strides(inner)
        return View(view.array, dtype, offset, view.shape + inner, strides, None)

    return Expr(run, ArrayType(dtype, array.array.ndim + len(inner), array.array.origins))


def see_as(kind: ArrayType, dtype: np.dtype) -> None:
    for origin in kind.origins:
        if origin.space == "local":
            raise unsupported("seeing a local array as another type")
        origin.allocation.unit = min(origin.allocation.unit, dtype.itemsize)


def contiguous_shape(m: Machine, view: View, method: str) -> tuple[int, ...]:
    shape = tuple(uniform(m, n, f"{method} an array with a size") for n in view.shape)
    axes = zip(shape, view.strides, c_strides(shape), strict=True)
    if any(n > 1 and stride != packed for n, stride, packed in axes):
        raise unsupported(f"{method} an array whose elements are not adjacent, in C order")
    return shape


def reshape(array: Expr, *sizes: Expr) -> Expr:
    wanted = sizes[0] if len(sizes) == 1 and isinstance(sizes[0].type, tuple) else pack([*sizes])
    if not all(is_number(kind, "iu") for kind in wanted.item_types):
        raise invalid("A shape is made of whole numbers.")

    def run(m: Machine) -> View:
        view = array.as_view(m)
        size = math.prod(contiguous_shape(m, view, "reshaping"))
        shape = tuple(uniform(m, n, "a shape") for n in wanted.as_tuple(m))
        shape = tuple(size // max(-math.prod(shape), 1) if n == -1 else n for n in shape)
        if math.prod(shape) != size:
            raise invalid(f"{size} elements cannot take the shape {shape}.")
        return view._replace(shape=shape, strides=c_strides(shape))

    known = wanted.const if wanted.is_constant and -1 not in wanted.const else None
    return Expr(run, replace(array.array, ndim=len(wanted.item_types), shape=known))
