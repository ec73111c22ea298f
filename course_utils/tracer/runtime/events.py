"""The events of a running kernel, which observers hear in program order."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from course_utils.tracer.model import Arithmetic, Mask, Place, Site, Whole
from .batch import Batch
from .budget import WorkBudget
from .footprint import Footprint


class Recap(NamedTuple):
    """What an observer heard in a stretch of code. `repeat()` is as good as hearing it again."""

    repeat: Callable[[], object]
    nbytes: int = 0


class Observer:
    """Hears every event, and by default ignores it. A mask holds the threads that take part."""

    def begin(self, batch: Batch, budget: WorkBudget) -> None:
        """A batch starts. The one before it has ended."""

    def statement(self, place: Place, mask: Mask) -> None:
        """A statement begins."""

    def access(self, footprint: Footprint, start: int, values: Sequence[np.ndarray]) -> None:
        """A load, store or atomic is about to happen. A store has `values`, unless it is dry."""

    def local(self, site: Site, at: Whole, mask: Mask) -> None:
        """A local array is reached at an index that the compiler cannot know."""

    def arithmetic(self, operation: Arithmetic, mask: Mask) -> None:
        """A floating-point operation."""

    def branch(self, place: Place, mask: Mask, taken: Mask) -> None:
        """A condition is tested, and holds in the threads of `taken`."""

    def turn(self, loop: Place, mask: Mask) -> None:
        """A turn of a loop begins."""

    def stretch(self, weight: int, entering: bool) -> None:
        """The edge of a stretch of a thinned loop. From here each event stands for `weight`."""

    def region(self, entering: bool) -> None:
        """The edge of a branch, or of a turn that is not unrolled, that uses shared memory."""

    def barrier(self, blocks: np.ndarray | None) -> None:
        """Some blocks pass a barrier. None stands for all that are still running."""

    def grid_barrier(self) -> None:
        """The barrier just passed was one for the whole grid."""

    def syncwarp(self, met: np.ndarray, gone: np.ndarray) -> None:
        """For each warp, the bits of the lanes that each lane meets, and of those that left."""

    def commit_copies(self, mask: Mask) -> None:
        """Threads close a group of asynchronous copies."""

    def wait_copies(self, mask: Mask, pending: int) -> None:
        """Threads wait for all but their `pending` newest groups."""

    def negative_index(self, place: Place, describe: Callable[[], str]) -> None:
        """An index that is not a constant wraps round."""

    def output(self, lines: Iterator[str]) -> None:
        """The kernel prints."""

    def flush(self) -> None:
        """The footprints and masks so far are being let go, to save memory."""

    def end(self) -> None:
        """The batch has ended."""

    def record(self) -> Callable[[], Recap | None]:
        """Start on a stretch that a dry run may skip when it recurs. The result ends it.

        An observer that must hear every event gives no recap, and then nothing is skipped.
        """
        return lambda: None


_EVENTS = [name for name in vars(Observer) if name[0] != "_" and name != "record"]


class Observers(Observer):
    """Passes each event on, in order, to those observers that listen for it."""

    def __init__(self, *observers: Observer) -> None:
        self.each = observers
        for event in _EVENTS:
            ignoring = getattr(Observer, event)
            listeners = [x for x in observers if getattr(type(x), event) is not ignoring]
            if listeners:
                setattr(self, event, reduce(_in_turn, [getattr(x, event) for x in listeners]))


def _in_turn(first: Callable[..., None], second: Callable[..., None]) -> Callable[..., None]:
    def tell(*details: object) -> None:
        first(*details)
        second(*details)

    return tell


def recap_of_counts(counts: dict[Any, int]) -> Callable[[], Recap]:
    """`Observer.record` for an observer that only adds to `counts`."""
    before = dict(counts)

    def recap() -> Recap:
        gains = [(key, gain) for key, n in counts.items() if (gain := n - before.get(key, 0))]
        return Recap(lambda: counts.update({key: counts[key] + gain for key, gain in gains}))

    return recap
