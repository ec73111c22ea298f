"""Runs the lessons in recorded mode, audits each after its last cell, and skips what cannot run."""

import os
from collections import defaultdict

import nbformat
import nbval.kernel
import pytest
from nbval.plugin import IPyNbCell, IPyNbFile

from course_utils.measure import toolchain
from tools.runner import has_recorded_compiler, recorded_mode

AUDITS = "recording", "prose", "exercises", "explorers"
NEEDS = {
    "gpu": ("a GPU", toolchain.gpu_available),
    "compiler": ("the CUDA compiler", toolchain.compiler_available),
}


def pytest_configure(config):
    for marker, (what, _) in NEEDS.items():
        config.addinivalue_line("markers", f"{marker}: needs {what}")
    if config.option.nbval:  # the strict comparison is with the saved, recorded-mode outputs
        os.environ.update(recorded_mode())
        nbval.kernel.start_new_kernel = trying_twice(nbval.kernel.start_new_kernel)


def trying_twice(start):
    """A Jupyter kernel that starts on a busy machine now and then never answers."""

    def start_kernel(**options):
        try:
            return start(**options | {"startup_timeout": 30})
        except RuntimeError:
            return start(**options)

    return start_kernel


def pytest_runtest_setup(item):
    for marker, (what, available) in NEEDS.items():
        if item.get_closest_marker(marker) and not available():
            required = marker == "compiler" and os.environ.get("CI")
            (pytest.fail if required else pytest.skip)(f"needs {what}")


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    if isinstance(collector, IPyNbFile) and collector.config.option.nbval and report.passed:
        # A picture's pixels differ between machines. Its alt text, which is compared, does not.
        collector.sanitize_patterns[r"base64,[\w+/=]+"] = "base64,"
        for item in [] if has_recorded_compiler() else report.result:
            if "predicted for" in str(item.cell.outputs):  # from other machine code
                item.options["check"] = False
        report.result += [audit_cell(collector, name) for name in AUDITS]
    return report


def audit_cell(notebook, name):
    source = (
        "import pathlib, tools.audit\n"
        f"tools.audit.{name}(pathlib.Path({str(notebook.path)!r}), globals())"
    )
    cell, options = nbformat.v4.new_code_cell(source), defaultdict(bool)
    number = len(notebook.nb.cells)
    return IPyNbCell.from_parent(notebook, name=name, cell_num=number, cell=cell, options=options)
