"""One warp's request, drawn from any trace: lanes over sectors, and lanes over banks."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from course_utils.launch import BANK_BYTES, BANKS, SECTOR_BYTES, WARP
from course_utils.tracer import Access, Report, Request, Space, lane_groups
from course_utils.views import style
from course_utils.views.style import Picture

Accesses = Report | Access | Sequence[Access] | Mapping[str, Access]
Box = tuple[float, float, float, float]  # left, bottom, width, height


def draw_boxes(ax: Axes, boxes: Sequence[Box], **look: Any) -> None:
    """Many rectangles as one artist, which is what keeps an explorer quick."""
    corners = [[(x, y), (x + w, y), (x + w, y + h), (x, y + h)] for x, y, w, h in boxes]
    ax.add_collection(PolyCollection(corners, **look), autolim=False)


def plural(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def draw_sectors(ax: Axes, request: Request, colour: str) -> None:
    """Lanes along the top, each joined to its bytes in the sectors below."""
    active = {lane: at for lane, at in enumerate(request.addresses) if at is not None}
    spans = [(at, at + request.width - 1) for at in active.values()]
    sectors = sorted({byte // SECTOR_BYTES for span in spans for byte in span})
    place: dict[int, float] = {}
    end = 0.0
    for sector in sectors:  # a stretch of untouched sectors shrinks to a gap
        end += 0.35 if place and sector - 1 not in place else 0
        place[sector], end = end, end + 1
    scale = min(WARP / end, 6)
    left = {sector: (WARP - end * scale) / 2 + at * scale for sector, at in place.items()}

    def x_of(byte: int) -> float:
        return left[byte // SECTOR_BYTES] + byte % SECTOR_BYTES / SECTOR_BYTES * scale

    wide = request.width / SECTOR_BYTES * scale
    fills = [style.tint(colour, 0.3) if lane in active else "white" for lane in range(WARP)]
    lanes = [(lane, 2.0, 1.0, 0.7) for lane in range(WARP)]
    draw_boxes(ax, lanes, facecolors=fills, edgecolors=style.GREY, linewidths=0.5)
    wires = [[(lane + 0.5, 2), (x_of(at) + wide / 2, 0.7)] for lane, at in active.items()]
    ax.add_collection(LineCollection(wires, colors=colour, linewidths=0.8), autolim=False)
    outlines = [(x, 0.0, scale, 0.7) for x in left.values()]
    draw_boxes(ax, outlines, facecolors=style.PALE)
    used = [(x_of(at), 0.0, max(wide, 0.12), 0.7) for at in set(active.values())]
    draw_boxes(ax, used, facecolors=colour, edgecolors="white", linewidths=0.5 * (wide > 0.2))
    draw_boxes(ax, outlines, facecolors="none", edgecolors=style.INK, linewidths=0.9)
    words: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": 8}
    for lane in (*range(0, WARP, 4), WARP - 1):
        ax.text(lane + 0.5, 2.33, str(lane), **words)
    for sector in sectors[:: -(-len(sectors) // 8)]:
        ax.text(left[sector] + scale / 2, -0.3, f"{sector:,}", **words)
    for y, name in (2.33, "lane"), (0.35, "sector"):
        ax.text(-0.4, y, name, ha="right", va="center", fontsize=9)
    ax.set(xlim=(-2.6, WARP + 0.3), ylim=(-0.6, 2.8))
    ax.set_axis_off()


def bytes_used(request: Request) -> int:
    return len(set(request.addresses) - {None}) * request.width


def describe_sectors(request: Request) -> str:
    used = bytes_used(request)
    moved = request.cost * SECTOR_BYTES
    return f"{plural(request.cost, 'sector')}, {used} of {moved:,} bytes used"


def draw_banks(ax: Axes, access: Access, request: Request, labels: bool = True) -> None:
    """Banks across and wavefronts down. A box is one word, or one wide access, with its lane."""
    span = max(request.width // BANK_BYTES, 1)
    boxes, clashes, texts = [], [], []
    top = 0
    for group in lane_groups(request, access.action):
        readers = defaultdict(list)
        for lane in group:
            if (at := request.addresses[lane]) is not None:
                readers[at // BANK_BYTES].append(lane)
        depth: dict[int, int] = defaultdict(int)
        for word, lanes in readers.items():
            bank = word % BANKS
            boxes.append((bank - 0.5, top + depth[bank] + 0.5, span, 1))
            clashes.append(depth[bank] > 0)
            texts.append(_name_lanes(lanes, span))
            depth[bank] += 1
        top += max(depth.values(), default=0)
    rows = max(top, request.cost)
    served = style.tint(style.colour_of(access.array), 0.35)
    fills = [style.BAD if clash else served for clash in clashes]
    draw_boxes(ax, boxes, facecolors=fills, edgecolors="white", linewidths=1)
    for (x, y, w, _), clash, text in zip(boxes, clashes, texts, strict=True) if labels else ():
        ink = "white" if clash else style.INK
        ax.text(x + w / 2, y + 0.55, text, ha="center", va="center", fontsize=7.5, color=ink)
    ax.set(
        xlim=(-0.5, BANKS - 0.5), ylim=(rows + 0.5, 0.5), xticks=[*range(0, BANKS, 4), BANKS - 1]
    )
    ax.set_yticks(range(1, rows + 1) if rows <= 4 else [1, rows // 2, rows])
    ax.set_facecolor("#f6f6f6")


def _name_lanes(lanes: list[int], span: int) -> str:
    if len(lanes) == 1:
        return str(lanes[0])
    if span > 1 and lanes[-1] - lanes[0] == len(lanes) - 1:
        return f"{lanes[0]}–{lanes[-1]}"
    return ", ".join(map(str, lanes)) if len(lanes) <= span // 2 else f"×{len(lanes)}"


def describe_banks(request: Request) -> str:
    return f"{request.width} bytes a lane, {plural(request.cost, 'wavefront')}"


def _labelled(accesses: Accesses, space: Space) -> list[tuple[str, Access]]:
    if isinstance(accesses, Report):
        accesses = accesses.select(space)
    elif isinstance(accesses, Access):
        accesses = [accesses]
    if isinstance(accesses, Mapping):
        labelled = list(accesses.items())
    else:
        labelled = [(f"{access.action} {access.text}", access) for access in accesses]
    if not labelled or any(access.space != space for _, access in labelled):
        raise ValueError(f"This picture needs accesses to {space} memory, and no others.")
    return labelled


def sector_picture(
    accesses: Accesses, title: str = "What one warp asks of global memory"
) -> Picture:
    """The costliest request of each global access: a report's, some of them, or a named few."""
    labelled = _labelled(accesses, "global")
    figure, axes = style.canvas(0.6 + 1.45 * len(labelled), rows=len(labelled))
    captions = [f"{name}: {describe_sectors(access.worst)}" for name, access in labelled]
    for ax, (_, access), caption in zip(axes, labelled, captions, strict=True):
        draw_sectors(ax, access.worst, style.colour_of(access.array))
        ax.set_title(caption, loc="left", fontsize=10)
    source = "One warp's request, counted by the tracer. Grey bytes are moved but not used."
    alt = f"A warp's 32 lanes joined to the 32-byte sectors that they touch. {'; '.join(captions)}."
    return style.picture(figure, title, source, alt)


def bank_picture(accesses: Accesses, title: str = "What one warp asks of shared memory") -> Picture:
    """The costliest request of each shared access: a report's, some of them, or a named few."""
    labelled = _labelled(accesses, "shared")
    heights = [
        max(0.15 * access.worst.cost, 0.24 * min(access.worst.cost, 2)) for _, access in labelled
    ]
    figure, axes = style.canvas(
        0.95 + sum(heights) + 0.6 * len(labelled), rows=len(labelled), height_ratios=heights
    )
    captions = [f"{name}: {describe_banks(access.worst)}" for name, access in labelled]
    for ax, (_, access), caption in zip(axes, labelled, captions, strict=True):
        draw_banks(ax, access, access.worst)
        ax.set_title(caption, loc="left", fontsize=10)
    axes[-1].set_xlabel("bank")
    figure.supylabel("wavefront", fontsize=10)
    source = (
        "One warp's request, counted by the tracer. Boxes name lanes; ×n is n lanes on a word. "
        "Red boxes wait because of a conflict."
    )
    alt = f"A warp's lanes over the 32 banks, a row for each wavefront. {'; '.join(captions)}."
    return style.picture(figure, title, source, alt)
