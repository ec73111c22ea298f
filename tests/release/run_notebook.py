"""Runs a released notebook's cells in IPython, and prints the keys that it looked up."""

import json
import os
import sys
import traceback
from pathlib import Path

from IPython.core.interactiveshell import InteractiveShell

from course_utils.measure import origin


class StrictShell(InteractiveShell):
    def showtraceback(self, *args, **options):  # also called when a value fails to show itself
        traceback.print_exc()
        os._exit(1)


asked, look_up = {}, origin.look_up


def watched(key, title, *rest):
    asked[key] = title
    return look_up(key, title, *rest)


origin.look_up = watched
shell = StrictShell.instance()
for cell in Path(sys.argv[1]).read_text(encoding="utf-8").split("# %%\n"):
    shell.run_cell(cell, store_history=True).raise_error()
print("\n" + json.dumps(asked))
