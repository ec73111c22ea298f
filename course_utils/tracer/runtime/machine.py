"""What a compiled kernel runs on: a batch, its lane state, a budget and observers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from course_utils.tracer.model import Array, LocalArray, Mask, Place, Type, Value
from .batch import Batch
from .budget import WorkBudget
from .events import Observer, Observers

MEMO_BYTES = 96 << 20
_ENTRY_BYTES = 600  # what Python's objects add to each thing remembered
_TURNS_REMEMBERED = 1 << 16


@dataclass(eq=False)
class Join:
    """A reconvergence point: the threads that wait there, with their variables."""

    types: Mapping[str, Type]  # of the variables that the paths to it may have changed
    values: dict[str, Value] = field(default_factory=dict)
    mask: Mask = False


class LoopExits(NamedTuple):
    continued: Join
    broken: Join


@dataclass(eq=False, slots=True)
class LaneState:
    """What the threads hold, which of them are active, and where the others wait."""

    variables: dict[str, Value] = field(default_factory=dict)
    local_arrays: dict[Array, LocalArray] = field(default_factory=dict)
    mask: Mask = True
    alive: Mask = True  # the threads that have not returned from the kernel
    loop_exits: dict[object, LoopExits] = field(default_factory=dict)  # by loop
    returned: dict[object, Join] = field(default_factory=dict)  # by device function


class Memo(dict[object, Any]):
    """Results that follow from patterns alone. When it is full it is emptied."""

    def __init__(self, observers: Observer) -> None:
        self._observers, self._bytes = observers, 0

    def remember(self, key: object, value: Any, nbytes: int) -> Any:
        self._bytes += nbytes + _ENTRY_BYTES
        if self._bytes > MEMO_BYTES:
            self.forget()
        self[key] = value
        return value

    def forget(self) -> None:
        self._observers.flush()
        self._bytes = 0
        self.clear()


class Thinning(NamedTuple):
    """How to sample the turns of long loops: in `stretches` of `length` turns."""

    length: int
    stretches: int
    heedless: bool = False  # also where data may end the loop, which skipping turns would change


class Machine:
    def __init__(
        self,
        batch: Batch,
        budget: WorkBudget,
        observers: Observers,
        dry: bool,
        thinning: Thinning | None = None,
    ) -> None:
        """A `dry` run follows only addresses and branches."""
        self.batch, self.budget, self.observers, self.dry = batch, budget, observers, dry
        self.state, self.memo = LaneState(), Memo(observers)
        self.thinning, self.weight = thinning, 1  # the turns that this one stands for

    def turn(self, loop: Place) -> None:
        """Begin one turn of a loop."""
        budget = self.budget
        budget.work += budget.turn_work
        budget.turns += 1
        self.observers.turn(loop, self.state.mask)
        if budget.turns & 15 == 0:
            budget.foresee(0, loop)
            if budget.watchdog:
                budget.watchdog()
            if budget.turns % _TURNS_REMEMBERED == 0:
                self.memo.forget()
