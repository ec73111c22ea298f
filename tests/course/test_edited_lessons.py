"""Every lesson with a size changed, and with a kernel changed, on a machine with no GPU."""

import os
import re

import nbformat
import pytest
from edits import EDITS

from course_utils import settings, units
from tools.runner import run

REASONS = "needs? a GPU|needs the CUDA compiler"
# A time or a speed, with no mark before it. Times that others reported are named as such.
UNMARKED = r"(?<![≈\d.,])[\d.,]+ (µs|ms|[GT]FLOP/s)"


def edited(name, folder):
    (path,) = settings.pick_lessons(settings.NOTEBOOKS, [name[:2]])
    notebook = nbformat.read(path, 4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for old, new in EDITS[name]:
        assert any(old in cell.source for cell in cells), f"The lesson no longer has {old}."
        for cell in cells:
            cell.source = cell.source.replace(old, new)
    nbformat.write(notebook, folder / path.name)
    notebook, _ = run(folder / path.name, "None")
    if keep := os.environ.get("KEEP_EDITED_LESSONS"):  # a folder, for looking at their figures
        nbformat.write(notebook, f"{keep}/{name}.ipynb")
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def test_every_lesson_is_edited_both_ways():
    lessons = [path.name[:2] for path in settings.lessons()]
    assert list(EDITS) == [f"{number}-{way}" for number in lessons for way in ("size", "kernel")]


@pytest.mark.parametrize("name", EDITS)
def test_an_edited_lesson_runs_and_explains_every_number(name, tmp_path):
    outputs = edited(name, tmp_path)
    assert [x for x in outputs if x.output_type == "error" or x.get("name") == "stderr"] == []
    texts = [output.get("text") or output["data"]["text/plain"] for output in outputs]
    assert any("predicted for NVIDIA H100" in text for text in texts)
    for text in texts:
        assert not re.search(r"\bnan\b|\binf\b|There is no finding", text), text
        if units.UNKNOWN in text or "not timed" in text:
            assert re.search(REASONS, text), text
        if units.ABOUT in text:
            assert "predicted" in text, text
        if re.search(UNMARKED, text):
            assert re.search("recorded on|reported|Reported", text), text
