"""In a dry run, skips an inner loop or a call that starts as it did before: observers recap it."""

import ast
from functools import lru_cache

from course_utils.tracer.model import LocalArray, Value
from course_utils.tracer.runtime import LaneState, Machine
from .scope import Effect, assigned
from .typed import Step

_SELF_CONTAINED = {Effect.SHARED, Effect.LOCAL, Effect.CONTINUE, Effect.CALL}
_GIVE_UP_AFTER = 256  # starts in a row that were all new


@lru_cache(maxsize=1024)
def _names(node: ast.stmt) -> tuple[str, ...]:
    return tuple(dict.fromkeys(part.id for part in ast.walk(node) if isinstance(part, ast.Name)))


def replayable(node: ast.stmt, run: Step, effects: set[Effect]) -> Step:
    """Code that stays out of global memory depends only on the lane state."""
    if not effects <= _SELF_CONTAINED:
        return run
    changed, used, uses_local = assigned(node), _names(node), Effect.LOCAL in effects
    misses = 0

    def replay(m: Machine) -> object:
        nonlocal misses
        if not m.dry or misses > _GIVE_UP_AFTER:
            return run(m)
        state = m.state
        inputs = tuple(map(state.variables.get, used))
        held = (cells for _, cells in local_arrays(state))
        key = run, m.weight, state.mask, state.alive, inputs, *held
        try:
            known = m.memo.get(key)
        except TypeError:  # an array that cannot be compared by identity
            return run(m)
        if known is None:
            return record(m, key)
        misses = 0
        variables, arrays, recaps = known
        m.budget.work += 4 * m.budget.turn_work
        state.variables.update(variables)
        for array, cells in arrays:
            array.cells[:] = cells
        for recap in recaps:
            recap.repeat()
        return None

    def local_arrays(state: LaneState) -> list[tuple[LocalArray, tuple[Value, ...]]]:
        return [(x, tuple(x.cells)) for x in state.local_arrays.values()] if uses_local else []

    def record(m: Machine, key: object) -> object:
        nonlocal misses
        recordings = [observer.record() for observer in m.observers.each]
        run(m)
        if len(recaps := [x for end in recordings if (x := end())]) == len(recordings):
            misses += 1
            variables = {name: m.state.variables.get(name) for name in changed}
            arrays = local_arrays(m.state)
            nbytes = sum(x.nbytes for x in recaps) + 80 * sum(len(cells) for _, cells in arrays)
            m.memo.remember(key, (variables, arrays, recaps), nbytes)
        return None

    return replay
