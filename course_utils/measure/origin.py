"""The one switch between measuring on this machine's GPU and reading a recording."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from course_utils import settings
from course_utils.hardware import gpu_available
from course_utils.measure import recordings

# Titles of what was looked for in the recording and not found.
unrecorded: list[str] = []


@dataclass(frozen=True)
class Origin:
    """Where a time or a hardware count came from."""

    label: Literal["measured", "recorded", "predicted"]
    gpu: str
    on_host: bool = False  # timed by the CPU's clock, on the machine that holds the GPU
    rougher: str = ""  # why a prediction is less sure than usual

    def __str__(self) -> str:
        if self.label == "predicted":
            return f"predicted for {self.gpu}" + f" (rougher: {self.rougher})" * bool(self.rougher)
        return f"{self.label} on {'a machine with ' * self.on_host}{self.gpu}"


def live() -> bool:
    """Whether times are measured here and now."""
    return not settings.recorded_mode_forced() and gpu_available()


def current() -> Origin:
    if live():
        from numba import cuda

        name = cuda.get_current_device().name
        return Origin("measured", name.decode() if isinstance(name, bytes) else name)
    return recorded()


def recorded(holding: str | None = None) -> Origin:
    recording = recordings.chosen(holding)
    return Origin("recorded", recording.gpu if recording else "no GPU yet")


def obtain(kind: str, key: str, title: str, measure: Callable[[], Any]) -> Any:
    """`measure()` where there is a GPU; elsewhere what it gave in the recording, or None."""
    return note(kind, key, title, measure()) if live() else look_up(key, title)


def look_up(key: str, title: str, holding: str | None = None) -> Any:
    recording = recordings.chosen(holding)
    value = recording.find(key, title) if recording else None
    if value is None:
        unrecorded.append(title)
    return value


def note(kind: str, key: str, title: str, value: Any) -> Any:
    """Pass a fresh measurement on, and add it to the recording if one is being made."""
    if journal := os.environ.get(settings.JOURNAL):
        with open(journal, "a", encoding="utf-8") as file:
            print(json.dumps({key: {"kind": kind, "title": title, "value": value}}), file=file)
    return value


def use_recording(gpu: str | None) -> None:
    """Show the recording whose name contains `gpu`, even where there is a GPU. None undoes it."""
    names = settings.RECORDED, settings.GPU
    for name in names:
        os.environ.pop(name, None)
    if gpu is not None:
        os.environ.update(zip(names, ("1", gpu), strict=True))
        try:
            recordings.chosen()
        except recordings.RecordingError:
            use_recording(None)
            raise
