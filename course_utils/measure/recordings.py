"""Recording files, one for each GPU: reading, choosing and writing them."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from course_utils import settings

FORMAT = 1

# What the value of each kind of entry must hold.
_VALUE_FIELDS: dict[str, dict[str, Any]] = {
    "gpu": {"name": str, "compute_capability": list, "multiprocessors": int},
    "ceilings": {"bandwidth": float, "flop_rate": float},
    "kernel": {"ms": float, "low": float, "high": float, "runs": int},
    "host": {"steps": list},
    "counters": {"metrics": dict},
    "code": {"ptx": list, "sass": list, "registers": int},
}


class RecordingError(Exception):
    """A recording cannot be found or read."""

    def _render_traceback_(self) -> list[str]:
        return [f"RecordingError: {self}"]


@dataclass(frozen=True)
class Recording:
    """What the lessons measured on one GPU. Each lesson holds its date, machine and entries."""

    path: Path
    gpu: str
    lessons: Mapping[str, Mapping[str, Any]]
    rates: Mapping[str, Any] | None = None  # the microbenchmarks' date, machine, "gpu" and "value"
    retired: Mapping[str, Any] = field(default_factory=dict)  # entries of no lesson any more

    @cached_property
    def values(self) -> Mapping[str, Any]:
        """Every entry's value, by key.

        Of lessons that share a key the earliest wins, so the course quotes one figure. Lessons
        that time the CPU come first, so their CPU and GPU times are from the same run.
        """

        def rank(name: str) -> tuple[bool, str]:
            entries = self.lessons[name]["entries"].values()
            return all(entry["kind"] != "host" for entry in entries), name

        current = (self.lessons[x]["entries"] for x in sorted(self.lessons, key=rank, reverse=True))
        return {key: x["value"] for each in (self.retired, *current) for key, x in each.items()}

    def find(self, key: str, title: str) -> Any:
        """An entry's value, or None. Different code could share a former key, but not a title."""
        if key in self.values:
            return self.values[key]
        old = (each["entries"].get(getattr(key, "former", key)) for each in self.lessons.values())
        return next(
            (entry["value"] for entry in old if entry and entry.get("title") == title), None
        )


def load(path: Path) -> Recording:
    try:
        status = path.stat()
        return _load(path.resolve(), status.st_mtime_ns, status.st_size)
    except (OSError, ValueError) as error:
        raise RecordingError(
            f"The recording {path} cannot be read: {error}. "
            "Restore the file, or delete it and record again."
        ) from None


@lru_cache(maxsize=8)
def _load(path: Path, *_version: int) -> Recording:
    content = json.loads(path.read_bytes())
    _require(content, "the file", {"format": int})
    if content["format"] > FORMAT:
        raise RecordingError(
            f"The recording {path} is in format {content['format']}, which is newer than this "
            f"version of the course reads ({FORMAT}). Upgrade count-the-loads, or move the file."
        )
    _require(content, "the file", {"gpu": str, "lessons": dict})
    for name, lesson in content["lessons"].items():
        _require(lesson, f"lesson {name}", {"entries": dict})
    _require(retired := content.get("retired", {}), "retired", {})
    for entries in retired, *(lesson["entries"] for lesson in content["lessons"].values()):
        for key, entry in entries.items():
            _require(entry, f"entry {key}", {"kind": str})
            _require(entry.get("value"), f"entry {key}", _VALUE_FIELDS.get(entry["kind"], {}))
    if rates := content.get("rates"):
        _require(rates, "rates", {"gpu": dict, "value": dict})
        _require(rates["gpu"], "the GPU of rates", _VALUE_FIELDS["gpu"])
        _require(rates["value"], "rates", dict.fromkeys(rates["value"], float))
    return Recording(path, content["gpu"], content["lessons"], rates, retired)


def _require(part: Any, where: str, fields: Mapping[str, Any]) -> None:
    if not isinstance(part, dict):
        raise ValueError(f"{where} is not a JSON object")
    for name, kind in fields.items():
        if not isinstance(part.get(name), int | float if kind is float else kind):
            raise ValueError(f'{where} has no valid "{name}"')


def available() -> list[Path]:
    """The learner's own recordings, then the shipped ones, the default first."""
    shipped = sorted(settings.SHIPPED_RECORDINGS.glob("*.json"))
    shipped.sort(key=lambda path: slug(settings.DEFAULT_GPU) not in path.stem)
    return [*sorted(settings.OWN_RECORDINGS.glob("*.json")), *shipped]


def chosen(holding: str | None = None, wanted: str | None = None) -> Recording | None:
    """The recording to show: the first whose name matches `wanted`, or else the learner's choice.

    With `holding`, the first of them that has that key is preferred.
    """
    paths = available()
    wanted = wanted or os.environ.get(settings.GPU, "")
    matches = [path for path in paths if slug(wanted) in slug(path.stem)]
    if not matches and paths:
        names = ", ".join(path.stem for path in paths)
        raise RecordingError(f"No recording matches {wanted!r}. There are: {names}.")
    if holding:
        matches.sort(key=lambda path: holding not in load(path).values)
    return load(matches[0]) if matches else None


def save_lessons(
    folder: Path,
    gpu: str,
    lessons: Mapping[str, Mapping[str, Any]],
    rates: Mapping[str, Any] | None = None,
) -> Path:
    """Replace these parts of the GPU's file. The old file stays whole until the new one is."""
    path = folder / f"{slug(gpu)}.json"
    old = load(path) if path.exists() else Recording(path, gpu, {})
    merged = dict(sorted({**old.lessons, **lessons}.items()))
    content = {"format": FORMAT, "gpu": gpu, "lessons": merged}
    if rates := rates or old.rates:
        content["rates"] = rates
    earlier = dict(old.retired)  # a copy of an earlier notebook may still ask for one of these
    for lesson in old.lessons.values():
        earlier |= {k: x | {"date": lesson.get("date")} for k, x in lesson["entries"].items()}
    current = {key for lesson in merged.values() for key in lesson["entries"]}
    if retired := {key: entry for key, entry in earlier.items() if key not in current}:
        content["retired"] = retired
    folder.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}.tmp")
    try:
        with draft.open("w", encoding="utf-8") as file:
            print(json.dumps(content, indent=1), file=file, flush=True)
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return path


def slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")
