"""Runs lessons on the GPU under nbval, and saves what they measured as a recording."""

import datetime
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

from course_utils import settings
from course_utils.hardware import gpu_available
from course_utils.measure import origin, recordings
from course_utils.measure.child import ChildError, call_in_child
from course_utils.measure.device import gpu
from course_utils.measure.rates import measure_rates
from course_utils.measure.recordings import RecordingError
from course_utils.measure.toolchain import compiler_version, driver_version, installed


def record(notebooks: Sequence[Path], folder: Path, jobs: int = 1) -> bool:
    """Save the GPU's rates, and the lessons that pass, to its file in `folder`. True if all did.

    With several `jobs` lessons compile and count side by side, and take turns on the GPU.
    """
    if not gpu_available():
        raise RecordingError(
            "Recording needs a GPU. `count-the-loads doctor` says what is missing."
        )
    os.environ.pop(settings.RECORDED, None)
    where = machine()
    rates = _rates(where)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(jobs) as pool:
        try:
            runs = list(pool.map(lambda path: _run(path, Path(scratch), jobs), notebooks))
        except KeyboardInterrupt:
            pool.shutdown(cancel_futures=True)
            raise
    lessons = {
        notebook.stem: {**where, "entries": entries}
        for notebook, entries in zip(notebooks, runs, strict=True)
        if entries is not None
    }
    if lessons or rates:
        print(f"Wrote {recordings.save_lessons(folder, origin.current().gpu, lessons, rates)}")
    return bool(rates) and len(lessons) == len(notebooks)


def _rates(where: dict[str, Any]) -> dict[str, Any] | None:
    """The microbenchmarks run in a process of their own, which gives the GPU's memory back."""
    try:
        found = call_in_child(_run_microbenchmarks)
    except ChildError as error:
        print(f"The microbenchmarks failed, and are not recorded:\n{error}", flush=True)
        return None
    print("microbenchmarks: done", flush=True)
    return where | found


def _run_microbenchmarks() -> dict[str, Any]:
    return {"gpu": asdict(gpu()), "value": asdict(measure_rates(gpu()))}


def _run(notebook: Path, scratch: Path, jobs: int) -> dict[str, Any] | None:
    journal = scratch / f"{notebook.stem}.jsonl"
    journal.touch()
    environment = {**os.environ, settings.JOURNAL: str(journal)}
    if jobs > 1:
        environment[settings.LOCK] = str(scratch / "gpu.lock")
    command = [sys.executable, "-m", "pytest", "--nbval-lax", "--nbval-current-env", "-q"]
    command += ["--noconftest", "-p", "no:cacheprovider", "--color=no", str(notebook)]
    start = time.monotonic()
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    entries: dict[str, Any] = {}
    for line in journal.read_text(encoding="utf-8").splitlines():
        entries = json.loads(line) | entries
    if done.returncode:
        print(
            f"{notebook.stem} failed, and is not recorded:\n{done.stdout}{done.stderr}", flush=True
        )
        return None
    seconds = time.monotonic() - start
    print(f"{notebook.stem}: passed, {len(entries)} entries, {seconds:.0f} s", flush=True)
    return dict(reversed(entries.items()))


def machine() -> dict[str, Any]:
    """Today's date, this machine's CPU and its software versions."""
    cpuinfo = Path("/proc/cpuinfo")
    cpu = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    packages = "numba", "numba-cuda", "numpy", "cupy-cuda12x", "cupy-cuda13x"
    return {
        "date": datetime.date.today().isoformat(),
        "cpu": cpu[1] if cpu else platform.processor(),
        "software": {
            "python": platform.python_version(),
            "compiler": compiler_version(),
            "driver": driver_version(),
            **{name: version for name in packages if (version := installed(name))},
        },
    }
