"""The view that each kind of value shows itself through. Views are loaded only then."""

from typing import Any

from course_utils.display import bundle
from course_utils.predictor import Prediction
from course_utils.results import Result
from course_utils.tracer import Report


@bundle.register
def _report(report: Report) -> dict[str, Any]:
    from course_utils.views.listing import listing_html, listing_text

    return {"text/plain": listing_text(report), "text/html": listing_html(report)}


@bundle.register
def _result(result: Result) -> dict[str, Any]:
    from course_utils.views.tables import compare

    return compare(result)._repr_mimebundle_()


@bundle.register
def _prediction(prediction: Prediction) -> dict[str, Any]:
    from course_utils.views.limits import limit_plot

    return limit_plot(prediction)._repr_mimebundle_()
