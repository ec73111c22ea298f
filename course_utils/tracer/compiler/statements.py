"""Assignments, branches and the other statements that are not loops."""

import ast
from dataclasses import replace

from course_utils.tracer.model import INT64, ArrayType, Place, Value, describe, invalid, unsupported
from course_utils.tracer.runtime import Join, Machine, access, active_extent, both, park, reconverge
from course_utils.tracer.runtime import without
from . import operators
from .expressions import truth, unpack
from .indexing import Element, member, parts_of, subscript, value_of
from .names import Call, Cuda, implementation, pack
from .replay import replayable
from .scope import JUMPS, Edge, Effect, Scope, Types, as_region, assigned, combine, compiles
from .typed import Expr, Slot, Step, constant


def _nothing(m: Machine) -> None:
    return None


def in_order(steps: list[Step]) -> Step:
    def run(m: Machine) -> None:
        for step in steps:
            step(m)

    return steps[0] if len(steps) == 1 else run


@compiles(ast.Pass, ast.Global, ast.Nonlocal)
def _pass(scope: Scope, node: ast.stmt) -> Step:
    if not isinstance(node, ast.Pass) and scope.locals & set(vars(node)["names"]):
        raise invalid("A kernel cannot change a variable outside it. Store the result in an array.")
    return _nothing


@compiles(ast.Assert, ast.Raise)
def _raise(scope: Scope, node: ast.stmt) -> Step:
    def refuse(m: Machine) -> None:
        raise unsupported(
            "exceptions",
            f"{m.batch.name(m.state.mask).capitalize()} raises one here, which a GPU reports only "
            "under @cuda.jit(debug=True).",
        )

    if not isinstance(node, ast.Assert):
        return refuse
    holds = truth(scope, scope.expression(node.test)).as_mask

    def check(m: Machine) -> None:
        if (failing := without(m, m.state.mask, holds(m))) is not False:
            m.state.mask = failing
            refuse(m)

    return check


@compiles(ast.Expr)
def _expression(scope: Scope, node: ast.Expr) -> Step:
    scope.discarded = node.value
    with scope.collecting() as effects:
        run = scope.expression(node.value).run
    return replayable(node, run, effects) if Effect.CALL in effects else run


@compiles(ast.Assign, ast.AnnAssign)
def _assign(scope: Scope, node: ast.Assign | ast.AnnAssign) -> Step:
    if node.value is None:
        return _nothing
    value = scope.expression(node.value)
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    if len(targets) == 1:
        return assign(scope, targets[0], value)
    slot = Slot(value)
    return holding(slot, value, [assign(scope, target, slot.code) for target in targets])


def holding(slot: Slot, value: Expr, steps: list[Step]) -> Step:
    def run(m: Machine) -> None:
        slot.value = value.run(m)
        for step in steps:
            step(m)

    return run


def assign(scope: Scope, target: ast.expr, value: Expr) -> Step:
    if isinstance(target, ast.Name):
        name, give = target.id, value.run
        scope.facts[name] = value

        def run(m: Machine) -> None:
            m.state.variables[name] = give(m)

        return run
    if isinstance(target, ast.Tuple | ast.List):
        if any(isinstance(name, ast.Starred) for name in target.elts):
            raise unsupported("* among the names that are assigned")
        if isinstance(value.type, ArrayType):
            return _unpack_array(scope, target, value)
        if not isinstance(value.type, tuple) or len(value.type) != len(target.elts):
            raise invalid(f"{len(target.elts)} names cannot be given {describe(value.type)}.")
        items = unpack(value)
        if value.items:  # in `i, n = cuda.grid(1), 4`, n is still a constant
            items = [replace(x, run=item.run) for x, item in zip(value.items, items, strict=True)]
        pairs = zip(target.elts, items, strict=True)
        return in_order([assign(scope, name, item) for name, item in pairs])
    found = _target(scope, target)
    if isinstance(found, Element):
        return found.store(value)
    fill = implementation(Cuda(".fill"))
    assert fill
    return fill(Call(scope, scope.at(target), None, "fill"), found, value).run


def _unpack_array(scope: Scope, target: ast.Tuple | ast.List, value: Expr) -> Step:
    held, count = Slot(value), len(target.elts)
    place = scope.at(target)

    def check(m: Machine) -> None:
        if active_extent(m, held.value.shape[0]) != (count, count):
            raise invalid(f"{count} names need an array of exactly {count} elements.")

    found = [subscript(scope, place, held.code, [constant(i, INT64)]) for i in range(count)]
    items = pack([value_of(item) for item in found])
    return holding(held, value, [check, assign(scope, target, items)])


@compiles(ast.NamedExpr)
def _walrus(scope: Scope, node: ast.NamedExpr) -> Expr:
    value, name = scope.expression(node.value), node.target.id
    step = assign(scope, node.target, value)
    scope.effects.add(Effect.WALRUS)

    def run(m: Machine) -> Value:
        step(m)
        return m.state.variables[name]

    return Expr(run, value.type, fixed=value.fixed)


def _target(scope: Scope, target: ast.expr) -> Element | Expr:
    assert isinstance(target, ast.Subscript | ast.Attribute)
    array = scope.expression(target.value)
    if isinstance(target, ast.Attribute):
        if not isinstance(array.type, ArrayType) or not array.type.dtype.names:
            raise unsupported(f"assigning to {ast.unparse(target)}")
        return member(scope, scope.at(target), array, target.attr)
    if not isinstance(array.type, ArrayType):
        raise invalid(
            f"{ast.unparse(target.value)} is {describe(array.type)}: it cannot be changed."
        )
    return subscript(scope, scope.at(target), array, parts_of(scope, target.slice, array.type.ndim))


@compiles(ast.AugAssign)
def _update(scope: Scope, node: ast.AugAssign) -> Step:
    def updated(old: Expr) -> Expr:
        change = scope.expression(node.value)
        return scope.fold(operators.binary(type(node.op), old, change, scope.at(node)), old, change)

    if isinstance(node.target, ast.Name):
        return assign(scope, node.target, updated(scope.expression(node.target)))
    found = _target(scope, node.target)
    if not isinstance(found, Element):
        raise unsupported("arithmetic on a whole slice", "Update its elements in a loop.")
    old = Slot(Expr(_nothing, found.kind.dtype))
    load, find = found.site("load"), found.find
    give, store = found.accept(updated(old.code)), found.site("store")

    def run(m: Machine) -> None:
        view, at = find(m)
        old.value = access.load(m, load, view, at)
        access.store(m, store, view, at, give(m))

    return run


@compiles(ast.If)
def _if(scope: Scope, node: ast.If) -> Step:
    test = truth(scope, scope.expression(node.test))
    if test.is_constant:
        return scope.block(node.body if test.const else node.orelse)
    before, changed = scope.facts, assigned(*node.body, *node.orelse)
    branches, edges = [], []
    with scope.collecting() as effects:
        for body in node.body, node.orelse:
            scope.facts, scope.reachable = dict(before), True
            with scope.collecting() as own:
                run = scope.block(body)
            edges.append(Edge(scope.facts) if scope.reachable else None)
            branches.append(run if test.fixed else as_region(run, own))
    arriving = [edge for edge in edges if edge]
    scope.reachable = bool(arriving)
    scope.facts = combine([edge.facts for edge in arriving] or [before], changed, test.fixed)
    for edge in arriving:
        edge.aim(scope.facts)
    yes, no = (_then(run, edge) for run, edge in zip(branches, edges, strict=True))
    leaves = bool(effects & JUMPS)
    types, else_first = scope.types(changed), edges[1] is None
    return _branch(scope.at(node), test, yes, no, types, leaves, else_first)


def _then(run: Step, edge: Edge | None) -> Step:
    return in_order([run, edge.cross]) if edge and edge.casts else run


def _branch(
    place: Place, test: Expr, yes: Step, no: Step, types: Types, leaves: bool, else_first: bool
) -> Step:
    """Both sides run in turn. One that returns goes first, so that no barrier waits for it."""
    holds = test.as_mask

    def run(m: Machine) -> object:
        mask, condition = m.state.mask, holds(m)
        taken = both(m, mask, condition)
        m.observers.branch(place, mask, taken)
        if taken is mask:
            return yes(m)
        if taken is False:
            return no(m)
        sides = [(taken, yes), (without(m, mask, condition), no)]
        before = {name: m.state.variables.get(name) for name in types}
        join, left = Join(types), False
        for m.state.mask, side in reversed(sides) if else_first else sides:
            entered = m.state.mask
            m.state.variables.update(before)
            side(m)
            left = left or m.state.mask is not entered
            park(m, join, m.state.mask)
        m.state.mask = False
        reconverge(m, join)
        if not (leaves and left):
            m.state.mask = mask
        return None

    return run
