"""An explorer: a few controls, and a picture that is drawn again when one of them moves."""

import gc
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import ipywidgets as widgets

from course_utils.errors import InternalError, KernelError
from course_utils.views.style import Picture

Settings = Mapping[str, Any]


@dataclass(frozen=True)
class Control:
    """A slider over `options`, or a menu if they are words.

    `options` may be a function of the settings of the controls that come before this one.
    """

    label: str
    options: Sequence[Any] | Callable[[Settings], Sequence[Any]]
    value: Any

    def choices(self, settings: Settings) -> tuple[Any, ...]:
        return tuple(self.options(settings) if callable(self.options) else self.options)


class Explorer:
    """Shows `draw(**settings)`, a setting for each control. A saved notebook keeps the picture."""

    def __init__(self, draw: Callable[..., Picture], **controls: Control) -> None:
        self.controls = controls
        self.widgets: dict[str, Any] = {}
        self._draw = draw
        self._adjusting = False
        for name, control in controls.items():
            self.widgets[name] = _widget(control, control.choices(self.settings))
            self.widgets[name].observe(self._moved, "value")
        self._view = widgets.HTML()
        panel = widgets.HBox(
            list(self.widgets.values()), layout={"flex_flow": "row wrap", "max_width": "900px"}
        )
        self._box = widgets.VBox([panel, self._view])
        self.picture = self.set()

    @property
    def settings(self) -> Settings:
        return {name: widget.value for name, widget in self.widgets.items()}

    def set(self, **settings: Any) -> Picture:
        """Move some controls from code, and give the new picture."""
        if unknown := settings.keys() - self.controls.keys():
            raise TypeError(f"No control is called {min(unknown)}: try {', '.join(self.controls)}.")
        self._adjusting = True
        try:
            for name, widget in self.widgets.items():
                choices = self.controls[name].choices(self.settings)
                if choices != tuple(widget.options):
                    kept = widget.value if widget.value in choices else choices[-1]
                    widget.options, widget.value = choices, kept
                if name in settings and settings[name] not in choices:
                    raise ValueError(f"{name} cannot be {settings[name]!r}; it offers {choices}.")
                widget.value = settings.get(name, widget.value)
        finally:
            self._adjusting = False
        try:
            with _collecting_once():
                self.picture = self._draw(**self.settings)
        except KernelError as error:
            self.picture = Picture(b"", f"This cannot run ({error.kind}).\n{error}")
        except InternalError:  # a widget would send it to a log that nobody sees
            self.picture = Picture(b"", traceback.format_exc())
        self._view.value = self.picture.html
        return self.picture

    def _moved(self, _change: Any) -> None:
        if not self._adjusting:
            self.set()

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        view = {"model_id": self._box.model_id, "version_major": 2, "version_minor": 0}
        return self.picture._repr_mimebundle_() | {"application/vnd.jupyter.widget-view+json": view}


@contextmanager
def _collecting_once() -> Iterator[None]:
    """Free a figure while it is young. Left to age, it sets off a pause of a third of a second."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.collect(0)
        if was_enabled:
            gc.enable()


def _widget(control: Control, choices: tuple[Any, ...]) -> Any:
    common = {
        "options": choices,
        "value": control.value,
        "description": control.label,
        "style": {"description_width": "105px"},
        "layout": {"width": "290px"},
    }
    if isinstance(control.value, str):
        return widgets.Dropdown(**common)
    return widgets.SelectionSlider(continuous_update=False, **common)
