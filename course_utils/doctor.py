"""What this machine can do for the course, and the cure for what is missing or mismatched."""

import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from course_utils import settings
from course_utils.measure import origin, profiler, recordings, toolchain

_OLDEST_DRIVER = {12: 525, 13: 580}  # for each major version of CUDA
_DRIVER_SETTINGS = Path("/proc/driver/nvidia/params")


@dataclass(frozen=True)
class Finding:
    """A "missing" part is one that the course can do without. A "problem" wants mending."""

    part: str
    state: Literal["ok", "missing", "problem"]
    text: str
    cure: str = ""

    def __str__(self) -> str:
        line = f"{self.part:<12}{self.state:<9}{self.text}"
        return f"{line}\n{'':<21}{self.cure}" if self.cure else line


def examine() -> list[Finding]:
    driver = toolchain.driver_version()
    cuda = 12 if driver and _major(driver) < _OLDEST_DRIVER[13] else 13
    versions = ", ".join(f"{name} {toolchain.installed(name)}" for name in ("numba", "numpy"))
    return [
        Finding("Tracer", "ok", f"Python {sys.version.split()[0]}, {versions}"),
        _driver(driver),
        _compiler(driver, cuda),
        _gpu(driver),
        _disassembler(),
        _profiler(),
        _cublas(cuda),
        *_recordings(),
    ]


def this_machine() -> None:
    """Print where this notebook's counts and times will come from."""
    print("Counts: counted on this machine's CPU.")
    print(f"Times:  {origin.current()}.")
    if not origin.live() and not recordings.chosen():
        print("There is no GPU and no recording. `count-the-loads doctor` says why.")


def _major(version: str) -> int:
    return int(version.split(".")[0])


def _pip(*packages: str) -> str:
    quoted = " ".join(f'"{package}"' for package in packages)
    return f"Run: {sys.executable} -m pip install {quoted}"


def _driver(driver: str | None) -> Finding:
    if driver is None:
        cure = "If this machine has an NVIDIA GPU, install its driver from nvidia.com/drivers."
        return Finding("Driver", "missing", "no NVIDIA driver", cure * (sys.platform != "darwin"))
    if _major(driver) < _OLDEST_DRIVER[12]:
        cure = f"Install driver {_OLDEST_DRIVER[12]} or newer, from nvidia.com/drivers."
        return Finding("Driver", "problem", f"{driver} is too old for CUDA 12", cure)
    return Finding("Driver", "ok", driver)


def _compiler(driver: str | None, cuda: int) -> Finding:
    install = _pip(f"numba-cuda[cu{cuda}]>=0.30.4,<0.31", "nvidia-cuda-nvdisasm", "numpy<2.5")
    if toolchain.simulator_on():
        text = "NUMBA_ENABLE_CUDASIM is set, so Numba's simulator hides the compiler and any GPU"
        return Finding("Compiler", "problem", text, "Run: unset NUMBA_ENABLE_CUDASIM")
    if sys.platform == "darwin":
        return Finding("Compiler", "missing", "macOS has none, so machine code is recorded")
    if not toolchain.compiler_available():
        lacking = "its CUDA libraries" if toolchain.installed("numba-cuda") else "numba-cuda"
        text = f"cannot load {lacking}, so machine code and times are recorded"
        return Finding("Compiler", "problem" if driver else "missing", text, install)
    version = toolchain.compiler_version()
    text = f"{version}, numba-cuda {toolchain.installed('numba-cuda')}"
    if driver and _major(version.split()[1]) > cuda:
        text += f", which needs driver {_OLDEST_DRIVER[13]} or newer"
        cure = f"Update the driver, or start a new environment with CUDA {cuda}. {install}"
        return Finding("Compiler", "problem", text, cure)
    return Finding("Compiler", "ok", text)


def _gpu(driver: str | None) -> Finding:
    if origin.live():
        return Finding("GPU", "ok", f"times are {origin.current()}")
    if toolchain.gpu_available():
        text = f"there is one, but {settings.RECORDED} asks for recorded times"
        return Finding("GPU", "ok", text, f"To measure, run: unset {settings.RECORDED}")
    if not driver:
        return Finding("GPU", "missing", "none, so times are recorded; every lesson still runs")
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    cure = "Run: unset CUDA_VISIBLE_DEVICES" if hidden else "Mend the lines above, or reboot."
    return Finding("GPU", "problem", "there is a driver, but Numba cannot use a GPU", cure)


def _disassembler() -> Finding:
    if toolchain.nvdisasm():
        return Finding("SASS", "ok", "nvdisasm is installed")
    cure = _pip("nvidia-cuda-nvdisasm") * toolchain.compiler_available()
    return Finding("SASS", "missing", "no nvdisasm, so SASS is recorded", cure)


def _profiler() -> Finding:
    recorded = "so hardware counters are recorded"
    if not toolchain.gpu_available():
        return Finding("Profiler", "missing", f"it needs a GPU, {recorded}")
    if not shutil.which("ncu"):
        return Finding("Profiler", "missing", f"no ncu, {recorded}", profiler.NOT_INSTALLED)
    if _DRIVER_SETTINGS.exists() and os.geteuid():
        if "RmProfilingAdminOnly: 1" in _DRIVER_SETTINGS.read_text():
            return Finding("Profiler", "missing", f"forbidden, {recorded}", profiler.NOT_PERMITTED)
    return Finding("Profiler", "ok", "Nsight Compute (ncu) is on the PATH")


def _cublas(cuda: int) -> Finding:
    if not toolchain.gpu_available():
        return Finding("cuBLAS", "missing", "it needs a GPU, so its times are recorded")
    if find_spec("cupy"):
        return Finding("cuBLAS", "ok", "through CuPy")
    cure = _pip(f"cupy-cuda{cuda}x", f"cuda-toolkit[cublas]=={cuda}.*")
    return Finding("cuBLAS", "missing", "no CuPy, so lessons 05 and 08 cannot time it", cure)


def _recordings() -> Iterator[Finding]:
    sound = True
    for path in recordings.available():
        try:
            recording = recordings.load(path)
        except recordings.RecordingError as error:
            sound = False
            yield Finding("Recording", "problem", str(error))
        else:
            yield Finding("Recording", "ok", f"{recording.gpu}, {len(recording.lessons)} lessons")
    try:
        if sound and not recordings.chosen():
            yield Finding("Recording", "problem", "none found", "Reinstall count-the-loads.")
    except recordings.RecordingError as error:
        yield Finding("Recording", "problem", str(error), f"Run: unset {settings.GPU}")
