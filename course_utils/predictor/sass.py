"""A kernel's SASS as basic blocks, each instruction tied to the expression that it came from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple


from numba.core.errors import NumbaError

from course_utils.errors import KernelError
from course_utils.hardware import compiler_available
from course_utils.measure.keys import key
from course_utils.measure.toolchain import compile_annotated, compile_kernel, nvdisasm
from course_utils.predictor.events import Span
from course_utils.predictor.workload import Workload
from course_utils.predictor.tags import Tagger

_OLDEST = 7, 5  # the first compute capability that every supported compiler serves
_MOST_KEPT = 128
_listings: dict[Any, "Listing | None"] = {}
_TOKEN = re.compile(
    r'//## File .*?", line (?P<line>\d+)|^(?P<label>\S+):$|'
    r"/\*\w+\*/\s+(?P<guard>@\S+ )?(?P<name>[\w.]+)(?P<operands>[^;\n]*);.*\n\s*/\* (?P<high>\w+)",
    re.MULTILINE,
)
_ENDS = "BRA", "BRX", "EXIT", "RET", "CALL"
_NO_SCOREBOARD = 7


class Instruction(NamedTuple):
    name: str  # such as "LDG.E.128"
    opcode: str  # "LDG"
    operands: str
    guarded: bool  # by a predicate
    span: Span | None
    # The compiler's schedule, which every GPU since Volta encodes in the same bits.
    stall: int  # cycles before the warp's next instruction
    sets: int | None  # the scoreboard that says when its result has arrived
    waits: int  # a bit for each scoreboard that it waits for

    @property
    def words(self) -> int:
        """How many 4-byte words each lane moves, if it reaches memory."""
        return 4 if ".128" in self.name else 2 if ".64" in self.name else 1

    @property
    def target(self) -> str | None:
        found = re.search(r"`\((.*)\)", self.operands)
        return found[1] if found else None


@dataclass(frozen=True, eq=False)
class Listing:
    blocks: tuple[tuple[Instruction, ...], ...]  # in the order of their addresses
    labels: dict[str, int]  # the block that each one names
    registers: int
    local_bytes: int


def listing_of(work: Workload, cc: tuple[int, int]) -> Listing | None:
    """A launch's machine code. None with no compiler, or if only a GPU's driver could link it."""
    if not (compiler_available() and nvdisasm() and cc >= _OLDEST):
        return None
    kernel = work.launch.kernel
    args = [x.value if type(x).__module__.endswith("cuda.args") else x for x in work.launch.args]
    sources = frozenset(event.source for event in work.by_warp)  # spans point into these
    at = key(kernel), tuple(map(kernel.typeof_pyval, args)), cc, sources
    if at not in _listings:
        if len(_listings) == _MOST_KEPT:
            del _listings[next(iter(_listings))]
        _listings[at] = compile_listing(kernel, args, cc)
    return _listings[at]


def compile_listing(kernel: Any, args: Sequence[Any], cc: tuple[int, int]) -> Listing | None:
    tagger = Tagger()
    try:
        try:
            compiled = compile_annotated(tagger.copy(kernel), args, cc)
        except NumbaError:
            compile_kernel(kernel, args, cc)  # for the same complaint at the learner's own lines
            return None
    except NumbaError as error:
        message = f"Numba cannot compile this kernel, so no GPU would run it:\n{error}"
        raise KernelError("unsupported", message) from None
    except Exception:  # the linker has its own kinds of error
        return None
    blocks: list[list[Instruction]] = [[]]
    labels, spans, span = {}, tagger.spans, None
    for token in _TOKEN.finditer(compiled.sass):
        if token["line"]:
            span = spans.get(int(token["line"]))
        elif token["label"]:
            if "$__internal" in token["label"]:  # subroutines, whose lines mean nothing
                spans, span = {}, None
            blocks += [[]] if blocks[-1] else []
            labels[token["label"]] = len(blocks) - 1
        else:
            blocks[-1].append(_instruction(token, span))
            blocks += [[]] if blocks[-1][-1].opcode in _ENDS else []
    whole = tuple(tuple(block) for block in blocks if block)
    return Listing(whole, labels, compiled.registers, compiled.local_bytes)


def _instruction(token: re.Match[str], span: Span | None) -> Instruction:
    name, operands, schedule = token["name"], token["operands"], int(token["high"], 16) >> 41
    opcode, sets = name.partition(".")[0], schedule >> 5 & 7
    guarded = bool(token["guard"]) or opcode == "BRA" and ("," in operands or ".DIV" in name)
    timing = schedule & 15, None if sets == _NO_SCOREBOARD else sets, schedule >> 11 & 63
    return Instruction(name, opcode, operands, guarded, span, *timing)
