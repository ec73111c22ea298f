"""A kernel's PTX and SASS, cut to its hottest loop: compiled here, or from the recording."""

import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from course_utils import settings
from course_utils.hardware import compiler_available
from course_utils.measure import origin
from course_utils.measure.device import gpu
from course_utils.measure.keys import key
from course_utils.measure.toolchain import compile_kernel, compiler_version, nvdisasm
from course_utils.source import read

NEEDS_COMPILER = "Machine code needs the CUDA compiler, as this kernel is not in the recording."
_MEMORY = (
    r"ld\.(?!param)|st\.(?!param)|cp\.async|atom|red\.|LD[GSL]|ST[GSL]|(LD|ST|ATOM|RED)\b|ATOM[GS]"
)
_FLOAT = r"(fma|add|sub|mul|div|cvt)\.\S*f(32|64)|[FD](FMA|ADD|MUL)|F2F|MUFU"
_WAITS = r"bar\.|barrier\.|BAR|DEPBAR"
_MATTERS = re.compile(f"{_MEMORY}|{_FLOAT}|{_WAITS}")
_MOST_LINES = 24
_compiled: dict[tuple[str, tuple[int, int]], dict[str, Any]] = {}  # by key and compute capability


@dataclass(frozen=True, repr=False)
class Code:
    """Instructions in PTX or SASS: the kernel's hottest loop, or all of it if it has no loop."""

    title: str
    instructions: tuple[str, ...]

    def count(self, *opcodes: str) -> int:
        """Instructions of these kinds. "LDS" covers "LDS.128" too; with no argument, all count."""
        found = (f"{opcode(line)}." for line in self.instructions)
        return sum(name.startswith(tuple(f"{op}." for op in opcodes) or "") for name in found)

    @property
    def mix(self) -> dict[str, int]:
        """How many of each load, store, float operation and barrier; the rest are "other"."""
        names = map(opcode, self.instructions)
        counts = Counter(name if _MATTERS.match(name) else "other" for name in names)
        return dict(sorted(counts.items(), key=lambda item: (item[0] == "other", -item[1])))

    def show(self, lines: int = _MOST_LINES, everything: bool = False) -> None:
        """Print the first `lines` instructions that matter, or of `everything`."""
        print(self._text(lines, everything))

    def __repr__(self) -> str:
        return self._text(_MOST_LINES, everything=False)

    def _text(self, lines: int, everything: bool) -> str:
        if not self.instructions:
            return self.title
        kept = [i for i in self.instructions if everything or _MATTERS.match(opcode(i))]
        mix = ", ".join(f"{count} {name}" for name, count in self.mix.items())
        shown = [f"    {line}" for line in kept[:lines]]
        if 0 < lines < len(kept):
            shown.append(f"    ... and {len(kept) - lines} more")
        left_out = "" if everything else " (not shown)" * ("other" in self.mix and lines > 0)
        summary = textwrap.fill(f"{self.count()} instructions: {mix}{left_out}", 100)
        return "\n".join([self.title, summary, *shown])


@dataclass(frozen=True, repr=False)
class MachineCode:
    """What the compiler made of a kernel. With no compiler and no recording, it is all empty."""

    name: str
    ptx: Code
    sass: Code
    registers: int  # a thread
    local_bytes: int  # a thread: spills, and local arrays that did not fit in registers
    shared_bytes: int  # a block
    source: str  # which compiler, for which GPU, and whether it ran here

    def __repr__(self) -> str:
        if not self.ptx.instructions:
            return NEEDS_COMPILER
        return (
            f"{self.name}: {self.registers} registers a thread, {self.local_bytes} bytes spilled, "
            f"{self.shared_bytes:,} bytes of shared memory a block ({self.source})"
        )


def machine_code(kernel: Any, *args: Any, name: str | None = None) -> MachineCode:
    """Compile `kernel` for arguments like `args`, for the GPU in use or on record."""
    name = name or read(kernel).name
    at = key("code", kernel, [_type_of(arg) for arg in args])
    can_compile = compiler_available() and bool(nvdisasm())
    found, where = None, "recorded"
    if settings.recorded_mode_forced() or not can_compile:
        found = origin.look_up(at, name)
    if found is None and compiler_available():
        target = at, gpu().compute_capability
        found, where = _compiled.get(target) or _compile(kernel, args, target[1]), "compiled here"
        _compiled[target] = found
        origin.note("code", at, name, found)
    if found is None:
        return MachineCode(name, Code(NEEDS_COMPILER, ()), Code(NEEDS_COMPILER, ()), 0, 0, 0, "")
    source = f"{found['compiler']} for {found['target']}, {where}"

    def code(language: str) -> Code:
        if not found[language]:
            return Code("SASS needs the disassembler: pip install nvidia-cuda-nvdisasm", ())
        part = "hottest loop" if found[f"{language}_is_loop"] else "whole kernel"
        return Code(f"{language.upper()} of {name}, {part} ({source})", tuple(found[language]))

    resources = found["registers"], found["local_bytes"], found["shared_bytes"]
    return MachineCode(name, code("ptx"), code("sass"), *resources, source)


def _type_of(arg: Any) -> Any:
    """What the compiler sees of an argument: no sizes and no values."""
    if isinstance(arg, np.ndarray):
        layout = "C" if arg.flags.c_contiguous else "F" if arg.flags.f_contiguous else "A"
        return str(arg.dtype), arg.ndim, layout
    return type(arg).__name__


def _compile(kernel: Any, args: Sequence[Any], cc: tuple[int, int]) -> dict[str, Any]:
    major, minor = cc
    compiled = compile_kernel(kernel, args, cc)
    found: dict[str, Any] = {
        "compiler": compiler_version(),
        "target": f"sm_{major}{minor}",
        "registers": compiled.registers,
        "local_bytes": compiled.local_bytes,
        "shared_bytes": compiled.shared_bytes,
    }
    for language, text in ("ptx", compiled.ptx), ("sass", compiled.sass):
        found[language], found[f"{language}_is_loop"] = hottest_loop(text)
    return found


def opcode(instruction: str) -> str:
    words = instruction.split()
    return words[1] if words[0].startswith("@") else words[0]


def hottest_loop(text: str) -> tuple[list[str], bool]:
    """The shortest of the loops with most arithmetic of their own, and True; or all, and False."""
    instructions: list[str] = []
    labels: dict[str, int] = {}
    loops: list[range] = []
    for raw in text.splitlines():
        line = " ".join(re.sub(r"/\*.*?\*/|//.*", "", raw).split()).strip("{} ")
        if line.endswith(":"):
            labels[line[:-1]] = len(instructions)
        elif line.endswith(";") and re.match(r"[@A-Za-z]", line) and not line.startswith("NOP"):
            instructions.append(re.sub(r"desc\[\w+\]|\.reuse|_ZZ?N\w+|\s*;$", _tidy, line))
            jump = re.search(r"\b(?:bra|BRA)\b.*?([$.]L\w+)", line)
            if jump and jump[1] in labels and labels[jump[1]] < len(instructions) - 1:
                loops.append(range(labels[jump[1]], len(instructions)))

    def work(loop: range) -> tuple[int, int, int]:
        inner = [
            other for other in loops if other != loop and other[0] in loop and other[-1] in loop
        ]
        own = [opcode(instructions[i]) for i in loop if not any(i in other for other in inner)]
        floats, accesses = (
            sum(bool(re.match(kind, op)) for op in own) for kind in (_FLOAT, _MEMORY)
        )
        return floats, accesses, -len(loop)

    if not loops:
        return instructions, False
    best = max(loops, key=work)
    return instructions[best.start : best.stop], True


def _tidy(clutter: re.Match[str]) -> str:
    return "array" if clutter[0].startswith("_Z") else ""
