"""A one-dimensional launch drawn as blocks, warps and threads."""

from typing import Any

import numpy as np

from course_utils import units
from course_utils.launch import WARP, blocks_for
from course_utils.results import random_floats
from course_utils.tracer import trace, watch
from course_utils.views import Control, Explorer, Picture, draw_boxes, plural, style


def launch_picture(kernel: Any, n: int, block: int) -> Picture:
    """The threads that run `kernel(a, b, c)` over `n` elements, a warp to a row."""
    arrays = random_floats(n), random_floats(n, seed=1), np.zeros(n, np.float32)
    blocks, warps = blocks_for(n, block), blocks_for(block, WARP)
    report = trace(kernel)[blocks, block](*arrays)
    element = {
        (touch.block[0], int(thread)): int(index)
        for touch in watch(kernel, range(blocks))[blocks, block](*arrays)
        if touch.action == "store"
        for thread, index in zip(touch.threads, touch.elements, strict=True)
    }
    figure, (ax,) = style.quick_canvas(3.6, (1.5, 0.75, 7.2, 2.35))
    boxes, fills = [], []
    for b in range(blocks):
        top = b * (warps + 0.4)
        for thread in range(warps * WARP):
            lane, row = thread % WARP, top + thread // WARP
            boxes.append((lane - 0.5, row, 1, 1))
            idle = style.PALE if thread < block else "white"
            fills.append(style.tint(style.C, 0.4) if (b, thread) in element else idle)
            last = (b, thread + 1) not in element or lane == WARP - 1
            if (b, thread) in element and (lane == 0 or last):
                number = str(element[b, thread])
                ax.text(lane, row + 0.55, number, ha="center", va="center", fontsize=7.5)
            if lane == 0:
                name = f"block {b}, " * (thread == 0) + f"warp {thread // WARP}"
                ax.text(-0.8, row + 0.55, name, ha="right", va="center", fontsize=9)
    draw_boxes(ax, boxes, facecolors=fills, edgecolors=style.GREY, linewidths=0.4)
    ax.set(xlim=(-0.55, WARP - 0.45), ylim=(max(blocks * (warps + 0.4), 4) - 0.2, -0.1), yticks=[])
    ax.set_xticks([*range(0, WARP, 4), WARP - 1])
    ax.set_xlabel("lane (a thread's place in its warp)")
    ax.spines["left"].set_visible(False)
    title = (
        f"{plural(n, 'element')} in {plural(blocks, 'block')} of {block} threads: "
        f"{plural(blocks * warps, 'warp')}, "
        f"{len(element) / (blocks * warps * WARP):.0%} of lanes at work"
    )
    source = "Counted. Green: a thread and its element. Grey: a spare thread. White: no thread."
    facts = {
        "Requests": units.count(report.total("requests")),
        "Sectors": units.count(report.total("sectors")),
        "Bytes requested": units.count(report.requested_bytes),
    }
    return style.picture(figure, title, source, "A row of 32 lanes for each warp.", facts)


def launch_explorer(kernel: Any) -> Explorer:
    """Change the size of the arrays and of the blocks."""
    return Explorer(
        lambda n, block: launch_picture(kernel, n, block),
        n=Control("elements", range(1, 193), 150),
        block=Control("threads a block", (16, 20, 32, 40, 48, 64, 96, 128, 256), 48),
    )
