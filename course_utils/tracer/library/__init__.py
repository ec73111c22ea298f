"""What a kernel can call. Each module registers its functions with `@implements`."""

from course_utils.tracer.library import arrays, atomics, builtins, cooperation
from course_utils.tracer.library import libdevice, mathematics, primitives, whole_arrays
