"""Checks of a lesson that has just run. Each runs in the lesson's own kernel, on its names."""

from __future__ import annotations

import ast
import gc
import itertools
import re
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbformat

from course_utils import check
from course_utils.measure import origin
from course_utils.views.explorer import Explorer
from tools.prose import false_claims, filled
from tools.runner import has_recorded_compiler

Names = dict[str, Any]
WRONG_ANSWERS = Path(__file__).parents[1] / "tests" / "wrong_answers"
QUICK_SECONDS = 0.6  # twice what bench_explorers is held to, as tests share a busy machine


def recording(path: Path, names: Names) -> None:
    """Every kernel that the lesson times has a current recording."""
    assert not origin.unrecorded, f"Not recorded; run `make record`: {origin.unrecorded}"


def prose(path: Path, names: Names) -> None:
    """Every figure in the text is current, and every claim is true."""
    texts = _comparable(path)
    stale = [text for text in texts if filled(text, names) != text]
    assert not stale, f"Out of date; run `make notebooks`, then read the text again: {stale}"
    claims(path, names)


def claims(path: Path, names: Names) -> None:
    false = false_claims("\n".join(_comparable(path)), names)
    assert not false, "The text makes false claims:\n" + "\n".join(false)


def _comparable(path: Path) -> list[str]:
    """The text, less what quotes a prediction if another compiler would change that."""
    same = has_recorded_compiler()
    return [
        x for x in _cells(path, "markdown") if same or not re.search(r"\.prediction|\.limit", x)
    ]


def exercises(path: Path, names: Names) -> None:
    """Each stub is not attempted, each solution passes, and each wrong answer fails as it says."""
    calls = [
        node
        for cell in _cells(path, "code")
        for node in ast.walk(ast.parse(cell))
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "check"
    ]
    assert len(calls) >= 2, "A lesson has at least two exercises."
    for call in calls:
        name, answer = ast.literal_eval(call.args[0]), ast.unparse(call.args[1])
        assert check(name, eval(answer, names)).status == "not attempted", name
        assert f'data-solution="{name}"' in "".join(_cells(path, "markdown")), name
        wrong = sorted(WRONG_ANSWERS.glob(f"{name}__*.py"))
        assert wrong, f"{name} has no wrong answer in {WRONG_ANSWERS.name}"
        for file in [path.parent / "solutions" / f"{name}.py", *wrong]:
            code, scope = file.read_text(encoding="utf-8"), dict(names)
            exec(compile(code, file, "exec"), scope)
            expected = code.removeprefix("# ").split(":")[0] if file in wrong else "passed"
            for seed in range(2):
                verdict = check(name, eval(answer, scope), seed)
                assert verdict.status == expected, f"{file.name}, seed {seed}: {verdict}"
            if verdict and hasattr(eval(answer, scope), "py_func"):
                assert "predicted for" in repr(verdict), f"{file.name}: {verdict}"


def explorers(path: Path, names: Names) -> None:
    """Each explorer draws at its extreme settings, quickly, and moves no other explorer."""
    found = all_explorers()
    assert found, "A lesson has an explorer."
    for explorer in found:
        others = [(other, other.picture) for other in found if other is not explorer]
        seconds = statistics.median(move_through_extremes(explorer))
        if seconds >= QUICK_SECONDS:  # one that predicts is slow until it knows each kernel
            seconds = statistics.median(move_through_extremes(explorer))
        assert seconds < QUICK_SECONDS, f"A typical move takes {seconds:.2f} s of CPU time."
        assert all(other.picture is picture for other, picture in others)


def all_explorers() -> list[Explorer]:
    return [thing for thing in gc.get_objects() if type(thing) is Explorer]


def move_through_extremes(explorer: Explorer) -> Iterator[float]:
    """Move each control to its ends, alone and with the others; yield each move's CPU seconds."""
    start, pictures = dict(explorer.settings), {explorer.picture.html}
    for name, widget in explorer.widgets.items():
        menu = isinstance(widget.value, str)
        for value in widget.options if menu else (widget.options[0], widget.options[-1]):
            if value != widget.value:
                yield _move(explorer, widget, value)
                pictures.add(explorer.picture.html)
        explorer.set(**start)
        assert explorer.settings[name] == start[name]
    assert len(pictures) > len(explorer.widgets) / 2, "The controls barely change the picture."
    for ends in (0,), (-1,), (0, -1), (-1, 0):
        for widget, end in zip(explorer.widgets.values(), itertools.cycle(ends)):
            if widget.value != widget.options[end]:
                yield _move(explorer, widget, widget.options[end])
    explorer.set(**start)


def _move(explorer: Explorer, widget: Any, value: Any) -> float:
    before, start = explorer.picture, time.process_time()
    widget.value = value
    assert explorer.picture is not before and explorer.picture.alt, explorer.settings
    return time.process_time() - start


def _cells(path: Path, kind: str) -> list[str]:
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == kind]
