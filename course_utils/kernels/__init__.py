"""`matmul`, and the primitives that it is made of."""

from course_utils.kernels.multiply import matmul
from course_utils.kernels.tiles import Tile
from course_utils.primitives import commit_copies, copy_async, load4, store4, unrolled, wait_copies
