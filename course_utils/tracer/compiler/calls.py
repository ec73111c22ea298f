"""Works out what a call is to: a cast, the library, or a function of the learner's."""

import ast
import sysconfig
from dataclasses import replace
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from course_utils.tracer.model import OBJECT, describe, invalid, spell, unsupported
from .expressions import attribute_of, unpack
from .functions import Inner, bind, call_inner, inline, parameters
from .names import Call, Cuda, as_dtype, implementation, pack
from .scope import Scope, compiles
from .typed import Expr, cast, expect

# Where the code lives that a learner cannot decorate: the course's, Python's and any package's.
_LIBRARIES = Path(__file__).parents[2], *map(sysconfig.get_path, ("stdlib", "purelib"))


def callee(scope: Scope, node: ast.expr) -> tuple[Any, list[Expr]]:
    """What is being called and, for a method, the value that it belongs to."""
    if isinstance(node, ast.Attribute):
        owner = scope.expression(node.value)
        if owner.type is not OBJECT:
            if not implementation(method := Cuda(f".{node.attr}")):
                what = f".{node.attr}() on {describe(owner.type)}"
                raise unsupported(what, "Write it out with a loop.")
            return method, [owner]
        function = attribute_of(scope, owner, node)
    else:
        function = scope.expression(node)
    if function.type is not OBJECT:
        raise invalid(f"{ast.unparse(node)} is {describe(function.type)}, not a function.")
    return function.const, []


@compiles(ast.Call)
def _call(scope: Scope, node: ast.Call) -> Expr:
    target, args = callee(scope, node.func)
    call = Call(scope, scope.at(node), target, spell(node.func))
    compiler = implementation(target) if as_dtype(target) is None else _convert
    if isinstance(target, Inner):
        compiler = call_inner
    named_tuple = isinstance(target, type) and hasattr(target, "_fields")
    if not (compiler or named_tuple or hasattr(target, "py_func")):
        raise _refusal(target, call.name)
    args += _arguments(scope, node)
    keywords = {str(keyword.arg): scope.expression(keyword.value) for keyword in node.keywords}
    if named_tuple:
        return pack(list(parameters(call, target, args, keywords).values()), target)
    if compiler is None:
        return inline(call, target, *args, **keywords)
    bind(compiler, call.name, [call, *args], keywords)
    return compiler(call, *args, **keywords)


def _arguments(scope: Scope, node: ast.Call) -> list[Expr]:
    args = []
    for arg in node.args:
        if not isinstance(arg, ast.Starred):
            args.append(scope.expression(arg))
        elif isinstance((items := scope.expression(arg.value)).type, tuple):
            args += unpack(items)
        else:
            raise invalid("Only a tuple can follow * in a call.")
    return args


def _refusal(target: Any, name: str) -> Exception:
    module = str(getattr(target, "__module__", "") or "")
    if isinstance(target, Cuda):
        return unsupported(f"cuda.{target.path}", "Is it spelt correctly?")
    if target in (enumerate, zip, np.ndindex, np.ndenumerate):
        return unsupported(f"{name} anywhere but at the top of a `for` loop")
    if module.startswith("numpy") or isinstance(target, np.ufunc):
        cure = "A kernel works on single numbers, with `math`. For an array, use cuda.local.array."
        return unsupported(name, cure)
    if isinstance(target, FunctionType) and not module.startswith("numba"):
        file = Path(target.__code__.co_filename)
        if any(file.is_relative_to(str(library)) for library in _LIBRARIES):
            return invalid(
                f"{name} is a plain Python function, which a kernel cannot call. Write the "
                "arithmetic out, such as (n + size - 1) // size to divide and round up."
            )
        return invalid(f"{name} is a plain Python function. Give it @cuda.jit(device=True).")
    return unsupported(f"calls to {name}")


def _convert(call: Call, value: Expr) -> Expr:
    """A call to a type, such as float32(0)."""
    dtype = as_dtype(call.function)
    assert dtype is not None
    expect(value, "biufc" if dtype.kind == "c" else "biuf", f"The argument of {call.name}")
    return replace(call.scope.fold(cast(value, dtype), value), literal=False)
