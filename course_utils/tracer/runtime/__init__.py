"""Threads in motion: lane state, divergence, accesses, and the events that observers hear."""

from .batch import Batch, Selection, unflatten
from .bounds import Axis, in_bounds, position
from .budget import NODE_EFFORT, Meter, WorkBudget
from .divergence import barrier, park, reconverge, require, select
from .events import Observer, Observers, Recap, recap_of_counts
from .footprint import Footprint
from .machine import MEMO_BYTES, Join, LaneState, LoopExits, Machine, Thinning
from .vectors import active_extent, add, apply, both, choose, compare, converter, negate, scale
from .vectors import without
