"""Notices an answer that keeps to its budget by leaving the work to a few threads."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from course_utils.launch import Dim3
from course_utils.tracer import Touch

_BULK = 0.75  # of an array's loads. The rest, such as a halo or a tail, may fall to anyone
_FEW = 1 / 3  # of the threads that could work


def serial_work(touches: Iterable[Touch], workers: int) -> str | None:
    """A complaint if few threads do the bulk of an array's loads, where `workers` could.

    Stores are not judged, as one lane may well store what a warp has worked out. Nor is a side
    job: staging a small array, or gathering partial results from shared memory.
    """
    loads: dict[tuple[str, str], Counter[tuple[Dim3, int]]] = defaultdict(Counter)
    for touch in touches:
        if touch.action == "load":
            threads = ((touch.block, thread) for thread in touch.threads.tolist())
            loads[touch.space, touch.array].update(threads)
    fetched = sum(each.total() for (space, _), each in loads.items() if space == "global")
    for (space, array), each in loads.items():
        if each.total() < (fetched if space == "shared" else workers):
            continue
        running = np.cumsum(sorted(each.values(), reverse=True))
        busy = int(np.searchsorted(running, _BULK * running[-1])) + 1
        if busy <= _FEW * workers:
            who = "one thread does" if busy == 1 else f"{busy:,} threads do"
            return (
                f"{who} most of the loads from {array}, where {workers:,} could share them.\n"
                "A GPU is fast only when its threads work side by side. Give each its own part."
            )
    return None
