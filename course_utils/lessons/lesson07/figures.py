"""Thread tiles: the outer product, intensity at each level of memory, and the explorer."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from course_utils import units
from course_utils.launch import WARP, blocks_for
from course_utils.measure.device import gpu
from course_utils.measure.keys import key
from course_utils.measure.timing import Timing, agrees
from course_utils.predictor import predict
from course_utils.results import Result, matrices
from course_utils.tracer import Report, trace
from course_utils.views import Control, Counted, Explorer, Picture, draw_bars, draw_boxes
from course_utils.views import named_reports, plural, style
from course_utils.views.costs import code_of, shared_costs

Shape = tuple[int, int, int, int]  # the block tile's height and width, and the thread tile's

BLOCK_SIDES, THREAD_SIDES = (32, 64, 128), (1, 2, 4, 8, 16)
_DEPTH, _SIDE = 8, 4096
_MOST_REGISTERS = 255
_FMA_BYTES = 12  # an FMA reads three registers
_PANELS = (0.1, 0.3, 3.7, 3.7), (5.2, 2.75, 3.4, 1.0), (5.2, 0.9, 3.4, 1.0)


def intensities(report: Report) -> dict[str, float]:
    """FLOPs for each byte that the threads read at each level."""
    read = {
        "global memory": report.total("bytes", "global", "load"),
        "shared memory": report.total("bytes", "shared", "load"),
        "registers": report.flops // 2 * _FMA_BYTES,
    }
    return {level: report.flops / n if n else 0.0 for level, n in read.items()}


def level_plot(*counted: Counted, title: str) -> Picture:
    """The intensity of kernels made of FMAs, a panel for each level of memory."""
    names, reports = zip(*named_reports(counted), strict=True)
    rows = [intensities(report) for report in reports]
    figure, axes = style.canvas(1.55 + 0.32 * len(names), 3, sharey=True)
    for ax, level, colour in zip(axes, rows[0], (style.INK, style.PURPLE, style.GREY), strict=True):
        draw_bars(ax, names, [row[level] for row in rows], colours=colour)
        ax.set_title(f"from {level}", loc="left", fontsize=10)
        ax.set_xlabel("FLOP per byte read")
    alt = "; ".join(
        f"{name} {', '.join(map(units.figures, row.values()))}"
        for name, row in zip(names, rows, strict=True)
    )
    source = style.source_line(r.label for r in reports) + " An FMA reads three registers."
    return style.picture(figure, title, source, f"FLOP per byte from {', '.join(rows[0])}: {alt}.")


def outer_product_picture(*thread_tiles: tuple[int, int]) -> Picture:
    """What a thread fetches and what it updates for one k, for each (rows, cols)."""
    widths = [max(cols, 4) + 2 for _, cols in thread_tiles]
    figure, axes = style.canvas(3.3, len(thread_tiles), width_ratios=widths)
    captions = []
    for ax, (rows, cols), width in zip(axes, thread_tiles, widths, strict=True):
        cells: dict[str, list[tuple[float, float]]] = {
            style.A: [(-1.4, i) for i in range(rows)],
            style.B: [(j, -1.4) for j in range(cols)],
            style.C: [(j, i) for i in range(rows) for j in range(cols)],
        }
        for colour, corners in cells.items():
            boxes = [(x, y, 1.0, 1.0) for x, y in corners]
            draw_boxes(ax, boxes, facecolors=colour, edgecolors="white")
        for name, x, y in ("A", -0.9, 0.55), ("B", 0.5, -0.85), ("C", 0.5, 0.55):
            ax.text(x, y, name, ha="center", va="center", color="white", fontweight="bold")
        captions.append(f"{rows} × {cols}\n{rows + cols} fetches, {plural(rows * cols, 'FMA')}")
        ax.set_title(captions[-1], loc="left", fontsize=10)
        tallest = max(rows for rows, _ in thread_tiles)
        ax.set(xlim=(-1.5, width - 1.5), ylim=(tallest + 0.1, -1.5), aspect="equal")
        ax.set_axis_off()
    return style.picture(
        figure,
        "Fetches grow with the sides of a thread tile, and multiply-adds with its area",
        "A diagram of one thread's work for one k.",
        "; ".join(captions).replace("\n", ": ") + ".",
    )


def _draw_block(ax: Axes, height: int, width: int, rows: int, cols: int, depth: int) -> None:
    """The block's tile of C cut into thread tiles, with its tiles of A and B beside it."""
    across, edge = width // cols, -depth - 3
    pale, strong = (
        [(edge, 0, depth, h), (0, edge, w, depth), (0, 0, w, h)]
        for h, w in ((height, width), (rows, cols))
    )
    colours = style.A, style.B, style.C
    draw_boxes(ax, pale, facecolors=[style.tint(colour, 0.15) for colour in colours])
    lanes = range(min(WARP, across * height // rows))
    warp = [(lane % across * cols, lane // across * rows, cols, rows) for lane in lanes]
    draw_boxes(ax, warp, facecolors=style.tint(style.C, 0.45))
    ax.vlines(range(0, width + 1, cols), 0, height, colors="white", linewidths=0.7)
    ax.hlines(range(0, height + 1, rows), 0, width, colors="white", linewidths=0.7)
    draw_boxes(ax, strong, facecolors=colours)
    middle = edge + depth / 2
    for name, x, y in ("A", middle, height * 0.75), ("B", width * 0.75, middle):
        ax.text(x, y, name, ha="center", va="center", fontweight="bold")
    side = max(height, width) + 1
    ax.set(xlim=(edge - 1, side), ylim=(side, edge - 1))
    ax.set_axis_off()


def _draw_counts(levels: Axes, fetches: Axes, report: Report) -> None:
    found = intensities(report)
    colours = [style.INK, style.PURPLE, style.GREY]
    draw_bars(levels, list(found), list(found.values()), colours=colours)
    levels.set_xlim(0, 40)
    levels.set_xlabel("intensity (FLOP per byte read)", fontsize=9)
    costs, colours = shared_costs(report), [style.SKY, style.PURPLE, style.BAD]
    draw_bars(fetches, list(costs), list(costs.values()), "{:g}".format, colours)
    fetches.set_xlim(0, max(50, *costs.values()) * 1.25)
    fetches.set_xlabel("shared memory, for every 32 FMAs of a warp", fontsize=9)


def thread_tile_explorer(
    make_kernel: Callable[..., Any], timed: Mapping[Shape, Result] | Iterable[Result] | None = None
) -> Explorer:
    """Explore `make_kernel(height, width, rows, cols, depth)`, by tracing one phase of one block.

    A kernel that is among `timed` shows that time. Any other is compiled and predicted at the same
    size, which takes a few seconds the first time.
    """
    device, results = gpu(), list(timed.values() if isinstance(timed, Mapping) else timed or ())
    known = {key(r.launch.kernel): (r.timing, code_of(r).registers) for r in results}
    large = results[0].launch.args if results else list(np.zeros((3, _SIDE, _SIDE), np.float32))

    def grid(height: int, width: int) -> tuple[int, int]:
        return blocks_for(large[2].shape[1], width), blocks_for(large[2].shape[0], height)

    @cache
    def time(height: int, width: int, rows: int, cols: int, depth: int) -> tuple[Timing, int]:
        kernel, block = (
            make_kernel(height, width, rows, cols, depth),
            (width // cols, height // rows),
        )
        if found := known.get(key(kernel)):
            return found
        guess = predict(kernel)[grid(height, width), block](*large)
        return guess.timing, guess.registers

    @lru_cache(maxsize=64)
    def count(height: int, width: int, rows: int, cols: int) -> tuple[Report, int, bool]:
        block = width // cols, height // rows
        depth = max(_DEPTH, block[0] * block[1] // min(height, width))  # an element for each thread
        a, b, c = matrices(height, depth, width)
        report = trace(make_kernel(height, width, rows, cols, depth))[1, block](a, b, c)
        return report, depth, agrees(c, a @ b)

    def draw(height: int, width: int, rows: int, cols: int) -> Picture:
        shape = height, width, rows, cols
        report, depth, right = count(*shape)
        figure, (block, levels, fetches) = style.quick_canvas(4.5, *_PANELS)
        _draw_block(block, *shape, depth)
        _draw_counts(levels, fetches, report)
        threads, (timing, registers) = height * width // (rows * cols), time(*shape, depth)
        needed = registers or rows * cols + rows + cols
        held = report.shared_bytes_per_block, min(needed, _MOST_REGISTERS)
        resident = device.occupancy(threads, *held, math.prod(grid(height, width)))
        facts = {
            "Result": "correct" if right else "WRONG",
            "Depth": str(depth),
            "Threads a block": f"{threads:,}",
            "Registers a thread": f"{'' if registers else 'at least '}{needed}"
            + ", and it spills" * (rows * cols + rows + cols > _MOST_REGISTERS),
            "Occupancy": ("" if registers else "at most ") + units.percent(resident.fraction),
            "Time": timing.brief,
        }
        title = (
            f"Block tile {height} × {width}, thread tile {rows} × {cols}: "
            f"{units.figures(intensities(report)['shared memory'])} FLOP per shared byte"
        )
        source = "One phase, counted by the tracer. Darkest: one thread. Middle green: its warp."
        alt = "A block tile cut into thread tiles, with bars of intensity and shared traffic."
        return style.picture(figure, title, source, alt, facts)

    return Explorer(
        draw,
        height=Control("block height", BLOCK_SIDES, 64),
        width=Control("block width", BLOCK_SIDES, 64),
        rows=Control("thread rows", THREAD_SIDES, 4),
        cols=Control("thread columns", THREAD_SIDES, 4),
    )
