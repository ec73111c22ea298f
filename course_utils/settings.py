"""The environment variables that the course reads, and where its files are."""

import os
from collections.abc import Sequence
from pathlib import Path

# For learners.
RECORDED = "COUNT_THE_LOADS_RECORDED"  # 1 shows recordings even where there is a GPU
GPU = "COUNT_THE_LOADS_GPU"  # part of the name of the recording to show
PROGRESS = "COUNT_THE_LOADS_PROGRESS"  # 0 hides the progress of long traces

# Set for each lesson while it is being recorded.
JOURNAL = "COUNT_THE_LOADS_JOURNAL"
LOCK = "COUNT_THE_LOADS_LOCK"

DEFAULT_GPU = "H100"  # the recording that the lessons' prose quotes

_PACKAGE = Path(__file__).resolve().parent
_FILES = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parent
DATA = _FILES / "data"
NOTEBOOKS = _FILES / "notebooks"
SHIPPED_RECORDINGS = DATA / "recordings"
OWN_RECORDINGS = Path("recordings")  # beside the learner's notebooks


def recorded_mode_forced() -> bool:
    return os.environ.get(RECORDED, "").strip().lower() not in ("", "0", "false", "no", "off")


def lessons(folder: Path = NOTEBOOKS) -> list[Path]:
    return sorted(folder.glob("[0-9][0-9]_*.ipynb"))


def pick_lessons(folder: Path, starts: Sequence[str]) -> list[Path]:
    """The lessons in `folder` whose names begin with one of `starts`; with none, all of them."""
    found = lessons(folder)
    for start in starts or [""]:
        if not any(path.name.startswith(start) for path in found):
            raise FileNotFoundError(
                f"There is no lesson {start or 'NN'}*.ipynb in {folder}. "
                "`count-the-loads copy DIR` makes a folder of lessons."
            )
    return [path for path in found if path.name.startswith(tuple(starts) or "")]
