"""What a `for` loop can run over."""

import ast
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numba
import numpy as np

from course_utils.tracer.model import INT64, ArrayType, RangeType, Value, Whole, describe, invalid
from course_utils.tracer.model import pin, spell, unsupported
from course_utils.tracer.runtime import Machine, add, apply, scale
from .attributes import array_attribute, uniform
from .calls import callee
from .indexing import indexes, subscript, tuple_item, value_of
from .names import Cuda, pack
from .operators import binary
from .scope import Scope
from .typed import Expr, Slot, cast, constant, expect


@dataclass(frozen=True)
class Iteration:
    """A compiled iterable."""

    start: Callable[[Machine], Whole]  # begins the loop, and gives each thread's number of turns
    turn: Slot  # the loop puts the number of the turn here
    item: Expr
    fixed: bool  # whether the compiler knows the number of turns


def iterable(scope: Scope, node: ast.expr, turn: Slot | None = None) -> Iteration:
    turn = turn or Slot(Expr(lambda m: None, INT64, fixed=True))
    if isinstance(node, ast.Call):
        function = callee(scope, node.func)[0]
        arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
        unrolling = function is numba.literal_unroll or function == Cuda("literal_unroll")
        most = 2 if function is enumerate else 1 if function is np.ndenumerate or unrolling else 99
        if not 0 < len(arguments) <= most and (most < 99 or function is zip):
            raise invalid(f"{spell(node.func)} cannot take {len(arguments)} arguments.")
        if function is enumerate:
            return _enumerate(scope, turn, *arguments)
        if function is zip:
            return _zip(turn, [iterable(scope, x, turn) for x in arguments])
        if function is np.ndindex:
            sizes = [size for x in node.args for size in indexes(scope.expression(x))]
            return _ndindex(turn, pack([cast(size, INT64) for size in sizes]))
        if function is np.ndenumerate:
            return _ndenumerate(scope, turn, *arguments)
        if unrolling:
            return iterable(scope, arguments[0], turn)
    if isinstance(node, ast.List):
        whole = pack([scope.expression(item) for item in node.elts])
    else:
        whole = scope.expression(node)
    if isinstance(whole.type, RangeType):
        return _steps(turn, whole, whole.type.dtype)
    return _items(scope, node, turn, whole)


def _steps(turn: Slot, steps: Expr, dtype: np.dtype) -> Iteration:
    begin: Whole = 0
    step: Whole = 1

    def start(m: Machine) -> Whole:
        nonlocal begin, step
        begin, step, turns = steps.as_tuple(m)
        return turns

    def item(m: Machine) -> Value:
        if type(begin) is int and type(step) is int:
            return begin + step * turn.value
        return add(m, begin, scale(m, step, turn.value))

    return Iteration(start, turn, Expr(item, dtype, fixed=steps.fixed), steps.fixed)


def _ndindex(turn: Slot, sizes: Expr) -> Iteration:
    shape: list[int] = []

    def start(m: Machine) -> Whole:
        shape[:] = [max(uniform(m, n, "np.ndindex of a size"), 0) for n in sizes.as_tuple(m)]
        return math.prod(shape)

    def item(m: Machine) -> Value:
        return tuple(map(int, np.unravel_index(turn.value, shape)))

    return Iteration(start, turn, Expr(item, sizes.type, fixed=sizes.fixed), sizes.fixed)


def _ndenumerate(scope: Scope, turn: Slot, node: ast.expr) -> Iteration:
    array = scope.expression(node)
    held = Slot(array)
    inner = _ndindex(turn, array_attribute(held.code, "shape"))
    found = subscript(scope, scope.at(node), held.code, list(indexes(inner.item)))

    def start(m: Machine) -> Whole:
        held.value = array.run(m)
        return inner.start(m)

    return Iteration(start, turn, pack([inner.item, value_of(found)]), inner.fixed)


def _enumerate(
    scope: Scope, turn: Slot, node: ast.expr, start: ast.expr | None = None
) -> Iteration:
    inner = iterable(scope, node, turn)
    first = scope.expression(start) if start else constant(0, INT64)
    expect(first, "iu", "The start of enumerate")
    held = Slot(first)
    number = binary(ast.Add, held.code, replace(turn.code, fixed=inner.fixed), scope.at(node))

    def begin(m: Machine) -> Whole:
        count = inner.start(m)
        held.value = first.run(m)
        return count

    return Iteration(begin, turn, pack([number, inner.item]), inner.fixed)


def _zip(turn: Slot, inners: list[Iteration]) -> Iteration:
    def start(m: Machine) -> Whole:
        shortest, *others = (inner.start(m) for inner in inners)
        for count in others:
            shortest = pin(apply(m, np.minimum, INT64, shortest, count))
        return shortest

    item = pack([inner.item for inner in inners])
    return Iteration(start, turn, item, all(inner.fixed for inner in inners))


def _items(scope: Scope, node: ast.expr, turn: Slot, whole: Expr) -> Iteration:
    held = Slot(whole)
    if isinstance(whole.type, tuple) and whole.type:
        item, sizes = tuple_item(held.code, turn.code), constant((len(whole.type),), (INT64,))
    elif isinstance(whole.type, ArrayType) and whole.type.ndim:
        item = value_of(subscript(scope, scope.at(node), held.code, [turn.code]))
        sizes = array_attribute(held.code, "shape")
    else:
        raise unsupported(
            f"a loop over {describe(whole.type)}",
            "Loop over a range, a tuple or an array, or enumerate or zip of those.",
        )

    def start(m: Machine) -> Whole:
        held.value = whole.run(m)
        return sizes.as_tuple(m)[0]

    return Iteration(start, turn, item, sizes.is_constant)
