"""Short kernels of the sort that learners write: what each computes, or what is wrong with it."""

import numpy as np
import pytest
import snippets

from course_utils.errors import KernelError
from course_utils.tracer import trace
from course_utils.tracer.runtime import budget

WARNINGS = ("float64", "negative-index", "uncoalesced", "bank-conflict", "quiet")
DIAGNOSES = snippets.read("diagnoses.txt")


def each(cases):
    return pytest.mark.parametrize("snippet", cases, ids=lambda s: f"{s.outcome}: {s.title}")


def marked_line(text):
    lines = enumerate(text.splitlines(), 1)
    return next((number for number, line in lines if line.endswith("# here")), None)


@each([snippet for snippet in DIAGNOSES if snippet.outcome not in WARNINGS])
def test_diagnosis(snippet, monkeypatch):
    if snippet.title == "lock":
        monkeypatch.setattr(budget, "ALLOWANCE", budget.ALLOWANCE / 25)
    text, args = snippet.kernel_text(), snippets.arguments()
    try:
        trace(snippets.load(text).kernel)[snippet.launch](*args)
    except KernelError as error:
        assert error.kind in snippet.outcome.split("|"), error.message
        assert marked_line(text) in (None, error.line), error.message
        np.testing.assert_equal(args, snippets.arguments())
    else:
        assert "fine" in snippet.outcome.split("|")


@each([snippet for snippet in DIAGNOSES if snippet.outcome in WARNINGS])
def test_warning(snippet):
    text = snippet.kernel_text()
    warnings = trace(snippets.load(text).kernel)[snippet.launch](*snippets.arguments()).warnings
    if snippet.outcome == "quiet":
        assert warnings == ()
    else:
        lines = [warning.line for warning in warnings if warning.kind == snippet.outcome]
        assert lines and marked_line(text) in (None, *lines)
