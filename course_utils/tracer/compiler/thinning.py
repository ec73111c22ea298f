"""Loop sampling: a few stretches of a long loop are run, and stand for the turns between."""

from collections.abc import Callable, Generator, Mapping
from itertools import count

from course_utils.tracer.model import Lanes, Value
from course_utils.tracer.runtime import Machine, add
from .termination import Variables

Steps = Mapping[str, int]  # what each induction variable gains in a turn
# The turns to come, or 0 if unknown: from those done, the variables after the first and before the
# last of them, and the steps.
TurnsLeft = Callable[[int, Variables, Variables, Steps], float]


def thinned_turns(m: Machine, turns_left: TurnsLeft) -> Generator[int, None, None]:
    """The numbers of the turns to run. The first and the last stand only for themselves."""
    assert m.thinning
    length, stretches = m.thinning.length, m.thinning.stretches
    yield 0
    early = m.state.variables.copy()
    yield from range(1, length - 1)
    late = m.state.variables.copy()
    yield length - 1
    steps = _inductions(early, late, m.state.variables, length - 1)
    turn, spans = length, int(turns_left(length, early, late, steps) - 2) // length

    def skip(turns: int) -> int:
        for name, step in steps.items():
            if isinstance(value := m.state.variables.get(name), int | Lanes):
                m.state.variables[name] = add(m, value, step * turns)
        return turn + turns

    for stretch in range(stretches if spans >= 2 * stretches else 0):
        weight = (spans + stretch) // stretches
        turn = skip((weight - 1) // 2 * length)
        m.weight *= weight
        m.observers.stretch(m.weight, True)
        try:
            yield from range(turn, turn + length)
        finally:
            m.weight //= weight
            m.observers.stretch(m.weight, False)
        turn += length
        turn = skip(weight // 2 * length)
    yield from count(turn)


def _inductions(early: Variables, late: Variables, now: Variables, turns: int) -> Steps:
    """The variables that gained as much on the last turn as on each of the `turns` since early."""
    gains = ((name, _gain(late.get(name), value), value) for name, value in now.items())
    return {
        name: step
        for name, step, value in gains
        if step and _gain(early.get(name), value) == step * turns
    }


def _gain(old: Value, new: Value) -> int:
    if type(old) is Lanes and type(new) is Lanes and old.pattern is new.pattern:
        return new.offset - old.offset
    return new - old if type(old) is int and type(new) is int else 0
