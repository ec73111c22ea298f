"""What the tracer promises to the rest of the package: its events, its imports and its crashes."""

import subprocess
import sys
import traceback

import numpy as np
import pytest
from numba import cuda

from course_utils import KernelError, estimate, trace
from course_utils.errors import InternalError
from course_utils.launch import Launch
from course_utils.tracer.analysis import traffic
from course_utils.tracer.compiler import operators
from course_utils.tracer.driver.execution import Execution, Mode
from course_utils.tracer.runtime import Observer, Selection


@cuda.jit
def doubles_twice(values):
    i = cuda.grid(1)
    if i < values.size:
        for _ in range(2):
            values[i] = values[i] * 2.0
    cuda.syncthreads()


class Diary(Observer):
    def begin(self, batch, budget):
        self.heard, self.threads = [], batch.threads_in

    def access(self, footprint, start, values):
        self.heard.append((footprint.site.action, footprint.weight))

    def arithmetic(self, operation, mask):
        self.heard.append(("arithmetic", self.threads(mask)))

    def branch(self, place, mask, taken):
        self.heard.append(("branch", self.threads(mask), self.threads(taken)))

    def turn(self, loop, mask):
        self.heard.append(("turn", self.threads(mask)))

    def barrier(self, blocks):
        self.heard.append("barrier")


def test_an_observer_hears_every_event_in_order():
    launch = Launch(doubles_twice, (1, 1, 1), (8, 1, 1), 0, (np.ones(5),))
    with Execution(launch) as execution:
        (diary,) = execution.run(Selection(launch, [0]), Mode(1e9), lambda: [Diary()])
    turn = [("turn", 5), ("load", 5), ("arithmetic", 5), ("store", 5)]
    assert diary.heard == [("branch", 8, 5), *turn, *turn, "barrier"]


@pytest.mark.parametrize("tool", [trace, estimate])
@pytest.mark.parametrize(
    ("owner", "name"), [(operators, "binary"), (traffic.TrafficCounter, "access")]
)
def test_a_crash_is_the_courses_own_and_keeps_its_traceback(tool, owner, name, monkeypatch):
    def broken(*_):
        return {}["oops"]

    monkeypatch.setattr(owner, name, broken)
    values = np.ones(5)
    with pytest.raises(InternalError, match="bug in the course") as caught:
        tool(doubles_twice)[1, 8](values)
    assert not isinstance(caught.value, KernelError) and (values == 1).all()
    assert "in broken" in "".join(traceback.format_exception(caught.value))


def test_importing_the_tracer_loads_nothing_that_draws():
    code = "import sys, course_utils.tracer; print({'matplotlib', 'ipywidgets'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
