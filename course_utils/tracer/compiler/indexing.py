"""Subscripts: elements of arrays and tuples, and slices."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from course_utils.tracer.model import CLASH, INT64, OBJECT, Action, ArrayType, Fault, Number, Place
from course_utils.tracer.model import Site, Value, View, Whole, describe, invalid, is_number, pin
from course_utils.tracer.model import pin_mask, unify, unsupported
from course_utils.tracer.runtime import Axis, Machine, access, active_extent, add, apply, in_bounds
from course_utils.tracer.runtime import position, scale, select
from .attributes import record_field, uniform
from .expressions import attribute_of, unpack
from .names import NOTHING
from .scope import Effect, Scope, compiles
from .typed import Expr, Step, cast, constant, expect


@dataclass(frozen=True)
class Slice:
    start: Expr
    stop: Expr
    step: Expr


Part = Expr | Slice


@dataclass(frozen=True)
class Element:
    """One element of an array. `find` gives the view and the element's position."""

    scope: Scope
    place: Place
    text: str
    kind: ArrayType
    find: Callable[[Machine], tuple[View, Whole]]
    dynamic: bool  # as in a `Site`

    def site(self, action: Action, **details: Any) -> Site:
        for array in self.kind.origins:
            if action != "load" and array.space == "constant":
                raise invalid(
                    f"{array.name} comes from outside the kernel, so it is a constant and cannot "
                    "be stored to. Pass it as an argument."
                )
            array.allocation.loaded |= action != "store"
            array.stored |= action != "load"
            array.allocation.stored |= array.stored
            self.scope.effects.add(Effect(array.space))
        site = self.scope.program.sites.at(self.place, action, self.text, **details)
        site.dynamic |= self.dynamic
        return site

    def load(self) -> Expr:
        site, find, load = self.site("load"), self.find, access.load
        return Expr(lambda m: load(m, site, *find(m)), self.kind.dtype)

    def accept(self, value: Expr) -> Callable[[Machine], Number]:
        """`value`, converted for storing here."""
        wanted = "biufc" if self.kind.dtype.kind == "c" else "biuf"
        expect(value, wanted, f"What is stored in {self.text}")
        return cast(value, self.kind.dtype).as_number

    def store(self, value: Expr) -> Step:
        site, find, give = self.site("store"), self.find, self.accept(value)

        def run(m: Machine) -> None:
            stored = give(m)
            access.store(m, site, *find(m), stored)

        return run


def _axes(place: Place, parts: Sequence[Part]) -> list[Axis]:
    indexes = (NOTHING if isinstance(part, Slice) else part for part in parts)
    return [Axis(place, is_number(index.type, "i"), index.is_constant) for index in indexes]


def _whole(code: Expr, place: Place) -> Expr:
    expect(code, "iu", f"An index in {place.text}")
    return code


def _ends(part: Part, place: Place) -> list[Expr]:
    """A slice's three ends, or the one index. Each must be whole, unless it is left out."""
    if not isinstance(part, Slice):
        return [_whole(part, place)]
    return [end if end.const is None else _whole(end, place) for end in vars(part).values()]


def element(
    scope: Scope, place: Place, array: Expr, parts: list[Expr], text: str = "", wraps: bool = True
) -> Element:
    kind = array.type
    if not isinstance(kind, ArrayType) or len(parts) != kind.ndim:
        raise invalid(f"{place.text} gives {len(parts)} indexes to {describe(kind)}.")
    get, runs = array.as_view, [_whole(part, place).as_number for part in parts]
    axes = [axis._replace(wraps=axis.wraps and wraps) for axis in _axes(place, parts)]

    def find(m: Machine) -> tuple[View, Whole]:
        view = get(m)
        return view, position(m, view, [run(m) for run in runs], axes)

    return Element(
        scope, place, text or place.text, kind, find, not all(x.fixed for x in parts[-1:])
    )


def indexes(index: Expr) -> list[Expr]:
    return unpack(index) if isinstance(index.type, tuple) else [index]


def parts_of(scope: Scope, node: ast.expr, ndim: int) -> list[Part]:
    parts: list[Part] = []
    for item in node.elts if isinstance(node, ast.Tuple) else [node]:
        if isinstance(item, ast.Slice):
            ends = item.lower, item.upper, item.step
            parts.append(Slice(*(scope.expression(end) if end else NOTHING for end in ends)))
        else:
            parts.extend(indexes(scope.expression(item)))
    for i, part in enumerate(parts):
        if isinstance(part, Expr) and part.const is ...:
            parts[i : i + 1] = [Slice(NOTHING, NOTHING, NOTHING)] * (ndim - len(parts) + 1)
            break
    return parts


def subscript(scope: Scope, place: Place, array: Expr, parts: list[Part]) -> Element | Expr:
    """An element if the parts pick one, and otherwise a view."""
    wholes = [part for part in parts if isinstance(part, Expr)]
    if len(parts) == len(wholes) == 1 and isinstance(wholes[0].const, str):
        return member(scope, place, array, wholes[0].const)
    if len(parts) > array.array.ndim:
        raise invalid(f"{place.text} gives {len(parts)} indexes to {describe(array.type)}.")
    if len(wholes) == array.array.ndim and not array.array.dtype.names:
        return element(scope, place, array, wholes)
    return _view(place, array, parts)


def member(scope: Scope, place: Place, records: Expr, name: str) -> Element | Expr:
    found = record_field(records, name)
    return found if found.array.ndim else element(scope, place, found, [])


def value_of(found: Element | Expr) -> Expr:
    return found.load() if isinstance(found, Element) else found


@compiles(ast.Attribute)
def _attribute(scope: Scope, node: ast.Attribute) -> Expr:
    owner = scope.expression(node.value)
    if isinstance(owner.type, ArrayType) and node.attr in (owner.type.dtype.names or ()):
        return value_of(member(scope, scope.at(node), owner, node.attr))
    return attribute_of(scope, owner, node)


@compiles(ast.Subscript)
def _subscript(scope: Scope, node: ast.Subscript) -> Expr:
    owner = scope.expression(node.value)
    if isinstance(owner.type, tuple):
        return _tuple_part(scope, owner, parts_of(scope, node.slice, 1), scope.at(node))
    if not isinstance(owner.type, ArrayType):
        raise invalid(f"{ast.unparse(node.value)} is {describe(owner.type)}, and has no elements.")
    parts = parts_of(scope, node.slice, owner.type.ndim)
    return value_of(subscript(scope, scope.at(node), owner, parts))


def _view(place: Place, array: Expr, parts: list[Part]) -> Expr:
    kind, get = array.array, array.as_view
    for part in parts:
        _ends(part, place)
    axes = _axes(place, parts)

    def run(m: Machine) -> View:
        view = get(m)
        index = [part.run(m) if isinstance(part, Expr) else None for part in parts]
        offset, shape, strides = view.offset, [], []
        for axis, part in enumerate(parts):
            if isinstance(part, Slice):
                first, length, step = _bounds(m, part, view.shape[axis])
                shape.append(length)
                strides.append(view.strides[axis] * step)
            else:
                first = in_bounds(m, view, index, axis, axes[axis])
            offset = add(m, offset, scale(m, first, view.strides[axis]))
        shape += view.shape[len(parts) :]
        strides += view.strides[len(parts) :]
        return View(view.array, view.dtype, offset, tuple(shape), tuple(strides), view.local)

    picked = sum(isinstance(part, Expr) for part in parts)
    return Expr(run, replace(kind, ndim=kind.ndim - picked, shape=_known_shape(kind, parts)))


def _known_shape(kind: ArrayType, parts: list[Part]) -> tuple[int, ...] | None:
    slices = {i: vars(part).values() for i, part in enumerate(parts) if isinstance(part, Slice)}
    if kind.shape is None or not all(end.is_constant for x in slices.values() for end in x):
        return None
    cut = (range(kind.shape[i])[slice(*(end.const for end in x))] for i, x in slices.items())
    return *map(len, cut), *kind.shape[len(parts) :]


def _bounds(m: Machine, part: Slice, size: Whole) -> tuple[Whole, Whole, int]:
    """A slice's first index, length and step, by Python's rules."""
    start, stop, stride = (end.run(m) for end in vars(part).values())
    step = 1 if stride is None else uniform(m, stride, "a slice's step")
    if step == 0:
        raise invalid("A slice's step cannot be 0.")
    forward = step > 0
    ends = (0, size) if forward else (add(m, size, -1), -1)
    clip = _clip_forward if forward else _clip_backward

    def settle(end: Number | None, default: Whole) -> Whole:
        if end is None:
            return default
        low, high = active_extent(m, end := pin(end))
        if low >= 0 and type(size) is int and high < size + forward:
            return end
        return pin(apply(m, clip, INT64, end, size))

    first = settle(start, ends[0])
    return first, count_turns(m, first, settle(stop, ends[1]), step), step


def _clip_forward(end: Any, size: Any) -> Any:
    return np.clip(np.where(end < 0, end + size, end), 0, size)


def _clip_backward(end: Any, size: Any) -> Any:
    return np.clip(np.where(end < 0, end + size, end), -1, size - 1)


def count_turns(m: Machine, start: Whole, stop: Whole, step: Whole) -> Whole:
    """len(range(start, stop, step))"""
    distance = add(m, stop, scale(m, start, -1))
    if type(distance) is int and type(step) is int:
        return max(-(-distance // step), 0)
    return pin(apply(m, _turns, INT64, distance, step))


def _turns(distance: Any, step: Any) -> Any:
    return np.maximum(-(-distance // step), 0)


def _tuple_part(scope: Scope, owner: Expr, parts: list[Part], place: Place) -> Expr:
    part, run, types = parts[0], owner.as_tuple, owner.item_types
    ends = _ends(part, place)
    if len(parts) > 1:
        raise invalid(f"A tuple takes one index, but {place.text} gives it {len(parts)}.")
    if not all(end.is_constant for end in ends):
        if isinstance(part, Slice):
            raise unsupported("a slice of a tuple whose ends are not constants")
        return tuple_item(owner, part)
    key = slice(*(end.const for end in ends)) if isinstance(part, Slice) else part.const
    if not isinstance(key, slice) and not -len(types) <= key < len(types):
        raise invalid(f"There is no {place.text}: it is {describe(owner.type)}.")
    if owner.is_constant:
        return constant(owner.const[key], types[key], owner.literal)
    return Expr(lambda m: run(m)[key], types[key], fixed=owner.fixed)


def tuple_item(owner: Expr, index: Expr) -> Expr:
    """An item of a tuple, at an index that is known only when the kernel runs."""
    kind, size = reduce(unify, owner.item_types or [CLASH]), len(owner.item_types)
    if kind is CLASH or kind is OBJECT:
        raise invalid("Only a constant can index a tuple whose items differ in type.")
    get, which = cast(owner, (kind,) * size).as_tuple, index.as_number

    def run(m: Machine) -> Value:
        items, i = get(m), pin(which(m))
        low, high = active_extent(m, i)
        if low < -size or high >= size:
            worst = high if high >= size else low
            raise Fault("out-of-bounds", f"A thread asks for item {worst} of a tuple of {size}.")
        value = items[low]
        for n in range(low + 1, high + 1):
            value = select(m, pin_mask(apply(m, np.equal, INT64, i, n)), items[n], value, kind)
        return value

    return Expr(run, kind, fixed=owner.fixed and index.fixed)
