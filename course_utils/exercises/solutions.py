"""Runs an exercise's solution beside the learner's answer, without showing its code."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from course_utils import settings
from course_utils.exercises.checker import check
from course_utils.source import python_function

T = TypeVar("T")


def solution(name: str, names: Mapping[str, Any]) -> Any:
    """The last function in the solution to exercise `name`, defined among a lesson's `names`."""
    path = settings.NOTEBOOKS / "solutions" / f"{name}.py"
    text, scope = path.read_text(encoding="utf-8"), dict(names)
    exec(compile(text, path, "exec"), scope)
    return scope[text.rpartition("\ndef ")[2].partition("(")[0]]


def yours_and_solution(name: str, answer: Any, run: Callable[[Any, str], T]) -> list[T]:
    """`run(kernel, label)` for the answer if its results are right, and then for the solution.

    An answer that is over budget is run too, so that each step of a cure can be measured.
    """
    function = python_function(answer)
    if function is None:
        raise TypeError(f"Expected a @cuda.jit function, not {type(answer).__name__}.")
    right = check(name, answer).status in ("passed", "over budget")
    yours = [run(answer, "yours")] if right else []
    return [*yours, run(solution(name, function.__globals__), "solution")]
