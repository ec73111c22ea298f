"""Names, constants, operators and the expressions that evaluate only one of their sides."""

import ast
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from course_utils.tracer.model import BOOL, CLASH, INT64, OBJECT, ArrayType, Partial, Place
from course_utils.tracer.model import RangeType, Value, describe, invalid, is_number, pin, spell
from course_utils.tracer.model import unify, unsupported
from course_utils.tracer.runtime import Machine, apply, both, negate, require, select, without
from . import operators
from .attributes import array_attribute
from .names import admit, attribute, pack
from .scope import Effect, Scope, Unset, as_region, compiles, raising
from .typed import Expr, Slot, cast, constant, expect, promotes

_SET_IT_FIRST = "Give it a value before the `if` or the loop that sets it."


@compiles(ast.Constant)
def _constant(scope: Scope, node: ast.Constant) -> Expr:
    return admit(scope, node.value, repr(node.value))


@compiles(ast.Name)
def _name(scope: Scope, node: ast.Name) -> Expr:
    name = node.id
    if name not in scope.locals:
        if name not in scope.outer:
            raise invalid(f"The name {name} is not defined. Check its spelling, or import it.")
        return admit(scope, scope.outer[name], name)
    if name not in scope.facts or scope.facts[name].maybe_unset:
        scope.doubtful.add(name)
    if name not in scope.facts:
        raise Unset("uninitialized", f"{name} is used before it has a value.\n{_SET_IT_FIRST}")
    known = scope.facts[name]
    if known.type is CLASH:
        raise invalid(f"{name} holds {CLASH}, depending on the path taken. Use two variables.")
    if known.is_constant and (not known.maybe_unset or known.type is OBJECT):
        return constant(known.const, known.type, known.literal)

    def checked(m: Machine) -> Value:
        value = m.state.variables.get(name)
        if value is None or type(value) is Partial:
            return require(m, value, name, _SET_IT_FIRST)
        return value

    run = checked if known.maybe_unset else lambda m: m.state.variables[name]
    return Expr(run, known.type, fixed=known.fixed, was_single=known.was_single)


@compiles(ast.Tuple)
def _tuple(scope: Scope, node: ast.Tuple) -> Expr:
    return pack([scope.expression(item) for item in node.elts])


def attribute_of(scope: Scope, owner: Expr, node: ast.Attribute) -> Expr:
    if owner.type is OBJECT:
        return attribute(scope, owner.const, node.attr, spell(node))
    if isinstance(owner.type, ArrayType):
        return array_attribute(owner, node.attr)
    if is_number(owner.type) and node.attr in ("real", "imag"):
        part = getattr(np, node.attr)
        return operators.elementwise(part, owner.type, part(owner.type.type()).dtype, owner)
    if node.attr in (fields := getattr(owner.type, "_fields", ())):
        i = fields.index(node.attr)
        if owner.is_constant:
            return unpack(owner)[i]
        return Expr(lambda m: owner.as_tuple(m)[i], owner.item_types[i], fixed=owner.fixed)
    raise unsupported(f".{node.attr} of {describe(owner.type)}")


@compiles(ast.BinOp)
def _binary(scope: Scope, node: ast.BinOp) -> Expr:
    a, b = scope.expression(node.left), scope.expression(node.right)
    if isinstance(node.op, ast.Add) and isinstance(a.type, tuple) and isinstance(b.type, tuple):
        return scope.fold(Expr(lambda m: a.as_tuple(m) + b.as_tuple(m), a.type + b.type), a, b)
    code = scope.fold(operators.binary(type(node.op), a, b, scope.at(node)), a, b)
    return replace(code, literal=code.is_constant and _written_out(node))


@compiles(ast.UnaryOp)
def _unary(scope: Scope, node: ast.UnaryOp) -> Expr:
    a = scope.expression(node.operand)
    if isinstance(node.op, ast.Not):
        test = truth(scope, a)
        holds = test.as_mask
        return scope.fold(Expr(lambda m: negate(m, holds(m)), BOOL, fixed=a.fixed), test)
    code = scope.fold(operators.unary(type(node.op), a, scope.at(node)), a)
    return replace(code, literal=code.is_constant and _written_out(node))


def _written_out(node: ast.expr) -> bool:
    """Whether Python itself turns this into one constant."""
    return not any(isinstance(part, ast.Name) for part in ast.walk(node))


def truth(scope: Scope, code: Expr) -> Expr:
    """A condition. Its value is a mask."""
    if code.type is OBJECT or isinstance(code.type, tuple):
        return constant(bool(code.const if code.type is OBJECT else code.type), BOOL)
    expect(code, "biufc", "A condition")
    run = cast(code, BOOL).as_number
    return scope.fold(Expr(lambda m: pin(run(m)), BOOL, fixed=code.fixed), code)


def conditional(scope: Scope, test: Expr, yes: Callable[[], Expr], no: Callable[[], Expr]) -> Expr:
    """Each thread evaluates only its own side. The sides are compiled here, if they are needed."""
    if test.is_constant:
        return replace(yes() if test.const else no(), literal=False)
    place = scope.statement
    with scope.collecting() as effects:
        sides = _compile_sides(scope, yes, no)
    if Effect.WALRUS in effects:
        raise unsupported(":= in a part of an expression that may be skipped")
    kind = unify(*(side.type for side in sides))
    if kind is CLASH or kind is OBJECT:
        raise invalid(f"The two sides of this choice are {CLASH}.")
    first, second = (as_region(cast(x, kind).run, set() if test.fixed else effects) for x in sides)
    decide = test.as_mask

    def run(m: Machine) -> Value:
        mask, condition = m.state.mask, decide(m)
        taken = both(m, mask, condition)
        m.observers.branch(place, mask, taken)
        if taken is False or taken is mask:
            return second(m) if taken is False else first(m)
        m.state.mask = taken
        a = first(m)
        m.state.mask = without(m, mask, condition)
        b = second(m)
        m.state.mask = mask
        return select(m, condition, a, b, kind)

    fixed = test.fixed and all(side.fixed for side in sides)
    return Expr(run, kind, fixed=fixed, was_single=promotes(kind, *sides))


def _compile_sides(scope: Scope, *compilers: Callable[[], Expr]) -> list[Expr]:
    """A side may use a variable that only an earlier turn sets, as in `k == 0 or x > best`."""
    sides, unset = [], None
    for compiler in compilers:
        try:
            sides.append(compiler())
        except Unset as error:
            if unset or not scope.loops:
                raise
            unset = error
            sides.append(Expr(raising(error), BOOL))
    return sides


@compiles(ast.IfExp)
def _if_expression(scope: Scope, node: ast.IfExp) -> Expr:
    test = truth(scope, scope.expression(node.test))
    return conditional(
        scope, test, lambda: scope.expression(node.body), lambda: scope.expression(node.orelse)
    )


def _once(code: Expr) -> tuple[Expr, Expr]:
    """For a value needed twice: code that works it out, and code that recalls it."""
    if code.is_constant:
        return code, code
    held = Slot(code)

    def keep(m: Machine) -> Value:
        held.value = code.run(m)
        return held.value

    return replace(code, run=keep), held.code


def _short_circuit(scope: Scope, conjunction: bool, left: Expr, right: Callable[[], Expr]) -> Expr:
    first, again = _once(left)
    if is_number(left.type, "b"):
        again = constant(not conjunction, BOOL)
    sides = (right, lambda: again) if conjunction else (lambda: again, right)
    return conditional(scope, truth(scope, first), *sides)


@compiles(ast.BoolOp)
def _and_or(scope: Scope, node: ast.BoolOp) -> Expr:
    def starting_at(i: int) -> Expr:
        left = scope.expression(node.values[i])
        if i + 1 == len(node.values):
            return left
        return _short_circuit(scope, isinstance(node.op, ast.And), left, lambda: starting_at(i + 1))

    return starting_at(0)


@compiles(ast.Compare)
def _compare(scope: Scope, node: ast.Compare) -> Expr:
    def starting_at(i: int, left: Expr) -> Expr:
        right = scope.expression(node.comparators[i])
        if i + 1 == len(node.ops):
            return _relation(scope, type(node.ops[i]), left, right, scope.at(node))
        right, again = _once(right)
        link = _relation(scope, type(node.ops[i]), left, right, scope.at(node))
        return _short_circuit(scope, True, link, lambda: starting_at(i + 1, again))

    return starting_at(0, scope.expression(node.left))


def _relation(scope: Scope, op: type, a: Expr, b: Expr, place: Place) -> Expr:
    if a.type is OBJECT or b.type is OBJECT:
        if op in (ast.Is, ast.IsNot, ast.Eq, ast.NotEq):
            equal = a.type is b.type and bool(a.const == b.const)
            return constant(equal == (op in (ast.Is, ast.Eq)), BOOL)
    if op in (ast.In, ast.NotIn) and isinstance(b.type, tuple) and b.type:
        if any(kind is OBJECT for kind in b.type) and a.type is not OBJECT:
            raise invalid(f"In `{place.text}`, the tuple must hold numbers.")
        first, again = _once(a)
        sides = zip([first, *[again] * len(b.type)], unpack(b), strict=False)
        return _equalities(scope, list(sides), ast.BitOr, op is ast.NotIn, place)
    if op in (ast.In, ast.NotIn) and isinstance(b.type, RangeType):
        expect(a, "iu", "A member of a range")
        item, test = cast(a, INT64).as_number, np.not_equal if op is ast.NotIn else np.equal

        def member(x: Any, start: Any, step: Any, turns: Any) -> Any:
            turn, rest = np.divmod(x - start, step)
            return test((rest == 0) & (turn >= 0) & (turn < turns), True)

        return Expr(lambda m: apply(m, member, INT64, item(m), *b.as_tuple(m)), BOOL)
    if op in (ast.Eq, ast.NotEq) and isinstance(a.type, tuple) and isinstance(b.type, tuple):
        if len(a.type) != len(b.type) or not a.type:
            return constant((a.type == b.type) == (op is ast.Eq), BOOL)
        pairs = list(zip(unpack(a), unpack(b), strict=True))
        return _equalities(scope, pairs, ast.BitAnd, op is ast.NotEq, place)
    if op not in operators.COMPARISONS:
        raise unsupported(f"the comparison `{place.text}`", "Compare numbers with == or <.")
    return scope.fold(operators.comparison(op, a, b, place), a, b)


def _equalities(
    scope: Scope, pairs: list[tuple[Expr, Expr]], joiner: type, negated: bool, place: Place
) -> Expr:
    tests = [_relation(scope, ast.Eq, a, b, place) for a, b in pairs]
    result = reduce(lambda a, b: operators.binary(joiner, a, b, place), tests)
    return operators.unary(ast.Invert, result, place) if negated else result


def unpack(code: Expr) -> list[Expr]:
    """A tuple's items, which must be evaluated in order."""
    if code.is_constant:
        pairs = zip(code.const, code.item_types, strict=True)
        return [constant(value, kind, code.literal) for value, kind in pairs]
    first, again = _once(code)

    def item(i: int) -> Expr:
        whole = (again if i else first).as_tuple
        return Expr(lambda m: whole(m)[i], code.item_types[i], fixed=code.fixed)

    return [item(i) for i in range(len(code.item_types))]
