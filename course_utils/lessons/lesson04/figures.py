"""The tile-size explorer."""

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np

from course_utils import units
from course_utils.errors import KernelError
from course_utils.launch import Launcher, blocks_for
from course_utils.measure.device import ceilings, gpu
from course_utils.measure.timing import WrongResultError, agrees
from course_utils.results import Result, benchmark, matrices
from course_utils.tracer import Report, trace, watch
from course_utils.views import Control, Explorer, Picture, draw_bars, draw_product, draw_roof
from course_utils.views import parameter_names, plural, style, times_touched
from course_utils.views.costs import code_of

TILES = 2, 4, 8, 12, 16, 24, 32, 48, 64
SIZES = range(1, 65)
_PANELS = (0.05, 0.3, 3.9, 3.9), (5.6, 3.2, 3.1, 0.85), (4.8, 0.75, 3.9, 1.8)


def _run(tool: Launcher[Any], tile: int, arrays: Sequence[np.ndarray]) -> Any:
    m, n = arrays[2].shape
    return tool[(blocks_for(n, tile), blocks_for(m, tile)), (tile, tile)](*arrays)


def _phases(
    kernel: Any, tile: int, shape: tuple[int, int, int], block: int
) -> Callable[[int], Any]:
    """Watch one block. The result shades what it loads: strongly in a phase, palely in others."""
    arrays, across = matrices(*shape), blocks_for(shape[2], tile)
    touches = _run(watch(kernel, [(block % across, block // across)]), tile, arrays)
    loading = sorted({t.phase for t in touches if (t.space, t.action) == ("global", "load")})

    def shades(phase: int) -> list[np.ndarray]:
        now = [t for t in touches if t.phase in loading[phase - 1 : phase] or t.action == "store"]
        return [
            np.where(times_touched(now, name, array.shape), 1, 0.3)
            * (times_touched(touches, name, array.shape) > 0)
            for name, array in zip(parameter_names(kernel), arrays, strict=True)
        ]

    return shades


def phase_picture(kernel: Any, tile: int, m: int, k: int, n: int) -> Picture:
    """The tiles that the middle block of a small product loads, a panel for each phase."""
    across, down, phases = (blocks_for(size, tile) for size in (n, m, k))
    shades = _phases(kernel, tile, (m, k, n), down // 2 * across + across // 2)
    figure, axes = style.canvas(3.7, phases)
    for phase, ax in enumerate(axes, 1):
        draw_product(ax, shades(phase), tile)
        ax.set_title(f"phase {phase}", fontsize=10)
    title = f"One block computes its {tile} × {tile} tile of C in {plural(phases, 'phase')}"
    source = (
        f"Counted. A square is a {tile} × {tile} tile. Strong: loaded now. Pale: in another phase."
    )
    alt = (
        "In each phase the block loads the next tile along its rows of A and down its columns of B."
    )
    return style.picture(figure, title, source, alt)


def tile_explorer(make_kernel: Callable[[int], Any], timed_size: int = 2048) -> Explorer:
    """Explore `make_kernel(tile)`: a kernel `(a, b, c)` that runs in tile × tile blocks.

    The sliders' small product is traced on every move. Each tile is timed or predicted once, at
    the start, on square matrices of `timed_size`.
    """
    kernel_for = cache(make_kernel)
    roof, device = ceilings(), gpu()

    @lru_cache(maxsize=64)
    def count(tile: int, m: int, k: int, n: int) -> tuple[Report, bool]:
        a, b, c = arrays = matrices(m, k, n)
        return _run(trace(kernel_for(tile)), tile, arrays), agrees(c, a @ b)

    large = matrices(timed_size, timed_size, timed_size)
    timed: dict[int, Result] = {}
    registers: dict[int, int] = {}
    for tile in TILES:
        try:
            timed[tile] = _run(benchmark(kernel_for(tile), np.matmul, f"tile {tile}"), tile, large)
        except (KernelError, WrongResultError):
            continue  # the trace says why when the slider gets there
        registers[tile] = code_of(timed[tile]).registers
    useful = 2 * timed_size**3
    points = {
        t: (useful / max(r.report.requested_bytes, 1), useful / r.ms / 1e9)
        for t, r in timed.items()
    }

    guessed = [result.timing.predicted for result in timed.values()]
    dots = "dots (hollow if predicted)" if any(guessed) else "dots"

    def draw(tile: int, m: int, k: int, n: int, block: int, phase: int) -> Picture:
        report, right = count(tile, m, k, n)
        intensity = 2 * m * k * n / report.requested_bytes  # without the FLOPs on zero-filled edges
        figure, (product, traffic, under_roof) = style.quick_canvas(4.6, *_PANELS)

        draw_product(product, _phases(kernel_for(tile), tile, (m, k, n), block)(phase), tile)

        sizes = [report.requested_bytes, report.compulsory_bytes, report.total("bytes", "shared")]
        kinds = ["global, requested", "global, compulsory", "shared"]
        draw_bars(traffic, kinds, sizes, units.size, [style.INK, style.GREY, style.PURPLE])
        traffic.set(xticks=[], xlim=(0, max(sizes) * 1.35))
        traffic.set_xlabel("traffic (bytes)", fontsize=9)

        draw_roof(under_roof, roof, list(points.values()))
        under_roof.axvline(intensity, ymax=0.62, color=style.INK, linestyle=":")
        for each, point in points.items():
            colour, size = (style.BAD, 8) if each == tile else (style.GREY, 4)
            inside = "white" if timed[each].timing.predicted else colour
            under_roof.plot(*point, "o", color=colour, markersize=size, markerfacecolor=inside)
        under_roof.set_xlabel("intensity (FLOP per requested byte)", fontsize=9)
        under_roof.set_ylabel("TFLOP/s", fontsize=9)
        under_roof.set_title(
            f"dotted: this product; {dots}: tiles at {timed_size}³", fontsize=9, y=1
        )

        held = report.shared_bytes_per_block, registers.get(tile, 0)
        resident = device.occupancy(tile * tile, *held, blocks_for(timed_size, tile) ** 2)
        time = timed[tile].timing.brief if tile in timed else "none, as the kernel fails there"
        facts = {
            "Result": "correct" if right else "WRONG",
            "Global loads": units.count(report.total("elements", "global", "load")),
            "Threads a block": f"{tile * tile:,}",
            "Shared memory a block": units.size(report.shared_bytes_per_block),
            f"Occupancy at {timed_size}³": units.percent(resident.fraction)
            + f", limited by {resident.limited_by}" * (resident.fraction < 1),
            f"Time at {timed_size}³": time,
        }
        title = (
            f"Tile {tile}: {units.size(report.requested_bytes)} requested from global memory, "
            f"{units.figures(intensity)} useful FLOP per byte"
        )
        origins = [roof.origin, *(r.timing.origin for r in timed.values() if r.timing.known)]
        source = style.source_line(["counted"], origins, "Times and ceilings")
        alt = f"The tiles that block {block} loads in phase {phase}, traffic bars and a roofline."
        return style.picture(figure, title, source, alt, facts)

    def blocks(chosen: Any) -> range:
        return range(math.prod(blocks_for(chosen[side], chosen["tile"]) for side in "mn"))

    return Explorer(
        draw,
        tile=Control("tile size", TILES, 16),
        m=Control("M (rows of C)", SIZES, 48),
        k=Control("K (depth)", SIZES, 56),
        n=Control("N (columns)", SIZES, 64),
        block=Control("block", blocks, 6),
        phase=Control(
            "phase", lambda chosen: range(1, blocks_for(chosen["k"], chosen["tile"]) + 1), 2
        ),
    )
