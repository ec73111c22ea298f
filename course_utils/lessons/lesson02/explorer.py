"""The stride explorer: what the spacing of a warp's addresses costs in sectors."""

from functools import cache
from typing import Any

import numpy as np

from course_utils.launch import SECTOR_BYTES, WARP
from course_utils.tracer import Request, trace
from course_utils.views import Control, Explorer, Picture, bytes_used, describe_sectors
from course_utils.views import draw_sectors, style

STRIDES = 0, 1, 2, 3, 4, 6, 8, 16, 32
_ROW = 2048  # elements: room for the widest stride, and a whole number of sectors
_TYPES = {1: np.int8, 2: np.int16, 4: np.float32, 8: np.float64}
_BLOCKS = {f"{x} × {WARP // x}": (x, WARP // x) for x in (32, 16, 8, 4, 2, 1)}


def stride_explorer(kernel: Any) -> Explorer:
    """Explore the first load of `kernel(a, out, stride, offset)`, run as one block of one warp.

    `a` is a matrix with long rows, and `out` has an element for each thread.
    """

    @cache
    def load(stride: int, offset: int, size: int, block: str) -> Request:
        x, y = _BLOCKS[block]
        a, out = np.zeros((y, _ROW), _TYPES[size]), np.zeros((y, x), _TYPES[size])
        return trace(kernel)[1, (x, y)](a, out, stride, offset).select("global", "load")[0].worst

    def draw(stride: int, offset: int, size: int, block: str) -> Picture:
        request = load(stride, offset, size, block)
        costs = [load(other, offset, size, block).cost for other in STRIDES]
        figure, (lanes, bars) = style.quick_canvas(
            4.1, (0.1, 2.3, 8.6, 1.35), (0.75, 0.7, 7.9, 1.4)
        )
        draw_sectors(lanes, request, style.A)
        colours = [style.A if other == stride else style.GREY for other in STRIDES]
        bars.bar_label(bars.bar(list(map(str, STRIDES)), costs, 0.6, color=colours), fontsize=9)
        bars.set(ylim=(0, WARP + 6), yticks=[0, 16, 32])
        bars.set_xlabel("stride (elements)", fontsize=9)
        bars.set_ylabel("sectors a request", fontsize=9)
        used = bytes_used(request)
        return style.picture(
            figure,
            f"Stride {stride}, offset {offset}: {describe_sectors(request)}",
            "One warp's request, counted by the tracer. Grey bytes are moved but not used.",
            "A warp's lanes joined to their sectors, above the sectors that each stride costs.",
            {"Share of the moved bytes that is used": f"{used / request.cost / SECTOR_BYTES:.0%}"},
        )

    return Explorer(
        draw,
        stride=Control("stride", STRIDES, 2),
        offset=Control("offset", range(9), 0),
        size=Control("element (bytes)", tuple(_TYPES), 4),
        block=Control("block (x × y)", tuple(_BLOCKS), "32 × 1"),
    )
