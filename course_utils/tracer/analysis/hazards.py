"""Hazards between an access and the earlier ones to its cells, and the words for each."""

from typing import NoReturn

import numpy as np

from course_utils.tracer.model import Fault, Site, Sites, unsupported
from course_utils.tracer.runtime import Footprint
from .happens_before import HappensBefore

_VERBS = {"load": "loads", "store": "stores to", "atomic": "updates"}


class CheckedAccess:
    """An access under the race checker's eye: its cells, and each active thread's epoch."""

    def __init__(self, order: HappensBefore, footprint: Footprint, start: int) -> None:
        self.order, self.footprint, self.start, self.site = order, footprint, start, footprint.site
        self.cells = footprint.cells(start)
        self.epochs = footprint.pick(order.now) | self.site.number

    def unordered(self, earlier: np.ndarray) -> np.ndarray:
        unordered, sites = self.order.unordered(earlier, self.epochs), self.order.sites
        if sites.fences and (
            observed_atomics := [n for n in sites.observed_atomics if n < self.site.number]
        ):
            # A fence and then an atomic hand what came before to the threads that see its result.
            handed = max((n for n in sites.fences if n < max(observed_atomics)), default=0)
            unordered &= (earlier & Sites.MOST) > handed
        return unordered

    def peeks(self, earlier: np.ndarray) -> np.ndarray:
        """Where a plain load only comes before an atomic max, min or compare-and-swap."""

        def harmless(other: Site) -> bool:
            load, atomic = (self.site, other) if self.site.action == "load" else (other, self.site)
            return atomic.retries and load.number < atomic.number

        return np.array([False, *map(harmless, self.order.sites.all())])[earlier & Sites.MOST]

    def _culprit(self, wrong: np.ndarray) -> tuple[int, int, str]:
        """The first wrong entry, its epoch, and its element in words."""
        at = int(np.broadcast_to(wrong, self.cells.shape).argmax())
        lane, footprint = at % len(self.epochs), self.footprint
        byte = int(footprint.elements[lane] + self.start) * footprint.dtype.itemsize
        byte %= footprint.allocation.pitch
        return at, int(self.epochs[lane]), footprint.array.spell(byte)

    def _deed(self, epoch: int, element: str) -> tuple[Site, str]:
        site = self.order.sites.all()[(epoch & Sites.MOST) - 1]
        who = self.order.selection.who(*self.order.owner(epoch))
        return site, f"{who} {_VERBS[site.action]} {element} (line {site.place.line})"

    def forbid(self, earlier: np.ndarray, wrong: np.ndarray) -> None:
        if not wrong.any():
            return
        far = wrong & self.order.in_other_warps(earlier, self.epochs)
        at, epoch, element = self._culprit(far if far.any() else wrong)
        rival = int(earlier.flat[at])
        sites = self.order.sites
        if sites.fences and any(
            sites.all()[number - 1].retries for number in sites.observed_atomics
        ):
            raise unsupported(
                f"threads that hand {element} to each other through a lock",
                "Use cuda.syncthreads() within a block, and a second kernel between blocks.",
            )
        (other, first), (_, second) = self._deed(rival, element), self._deed(epoch, element)
        apart = self.order.owner(rival)[0] != self.order.owner(epoch)[0]
        cure = _cure(other, self.site, apart, self.footprint.shared)
        raise Fault(
            "race",
            f"A race: {first}, and {second}. Nothing decides which comes first, so on a GPU the "
            f"result can change from run to run.\n{cure}",
            other.place,
            self.site.place,
        )

    def forbid_in_flight(self, flying: np.ndarray) -> None:
        if not flying.any():
            return
        at, epoch, element = self._culprit(flying != 0)
        rival = int(flying.flat[at])
        copy, who = (
            self._deed(rival, element)[0],
            self.order.selection.who(*self.order.owner(rival)),
        )
        raise Fault(
            "race",
            f"A race: {self._deed(epoch, element)[1]}, but the copy to it that {who} started (line "
            f"{copy.place.line}) may not have arrived.\nCall commit_copies() after the copy. "
            "Before using the data, call wait_copies() with a number small enough to cover that "
            "group, and then cuda.syncthreads().",
            copy.place,
            self.site.place,
        )

    def report_unset(self, unset: np.ndarray) -> NoReturn:
        _, epoch, element = self._culprit(unset)
        deed = self._deed(epoch, element)[1]
        raise Fault(
            "uninitialized",
            f"{deed[0].upper()}{deed[1:]}, but no thread of its block has stored to it yet. Shared "
            "memory starts out holding leftovers, not zeros.\nFill every element that is read, "
            "with 0 where the data has run out, and then call cuda.syncthreads(). A thread that "
            "returns early, or skips the store, leaves its element unfilled.",
            self.site.place,
        )


def _cure(earlier: Site, later: Site, different_blocks: bool, shared: bool) -> str:
    actions = earlier.action, later.action
    if actions == ("load", "store") and earlier.text == later.text:
        if earlier.place.line == later.place.line:
            return (
                "Several threads update one element, and overwrite each other's work. Use "
                "cuda.atomic.add (or max, min...), or give each thread an element of its own."
            )
    if actions == ("store", "store") and (different_blocks or earlier is later):
        return (
            "They store different values. Give each thread an element of its own (does the index "
            "use both the block and the thread?), or combine the values with an atomic."
        )
    if different_blocks:
        return (
            "cuda.syncthreads() orders only the threads of one block. Store to a separate array, "
            "or split the work into two kernels: one launch ends before the next begins."
        )
    if earlier.place.line == later.place.line and not shared:
        return "Store to a second array, so that no thread changes what another has yet to read."
    if earlier.place.line == later.place.line:
        return "Load into a variable, call cuda.syncthreads(), store, and call it again."
    if earlier.action == "load":
        return "Put cuda.syncthreads() after the loads, so that all are done before the next store."
    return "Put cuda.syncthreads() between the two, where every thread of the block reaches it."
