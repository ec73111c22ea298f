"""Times sets of launches on this GPU, for judging the time model.

Usage: python -m tools.time_launches FOLDER SET [SET ...], such as data/timed and unseen.
"""

from __future__ import annotations

import json
import statistics
import sys
from pathlib import Path

from course_utils import gpu
from course_utils.launch import Launch
from course_utils.measure.record import machine
from course_utils.measure.stopwatch import quiet_launches, time_on_gpu
from course_utils.measure.timing import to_device
from tools.accuracy import GPUS, launches


def milliseconds(launch: Launch) -> float:
    with quiet_launches():
        run, args = launch.kernel[launch.grid, launch.block], to_device(launch.args)
        return float(f"{statistics.median(time_on_gpu(lambda: run(*args))):.4g}")


if __name__ == "__main__":
    folder, *sets = sys.argv[1:]
    short = next(name for name in GPUS if name in gpu().name)
    for name in sets:
        times = {case: {"ms": milliseconds(launch)} for case, launch in launches(name)}
        path = Path(folder, name, f"{short.lower()}.json")
        path.parent.mkdir(parents=True, exist_ok=True)
        content = {"machine": {"gpu": gpu().name, **machine()}, **times}
        path.write_text(json.dumps(content, indent=1) + "\n")
        print(f"Wrote {len(times)} times to {path}")
