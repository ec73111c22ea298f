"""How a mistake found deep in the tracer becomes a KernelError that shows the learner's line."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache

from course_utils.errors import InternalError, KernelError, Kind
from course_utils.source import Source

spell = lru_cache(maxsize=4096)(ast.unparse)


@dataclass(frozen=True, eq=False)
class Place:
    """A statement or an expression in a kernel's source."""

    source: Source
    node: ast.stmt | ast.expr

    @property
    def line(self) -> int:
        return self.node.lineno

    @property
    def text(self) -> str:
        return spell(self.node)

    def quote(self) -> str:
        return f"Line {self.line} of {self.source.name}:  {self.source.line(self.line).strip()}"


class Fault(Exception):
    """A mistake. One that names no place is blamed on the statement that was running."""

    def __init__(self, kind: Kind, message: str, *places: Place) -> None:
        super().__init__(message)
        self.kind, self.message, self.places = kind, message, places


class Retry(Exception):
    """A signal, not a mistake: this way of running the launch will not do."""


class NeedsData(Retry):
    """An address or a branch depends on values that a dry run leaves out."""


class BlocksDiffer(Retry):
    """A variable stands for different arrays, which it may not if each block runs alone."""


class OverBudget(Retry):
    """The run would take too much time, or `memory`. `loop` is where that became clear."""

    def __init__(self, loop: Place | None = None, memory: bool = False) -> None:
        self.loop, self.allocation = loop, memory


def unsupported(what: str, cure: str = "") -> Fault:
    return Fault("unsupported", f"The tracer does not support {what}. {cure}".strip())


def invalid(message: str) -> Fault:
    """Something that Numba would not compile either."""
    return Fault("unsupported", message)


def locate(error: Exception, place: Place) -> Exception:
    """What to raise for an exception that escaped from the statement at `place`."""
    if isinstance(error, RecursionError):
        error = Fault("limit", "This is nested too deeply to trace. Split it into statements.")
    if not isinstance(error, Fault):
        if not isinstance(error, KernelError | Retry) and not hasattr(error, "__notes__"):
            error.add_note(f"The tracer was at: {place.quote()}")
        return error
    places = error.places or (place,)
    quotes = dict.fromkeys(place.quote() for place in places)
    return KernelError(error.kind, "\n".join([*quotes, error.message]), places[-1].line)


@contextmanager
def own_bugs() -> Iterator[None]:
    """Whatever goes wrong inside, and is no diagnosis, is the course's fault."""
    try:
        yield
    except (KernelError, Retry, MemoryError):
        raise
    except Exception as error:
        raise InternalError(
            f"The tracer crashed ({error!r}). This is a bug in the course, and says nothing about "
            "your kernel. Please report it, with the kernel and the traceback above."
        ) from error
