"""The bank explorer: one warp stores to a tile of shared memory, and loads from it."""

from functools import lru_cache
from typing import Any

import numpy as np
from numba import cuda, float32

from course_utils.launch import BANK_BYTES, WARP
from course_utils.tracer import Report, trace
from course_utils.views import Control, Explorer, Picture, describe_banks, draw_banks, plural, style

SWIZZLES = {"none": 0, "single words": 1, "groups of four": 4}  # words that move together
_WORDS = 4  # that each lane loads
_ROWS = 8  # of wavefronts; more are squeezed in, without their labels
_PANELS = (0.75, 2.85, 7.9, 1.45), (0.75, 0.75, 7.9, 1.45)


def _make_probe(tile: int, pad: int, group: int, words: int) -> Any:
    """A transposed B tile. Each thread stores one word, and then loads `words` of its own row."""
    width, size = tile + pad, max(group, 1)
    groups = tile // size if group else 1

    @cuda.jit
    def probe(out: Any) -> None:
        tile_b = cuda.shared.array((tile, width), float32, alignment=16)
        x, y = cuda.threadIdx.x, cuda.threadIdx.y
        flip = x % groups * size
        tile_b[x, y ^ flip] = x
        cuda.syncthreads()
        total = float32(0)
        for start in range(0, _WORDS, words):
            for k in range(words):
                total += tile_b[x, (start + k) ^ flip]
            cuda.syncthreads()  # no load merges across it
        out[y, x] = total

    return probe


@lru_cache(maxsize=64)
def _count(tile: int, pad: int, group: int, words: int) -> Report:
    probe = _make_probe(tile, pad, group, words)
    return trace(probe)[1, (tile, tile)](np.zeros((tile, tile), np.float32))


def _draw(tile: int, pad: int, swizzle: str, width: int) -> Picture:
    report = _count(tile, pad, SWIZZLES[swizzle], width // BANK_BYTES)
    (store,), (load,) = report.select("shared", "store"), report.select("shared", "load")
    figure, axes = style.quick_canvas(5.0, *_PANELS)
    for ax, access in zip(axes, (store, load), strict=True):
        cost = access.worst.cost
        draw_banks(ax, access, access.worst, labels=cost <= _ROWS)
        ax.set_ylim(max(cost, _ROWS) + 0.5, 0.5)
        ax.set_yticks(sorted({1, cost}))
        ax.set_ylabel("wavefront", fontsize=9)
        ax.set_title(
            f"one {access.action}: {describe_banks(access.worst)}", loc="left", fontsize=10, y=1
        )
    axes[-1].set_xlabel("bank", fontsize=9)
    warps = tile * tile // WARP
    title = (
        f"Rows of {tile + pad}: loading {_WORDS} words a lane takes "
        f"{plural(load.requests // warps, 'request')} and "
        f"{plural(load.wavefronts // warps, 'wavefront')}"
    )
    facts = {
        "Loads": f"{load.width} bytes wide"
        + f" (the layout prevents {width})" * (load.width < width),
        "Conflicts": " and ".join(f"{a.action}s" for a in (store, load) if a.conflicts) or "none",
        "Tile": f"{report.shared_bytes_per_block:,} bytes",
    }
    source = "Counted by the tracer. Boxes name lanes. Red boxes wait because of a conflict."
    alt = "A warp's lanes over the 32 banks, for a store to the tile and for a load from it."
    return style.picture(figure, title, source, alt, facts)


def bank_explorer() -> Explorer:
    """Change a transposed tile's layout, and the widest load allowed, and see the wavefronts."""
    return Explorer(
        _draw,
        tile=Control("tile width", (8, 16, 32), 32),
        pad=Control("padding", range(9), 2),
        swizzle=Control("swizzle", tuple(SWIZZLES), "none"),
        width=Control("bytes a load", (4, 8, 16), 16),
    )
