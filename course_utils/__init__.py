"""What the lessons import: count a kernel anywhere, and measure, look up or predict its time."""

from course_utils import patches  # noqa: F401 (first, as Numba needs them)

# isort: split
from course_utils import aliases, default_views, lessons  # noqa: F401 (each registers itself)
from course_utils.doctor import this_machine
from course_utils.errors import KernelError
from course_utils.exercises import check
from course_utils.kernels import matmul
from course_utils.launch import blocks_for
from course_utils.measure.device import ceilings, gpu
from course_utils.measure.host import time_steps
from course_utils.measure.machine_code import machine_code
from course_utils.measure.origin import use_recording
from course_utils.measure.reported import reported
from course_utils.measure.timing import time_call
from course_utils.predictor import predict
from course_utils.results import (
    alike,
    benchmark,
    matrices,
    profile,
    random_floats,
    speed_up,
    time_kernel,
)
from course_utils.tracer import estimate, trace

__all__ = ["KernelError", "benchmark", "blocks_for", "ceilings", "check", "estimate", "gpu"]
__all__ += ["machine_code", "matmul", "matrices", "profile", "random_floats", "reported"]
__all__ += ["this_machine", "time_call", "time_kernel", "time_steps", "trace", "use_recording"]
__all__ += ["alike", "predict", "speed_up"]
