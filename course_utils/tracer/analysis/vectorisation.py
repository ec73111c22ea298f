"""Vectorisation: the shared accesses that the compiler merges into one, such as an LDS.128.

A journal holds the accesses to shared memory from one barrier to the next. True and False in it
open and close a branch, or one turn of a loop that is not unrolled: nothing merges across them.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from course_utils.launch import BANK_BYTES
from course_utils.tracer.runtime import Footprint

Located = tuple[Footprint, int]  # an access: its footprint and start
Entry = Located | bool


class Instruction(NamedTuple):
    """`width` bytes a lane from `address`, which does the work of every footprint in `serves`."""

    address: int
    width: int
    serves: list[Footprint]


def instructions(journal: Iterable[Entry]) -> Iterator[Instruction]:
    for accesses in _stretches(journal):
        alike: dict[Any, dict[int, list[Footprint]]] = defaultdict(lambda: defaultdict(list))
        for footprint, start in accesses:
            if footprint.site.mergeable and footprint.width >= BANK_BYTES:
                alike[footprint.layout][footprint.address(start)].append(footprint)
            else:
                yield Instruction(footprint.address(start), footprint.width, [footprint])
        for by_address in alike.values():
            yield from _merge(by_address)


def _stretches(journal: Iterable[Entry]) -> Iterator[list[Located]]:
    """Loads of one array with no store to it in between, and the other way about."""
    levels: list[dict[Any, list[Located]]] = [{}]
    for entry in journal:
        if entry is True:
            levels.append({})
        elif entry is False:
            yield from levels.pop().values()
            levels = levels or [{}]
        else:
            memory, action = entry[0].allocation, entry[0].site.action
            for level in levels:
                if memory in level and level[memory][0][0].site.action != action:
                    yield level.pop(memory)
            levels[-1].setdefault(memory, []).append(entry)
    for level in levels:
        yield from level.values()


def _merge(by_address: dict[int, list[Footprint]]) -> Iterator[Instruction]:
    for address in list(by_address):
        if address not in by_address:
            continue
        first = by_address[address][0]
        for width in 16, 8:
            aligned = address - address % width
            words = [at for at in range(aligned, aligned + width, first.width) if at in by_address]
            if _fit([by_address[at][0] for at in words], width):
                yield Instruction(aligned, width, [f for at in words for f in by_address.pop(at)])
                break
        else:
            for footprint in by_address.pop(address):
                yield Instruction(address, footprint.width, [footprint])


def _fit(parts: list[Footprint], width: int) -> bool:
    """Whether accesses to different words of one piece, `width` bytes long, become one."""
    first = parts[0]
    if len(parts) < 2 or first.spacing_of_all % width:
        return False
    covered, wide_load = len(parts) * first.width, width == 16 and first.site.action == "load"
    if all(part.provable >= width for part in parts):
        return covered >= (12 if wide_load else width)  # a load may fetch a word to spare
    return wide_load and covered == width and all(part.site is first.site for part in parts)
