"""Hardware counters from Nsight Compute (ncu), run on the learner's own launches or recorded."""

import csv
import math
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numba import cuda

from course_utils.launch import Launch
from course_utils.measure import origin, recordings
from course_utils.measure.child import ChildError, call_in_child
from course_utils.measure.device import gpu
from course_utils.measure.keys import key
from course_utils.measure.origin import Origin
from course_utils.measure.stopwatch import gpu_to_ourselves, quiet_launches
from course_utils.measure.timing import to_device
from course_utils.measure.toolchain import precompile

_PEAK = "pct_of_peak_sustained_elapsed"
_STALL = "smsp__average_warps_issue_stalled_{}_per_issue_active.ratio"
_OPERATIONS = {"fadd": 1, "fmul": 1, "ffma": 2, "dadd": 1, "dmul": 1, "dfma": 2}

# The course's name for each of ncu's metrics. The first eight are also the tracer's counters.
METRICS = {
    "global_load_requests": "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
    "global_load_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "global_store_requests": "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum",
    "global_store_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    "shared_load_requests": "smsp__sass_inst_executed_op_shared_ld.sum",
    "shared_store_requests": "smsp__sass_inst_executed_op_shared_st.sum",
    "shared_load_wavefronts": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
    "shared_store_wavefronts": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum",
    "shared_wavefronts": "memory_l1_wavefronts_shared",
    "shared_wavefronts_ideal": "memory_l1_wavefronts_shared_ideal",
    **{op: f"smsp__sass_thread_inst_executed_op_{op}_pred_on.sum" for op in _OPERATIONS},
    "warp_instructions": "smsp__inst_executed.sum",
    "cycles": "sm__cycles_elapsed.max",
    "dram_read_bytes": "dram__bytes_read.sum",
    "dram_write_bytes": "dram__bytes_write.sum",
    "l2_read_sectors": "lts__t_sectors_srcunit_tex_op_read.sum",
    "l2_write_sectors": "lts__t_sectors_srcunit_tex_op_write.sum",
    "l1_hit_percent": "l1tex__t_sector_hit_rate.pct",
    "l2_hit_percent": "lts__t_sector_hit_rate.pct",
    "dram_busy_percent": f"dram__throughput.avg.{_PEAK}",
    "l2_busy_percent": f"lts__throughput.avg.{_PEAK}",
    "l1_busy_percent": f"l1tex__throughput.avg.{_PEAK}",
    "issue_busy_percent": f"sm__issue_active.avg.{_PEAK}",
    "fma_busy_percent": f"sm__pipe_fma_cycles_active.avg.{_PEAK}",
    "integer_busy_percent": f"sm__pipe_alu_cycles_active.avg.{_PEAK}",
    "sm_active_percent": f"sm__cycles_active.avg.{_PEAK}",
    "occupancy_percent": "sm__warps_active.avg.pct_of_peak_sustained_active",
    # Cycles that a warp waits for each instruction that it issues.
    "wait_global_memory": _STALL.format("long_scoreboard"),
    "wait_global_queue": _STALL.format("lg_throttle"),
    "wait_shared_memory": _STALL.format("short_scoreboard"),
    "wait_shared_queue": _STALL.format("mio_throttle"),
    "wait_barrier": _STALL.format("barrier"),
    "wait_dispatch": _STALL.format("dispatch_stall"),
}
NOT_INSTALLED = (
    "Nsight Compute (ncu) is not on the PATH. Install it from "
    "developer.nvidia.com/nsight-compute, or with the CUDA toolkit."
)
NOT_PERMITTED = (
    "The driver lets only administrators read GPU counters. On Linux, put `options nvidia "
    "NVreg_RestrictProfilingToAdminUsers=0` in a .conf file under /etc/modprobe.d and reboot; on "
    "Windows, allow it under Developer in the NVIDIA Control Panel."
)


@dataclass(frozen=True)
class Profile:
    """One launch's hardware counters: `profile["dram_read_bytes"]`. NaN where there are none."""

    name: str
    metrics: Mapping[str, float]
    origin: Origin
    note: str  # why these are not from this machine, or are missing

    def __getitem__(self, metric: str) -> float:
        if metric == "flops":
            return sum(flops * self[operation] for operation, flops in _OPERATIONS.items())
        if metric not in METRICS:
            raise KeyError(f"No counter is called {metric!r}. There are: {', '.join(METRICS)}.")
        return self.metrics.get(metric, math.nan)

    @property
    def multiprocessors(self) -> int:
        """Of the GPU that the counters are from, which may not be the one in use."""
        if self.origin == origin.current():
            return gpu().multiprocessors
        found = (
            r for r in map(recordings.load, recordings.available()) if r.gpu == self.origin.gpu
        )
        return next(int(r.values["gpu"]["multiprocessors"]) for r in found if "gpu" in r.values)


def profile_launches(launches: Sequence[Launch], names: Sequence[str]) -> list[Profile]:
    """Profile in one run of ncu. Where that cannot be done, say why and use the recording."""
    keys = [key("counters", launch) for launch in launches]
    note = ""
    if origin.live():
        try:
            _, rows = call_under_ncu(_launch_each, launches, METRICS.values())
        except ChildError as error:
            note = _explain(str(error))
        else:
            for at, name, row in zip(keys, names, rows, strict=True):
                origin.note("counters", at, name, {"metrics": row})
            return [
                Profile(n, row, origin.current(), "") for n, row in zip(names, rows, strict=True)
            ]
    # A recording that the learner made with no profiler has no counters, but a shipped one has.
    holding, profiles = next(iter(keys), None), []
    for at, name in zip(keys, names, strict=True):
        found = origin.look_up(at, name, holding)
        missing = "" if found else "Counters for code that is not on record need a GPU and ncu."
        metrics = found["metrics"] if found else {}
        profiles.append(Profile(name, metrics, origin.recorded(holding), note or missing))
    return profiles


def _explain(output: str) -> str:
    if "ERR_NVGPUCTRPERM" in output:
        return NOT_PERMITTED
    lines = output.strip().splitlines() or ["it printed nothing"]
    errors = [line for line in lines if "==ERROR==" in line] or lines[-1:]
    return output if output == NOT_INSTALLED else f"Nsight Compute failed: {errors[0]}"


def call_under_ncu(
    launch_each: Callable[[Any], Any], launches: Sequence[Any], metrics: Iterable[str]
) -> tuple[Any, list[dict[str, float]]]:
    """`launch_each(launches)` in a profiled process: its result, and each launch's counters."""
    if not (ncu := shutil.which("ncu")):
        raise ChildError(NOT_INSTALLED)
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "ncu.csv")
        log.touch()
        command = [ncu, *"--clock-control none --csv --page raw --print-units base".split()]
        command += ["--log-file", str(log), "--metrics", ",".join(metrics)]
        try:
            result = call_in_child(launch_each, launches, under=command)
        except ChildError as error:
            raise ChildError(log.read_text() + str(error)) from None
        rows = parse_ncu(log.read_text())
        if len(rows) != len(launches):
            raise ChildError(log.read_text())
        return result, rows


def parse_ncu(output: str) -> list[dict[str, float]]:
    """One mapping for each kernel in ncu's raw CSV page, without metrics that the GPU lacks."""
    table = csv.DictReader(line for line in output.splitlines() if line.startswith('"'))
    rows = (row for row in table if row["ID"])  # the row of units has none
    found = ({name: _number(row.get(x) or "") for name, x in METRICS.items()} for row in rows)
    return [{name: n for name, n in row.items() if n is not None} for row in found]


def _number(text: str) -> Any:
    digits = text.replace(",", "").split(" ")[0]
    if not digits[:1].isdigit():
        return None
    return float(digits) if "." in digits else int(digits)


def _launch_each(launches: Sequence[Launch]) -> None:
    for launch in launches:
        precompile(launch.kernel, launch.args)
    for launch in launches:
        with gpu_to_ourselves(), quiet_launches():
            run = launch.kernel[launch.grid, launch.block, 0, launch.shared_bytes]
            run(*to_device(launch.args))
            cuda.synchronize()
