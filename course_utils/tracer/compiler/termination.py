"""Termination: tells a loop that is only long from one that may never end."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from itertools import pairwise

import numpy as np

from course_utils.errors import KernelError
from course_utils.tracer.model import BOOL, FLOAT64, Fault, Place, Value, is_number
from course_utils.tracer.runtime import Machine, Observers
from .scope import Scope, assigned
from .typed import Expr

_NOBODY = Observers()
Variables = dict[str, Value]
Gap = tuple[Expr, Expr]  # the sides of a comparison that ends a loop when they meet


def gaps(scope: Scope, loop: ast.While) -> list[tuple[Gap, set[str], bool]]:
    """Each part of a condition such as `i < n`, its `i`, and whether the body only steps that."""
    parts = [part for statement in loop.body for part in ast.walk(statement)]
    steps = set(filter(None, map(_stepped, parts)))
    stores = (x for x in parts if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Store))
    reset = {name.id for name in stores if name not in steps}
    found = []
    for sides in _orderings(loop.test):
        names = {x.id for side in sides for x in ast.walk(side) if isinstance(x, ast.Name)}
        if names := names & set(assigned(*loop.body)):
            with suppress(Fault, KernelError), scope.collecting() as effects:  # it may be dead code
                left, right = map(scope.expression, sides)
                if not effects and is_number(left.type) and is_number(right.type):
                    found.append(((left, right), names, not names & reset))
    return found


def _stepped(node: ast.AST) -> ast.expr | None:
    """The `i` that `i += step` or `i = i - step` assigns to."""
    match node:
        case ast.AugAssign(target, ast.Add() | ast.Sub()):
            return target
        case ast.Assign([ast.Name(name)], ast.BinOp(ast.Name(old), ast.Add() | ast.Sub())):
            return node.targets[0] if name == old else None
    return None


def _orderings(test: ast.expr) -> Iterator[tuple[ast.expr, ast.expr]]:
    match test:
        case ast.BoolOp(ast.And(), values):
            for value in values:
                yield from _orderings(value)
        case ast.Compare(left, ops, others):
            for op, sides in zip(ops, pairwise([left, *others]), strict=True):
                if isinstance(op, ast.Lt | ast.LtE | ast.Gt | ast.GtE):
                    yield sides


def turns_left(m: Machine, closing: list[Gap], before: Variables) -> float | None:
    """At the pace of the last turn, which began with the variables `before`, if that ends it."""
    old, new = _widths(m, closing, before), _widths(m, closing, m.state.variables)
    pairs = [*zip(old, new, strict=True), (sum(old), sum(new))]  # in a merge, the gaps take turns
    return min((np.max(b / (a - b)) for a, b in pairs if np.all(b < a)), default=None)


def steady(m: Machine, gap: Gap, early: Variables, late: Variables, turns: int) -> bool:
    """Whether a gap closed as fast on the turn since `late` as on the `turns` since `early`."""
    (first,), (before,), (now,) = (_widths(m, [gap], x) for x in (early, late, m.state.variables))
    return np.allclose(first - now, turns * (before - now))


def is_only_orderings(test: ast.expr) -> bool:
    match test:
        case ast.BoolOp(ast.And(), values):
            return all(map(is_only_orderings, values))
        case ast.Compare(_, ops):
            return len(list(_orderings(test))) == len(ops)
    return False


def _widths(m: Machine, closing: list[Gap], variables: Variables) -> list[np.ndarray]:
    unheard = copy(m)  # this arithmetic is not the kernel's
    unheard.state, unheard.observers = replace(m.state, variables=variables), _NOBODY
    sides = [[m.batch.spread(side.as_number(unheard), FLOAT64) for side in gap] for gap in closing]
    return [abs(left - right)[m.batch.spread(m.state.mask, BOOL)] for left, right in sides]


def endless(m: Machine, problem: str, loop: Place) -> Fault:
    return Fault(
        "limit",
        f"{problem}, and {m.batch.name(m.state.mask)} is still in it.\nCheck that every turn moves "
        "towards the end, as `i += cuda.gridsize(1)` does. If the loop is only long, trace a "
        "smaller problem.",
        loop,
    )
