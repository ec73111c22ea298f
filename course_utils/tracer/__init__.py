"""Runs a kernel on the CPU, warp by warp: its results, its counts and its mistakes."""

from course_utils.tracer import library
from course_utils.tracer.driver.runs import estimate, estimate_launch, trace, trace_launch
from course_utils.tracer.driver.runs import watch, watch_launch
from course_utils.tracer.model.costs import lane_groups
from course_utils.tracer.model.limits import check_launch
from course_utils.tracer.model.report import Access, Action, Report, Request, Space, Touch
