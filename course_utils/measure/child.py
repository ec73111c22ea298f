"""Calls a function in a new Python process, even one that was defined in a notebook."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from numba import cloudpickle

from course_utils import settings


class ChildError(RuntimeError):
    """The new process failed. The message is what it printed."""


def call_in_child(function: Callable[..., Any], *args: Any, under: Sequence[str] = ()) -> Any:
    """`function(*args)` in a fresh process, started through the command `under` if one is given."""
    with tempfile.TemporaryDirectory() as folder:
        mailbox = Path(folder, "call.pickle")
        with mailbox.open("wb") as file:
            cloudpickle.dump((function, args), file)
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        environment.pop(settings.JOURNAL, None)
        start = f"from {__name__} import _serve; _serve({str(mailbox)!r})"
        done = subprocess.run(
            [*under, sys.executable, "-c", start], env=environment, capture_output=True, text=True
        )
        if done.returncode:
            raise ChildError(done.stdout + done.stderr)
        return pickle.loads(mailbox.read_bytes())


def _serve(mailbox: str) -> None:
    with open(mailbox, "rb") as file:
        function, args = pickle.load(file)
    Path(mailbox).write_bytes(pickle.dumps(function(*args)))
