"""Instructions guessed from the source, where there is no CUDA compiler to ask."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np

from course_utils.measure.toolchain import code_options
from course_utils.predictor.addresses import Addresses
from course_utils.predictor.events import Costs, Event, Span, innermost
from course_utils.predictor.instructions import Instructions, Latencies
from course_utils.predictor.workload import Workload
from course_utils.source import Source
from course_utils.tracer.model import costs

# Instructions, as Numba's code usually has them. It does whole-number arithmetic in 64 bits.
_START, _TURN, _AXIS, _WHOLE, _DIVISION = 12, 8, 4, 1.5, 30
_UNROLLED = 0.2  # the share of index arithmetic that is left where the turns are known
_LONGEST_UNROLLED = 100  # turns, unless the loop asks to be unrolled
_FUSED = 0.6  # for a sum or a product, as most pairs become one instruction
_FUNCTIONS = {"Div": 10, "sqrt": 9, "exp": 8, "rsqrtf": 4, "fabs": 0, "Pow": 2, "pow": 60}
_OTHER_FUNCTION, _FAST_FUNCTION = 25, 3
_USUAL_REGISTERS, _MOST_REGISTERS = 32, 255
_CYCLES_APART, _SHARED_CYCLES = 2.5, 24  # from one of a warp's instructions to the next


def from_source(work: Workload) -> Instructions:
    guess = _Guess(work)
    issued = guess.issued(by_block=False)
    dynamic = any(event.kind.startswith("local") for event in work.by_warp)
    registers = _USUAL_REGISTERS + (0 if dynamic else work.local_bytes // 4)
    return Instructions(
        issued,
        guess.path,
        min(registers, _MOST_REGISTERS, 65536 // work.launch.threads_per_block),
        work.local_bytes * dynamic,
        barriers=any(_is_barrier(event) for event in work.by_warp),
        kept=guess.kept(),
        combined=set(_combined(work.addresses)),
    )


class _Guess:
    def __init__(self, work: Workload) -> None:
        self._work, self._fast = work, "fastmath" in code_options(work.launch.kernel)
        self._loops = {event.span: event for event in work.by_warp if event.kind == "turn"}
        self._starts = {e.span: n for e, n in work.by_warp.items() if e.kind == "statement"}
        self._unrolled = {span for span, loop in self._loops.items() if self._is_unrolled(loop)}
        self._real = {event.node for event in work.by_warp if event.kind.startswith("float")}

    def _is_unrolled(self, loop: Event) -> bool:
        if not isinstance(loop.node, ast.For):
            return False
        short = self._work.by_warp[loop] <= _LONGEST_UNROLLED * self._starts.get(loop.span, 0)
        turns = loop.node.iter
        return "unrolled" in ast.unparse(turns) or short and self._is_known(turns, loop.source)

    def _is_known(self, node: ast.AST, source: Source, loops: Iterable[Span] = ()) -> bool:
        """Whether an expression has only constants, and the counters of `loops`."""
        counters = {x.id for span in loops for x in _names(vars(self._loops[span].node)["target"])}
        return not {x.id for x in _names(node)} & _variables(source) - counters

    def issued(self, by_block: bool) -> dict[str, Costs]:
        issued: dict[str, Costs] = defaultdict(lambda: defaultdict(float))
        issued["all"][None] = _START
        for event, count in (self._work.by_block if by_block else self._work.by_warp).items():
            for pipe, n in self._cost(event):
                issued["all"][event.span] += n * count
                issued[pipe][event.span] += n * count * (0.6 if pipe == "integer" else 1)
        return issued

    def _cost(self, event: Event) -> Iterator[tuple[str, float]]:
        left = _UNROLLED if innermost(self._loops, event.span) in self._unrolled else 1
        if event.kind == "turn":
            yield "integer", _TURN * (event.span not in self._unrolled)
        elif event.kind == "statement":
            for node in _own_nodes(event.node):
                yield self._operation(node, event.source, left)
        elif event.kind.startswith("float"):
            yield from self._arithmetic(event)
        elif event.kind != "lines":
            axes = len(getattr(getattr(event.node, "slice", None), "elts", [0]))
            shared = event.kind.startswith("shared")
            yield event.kind, 0.5 if shared and left < 1 else 1
            yield "integer", (axes * _AXIS * left if shared else (axes + 0.5) * _AXIS) * left

    def _operation(self, node: ast.AST, source: Source, left: float) -> tuple[str, float]:
        if isinstance(node, ast.Call) and "shfl" in ast.unparse(node.func):
            return "through L1", 1
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("min", "max"):
            return "integer", _WHOLE
        if node in self._real or not isinstance(node, ast.BinOp | ast.AugAssign | ast.Compare):
            return "integer", 0
        if self._is_known(node, source, (span for span in self._unrolled if span.source is source)):
            return "integer", 0
        if isinstance(getattr(node, "op", None), ast.FloorDiv | ast.Mod):
            divisor = getattr(node, "right", None) or getattr(node, "value", node)
            if not self._is_known(divisor, source):
                return "integer", _DIVISION
        return "integer", _WHOLE * left

    def _arithmetic(self, event: Event) -> Iterator[tuple[str, float]]:
        operator = type(getattr(event.node, "op", None)).__name__
        if operator in ("Add", "Sub", "Mult"):
            yield event.kind, _FUSED
            return
        name = ast.unparse(event.node.func) if isinstance(event.node, ast.Call) else operator
        size = _FUNCTIONS.get(name.rpartition(".")[2], _OTHER_FUNCTION)
        size = (
            size * 2
            if event.kind == "float64"
            else min(size, _FAST_FUNCTION)
            if self._fast
            else size
        )
        yield from (
            (event.kind, size * 0.6),
            ("integer", size * 0.3),
            ("special", min(size / 3, 1)),
        )

    def kept(self) -> dict[Event, float]:
        """A load is done once if a line has it twice, or if no turn of its loop could change it."""
        counts, found, seen = self._work.by_warp, {}, set()
        stores = [x.span for x in counts if x.kind in ("global store", "global atomic")]
        for load in (event for event in counts if event.kind == "global load"):
            spelling = load.source, load.span.start[0], ast.unparse(load.node)
            found[load] = float(spelling not in seen)
            seen.add(spelling)
            if (loop := innermost(self._loops, load.span)) and not any(map(loop.holds, stores)):
                names = {x.id for x in _names(load.node)}
                if not names & _stored(self._loops[loop].node):
                    found[load] *= min(self._starts.get(loop, 1) / counts[self._loops[loop]], 1)
        return found

    def path(self, latencies: Latencies) -> Costs:
        """A warp waits once for the loads of a turn, or of several if nothing is stored between."""
        counts = self._work.by_block
        cycles = {span: n * _CYCLES_APART for span, n in self.issued(by_block=True)["all"].items()}
        rolled = self._loops.keys() - self._unrolled
        stretches: dict[Span | Source, list[Event]] = defaultdict(list)
        for event in counts:
            stretches[innermost(rolled, event.span) or event.source].append(event)
        for where, events in stretches.items():
            loop = where if isinstance(where, Span) else None
            turns = counts[self._loops[loop] if loop else events[0]]  # or calls of the function
            loads = [event for event in events if event.kind == "global load"]
            ordered = any(x.kind.endswith(("store", "atomic")) or _is_barrier(x) for x in events)
            together = (
                4 if loop and isinstance(self._loops[loop].node, ast.For) and not ordered else 1
            )
            if loads:
                chained = 1 + any(a.span.holds(b.span) for a in loads for b in loads if a is not b)
                waits = min(turns, max(counts[load] for load in loads)) / together * chained
                cycles[loads[0].span] += waits * latencies.of([x.span for x in loads] * together)
            if loop and any(event.kind == "shared load" for event in events):
                cycles[loop] += turns / together * _SHARED_CYCLES
        return cycles


def _combined(log: Addresses) -> Iterator[Event]:
    """Integer atomics whose lanes share an address, or only count in shared memory."""
    for number, use in enumerate(log.uses):
        if use.event.kind.endswith("atomic") and use.array.dtype.kind != "f":
            lanes = np.sort(log.lanes[log.use[log.access] == number])
            amount = [None, *getattr(use.event.node, "args", [])][-1]
            counting = use.array.space == "shared" and isinstance(amount, ast.Constant)
            if counting or (costs.firsts(lanes).sum(axis=1) == 1).all():
                yield use.event


def _own_nodes(statement: ast.AST) -> Iterator[ast.AST]:
    """A statement and its expressions, without the statements inside it."""
    yield statement
    for part in ast.iter_child_nodes(statement):
        if isinstance(part, ast.expr):
            yield from ast.walk(part)


def _names(node: ast.AST) -> Iterator[ast.Name]:
    return (x for x in ast.walk(node) if isinstance(x, ast.Name))


def _stored(node: ast.AST) -> set[str]:
    return {x.id for x in _names(node) if isinstance(x.ctx, ast.Store)}


@lru_cache(maxsize=64)
def _variables(source: Source) -> set[str]:
    """The names that are no constants of a function."""
    return _stored(source.tree) | {x.arg for x in source.tree.args.args} | {"cuda"}


def _is_barrier(event: Event) -> bool:
    return isinstance(event.node, ast.Expr) and "syncthreads" in ast.unparse(event.node)
