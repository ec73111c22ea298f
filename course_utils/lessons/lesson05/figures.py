"""Waves of blocks: what the first one writes, and how a product's shape fills tiles and waves."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from course_utils import units
from course_utils.launch import Launch, blocks_for
from course_utils.measure.device import gpu
from course_utils.measure.machine_code import machine_code
from course_utils.results import Result, matrices
from course_utils.tracer import Report, trace, watch
from course_utils.views import Control, Explorer, Picture, draw_boxes, plural, style

TILES = 8, 16, 32
SIDES = 1, 4, 8, 16, 17, 32, 33, 64, 128, 200, 256, 512, 528, 544, 1024, 2048, 4096, 30_000
DEPTHS = 1, 4, 8, 16, 17, 32, 33, 50, 64, 128, 256
_STRIP_BYTES = 6400
_MOST_WAVES = 10  # that are drawn one by one


def _written(launch: Launch, blocks: int) -> np.ndarray:
    """Which elements of the output the first `blocks` blocks store."""
    *inputs, out = launch.args
    across = launch.grid[0]
    first = [(n % across, n // across) for n in range(min(blocks, launch.blocks))]
    run = watch(launch.kernel, first)[launch.grid, launch.block]
    written = np.zeros(out.shape, bool)
    for touch in run(*inputs, np.zeros_like(out)):
        if (touch.space, touch.action) == ("global", "store"):
            written.flat[touch.elements] = True
    return written


def _runs(written: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each unbroken stretch of True starts in the flattened array, and how long it is."""
    edges = np.flatnonzero(np.diff(written.ravel(), prepend=False, append=False))
    return edges[::2], edges[1::2] - edges[::2]


def wave_picture(results: Mapping[str, Result], blocks: int, title: str) -> Picture:
    """What the first `blocks` blocks of each launch write: in the matrix, and in memory.

    The kernel's last argument is the matrix.
    """
    figure, axes = style.canvas(4.8, len(results), 2, height_ratios=(6, 1))
    captions = []
    for place, (name, result) in enumerate(results.items()):
        matrix, strip = axes[place], axes[len(results) + place]
        written, width = _written(result.launch, blocks), result.launch.args[-1].itemsize
        (m, n), (starts, lengths) = written.shape, _runs(written)
        shades = np.array([style.tint(style.GREY, 0.2), style.tint(style.C, 1)])
        coarse = written[:: blocks_for(m, 400), :: blocks_for(n, 400)]
        matrix.imshow(shades[coarse * 1], extent=(0, n, m, 0), aspect="auto", interpolation="none")
        matrix.set_box_aspect(min(max(m / n, 0.2), 2.2))
        matrix.set(xlabel="column of C", ylabel="row of C")
        run = units.size(float(np.median(lengths)) * width)
        captions.append(f"{name}: {plural(len(starts), 'piece')} of {run}")
        matrix.set_title(captions[-1], fontsize=10)
        spans = zip(starts * width, lengths * width, strict=True)
        boxes = [(at, 0.0, size, 1.0) for at, size in spans if at < _STRIP_BYTES]
        draw_boxes(strip, boxes, facecolors=style.C)
        strip.set(xlim=(0, _STRIP_BYTES), ylim=(0, 1), yticks=[], facecolor=shades[0])
        strip.set_title(f"{name}: the start of C in memory", fontsize=10)
        strip.set_xlabel("bytes")
    source = f"Counted by the tracer. Green: written by the first {blocks:,} blocks. Not to scale."
    alt = f"The part of C that one wave writes, and its place in memory. {'; '.join(captions)}."
    return style.picture(figure, title, source, alt)


def _draw_padding(ax: Axes, sizes: Mapping[str, int], tile: int) -> None:
    """Each size as a share of the whole tiles that cover it."""
    covered = [blocks_for(size, tile) * tile for size in sizes.values()]
    shares = [100 * size / whole for size, whole in zip(sizes.values(), covered, strict=True)]
    names = [
        f"{k}: {n:,} of {whole:,}" for (k, n), whole in zip(sizes.items(), covered, strict=True)
    ]
    ax.barh(names, 100, 0.6, color=style.BAD)
    ax.barh(names, shares, 0.6, color=style.GREY)
    ax.set(xlim=(0, 100), ylim=(len(names) - 0.5, -0.5))
    ax.set_xlabel("share of the tiles (%)", fontsize=9)
    ax.set_title("Tiles: red is filled with zeros", fontsize=10)


def _draw_waves(ax: Axes, blocks: int, wave: int) -> None:
    """A column of places for each wave, filled by its blocks. A long middle is left out."""
    waves = blocks_for(blocks, wave)
    shown = [*range(min(waves, _MOST_WAVES) - 1), waves - 1]
    names = [f"{number + 1:,}" for number in shown]
    if waves > _MOST_WAVES:
        names[-2] = "…"
    ax.bar(names, wave, 0.8, color=style.BAD)
    ax.bar(names, [min(wave, blocks - number * wave) for number in shown], 0.8, color=style.GREY)
    ax.set(xlim=(-0.6, _MOST_WAVES - 0.4), ylim=(0, wave), yticks=[0, wave // 2, wave])
    ax.set_xlabel("wave", fontsize=9)
    ax.set_ylabel("blocks", fontsize=9)
    ax.set_title("Waves: red is room left empty", fontsize=10)


def shape_explorer(make_kernel: Callable[[int], Any]) -> Explorer:
    """Explore the waste of `make_kernel(tile)`: a kernel `(a, b, c)` in tile × tile blocks.

    One block is traced, and every other is taken to do as much arithmetic.
    """
    device, kernels = gpu(), {tile: make_kernel(tile) for tile in TILES}
    registers = {
        tile: machine_code(kernel, *matrices(1, 1, 1), name=f"tile {tile}").registers
        for tile, kernel in kernels.items()
    }

    @cache
    def one_block(tile: int, k: int) -> Report:
        return trace(kernels[tile])[1, (tile, tile)](*matrices(tile, k, tile))

    def draw(m: int, k: int, n: int, tile: int) -> Picture:
        report, blocks = one_block(tile, k), blocks_for(m, tile) * blocks_for(n, tile)
        resident = device.occupancy(tile * tile, report.shared_bytes_per_block, registers[tile])
        wave = resident.blocks * device.multiprocessors
        waves, useful, done = blocks_for(blocks, wave), 2 * m * k * n, blocks * report.flops
        figure, (left, right) = style.quick_canvas(3.3, (1.6, 0.8, 2.5, 1.7), (5.1, 0.8, 3.5, 1.7))
        _draw_padding(left, {"M": m, "K": k, "N": n}, tile)
        _draw_waves(right, blocks, wave)
        title = (
            f"{1 - useful / max(done, useful):.1%} of the arithmetic is wasted; "
            f"{plural(waves, 'wave')}, {blocks / (waves * wave):.1%} full"
        )
        facts = {
            "Useful FLOPs": units.count(useful),
            "FLOPs done": units.count(done),
            "Blocks": units.count(blocks),
            "A wave": f"{device.multiprocessors} SMs × {plural(resident.blocks, 'block')}",
            "Busiest SM": plural(blocks_for(blocks, device.multiprocessors), "block"),
        }
        source = f"FLOPs estimated by the tracer from one block. Waves for {device.name}."
        alt = "The share of each side's tiles that holds data, and the blocks in each wave."
        return style.picture(figure, title, source, alt, facts)

    return Explorer(
        draw,
        m=Control("M (rows of C)", SIDES, 200),
        k=Control("K (depth)", DEPTHS, 50),
        n=Control("N (columns)", SIDES, 4096),
        tile=Control("tile size", TILES, 16),
    )
