"""The errors that a launch raises: the learner's mistakes, and the course's."""

import textwrap
from html import escape
from typing import Any, Literal

Kind = Literal[
    "out-of-bounds", "race", "barrier", "uninitialized", "launch", "unsupported", "limit"
]


class InternalError(RuntimeError):
    """A bug in the course. The exception that it was raised from has the traceback."""


class KernelError(Exception):
    """A mistake in a kernel or its launch. `kind` classifies it; `line` is where, if known."""

    def __init__(self, kind: Kind, message: str, line: int | None = None) -> None:
        super().__init__(kind, message, line)
        self.kind = kind
        self.message = message
        self.line = line

    def __str__(self) -> str:
        return self.message

    def _render_traceback_(self) -> list[str]:
        """Make IPython show the diagnosis in place of a traceback."""
        lines = (textwrap.fill(line, 100) for line in self.message.splitlines())
        return [f"KernelError ({self.kind})", *lines]

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(f"KernelError ({self.kind})\n{self.message}")

    def _repr_html_(self) -> str:
        return (
            '<div style="border-left: 4px solid #D55E00; padding: 4px 10px; white-space: pre-wrap; '
            f'font-family: monospace"><b>KernelError ({self.kind})</b>\n'
            f"{escape(self.message)}</div>"
        )
