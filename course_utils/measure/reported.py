"""Figures that other programmers reported. They are quoted, never mixed with ours."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from course_utils import settings
from course_utils.units import duration


@dataclass(frozen=True)
class ReportedTime:
    name: str
    ms: float
    hardware: str

    def __repr__(self) -> str:
        return f"{self.name}: {duration(self.ms)} reported on {self.hardware}"


@dataclass(frozen=True)
class Reported:
    """The times of one public report. `report["GPU add"].ms` picks one."""

    times: tuple[ReportedTime, ...]
    counts: Mapping[str, int]  # figures that are not times

    def __getitem__(self, name: str) -> ReportedTime:
        return {time.name: time for time in self.times}[name]

    def __iter__(self) -> Iterator[ReportedTime]:
        return iter(self.times)

    def __repr__(self) -> str:
        return "\n".join(map(repr, self.times))


def reported(puzzle: str) -> Reported:
    """The figures in data/reported/<puzzle>.json."""
    content = json.loads((settings.DATA / "reported" / f"{puzzle}.json").read_bytes())
    times = tuple(ReportedTime(**time) for time in content.get("times", ()))
    return Reported(times, content.get("counts", {}))
