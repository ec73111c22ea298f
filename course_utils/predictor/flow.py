"""How often each basic block of the SASS runs: the cheapest flow that explains the tracer's counts.

A linear program finds it. Being cheapest, it takes an unrolled loop rather than its remainder, and
leaves out the slow paths of divisions and math functions.
"""

import ast
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from statistics import median_low
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from course_utils.predictor.events import Event, Span, innermost
from course_utils.predictor.sass import Instruction, Listing

KINDS = {
    **dict.fromkeys(("LDG", "LDGSTS"), "global load"),
    "STG": "global store",
    **dict.fromkeys(("RED", "REDG", "ATOMG"), "global atomic"),
    "LDS": "shared load",
    "STS": "shared store",
    "ATOMS": "shared atomic",
    "LDL": "local load",
    "STL": "local store",
    **dict.fromkeys(("FADD", "FMUL", "FFMA"), "float32"),
    **dict.fromkeys(("DADD", "DMUL", "DFMA"), "float64"),
}
_OUTSIDE = -1
_SEVERAL = 4  # opcodes, which a cast or a division by a power of two does not have
# What it costs to contradict the tracer once, in runs of the whole kernel. The compiler may remove
# work but does not add it, so too much is worse than too little.
_TOO_MANY, _TOO_FEW, _HINT, _DIVERGING = 100, 10, 2, 1


class Edge(NamedTuple):
    tail: int
    head: int
    diverging: bool = False  # a warp goes on from one side of a branch to the other


class Bound(NamedTuple):
    """Σ weight × flow, over edges, should be at most `total`, or at least if `sign` is -1."""

    weights: Mapping[int, float]
    total: float
    sign: int
    penalty: float


class Graph:
    """The control-flow graph of a listing."""

    def __init__(self, listing: Listing) -> None:
        self.listing, self.blocks = listing, listing.blocks
        self.edges = [Edge(_OUTSIDE, 0), *_edges(listing)]
        self.into: dict[int, list[int]] = defaultdict(list)
        for number, edge in enumerate(self.edges):
            self.into[edge.head].append(number)
        ends = {e.head: e.tail for e in self.edges if _OUTSIDE < e.head <= e.tail}
        self.loops = [range(head, tail + 1) for head, tail in ends.items()]

    def runs(self, counts: Mapping[Event, float]) -> np.ndarray:
        """How often each block runs, for one run of the kernel that has these `counts`."""
        bounds = list(_Evidence(self, counts))
        edges, blocks, size = len(self.edges), len(self.blocks), sum(map(len, self.blocks))
        costs = []
        balance = sparse.lil_array((blocks + 1, edges + len(bounds)))
        for number, (tail, head, diverging) in enumerate(self.edges):
            balance[tail, number] -= 1
            costs.append(_DIVERGING * diverging + (head >= 0) * len(self.blocks[head]) / size)
            if head != _OUTSIDE:
                balance[head, number] += 1
                if (last := self.blocks[head][-1]).opcode == "CALL":
                    balance[self.listing.labels.get(last.target or "", head), number] += 1
        limits = sparse.lil_array((len(bounds) + 1, edges + len(bounds)))
        for row, bound in enumerate(bounds):
            limits[row, edges + row] = -1  # by how much it is broken
            for number, weight in bound.weights.items():
                limits[row, number] = bound.sign * weight
        flow = linprog(
            [*costs, *(bound.penalty for bound in bounds)],
            limits,
            [*(bound.sign * bound.total for bound in bounds), 0],
            balance,
            [0] * blocks + [-1],
        ).x
        return np.array([flow[self.into[block]].sum() for block in range(blocks)])


class _Evidence:
    """The bounds that the tracer's counts put on the flow."""

    def __init__(self, graph: Graph, counts: Mapping[Event, float]) -> None:
        self._graph, self._counts = graph, counts
        self._homes = [Counter(x.span for x in block) for block in graph.blocks]
        self._loops = {event.span: event for event in counts if event.kind == "turn"}
        self._statements = {e.span: n for e, n in counts.items() if e.kind == "statement"}
        statements = (event for event in counts if event.kind == "statement")
        parts = ((e.source, node) for e in statements for node in ast.walk(e.node))
        self._long = {Span.of(source, node) for source, node in parts if _may_be_long(node)}
        found: dict[tuple[str, Span | None], list[tuple[int, Instruction]]] = defaultdict(list)
        for block, instructions in enumerate(graph.blocks):
            for x in instructions:
                found[KINDS.get(x.opcode, x.opcode), x.span].append((block, x))
        self._found = found
        self._copies = {
            event: found.get((event.kind, event.span), [])
            for event in counts
            if " " in event.kind or event.kind.startswith("float") and _is_plain(event.node)
        }

    def __iter__(self) -> Iterator[Bound]:
        return chain(self._operations(), self._guards(), self._turns(), self._branches())

    def _entering(self, weights: Mapping[int, float]) -> dict[int, float]:
        into = self._graph.into
        return {edge: weight for block, weight in weights.items() for edge in into[block]}

    def _operations(self) -> Iterator[Bound]:
        """Each access, sum and product in the source is one instruction, unless it was removed.

        One may bear its neighbour's line number, so the most is set for a whole loop's together.
        """
        certain: dict[tuple[str, Span | None], Counter[int]] = defaultdict(Counter)
        most: dict[tuple[str, Span | None], float] = defaultdict(float)
        for event, copies in self._copies.items():
            count, loop = self._counts[event], innermost(self._loops, event.span)
            if copies:
                yield Bound(self._entering(_elements(event, copies)), count, -1, _TOO_FEW)
            if event.kind.startswith("float"):  # it may be done even where its branch is not taken
                count = max(count, self._counts[self._loops[loop]]) if loop else math.inf
            certain[event.kind, loop].update(block for block, x in copies if not x.guarded)
            most[event.kind, loop] += count
        for group, count in most.items():
            if count < math.inf and not group[0].startswith("local"):  # spills come on top
                yield Bound(self._entering(certain[group]), count, 1, _TOO_MANY)

    def _guards(self) -> Iterator[Bound]:
        """Divisions and math functions have short cuts for zero and infinity, which are not taken.

        A short cut jumps over the test for the slow path, or over the special function.
        """
        ends = [block[-1] for block in self._graph.blocks]
        for number, (tail, head, _) in enumerate(self._graph.edges):
            if head > tail + 2 > 1 and ends[tail].span in self._long and ends[tail].guarded:
                if ends[tail + 1].guarded and ends[tail + 2].opcode == "CALL":
                    yield Bound({number: 1}, 0, 1, _HINT)
        real: dict[Span | None, float]
        real = {e.span: n for e, n in self._counts.items() if e.kind.startswith("float")}
        for (opcode, span), copies in self._found.items():
            if opcode == "MUFU" and (statement := innermost(self._statements, span)):
                weights = self._entering(Counter(block for block, _ in copies))
                yield Bound(weights, real.get(span, self._statements[statement]), -1, _HINT)

    def _turns(self) -> Iterator[Bound]:
        """A loop of the SASS does one turn of the source's, or several if it is unrolled."""
        graph, rounds = self._graph, defaultdict[Span, dict[range, int]](dict)
        for blocks in graph.loops:
            inner = [x for x in graph.loops if x != blocks and x[0] in blocks and x[-1] in blocks]
            own = {block for block in blocks if not any(block in other for other in inner)}
            spans = sum((self._homes[block] for block in own), Counter[Span | None]())
            loop = innermost(self._loops, graph.blocks[blocks[-1]][-1].span)
            if loop and len(spans) > 1:  # or else it is inside one operation, such as an atomic
                rounds[loop][blocks] = self._unrolling(self._loops[loop], own, spans)
        for loop, copies in rounds.items():
            yield from self._rounds(loop, copies)

    def _rounds(self, loop: Span, copies: Mapping[range, int]) -> Iterator[Bound]:
        """For the SASS's `copies` of one loop, each with the turns that it does in a round."""
        turns, most = self._counts[self._loops[loop]], max(copies.values())
        heads = {blocks[0]: n for blocks, n in copies.items()}
        yield Bound(self._entering(dict.fromkeys(heads, 1)), turns, 1, _TOO_MANY)
        yield Bound(self._entering(heads), turns, -1, _HINT / most)
        if not (starts := self._statements.get(loop)):
            return
        each = turns / starts
        if most > 1:  # turns that are left over go singly
            whole = each // most if each.is_integer() else max((each + 0.5) / most - 0.5, 0)
            unrolled = {head: 1 for head, n in heads.items() if n == most}
            yield Bound(self._entering(unrolled), starts * whole, 1, 2 * _HINT)
        for blocks, n in copies.items():  # a loop goes round only so often each time it is entered
            longest = max(each / n if n == most else min(each, most - 1) / n, 1)
            weights = self._entering({blocks[0]: 1})
            for number, edge in enumerate(self._graph.edges):
                if edge.head in blocks and edge.tail not in blocks:
                    weights[number] = weights.get(number, 0) - longest
            yield Bound(weights, 0, 1, _HINT / longest)

    def _unrolling(self, loop: Event, blocks: set[int], spans: Mapping[Span | None, int]) -> int:
        """The turns that some blocks do, going by their accesses or their cheaper expressions.

        A math function or a division is long, so its rarer opcodes are counted.
        """
        turns = []
        for event, copies in self._copies.items():
            ours = [(block, x) for block, x in copies if block in blocks]
            if ours and loop.span.holds(event.span) and self._counts[event]:
                each = max(self._counts[event] / self._counts[loop], 1)
                turns.append(_elements(event, ours).total() / each)
        if turns:
            return max(round(median_low(turns)), 1)
        body = getattr(loop.node, "body", [loop.node])
        inside = Span.of(loop.source, body[0], body[-1])
        code = (x for block in blocks for x in self._graph.blocks[block])
        opcodes = Counter((x.span, x.name) for x in code if x.span in self._long)
        rare = sorted(n for (span, _), n in opcodes.items() if inside.holds(span))
        if len(rare) >= _SEVERAL:
            return 1 << rare[len(rare) // 4].bit_length() - 1
        sizes = sorted(n for span, n in spans.items() if inside.holds(span)) or [1]
        guess = 1 << sizes[len(sizes) // 4].bit_length() - 1
        return guess if guess >= 4 and isinstance(loop.node, ast.For) else 1

    def _branches(self) -> Iterator[Bound]:
        """The blocks that one side of an `if` fills are entered as often as that side runs."""
        for event in self._counts:
            if event.kind == "statement" and isinstance(event.node, ast.If):
                for side in filter(None, (event.node.body, event.node.orelse)):
                    count = self._statements.get(Span.of(event.source, side[0]))
                    ways_in = self._ways_into(Span.of(event.source, side[0], side[-1]))
                    if count and ways_in:
                        yield Bound(ways_in, count, -1, _HINT)

    def _ways_into(self, side: Span) -> dict[int, float]:
        def filled(home: Counter[Span | None]) -> bool:
            return 2 * sum(n for span, n in home.items() if side.holds(span)) >= home.total()

        inside = {block for block, home in enumerate(self._homes) if filled(home)}
        edges = enumerate(self._graph.edges)
        return {n: 1 for n, edge in edges if edge.head in inside and edge.tail not in inside}


def _edges(listing: Listing) -> Iterator[Edge]:
    for number, block in enumerate(listing.blocks):
        last, following = block[-1], number + 1
        target = listing.labels.get(last.target or "") if last.opcode == "BRA" else None
        if target is not None and (target != number or len(block) > 1):
            yield Edge(number, target)
        if last.opcode in ("EXIT", "RET"):
            yield Edge(number, _OUTSIDE)
        if following < len(listing.blocks) and last.opcode != "RET":
            if last.guarded or last.opcode not in ("BRA", "EXIT"):
                yield Edge(number, following)
            elif target is None or target > following:
                yield Edge(number, following, diverging=True)


def _is_plain(node: ast.AST) -> bool:
    return isinstance(getattr(node, "op", None), ast.Add | ast.Sub | ast.Mult)


def _may_be_long(node: ast.AST) -> bool:
    dividing = isinstance(getattr(node, "op", None), ast.Div | ast.FloorDiv | ast.Mod)
    return dividing or isinstance(node, ast.Call)


def _elements(event: Event, copies: Iterable[tuple[int, Instruction]]) -> Counter[int]:
    """How many of the tracer's events each block does. The compiler may have widened them."""
    wide = event.kind.startswith(("shared", "local"))
    return Counter(block for block, x in copies for _ in range(x.words if wide else 1))
