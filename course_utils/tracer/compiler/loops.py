"""Loops. Threads that leave early wait at the end, with their variables, for the others."""

import ast
import operator
from collections.abc import Callable, Generator
from dataclasses import dataclass, field, replace
from itertools import count as count_from, takewhile

from course_utils.tracer.model import OBJECT, Mask, OverBudget, Place, Whole, is_number, unsupported
from course_utils.tracer.runtime import Join, LoopExits, Machine, Meter, active_extent, both
from course_utils.tracer.runtime import compare, park, reconverge, without
from .expressions import truth
from .iterables import Iteration, iterable
from .replay import replayable
from .scope import JUMPS, LEAVES, Edge, Effect, Facts, Scope, Types, as_region, assigned, combine
from .scope import compiles, private_variables
from .statements import assign, in_order
from .termination import Gap, Variables, endless, gaps, is_only_orderings, steady, turns_left
from .thinning import Steps, thinned_turns
from .typed import VARIES, Expr, Step

Node = ast.For | ast.While
_TURNS_TO_JUDGE = 8  # after this many, the cost of the rest of a counted loop is foreseen


@dataclass(eq=False)
class Loop:
    """A loop, as one pass of the compiler found it."""

    place: Place
    breaks: list[Edge] = field(default_factory=list)
    continues: list[Edge] = field(default_factory=list)
    effects: set[Effect] = field(default_factory=set)
    test: Expr | None = None  # of a while loop
    body: Step = lambda m: None
    types: Types = field(default_factory=dict)  # at the top, of what the loop changes
    types_after: Types = field(default_factory=dict)
    stuck: bool = False  # nothing in the body can change the test
    orderings: list[tuple[Gap, set[str]]] = field(default_factory=list)  # and what moves each
    gaps: list[Gap] = field(default_factory=list)  # those whose variables only step
    only_orderings: bool = False  # nothing else can end it
    fixed: bool = False  # the compiler knows the number of turns
    may_fill: bool = False  # a local array, so that no turn can be skipped
    spent: float = 0  # effort, in runs that were given up


@compiles(ast.Break, ast.Continue)
def _jump(scope: Scope, node: ast.stmt) -> Step:
    loop, edge = scope.loops[-1], Edge(scope.facts)
    breaking = isinstance(node, ast.Break)
    (loop.breaks if breaking else loop.continues).append(edge)
    scope.effects.add(Effect.BREAK if breaking else Effect.CONTINUE)
    scope.reachable = False

    def run(m: Machine) -> None:
        edge.cross(m)
        exits = m.state.loop_exits[loop]
        park(m, exits.broken if breaking else exits.continued, m.state.mask)
        m.state.mask = False

    return run


@compiles(ast.For, ast.While)
def _loop(scope: Scope, node: Node) -> Step:
    source = iterable(scope, node.iter) if isinstance(node, ast.For) else None
    changed = assigned(*node.body, *([node.target] if isinstance(node, ast.For) else []))
    entry = Edge(scope.facts)
    top = {k: _varying(code) if k in changed else code for k, code in scope.facts.items()}
    if earlier := scope.loop_facts.get(node):  # an outer loop is on its second pass
        top = combine([top, earlier], changed, True)
    while True:  # until the types at the top of the loop stop changing
        loop = _compile_body(scope, node, source, top)
        # What each turn sets before it reads, and nothing else uses, needs no second pass.
        scratch = private_variables(scope.source.tree, node) - scope.doubtful - top.keys()
        carried = [name for name in changed if name not in scratch]
        again = combine([top, *(edge.facts for edge in loop.continues)], carried, loop.fixed)
        if all(_agree(code, top.get(name)) for name, code in again.items()):
            break
        top = again
    scope.loop_facts[node] = top
    if scratch:
        loop.body = _forgetting(scratch, loop.body)
    for edge in entry, *loop.continues:
        edge.aim(top)
    loop.types = {name: top[name].type for name in changed if name in top}
    orelse = _compile_exit(scope, node, loop, top, changed)
    run = _runner(loop, entry, source, orelse)
    return replayable(node, run, loop.effects) if loop.fixed else run


def _forgetting(names: frozenset[str], body: Step) -> Step:
    unset = dict.fromkeys(names)

    def run(m: Machine) -> None:
        m.state.variables.update(unset)
        body(m)

    return run


def _varying(code: Expr) -> Expr:
    if code.type is OBJECT:
        return code
    fixed = code.fixed and not is_number(code.type, "fc")
    return replace(code, const=VARIES, literal=False, fixed=fixed)


def _agree(new: Expr, old: Expr | None) -> bool:
    def summary(code: Expr) -> tuple[object, ...]:
        return type(code.type), code.type, code.is_constant, code.fixed, code.maybe_unset

    return old is not None and summary(new) == summary(old)


def _compile_body(scope: Scope, node: Node, source: Iteration | None, top: Facts) -> Loop:
    """One pass over the body."""
    scope.facts, scope.reachable = dict(top), True
    loop = Loop(scope.at(node))
    scope.loops.append(loop)
    try:
        with scope.collecting({Effect.BREAK, Effect.CONTINUE}) as loop.effects:
            if isinstance(node, ast.While):
                loop.test = truth(scope, scope.expression(node.test))
                if Effect.WALRUS in loop.effects:
                    raise unsupported(":= in the condition of a while loop")
                tests_memory = bool(loop.effects - {Effect.CALL})
                found = [] if loop.test.is_constant else gaps(scope, node)
                loop.gaps = [gap for gap, _, stepped in found if stepped]
                loop.orderings = [(gap, names) for gap, names, _ in found]
                steps, fixed = [], loop.test.fixed and not loop.test.is_constant
            else:
                assert source
                steps, fixed = [assign(scope, node.target, source.item)], source.fixed
            steps.append(scope.block(node.body))
    finally:
        scope.loops.pop()
    if scope.reachable:
        loop.continues.append(end := Edge(scope.facts))
        steps.append(end.cross)
    fixed = fixed and not loop.effects & LEAVES
    loop.body = in_order(steps) if fixed else as_region(in_order(steps), loop.effects)
    if isinstance(node, ast.While) and not tests_memory:
        names = {part.id for part in ast.walk(node.test) if isinstance(part, ast.Name)}
        loop.stuck = not names & set(assigned(*node.body)) and not loop.effects & LEAVES
        loop.only_orderings = is_only_orderings(node.test)
    stores = (x for x in ast.walk(node) if isinstance(getattr(x, "ctx", None), ast.Store))
    storing = Effect.CALL in loop.effects or any(isinstance(x, ast.Subscript) for x in stores)
    loop.fixed, loop.may_fill = fixed, fixed and storing and Effect.LOCAL in loop.effects
    return loop


def _compile_exit(
    scope: Scope, node: Node, loop: Loop, top: Facts, changed: tuple[str, ...]
) -> Step:
    """The else clause, and the join of the threads that ran it with those that broke out."""
    scope.facts = dict(top)
    scope.reachable = not (loop.test and loop.test.const is True)
    steps, edges = [scope.block(node.orelse)], list(loop.breaks)
    if scope.reachable:
        edges.append(Edge(scope.facts))
        steps.append(edges[-1].cross)
    changed += assigned(*node.orelse)
    scope.reachable = bool(edges)
    scope.facts = combine([edge.facts for edge in edges] or [top], changed, loop.fixed)
    if loop.breaks:  # which turn a thread leaves on is not known
        scope.facts |= {k: replace(scope.facts[k], fixed=False) for k in scope.types(changed)}
    for edge in edges:
        edge.aim(scope.facts)
    loop.types_after = scope.types(changed)
    return in_order(steps)


def _runner(loop: Loop, entry: Edge, source: Iteration | None, orelse: Step) -> Step:
    jumps = bool(loop.effects & JUMPS)

    def run(m: Machine) -> None:
        mask, count = m.state.mask, source.start(m) if source else 0
        entry.cross(m)
        if source and type(count) is int and not jumps:
            _run_counted(m, loop, source, count)
            orelse(m)
            return
        exits = m.state.loop_exits[loop] = LoopExits(Join(loop.types), Join(loop.types_after))
        if source:
            most = active_extent(m, count)[1]
            _run_diverging(m, loop, _counting(m, source, count), most, Meter(m.budget))
        else:
            _run_while(m, loop)
        if m.state.mask is not False:
            if not jumps:
                m.state.mask = mask
            orelse(m)
        finished = m.state.mask
        reconverge(m, exits.broken)
        if Effect.RETURN not in loop.effects and finished is not mask:
            m.state.mask = mask if without(m, mask, m.state.mask) is False else m.state.mask

    return run


def _counting(m: Machine, source: Iteration, count: Whole) -> Callable[[int], Mask]:
    def test(turn: int) -> Mask:
        source.turn.value = turn
        return compare(m, operator.lt, turn, count)

    return test


def _turns(m: Machine, loop: Loop, most: int | None) -> Generator[int, None, None]:
    """The numbers of the turns to run, without end: all of them, unless the loop is thinned."""

    def left(done: int, early: Variables, late: Variables, steps: Steps) -> float:
        if most is not None or m.state.mask is False:
            return (most or done) - done
        stepping = (gap for gap, names in loop.orderings if names <= steps.keys())
        closing = [gap for gap in stepping if steady(m, gap, early, late, done - 1)]
        certain = loop.only_orderings and len(closing) == len(loop.orderings)
        return (certain or heedless) and turns_left(m, closing, late) or 0

    if m.thinning:
        heedless, arrays = m.thinning.heedless, m.state.local_arrays.values()
        filling = loop.may_fill and any((most or 0) <= len(array.cells) for array in arrays)
        if not filling and (m.dry or heedless or not loop.effects & LEAVES):
            return thinned_turns(m, left)
    return (turn for turn in count_from())


def _run_counted(m: Machine, loop: Loop, source: Iteration, count: int) -> None:
    body, place, counter, work = loop.body, loop.place, source.turn, m.budget.work
    long = m.thinning and count > 3 * m.thinning.length
    for turn in takewhile(count.__gt__, _turns(m, loop, count)) if long else range(count):
        counter.value = turn
        m.turn(place)
        body(m)
        if turn == _TURNS_TO_JUDGE:
            work = m.budget.work
        elif turn == 5 * _TURNS_TO_JUDGE:
            m.budget.foresee(
                (m.budget.work - work) / (turn - _TURNS_TO_JUDGE) * (count - turn), place
            )


def _run_while(m: Machine, loop: Loop) -> None:
    assert loop.test
    budget, holds = m.budget, loop.test.as_mask
    meter, outer = Meter(budget, loop.spent), budget.watchdog

    def watchdog() -> None:
        """A turn can be long. If that is down to one inner `while`, judge that one instead."""
        if meter.expired():
            heavy = (x for x, its in budget.meters.items() if its.spent > meter.spent / 2)
            *_, culprit = loop, *heavy
            if not culprit.gaps:
                _check_progress(m, culprit, None, 0)

    budget.meters[loop] = meter
    budget.watchdog = outer or (None if loop.gaps else watchdog)
    try:
        _run_diverging(m, loop, lambda turn: holds(m), None, meter)
    except OverBudget:
        loop.spent = meter.spent
        raise
    budget.watchdog, loop.spent = outer, 0
    del budget.meters[loop]


def _run_diverging(
    m: Machine, loop: Loop, test: Callable[[int], Mask], most: int | None, meter: Meter
) -> None:
    """`most` is the number of turns that the longest thread takes, unless it jumps out."""
    finished, continuing = Join(loop.types), m.state.loop_exits[loop].continued
    certain = most is not None and not loop.effects & LEAVES
    turns, work, before = _turns(m, loop, most), m.budget.work, m.state.variables
    while m.state.mask is not False:
        turn = next(turns)
        mask, condition = m.state.mask, test(turn)
        if (staying := both(m, mask, condition)) is not mask:
            park(m, finished, mask if staying is False else without(m, mask, condition))
            m.state.mask = staying
            if staying is False:
                break
        if loop.stuck:
            raise endless(
                m, "This loop never ends: nothing in it changes its condition", loop.place
            )
        if not certain:
            if turn and meter.expired(turn):
                left = most - turn if most else turns_left(m, loop.gaps, before)
                _check_progress(m, loop, left, (m.budget.work - work) / turn)
            before = m.state.variables.copy()
        elif most and turn == _TURNS_TO_JUDGE:
            work = m.budget.work
        elif most and turn == 5 * _TURNS_TO_JUDGE:
            m.budget.foresee(
                (m.budget.work - work) / (turn - _TURNS_TO_JUDGE) * (most - turn), loop.place
            )
        m.turn(loop.place)
        loop.body(m)
        reconverge(m, continuing)
    turns.close()
    reconverge(m, finished)


def _check_progress(m: Machine, loop: Loop, left: float | None, work_a_turn: float) -> None:
    """Let a loop that has taken long go on only if its end, `left` turns away, is within reach."""
    if left is not None:
        return m.budget.foresee(left * work_a_turn, loop.place)
    if Effect.SWAP in loop.effects:
        raise unsupported(
            "a loop that waits for another thread, such as a lock",
            "Its threads move in step, so the one that holds the lock never gets to release it.",
        )
    raise endless(
        m, "This loop was still going after several seconds, so it may never end", loop.place
    )
