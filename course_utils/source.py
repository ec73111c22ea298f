"""Reads a kernel as its author wrote it: the function, its syntax tree and the names it sees."""

import ast
import builtins
import dis
import inspect
import linecache
import os
import re
import sys
import textwrap
import time
import warnings
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from types import CodeType, FunctionType
from typing import Any

from course_utils.errors import KernelError

_STARTED = time.time() - 1  # a file saved since then may no longer hold the code that was imported


@dataclass(frozen=True, eq=False)
class Source:
    """One function's text. Line numbers in `tree` are those of its file or notebook cell."""

    name: str
    tree: ast.FunctionDef
    first_line: int
    lines: tuple[str, ...]

    def line(self, number: int) -> str:
        return self.lines[number - self.first_line]


def python_function(kernel: Any) -> FunctionType | None:
    """The function that `@cuda.jit` compiles, or None if there is none."""
    function = kernel
    if not isinstance(function, FunctionType | type) and not inspect.ismodule(function):
        function = getattr(function, "py_func", None)
    return function if isinstance(function, FunctionType) else None


def read(kernel: Any) -> Source:
    """Parse a kernel or device function. The tree is shared between callers: do not change it."""
    function = python_function(kernel)
    if function is None:
        raise KernelError("launch", f"Expected a @cuda.jit function, not {type(kernel).__name__}.")
    return _read(function.__code__, function.__code__.co_filename)


@lru_cache(maxsize=512)
def _read(code: CodeType, filename: str) -> Source:  # equal code objects can differ in filename
    linecache.checkcache(filename)  # inspect.getsource would first search every loaded module
    lines = linecache.getlines(filename)
    edited = os.path.isfile(filename) and os.path.getmtime(filename) > _STARTED
    if edited or filename in ("<string>", "<stdin>") or len(lines) < code.co_firstlineno:
        code, lines = _search(code, chain(["".join(lines)], _texts_without_a_file()))
    first = code.co_firstlineno
    if code.co_name == "<lambda>":
        tree = _lambda_as_def(code, "".join(lines))
        lines = lines[first - 1 : tree.end_lineno]
    else:
        lines = inspect.getblock(lines[first - 1 :])
        indented = lines[0][0].isspace()
        module = ast.parse("if True:\n" * indented + "".join(lines))
        ast.increment_lineno(module, first - 1 - indented)
        tree = module.body[0].body[0] if isinstance(module.body[0], ast.If) else module.body[0]
    if not isinstance(tree, ast.FunctionDef):
        raise KernelError("unsupported", "A kernel or its helper must be written with def.", first)
    return Source(code.co_name, tree, first, tuple(line.rstrip("\n") for line in lines))


def _lambda_as_def(code: CodeType, text: str) -> ast.stmt:
    """A line can hold several lambdas. This one's body is where its instructions come from."""
    starts = {(line, column) for line, _, column, end in code.co_positions() if end}

    def holds(body: ast.expr) -> bool:
        span = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
        return any(span[0] <= start < span[1] for start in starts)  # type: ignore[operator]

    lambdas = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Lambda))
    *_, node = (node for node in lambdas if node.lineno == code.co_firstlineno and holds(node.body))
    function = ast.parse("def _(): pass").body[0]
    vars(function).update(args=node.args, body=[ast.copy_location(ast.Return(node.body), node)])
    return ast.copy_location(function, node)


def _texts_without_a_file() -> Iterator[str]:
    """Where `python -c`, the interactive prompt and callers of `exec` keep what they ran."""
    yield from sys.orig_argv
    if history := sys.modules.get("readline"):
        typed = map(history.get_history_item, range(1, history.get_current_history_length() + 1))
        yield from reversed(re.split(r"\n(?=\S)", "\n".join(filter(None, typed))))
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        for value in *frame.f_locals.values(), *frame.f_globals.values(), *frame.f_code.co_consts:
            if type(value) is str:
                yield value


def _search(code: CodeType, texts: Iterable[str]) -> tuple[CodeType, list[str]]:
    """The same function in one of the texts, and the lines of that text."""
    wanted = _meaning(code)
    for text in map(textwrap.dedent, (x for x in texts if code.co_name.strip("<>") in x)):
        with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
            functions = [compile(text, "", "exec", dont_inherit=True)]
            for function in functions:
                functions += [x for x in function.co_consts if isinstance(x, CodeType)]
            functions.sort(key=lambda function: function.co_firstlineno != code.co_firstlineno)
            for function in functions:
                if function.co_name == code.co_name and _meaning(function) == wanted:
                    return function, text.splitlines(keepends=True)
    raise KernelError(
        "unsupported",
        f"The source of {code.co_name} is not available. Define it in a notebook or a file. If "
        "you have edited its file since importing it, import it afresh.",
    )


def _meaning(code: CodeType) -> list[Any]:
    """A function's instructions, less what depends on the text around it."""
    steps: list[Any] = [code.co_varnames]
    for step in dis.get_instructions(code):
        if isinstance(step.argval, CodeType):
            steps.append(_meaning(step.argval))
        elif step.opname not in ("PUSH_NULL", "EXTENDED_ARG", "NOP"):
            argument = None if step.opcode in dis.hasjrel else repr(step.argval)
            steps.append((step.opname.replace("METHOD", "ATTR"), argument))
    return steps


def outer_names(function: FunctionType) -> Mapping[str, Any]:
    """What the names that a function does not assign stand for: closure, globals, builtins."""
    closure = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            closure[name] = cell.cell_contents
        except ValueError:  # not assigned yet
            continue
    return ChainMap(closure, function.__globals__, vars(builtins))
