"""The key under which a measurement is recorded.

A key covers the code (with its constants and helpers, without comments, docstrings or layout),
the launch and the arguments' shapes. It is the same under every Python and Numba version, and in
whichever module the code lies. A library's function counts by name. So does one of the course's,
unless it is a kernel, its module sets `KERNEL_SOURCE`, or it has a `fingerprint()`.
"""

import ast
import dataclasses
import gzip
import hashlib
import inspect
import json
import sys
import sysconfig
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from course_utils.launch import Launch
from course_utils.measure.toolchain import code_options
from course_utils.source import outer_names, python_function, read

_PACKAGES = {"numba", "numpy", "cupy", "llvmlite", "course_utils"}
_LIBRARIES = _PACKAGES | sys.stdlib_module_names
_NOT_CODE = {"ctx", "annotation", "returns", "type_comment", "kind", "decorator_list"}


class Key(str):
    """A digest. `former` is that of release 0.1, which knew wrapped code only by its name."""

    former: str


def key(*parts: Any) -> Key:
    """A short digest of functions, launches, arguments and plain values."""
    found = Key(_digest(_Describer().argument(parts)))
    found.former = _digest(_Describer(unwrap=False).argument(parts))
    return found


def _digest(description: Any) -> str:
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()[:20]


@cache
def _released() -> dict[str, Any]:
    """How release 0.1 described `matmul`, under the digest of its fingerprint at that release."""
    return json.loads(gzip.decompress(Path(__file__).with_name("released.json.gz").read_bytes()))


@dataclasses.dataclass(frozen=True)
class _Describer:
    """Turns code and values into JSON."""

    unwrap: bool = True  # look inside partials, methods, decorators and callable objects
    callers: tuple[Any, ...] = ()

    def argument(self, value: Any) -> Any:
        """Like `constant`, but an array counts by its layout and not by its contents."""
        if isinstance(value, Launch):
            value = value.kernel, value.grid, value.block, value.shared_bytes, value.args
        if isinstance(value, tuple | list):
            return [self.argument(item) for item in value]
        if hasattr(value, "strides") and not isinstance(value, np.generic):
            return [str(value.dtype), list(value.shape), list(value.strides)]
        return self.constant(value)

    def constant(self, value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            return [str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
        if isinstance(value, int | float | complex | str | None):
            return repr(value)
        if isinstance(value, tuple | list):
            return [self.constant(item) for item in value]
        if inspect.ismodule(value):
            return value.__name__.split(".")[0]
        if not any(value is caller for caller in self.callers):
            inside = _Describer(self.unwrap, (*self.callers, value))
            if self.unwrap and (parts := _wrapped(value)):
                return inside.argument(parts)
            if dataclasses.is_dataclass(value) and not isinstance(value, type):
                return [inside.constant(getattr(value, f.name)) for f in dataclasses.fields(value)]
            if function := python_function(value):
                if hasattr(function, "fingerprint"):
                    description = _Describer().constant(function.fingerprint())
                    return _released().get(_digest(description), description)
                if self._counts_by_code(value, function):
                    return inside._function(value, function)
        # A library's function, or one of Numba's or NumPy's types.
        return str(getattr(value, "__name__", None) or getattr(value, "name", type(value).__name__))

    def _counts_by_code(self, kernel: Any, function: FunctionType) -> bool:
        package = (function.__module__ or "").split(".")[0]
        if package == "course_utils":
            return kernel is not function or "KERNEL_SOURCE" in function.__globals__
        return _is_learners(function) if self.unwrap else package not in _LIBRARIES

    def _function(self, kernel: Any, function: FunctionType) -> Any:
        tree = read(function).tree
        body = ast.Module([tree.args, *tree.body], [])  # type: ignore[list-item]
        outer = outer_names(function)
        own = {*function.__code__.co_varnames, *function.__code__.co_cellvars}
        # Before Python 3.12 a comprehension's variables are not among those.
        own |= {
            n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and type(n.ctx) is ast.Store
        }
        constants = {}
        for node in _walk_code(body):
            if (found := _resolve(node, outer, own)) is not None:
                name, value = found
                table = isinstance(value, dict) and name.isupper()  # any other may be a cache
                constants[name] = self.constant(list(value.items()) if table else value)
        if self.unwrap and function.__kwdefaults__:
            constants["*"] = self.constant(sorted(function.__kwdefaults__.items()))
        return {
            "code": _syntax(body),
            "constants": constants,
            "defaults": self.constant(function.__defaults__),
            "options": self.constant(sorted(code_options(kernel).items())),
        }


def _is_learners(function: FunctionType) -> bool:
    """Whether it is no library's. A learner's file may well be called profile.py or code.py."""
    package, file = (function.__module__ or "").split(".")[0], function.__code__.co_filename
    if package in sys.stdlib_module_names:
        return not file.startswith((sysconfig.get_path("stdlib"), "<frozen"))
    return package not in _PACKAGES


def _wrapped(value: Any) -> list[Any]:
    """The function inside a wrapper, and the values that are bound to it."""
    if isinstance(value, partial):
        return [value.func, value.args, sorted(value.keywords.items())]
    if python_function(value) or isinstance(value, type):
        return []
    owner, method = getattr(value, "__self__", value), getattr(value, "__func__", None)
    for function in method, type(value).__call__, getattr(value, "__wrapped__", None):
        if isinstance(function, FunctionType) and _is_learners(function):
            state = vars(type(owner)) | getattr(owner, "__dict__", {})
            return [function, sorted(x for x in state.items() if not x[0].startswith("__"))]
    return []


def _resolve(node: ast.AST, outer: Mapping[str, Any], own: set[str]) -> tuple[str, Any] | None:
    """The spelling and value of `TILE` or `config.tile`, if it comes from outside the function."""
    if isinstance(node, ast.Name):
        return (node.id, outer[node.id]) if node.id in outer and node.id not in own else None
    if isinstance(node, ast.Attribute) and (found := _resolve(node.value, outer, own)):
        name, owner = found
        library = inspect.ismodule(owner) and owner.__name__.split(".")[0] in _LIBRARIES
        # What a library or a kernel offers differs between installs.
        if not library and not python_function(owner) and hasattr(owner, node.attr):
            return f"{name}.{node.attr}", getattr(owner, node.attr)
    return None


def _fields(node: ast.AST) -> list[tuple[str, Any]]:
    """A node's meaningful fields. Empty ones are left out, as newer Pythons add them."""
    fields = ast.iter_fields(node)
    return [
        (name, part) for name, part in fields if name not in _NOT_CODE and part not in ([], None)
    ]


def _walk_code(node: Any) -> list[ast.AST]:
    if isinstance(node, list):
        return [inner for item in node for inner in _walk_code(item)]
    if isinstance(node, ast.AST):
        return [node, *_walk_code([part for _, part in _fields(node)])]
    return []


def _syntax(node: Any) -> Any:
    if isinstance(node, list):
        return [_syntax(item) for item in node if not _is_filler(item)]
    if isinstance(node, ast.AST):
        return [type(node).__name__, {name: _syntax(part) for name, part in _fields(node)}]
    return repr(node)


def _is_filler(node: Any) -> bool:
    """A docstring, or the empty text that some Pythons put in an f-string."""
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    return isinstance(node, ast.Constant) and node.value == ""
