"""CUDA's tools and their versions, and compiling a kernel with or without a GPU."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

import numba
from numba import cuda

from course_utils.hardware import compiler_available as compiler_available
from course_utils.hardware import gpu_available
from course_utils.patches import pretend_device
from course_utils.patches import simulator_on as simulator_on

# The options of @cuda.jit that change the machine code.
_CODE_OPTIONS = ("fastmath", "launch_bounds", "max_registers")


@dataclass(frozen=True)
class Compiled:
    """A kernel's machine code, and what it needs to run."""

    ptx: str
    sass: str  # empty where nvdisasm is not installed
    registers: int  # a thread
    local_bytes: int  # a thread: spilled registers, and local arrays that could not stay in them
    shared_bytes: int  # a block, not counting dynamic shared memory


def installed(distribution: str) -> str | None:
    """A package's version, or None."""
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def compiler_version() -> str:
    major, minor = import_module("cuda.bindings.nvjitlink").version()
    return f"CUDA {major}.{minor}"


def driver_version() -> str | None:
    """The NVIDIA driver's version, or None where there is no driver."""
    command = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
    try:
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).split()[0]
    except (OSError, subprocess.CalledProcessError, IndexError):
        return None


def code_options(kernel: Any) -> dict[str, Any]:
    """The options given to @cuda.jit that change the machine code."""
    options = getattr(kernel, "targetoptions", {})
    chosen = {name: options[name] for name in _CODE_OPTIONS if options.get(name)}
    return chosen | ({"debug": True, "opt": False} if options.get("debug") else {})


def precompile(kernel: Any, args: Sequence[Any]) -> None:
    """Compile for the GPU in use without launching, so that no timing includes the compiler."""
    kernel.compile(tuple(kernel.typeof_pyval(arg) for arg in args))


def compile_kernel(kernel: Any, args: Sequence[Any], cc: tuple[int, int]) -> Compiled:
    """Compile as a launch with `args` would on a GPU of compute capability `cc`."""
    ltoir, flags = _lower(kernel, args, cc)
    ptx, _ = _link(ltoir, [*flags, "-ptx"], "ptx")
    return _assemble(ltoir, flags, ptx.rstrip(b"\0").decode())


def compile_annotated(kernel: Any, args: Sequence[Any], cc: tuple[int, int]) -> Compiled:
    """Like `compile_kernel`, with no PTX. The SASS has each instruction's line and encoding."""
    ltoir, flags = _lower(kernel, args, cc, lineinfo=True)
    annotations = "--print-line-info", "--print-instruction-encoding", "--no-dataflow"
    return _assemble(ltoir, [*flags, "-lineinfo"], "", *annotations)


def _lower(
    kernel: Any, args: Sequence[Any], cc: tuple[int, int], **more: Any
) -> tuple[list[bytes], list[str]]:
    """What Numba makes of a kernel, and the flags to link it with."""
    options = code_options(kernel) | more
    flags = [f"-arch=sm_{cc[0]}{cc[1]}", "-lto"]  # a launch optimises at link time too
    if limit := options.pop("max_registers", None):
        flags.append(f"-maxrregcount={limit}")
    signature = numba.void(*(kernel.typeof_pyval(arg) for arg in args))
    with nullcontext() if gpu_available() else pretend_device(cc):
        parts, _ = cuda.compile_all(
            kernel.py_func, signature, device=False, cc=cc, abi="numba", output="ltoir", **options
        )
    return [bytes(getattr(part, "code", part)) for part in parts], flags  # float16 has two parts


def _assemble(ltoir: list[bytes], flags: list[str], ptx: str, *annotations: str) -> Compiled:
    cubin, log = _link(ltoir, [*flags, "-verbose", "-no-cache"], "cubin")

    def logged(pattern: str) -> int:
        return max(map(int, re.findall(pattern, log)), default=0)

    return Compiled(
        ptx=ptx,
        sass=_disassemble(cubin, *annotations),
        registers=logged(r"[Uu]sed (\d+) registers"),
        local_bytes=logged(r"(\d+) (?:bytes )?stack"),
        shared_bytes=logged(r"(\d+) bytes smem"),
    )


def nvdisasm() -> str | None:
    """The disassembler: pip's if it is installed, or else one on the PATH."""
    if installed("nvidia-cuda-nvdisasm"):
        for file in metadata.files("nvidia-cuda-nvdisasm") or ():
            if file.stem == "nvdisasm":
                return str(file.locate())
    return shutil.which("nvdisasm")


def _link(ltoir: Sequence[bytes], flags: list[str], output: str) -> tuple[bytes, str]:
    linker = import_module("cuda.bindings.nvjitlink")

    def fetch(what: str) -> bytes:
        buffer = bytearray(getattr(linker, f"get_{what}_size")(handle))
        getattr(linker, f"get_{what}")(handle, buffer)
        return bytes(buffer)

    handle = linker.create(len(flags), flags)
    try:
        for part in ltoir:
            linker.add_data(handle, linker.InputType.LTOIR, part, len(part), "kernel")
        linker.complete(handle)
        return fetch(f"linked_{output}"), fetch("info_log").decode()
    finally:
        linker.destroy(handle)


def _disassemble(cubin: bytes, *annotations: str) -> str:
    if not (program := nvdisasm()):
        return ""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernel.cubin")
        path.write_bytes(cubin)
        # It warns of CUDA 12's format, and copes.
        command = [program, "--print-code", *annotations, str(path)]
        return subprocess.run(command, text=True, capture_output=True, check=True).stdout
