"""What the compiler knows as it turns one function's syntax tree into closures over a Machine.

Each construct of the language registers its own compiler, in the module that is named after it.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import lru_cache
from types import FunctionType
from typing import Any, NamedTuple, TypeVar

from course_utils.launch import Launch
from course_utils.source import Source, outer_names, read
from course_utils.tracer.model import Allocation, Array, Fault, Partial, Place, Sites, Type, locate
from course_utils.tracer.model import unsupported
from course_utils.tracer.runtime import NODE_EFFORT, Batch, Machine, Observers, Selection
from course_utils.tracer.runtime import WorkBudget
from .typed import Cast, Expr, Step, caster, constant, meet

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
Facts = dict[str, Expr]  # what is known of each variable
Types = dict[str, Type]

_COMPILERS: dict[type, Callable[[Scope, Any], Any]] = {}
_CONSTRUCTS = {
    "Dict": "dictionaries",
    "GeneratorExp": "generator expressions",
    "JoinedStr": "f-strings",
    "List": "lists (use a tuple, or cuda.local.array)",
    "ListComp": "list comprehensions (use a loop over a cuda.local.array)",
    "Starred": "* before a value here",
}


def compiles(*kinds: type) -> Callable[[F], F]:
    def register(compiler: F) -> F:
        _COMPILERS.update(dict.fromkeys(kinds, compiler))
        return compiler

    return register


class Effect(Enum):
    """Something that a stretch of code may do."""

    GLOBAL, SHARED, CONSTANT, LOCAL = "global", "shared", "constant", "local"  # reach that memory
    ATOMIC, SWAP, SYNC, PRINT = "atomic", "swap", "sync", "print"
    BREAK, CONTINUE, RETURN = "break", "continue", "return"
    CALL, CLOSURE, WALRUS = "call", "closure", "walrus"


LEAVES = frozenset({Effect.BREAK, Effect.RETURN})  # a loop
JUMPS = LEAVES | {Effect.CONTINUE}


class Unset(Fault):
    """A variable is read that nothing has assigned, unless a later turn of a loop does."""


@dataclass(eq=False)
class Program:
    """What is known of a kernel and its device functions together."""

    launch: Launch
    sites: Sites = field(default_factory=Sites)
    sources: dict[Source, None] = field(default_factory=dict)  # in order of first use
    declared: dict[Any, Array] = field(default_factory=dict)  # shared, local and constant arrays
    calling: list[Any] = field(default_factory=list)  # functions, with their arguments' types
    cooperative: bool = False  # it has a grid-wide barrier, so all its blocks must run together

    def __post_init__(self) -> None:
        self.dynamic = Allocation(self.launch.shared_bytes, 16)
        batch = Batch(Selection(self.launch, [0]), range(1))
        self.folder = Machine(batch, WorkBudget(1), Observers(), dry=False)  # works out constants

    def allocations(self, space: str) -> list[Allocation]:
        arrays = (array for array in self.declared.values() if array.space == space)
        return list(dict.fromkeys(array.allocation for array in arrays))


class Edge:
    """A path into a join. It converts its variables to the types that they have afterwards."""

    def __init__(self, facts: Facts) -> None:
        self.facts = dict(facts)
        self.casts: list[tuple[str, Cast]] = []

    def aim(self, joined: Facts) -> None:
        self.casts = [
            (name, cast)
            for name, code in self.facts.items()
            if code is not joined.get(name, code) and (cast := caster(code.type, joined[name].type))
        ]

    def cross(self, m: Machine) -> None:
        for name, cast in self.casts:
            value = m.state.variables.get(name)
            if type(value) is Partial:
                m.state.variables[name] = Partial(cast(m, value.value), value.given)
            elif value is not None:
                m.state.variables[name] = cast(m, value)


def combine(paths: Iterable[Facts], changed: Iterable[str], fixed: bool) -> Facts:
    """What is known after paths join. They differ only in the variables that are `changed`."""
    first, *others = paths
    joined = dict(first)
    for other in others:
        for name in changed:
            if name in joined and name in other:
                joined[name] = meet(joined[name], other[name], fixed)
            elif known := joined.get(name) or other.get(name):
                joined[name] = replace(known, maybe_unset=True)
    return joined


@lru_cache(maxsize=4096)
def assigned(*nodes: ast.AST) -> tuple[str, ...]:
    """The variables that some code sets, leaving out those of the functions that it defines."""
    names, waiting = {}, list(nodes)
    for node in waiting:
        if isinstance(node, ast.FunctionDef):
            names[node.name] = True
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names[node.id] = True
        elif not isinstance(node, ast.Lambda):
            waiting += ast.iter_child_nodes(node)
    return tuple(names)


@lru_cache(maxsize=1024)
def private_variables(function: ast.FunctionDef, part: ast.stmt) -> frozenset[str]:
    """The variables that a part of a function sets, and that the rest never mentions."""
    inside = set(ast.walk(part))
    others = {x.id for x in ast.walk(function) if isinstance(x, ast.Name) and x not in inside}
    return frozenset(assigned(part)) - others


class Function(NamedTuple):
    """A kernel, a device function, or a function defined inside one of those."""

    source: Source
    body: list[ast.stmt]
    outer: Mapping[str, Any]

    @classmethod
    def of(cls, function: FunctionType) -> Function:
        source = read(function)
        return cls(source, source.tree.body, outer_names(function))


class Scope:
    """The compiler's state inside one function."""

    def __init__(
        self, program: Program, function: Function, facts: Facts, blame: Place | None
    ) -> None:
        """`blame` stands for every place in a function that is not the learner's."""
        self.blame = blame
        self.program, self.source, self.outer = program, function.source, function.outer
        if blame is None:
            program.sources[self.source] = None
        self.facts = facts
        self.locals = {*facts, *assigned(*function.body)}
        self.is_kernel = not program.calling
        self.doubtful: set[str] = set()  # variables that are read where they may have no value
        self._first_unset: dict[str, Place] = {}
        self.reachable = True
        self.effects: set[Effect] = set()  # of the code compiled so far
        self._nodes = 0  # compiled so far in this block, and not in one inside it
        self.loops: list[Any] = []
        self.loop_facts: dict[ast.AST, Facts] = {}
        self.returns: dict[ast.AST, Any] = {}
        self.discarded: ast.expr | None = None  # the expression whose value nothing uses

    def at(self, node: ast.stmt | ast.expr) -> Place:
        return self.blame or Place(self.source, node)

    def expression(self, node: ast.expr) -> Expr:
        return self._compile(node)

    def _compile(self, node: ast.AST) -> Any:
        name = type(node).__name__
        if type(node) not in _COMPILERS:
            words = re.sub("(?<=.)(?=[A-Z])", " ", name).lower()
            raise unsupported(_CONSTRUCTS.get(name, f"`{words}` in a kernel"))
        self._nodes += 1
        return _COMPILERS[type(node)](self, node)

    def block(self, nodes: Iterable[ast.stmt]) -> Step:
        outer, self._nodes = self._nodes, 0
        steps = [(self._statement(node), self.at(node)) for node in nodes if self.reachable]
        effort, self._nodes = self._nodes * NODE_EFFORT, outer

        def run(m: Machine) -> None:
            m.budget.surcharge += effort
            for step, place in steps:
                m.observers.statement(place, m.state.mask)
                try:
                    step(m)
                except Exception as error:
                    raise locate(error, place) from None
                if m.state.mask is False:
                    return

        return run

    def _statement(self, node: ast.stmt) -> Step:
        self.statement = self.at(node)  # the latest to be begun
        try:
            return self._compile(node)
        except Unset as unset:
            first = self._first_unset.setdefault(unset.message, self.at(node))
            if not self.loops:
                raise locate(unset, first) from None
            return raising(unset)
        except Exception as error:
            raise locate(error, self.at(node)) from None

    def fold(self, code: Expr, *operands: Expr) -> Expr:
        """`code` as a constant, if its operands are constants."""
        if not all(operand.is_constant for operand in operands):
            return code
        return constant(code.run(self.program.folder), code.type)

    def types(self, names: Iterable[str]) -> Types:
        return {name: self.facts[name].type for name in names if name in self.facts}

    @contextmanager
    def collecting(self, kept_inside: Set[Effect] = frozenset()) -> Iterator[set[Effect]]:
        """Collects the effects of what is compiled inside."""
        outer, self.effects = self.effects, set()
        try:
            yield self.effects
        finally:
            outer |= self.effects - kept_inside
            self.effects = outer


def raising(fault: Fault) -> Callable[[Machine], None]:
    def run(m: Machine) -> None:
        raise fault

    return run


def as_region(run: Callable[[Machine], T], effects: set[Effect]) -> Callable[[Machine], T]:
    """`run` as a stretch of code whose shared accesses merge with none outside it."""
    if Effect.SHARED not in effects:
        return run

    def bracketed(m: Machine) -> T:
        m.observers.region(True)
        value = run(m)
        m.observers.region(False)
        return value

    return bracketed
