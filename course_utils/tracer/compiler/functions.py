"""Device functions and inner functions, which are compiled afresh for each call."""

import ast
import inspect
from dataclasses import dataclass, replace
from functools import lru_cache, partial, reduce
from typing import Any

from course_utils.source import python_function
from course_utils.tracer.model import CLASH, OBJECT, Place, Value, describe, invalid, unify
from course_utils.tracer.model import unsupported
from course_utils.tracer.runtime import Join, Machine, park, reconverge, without
from .names import NOTHING, Call, admit, as_dtype, pack
from .scope import Effect, Facts, Function, Program, Scope, assigned, compiles
from .statements import in_order
from .typed import Cast, Expr, Step, cast, caster, constant, promotes

_RESULT = "return"  # a name that no variable can have
_signature = lru_cache(maxsize=256)(partial(inspect.signature, follow_wrapped=False))


@dataclass
class _Return:
    value: Expr
    convert: Cast | None = None


@compiles(ast.Return)
def _return(scope: Scope, node: ast.Return) -> Step:
    value = scope.expression(node.value) if node.value else NOTHING
    scope.effects.add(Effect.RETURN)
    scope.reachable = False
    if scope.is_kernel:
        if value.const is not None:
            raise invalid("A kernel cannot return a value. Store it in an array argument.")
        return in_order([value.run, _leave_kernel])
    this = scope.returns[node] = _Return(value)

    def run(m: Machine) -> None:
        result = value.run(m)
        m.state.variables[_RESULT] = this.convert(m, result) if this.convert else result
        park(m, m.state.returned[scope], m.state.mask)
        m.state.mask = False

    return run


def _leave_kernel(m: Machine) -> None:
    m.state.alive, m.state.mask = without(m, m.state.alive, m.state.mask), False


def compile_body(
    program: Program, function: Function, facts: Facts, blame: Place | None = None
) -> tuple[Scope, Step]:
    this = function.body, [describe(code.type) for code in facts.values()]
    if this in program.calling:
        raise unsupported(f"recursion ({function.source.name} calls itself)", "Use a loop.")
    scope = Scope(program, function, facts, blame)
    program.calling.append(this)
    try:
        return scope, scope.block(function.body)
    finally:
        program.calling.pop()


def bind(function: Any, name: str, args: list[Any], keywords: Facts) -> inspect.BoundArguments:
    try:
        return _signature(function).bind(*args, **keywords)
    except TypeError as error:
        raise invalid(f"The arguments do not fit {name}: {error}.") from None


def as_declared(dispatcher: Any, given: Facts) -> Facts:
    """Parameters, converted to the types of the function's signature if it was given one."""
    signature = _declared_types(dispatcher)
    if signature is None:
        return given
    return dict(zip(given, map(_convert_to, given.values(), signature.args), strict=True))


def _declared_types(dispatcher: Any) -> Any:
    """The one signature that a function was restricted to, if it was."""
    if getattr(dispatcher, "_can_compile", True):
        return None
    signatures = dispatcher.nopython_signatures
    if len(signatures) != 1:
        raise unsupported("a function with several signatures", "Leave them out.")
    return signatures[0]


def _convert_to(code: Expr, numba_type: Any) -> Expr:
    dtype = as_dtype(numba_type)
    return code if dtype is None else cast(code, dtype)


def parameters(call: Call, function: Any, args: list[Expr], keywords: Facts) -> Facts:
    bound = bind(function, call.name, args, keywords)
    bound.apply_defaults()

    def code(name: str, value: Any) -> Expr:
        if isinstance(value, tuple):
            return pack([code(name, item) for item in value])
        return value if isinstance(value, Expr) else admit(call.scope, value, name)

    return {name: code(name, value) for name, value in bound.arguments.items()}


def inline(call: Call, dispatcher: Any, /, *args: Expr, **keywords: Expr) -> Expr:
    """A call to a device function."""
    function = python_function(dispatcher)
    if function is None:
        raise unsupported(f"calls to {call.name}")
    given = as_declared(dispatcher, parameters(call, function, list(args), keywords))
    blame = call.place if hasattr(function, "built_in") else None
    code = enter(call.scope, Function.of(function), given, blame)
    signature = _declared_types(dispatcher)
    return _convert_to(code, signature.return_type) if signature else code


def enter(caller: Scope, function: Function, given: Facts, blame: Place | None) -> Expr:
    """Compile a function's body for these parameters, and give the code that calls it."""
    scope, body = compile_body(caller.program, function, dict(given), blame)
    caller.effects |= scope.effects - {Effect.RETURN} | {Effect.CALL}
    result = _result(scope)
    runs, types = [(name, code.run) for name, code in given.items()], {_RESULT: result.type}

    def run(m: Machine) -> Value:
        variables, mask = m.state.variables, m.state.mask
        m.state.variables = {name: give(m) for name, give in runs}
        m.state.returned[scope] = returned = Join(types)
        body(m)
        reconverge(m, returned)
        value = m.state.variables.get(_RESULT)
        m.state.variables, m.state.mask = variables, mask
        return value

    return replace(result, run=run)


def _result(scope: Scope) -> Expr:
    """What a device function gives. Each of its returns converts its value to this type."""
    values = [this.value for this in scope.returns.values()] + [NOTHING] * scope.reachable
    kind = reduce(unify, [value.type for value in values] or [OBJECT])
    if kind is CLASH or (kind is OBJECT and any(value.const is not None for value in values)):
        raise invalid(
            f"{scope.source.name} must return the same kind of value on every path: numbers, "
            "tuples, arrays or nothing."
        )
    for this in scope.returns.values():
        this.convert = caster(this.value.type, kind)
    if kind is OBJECT:
        return NOTHING
    fixed = len(values) == 1 and values[0].fixed
    return Expr(NOTHING.run, kind, fixed=fixed, was_single=promotes(kind, *values))


@dataclass(frozen=True, eq=False)
class Inner:
    """A def or lambda inside a kernel. It sees the variables around it as they are at each call."""

    scope: Scope
    node: ast.FunctionDef | ast.Lambda
    body: list[ast.stmt]


def call_inner(call: Call, *args: Expr) -> Expr:
    inner: Inner = call.function
    scope, names = inner.scope, [arg.arg for arg in inner.node.args.args]
    if call.scope is not scope:
        raise unsupported("calling an inner function from another function")
    if len(args) != len(names):
        raise invalid(f"{call.name} takes {len(names)} arguments, not {len(args)}.")
    used = (part for part in ast.walk(inner.node) if isinstance(part, ast.Name))
    own = {*names, *assigned(*inner.body)}
    seen = {x.id: scope.expression(x) for x in used if x.id in scope.locals - own}
    scope.effects.add(Effect.CLOSURE)
    given = seen | dict(zip(names, args, strict=True))
    return enter(scope, Function(scope.source, inner.body, scope.outer), given, None)


@compiles(ast.Lambda)
def _lambda(scope: Scope, node: ast.Lambda) -> Expr:
    return constant(Inner(scope, node, [ast.copy_location(ast.Return(node.body), node)]), OBJECT)


@compiles(ast.FunctionDef)
def _define(scope: Scope, node: ast.FunctionDef) -> Step:
    scope.facts[node.name] = constant(Inner(scope, node, node.body), OBJECT)
    return NOTHING.run
