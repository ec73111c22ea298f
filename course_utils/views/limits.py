"""A prediction drawn as one bar for each limit."""

from course_utils import units
from course_utils.predictor import Prediction
from course_utils.views import style
from course_utils.views.charts import draw_bars
from course_utils.views.style import Picture


def limit_plot(prediction: Prediction) -> Picture:
    """The time that each limit needs, beside the time of the whole."""
    bounds, total = prediction.bounds, units.duration(prediction.ms)
    figure, (ax,) = style.canvas(1.3 + 0.23 * (len(bounds) + 1))
    colours = [style.BAD if name == prediction.limit else style.GREY for name in bounds]

    def label(ms: float) -> str:
        return units.duration(ms) if ms > prediction.ms / 1000 else "next to none" if ms else "none"

    times = [prediction.ms, *bounds.values()]
    draw_bars(ax, ["all together", *bounds], times, label, [style.INK, *colours])
    ax.get_yticklabels()[0].set_fontweight("bold")
    ax.set_xlabel("predicted time (ms)")
    longest = sorted(bounds, key=lambda name: -bounds[name])[:3]
    alt = "; ".join(f"{name} {label(bounds[name])}" for name in longest)
    return style.picture(
        figure,
        f"{prediction.name} would take {total}. Its limit: {prediction.limit}",
        f"All {prediction.origin}. Each bar is the time that one limit would take by itself.",
        f"A bar for each limit. The longest: {alt}.",
        {"What to try": str(prediction.advice)},
    )
