"""What learners hold from release 0.1 (commit 5cf8329). The files beside this must never change.

notebooks/ is the code of its lessons, recording.json.gz its H100 recording, and names.txt its
modules, each with its public names.
"""

import gzip
import json
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from course_utils import settings
from course_utils.measure import recordings
from tools.runner import recorded_mode

HERE = Path(__file__).parent
RECORDING = gzip.decompress((HERE / "recording.json.gz").read_bytes())
NAMES = {
    line.split()[0]: line.split()[1:] for line in (HERE / "names.txt").read_text().splitlines()
}


@pytest.mark.parametrize("notebook", sorted(HERE.glob("notebooks/*")), ids=lambda path: path.stem)
def test_a_released_notebook_runs_and_finds_its_times(notebook, tmp_path):
    (tmp_path / "recordings").mkdir()
    (tmp_path / "recordings" / "my-h100.json").write_bytes(RECORDING)
    command = [sys.executable, HERE / "run_notebook.py", notebook]
    environment = os.environ | recorded_mode() | {"IPYTHONDIR": str(tmp_path)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    asked = json.loads(done.stdout.splitlines()[-1])
    shown = json.loads(RECORDING)["lessons"][notebook.stem]["entries"]
    shown.pop("gpu", None)  # a lesson may ask for it only in order to compile
    assert [entry["title"] for key, entry in shown.items() if key not in asked] == []
    for path in settings.SHIPPED_RECORDINGS.glob("*.json"):  # for a learner with none of their own
        shipped = recordings.load(path).values
        assert [entry["title"] for key, entry in shown.items() if key not in shipped] == []


@pytest.mark.parametrize("module", NAMES)
def test_a_released_module_keeps_its_names(module):
    if module.endswith("intrinsics"):
        pytest.importorskip("numba_cuda")
    found = import_module(module)
    assert [name for name in NAMES[module] if not hasattr(found, name)] == []
