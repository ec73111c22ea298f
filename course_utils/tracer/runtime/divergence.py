"""Divergence and reconvergence: merging values where paths join, and meeting at a barrier."""

from typing import Any

from course_utils.tracer.model import BOOL, INT64, ArrayType, Fault, Mask, Mixed, Partial, Type
from course_utils.tracer.model import Value, is_number
from .machine import Join, Machine
from .vectors import both, choose, either, without


def select(m: Machine, mask: Mask, a: Any, b: Any, kind: Type) -> Value:
    """`a` in the threads of `mask` and `b` in the others, for values of the type `kind`."""
    if a is b or mask is True:
        return a
    if mask is False:
        return b
    if a is None or b is None or type(a) is Partial or type(b) is Partial:
        (a, has_a), (b, has_b) = _split(a), _split(b)
        value = b if a is None else a if b is None else select(m, mask, a, b, kind)
        given = either(m, both(m, mask, has_a), without(m, has_b, mask))
        return value if given is True else Partial(value, given)
    if is_number(kind):
        return choose(m, mask, a, b, kind)
    if isinstance(kind, tuple):
        return tuple(select(m, mask, *item) for item in zip(a, b, kind, strict=True))
    if not isinstance(kind, ArrayType):
        return a
    if Mixed in (type(a), type(b)) or (a.array, a.strides, a.local) != (
        b.array,
        b.strides,
        b.local,
    ):
        return Mixed(retry=m.batch.divisible)
    shape = select(m, mask, a.shape, b.shape, (INT64,) * kind.ndim)
    return a._replace(offset=choose(m, mask, a.offset, b.offset, INT64), shape=shape)


def _split(value: Value) -> tuple[Value, Mask]:
    return value if type(value) is Partial else (value, value is not None)


def require(m: Machine, value: Value, name: str, cure: str) -> Value:
    """The value of a variable, which every active thread must have been given."""
    value, given = _split(value)
    if (lacking := without(m, m.state.mask, given)) is not False:
        who = m.batch.name(lacking).capitalize()
        raise Fault("uninitialized", f"{who} uses {name} before giving it a value.\n{cure}")
    return value


def park(m: Machine, join: Join, mask: Mask) -> None:
    """The threads of `mask` go to wait at `join`."""
    if mask is False:
        return
    variables, values = m.state.variables, join.values
    if join.mask is False:
        join.values = {name: variables.get(name) for name in join.types}
    else:
        for name, kind in join.types.items():
            values[name] = select(m, mask, variables.get(name), values[name], kind)
    join.mask = either(m, join.mask, mask)


def reconverge(m: Machine, join: Join) -> None:
    """The threads that wait at `join` become active again, beside those that are."""
    if join.mask is not False:
        park(m, join, m.state.mask)
        m.state.variables.update(join.values)
        m.state.mask, join.mask = join.mask, False


def barrier(m: Machine) -> None:
    """`cuda.syncthreads()`. Either all the running threads of a block are here, or none is."""
    batch, absent = m.batch, without(m, m.state.alive, m.state.mask)
    if m.state.mask is True or absent is False:
        return m.observers.barrier(None)
    here, elsewhere = batch.spread(m.state.mask, BOOL), batch.spread(absent, BOOL)
    arrived = here.max(axis=1, keepdims=True)
    if (late := elsewhere & arrived).any():
        row, threads = int(late.argmax()) // batch.shape[1], batch.shape[1]
        raise Fault(
            "barrier",
            f"Only {here[row].sum()} of a block's {threads} threads reach this barrier: "
            f"{batch.who(row * threads + here[row].argmax())} waits here, but "
            f"{batch.who(int(late.argmax()))} goes another way. On a GPU the block may hang, or "
            "go on too early.\nEvery thread of a block must reach the same barrier. Move it "
            "out of the `if`, or give the loop the same number of turns in every thread, and "
            "guard only the loads and stores.",
        )
    m.observers.barrier(arrived)
