"""The terms in which the tracer's counts and the machine code are matched."""

import ast
from collections.abc import Iterable
from typing import Any, NamedTuple

from course_utils.source import Source
from course_utils.tracer.model import Array, Site


class Span(NamedTuple):
    """Where a statement or an expression stands in the source."""

    source: Source
    start: tuple[int, int]  # line and column
    end: tuple[int, int]

    @classmethod
    def of(cls, source: Source, first: Any, last: Any = None) -> "Span":
        last = last or first
        return cls(source, (first.lineno, first.col_offset), (last.end_lineno, last.end_col_offset))

    def holds(self, other: "Span | None") -> bool:
        if other is None or other.source is not self.source:
            return False
        return self.start <= other.start and other.end <= self.end


def innermost(spans: Iterable[Span], inner: Span | None) -> Span | None:
    return max((span for span in spans if span.holds(inner)), key=lambda x: x.start, default=None)


class Event(NamedTuple):
    """`kind` is "statement", "turn", "float32", "float64", "lines", or such as "global load"."""

    kind: str
    source: Source
    node: ast.AST

    @classmethod
    def of(cls, site: Site, array: Array) -> "Event":
        """A float's atomic maximum is a load, and only now and then a compare-and-swap."""
        action = "load" if site.retries and array.dtype.kind == "f" else site.action
        return cls(f"{array.space} {action}", site.place.source, site.place.node)

    @property
    def span(self) -> Span:
        return Span.of(self.source, self.node)


Costs = dict[Span | None, float]  # by the place in the source that causes them
