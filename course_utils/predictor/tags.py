"""Copies a kernel and its device functions, giving each expression a line number of its own.

The compiler passes only line numbers on to the SASS, and one line can hold several loads.
"""

from collections.abc import Iterator
from types import CellType, FunctionType
from typing import Any

from numba import cuda

from course_utils.predictor.events import Span
from course_utils.source import outer_names, read

_FIRST_TAG = 1_000_000  # above any real line number
_LINE_ONLY = 0b1_1101_000  # in CPython's table of locations: one instruction, with no columns
_OPTIONS = "device", "fastmath", "launch_bounds", "max_registers", "inline", "forceinline"


class Tagger:
    def __init__(self) -> None:
        self.spans: dict[int, Span] = {}  # by line number
        self._tags: dict[Span, int] = {}
        self._copies: dict[Any, Any] = {}

    def copy(self, kernel: Any) -> Any:
        if kernel not in self._copies:
            self._copies[kernel] = kernel  # should it name itself
            function = kernel.py_func
            code, outer = function.__code__, outer_names(function)

            def helper(name: str) -> Any:
                """One with a signature is left alone, and its code counts as its caller's."""
                value = outer.get(name)
                ours = isinstance(value, type(kernel)) and value._can_compile
                return self.copy(value) if ours else value

            names = function.__globals__
            names = names | {name: helper(name) for name in code.co_names if name in names}
            cells = tuple(CellType(helper(name)) for name in code.co_freevars)
            code = code.replace(co_linetable=bytes(self._line_table(function)))
            twin = FunctionType(code, names, function.__name__, function.__defaults__, cells)
            options = {k: v for k, v in kernel.targetoptions.items() if k in _OPTIONS and v}
            self._copies[kernel] = cuda.jit(twin, lineinfo=True, **options)
        return self._copies[kernel]

    def _line_table(self, function: FunctionType) -> Iterator[int]:
        """For each instruction, a mark and then how far the line number moves, six bits a byte."""
        source, line = read(function), function.__code__.co_firstlineno
        for first, last, column, end in function.__code__.co_positions():
            span = Span(source, (first or 0, column or 0), (last or 0, end or 0))
            tag = self._tags.setdefault(span, _FIRST_TAG + len(self._tags))
            self.spans[tag], move, line = span, tag - line, tag
            rest = 2 * abs(move) + (move < 0)
            yield _LINE_ONLY
            while rest >= 64:
                yield 64 | rest & 63
                rest >>= 6
            yield rest
