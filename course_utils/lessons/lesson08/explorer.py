"""Lesson 08's explorer: how `matmul` would cut up a product with each of its tiles."""

from course_utils.kernels.tiles import TILES, Plan, best_plan, predict
from course_utils.launch import blocks_for
from course_utils.measure.device import gpu
from course_utils.views import Control, Explorer, Picture, draw_bars, style

_SIDES = 8, 16, 50, 64, 128, 200, 256, 512, 1000, 1024, 1536, 2048, 4096, 4097, 8192, 30000


def plan_explorer() -> Explorer:
    """Sliders for the shape and the size of the GPU, against the tile that the rule picks."""
    own = gpu().multiprocessors
    return Explorer(
        _draw,
        m=Control("M", _SIDES, 1024),
        k=Control("K", _SIDES, 1024),
        n=Control("N", _SIDES, 1024),
        multiprocessors=Control("SMs", sorted({16, 40, 84, 132, own}), own),
        slices=Control("slices of K", ("forbidden", "allowed"), "forbidden"),
    )


def _shares(plan: Plan, m: int, n: int, multiprocessors: int) -> tuple[float, float, float]:
    """How the SMs spend the time that the busiest takes: inside C, past its edges, and idle."""
    tile, tiles = plan.tile, plan.tile.blocks(m, n)
    blocks = tiles * plan.slices
    busy = blocks / multiprocessors / blocks_for(blocks, multiprocessors)
    inside = m * n / (tiles * tile.height * tile.width)
    return 100 * busy * inside, 100 * busy * (1 - inside), 100 * (1 - busy)


def _name(plan: Plan) -> str:
    slices = f", {plan.slices} slices" * (plan.slices > 1)
    return f"{plan.tile.height}×{plan.tile.width} ({plan.tile.rows}×{plan.tile.cols}){slices}"


def _draw(m: int, k: int, n: int, multiprocessors: int, slices: str) -> Picture:
    case, allowed = (m, k, n, multiprocessors), slices == "allowed"
    plans = [best_plan(t, *case) if allowed else Plan(t, 1, predict(t, 1, *case)) for t in TILES]
    best = min(plans, key=lambda plan: plan.microseconds)
    figure, (left, right) = style.quick_canvas(4.6, (2.15, 0.8, 3.4, 3.05), (5.9, 0.8, 2.7, 3.05))
    rows, starts = range(len(plans)), [0.0] * len(plans)
    parts = zip(*(_shares(plan, m, n, multiprocessors) for plan in plans), strict=True)
    looks = ("useful", style.C), ("past the edges", style.BAD), ("idle", style.PALE)
    for widths, (label, colour) in zip(parts, looks, strict=True):
        left.barh(rows, widths, 0.66, starts, color=colour, label=label)
        starts = [start + width for start, width in zip(starts, widths, strict=True)]
    left.set_yticks(rows, [_name(plan) for plan in plans])
    left.set(xlim=(0, 100), ylim=(len(plans) - 0.5, -0.5), xlabel="share of the SMs' time (%)")
    left.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, fontsize=9)
    costs = [plan.microseconds / best.microseconds for plan in plans]
    colours = [style.INK if plan is best else style.GREY for plan in plans]
    draw_bars(right, [""] * len(plans), costs, "{:.2f}".format, colours)
    right.set_xlabel("predicted time (best = 1)")
    useful = _shares(best, m, n, multiprocessors)[0]
    facts = {
        "tile": str(best.tile),
        "blocks": f"{best.tile.blocks(m, n) * best.slices:,}",
        "useful work": f"{useful:.0f}%",
    }
    verdict = "matmul picks" if allowed else "the best tile without slices is"
    return style.picture(
        figure,
        f"For {m}×{k}×{n} on {multiprocessors} SMs, {verdict} {_name(best)}",
        "Computed from the shape. The predictions are a model's, not timings.",
        "Bars of useful, wasted and idle time for each tile, beside its predicted time.",
        facts,
    )
