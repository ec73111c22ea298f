"""Runs a lesson in recorded mode, and then asks its kernel a question."""

from __future__ import annotations

import ast
import os
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient

from course_utils import settings
from course_utils.measure import recordings
from course_utils.measure.toolchain import compiler_available, compiler_version

ROOT = Path(__file__).resolve().parents[1]


def recorded_mode() -> dict[str, str]:
    """The environment in which a lesson gives its saved outputs."""
    return {
        settings.RECORDED: "1",
        settings.GPU: settings.DEFAULT_GPU,
        settings.PROGRESS: "0",
        "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])),
    }


def run(path: Path, question: str) -> tuple[Any, Any]:
    """The notebook with fresh outputs, and the plain value that the code `question` ends on."""
    notebook = nbformat.read(path, 4)
    *preparation, last = question.splitlines()
    notebook.cells.append(
        nbformat.v4.new_code_cell("\n".join([*preparation, f"print(repr({last}))"]))
    )
    client = NotebookClient(notebook, kernel_name="python3", record_timing=False)
    client.execute(cwd=str(path.parent), env={**os.environ, **recorded_mode()})
    answer = notebook.cells.pop()
    return notebook, ast.literal_eval("".join(output.text for output in answer.outputs))


def has_recorded_compiler() -> bool:
    """Whether predictions here come from the same machine code as those that are saved."""
    recording = recordings.chosen(wanted=settings.DEFAULT_GPU)
    assert recording and recording.rates
    return compiler_available() and compiler_version() == recording.rates["software"]["compiler"]
