import numpy as np
import pytest
from numba import cuda, float32

from course_utils import trace, units
from course_utils.lessons.lesson04.figures import tile_explorer
from course_utils.views import bank_picture, sector_picture, table, traffic_plot
from course_utils.views.explorer import Control, Explorer
from course_utils.views.style import Picture


@cuda.jit
def strided(a, out):
    shared = cuda.shared.array(128, float32)  # <script>alert(1)</script>
    i = cuda.threadIdx.x
    shared[4 * i] = a[2 * i]
    out[i] = shared[4 * i]


@pytest.fixture(scope="module")
def report():
    return trace(strided)[1, 32](np.ones(64, np.float32), np.zeros(32, np.float32))


def test_source_shown_as_html_is_escaped(report):
    assert "<script>" in repr(report)
    assert "<script>" not in report._repr_html_() and "&lt;script&gt;" in report._repr_html_()
    assert "<i>" not in table([{"<i>": "<i>"}], "<i>")._repr_mimebundle_()["text/html"]
    assert '"<i>' not in Picture(b"png", '"<i>', {"<i>": '"<i>'}).html


def test_pictures_are_drawn_from_any_trace(report):
    assert "a[2 * i]: 8 sectors, 128 of 256 bytes used" in sector_picture(report).alt
    assert "4 bytes a lane, 4 wavefronts" in bank_picture(report).alt
    picture = traffic_plot(report, title="Half is wasted")
    assert "requests 256 B, moves 384 B" in picture.alt and picture.png.startswith(b"\x89PNG")


def test_a_picture_of_the_wrong_memory_is_refused(report):
    with pytest.raises(ValueError, match="shared memory"):
        bank_picture(report.select("global"))


def make_explorer():
    return Explorer(
        lambda size, index: Picture(b"", f"{index} of {size}"),
        size=Control("size", range(1, 9), 8),
        index=Control("index", lambda chosen: range(chosen["size"]), 6),
    )


def test_an_explorer_keeps_its_own_state_and_its_controls_in_range():
    moved, still = make_explorer(), make_explorer()
    moved.widgets["size"].value = 3
    assert (moved.picture.alt, still.picture.alt) == ("2 of 3", "6 of 8")
    with pytest.raises(ValueError, match="index cannot be 7"):
        moved.set(index=7)


def test_the_tile_explorer_takes_a_learners_own_kernel():
    def make_careless(tile):
        @cuda.jit
        def careless(x, y, z):  # no tiling, no edges, and it skips the first term
            col, row = cuda.grid(2)
            total = float32(0)
            for k in range(1, x.shape[1]):
                total += x[row, k] * y[k, col]
            z[row, col] = total

        return careless

    explorer = tile_explorer(make_careless, timed_size=16)
    assert explorer.picture.facts["Result"] == "WRONG"
    assert explorer.picture.facts["Global loads"] == f"{2 * 48 * 55 * 64:,}"
    assert "predicted for" in explorer.picture.facts["Time at 16³"]
    assert explorer.picture.facts["Occupancy at 16³"] == "under 1%, limited by the grid"
    assert "out-of-bounds" in explorer.set(m=47).alt
    assert "1,024" in explorer.set(tile=48).alt


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (units.duration(0.0157), "15.7 µs"),
        (units.duration(999.6), "1.00 s"),
        (units.size(768e6), "768 MB"),
        (units.figures(1234.5), "1,230"),
        (units.figures(0.09996), "0.100"),
        (units.flop_rate(float("nan")), "–"),
    ],
)
def test_units(text, expected):
    assert text == expected
