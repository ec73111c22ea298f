"""What a trace returns. In an estimated report every count is scaled up to the whole grid."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from course_utils.display import Displayed
from course_utils.launch import SECTOR_BYTES, Dim3

Space = Literal["global", "shared", "constant"]
Action = Literal["load", "store", "atomic"]


@dataclass(frozen=True)
class Listing:
    """The source of the kernel, or of a device function that it called."""

    function: str
    first_line: int
    lines: tuple[str, ...]


@dataclass(frozen=True)
class Request:
    """One warp's visit to memory.

    `addresses` has 32 entries, None for an idle lane. Each is a byte offset: from the array's
    allocation in global memory, and from the start of the block's shared memory otherwise.
    """

    block: Dim3
    warp: int
    addresses: tuple[int | None, ...]
    width: int  # bytes a lane
    cost: int  # sectors in global memory, wavefronts in shared memory


@dataclass(frozen=True)
class Access:
    """One load, store or atomic in the source, summed over the launch."""

    function: str
    line: int
    text: str  # as written: "a[row, k]"
    array: str  # the kernel's parameter, or the name given to the shared array
    space: Space
    action: Action
    width: int  # bytes a lane in the widest request
    merged: bool  # neighbouring shared accesses became one wider instruction
    requests: int
    elements: int  # summed over lanes
    bytes: int  # what the lanes asked for
    sectors: int  # global memory only
    ideal_sectors: int  # had each request's distinct bytes been adjacent and aligned
    wavefronts: int  # shared memory only
    ideal_wavefronts: int  # had there been no bank conflict
    first: Request
    worst: Request

    @property
    def conflicts(self) -> int:
        """Wavefronts spent on bank conflicts."""
        return self.wavefronts - self.ideal_wavefronts


@dataclass(frozen=True, eq=False)
class ArrayUse:
    """How the launch used one array in global memory."""

    name: str
    shape: tuple[int, ...]
    distinct_sectors_loaded: int
    distinct_sectors_stored: int
    # Times each element was loaded and stored. None in an estimate, and for a large array.
    loads: np.ndarray | None = field(repr=False)
    stores: np.ndarray | None = field(repr=False)


@dataclass(frozen=True)
class KernelWarning:
    """Something legal that is probably slow or unintended."""

    kind: str  # "float64", "uncoalesced", "bank-conflict" or "negative-index"
    function: str
    line: int
    message: str


@dataclass(frozen=True, eq=False)
class Touch:
    """Elements that one access reached in one watched block, between two barriers."""

    block: Dim3
    phase: int  # barriers that the block had passed
    array: str
    space: Space
    action: Action
    threads: np.ndarray  # each thread's number in its block, x fastest
    elements: np.ndarray  # beside `threads`: positions in the flattened (C order) array
    addresses: np.ndarray  # beside `threads`: byte offsets, as in a Request
    line: int
    text: str
    in_flight: int  # elements that the block had begun to copy, and not yet waited for


@dataclass(frozen=True, eq=False, repr=False)
class Report(Displayed):
    """The counts of one launch."""

    kernel: str
    grid: Dim3
    block: Dim3
    listings: tuple[Listing, ...]  # the kernel first
    accesses: tuple[Access, ...]  # in source order
    arrays: Mapping[str, ArrayUse]
    warnings: tuple[KernelWarning, ...]  # the costliest first
    flops: int  # a fused multiply-add is 2
    shared_bytes_per_block: int
    blocks_run: int
    estimated: bool

    @property
    def label(self) -> str:
        return "estimated" if self.estimated else "counted"

    def select(
        self, space: Space | None = None, action: Action | None = None, array: str | None = None
    ) -> tuple[Access, ...]:
        """The accesses that match every argument given."""
        found = (x for x in self.accesses if space in (None, x.space) and array in (None, x.array))
        return tuple(x for x in found if action in (None, x.action))

    def total(
        self,
        count: str,
        space: Space | None = None,
        action: Action | None = None,
        array: str | None = None,
    ) -> int:
        """One field of `Access`, such as "sectors", summed over the accesses that match."""
        return sum(getattr(access, count) for access in self.select(space, action, array))

    @property
    def counters(self) -> Mapping[str, int]:
        """The totals that Nsight Compute also counts."""
        return {
            "global_load_requests": self.total("requests", "global", "load"),
            "global_load_sectors": self.total("sectors", "global", "load"),
            "global_store_requests": self.total("requests", "global", "store"),
            "global_store_sectors": self.total("sectors", "global", "store"),
            "shared_load_requests": self.total("requests", "shared", "load"),
            "shared_store_requests": self.total("requests", "shared", "store"),
            "shared_load_wavefronts": self.total("wavefronts", "shared", "load"),
            "shared_store_wavefronts": self.total("wavefronts", "shared", "store"),
            "flops": self.flops,
        }

    @property
    def requested_bytes(self) -> int:
        """Global memory that the threads asked for, repeats included."""
        return self.total("bytes", "global")

    @property
    def sector_bytes(self) -> int:
        """Global memory that the warps' requests moved, in whole sectors."""
        return self.total("sectors", "global") * SECTOR_BYTES

    @property
    def compulsory_bytes(self) -> int:
        """Global traffic if each sector were loaded at most once and stored at most once."""
        uses = self.arrays.values()
        return SECTOR_BYTES * sum(
            use.distinct_sectors_loaded + use.distinct_sectors_stored for use in uses
        )

    @property
    def intensity(self) -> float:
        """Arithmetic intensity: FLOPs per requested byte of global memory."""
        return self.flops / self.requested_bytes if self.requested_bytes else 0.0
