"""The operations in a kernel's source that observers hear of."""

from dataclasses import dataclass
from typing import Any

from .faults import Place, unsupported
from .report import Action


@dataclass(frozen=True, eq=False)
class Arithmetic:
    """One floating-point operation in the source."""

    place: Place
    flops: int
    double: bool
    promoted: bool  # done in double precision although an operand is single


@dataclass(eq=False)
class Site:
    """One load, store or atomic in the source."""

    number: int
    place: Place
    text: str
    action: Action
    count: int = 1  # elements a lane
    mergeable: bool = True
    retries: bool = False  # an atomic that is right even if an earlier plain load was stale
    asynchronous: bool = False  # the store of a copy that must be waited for
    dynamic: bool = False  # the compiler does not know its last index, even after unrolling


class Sites:
    """A kernel's sites, numbered from 1 in the order in which they were compiled."""

    MOST = (1 << 11) - 1

    def __init__(self) -> None:
        self._known: dict[Any, Site] = {}
        # How many sites come before each threadfence, and the atomics whose results are used.
        self.fences: list[int] = []
        self.observed_atomics: list[int] = []

    def all(self) -> list[Site]:
        return list(self._known.values())

    def at(self, place: Place, action: Action, text: str, **details: Any) -> Site:
        key = place.node, action, text, *details.values()
        if key not in self._known:
            if len(self._known) == self.MOST:
                raise unsupported(f"a kernel with more than {self.MOST} loads and stores")
            self._known[key] = Site(len(self._known) + 1, place, text, action, **details)
        return self._known[key]
