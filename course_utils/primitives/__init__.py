"""What fast kernels need and Numba lacks: their meaning, and their lowering to a GPU's code."""

from importlib.util import find_spec

from course_utils.patches import simulator_on
from course_utils.primitives.operations import commit_copies, copy_async, load4, store4
from course_utils.primitives.operations import unrolled, wait_copies

if find_spec("numba_cuda") and not simulator_on():
    from course_utils.primitives import lowering  # importing it registers them
