"""The `match` statement, as the chain of `if`s that it stands for."""

import ast
from dataclasses import dataclass

from course_utils.tracer.model import unsupported
from .scope import Scope, compiles
from .statements import holding
from .typed import Expr, Slot, Step


@dataclass(eq=False)
class _Subject(ast.expr):
    """Stands in a syntax tree for a value that has been worked out already."""

    code: Expr


@compiles(_Subject)
def _subject(scope: Scope, node: _Subject) -> Expr:
    return node.code


@compiles(ast.Match)
def _match(scope: Scope, node: ast.Match) -> Step:
    value = scope.expression(node.subject)
    held = Slot(value)
    chain: list[ast.stmt] = []
    for case in reversed(node.cases):
        test = _test(_Subject(held.code), case.pattern)
        if case.guard:
            test = ast.BoolOp(ast.And(), [test, case.guard])
        chain = [ast.copy_location(ast.If(test, case.body, chain), case.pattern)]
    return holding(held, value, [scope.block(chain)])


def _test(subject: _Subject, pattern: ast.pattern) -> ast.expr:
    if isinstance(pattern, ast.MatchValue):
        return ast.copy_location(ast.Compare(subject, [ast.Eq()], [pattern.value]), pattern)
    if isinstance(pattern, ast.MatchOr):
        return ast.BoolOp(ast.Or(), [_test(subject, option) for option in pattern.patterns])
    if isinstance(pattern, ast.MatchAs) and pattern.name is None:
        return ast.Constant(True)
    raise unsupported(f"the pattern `{ast.unparse(pattern)}`", "Match numbers, or _.")
