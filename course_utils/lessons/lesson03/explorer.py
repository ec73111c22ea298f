"""The sharing explorer: which elements the threads of a patch of C all load."""

from dataclasses import replace
from typing import Any

import numpy as np

from course_utils import units
from course_utils.results import matrices
from course_utils.tracer import watch
from course_utils.views import Control, Explorer, Picture, draw_bars, draw_product, parameter_names
from course_utils.views import plural, style, times_touched

_PATCH = 16  # the matrices are this wide, so one block covers C


def sharing_explorer(kernel: Any) -> Explorer:
    """Pick a patch of outputs, and see which rows and columns its threads load.

    `kernel(a, b, c)` computes one output a thread.
    """
    arrays = matrices(_PATCH, _PATCH, _PATCH)
    touches = watch(kernel, [0])[1, (_PATCH, _PATCH)](*arrays)
    names = parameter_names(kernel)

    def draw(rows: int, columns: int, top: int, left: int) -> Picture:
        patch = np.zeros((_PATCH, _PATCH), bool)
        patch[top : top + rows, left : left + columns] = True
        stores = (touch for touch in touches if touch.action == "store" and touch.array == names[2])
        threads = np.concatenate([t.threads[patch.flat[t.elements]] for t in stores])
        theirs = [
            replace(touch, elements=touch.elements[np.isin(touch.threads, threads)])
            for touch in touches
            if touch.action == "load"
        ]
        from_a, from_b = (times_touched(theirs, name, patch.shape) for name in names[:2])
        loads = from_a.sum() + from_b.sum()
        distinct = np.count_nonzero(from_a) + np.count_nonzero(from_b)
        figure, (grid, bars) = style.quick_canvas(4.2, (0.2, 0.25, 3.6, 3.6), (5.5, 1.3, 3.1, 1.9))
        shade = [(0.3 + 0.7 * n / max(n.max(), 1)) * (n > 0) for n in (from_a, from_b)]
        draw_product(grid, [*shade, patch * 1.0], 1)
        counts = [int(n) for hits in (from_a, from_b) for n in (hits.sum(), np.count_nonzero(hits))]
        labels = [
            f"{matrix}: {what}" for matrix in "AB" for what in ("loads", "different elements")
        ]
        colours = [style.tint(colour, s) for colour in (style.A, style.B) for s in (1, 0.45)]
        draw_bars(bars, labels, counts, units.count, colours)
        bars.set_xlabel("elements")
        title = (
            f"{plural(rows * columns, 'output')}: "
            f"{loads:,} loads of {distinct:,} different elements"
        )
        facts = {
            "Each element of A is loaded": plural(from_a.max(), "time"),
            "Each element of B": plural(from_b.max(), "time"),
            "FLOP per byte if each were loaded once": units.figures(
                2 * _PATCH * rows * columns / (4 * distinct)
            ),
        }
        alt = "The rows of A and the columns of B that the chosen outputs load."
        return style.picture(figure, title, style.source_line(["counted"]), alt, facts)

    sizes = range(1, _PATCH + 1)
    return Explorer(
        draw,
        rows=Control("rows of C", sizes, 2),
        columns=Control("columns of C", sizes, 1),
        top=Control("first row", lambda chosen: range(_PATCH + 1 - chosen["rows"]), 0),
        left=Control("first column", lambda chosen: range(_PATCH + 1 - chosen["columns"]), 0),
    )
