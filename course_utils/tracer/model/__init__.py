"""Plain values: numbers, types, memory, faults, the report, and the cost of one request."""

from .costs import IDLE, pad
from .faults import BlocksDiffer, Fault, NeedsData, OverBudget, Place, invalid, locate, own_bugs
from .faults import spell, unsupported
from .limits import bind_arguments, check_cooperative, check_launch, check_shared
from .memory import Allocation, Array, c_strides, cell_bytes
from .report import Access, Action, ArrayUse, KernelWarning, Listing, Report, Request, Touch
from .sites import Arithmetic, Site, Sites
from .types import CLASH, OBJECT, ArrayType, RangeType, Type, describe, is_number, number, same
from .types import unify
from .values import BOOL, COMPLEX128, FLOAT32, FLOAT64, INT32, INT64, REGULAR, ROOMY, UINT32, UINT64
from .values import UNKNOWN, Lanes, LocalArray, Mask, Mixed, Number, Partial, Pattern, Value, View
from .values import Whole, dense, extent, integer_range, pin, pin_mask, plain, within
