"""Turns a kernel's syntax tree into closures. Each module registers its own constructs."""

from . import calls, loops, matching
from .attributes import array_attribute, contiguous_shape, reshape, see_as, transpose
from .expressions import truth, unpack
from .functions import as_declared, compile_body, inline
from .indexing import Element, count_turns, element, indexes
from .names import Call, Cuda, as_dtype, implements, pack, procedure, written_in_kernel_language
from .operators import binary, elementwise, floating, widened
from .scope import Effect, Function, Program
from .typed import Expr, Slot, cast, constant, expect, promotes
